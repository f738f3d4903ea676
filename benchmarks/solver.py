"""The solver beside itself unpruned, what each rule is worth, and two workers beside one.

With a folder as its argument, it takes the deals from the verdicts_GAME.tsv files there (position,
verdict, positions searched) and checks itself against them.
"""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

from timing import YUKON, compare, run

from yukon_env import Position
from yukon_env.solver import RULES, Solution, solve

DEALS = {"russian": 2000, "alaska": 500, "yukon": 200}
RULE_LIMIT = 100_000


def solve_all(
    positions: list[Position], limit: int, without: Sequence[str]
) -> tuple[list[Solution], float]:
    started = time.perf_counter()
    solutions = [solve(position, limit, without=without) for position in positions]
    spent = time.perf_counter() - started
    unknown = sum(solution.verdict == "unknown" for solution in solutions)
    states = sum(solution.states for solution in solutions)
    settings = f"limit {limit:,}, without {list(without)}"
    print(f"  {settings}: {states:,} positions, {unknown} undecided, {spent:.2f} s")
    return solutions, spent


def measure(game: str, folder: Path | None) -> None:
    lines = (folder / f"verdicts_{game}.tsv").read_text().splitlines() if folder else []
    rows = [line.split("\t") for line in lines if "|" in line]
    positions = [Position.from_text(game, row[0]) for row in rows]
    positions = positions or [Position.deal(game, deal) for deal in range(DEALS[game])]
    print(f"{game}, {len(positions):,} deals")
    solve(positions[0], 10)
    solutions, pruned = solve_all(positions, 3_000_000, ())
    compare("  time over unpruned", pruned, solve_all(positions, 3_000_000, ["all"])[1], "s")
    if rows:
        pairs = zip(solutions, rows, strict=True)
        print(f"  contradicted: {sum({s.verdict, row[1]} == {'won', 'lost'} for s, row in pairs)}")
        states = sum(solution.states for solution in solutions)
        compare(
            "  positions over the file's", states, sum(int(row[2]) for row in rows), "positions"
        )
    for without in ((), *([rule] for rule in RULES)):
        solve_all(positions, RULE_LIMIT, without)


def main() -> None:
    for game in DEALS:
        measure(game, Path(sys.argv[1]) if sys.argv[1:] else None)
    command = [*YUKON, "solve", "--game", "russian", "--deals", "0:500000", "--workers"]
    compare("one worker over two", run([*command, "1"])[0], run([*command, "2"])[0], "s")


if __name__ == "__main__":
    main()
