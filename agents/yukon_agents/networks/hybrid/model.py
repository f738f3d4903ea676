"""The hybrid network in torch: the module, and a MaskablePPO policy around it."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from yukon_agents.networks.hybrid import shapes_of
from yukon_agents.networks.hybrid.layers import COUNT_SCALES, FEATURE_SCALES, OTHER, SUM_SCALE, WIN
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
from yukon_env.encodings.hybrid import GROUPS, PILES

_FIRST_SPREADS = {"embeddings": 0.15, "group_embeddings": 0.1, "score": 0.01, "value": 0.01}


def _by_group(sums: Tensor, matrices: Tensor) -> Tensor:
    return torch.cat([sums[:, :PILES] @ matrices[0], sums[:, PILES:] @ matrices[1]], 1)


def _members(inputs: dict[str, Tensor], like: Tensor) -> Tensor:
    """(positions, cards, groups): 1 where a card in play belongs to a pile or a suit."""
    in_play = inputs["in_play"][..., None].to(like.dtype).expand(-1, -1, 2)
    return like.new_zeros(*in_play.shape[:2], GROUPS).scatter(2, inputs["card_groups"], in_play)


def cards_by(weights: Mapping[str, Tensor] | nn.ParameterDict, inputs: dict[str, Tensor]) -> Tensor:
    cards = sum_of_rows(inputs["card_indexes"], weights["embeddings"]).relu()
    members = _members(inputs, cards)
    layers = zip(weights["links"], weights["groups"], weights["layers_bias"], strict=True)
    for links, groups, bias in layers:
        # Each card has two groups, so each group carries half of the bias.
        messages = _by_group(SUM_SCALE * (members.mT @ cards), groups) + bias / 2
        added = torch.baddbmm(linked(cards, inputs["card_links"], links), members, messages)
        cards = cards + added.relu_()
    return cards


class HybridModule(CardsModule):
    """The network of `ppo`, on the tensors of the `hybrid` encoder.

    Args:
        width: The length of each card's vector.
        layers: How many times each card reads its linked cards, its pile and its suit.
    """

    encoder = "hybrid"

    def __init__(self, width: int = 32, layers: int = 1) -> None:
        super().__init__(shapes_of(width, layers), _FIRST_SPREADS)
        # Values start at zero. From the sigmoid's one half, a policy first learns never to finish.
        self.weights["value_bias"].data[OTHER] = -0.5
        self.feature_scales = nn.Buffer(torch.tensor(FEATURE_SCALES), persistent=False)
        self.count_scales = nn.Buffer(torch.tensor(COUNT_SCALES), persistent=False)

    def cards(self, **inputs: Tensor) -> Tensor:
        """Each card's vector after the last layer: (positions, 52, width).

        It gets every input but those of the moves. Nothing reads a row that is not `in_play`.
        """
        return cards_by(self.weights, inputs)

    def _critic(self, cards: Tensor, inputs: dict[str, Tensor]) -> Tensor:
        sums = SUM_SCALE * (_members(inputs, cards).mT @ cards)
        embedded = sum_of_rows(inputs["group_indexes"][..., None], self.weights["group_embeddings"])
        summaries = SUM_SCALE * (embedded + _by_group(sums, self.weights["summaries"])).relu()
        outlook = inputs["outlook"] * self.count_scales
        totals = torch.cat([summaries[:, :PILES].sum(1), summaries[:, PILES:].sum(1), outlook], 1)
        outputs = self._linear("value", self._linear("critic", totals).relu())
        return outputs[:, WIN].sigmoid() + outputs[:, OTHER]

    def forward(
        self,
        card_indexes: Tensor,
        card_links: Tensor,
        card_groups: Tensor,
        in_play: Tensor,
        group_indexes: Tensor,
        outlook: Tensor,
        features: Tensor,
        move_cards: Tensor,
        actions: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Logits of shape (positions, 417), and values of shape (positions,)."""
        inputs = {
            "card_indexes": card_indexes,
            "card_links": card_links,
            "card_groups": card_groups,
            "in_play": in_play,
            "group_indexes": group_indexes,
            "outlook": outlook,
        }
        cards, moves = self.cards(**inputs), OfferedMoves.of(actions)
        features = moves.rows(features) * self.feature_scales
        rows = torch.cat([picked(cards, moves, move_cards), features], 1)
        hidden = self._linear("second_scorer", self._linear("scorer", rows).relu()).relu()
        scores = moves.by_slot(self._linear("score", hidden)[:, 0], NOT_OFFERED)
        return by_action(moves.actions, scores), self._critic(cards, inputs)


class HybridPolicy(CardsPolicy):
    """The MaskablePPO policy of the shipped `ppo`: linked cards, beside the move features.

    Each layer lets a card read the cards that it is linked to, and the sums of its pile and its
    suit. An offered move is scored from three cards and its features. It works on plain
    observations, of shape (163,), in every game and mode and under every house rule.

    Its `policy_kwargs` are those of `CardGraphPolicy`, but `net_arch` is `[32]` by default.

    Example:
        ```python
        envs = SolitaireVecEnv("alaska", 128, reward="progress")
        model = MaskablePPO(HybridPolicy, envs, 3e-3, n_steps=16, batch_size=256, n_epochs=1)
        ```
    """

    __module__ = "yukon_agents.policies"  # Saved models and runs name the class by this.
    module_class = HybridModule
    _USUAL_LAYERS = 1
