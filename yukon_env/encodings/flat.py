"""The observation as one flat vector of zeros and ones."""

import numpy as np

from yukon_env.compiled import Array
from yukon_env.encodings.observation import OBSERVATION_HIGH, checked_observations
from yukon_env.encodings.views import Batched
from yukon_env.errors import InputError

_WIDTHS = OBSERVATION_HIGH.astype(np.int64) + 1
_STARTS = np.cumsum(_WIDTHS) - _WIDTHS
ONE_HOT_SIZE = int(_WIDTHS.sum())
"""The length of a one-hot observation: 3,640."""


def one_hot(observations: Array | Batched) -> Array:
    """Each of an observation's 163 values as a one-hot group.

    Args:
        observations: Shape (163,) or (games, 163), or a `PositionBatch`.

    Returns:
        Float32 of shape (..., `ONE_HOT_SIZE`).
    """
    if isinstance(observations, Batched):
        observations = observations.as_views().observations
    rows = checked_observations(observations)
    if (rows > OBSERVATION_HIGH).any():
        raise InputError("an observation holds a value outside the observation space")
    encoded = np.zeros((len(rows), ONE_HOT_SIZE), np.float32)
    np.put_along_axis(encoded, rows + _STARTS, 1, axis=1)
    return encoded if np.ndim(observations) == 2 else encoded[0]
