"""Hints against outcomes: python benchmarks/calibration.py ROWS.jsonl [--fit]

ROWS holds the planner's games, from `yukon evaluate --out`. Each game gives at most one position,
just after a randomly chosen card has turned, and the chance that `hint` gives its best move.
"""

import random
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from yukon_agents import hint
from yukon_agents.analysis.hints import Adviser, as_seen
from yukon_agents.evaluation.statistics import wilson
from yukon_agents.networks.planner.calibration import UNCALIBRATED, calibration_terms
from yukon_agents.players.planner import DEFAULT_EFFORT
from yukon_agents.storage.results import opening_of, read_rows
from yukon_env import Position
from yukon_env.compiled import Array

BANDS = [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0001]
PRIOR = 10


def sampled(path: Path) -> Iterator[tuple[Position, bool]]:
    rng = random.Random(0)
    for _, row in read_rows(path):
        if row["agent"] != "planner":
            continue
        if row["end"] == "unwinnable":
            raise SystemExit("the rows must not come from --winnable-only, which would bias them")
        # Drawn without regard to how long the game lasts, which would give away its outcome.
        wanted, position = rng.randint(2, 21), opening_of(row)
        for move in row["moves"]:
            if position.face_down == wanted:
                yield as_seen(position), row["won"]
                break
            position.play(move)


def fit(terms: Array, won: Array) -> Array:
    """Logistic regression by Newton's method, held near "no correction" while data is scarce."""
    weights = np.array(UNCALIBRATED, np.float64)
    for _ in range(50):
        chances = 1 / (1 + np.exp(-terms @ weights))
        curvature = (terms.T * chances * (1 - chances)) @ terms + PRIOR * np.eye(len(weights))
        gradient = terms.T @ (won - chances) - PRIOR * (weights - UNCALIBRATED)
        weights += np.linalg.solve(curvature, gradient)
    return weights


def main(path: Path, fitting: bool) -> None:
    positions, outcomes = zip(*sampled(path), strict=True)
    adviser, won = Adviser(positions[0].rules, DEFAULT_EFFORT), np.array(outcomes)
    if fitting:
        chances = np.array([adviser.estimates(position)[0].chance for position in positions])
        terms = calibration_terms(chances, [position.face_down for position in positions])
        doubtful = (chances > 0) & (chances < 1)
        print(fit(terms[doubtful], won[doubtful]).round(3).tolist())
        return
    # A game that is lost may have no hints.
    chances = np.array([max((h.win_chance for h in hint(x)), default=0) for x in positions])
    bands, gap = np.digitize(chances, BANDS), 0.0
    for band in np.unique(bands):
        said, wins, count = (
            chances[bands == band].mean(),
            won[bands == band].sum(),
            (bands == band).sum(),
        )
        low, high = wilson(wins, count)
        print(f"said {said:.1%}, won {wins / count:.1%} ({low:.1%} to {high:.1%}) of {count}")
        gap += abs(said * count - wins) / len(won)
    print(f"{positions[0].game}: mean gap {gap:.1%} over {len(won):,} positions")


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--fit" in sys.argv)
