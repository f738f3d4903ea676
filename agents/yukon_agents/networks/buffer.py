"""A rollout buffer that keeps a network's inputs, and moves them to its device once a round."""

from abc import abstractmethod
from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from torch import Tensor

from yukon_agents.networks.passes import Inputs
from yukon_env.compiled import Array


class InputTensors(NamedTuple):
    """`Inputs` for torch."""

    positions: Tensor
    moves: Tensor
    owners: Tensor  # (moves,) which position each is from
    slots: Tensor  # (moves,) and which of its moves it is


def picked(bounds: Tensor, positions: Tensor, moves: Tensor, picks: Tensor) -> InputTensors:
    """Some positions of an `Inputs` whose arrays are on a device."""
    counts = bounds[picks + 1] - bounds[picks]
    owners = torch.repeat_interleave(counts)
    slots = torch.arange(len(owners), device=owners.device) - (counts.cumsum(0) - counts)[owners]
    rows = moves.index_select(0, bounds[picks][owners] + slots)
    return InputTensors(positions.index_select(0, picks), rows, owners, slots)


class InputsBuffer(MaskableRolloutBuffer):
    @abstractmethod
    def _read(self, observations: Array, masks: Array, actions: Array) -> tuple[Inputs, Array]:
        """The inputs, and the slot of each action."""

    def reset(self) -> None:
        self._steps: list[Inputs] = []
        # The parent allocates room by this shape, and copies each observation into it.
        self.obs_shape = (0,)
        super().reset()

    def add(self, obs: Array, action: Array, *others: Any, action_masks: Any = None) -> None:  # type: ignore[override]
        inputs, slots = self._read(obs, action_masks, action)
        self._steps.append(inputs)
        super().add(np.empty((self.n_envs, 0)), slots, *others)

    def get(self, batch_size: Any = None) -> Generator[Any, None, None]:
        inputs = [self.to_torch(array, copy=False) for array in Inputs.joined(self._steps)]
        arrays = (self.actions, self.values, self.log_probs, self.advantages, self.returns)
        columns = [self.to_torch(array.ravel(), copy=False) for array in arrays]
        for picks in torch.split(
            self.to_torch(np.random.permutation(self.values.size)), batch_size
        ):
            batch = picked(inputs[0], inputs[1], inputs[2], picks)
            fields: list[Any] = [batch, *(column[picks] for column in columns), None]
            yield MaskableRolloutBufferSamples(*fields)
