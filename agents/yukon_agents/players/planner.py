"""`planner`: search guided by a trained network, with the solver for the ending."""

from yukon_agents.networks.planner import PlannerNetwork
from yukon_agents.players.planning import DRAWS, FollowingPlayer, Lookahead, line_to, line_to_a_win
from yukon_env.compiled import Array
from yukon_env.engine import Games

DEFAULT_EFFORT = 600


class PlannerPlayer(FollowingPlayer):
    """`effort` is about how many positions it looks at for each card that it turns."""

    def __init__(self, network: PlannerNetwork, effort: int) -> None:
        super().__init__(network.rules, effort)
        self.network = network

    def lookahead(self) -> Lookahead:
        """Made anew, as an interrupted search may still be running in the last one."""
        draws = 0 if self.network.evaluates_afterstates else DRAWS
        return Lookahead(self.network.guide(), self.effort, draws, self.network.rolls_out)

    def _plan(self, game: Games, stream: int, line: Array) -> tuple[int, bool]:
        state, search = game.states[0], self.lookahead()
        length, undecided = line_to_a_win(state, game.notes["unseen"][0], search.solver, line)
        if length or not state["face_down"].any():
            return length, undecided
        leaf = search.choose(state, game.moves(0), stream)
        return line_to(leaf, search.tree, line), undecided
