"""Sums of embeddings in torch, with a compiled backward pass."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from yukon_agents.networks.layers import add_embedding_gradients


class _SumOfEmbeddings(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, indexes: Tensor, table: Tensor) -> Tensor:
        context.indexes, context.shape = indexes, table.shape
        return functional.embedding_bag(indexes, table.detach(), mode="sum")

    @staticmethod
    def backward(context: Any, gradients: Tensor) -> tuple[None, Tensor]:
        table = torch.zeros(context.shape)
        indexes = context.indexes.long().contiguous().numpy()
        add_embedding_gradients(indexes, gradients.contiguous().numpy(), table.numpy())
        return None, table


def sum_of_embeddings(indexes: Tensor, table: Tensor) -> Tensor:
    """`embedding_bag`, whose own backward pass on a CPU would take half of each update."""
    if table.device.type != "cpu":
        return functional.embedding_bag(indexes, table, mode="sum")
    summed: Tensor = _SumOfEmbeddings.apply(indexes, table)  # type: ignore[no-untyped-call]
    return summed
