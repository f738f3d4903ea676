"""Learning curves from run folders."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, PercentFormatter

from yukon_agents.analysis.charts.figure import chart
from yukon_agents.storage.run_folder import RunFolder
from yukon_agents.storage.settings import Config
from yukon_env.compiled.jit import Array
from yukon_env.errors import InputError

# Settings that do not make two runs different recipes.
_INCIDENTAL = ("seed", "device", "threads", "validate_every", "validation_deals", "test_deals")


def _curve(folder: RunFolder, x: str) -> Array:
    rows = [row for row in folder.metrics() if "validation_win_rate" in row]
    if not rows:
        raise InputError(f"{folder.path} has no validation score yet")
    across = [row["steps"] if x == "steps" else row["seconds"] / 60 for row in rows]
    return np.array([across, [row["validation_win_rate"] for row in rows]])


def _panel(axes: Axes, recipes: dict[Config, list[Array]]) -> None:
    configs = list(recipes)
    varied = dict.fromkeys(name for other in configs for name in configs[0].differences(other))
    for config, curves in recipes.items():
        across = max((curve[0] for curve in curves), key=lambda points: points[-1])
        end = min(curve[0, -1] for curve in curves)
        across = np.append(across[across < end], end)
        rates = np.array([np.interp(across, *curve) for curve in curves])
        name = ", ".join(f"{key}: {getattr(config, key)}" for key in varied) or config.algorithm
        name += f" ({len(curves)} seeds)" if len(curves) > 1 else ""
        [line] = axes.plot(across, rates.mean(0), marker=".", label=name)
        axes.fill_between(across, rates.min(0), rates.max(0), color=line.get_color(), alpha=0.2)
    axes.legend(frameon=False, fontsize="small")
    axes.set_xlim(left=0)
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def draw_curves(runs: Sequence[Path], x: str, path: Path) -> None:
    """A panel for each game. The band runs from the worst seed to the best."""
    if not runs:
        raise InputError("name at least one run folder")
    games: dict[str, dict[Config, list[Array]]] = defaultdict(lambda: defaultdict(list))
    for folder in map(RunFolder, runs):
        recipe = dataclasses.replace(
            folder.config(), **{key: getattr(Config, key) for key in _INCIDENTAL}
        )
        games[recipe.game][recipe].append(_curve(folder, x))
    with chart(path, len(games), 6.4, 3.8) as panels:
        for axes, (game, recipes) in zip(panels, games.items(), strict=True):
            _panel(axes, recipes)
            axes.set(title=game.title(), xlabel=x.title(), ylabel="Win rate on validation deals")
            if x == "steps":
                axes.xaxis.set_major_formatter(EngFormatter())
