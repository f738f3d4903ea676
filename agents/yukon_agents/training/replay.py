"""A replay buffer: the planner's newest samples, to learn from again."""

import numpy as np

from yukon_agents.storage.checkpoint import Arrays, prefixed, under
from yukon_agents.training.learner import fields_of, restore_fields
from yukon_agents.training.self_play import RIVALS, SAMPLE
from yukon_env.compiled import Array
from yukon_env.engine import STATE


class Replay:
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._samples, self._states = np.zeros(0, SAMPLE), np.zeros((0, RIVALS + 1), STATE)

    def __len__(self) -> int:
        return len(self._samples)

    def add(self, samples: Array, states: Array) -> None:
        """The oldest make room, but all of these are kept."""
        first = max(len(self) + len(samples) - self._capacity, 0)
        self._samples = np.concatenate([self._samples[first:], samples])
        self._states = np.concatenate([self._states[first:], states])

    def at(self, picks: Array) -> tuple[Array, Array]:
        return self._samples[picks], self._states[picks]

    def arrays(self) -> Arrays:
        samples, states = fields_of(self._samples), fields_of(self._states)
        return prefixed("samples", samples) | prefixed("states", states)

    def restore(self, arrays: Arrays) -> None:
        """A run of release 0.1 or 0.2 kept none."""
        count = len(arrays.get("samples/count", ()))
        self._samples, self._states = np.zeros(count, SAMPLE), np.zeros((count, RIVALS + 1), STATE)
        restore_fields(self._samples, under("samples", arrays))
        restore_fields(self._states, under("states", arrays))
