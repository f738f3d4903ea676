"""The graph network in torch, as a MaskablePPO policy."""

from typing import Any

import torch
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn
from torch.nn import functional

from yukon_agents.networks.embeddings import sum_of_embeddings
from yukon_agents.networks.graph import ROLES, shapes_of
from yukon_agents.networks.graph.inputs import link_roles, read_graph
from yukon_agents.networks.masked import Judged, OfferedMovesPolicy, by_position, views_of
from yukon_agents.storage.checkpoint import Arrays, prefixed, under
from yukon_env.encodings import OBSERVATION_SIZE, rules_in
from yukon_env.engine import CARDS
from yukon_env.errors import InputError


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


class CardGraphPolicy(OfferedMovesPolicy):
    """A MaskablePPO policy that reads only the observation and the mask, and tries no move.

    Each card starts as a sum of embeddings of where it and its neighbours lie. Each layer lets it
    read the cards just beneath and on it, and its higher and lower neighbours. Only the offered
    moves are scored. It works on plain observations, of shape (163,), in every game and mode and
    under every house rule.

    Its `policy_kwargs` are `net_arch` (one equal width for each layer, `[32, 32, 32]`),
    `optimizer_class` and `optimizer_kwargs`.

    Example:
        ```python
        envs = SolitaireVecEnv("alaska", 128, reward="progress")
        model = MaskablePPO(CardGraphPolicy, envs, 3e-3, n_steps=16, batch_size=256, n_epochs=1)
        ```
    """

    __module__ = "yukon_agents.policies"  # Saved models and runs name the class by this.

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"net_arch": [32] * 3, **kwargs})

    def _build(self, lr_schedule: Schedule) -> None:
        self._rules, widths = rules_in(self.observation_space), self._hidden_widths()
        if self.observation_space.shape != (OBSERVATION_SIZE,):
            raise InputError("CardGraphPolicy reads plain observations, with no other encoding")
        if len(set(widths)) != 1:
            raise InputError(f"net_arch must repeat one width, such as [32, 32, 32], not {widths}")
        self._depth, self.weights = len(widths), nn.ParameterDict()
        for name, shape in shapes_of(widths[0], len(widths)).items():
            spread = {"embeddings": 0.2, "score": 0.01, "value": 0.01}.get(
                name, 0.6 / shape[0] ** 0.5
            )
            self.weights[name] = nn.Parameter(spread * torch.randn(shape) * (len(shape) - 1))
        self._build_optimizer(lr_schedule)

    def _linear(self, name: str, inputs: Tensor) -> Tensor:
        return torch.addmm(self.weights[f"{name}_bias"], inputs, self.weights[name])

    def _cards(self, indexes: Tensor, links: Tensor) -> Tensor:
        cards = sum_of_embeddings(indexes, self.weights["embeddings"])
        (roles, inverse), width = link_roles(self._rules), cards.shape[1]
        inverses = links
        if torch.is_grad_enabled():
            inverses = links[:, inverse] * len(roles) + torch.arange(len(roles)).to(links)
        for name in (f"layer_{n}" for n in range(self._depth)):
            weight = self.weights[name].view(ROLES, width, width)[roles].flatten(0, 1)
            linked = _Linked.apply(cards, links, inverses)  # type: ignore[no-untyped-call]
            cards = cards + torch.addmm(self.weights[f"{name}_bias"], linked, weight).relu_()
        return cards

    def _judge(self, obs: Any, masks: Any) -> Judged:
        views = views_of(self._rules, obs, masks)
        arrays = (views.offered, *read_graph(self._rules, views))
        offered, indexes, links, moves, kinds, games, slots = (
            torch.as_tensor(array, device=self.device) for array in arrays
        )
        cards = self._cards(indexes, links)
        means = cards.view(len(offered), CARDS, -1).mean(1)
        three = cards.index_select(0, moves.flatten()).view(len(moves), -1)
        hidden = self._linear("scorer", torch.cat([three, means.index_select(0, games)], 1))
        hidden = (hidden + self.weights["kinds"].index_select(0, kinds)).relu()
        [scores] = by_position(self._linear("score", hidden), games, slots)
        values = self._linear("value", self._linear("critic", means).relu())
        return Judged(scores, values, offered.long())

    def export(self) -> Arrays:
        return prefixed("play", {k: v.numpy(force=True).copy() for k, v in self.weights.items()})

    def adopt(self, arrays: Arrays) -> None:
        self.weights.load_state_dict({k: torch.tensor(v) for k, v in under("play", arrays).items()})
