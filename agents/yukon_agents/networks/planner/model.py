"""The planner's network in torch, for training. `players/value_net.py` describes it."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from yukon_agents.networks.planner.compiled import CARD_WIDTH, SHAPES
from yukon_agents.networks.planner.inputs import PILES
from yukon_agents.networks.planner.simd import add_scaled
from yukon_env.compiled.jit import Array, kernel
from yukon_env.engine.cards import CARDS


@kernel
def _spread(words: Array, gradients: Array, table: Array) -> None:
    for row in range(len(words)):
        for word in words[row]:
            add_scaled(table[word], gradients[row], 1.0, CARD_WIDTH)


class _SumOfWords(torch.autograd.Function):
    """`embedding_bag`, whose own backward pass on a CPU would take half of each update."""

    @staticmethod
    def forward(context: Any, words: Tensor, table: Tensor) -> Tensor:
        context.words = words
        return functional.embedding_bag(words, table.detach(), mode="sum")

    @staticmethod
    def backward(context: Any, gradients: Tensor) -> tuple[None, Tensor]:
        table = torch.zeros(SHAPES["card_words"])
        rows = gradients.contiguous().numpy(force=True)
        _spread(context.words.numpy(force=True), rows, table.numpy())
        return None, table.to(gradients.device)


class ValueModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weights = nn.ParameterDict()
        for name, shape in SHAPES.items():
            spread = 0.5 / shape[0] ** 0.5 if name.endswith("weight") else 0.03
            self.weights[name] = nn.Parameter(spread * torch.randn(shape))

    def forward(self, cards: Tensor, pile_of: Tensor, piles: Tensor, suits: Tensor) -> Tensor:
        """Takes the fields of `value_inputs.INPUTS`, and returns two logits a leaf."""
        w = self.weights
        vectors = _SumOfWords.apply(cards.flatten(0, 1), w["card_words"]).relu()  # type: ignore[no-untyped-call]
        numbers = torch.arange(CARDS, device=cards.device)
        in_pile = pile_of[:, None] == numbers[:PILES, None]
        in_suit = (pile_of[:, None] < PILES) & (numbers // 13 == numbers[:4, None])
        sums = torch.cat([in_pile, in_suit], 1).float() @ vectors.view(len(cards), CARDS, -1)
        by_pile, by_suit = sums[:, :PILES] @ w["pile_weight"], sums[:, PILES:] @ w["suit_weight"]
        totals = [
            (by_pile + functional.embedding(piles, w["pile_words"])).relu().sum(1),
            (by_suit + functional.embedding(suits, w["suit_words"])).relu().sum(1),
        ]
        hidden = (torch.cat(totals, 1) @ w["hidden_weight"] + w["hidden_bias"]).relu()
        logits: Tensor = hidden @ w["head_weight"] + w["head_bias"]
        return logits
