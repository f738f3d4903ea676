"""MaskablePPO's loss for one position, and its gradient, for kernels."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from yukon_env.compiled import Array, helper, inline

SAMPLE = np.dtype(
    [
        ("slot", np.int32),  # which of the offered moves was made
        ("log_prob", np.float32),  # of that move, when it was made
        ("value", np.float32),  # of the position, at that time
        ("advantage", np.float32),
        ("target", np.float32),  # for the value
    ]
)
Sample = Annotated[Any, SAMPLE]
# As Stable-Baselines3 logs them.
FIGURES = ("approx_kl", "clip_fraction", "entropy_loss", "value_loss", "policy_gradient_loss")


class Objective(NamedTuple):
    """The loss of one minibatch."""

    size: int
    advantage_mean: float
    advantage_spread: float
    clip_range: float
    value_clip_range: float
    entropy_weight: float
    value_weight: float


@inline
def logsumexp(scores: Array) -> float:
    """A move's log-probability is its score less this."""
    best, total = scores[0], 0.0
    for slot in range(len(scores)):
        best = max(best, scores[slot])
    for slot in range(len(scores)):
        total += math.exp(scores[slot] - best)
    return float(best + math.log(total))


@helper
def loss_backward(
    objective: Objective,
    sample: Sample,
    scores: Array,
    value: float,
    grad_scores: Array,
    figures: Array,
) -> float:
    """Fill in `grad_scores`, add to the `FIGURES`, and return the value's gradient."""
    normaliser, entropy = logsumexp(scores), 0.0
    for slot in range(len(scores)):
        grad_scores[slot] = math.exp(scores[slot] - normaliser)
        entropy -= grad_scores[slot] * (scores[slot] - normaliser)
    log_ratio = scores[sample.slot] - normaliser - sample.log_prob
    is_value_clipped = abs(value - sample.value) > objective.value_clip_range
    if is_value_clipped:
        value = sample.value + math.copysign(objective.value_clip_range, value - sample.value)
    ratio, error = math.exp(log_ratio), value - sample.target
    advantage = (sample.advantage - objective.advantage_mean) / objective.advantage_spread
    is_clipped = abs(ratio - 1) > objective.clip_range
    weight = 0.0 if is_clipped and (ratio - 1) * advantage > 0 else advantage * ratio
    for slot in range(len(scores)):
        probability, surprise = grad_scores[slot], normaliser - scores[slot] - entropy
        grad_policy = weight * (probability - (slot == sample.slot))
        grad_scores[slot] = (
            grad_policy - objective.entropy_weight * probability * surprise
        ) / objective.size
    figures[0] += ratio - 1 - log_ratio
    figures[1] += is_clipped
    figures[2] -= entropy
    figures[3] += error * error
    clipped = min(max(ratio, 1 - objective.clip_range), 1 + objective.clip_range)
    figures[4] -= min(advantage * ratio, advantage * clipped)
    return 0.0 if is_value_clipped else 2 * objective.value_weight * error / objective.size
