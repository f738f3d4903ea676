"""The graph network in torch: the module, and a MaskablePPO policy around it."""

import torch
from torch import Tensor

from yukon_agents.networks.graph import shapes_of
from yukon_agents.networks.modules import (
    NOT_OFFERED,
    CardsModule,
    OfferedMoves,
    by_action,
    linked,
    picked,
    sum_of_rows,
)
from yukon_agents.networks.policy import CardsPolicy

_FIRST_SPREADS = {"embeddings": 0.2, "kinds": 0.2, "score": 0.01, "value": 0.01}


class CardGraphModule(CardsModule):
    """The network of `ppo-graph`, on the tensors of the `graph` encoder.

    Args:
        width: The length of each card's vector.
        layers: How many times each card reads the cards that it is linked to.
    """

    encoder = "graph"

    def __init__(self, width: int = 32, layers: int = 3) -> None:
        super().__init__(shapes_of(width, layers), _FIRST_SPREADS)

    def cards(self, **inputs: Tensor) -> Tensor:
        """Each card's vector after the last layer: (positions, 52, width).

        It gets `card_indexes` and `card_links`.
        """
        cards = sum_of_rows(inputs["card_indexes"], self.weights["embeddings"])
        for weight, bias in zip(self.weights["layers"], self.weights["layers_bias"], strict=True):
            cards = cards + (linked(cards, inputs["card_links"], weight) + bias).relu_()
        return cards

    def forward(
        self,
        card_indexes: Tensor,
        card_links: Tensor,
        move_cards: Tensor,
        move_kinds: Tensor,
        actions: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Logits of shape (positions, 417), and values of shape (positions,)."""
        cards, moves = (
            self.cards(card_indexes=card_indexes, card_links=card_links),
            OfferedMoves.of(actions),
        )
        means = cards.mean(1)
        kinds = self.weights["kinds"].index_select(0, moves.rows(move_kinds))
        context = means.index_select(0, moves.positions) + kinds
        rows = torch.cat([picked(cards, moves, move_cards), context], 1)
        scores = self._linear("score", self._linear("scorer", rows).relu())[:, 0]
        values = self._linear("value", self._linear("critic", means).relu())[:, 0]
        return by_action(moves.actions, moves.by_slot(scores, NOT_OFFERED)), values


class CardGraphPolicy(CardsPolicy):
    """A MaskablePPO policy that reads only the observation and the mask, and tries no move.

    Each card starts as a sum of embeddings of where it and its neighbours lie. Each layer lets it
    read the cards just beneath and on it, and its higher and lower neighbours. Only the offered
    moves are scored. It works on plain observations, of shape (163,), in every game and mode and
    under every house rule.

    Its `policy_kwargs` are `net_arch` (one equal width for each layer, `[32, 32, 32]`),
    `optimizer_class` and `optimizer_kwargs` (Adam, with a decoupled weight decay of 0.1).

    Example:
        ```python
        envs = SolitaireVecEnv("alaska", 128, reward="progress")
        model = MaskablePPO(CardGraphPolicy, envs, 3e-3, n_steps=16, batch_size=256, n_epochs=1)
        ```
    """

    __module__ = "yukon_agents.policies"  # Saved models and runs name the class by this.
    module_class = CardGraphModule
    _USUAL_LAYERS = 3
