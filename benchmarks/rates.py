"""Win rates as the manual's tables give them."""

from typing import NamedTuple

from yukon_agents.evaluation.statistics import allowing_for
from yukon_env.compiled import Array


class Rate(NamedTuple):
    wins: int
    deals: int
    undecided: int = 0

    @property
    def interval(self) -> list[float]:
        return allowing_for(self.undecided, self.wins, self.deals)

    def without_deals(self) -> str:
        low, high = (100 * bound for bound in self.interval)
        return f"{self.wins / self.deals:.1%} ({low:.1f} to {high:.1f})"

    def __str__(self) -> str:
        return f"{self.without_deals()} of {self.deals:,}"


def rate(won: Array) -> Rate:
    return Rate(int(won.sum()), len(won))


def ceiling(verdicts: Array) -> Rate:
    return Rate(int((verdicts == "won").sum()), len(verdicts), int((verdicts == "unknown").sum()))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
