"""One thread's games in a round of PPO: it plays them, and later learns from them."""

import time
from typing import Any

import numpy as np

from yukon_agents.networks.objective import SAMPLE, Objective
from yukon_agents.networks.passes import Passes
from yukon_agents.training.luck import other_outcomes
from yukon_env.compiled import Array
from yukon_env.engine import End, Games
from yukon_env.episodes import Episodes, Step


class Trail:
    """What one network read and said at each step of a round."""

    def __init__(self, passes: Passes[Any], steps: int, games: int) -> None:
        self.passes, self.samples = passes, np.zeros((steps, games), SAMPLE)
        self.last_values = np.zeros(games, np.float32)
        self._read: list[Any] = []

    def act(self, step: int, games: Games, randoms: Array) -> float:
        """Returns the seconds that the forward pass took."""
        self._read[step:] = [self.passes.read(games)]
        started = time.perf_counter()
        self.passes.act(games, self._read[step], randoms, self.samples[step])
        return time.perf_counter() - started

    def end(self, games: Games) -> None:
        self.last_values = self.passes.values(games)
        self._inputs, self._read = self.passes.joined(self._read), []

    def backward(self, picks: Array, objective: Objective) -> Array:
        return self.passes.backward(self._inputs, self.samples.ravel(), picks, objective)


class Rollout:
    """Its arrays have a row for each step, and a column for each game of its `rows`.

    The first of its `trails` is the actor's. A second is a critic's, which sees every card.
    """

    def __init__(
        self, episodes: Episodes, rows: slice, passes: list[Passes[Any]], steps: int, draws: int
    ) -> None:
        self.rows, self._episodes, self._draws = rows, episodes.part(rows), draws
        shape = (steps, self._episodes.size)
        self.trails = [Trail(each, *shape) for each in passes]
        self.actor, self.actions = self.trails[0], np.zeros(shape, np.int64)
        self.cut_off_values = np.zeros(shape, np.float32)  # where a game reached the step limit
        self._other_counts, self._other_values = np.zeros((2, *shape))
        self.steps: list[Step] = []
        self.inference_seconds = 0.0

    def play(self, steps: range, randoms: Array) -> None:
        """`randoms[0]` draws the moves, and `randoms[1]` other cards."""
        self._episodes.started, actor, games = True, self.actor, self._episodes.games
        for step in steps:
            own = randoms[:, step, self.rows].copy()
            self.inference_seconds += actor.act(step, games, own[0])
            for critic in self.trails[1:]:
                self.inference_seconds += critic.act(step, _all_shown(games), own[0])
            slots = actor.samples["slot"][step]
            self.actions[step] = games.offered[np.arange(len(slots)), slots]
            if self._draws > 1:
                self._other_counts[step], self._other_values[step] = other_outcomes(
                    actor.passes, games, self.actions[step], own[1], self._draws - 1
                )
            self._step(step)
        if steps.stop == len(self.actions):
            actor.end(games)
            for critic in self.trails[1:]:
                critic.end(_all_shown(games))

    def _step(self, step: int) -> None:
        self.steps[step:] = [result := self._episodes.step(self.actions[step])]
        self.cut_off_values[step] = 0
        # Even with a critic, the actor values a game that is cut off.
        if len(cut := np.flatnonzero(result.ends == End.STEP_LIMIT.value)):
            last = self._episodes.last.copied(cut)
            self.cut_off_values[step, cut] = self.actor.passes.values(last)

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
        own = (games >= self.rows.start) & (games < self.rows.stop)
        picks = np.sort((steps * self._episodes.size + games - self.rows.start)[own])
        pairs = zip(self.trails, objectives, strict=False)
        return np.array([trail.backward(picks, objective) for trail, objective in pairs])


def _all_shown(games: Games) -> Games:
    """As in thoughtful mode. The games of episodes hold the true cards."""
    notes = games.notes.copy()
    notes["unseen"] = 0
    return games._replace(notes=notes)
