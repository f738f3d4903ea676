"""A logistic fit that turns the planner's estimates into rates at which it really wins."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from yukon_env.compiled import Array

UNCALIBRATED = (0.0, 1.0, 0.0)
_EDGE = 1e-6


def calibration_terms(chances: ArrayLike, unseen: ArrayLike) -> Array:
    """The fit's three inputs, along a last axis."""
    clipped = np.clip(np.asarray(chances), _EDGE, 1 - _EDGE)
    terms = np.broadcast_arrays(1.0, np.log(clipped / (1 - clipped)), np.asarray(unseen) / 21)
    return np.stack(terms, axis=-1)


def calibrated(weights: Sequence[float], chances: ArrayLike, unseen: ArrayLike) -> Array:
    """Chances of 0 and 1, and those of known positions, are exact and stay as they are."""
    given = np.asarray(chances)
    is_exact = (given <= 0) | (given >= 1) | (np.asarray(unseen) <= 1)
    log_odds = (calibration_terms(given, unseen) * np.asarray(weights)).sum(axis=-1)
    return np.where(is_exact, given, 1 / (1 + np.exp(-log_odds)))
