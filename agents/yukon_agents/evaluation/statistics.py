"""95% intervals and two-sided p-values."""

import math
from statistics import NormalDist

import numpy as np

from yukon_env.compiled import Array

_Z = NormalDist().inv_cdf(0.975)
_ANGLES = np.linspace(0, math.pi / 2, 40_001)
_MOST_FREEDOM = 2000


def wilson(successes: float, trials: float) -> list[float]:
    centre = successes + _Z**2 / 2
    spread = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4)
    low, high = ((centre + sign * spread) / (trials + _Z**2) for sign in (-1, 1))
    return [low if successes else 0.0, high if successes < trials else 1.0]


def allowing_for(undecided: int, successes: int, trials: int) -> list[float]:
    """An interval that holds whichever way the undecided trials would have gone."""
    return [wilson(successes, trials)[0], wilson(successes + undecided, trials)[1]]


def paired(only_first: int, only_second: int, trials: int) -> list[float]:
    """Agresti and Min's interval for the difference of two rates measured on the same deals."""
    first, second, total = only_first + 0.5, only_second + 0.5, trials + 2
    spread = _Z * math.sqrt(first + second - (first - second) ** 2 / total)
    return [
        max(-1.0, (first - second - spread) / total),
        min(1.0, (first - second + spread) / total),
    ]


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact test: the chance that fair coins would split the disagreements as unevenly."""
    total, fewer = only_first + only_second, np.arange(1, min(only_first, only_second) + 1)
    log_ways = np.append(0, np.cumsum(np.log((total + 1 - fewer) / fewer)))
    return min(1.0, 2 * float(np.exp(log_ways - total * math.log(2)).sum()))


def _student_tails(freedom: float) -> tuple[Array, Array]:
    """Values of Student's t, rising, and the chance that |t| exceeds each."""
    # With t = sqrt(freedom) * tan(angle), the angle's density is cos(angle) ** (freedom - 1).
    density = np.cos((_ANGLES[1:] + _ANGLES[:-1]) / 2) ** (freedom - 1)
    tails = np.cumsum(density[::-1])[::-1]
    return math.sqrt(freedom) * np.tan(_ANGLES[:-1]), tails / tails[0]


def over_seeds_and_deals(first: Array, second: Array | None = None) -> tuple[list[float], float]:
    """The interval of a method's win rate, or of its lead over another, and the p-value against 0.

    Each array says which deals each seed won, with shape (seeds, deals). Seeds and deals are
    crossed random effects, and Satterthwaite's formula gives the degrees of freedom.
    """
    methods = [first] if second is None else [first, second]
    by_deal = first.mean(axis=0) - (0 if second is None else second.mean(axis=0))
    mean, deals = float(by_deal.mean()), len(by_deal)
    if deals < 2:
        return [0.0 if second is None else -1.0, 1.0], 1.0
    # The spread between deals already holds each game's own luck.
    variance = float(by_deal.var(ddof=1)) / deals
    doubt = variance**2 / (deals - 1)
    for won in (method for method in methods if len(method) > 1):
        seeds, by_seed = len(won), won.mean(axis=1)
        luck = np.square(won - won.mean(axis=0) - by_seed[:, None] + won.mean()).sum()
        between = float(by_seed.var(ddof=1)) / seeds
        variance += max(0.0, between - luck / ((seeds - 1) * (deals - 1) * seeds * deals))
        doubt += between**2 / (seeds - 1)
    # With no spread at all, as when nothing is won, one deal's worth is still in doubt.
    variance = max(variance, 1 / deals**2)
    freedom = min(max(variance**2 / doubt, 1), _MOST_FREEDOM) if doubt else deals - 1
    values, tails = _student_tails(min(freedom, _MOST_FREEDOM))
    spread = float(np.interp(-0.05, -tails, values)) * math.sqrt(variance)
    interval = [max(mean - spread, 0.0 if second is None else -1.0), min(mean + spread, 1.0)]
    return interval, float(np.interp(abs(mean) / math.sqrt(variance), values, tails))
