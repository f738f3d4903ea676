"""This checkout's speed over another commit's: python benchmarks/against.py COMMIT [MEASURE ...]

Each version runs in a process of its own, through public names only. The two take short turns, and
a ratio is the median over pairs of turns, so that a slow spell of the machine touches both sides.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from timing import FIRST_STEP, YUKON, compare, run, seconds

ROOT = Path(__file__).parents[1]
SOLVED = {"russian": 2000, "alaska": 150, "yukon": 60}
PLANNED = {"russian": 40, "alaska": 4, "yukon": 3}
ROUNDS = {
    "steps": 101,
    "positions": 51,
    "solver": 21,
    "planner": 11,
    "training": 7,
    "two workers": 3,
    "first use": 7,
}
POSITION_WORK = ("gather, play, observe and mask", "from_observations", "resample")
FIRST_USES = {
    "step": [sys.executable, "-c", FIRST_STEP],
    "hint": [*YUKON, "hint", "--game", "alaska", "--deals", "1"],
    "evaluate": [*YUKON, "evaluate", "--agent", "ppo", "--deals", "0:100"],
}


def stepping(what: str) -> Callable[[], float]:
    from environment import ENV_IDS, batched, single

    game, size = what.split()
    if size == "alone":
        return single(ENV_IDS[game], 10_000)
    return batched(game, int(size), max(10, min(200, 200_000 // int(size))))


def searching(what: str) -> Callable[[], float]:
    from position_batch import rates, under_way

    rows, work = what.split(maxsplit=1)
    return rates(under_way("alaska"), int(rows))[work]


def solving(game: str) -> Callable[[], float]:
    from yukon_env import Position
    from yukon_env.solver import solve

    positions = [Position.deal(game, deal) for deal in range(SOLVED[game])]
    return lambda: len(positions) / seconds(lambda: [solve(p, 100_000) for p in positions])


def planning(game: str) -> Callable[[], float]:
    from yukon_agents import evaluate

    deals = range(PLANNED[game])
    return lambda: (
        len(deals)
        / seconds(lambda: evaluate("planner", game=game, deals=deals, max_states=1, workers=1))
    )


def first_use(command: str) -> Callable[[], float]:
    def runs_an_hour() -> float:
        with tempfile.TemporaryDirectory() as empty:
            spent = run(FIRST_USES[command], NUMBA_CACHE_DIR=empty)[0]
        print(f"  {spent:.1f} s", file=sys.stderr)
        return 3600 / spent

    return runs_an_hour


def training(flags: str) -> Callable[[], float]:
    def samples_a_second() -> float:
        with tempfile.TemporaryDirectory() as folder:
            small = ["--validation-deals", "1", "--test-deals", "1", "--validate-every", "1e5"]
            budget = ["--steps", "61000" if "--policy" in flags else "123000", "--run", folder]
            run([*YUKON, "train", "--game", *flags.split(), *budget, *small])
            lines = Path(folder, "metrics.jsonl").read_text().splitlines()
        first, last = json.loads(lines[0]), json.loads(lines[-1])
        return float((last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"]))

    return samples_a_second


def make_train(cache: str) -> Callable[[], float]:
    """The speed of what `make train` runs, with the kernels `compiled` or `compiling`."""
    import yukon_env

    makefile = Path(yukon_env.__file__).parents[1] / "Makefile"
    recipe = subprocess.check_output(["make", "-nsf", makefile, "-o", ".venv/.core", "train"])

    def runs_a_second() -> float:
        with tempfile.TemporaryDirectory() as folder:
            command = [*YUKON, "train", *recipe.decode().split()[2:], "--run", f"{folder}/run"]
            cold = {"NUMBA_CACHE_DIR": f"{folder}/cache"} if cache == "compiling" else {}
            spent = run(command, **cold)[0]
            table = json.loads(Path(folder, "run", "evaluation.json").read_text())
        row = table["agents"][-1]
        print(f"  {spent:.0f} s, {row['wins']} wins of {row['deals']:,}", file=sys.stderr)
        return 1 / spent

    return runs_a_second


def serve() -> None:
    """Take each measure that is named on standard input, and print its rate."""
    many = [*YUKON, "solve", "--deals", "0:300000", "--workers", "2"]
    makers: dict[str, Callable[[str], Callable[[], float]]] = {
        "steps": stepping,
        "positions": searching,
        "solver": solving,
        "planner": planning,
        "training": training,
        "first use": first_use,
        "make train": make_train,
        "two workers": lambda _: lambda: 300_000 / run(many)[0],
    }
    measures: dict[str, Callable[[], float]] = {}
    for line in sys.stdin:
        if line not in measures:
            kind, game = line.strip().split(": ")
            measures[line] = makers[kind](game)
            if kind in ROUNDS and kind != "first use":
                measures[line]()  # Compiles the kernels.
        print(measures[line](), flush=True)


def version_in(folder: Path) -> Callable[[str], float]:
    variables = os.environ | {"PYTHONPATH": f"{folder}{os.pathsep}{folder / 'agents'}"}
    command, pipe = [sys.executable, __file__], subprocess.PIPE
    child = subprocess.Popen(command, env=variables, stdin=pipe, stdout=pipe, text=True)

    def ask(name: str) -> float:
        assert child.stdin and child.stdout
        print(name, file=child.stdin, flush=True)
        return float(child.stdout.readline())

    return ask


def main(commit: str, *wanted: str) -> None:
    # Kept between calls, so that its kernels compile once.
    other = (ROOT / "runs" / f"checkout-{commit}").resolve()
    if not other.exists():
        subprocess.check_call(["git", "clone", "--quiet", "--no-checkout", ROOT, other])
        subprocess.check_call(["git", "-C", other, "checkout", "--quiet", commit])
    ours, theirs = version_in(ROOT), version_in(other)
    names = [f"steps: {game} {size}" for size in ("alone", 1024) for game in SOLVED]
    names += [f"steps: alaska {size}" for size in (8, 64, 32_768)]
    names += [f"positions: {rows} {work}" for rows in (16, 4096) for work in POSITION_WORK]
    names += [f"{kind}: {game}" for kind in ("solver", "planner", "training") for game in SOLVED]
    names += [
        f"training: alaska --policy {policy}"
        for policy in ("hybrid", "graph", "benchmarks.parts:Mine")
    ]
    names += [f"training: {each} --threads 2" for each in ("russian", "alaska --policy hybrid")]
    names += [f"first use: {command}" for command in FIRST_USES]
    names += ["two workers: russian", "make train: compiled", "make train: compiling"]
    for name in names:
        if wanted and not name.startswith(wanted):
            continue
        pairs = [(ours(name), theirs(name)) for _ in range(ROUNDS.get(name.split(": ")[0], 1))]
        unit = "an hour" if name.startswith("first use") else "a second"
        compare(name, *sorted(pairs, key=lambda pair: pair[0] / pair[1])[len(pairs) // 2], unit)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else serve()
