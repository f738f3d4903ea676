"""95% intervals and two-sided p-values."""

import functools
import math
from statistics import NormalDist

import numpy as np

from yukon_env.compiled import Array

_Z = NormalDist().inv_cdf(0.975)
_ANGLES = np.linspace(0, math.pi / 2, 40_001)
_MOST_FREEDOM = 2000
_LARGEST_FACTOR = 1.5
_LEVELS = np.unique(np.append(np.geomspace(1e-12, 1, 2000), 0.05))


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


def without_luck(won: Array, luck: Array) -> Array:
    """Each game's result, less its luck times a factor that is fitted on the other games.

    If that does not lower the variance, as for a player that hardly ever wins, the results stand.
    """
    games, results = len(won), won.astype(np.float64)
    if games < 3:
        return results
    centred, weight = luck - luck.mean(), games / (games - 1)
    products, squares = centred * (results - results.mean()), centred**2
    others = np.maximum(squares.sum() - weight * squares, 1e-9)
    factors = np.clip((products.sum() - weight * products) / others, 0, _LARGEST_FACTOR)
    adjusted: Array = results - factors * luck
    return adjusted if adjusted.var() < results.var() else results


def adjusted_interval(won: Array, adjusted: Array) -> list[float]:
    """Agresti and Coull's interval, for as many plain games as would give the same variance.

    One game's worth of doubt is added to both variances, as a small sample may lack the rare games
    whose luck misleads. Student's t takes the place of z, which is too small for a few games.
    """
    games = len(won)
    worth = games * (games * won.var() + 1) / (games * adjusted.var() + 1)
    rate = float(np.clip(adjusted.mean(), 0, 1))
    centre = (rate * worth + _Z**2 / 2) / (worth + _Z**2)
    student = float(np.interp(0.05, _LEVELS, _critical(max(games - 1, 1))))
    spread = student * math.sqrt(centre * (1 - centre) / (worth + _Z**2))
    return [max(0.0, centre - spread), min(1.0, centre + spread)]


def around_mean(values: Array) -> tuple[list[float], float]:
    """Student's interval, and the p-value against 0. As in `paired`, one deal is in doubt."""
    if (count := len(values)) < 2:
        return [-1.0, 1.0], 1.0
    spreads = _critical(count - 1) * math.sqrt(count * values.var() + 1) / count
    mean, spread = float(values.mean()), float(np.interp(0.05, _LEVELS, spreads))
    return [mean - spread, mean + spread], float(np.interp(-abs(mean), -spreads, _LEVELS))


def chance_of_such_luck(luck: Array) -> float:
    """One-sided: how often fair play would be at least as lucky."""
    return NormalDist().cdf(-float(luck.sum()) / math.sqrt(np.square(luck).sum() + 1e-9))


def _student_tails(freedom: float) -> tuple[Array, Array]:
    """Values of Student's t, rising, and the chance that |t| exceeds each."""
    # With t = sqrt(freedom) * tan(angle), the angle's density is cos(angle) ** (freedom - 1).
    density = np.cos((_ANGLES[1:] + _ANGLES[:-1]) / 2) ** (freedom - 1)
    tails = np.cumsum(density[::-1])[::-1]
    return math.sqrt(freedom) * np.tan(_ANGLES[:-1]), tails / tails[0]


@functools.lru_cache(maxsize=16)
def _critical(freedom: int) -> Array:
    """The |t| that is exceeded with each chance in `_LEVELS`."""
    values, tails = _student_tails(min(freedom, _MOST_FREEDOM))
    return np.asarray(np.interp(-_LEVELS, -tails, values))


def over_seeds_and_deals(first: Array, second: Array | None = None) -> tuple[list[float], float]:
    """The interval of a method's win rate, or of its lead over another, and the p-value against 0.

    Each array says which deals each seed won, with shape (seeds, deals). Seeds and deals are
    crossed random effects. Each part of the variance gets the t of its own degrees of freedom, as
    one t for their sum is too small whenever a few seeds happen to agree.
    """
    methods = [first] if second is None else [first, second]
    by_deal = first.mean(axis=0) - (0 if second is None else second.mean(axis=0))
    mean, deals = float(by_deal.mean()), len(by_deal)
    if deals < 2:
        return [0.0 if second is None else -1.0, 1.0], 1.0
    # With no spread at all, as when nothing is won, one deal's worth is still in doubt.
    variance = max(float(by_deal.var(ddof=1)) / deals, 1 / deals**2)
    by_deals = _critical(deals - 1) ** 2
    squares = by_deals * variance
    for won in (method for method in methods if len(method) > 1):
        seeds, by_seed = len(won), won.mean(axis=1)
        # Each game's own luck is in both spreads, and must count once.
        luck = np.square(won - won.mean(axis=0) - by_seed[:, None] + won.mean()).sum()
        luck /= (seeds - 1) * (deals - 1) * seeds * deals
        between = _critical(seeds - 1) ** 2 * float(by_seed.var(ddof=1)) / seeds
        squares = squares + np.maximum(between - by_deals * luck, 0)
    spreads = np.sqrt(squares)
    spread = float(np.interp(0.05, _LEVELS, spreads))
    interval = [max(mean - spread, 0.0 if second is None else -1.0), min(mean + spread, 1.0)]
    return interval, float(np.interp(-abs(mean), -spreads, _LEVELS))
