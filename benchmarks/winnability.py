"""The winnability study: python benchmarks/winnability.py FOLDER CHART

FOLDER keeps the rows, so that running it again carries on.
"""

import json
import sys
from pathlib import Path

from matplotlib.ticker import PercentFormatter

import yukon_agents as agents
from yukon_agents.charts.benchmark import FAIR_COLOUR, draw_bar, draw_expert_band
from yukon_agents.charts.figure import chart
from yukon_agents.evaluation.summary import EXPERT_BANDS
from yukon_agents.storage.summaries import SolveSummary

STUDY = {
    "Russian": ("russian", "standard", 1_000_000),
    "Alaska": ("alaska", "standard", 100_000),
    "Yukon": ("yukon", "standard", 20_000),
    "Russian, all face up": ("russian", "open", 5_000),
}


def solve(folder: Path, game: str, mode: str, deals: int) -> SolveSummary:
    out = folder / f"{game}-{mode}.jsonl"
    result = agents.solve(range(deals), game=game, mode=mode, out=out).to_dict()
    print(json.dumps(result))
    return result


def main(folder: Path, path: Path) -> None:
    results = {name: solve(folder, *settings) for name, settings in STUDY.items()}
    with chart(path, 2, 5, 2.6) as figure:
        close_up, whole = figure.axes
        for axes, names, right in ((close_up, ["Russian"], 0.16), (whole, list(STUDY), 1.3)):
            for row, result in enumerate(results[name] for name in names):
                draw_bar(axes, row, result["low"], result["high"], result["interval"], FAIR_COLOUR)
            axes.set_yticks(range(len(names)), names)
            axes.set_xticks([0, 0.05, 0.1, 0.15] if axes is close_up else [0, 0.25, 0.5, 0.75, 1])
            axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
            axes.set(xlim=(0, right), xlabel="Winnable deals, with 95% interval")
            axes.invert_yaxis()
        close_up.set_ylim(1.5, -1.5)
        [band] = EXPERT_BANDS.values()
        draw_expert_band(close_up, band["low"], band["high"], 0)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
