"""One thread's games in a compiled round of PPO: it plays them, and later learns from them."""

import math
import time
from typing import TYPE_CHECKING

import numpy as np

from yukon_agents.networks.objective import SAMPLE, Objective, Sample, logsumexp
from yukon_agents.networks.passes import Inputs, Passes
from yukon_agents.training.luck import other_outcomes
from yukon_env.compiled import Array, Matrix, Vector, kernel
from yukon_env.encodings import read_views
from yukon_env.envs import Batch, End, Step

if TYPE_CHECKING:
    from stable_baselines3.common.buffers import RolloutBuffer


@kernel
def _draw(
    scores: Vector[np.float32],
    bounds: Vector[np.int64],
    offered: Matrix[np.int16],
    randoms: Vector[np.float64],
    samples: Vector[Sample],
    actions: Vector[np.int64],
) -> None:
    """Draw a move in each game, given a number from 0 to 1 for each."""
    for game in range(len(actions)):
        own = scores[bounds[game] : bounds[game + 1]]
        normaliser, slot = logsumexp(own), 0
        left = randoms[game] - math.exp(own[0] - normaliser)
        while left >= 0 and slot + 1 < len(own):
            slot += 1
            left -= math.exp(own[slot] - normaliser)
        samples[game].slot, samples[game].log_prob = slot, own[slot] - normaliser
        actions[game] = offered[game, slot]


class Rollout:
    """Its arrays have a row for each step, and a column for each of its `games`."""

    def __init__(self, batch: Batch, games: slice, passes: Passes, steps: int, draws: int) -> None:
        self.games, self.passes, self._batch = games, passes, batch.part(games)
        shape = (steps, self._batch.size)
        self.samples, self.actions = np.zeros(shape, SAMPLE), np.zeros(shape, np.int64)
        self.values = np.zeros((steps + 1, self._batch.size), np.float32)
        self.cut_off_values = np.zeros(shape, np.float32)  # where a game reached the step limit
        self._draws, self._other_counts, self._other_values = draws, *np.zeros((2, *shape))
        self.observations: list[Array] = []
        self.steps: list[Step] = []
        self.inference_seconds = 0.0

    def play(self, randoms: Array) -> None:
        """Play every step. `randoms[0]` draws the moves, and `randoms[1]` the cards for `draws`."""
        batch, read = self._batch, []
        batch.started, self.inference_seconds = True, 0.0
        self.observations, self.steps = [batch.show()[0]], []
        for step in range(len(self.values)):
            views = batch.views(self.observations[-1])
            inputs, started = self.passes.read(views), time.perf_counter()
            scores, self.values[step] = self.passes.forward(inputs)
            self.inference_seconds += time.perf_counter() - started
            if step < len(self.samples):
                read.append(inputs)
                drawn = self.samples[step], self.actions[step]
                own = randoms[:, step, self.games].copy()
                _draw(scores, inputs.bounds, views.offered, own[0], *drawn)
                if self._draws > 1:
                    self._other_counts[step], self._other_values[step] = other_outcomes(
                        self.passes, views, self.actions[step], own[1], self._draws - 1
                    )
                self._step(step)
        self._inputs = Inputs.joined(read)

    def _step(self, step: int) -> None:
        batch = self._batch
        result = batch.step(self.actions[step])
        self.steps.append(result)
        self.observations.append(result.observations)
        self.cut_off_values[step] = 0
        if (cut := result.ends == End.STEP_LIMIT.value).any():
            last = read_views(
                batch.rules, result.last_observations[cut], batch.last_masks(cut)[cut]
            )
            self.cut_off_values[step, cut] = self.passes.values(last)

    @property
    def luck(self) -> Array:
        """How much each step's turned card raised the value, over the mean of all those drawn."""
        goes_on = np.array([step.ends for step in self.steps]) == End.PLAYING.value
        real, others = self.values[1:] * goes_on + self.cut_off_values, self._other_counts
        luck: Array = (others * real - self._other_values) / (others + 1)
        return luck

    def take_targets(self, buffer: "RolloutBuffer") -> None:
        self.samples["advantage"] = buffer.advantages[:, self.games]
        self.samples["target"] = buffer.returns[:, self.games]

    def learn(self, steps: Array, games: Array, objective: Objective) -> Array:
        """Work out the gradient on those samples of a minibatch that come from its games."""
        own = (games >= self.games.start) & (games < self.games.stop)
        picks = np.sort((steps * self._batch.size + games - self.games.start)[own])
        self.passes.all_gradients[:] = 0
        return self.passes.backward(self._inputs, self.samples.ravel(), picks, objective)
