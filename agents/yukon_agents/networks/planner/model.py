"""The planner's network in torch, for training. `compiled.py` describes it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from yukon_agents.networks.embeddings import sum_of_embeddings
from yukon_agents.networks.planner.compiled import SHAPES, stored_name
from yukon_agents.networks.hybrid.cards import PILES
from yukon_agents.storage.checkpoint import Arrays, prefixed, under
from yukon_env.engine import CARDS


class ValueModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weights = nn.ParameterDict()
        for name, shape in SHAPES.items():
            spread = 0.5 / shape[0] ** 0.5 if name.endswith("weight") else 0.03
            self.weights[stored_name(name)] = nn.Parameter(spread * torch.randn(shape))

    def forward(self, cards: Tensor, pile_of: Tensor, piles: Tensor, suits: Tensor) -> Tensor:
        """Takes the fields of `inputs.INPUTS`, and returns two logits a leaf."""
        w = {name: self.weights[stored_name(name)] for name in SHAPES}
        vectors = sum_of_embeddings(cards.flatten(0, 1), w["card_embeddings"]).relu()
        numbers = torch.arange(CARDS, device=cards.device)
        in_pile = pile_of[:, None] == numbers[:PILES, None]
        in_suit = (pile_of[:, None] < PILES) & (numbers // 13 == numbers[:4, None])
        sums = torch.cat([in_pile, in_suit], 1).float() @ vectors.view(len(cards), CARDS, -1)
        by_pile, by_suit = sums[:, :PILES] @ w["pile_weight"], sums[:, PILES:] @ w["suit_weight"]
        totals = [
            (by_pile + functional.embedding(piles, w["pile_embeddings"])).relu().sum(1),
            (by_suit + functional.embedding(suits, w["suit_embeddings"])).relu().sum(1),
        ]
        hidden = (torch.cat(totals, 1) @ w["hidden_weight"] + w["hidden_bias"]).relu()
        logits: Tensor = hidden @ w["head_weight"] + w["head_bias"]
        return logits

    def export(self) -> Arrays:
        return prefixed("play", {k: v.numpy(force=True).copy() for k, v in self.weights.items()})

    def adopt(self, arrays: Arrays) -> None:
        self.weights.load_state_dict({k: torch.tensor(v) for k, v in under("play", arrays).items()})
