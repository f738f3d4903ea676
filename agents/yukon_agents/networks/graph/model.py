"""The graph network in torch, as a MaskablePPO policy."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from yukon_agents.networks.buffer import InputsBuffer
from yukon_agents.networks.cards import CardsPolicy, random_weights
from yukon_agents.networks.embeddings import sum_of_embeddings
from yukon_agents.networks.graph import shapes_of
from yukon_agents.networks.graph.inputs import KIND, TABLES, link_roles, read_graph
from yukon_agents.networks.graph.passes import GraphPasses
from yukon_agents.networks.layers import ROLES
from yukon_agents.networks.masked import Evaluation, by_position
from yukon_agents.networks.passes import Inputs, Passes
from yukon_env.compiled import Array
from yukon_env.encodings import Views, read_views, rules_in
from yukon_env.engine import CARDS, Rules

_INVERSE_LINKS = {5: [0, 2, 1, 4, 3], 7: [0, 2, 1, 5, 6, 3, 4]}
_FIRST_SPREADS = {"embeddings": 0.2, "kinds": 0.2, "score": 0.01, "value": 0.01}


class _GraphBuffer(InputsBuffer):
    def _read(self, observations: Array, masks: Array, actions: Array) -> tuple[Inputs, Array]:
        rules = rules_in(self.observation_space)
        views = read_views(rules, observations, masks)
        return read_graph(rules, views), (views.offered == actions).argmax(axis=1)


class _Linked(torch.autograd.Function):
    """Each card beside its linked cards. Links are permutations, so gradients are gathered too."""

    @staticmethod
    def forward(context: Any, cards: Tensor, links: Tensor, inverses: Tensor) -> Tensor:
        context.inverses = inverses
        return cards.index_select(0, links.flatten()).view(len(cards), -1)

    @staticmethod
    def backward(context: Any, gradients: Tensor) -> tuple[Tensor, None, None]:
        rows = gradients.reshape(context.inverses.numel(), -1)
        return functional.embedding_bag(context.inverses, rows, mode="sum"), None, None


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
    buffer_class = _GraphBuffer
    _USUAL_LAYERS = 3

    def _new_weights(self, width: int, layers: int) -> nn.ParameterDict:
        return random_weights(shapes_of(width, layers), _FIRST_SPREADS)

    def _read(self, views: Views) -> Inputs:
        return read_graph(self._rules, views)

    def _cards(self, positions: Tensor, firsts: Tensor) -> Tensor:
        """Cards are numbered through the batch, and each position's begin at its `firsts`."""
        indexes = positions[..., :TABLES].flatten(0, 1).int()
        links = (positions[..., TABLES:] + firsts[:, None, None]).flatten(0, 1)
        cards, roles = (
            sum_of_embeddings(indexes, self.weights["embeddings"]),
            link_roles(self._rules),
        )
        inverses = links[:, _INVERSE_LINKS[len(roles)]] * len(roles)
        inverses += torch.arange(len(roles), device=links.device)
        for weight, bias in zip(self.weights["layers"], self.weights["layers_bias"], strict=True):
            by_link = weight.view(ROLES, len(bias), -1)[roles].flatten(0, 1)
            linked = _Linked.apply(cards, links, inverses)  # type: ignore[no-untyped-call]
            cards = cards + torch.addmm(bias, linked, by_link).relu_()
        return cards

    def _evaluate(self, obs: Any, masks: Any) -> Evaluation:
        (positions, moves, owners, slots), offered = self._inputs(obs, masks)
        firsts = CARDS * torch.arange(len(positions), device=self.device)
        cards = self._cards(positions, firsts)
        means = cards.view(len(positions), CARDS, -1).mean(1)
        three = cards.index_select(0, (moves[:, :KIND] + firsts[owners, None]).flatten())
        kinds = self.weights["kinds"].index_select(0, moves[:, KIND].long())
        rows = torch.cat([three.view(len(moves), -1), means.index_select(0, owners) + kinds], 1)
        scores = self._linear("score", self._linear("scorer", rows).relu())
        values = self._linear("value", self._linear("critic", means).relu())
        return Evaluation(by_position(scores, owners, slots)[0], values, offered)

    def passes(self, rules: Rules) -> Passes:
        return GraphPasses(self.shapes(), rules)
