"""The exact solver, which sees every card."""

from yukon_env.solver.api import (
    DEFAULT_MAX_STATES,
    SOLVER_VERSION,
    Lines,
    Solution,
    Solved,
    checked_limit,
    solve,
    solve_states,
    uses_twins,
)
from yukon_env.solver.dives import search
from yukon_env.solver.pruning import RULES, pruning_bits
from yukon_env.solver.shortening import shorten
from yukon_env.solver.twins import stuck_cards
from yukon_env.solver.workspace import VERDICTS, Verdict, Workspace, new_workspace

__all__ = ["Solution", "solve"]
