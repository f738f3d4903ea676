"""The loss on the planner's samples, and its gradient."""

from typing import Annotated, Any

import numpy as np

from yukon_agents.networks.hybrid.layers import OTHER, WIN, Gradients, backward, output_grads
from yukon_agents.networks.planner import Guide
from yukon_agents.players.planning import state_value
from yukon_agents.training.self_play import RIVALS, SAMPLE
from yukon_env.compiled import Matrix, Vector, kernel, stack_array
from yukon_env.engine import State, face_down_cards

_OUTCOME_WEIGHT = 0.25


@kernel
def learn(
    guide: Guide,
    into: Gradients,
    samples: Vector[Annotated[Any, SAMPLE]],
    states: Matrix[State],
    contrast: float,
) -> float:
    """Add the samples' gradients, and return the sum of their squared errors.

    The loss has two terms. `contrast` weighs the variance of the errors among rival leaves, as
    choosing well needs only their differences. The other is the cross-entropy with the outcome, for
    the chosen leaf and for the position on the way to the next one.
    """
    errors, no_moves, loss = stack_array(RIVALS, np.float64), guide.moves[:0], 0.0
    grad_outputs, weight = output_grads(guide.net, no_moves)[1], contrast / RIVALS
    for index in range(len(samples)):
        sample, own = samples[index], states[index]
        for slot in range(sample.count):
            value = state_value(own[slot], face_down_cards(own[slot]), guide)
            errors[slot] = (value - sample.searched[slot]) * (value > 0)
        shared = errors[: sample.count].mean()
        for slot in range(RIVALS + 1):
            if sample.count <= slot < RIVALS:
                continue
            value = state_value(own[slot], face_down_cards(own[slot]), guide)
            if guide.positions[0].rows[0] == 0:  # It is decided without the network.
                continue
            relative = errors[slot] - shared if slot < RIVALS else 0.0
            absolute = value - sample.outcome if slot in (0, RIVALS) else 0.0
            grad_outputs[WIN] = (
                2 * weight * relative * value * (1 - value) + _OUTCOME_WEIGHT * absolute
            )
            grad_outputs[OTHER] = 0
            loss += weight * relative**2 + _OUTCOME_WEIGHT * absolute**2
            backward(guide.net, into, guide.positions[0], no_moves)
    return loss
