"""Forms of the observation that networks learn from more easily. NumPy in, NumPy out."""

import numpy as np

from yukon_env.compiled.jit import Array
from yukon_env.encodings.features import MOVE_FEATURES, describe_moves
from yukon_env.encodings.observation import OBSERVATION_HIGH, Views, checked_observations
from yukon_env.engine.cards import CARDS, COLUMNS, UNSEEN
from yukon_env.engine.games import game_number
from yukon_env.errors import InputError

__all__ = ["MOVE_FEATURES", "ONE_HOT_SIZE", "move_features", "one_hot"]

ONE_HOT_SIZE = CARDS * (2 + UNSEEN + 1 + CARDS) + COLUMNS * CARDS
_WIDTHS = OBSERVATION_HIGH.astype(np.int64) + 1
_STARTS = np.cumsum(_WIDTHS) - _WIDTHS


def one_hot(observations: Array) -> Array:
    """Each of the 163 values as a one-hot group: float32 of shape (..., ONE_HOT_SIZE)."""
    rows = checked_observations(observations)
    if (rows > OBSERVATION_HIGH).any():
        raise InputError("an observation holds a value outside the observation space")
    encoded = np.zeros((len(rows), ONE_HOT_SIZE), np.float32)
    np.put_along_axis(encoded, rows + _STARTS, 1, axis=1)
    return encoded if np.ndim(observations) == 2 else encoded[0]


def move_features(game: str, observations: Array, masks: Array) -> tuple[Array, Array]:
    """Describe each action in the masks, for one game or a batch.

    Returns int8 features of shape (..., 32, len(MOVE_FEATURES)) and the actions that they describe,
    of shape (..., 32). Unused rows come last and are zero, so `features[..., 0]` is their mask.
    """
    views = Views(game_number(game), observations, masks)
    features = describe_moves(views.states, views.unseen, views.offered)
    actions = views.offered.astype(np.int64)
    return (features, actions) if np.ndim(observations) == 2 else (features[0], actions[0])
