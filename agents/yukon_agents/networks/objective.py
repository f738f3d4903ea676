"""MaskablePPO's loss for one position, and its gradient, for kernels."""

import math
from typing import Any, NamedTuple

import numpy as np

from yukon_env.compiled import Array, helper, inline

SAMPLE = np.dtype(
    [
        ("slot", np.int32),  # which of the offered moves was made
        ("log_chance", np.float32),  # of that move, when it was made
        ("advantage", np.float32),
        ("target", np.float32),  # for the value
    ]
)
# As Stable-Baselines3 logs them.
FIGURES = ("approx_kl", "clip_fraction", "entropy_loss", "value_loss")


class Objective(NamedTuple):
    """The loss of one minibatch."""

    size: int
    advantage_mean: float
    advantage_spread: float
    clip_range: float
    entropy_weight: float
    value_weight: float


@inline
def log_total(scores: Array) -> float:
    """A move's log-probability is its score less this."""
    best, total = scores[0], 0.0
    for slot in range(len(scores)):
        best = max(best, scores[slot])
    for slot in range(len(scores)):
        total += math.exp(scores[slot] - best)
    return float(best + math.log(total))


@helper
def differentiate(
    objective: Objective, sample: Any, scores: Array, value: float, slopes: Array, figures: Array
) -> float:
    """Fill in the scores' `slopes`, add to the `FIGURES`, and return the value's slope."""
    normaliser, entropy = log_total(scores), 0.0
    for slot in range(len(scores)):
        slopes[slot] = math.exp(scores[slot] - normaliser)
        entropy -= slopes[slot] * (scores[slot] - normaliser)
    log_ratio = scores[sample.slot] - normaliser - sample.log_chance
    ratio, error = math.exp(log_ratio), value - sample.target
    advantage = (sample.advantage - objective.advantage_mean) / objective.advantage_spread
    is_far = abs(ratio - 1) > objective.clip_range
    pull = 0.0 if is_far and (ratio - 1) * advantage > 0 else advantage * ratio
    for slot in range(len(scores)):
        chance, surprise = slopes[slot], normaliser - scores[slot] - entropy
        slope = pull * (chance - (slot == sample.slot))
        slopes[slot] = (slope - objective.entropy_weight * chance * surprise) / objective.size
    figures[0] += ratio - 1 - log_ratio
    figures[1] += is_far
    figures[2] -= entropy
    figures[3] += error * error
    return float(2 * objective.value_weight * error / objective.size)
