"""95% intervals."""

import math
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def wilson(successes: int, trials: int) -> list[float]:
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
