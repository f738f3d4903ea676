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
)
from yukon_env.solver.dives import VERDICTS, Verdict, Workspace, new_workspace, search
from yukon_env.solver.pruning import RULES, pruning_bits
from yukon_env.solver.shortening import shorten

__all__ = ["Solution", "solve"]
