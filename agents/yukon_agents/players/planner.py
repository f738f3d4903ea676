"""`planner`: search guided by a trained network, with the solver for the ending."""

from yukon_agents.networks.planner import PlannerNetwork, ValueNet
from yukon_agents.players.planning import (
    FollowingPlayer,
    Workspaces,
    choose_leaf,
    line_to,
    line_to_a_win,
    new_workspaces,
)
from yukon_env.compiled import Array, kernel
from yukon_env.encodings import Views
from yukon_env.engine import face_down_cards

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
) -> tuple[int, bool]:
    length, undecided = line_to_a_win(states[0], unseen, work.solver, line)
    if length or not face_down_cards(states[0]):
        return length, undecided
    leaf = choose_leaf(states[0], offered, stream, net, effort, work)[0]
    return line_to(leaf, work.root, line), undecided


class PlannerPlayer(FollowingPlayer):
    """`effort` is about how many positions it looks at for each card that it turns."""

    def __init__(self, network: PlannerNetwork, effort: int) -> None:
        super().__init__(network.rules, effort)
        self.network = network

    def _plan(self, views: Views, row: int, stream: int, line: Array) -> tuple[int, bool]:
        state, unseen, net = views.states[row : row + 1], views.unseen[row], self.network.compiled
        work = new_workspaces(self.effort)
        return _plan(state, unseen, views.offered[row], stream, net, self.effort, work, line)
