"""Win rate against a network's size and its training time: python benchmarks/sizes.py CHART

data/sizes/ holds the best network of each recipe in configs/sizes/, and the runs' curves.
"""

import sys
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.ticker import EngFormatter, NullFormatter, PercentFormatter

import yukon_agents as agents
from yukon_agents.charts.figure import chart
from yukon_agents.storage.checkpoint import load_checkpoint

FOLDER = Path(__file__).parent / "data" / "sizes"
# The runs chose their best networks on the deals before these.
DEALS = "validation:10000:20000"


def main(path: Path) -> None:
    curves = pd.read_csv(FOLDER / "curves.csv")
    networks = {name: FOLDER / f"{name}.safetensors" for name in curves["name"].unique()}
    players: Any = {**networks, "ppo-0.2": "ppo-0.2"}
    report = agents.evaluate(players, game="alaska", deals=DEALS, luck=True, max_states=1)
    print(report)
    rates: Any = {agent["agent"]: agent["adjusted"] for agent in report.to_dict()["agents"]}
    with chart(path, 2, 4.8, 3.4) as figure:
        by_size, by_time = figure.axes
        for name, network in networks.items():
            weights = sum(each.size for each in load_checkpoint(network).arrays.values())
            rate, curve = rates[name]["win_rate"], curves[curves["name"] == name]
            errors = [[abs(end - rate)] for end in rates[name]["interval"]]
            by_size.errorbar(weights, rate, errors, marker="o")
            by_time.plot(curve["minutes"], curve["win_rate"], marker=".", label=name)
        for axes in figure.axes:
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
        by_size.set(xscale="log", xlabel="Weights", ylabel="Win rate, with the luck taken out")
        by_size.set_xticks([50_000, 100_000, 200_000, 500_000, 1_000_000])
        by_size.xaxis.set_major_formatter(EngFormatter())
        by_size.xaxis.set_minor_formatter(NullFormatter())
        by_time.set(xlabel="Minutes on one core", ylabel="Win rate during training", xlim=(0, None))
        by_time.legend(frameon=False, fontsize="small")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
