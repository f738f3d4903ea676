"""The study of the expert win rate: python benchmarks/experts.py FOLDER CHART

FOLDER keeps the rows, so that running it again carries on, and may be that of house_rules.py. It
prints the tables of docs/experts.md.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from house_rules import played, rates_of
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from rates import Rate, ceiling, rate, row

import yukon_agents as agents
from yukon_agents.charts.figure import chart
from yukon_agents.players.resigning import win_chances
from yukon_agents.storage.results import read_rows
from yukon_env.compiled import Array
from yukon_env.deal_lists import deal_list
from yukon_env.engine import GIVE_UP, HouseRules, rules_of
from yukon_env.episodes import Episodes
from yukon_env.text import parse_move

RUSSIAN = rules_of("russian")
QUOTE = (0.12, 0.15)
COLOURS = {"greedy": "#e08a2e", "ppo": "#2f6db5", "planner": "#2e9a5b", "ceiling": "#555b63"}
DEALS = {"greedy": 40_000, "ppo": 40_000, "planner": 4_000}
SHORTEST = (0, 5, 10, 12, 15, 17, 20)
EARLY_MOVES = 5
EARLY_CHANCES = (0, 0.01, 0.02, 0.03, 0.04, 0.05, 0.06)
THRESHOLDS = (0.01, 0.015, 0.02, 0.025, 0.03)
KEPT_ON_VALIDATION = 0.985
HOUSES: dict[str, HouseRules] = {
    "the standard rules": {"face_down": 6},
    "returns from a foundation": {"foundation_returns": True},
    "at most 5 face down": {"face_down": 5},
    "at most 4 face down": {"face_down": 4},
    "any card to an empty column": {"empty_column": "any"},
}


def lowest_early_chance(rows: Path) -> Array:
    """For each stored game, the lowest estimate that a player who resigns would have met early."""
    lines = [list(map(parse_move, game["moves"][:EARLY_MOVES])) for _, game in read_rows(rows)]
    batch, lowest = Episodes(RUSSIAN, len(lines)), np.ones(len(lines))
    batch.start(np.arange(len(lines)), deal_list("test")[: len(lines)].states(RUSSIAN))
    for move in range(EARLY_MOVES + 1):
        lowest = np.minimum(lowest, win_chances(RUSSIAN, *batch.show()))
        if move < EARLY_MOVES:
            batch.step([line[move] if move < len(line) else GIVE_UP for line in lines])
    return lowest


Curves = dict[str, list[tuple[float, Rate]]]  # by player: the share counted, and the win rate


def leaving_out(folder: Path) -> tuple[Curves, Curves]:
    short: Curves = {}
    resigned: Curves = {}
    for name, count in DEALS.items():
        report = agents.evaluate(name, count=count, out=folder / f"{name}.jsonl")
        lowest = lowest_early_chance(folder / f"{name}.jsonl")
        for curves, kept in (
            (short, [report.moves[name] >= least for least in SHORTEST]),
            (resigned, [(lowest > 0) & (lowest >= least) for least in EARLY_CHANCES]),
        ):
            curves[name] = [(marks.mean(), rate(report.won[name][marks])) for marks in kept]
            if name == "ppo":
                curves["ceiling"] = [(k.mean(), ceiling(report.verdicts[k])) for k in kept]
    for curves, limits in ((short, SHORTEST), (resigned, EARLY_CHANCES)):
        for index, limit in enumerate(limits):
            row(limit, f"{curves['ppo'][index][0]:.0%}", *(curves[n][index][1] for n in COLOURS))
    return short, resigned


def resigning() -> None:
    """The threshold is chosen on `validation` deals, and reported on `test` deals."""

    def summary(deals: str, count: int, resign: float | None) -> Any:
        return agents.evaluate(
            "ppo", deals=deals, count=count, resign=resign, max_states=1
        ).to_dict()["agents"][0]

    wins, chosen = summary("validation", 60_000, None)["wins"], 0.0
    for threshold in THRESHOLDS:
        if summary("validation", 60_000, threshold)["wins"] < KEPT_ON_VALIDATION * wins:
            break
        chosen = threshold
    for resign in (None, 0, chosen):
        agent = summary("test", 100_000, resign)
        row(
            resign,
            agent["wins"],
            Rate(agent["wins"], agent["deals"]),
            f"{agent['wins_per_1000_moves']:.3f}",
        )


def draw_curves(axes: Axes, curves: Curves, title: str) -> None:
    for name, colour in COLOURS.items():
        shares, rates = zip(*curves[name], strict=True)
        style = "--" if name == "ceiling" else "-"
        axes.plot(shares, [r.wins / r.deals for r in rates], style, color=colour, label=name)
        axes.fill_between(
            shares, *np.array([r.interval for r in rates]).T, color=colour, alpha=0.15
        )
    axes.axhspan(*QUOTE, color="#f2c14e", alpha=0.5, zorder=0, label="experts, as quoted")
    axes.set(
        title=title, xlim=(1, 0), ylim=(0, 0.3), xlabel="Share of deals counted", ylabel="Win rate"
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.legend(frameon=False, fontsize="small", loc="upper left")


def draw_houses(axes: Axes, results: dict[str, dict[str, Rate]]) -> None:
    for place, rates in enumerate(results.values()):
        for offset, name in enumerate(COLOURS):
            one = rates[name]
            height = place + 0.16 * (offset - 1.5)
            axes.plot(one.interval, [height, height], color=COLOURS[name])
            axes.plot(one.wins / one.deals, height, ".", color=COLOURS[name])
    axes.axvspan(*QUOTE, color="#f2c14e", alpha=0.5, zorder=0)
    axes.set_yticks(
        range(len(results)),
        [name.replace(" an empty", "\nan empty").replace(" a f", "\na f") for name in results],
    )
    axes.set(title="House rules, every deal counted", xlim=(0, None), xlabel="Win rate")
    axes.invert_yaxis()


def main(folder: Path, path: Path) -> None:
    resigning()
    short, resigned = leaving_out(folder)
    results = {name: rates_of(played(folder, "russian", house)) for name, house in HOUSES.items()}
    with chart(path, 3, 4.6, 3.8) as figure:
        draw_curves(figure.axes[0], short, "Short games left out")
        draw_curves(figure.axes[1], resigned, f"Games resigned within {EARLY_MOVES} moves left out")
        draw_houses(figure.axes[2], results)
        for axes in figure.axes:
            axes.xaxis.set_major_formatter(PercentFormatter(1, 0))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
