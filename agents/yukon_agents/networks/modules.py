"""What our torch modules share. Each takes an encoder's tensors, and gives `(logits, values)`."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from yukon_agents.networks.layers import (
    ROLES,
    add_embedding_gradients,
    add_link_gradients,
    add_link_products,
)
from yukon_agents.networks.matrices import aligned_zeros
from yukon_agents.storage.checkpoint import Arrays, prefixed, under
from yukon_env.compiled import Array
from yukon_env.encodings import NO_ACTION
from yukon_env.engine import ACTIONS

# Finite, so that a probability of zero times its logarithm is zero and not NaN.
NOT_OFFERED = -1e9
# By the number of links, which says whether a card has one neighbour each way or two.
_LINK_ROLES = {4: (1, 2, 3, 4), 6: (1, 2, 3, 3, 4, 4)}


def is_captured() -> bool:
    """Whether torch is recording a graph, in which no shape may depend on the data."""
    return torch.compiler.is_compiling() or torch.jit.is_tracing()  # type: ignore[no-untyped-call]


class OfferedMoves(NamedTuple):
    """The slots to score. Empty ones are skipped, unless a graph is being recorded."""

    actions: Tensor  # (positions, slots)
    picks: Tensor  # indexes into the flattened slots

    @classmethod
    def of(cls, actions: Tensor) -> "OfferedMoves":
        flat = actions.flatten()
        if is_captured():
            return cls(actions, torch.arange(flat.shape[0], device=flat.device))
        return cls(actions, (flat != NO_ACTION).nonzero()[:, 0])

    @property
    def positions(self) -> Tensor:
        """The position that each move is from."""
        return self.picks // self.actions.shape[1]

    def rows(self, by_slot: Tensor) -> Tensor:
        """From (positions, slots, ...) to (moves, ...)."""
        return by_slot.flatten(0, 1).index_select(0, self.picks)

    def by_slot(self, numbers: Tensor, padding: float) -> Tensor:
        """From (moves,) to (positions, slots)."""
        table = torch.zeros_like(self.actions, dtype=numbers.dtype).flatten()
        table = table.scatter(0, self.picks, numbers).view_as(self.actions)
        return table.masked_fill(self.actions == NO_ACTION, padding)


def by_action(actions: Tensor, scores: Tensor) -> Tensor:
    """From a score for each slot to a logit for each of the 417 actions."""
    logits = scores.new_full((scores.shape[0], ACTIONS + 1), NOT_OFFERED)
    # Empty slots write to a spare column.
    return logits.scatter(1, actions.masked_fill(actions == NO_ACTION, ACTIONS), scores)[:, :-1]


def _numbers(tensor: Tensor) -> Array:
    return tensor.detach().contiguous().numpy()


class _SumOfRows(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, indexes: Tensor, table: Tensor) -> Tensor:
        context.indexes, context.shape = indexes, table.shape
        return functional.embedding_bag(indexes, table.detach(), mode="sum")

    @staticmethod
    def backward(context: Any, gradients: Tensor) -> tuple[None, Tensor]:
        table = gradients.new_zeros(context.shape)
        add_embedding_gradients(_numbers(context.indexes), _numbers(gradients), table.numpy())
        return None, table


def _suits_kernels(floats: Tensor) -> bool:
    return not is_captured() and floats.device.type == "cpu" and floats.dtype == torch.float32


def _require_below(indexes: Tensor, bound: int) -> None:
    """Kernels trust their arguments."""
    if indexes.numel() and not (indexes.min() >= 0 and indexes.max() < bound):
        raise IndexError(f"a link must be from 0 to {bound - 1}")


def sum_of_rows(indexes: Tensor, table: Tensor) -> Tensor:
    """`table[indexes].sum(-2)`. Torch's own backward pass for it is slow on a CPU."""
    if not _suits_kernels(table):
        return functional.embedding(indexes, table).sum(-2)
    summed: Tensor = _SumOfRows.apply(indexes.flatten(0, -2).long(), table)  # type: ignore[no-untyped-call]
    return summed.view(*indexes.shape[:-1], table.shape[1])


