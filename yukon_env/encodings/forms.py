"""The forms in which a network can be shown a game, behind one interface."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from yukon_env.compiled import Array
from yukon_env.encodings.features import MOVE_FEATURES, describe_moves
from yukon_env.encodings.flat import ONE_HOT_SIZE, one_hot
from yukon_env.encodings.observation import OBSERVATION_HIGH
from yukon_env.encodings.views import Views
from yukon_env.engine import ACTIONS, Rules, rules_of
from yukon_env.errors import InputError, as_array, one_of

ENCODINGS = ("observation", "one_hot", "move_features")
_RULES = "yukon_rules"


class Encoded(NamedTuple):
    """A batch in one encoding."""

    inputs: Array
    masks: Array
    actions: Array | None  # the action that each entry of a mask stands for, unless it is its own

    def decode(self, choices: object) -> Array:
        """The environment's actions, given one index into each mask."""
        chosen = as_array("actions", choices)
        if self.actions is None:
            return chosen
        games, rows = self.actions.shape
        is_index = chosen.shape == (games,) and chosen.dtype.kind in "iu"
        if not is_index or chosen.min() < 0 or chosen.max() >= rows:
            raise InputError(f"each of the {games} actions must be a row from 0 to {rows - 1}")
        actions: Array = self.actions[np.arange(games), chosen]
        return actions


def encode(encoding: str, views: Views) -> Encoded:
    if encoding == "move_features":
        return Encoded(describe_moves(views), views.in_use(), views.offered)
    masks = np.zeros((len(views.offered), ACTIONS), np.bool_)
    in_use = views.in_use()
    masks[in_use.nonzero()[0], views.offered[in_use]] = True
    inputs = one_hot(views.observations) if encoding == "one_hot" else views.observations
    return Encoded(inputs, masks, None)


def spaces_of(
    rules: Rules, encoding: str = "observation"
) -> "tuple[spaces.Box[Any], spaces.Discrete[np.int64]]":
    """The observation and action spaces of one game."""
    encoding, actions = one_of("encoding", encoding, ENCODINGS), ACTIONS
    box: spaces.Box[Any]
    if encoding == "move_features":
        actions = rules.max_moves
        box = spaces.Box(-128, 127, (actions, len(MOVE_FEATURES)), np.int8)
    elif encoding == "one_hot":
        box = spaces.Box(0, 1, (ONE_HOT_SIZE,), np.float32)
    else:
        box = spaces.Box(0, OBSERVATION_HIGH, dtype=np.uint8)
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


def encoding_of(
    rules: Rules, observations: spaces.Space[Any], actions: spaces.Space[Any]
) -> str | None:
    """The encoding that has these spaces, if any."""
    both = (observations, actions)
    return next((name for name in ENCODINGS if spaces_of(rules, name) == both), None)
