"""The hybrid network in torch, as a MaskablePPO policy."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from yukon_agents.networks.buffer import InputsBuffer
from yukon_agents.networks.cards import CardsPolicy, random_weights
from yukon_agents.networks.embeddings import sum_of_embeddings
from yukon_agents.networks.hybrid import shapes_of
from yukon_agents.networks.hybrid.inputs import (
    FEATURES,
    GROUPS,
    LINK_ROLES,
    PILES,
    POSITION,
    read_hybrid,
)
from yukon_agents.networks.hybrid.layers import COUNT_SCALES, FEATURE_SCALES, OTHER, SUM_SCALE, WIN
from yukon_agents.networks.hybrid.passes import HybridPasses
from yukon_agents.networks.layers import ROLES
from yukon_agents.networks.masked import Evaluation, by_position
from yukon_agents.networks.passes import Inputs, Passes
from yukon_env.compiled import Array
from yukon_env.encodings import Views, read_views, rules_in
from yukon_env.engine import CARDS, Rules

_FIRST_SPREADS = {"embeddings": 0.15, "group_embeddings": 0.1, "score": 0.01, "value": 0.01}


def new_weights(width: int, layers: int) -> nn.ParameterDict:
    return random_weights(shapes_of(width, layers), _FIRST_SPREADS)


class _HybridBuffer(InputsBuffer):
    def _read(self, observations: Array, masks: Array, actions: Array) -> tuple[Inputs, Array]:
        views = read_views(rules_in(self.observation_space), observations, masks)
        return read_hybrid(views), (views.offered == actions).argmax(axis=1)


def _fields(positions: Tensor) -> dict[str, Tensor]:
    shapes = {name: POSITION[name].shape for name in POSITION.names or ()}
    parts = torch.split(positions.long(), [math.prod(shape) for shape in shapes.values()], 1)
    return {name: part.reshape(-1, *shapes[name]) for name, part in zip(shapes, parts, strict=True)}


def _by_group(sums: Tensor, matrices: Tensor) -> Tensor:
    return torch.cat([sums[:, :PILES] @ matrices[0], sums[:, PILES:] @ matrices[1]], 1)


def _rows(cards: Tensor, owners: Tensor, rows: Tensor) -> Tensor:
    """The vectors of some cards, of which `NO_CARD` is one."""
    padded = functional.pad(cards, (0, 0, 0, 1)).flatten(0, 1)
    return functional.embedding(rows + (CARDS + 1) * owners, padded)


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
    buffer_class = _HybridBuffer
    _USUAL_LAYERS = 1

    def _new_weights(self, width: int, layers: int) -> nn.ParameterDict:
        return new_weights(width, layers)

    def _read(self, views: Views) -> Inputs:
        return read_hybrid(views)

    def _cards(self, read: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """The cards after the last layer, and their sums by group."""
        w, numbers = self.weights, torch.arange(CARDS, device=self.device)
        in_play = (numbers < read["rows"])[..., None]
        member = functional.one_hot(read["groups"], GROUPS).sum(2).float() * in_play
        summed = sum_of_embeddings(read["indexes"].flatten(0, 1), w["embeddings"])
        cards = summed.view(len(member), CARDS, -1).relu() * in_play
        owners = torch.arange(len(cards), device=self.device)[:, None, None]
        for links, groups, bias in zip(w["links"], w["groups"], w["layers_bias"], strict=True):
            by_link = links.view(ROLES, len(bias), -1)[[0, *LINK_ROLES]].flatten(0, 1)
            linked = torch.cat([cards, _rows(cards, owners, read["links"]).flatten(2)], 2)
            messages = member @ _by_group(SUM_SCALE * member.mT @ cards, groups)
            cards = cards + (linked @ by_link + messages + bias).relu() * in_play
        return cards, SUM_SCALE * member.mT @ cards

    def _values(self, sums: Tensor, read: dict[str, Tensor]) -> Tensor:
        embedded = functional.embedding(read["group_indexes"], self.weights["group_embeddings"])
        summaries = SUM_SCALE * (embedded + _by_group(sums, self.weights["summaries"])).relu()
        outlook = read["outlook"] * sums.new_tensor(COUNT_SCALES)
        totals = torch.cat([summaries[:, :PILES].sum(1), summaries[:, PILES:].sum(1), outlook], 1)
        outputs = self._linear("value", self._linear("critic", totals).relu())
        return (outputs[:, WIN].sigmoid() + outputs[:, OTHER])[:, None]

    def _evaluate(self, obs: Any, masks: Any) -> Evaluation:
        (positions, moves, owners, slots), offered = self._inputs(obs, masks)
        read = _fields(positions)
        cards, sums = self._cards(read)
        three = _rows(cards, owners[:, None], moves[:, FEATURES:].long()).flatten(1)
        rows = torch.cat([three, moves[:, :FEATURES] * cards.new_tensor(FEATURE_SCALES)], 1)
        hidden = self._linear("second_scorer", self._linear("scorer", rows).relu()).relu()
        scores = by_position(self._linear("score", hidden), owners, slots)[0]
        return Evaluation(scores, self._values(sums, read), offered)

    def passes(self, rules: Rules) -> Passes:
        return HybridPasses(self.shapes(), rules)