def _with_no_card(cards: Tensor) -> Tensor:
    """With one more row, of zeros, for an index that points to no card."""
    return functional.pad(cards, (0, 0, 0, 1))


class _LinkProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, cards: Tensor, weight: Tensor, links: Tensor, roles: Array) -> Tensor:
        context.save_for_backward(cards, weight)
        context.links, context.roles = _numbers(links.to(torch.int16)), roles
        products = cards.new_zeros(*links.shape[:2], weight.shape[1])
        memory = aligned_zeros(links.shape[1], len(weight))
        add_link_products(
            _numbers(cards), context.links, roles, _numbers(weight), memory, products.numpy()
        )
        return products

    @staticmethod
    def backward(context: Any, gradients: Tensor) -> tuple[Tensor, Tensor, None, None]:
        cards, weight = context.saved_tensors
        found = cards.new_zeros(cards.shape), weight.new_zeros(weight.shape)
        given = (
            _numbers(weight.T),
            aligned_zeros(gradients.shape[1], len(weight)),
            _numbers(gradients),
        )
        add_link_gradients(
            _numbers(cards),
            context.links,
            context.roles,
            *given,
            found[0].numpy(),
            found[1].numpy(),
        )
        return *found, None, None


def linked(cards: Tensor, links: Tensor, weight: Tensor) -> Tensor:
    """The matrix product of `layers.LinkLayer`, for cards of shape (positions, cards, width)."""
    roles, padded = _LINK_ROLES[links.shape[2]], _with_no_card(cards)
    if _suits_kernels(cards):
        if links.shape[:2] != cards.shape[:2] or weight.shape[0] != ROLES * cards.shape[2]:
            raise ValueError(f"cards of shape {tuple(cards.shape)} do not fit this layer")
        _require_below(links, padded.shape[1])
        product: Tensor = _LinkProduct.apply(padded, weight, links, np.array(roles))  # type: ignore[no-untyped-call]
        return product
    firsts = padded.shape[1] * torch.arange(cards.shape[0], device=cards.device)[:, None, None]
    others = functional.embedding(links + firsts, padded.flatten(0, 1)).flatten(2)
    by_link = weight.view(ROLES, cards.shape[2], -1)[[0, *roles]].flatten(0, 1)
    return torch.cat([cards, others], 2) @ by_link


def picked(cards: Tensor, moves: OfferedMoves, move_cards: Tensor) -> Tensor:
    """For each move, the vectors of its cards side by side."""
    rows = moves.rows(move_cards) + (cards.shape[1] + 1) * moves.positions[:, None]
    table = _with_no_card(cards).flatten(0, 1)
    return sum_of_rows(rows[..., None], table).flatten(1)


class CardsModule(nn.Module):
    """A network with a vector for each card. Its `weights` are named as in a checkpoint."""

    encoder: ClassVar[str]
    # Without decay the weights keep growing, until most units are dead and learning stalls.
    weight_decay: ClassVar[float] = 0.1

    def __init__(self, shapes: Mapping[str, tuple[int, ...]], spreads: Mapping[str, float]) -> None:
        """Biases start at zero. A matrix with no spread given gets one that suits its inputs."""
        super().__init__()
        self.weights = nn.ParameterDict()
        for name, shape in shapes.items():
            spread = 0 if name.endswith("_bias") else spreads.get(name, 0.6 / shape[-2] ** 0.5)
            self.weights[name] = nn.Parameter(spread * torch.randn(shape))

    def _linear(self, name: str, inputs: Tensor) -> Tensor:
        return torch.addmm(self.weights[f"{name}_bias"], inputs, self.weights[name])

    def arrays(self, tensor_of: Callable[[Any], Tensor]) -> list[Array]:
        """A view of one tensor of each parameter, in the order and the shapes of its passes."""
        return [tensor_of(parameter).numpy() for parameter in self.weights.values()]

    def export(self) -> Arrays:
        return prefixed("play", {k: v.numpy(force=True).copy() for k, v in self.weights.items()})

    def adopt(self, arrays: Arrays) -> None:
        """Weights that a subclass has added stay as they are."""
        given = {name: torch.tensor(array) for name, array in under("play", arrays).items()}
        self.weights.load_state_dict(self.weights.state_dict() | given)
