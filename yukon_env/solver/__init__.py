"""The exact solver, which sees every card."""

from yukon_env.solver.api import Solution, solve

__all__ = ["Solution", "solve"]
