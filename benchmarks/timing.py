"""Timing that the benchmarks share."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

YUKON = [str(Path(sys.executable).with_name("yukon"))]
FIRST_STEP = (
    "import gymnasium, yukon_env; e = gymnasium.make('RussianSolitaire-v0'); e.reset(); e.step(0)"
)


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def side_by_side(measures: dict[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """The median of each measure. They take turns, so that a slow spell touches all alike."""
    results = [{name: measure() for name, measure in measures.items()} for _ in range(rounds)]
    return {name: statistics.median(result[name] for result in results) for name in measures}


def run(command: list[str], **variables: str) -> tuple[float, float]:
    """Seconds and peak megabytes of a command."""
    started, quiet = time.perf_counter(), subprocess.DEVNULL
    with subprocess.Popen(command, env=os.environ | variables, stdout=quiet, stderr=quiet) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def compare(what: str, ours: float, theirs: float, unit: str) -> None:
    digits = 0 if theirs > 100 else 2 if theirs > 0.1 else 4
    print(f"{what}: {ours:,.{digits}f} over {theirs:,.{digits}f} {unit} = {ours / theirs:.2f}x")
