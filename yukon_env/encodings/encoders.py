"""The encoders, which turn games into a network's inputs. docs/networks.md defines each."""

from collections.abc import Callable
from typing import Any, NamedTuple, Unpack

import numpy as np

from yukon_env.compiled import CPU, Array, Device, RowKernel
from yukon_env.encodings import features, graph, hybrid, observation
from yukon_env.encodings.observation import OBSERVATION_HIGH, ONE_HOT_SIZE, ONE_HOT_STARTS
from yukon_env.encodings.reading import Batched, checked_observations, given_games
from yukon_env.engine import ACTIONS, CARDS, Games, HouseRules, Rules, rules_of
from yukon_env.errors import InputError, one_of

_NUMBERS = ("observations", "features", "outlook")
_FEATURES = len(features.MOVE_FEATURES)


class Encoder(NamedTuple):
    """Its kernel takes the games and then each output, which starts as zeros."""

    kernel: RowKernel[...]
    # For one game, each output's name, its smallest type and its shape.
    outputs: Callable[[Rules], dict[str, tuple[Any, ...]]]

    def read(self, rules: Rules, games: Games, device: Device = CPU) -> dict[str, Any]:
        """New arrays on the games' device, in their smallest types."""
        size = games.size
        arrays = {
            name: device.zeros((size, *shape), dtype)
            for name, (dtype, *shape) in self.outputs(rules).items()
        }
        device.run(self.kernel, size, games, *arrays.values())
        return arrays


ENCODERS = {
    "observation": Encoder(
        observation.encode,
        lambda _: {"observations": (np.uint8, len(OBSERVATION_HIGH)), "masks": (np.bool_, ACTIONS)},
    ),
    "one_hot": Encoder(
        observation.encode_one_hot,
        lambda _: {"observations": (np.float32, ONE_HOT_SIZE), "masks": (np.bool_, ACTIONS)},
    ),
    "move_features": Encoder(
        features.encode,
        lambda rules: {
            "features": (np.int8, rules.max_moves, _FEATURES),
            "actions": (np.int16, rules.max_moves),
        },
    ),
    "graph": Encoder(
        graph.encode,
        lambda rules: {
            "card_indexes": (np.int16, CARDS, graph.TABLES),
            "card_links": (np.int8, CARDS, len(graph.link_roles(rules))),
            "move_cards": (np.int8, rules.max_moves, graph.MOVE_CARDS),
            "move_kinds": (np.int8, rules.max_moves),
            "actions": (np.int16, rules.max_moves),
        },
    ),
    "hybrid": Encoder(
        hybrid.encode,
        lambda rules: {
            "card_indexes": (np.int16, CARDS, hybrid.INDEXES_A_CARD),
            "card_links": (np.int8, CARDS, hybrid.LINKS),
            "card_groups": (np.int8, CARDS, 2),
            "in_play": (np.bool_, CARDS),
            "group_indexes": (np.int8, hybrid.GROUPS),
            "outlook": (np.int8, hybrid.COUNTS),
            "features": (np.int8, rules.max_moves, _FEATURES),
            "move_cards": (np.int8, rules.max_moves, hybrid.MOVE_CARDS),
            "actions": (np.int16, rules.max_moves),
        },
    ),
}


def input_type(name: str, dtype: np.dtype[Any]) -> str:
    """The type in which a module takes an encoder's output, as both NumPy and torch name it."""
    return "float32" if name in _NUMBERS else "bool" if dtype.kind == "b" else "int64"


def as_inputs(arrays: dict[str, Array]) -> dict[str, Array]:
    """An encoder's outputs in the types that a module takes."""
    return {
        name: array.astype(input_type(name, array.dtype), order="C", copy=False)
        for name, array in arrays.items()
    }


def _given(
    game: str | Batched, observations: object, masks: object, **options: Any
) -> tuple[Rules, Games, bool]:
    if not isinstance(game, str) and isinstance(game, Batched):
        if observations is not None or any(each is not None for each in options.values()):
            raise InputError("a PositionBatch has its own observations and rules, so give it alone")
        return game.rules, *given_games(game.rules, game, masks)
    rules = rules_of(game, options.pop("mode", None) or "standard", **options)
    return rules, *given_games(rules, observations, masks)


def encode(
    encoder: str,
    game: str | Batched,
    observations: Array | Batched | None = None,
    masks: Array | None = None,
    *,
    mode: str | None = None,
    **house_rules: Unpack[HouseRules],
) -> dict[str, Array]:
    """The inputs of a network, as arrays with one row a position. No torch is needed.

    Args:
        encoder: `observation`, `one_hot`, `move_features`, `graph` or `hybrid`.
        game: `russian`, `alaska` or `yukon`. Or a `PositionBatch`, with no further argument.
        observations: Shape (games, 163), or (163,) for a batch of one.
        masks: Shape (games, 417), or (417,).
        mode: That of the environment. It changes nothing, as the observations show it.
        **house_rules: Those of the environment.

    Returns:
        Arrays by name: numbers as float32, indexes as int64, and masks as bool.
    """
    chosen = ENCODERS[one_of("encoder", encoder, ENCODERS)]
    rules, games, _ = _given(game, observations, masks, mode=mode, **house_rules)
    return as_inputs(chosen.read(rules, games))


def move_features(
    game: str | Batched,
    observations: Array | Batched | None = None,
    masks: Array | None = None,
    **house_rules: Unpack[HouseRules],
) -> tuple[Array, Array]:
    """Describe each action in the masks, for one game or a batch.

    A row never depends on the card that its move would turn.

    Args:
        game: `russian`, `alaska` or `yukon`. Or a `PositionBatch`, with no other argument.
        observations: Shape (163,) or (games, 163).
        masks: Shape (417,) or (games, 417).
        **house_rules: Those of the environment.

    Returns:
        Int8 features of shape (..., 32, 80), in the order of `MOVE_FEATURES`, and the actions that
        they describe, of shape (..., 32). Unused rows come last and are zero, so `features[..., 0]`
        is their mask. With `empty_column="any"` there are 320 rows, not 32.
    """
    rules, games, is_lone = _given(game, observations, masks, **house_rules)
    rows, actions = ENCODERS["move_features"].read(rules, games).values()
    actions = features.giving_up_if_empty(actions)
    return (rows[0], actions[0]) if is_lone else (rows, actions)


def one_hot(observations: Array | Batched) -> Array:
    """Each of an observation's 163 values as a one-hot group.

    Args:
        observations: Shape (163,) or (games, 163), or a `PositionBatch`.

    Returns:
        Float32 of shape (..., `ONE_HOT_SIZE`).
    """
    if isinstance(observations, Batched):
        return encode("one_hot", observations)["observations"]
    rows = checked_observations(observations)
    if (rows > OBSERVATION_HIGH).any():
        raise InputError("an observation holds a value outside the observation space")
    encoded = np.zeros((len(rows), ONE_HOT_SIZE), np.float32)
    np.put_along_axis(encoded, rows + ONE_HOT_STARTS, 1, axis=1)
    return encoded if np.ndim(observations) == 2 else encoded[0]
