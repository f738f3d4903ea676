"""Encoders as Gymnasium spaces, for the environments and policies that take a single array."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from yukon_env.compiled import Array
from yukon_env.encodings.encoders import ENCODERS
from yukon_env.encodings.features import NO_ACTION, giving_up_if_empty
from yukon_env.encodings.observation import OBSERVATION_HIGH
from yukon_env.engine import Games, Rules, rules_of
from yukon_env.errors import InputError, as_array, one_of

# The encoders that have a space, each with its lowest and its highest values.
SPACE_ENCODERS: dict[str, tuple[int, Any]] = {
    "observation": (0, OBSERVATION_HIGH),
    "one_hot": (0, 1),
    "move_features": (-128, 127),
}
_RULES = "yukon_rules"


class Shown(NamedTuple):
    """A batch as an encoder's space shows it."""

    inputs: Array
    masks: Array
    actions: Array | None  # the action that each entry of a mask stands for, unless it is its own

    @staticmethod
    def of(encoder: str, rules: Rules, games: Games) -> "Shown":
        inputs, choices = ENCODERS[encoder].read(rules, games).values()
        if choices.dtype == np.bool_:
            return Shown(inputs, choices, None)
        return Shown(inputs, choices != NO_ACTION, choices)

    def decode(self, choices: object) -> Array:
        """The environment's actions, given one index into each mask."""
        chosen = as_array("actions", choices)
        if self.actions is None:
            return chosen
        games, rows = self.actions.shape
        is_index = chosen.shape == (games,) and chosen.dtype.kind in "iu"
        if not is_index or chosen.min() < 0 or chosen.max() >= rows:
            raise InputError(f"each of the {games} actions must be a row from 0 to {rows - 1}")
        return giving_up_if_empty(self.actions[np.arange(games), chosen])


def spaces_of(
    rules: Rules, encoder: str = "observation", dtype: type[np.float32] | None = None
) -> "tuple[spaces.Box[Any], spaces.Discrete[np.int64]]":
    """The observation and action spaces of one game, by default in the encoder's smallest type."""
    low, high = SPACE_ENCODERS[encoder := one_of("encoding", encoder, SPACE_ENCODERS)]
    (smallest, *shape), (_, actions) = ENCODERS[encoder].outputs(rules).values()
    box = spaces.Box(low, high, shape, dtype or smallest)
    # A space is all that Stable-Baselines3 tells a policy about its environment.
    setattr(box, _RULES, rules.options())
    return box, spaces.Discrete(actions)


def rules_in(space: spaces.Space[Any]) -> Rules:
    """The rules of the environment that an observation space came from."""
    if not hasattr(space, _RULES):
        raise InputError(
            f"this needs a yukon-env environment's own observations, not {space.shape}"
        )
    return rules_of(**getattr(space, _RULES))


def encoder_of(
    rules: Rules, observations: spaces.Space[Any], actions: spaces.Space[Any]
) -> str | None:
    """The encoder that has these spaces, if any."""
    both, dtype = (observations, actions), np.float32 if observations.dtype == np.float32 else None
    return next((name for name in SPACE_ENCODERS if spaces_of(rules, name, dtype) == both), None)
