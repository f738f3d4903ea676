"""Where the rest is lost: python benchmarks/losses.py BENCHMARK.json ROWS CHART

The first two come from `yukon benchmark --full --rows ROWS --json`. It prints the tables of
docs/losses.md.
"""

import json
import sys
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from rates import row

import yukon_agents as agents
from yukon_agents.analysis.replays.analysis import analyse
from yukon_agents.charts.figure import chart
from yukon_agents.evaluation.statistics import wilson
from yukon_agents.storage.results import read_rows
from yukon_agents.storage.summaries import AgentSummary
from yukon_agents.support.limits import CEILING_STATES

LOWER_EFFORTS = {"search": (1_000,), "planner": (30,)}
# This is enough to tell which Russian deals are worth playing.
SCREENING_STATES = 2_000
ANALYSED, GAMES_ANALYSED = ("ppo", "planner"), 600
BANDS = (range(19, 22), range(15, 19), range(11, 15), range(6, 11), range(6))


def at_lower_efforts(game: str, deals: int) -> list[AgentSummary]:
    options: Any = {"game": game, "count": deals, "max_states": SCREENING_STATES}
    return [
        agents.benchmark(name, effort=effort, **options)[game].to_dict()["agents"][0]
        for name, efforts in LOWER_EFFORTS.items()
        for effort in efforts
    ]


def draw_times(axes: Axes, game: str, players: list[AgentSummary]) -> None:
    for name in dict.fromkeys(player["agent"] for player in players):
        own = sorted((p for p in players if p["agent"] == name), key=lambda p: p["effort"] or 0)
        times = [1000 * (p["seconds_per_game"] or 0) for p in own]
        rates = [p["win_rate"] for p in own]
        errors = [[abs(p["interval"][end] - p["win_rate"]) for p in own] for end in (0, 1)]
        axes.errorbar(times, rates, errors, marker="o", markersize=4, label=name)
        for player, time in zip(own, times, strict=True):
            rate = "{:.2%} ({:.2%} to {:.2%})".format(player["win_rate"], *player["interval"])
            row(game, name, player["effort"] or "", rate, f"{time:.0f}")
    axes.set(title=game.title(), xscale="log", xlabel="Milliseconds a game", ylabel="Win rate")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def losing_moves(rows: Path, name: str) -> Counter[int | None]:
    """How many were made with each number of cards face down. None where that is not proved."""
    own = (game for _, game in read_rows(rows) if game["agent"] == name)
    lost = (game for game in own if game["verdict"] == "won" and not game["won"])
    games = (analyse(game, CEILING_STATES) for game in islice(lost, GAMES_ANALYSED))
    return Counter(
        sum(game.layouts[game.losing_move - 1].face_down) if game.losing_move else None
        for game in games
    )


def print_losing_moves(game: str, name: str, counts: Counter[int | None]) -> None:
    proved, cells = counts.total() - counts[None], []
    for count in (sum(counts[face_down] for face_down in band) for band in BANDS):
        low, high = wilson(count, proved)
        cells.append(f"{count / proved:.0%} ({100 * low:.0f} to {100 * high:.0f})")
    row(game, name, f"{proved} of {counts.total()}", *cells)


def main(benchmark: Path, rows: Path, path: Path) -> None:
    summaries = json.loads(benchmark.read_text())["games"]
    with chart(path, len(summaries), 4.2, 3.4) as figure:
        for axes, summary in zip(figure.axes, summaries, strict=True):
            lower = at_lower_efforts(summary["game"], summary["ceiling"]["deals"])
            draw_times(axes, summary["game"], summary["agents"] + lower)
        figure.axes[0].legend(frameon=False, fontsize="small")
    for game in (summary["game"] for summary in summaries):
        for name in ANALYSED:
            print_losing_moves(game, name, losing_moves(rows / f"{game}.jsonl", name))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]))
