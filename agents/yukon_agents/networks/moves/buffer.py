"""A rollout buffer for move features, which keeps the four or five rows in use and not all 32."""

from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples

from yukon_env.compiled import Array


class MoveRows(NamedTuple):
    """The offered moves of a batch of positions, one after another."""

    features: torch.Tensor  # (moves, features)
    positions: torch.Tensor  # (moves,) which position of the batch
    slots: torch.Tensor  # (moves,) which of its moves


class MoveBuffer(MaskableRolloutBuffer):
    def reset(self) -> None:
        self._rows: list[Array] = []
        self._counts: list[Array] = []
        # The parent allocates room by this shape, and copies each observation into it.
        self.obs_shape = (0,)
        super().reset()

    def add(self, obs: Array, *others: Any, action_masks: Any = None) -> None:  # type: ignore[override]
        self._rows.append(obs[action_masks])
        self._counts.append(np.count_nonzero(action_masks, axis=1))
        super().add(np.empty((self.n_envs, 0)), *others)

    def get(self, batch_size: Any = None) -> Generator[Any, None, None]:
        rows, counts = np.concatenate(self._rows), np.concatenate(self._counts)
        firsts = np.cumsum(counts) - counts
        order = np.random.permutation(len(counts))
        columns = (self.actions, self.values, self.log_probs, self.advantages, self.returns)
        for start in range(0, len(order), batch_size):
            batch = order[start : start + batch_size]
            moves = counts[batch]
            positions = np.repeat(np.arange(len(batch)), moves)
            slots = np.arange(len(positions)) - (np.cumsum(moves) - moves)[positions]
            features = rows.take(firsts[batch][positions] + slots, axis=0)
            arrays = (features, positions, slots, *(column.ravel()[batch] for column in columns))
            tensors: list[Any] = [self.to_torch(array, copy=False) for array in arrays]
            fields: list[Any] = [MoveRows(*tensors[:3]), *tensors[3:], None]
            yield MaskableRolloutBufferSamples(*fields)
