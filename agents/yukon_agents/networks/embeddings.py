"""Sums of embeddings in torch, with a compiled backward pass."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from yukon_env.compiled import Matrix, kernel


@kernel
def _spread(
    indexes: Matrix[np.int32] | Matrix[np.int64],
    gradients: Matrix[np.float32],
    table: Matrix[np.float32],
) -> None:
    for row in range(len(indexes)):
        for index in indexes[row]:
            target, source = table[index], gradients[row]
            for unit in range(len(source)):
                target[unit] += source[unit]


class _SumOfEmbeddings(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, indexes: Tensor, table: Tensor) -> Tensor:
        context.indexes, context.shape = indexes, table.shape
        return functional.embedding_bag(indexes, table.detach(), mode="sum")

    @staticmethod
    def backward(context: Any, gradients: Tensor) -> tuple[None, Tensor]:
        table = torch.zeros(context.shape)
        _spread(context.indexes.numpy(), gradients.contiguous().numpy(), table.numpy())
        return None, table


def sum_of_embeddings(indexes: Tensor, table: Tensor) -> Tensor:
    """`embedding_bag`, whose own backward pass on a CPU would take half of each update."""
    if table.device.type != "cpu":
        return functional.embedding_bag(indexes, table, mode="sum")
    summed: Tensor = _SumOfEmbeddings.apply(indexes, table)  # type: ignore[no-untyped-call]
    return summed
