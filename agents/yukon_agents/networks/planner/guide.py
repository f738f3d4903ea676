"""The network as a search calls it: one position at a time, from compiled code."""

from typing import NamedTuple

from yukon_agents.networks.hybrid.inputs import HOPELESS, read_position
from yukon_agents.networks.hybrid.layers import WIN, Net, forward
from yukon_agents.networks.hybrid.passes import sigmoid
from yukon_env.compiled import Array, kernel
from yukon_env.engine import State


class Guide(NamedTuple):
    """A network and room for its inputs. Each thread needs its own."""

    net: Net
    positions: Array  # one `POSITION`
    moves: Array


@kernel
def evaluate(state: State, unseen: int, actions: Array, guide: Guide, scores: Array) -> float:
    """Fill in a score for each action, and return the chance of winning.

    A chance is 0 only where the game is lost wherever the `unseen` cards lie.
    """
    position, moves = guide.positions[0], guide.moves[: len(actions)]
    read_position(state, unseen, actions, position, moves)
    own, outputs = forward(guide.net, position, moves)
    for slot in range(len(actions)):
        scores[slot] = own[slot]
    if position.rows[0] == 0:
        return 0.0 if position.outlook[HOPELESS] else 1.0
    return sigmoid(outputs[WIN])
