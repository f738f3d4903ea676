"""`planner`: search guided by a trained network, with the solver for the ending."""

from pathlib import Path

from yukon_agents.networks.planner.compiled import ValueNet, checked_net
from yukon_agents.players.planning.following import FollowingPlayer, line_to, line_to_a_win
from yukon_agents.players.planning.lookahead import Workspaces, choose_leaf, new_workspaces
from yukon_agents.storage.checkpoint import Arrays
from yukon_env.compiled.jit import Array, kernel
from yukon_env.encodings.observation import Views
from yukon_env.engine.moves import face_down_cards

DEFAULT_EFFORT = 2_000


@kernel
def _plan(
    states: Array,
    unseen: int,
    offered: Array,
    stream: int,
    net: ValueNet,
    effort: int,
    work: Workspaces,
    line: Array,
) -> int:
    length = line_to_a_win(states[0], unseen, work.solver, line)
    if length or not face_down_cards(states[0]):
        return length
    return line_to(choose_leaf(states[0], offered, stream, net, effort, work)[0], work.root, line)


class PlannerPlayer(FollowingPlayer):
    """`effort` is about how many positions it looks at for each card that it turns."""

    def __init__(self, game: str, weights: Arrays, source: Path | str, effort: int) -> None:
        super().__init__(game, effort)
        self.net = checked_net(weights, source)

    def _plan(self, views: Views, row: int, stream: int, line: Array) -> int:
        state, unseen = views.states[row : row + 1], views.unseen[row]
        work = new_workspaces(self.effort)
        return _plan(state, unseen, views.offered[row], stream, self.net, self.effort, work, line)
