"""The JSON that `evaluate` and `solve` print, and that a run's `evaluation.json` keeps."""

from typing import Annotated, NotRequired, TypedDict

import msgspec

from yukon_env.engine import HouseRules

FORMAT = 1

Interval = Annotated[list[float], msgspec.Meta(min_length=2, max_length=2)]


class Band(TypedDict):
    low: float
    high: float


class Share(Band):
    interval: Interval


class Ceiling(Share):
    deals: int
    won: int
    lost: int
    unknown: int
    max_states: int
    states: int


class AdjustedRate(TypedDict):
    win_rate: float
    interval: Interval


class Luck(TypedDict):
    mean: float
    interval: Interval


class AgentSummary(TypedDict):
    agent: str
    deals: int
    wins: int | float  # for several seeds, their mean
    win_rate: float
    interval: Interval
    of_winnable: Share | None
    sees_every_card: bool
    effort: int | None
    seconds_per_game: float | None
    wins_per_1000_moves: NotRequired[float | None]
    resigned: NotRequired[int | float]
    seeds: NotRequired[list[float]]  # the win rate of each
    counters: NotRequired[dict[str, float]]  # totals; for several seeds, their mean
    adjusted: NotRequired[AdjustedRate | None]
    luck: NotRequired[Luck | None]
    luck_left_out: NotRequired[str]  # why `adjusted` is null
    suspect: NotRequired[bool]  # only from `verify`


class AdjustedDifference(TypedDict):
    difference: float
    interval: Interval
    p_value: float


class Difference(TypedDict):
    first: str
    second: str
    difference: float
    interval: Interval
    p_value: NotRequired[float]
    adjusted: NotRequired[AdjustedDifference]


class Heading(TypedDict):
    format: int
    game: str
    mode: str
    house_rules: NotRequired[HouseRules]


class SolveSummary(Heading, Ceiling):
    pass


class Summary(Heading):
    seed: int
    winnable_only: bool
    resign: NotRequired[float | None]
    agents: list[AgentSummary]
    ceiling: Ceiling
    expert: Band | None
    differences: list[Difference]
