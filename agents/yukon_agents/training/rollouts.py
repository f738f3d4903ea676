"""One thread's games in a round of PPO: it plays them, and later learns from them."""

import time
from typing import Any

import numpy as np

from yukon_agents.networks.objective import SAMPLE, Objective
from yukon_agents.networks.passes import Passes
from yukon_agents.training.luck import other_outcomes
from yukon_env.compiled import Array
from yukon_env.encodings import Views, observed, read_views
from yukon_env.envs import Batch, End, Step


class Trail:
    """What one network read and said at each step of a round."""

    def __init__(self, passes: Passes[Any], steps: int, games: int) -> None:
        self.passes, self.samples = passes, np.zeros((steps, games), SAMPLE)
        self.last_values = np.zeros(games, np.float32)
        self._read: list[Any] = []

    def act(self, step: int, views: Views, randoms: Array) -> float:
        """Returns the seconds that the forward pass took."""
        self._read[step:] = [self.passes.read(views)]
        started = time.perf_counter()
        self.passes.act(views, self._read[step], randoms, self.samples[step])
        return time.perf_counter() - started

    def end(self, views: Views) -> None:
        self.last_values = self.passes.values(views)
        self._inputs, self._read = self.passes.joined(self._read), []

    def backward(self, picks: Array, objective: Objective) -> Array:
        return self.passes.backward(self._inputs, self.samples.ravel(), picks, objective)


class Rollout:
    """Its arrays have a row for each step, and a column for each of its `games`.

    The first of its `trails` is the actor's. A second is a critic's, which sees every card.
    """

    def __init__(
        self, batch: Batch, games: slice, passes: list[Passes[Any]], steps: int, draws: int
    ) -> None:
        self.games, self._batch, self._draws = games, batch.part(games), draws
        shape = (steps, self._batch.size)
        self.trails = [Trail(each, *shape) for each in passes]
        self.actor, self.actions = self.trails[0], np.zeros(shape, np.int64)
        self.cut_off_values = np.zeros(shape, np.float32)  # where a game reached the step limit
        self._other_counts, self._other_values = np.zeros((2, *shape))
        self.steps: list[Step] = []
        self.inference_seconds = 0.0

    def play(self, steps: range, observations: Array, randoms: Array) -> None:
        """From these `observations`. `randoms[0]` draws the moves, and `randoms[1]` other cards."""
        batch, actor, shown = self._batch, self.actor, observations[self.games]
        batch.started = True
        for step in steps:
            views, own = batch.views(shown), randoms[:, step, self.games].copy()
            self.inference_seconds += actor.act(step, views, own[0])
            for critic in self.trails[1:]:
                self.inference_seconds += critic.act(step, _all_shown(views), own[0])
            slots = actor.samples["slot"][step]
            self.actions[step] = views.offered[np.arange(len(slots)), slots]
            if self._draws > 1:
                self._other_counts[step], self._other_values[step] = other_outcomes(
                    actor.passes, views, self.actions[step], own[1], self._draws - 1, batch.rules
                )
            shown = self._step(step)
        if steps.stop == len(self.actions):
            actor.end(views := batch.views(shown))
            for critic in self.trails[1:]:
                critic.end(_all_shown(views))

    def _step(self, step: int) -> Array:
        batch = self._batch
        self.steps[step:] = [result := batch.step(self.actions[step])]
        self.cut_off_values[step] = 0
        # The game has been dealt again by now, so even with a critic the actor values its end.
        if (cut := result.ends == End.STEP_LIMIT.value).any():
            last = read_views(
                batch.rules, result.last_observations[cut], batch.last_masks(cut)[cut]
            )
            self.cut_off_values[step, cut] = self.actor.passes.values(last)
        return result.observations

    @property
    def luck(self) -> Array:
        """How much each step's turned card raised the value, over the mean of all those drawn."""
        goes_on = np.array([step.ends for step in self.steps]) == End.PLAYING.value
        after = np.vstack([self.actor.samples["value"][1:], self.actor.last_values])
        real, others = after * goes_on + self.cut_off_values, self._other_counts
        luck: Array = (others * real - self._other_values) / (others + 1)
        return luck

    def learn(self, steps: Array, games: Array, objectives: list[Objective]) -> Array:
        """Each trail's gradient and figures, on the samples of a minibatch from these games."""
        own = (games >= self.games.start) & (games < self.games.stop)
        picks = np.sort((steps * self._batch.size + games - self.games.start)[own])
        pairs = zip(self.trails, objectives, strict=False)
        return np.array([trail.backward(picks, objective) for trail, objective in pairs])


def _all_shown(views: Views) -> Views:
    """As in thoughtful mode. A batch's views hold the true cards."""
    observations, unseen = observed(views.states, True), np.zeros_like(views.unseen)
    return views._replace(observations=observations, unseen=unseen)
