"""The winnability study: python benchmarks/winnability.py FOLDER CHART

FOLDER keeps the rows, so that running it again carries on.
"""

import json
import subprocess
import sys
from pathlib import Path

from matplotlib.ticker import PercentFormatter
from timing import YUKON

from yukon_agents.charts.benchmark import FAIR_COLOUR, draw_bar, draw_expert_band
from yukon_agents.charts.figure import chart
from yukon_agents.evaluation.summary import EXPERT_BANDS

STUDY = {
    "Russian": ("russian", "standard", 1_000_000),
    "Alaska": ("alaska", "standard", 10_000),
    "Yukon": ("yukon", "standard", 5_000),
    "Russian, all face up": ("russian", "open", 5_000),
}


def main(folder: Path, path: Path) -> None:
    with chart(path, 1, 8, 2.8) as [axes]:
        for row, (game, mode, deals) in enumerate(STUDY.values()):
            command = [*YUKON, "solve", "--game", game, "--mode", mode, "--deals", f"0:{deals}"]
            out = ["--out", str(folder / f"{game}-{mode}.jsonl"), "--json"]
            result = json.loads(subprocess.check_output([*command, *out]))
            print(json.dumps(result))
            draw_bar(axes, row, result["low"], result["high"], result["interval"], FAIR_COLOUR)
        draw_expert_band(axes, *EXPERT_BANDS["russian"], 0)
        axes.set_yticks(
            range(len(STUDY)), [f"{name}\n{n:,} deals" for name, (*_, n) in STUDY.items()]
        )
        axes.set_xticks([0, 0.25, 0.5, 0.75, 1])
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set(
            xlim=(0, 1.2), xlabel="Deals that can be won with every card known, with 95% interval"
        )
        axes.invert_yaxis()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
