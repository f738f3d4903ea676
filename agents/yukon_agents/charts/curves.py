"""`plot`: learning curves from run folders, and from files that a user's own loop wrote."""

import csv
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from yukon_agents.charts.figure import chart
from yukon_agents.storage.files import PathLike, as_path
from yukon_agents.storage.run_folder import RunFolder
from yukon_agents.storage.settings import FIELDS, Settings
from yukon_agents.support.console import printable
from yukon_env.compiled import Array
from yukon_env.errors import InputError, one_of, quoted
from yukon_env.text import read_lines

# Settings that do not make two runs different recipes.
_INCIDENTAL = (
    "seed", "device", "threads", "validate_every", "validation_deals", "closing", "test_deals",
)  # fmt: skip


class _Curve(NamedTuple):
    game: str  # empty if unknown
    method: str | Settings  # the curves of one method form a band
    points: Array  # (2, points)


def _from_run(folder: RunFolder, x: str) -> _Curve:
    recipe = folder.settings().changed({k: FIELDS[k].default for k in _INCIDENTAL})
    rows = [row for row in folder.metrics() if "validation_win_rate" in row]
    if not rows:
        raise InputError(f"{folder.path} has no validation score yet")
    across = np.array([row["steps" if x == "steps" else "seconds"] for row in rows], float)
    rates = [row["validation_win_rate"] for row in rows]
    return _Curve(recipe.game, recipe, np.array([across / (1 if x == "steps" else 60), rates]))


def _number(where: str, row: Mapping[str, str], column: str, most: float) -> float:
    try:
        number = float(row.get(column) or "nan")
    except ValueError:
        number = math.nan
    if not 0 <= number <= most:
        kind = "a fraction from 0 to 1, such as 0.25" if most == 1 else "a plain number"
        raise InputError(f"{where}: `{column}` must be {kind}, not {quoted(row.get(column))}")
    return number


def _from_table(path: Path, x: str) -> Iterator[_Curve]:
    lines = list(read_lines(path))
    separator = next((mark for mark in ";\t" if mark in "".join(lines[:1])), ",")
    reader = csv.DictReader(lines, delimiter=separator, skipinitialspace=True)
    reader.fieldnames = [name.strip().lower() for name in reader.fieldnames or ()]
    if not {x, "win_rate"}.issubset(reader.fieldnames):
        raise InputError(f"{path} must start with a header that has `{x}` and `win_rate`")
    curves = defaultdict(list)
    for row in (row for row in reader if any(row.values())):
        where = f"line {reader.line_num} of {path}"
        if any(row.get(None, ())):
            raise InputError(
                f"{where} has more fields than the header; write numbers with no comma"
            )
        game, name, seed = ((row.get(key) or "").strip() for key in ("game", "name", "seed"))
        point = _number(where, row, x, 1e18), _number(where, row, "win_rate", 1)
        curves[game.lower(), name or path.stem, seed].append(point)
    if not curves:
        raise InputError(f"{path} has no row under its header")
    for (game, name, _), points in curves.items():
        if len(dict(points)) < len(points):
            raise InputError(f"{path} has two rows of {name} at one point; add a `seed` column")
        yield _Curve(game, name, np.array(sorted(points)).T)


def _curves(sources: object, x: str) -> Iterator[_Curve]:
    if isinstance(sources, Mapping):
        for name, listed in sources.items():
            yield from (curve._replace(method=str(name)) for curve in _curves(listed, x))
    elif isinstance(sources, Sequence) and not isinstance(sources, str):
        for source in sources:
            yield from _curves(source, x)
    elif (path := as_path("a run or a file of curves", sources)).is_file():
        yield from _from_table(path, x)
    else:
        yield _from_run(RunFolder(path), x)


def _panel(axes: Axes, methods: Mapping[str | Settings, list[Array]]) -> None:
    each_settings = [method for method in methods if isinstance(method, Settings)]
    varied = dict.fromkeys(
        name for other in each_settings for name in each_settings[0].differences(other)
    )
    lines, names = [], []
    for method, curves in methods.items():
        across = max((curve[0] for curve in curves), key=lambda points: points[-1])
        end = min(curve[0, -1] for curve in curves)
        across = np.append(across[across < end], end)
        rates = np.array([np.interp(across, *curve) for curve in curves])
        if isinstance(method, Settings):
            method = (
                ", ".join(f"{key}: {getattr(method, key)}" for key in varied if key in vars(method))
                or method.algorithm
            )
        names.append(printable(method) + (f" ({len(curves)} seeds)" if len(curves) > 1 else ""))
        lines += axes.plot(across, rates.mean(0), marker=".")
        axes.fill_between(
            across, rates.min(0), rates.max(0), color=lines[-1].get_color(), alpha=0.2
        )
    axes.legend(lines, names, frameon=False, fontsize="small")
    axes.set_xlim(left=0)
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def plot(
    *runs: PathLike | Sequence[PathLike] | Mapping[str, PathLike | Sequence[PathLike]],
    to: PathLike | None = None,
    x: str = "steps",
) -> Figure:
    """Draw learning curves, with a panel for each game.

    Seeds of one recipe form a band, from the worst to the best, around their mean.

    Args:
        *runs: Runs, or `.csv` files from your own loop, or lists of them. A dict names the bands.
            A file has the columns `steps` (or `minutes`) and `win_rate`, and may have `name`,
            `seed` and `game`.
        to: A `.png`, `.svg` or `.pdf` file to write.
        x: `steps` or `minutes`.
    """
    x = one_of("x", x, ("steps", "minutes"))
    curves = list(_curves(runs, x))
    if not curves:
        raise InputError("name at least one run folder, or a file of curves")
    named = {curve.game for curve in curves if curve.game}
    only_game = named.pop() if len(named) == 1 else ""
    games: dict[str, dict[str | Settings, list[Array]]] = defaultdict(lambda: defaultdict(list))
    for game, method, points in curves:
        games[game or only_game][method].append(points)
    with chart(to, len(games), 6.4, 3.8) as figure:
        for axes, (game, methods) in zip(figure.axes, games.items(), strict=True):
            _panel(axes, methods)
            own = any(isinstance(method, str) for method in methods)
            label = "Win rate" if own else "Win rate on validation deals"
            axes.set(title=printable(game.title()), xlabel=x.title(), ylabel=label)
            if x == "steps":
                axes.xaxis.set_major_formatter(EngFormatter())
    return figure
