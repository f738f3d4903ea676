"""The network as a search calls it: one position at a time, from compiled code."""

import numpy as np

from yukon_agents.networks.hybrid.layers import WIN, Net, forward, outputs_of
from yukon_agents.networks.hybrid.passes import sigmoid
from yukon_env.compiled import Matrix, Struct, Vector, kernel
from yukon_env.encodings.hybrid import HOPELESS, PositionRow, read_position
from yukon_env.engine import State


class Guide(Struct):
    """A network and room for its inputs. Each thread needs its own."""

    net: Net
    policy: tuple[Net, ...]  # of one, or empty if `net` scores the moves too
    positions: Vector[PositionRow]  # of one
    moves: Matrix[np.int8]


@kernel
def evaluate(
    state: State, unseen: int, actions: Vector[np.int16], guide: Guide, scores: Vector[np.float32]
) -> float:
    """Fill in a score for each action, and return the chance of winning.

    A chance is 0 only where the game is lost wherever the `unseen` cards lie.
    """
    position, moves = guide.positions[0], guide.moves[: len(actions)]
    read_position(state, unseen, actions, position, moves, moves)
    is_apart = len(guide.policy) > 0 and len(moves) > 1  # A lone move needs no score.
    policy = guide.policy[0] if is_apart else guide.net
    forward(policy, position, moves)
    for slot, score in enumerate(outputs_of(policy, moves)[0]):
        scores[slot] = score
    if is_apart:
        forward(guide.net, position, moves[:0])
    if position.rows[0] == 0:
        return 0.0 if position.outlook[HOPELESS] else 1.0
    return sigmoid(outputs_of(guide.net, moves)[1][WIN])
