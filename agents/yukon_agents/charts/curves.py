"""`plot`: learning curves from run folders, and from files that a user's own loop wrote."""

import math
import re
import unicodedata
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
from yukon_env.text import read_lines, read_table

# Settings that do not make two runs different recipes.
_INCIDENTAL = (
    "seed", "device", "threads", "validate_every", "validation_deals", "closing", "test_deals",
)  # fmt: skip


class _Curve(NamedTuple):
    game: str  # empty if unknown
    method: str | Settings  # the curves of one method form a band
    points: Array  # (2, points)
    seed: object
    source: Path


def _from_run(folder: RunFolder, x: str) -> _Curve:
    settings = folder.settings()
    recipe = settings.changed({k: FIELDS[k].default for k in _INCIDENTAL})
    rows = [row for row in folder.metrics() if "validation_win_rate" in row]
    if not rows:
        raise InputError(f"{folder.path} has no validation score yet")
    across = np.array([row["steps" if x == "steps" else "seconds"] for row in rows], float)
    rates = [row["validation_win_rate"] for row in rows]
    return _Curve(
        recipe.game,
        recipe,
        np.array([across / (1 if x == "steps" else 60), rates]),
        settings.seed,
        folder.path,
    )


def _number(where: str, text: str, column: str, most: float) -> float:
    if most > 1 and re.fullmatch(
        r"[1-9]\d{0,2},\d{3}" if column == "minutes" else r"[1-9]\d{0,2}[.,]\d{3}", text
    ):
        raise InputError(
            f"{where}: {quoted(text)} may be thousands or a decimal; drop its comma or point"
        )
    try:
        number = float(text.removesuffix("%").replace(",", ".")) / (
            100 if text.endswith("%") else 1
        )
    except ValueError:
        number = math.nan
    if not 0 <= number <= most:
        kind = "a fraction from 0 to 1, such as 0.25" if most == 1 else "a plain number"
        raise InputError(f"{where}: `{column}` must be {kind}, not {quoted(text)}")
    return number


def _from_table(path: Path, x: str) -> Iterator[_Curve]:
    lines = list(read_lines(path))
    try:
        rows = read_table(lines, [x, "win_rate"])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if rows is None or (rows and not {x, "win_rate"}.issubset(rows[0].cells)):
        raise InputError(f"{path} must have a header with `{x}` and `win_rate`")
    curves, spellings = defaultdict(list), dict[str, str]()
    for line, cells, _ in (row for row in rows if not row.says_total):
        where = f"line {line} of {path}"
        game, name, seed = (cells.get(key, "") for key in ("game", "name", "seed"))
        point = _number(where, cells[x], x, 1e18), _number(where, cells["win_rate"], "win_rate", 1)
        name = spellings.setdefault(
            unicodedata.normalize("NFKC", name).casefold().rstrip("."), name
        )
        curves[game.lower(), name or path.stem, seed.removesuffix(".0")].append(point)
    if not curves:
        raise InputError(f"{path} has no row under its header")
    for (game, name, seed), points in curves.items():
        if len(dict(points)) < len(points):
            raise InputError(f"{path} has two rows of {name} at one point; add a `seed` column")
        yield _Curve(game, name, np.array(sorted(points)).T, seed or path, path)


def _curves(sources: object, x: str) -> Iterator[_Curve]:
    if isinstance(sources, Mapping):
        for name, listed in sources.items():
            yield from (curve._replace(method=str(name)) for curve in _curves(listed, x))
    elif isinstance(sources, Sequence) and not isinstance(sources, str):
        for source in sources:
            yield from _curves(source, x)
    elif (path := as_path("a run or a file of curves", sources)).is_file():
        yield from _from_table(path, x)
    elif runs := sorted(file.parent for file in path.glob("*-seed-*/config.yaml")):
        for run in runs:
            name = f"{path.name}: {run.name.rpartition('-seed-')[0]}"
            yield _from_run(RunFolder(run), x)._replace(method=name)
    else:
        yield _from_run(RunFolder(path), x)


def _bands(curves: list[_Curve]) -> dict[str | Settings, list[_Curve]]:
    """Runs of one seed and the same settings differ in code that the settings cannot tell apart."""
    bands: dict[str | Settings, list[_Curve]] = defaultdict(list)
    for curve in {(c.method, c.seed, c.source.resolve()): c for c in curves}.values():
        bands[curve.method].append(curve)
    for method, band in list(bands.items()):
        if isinstance(method, Settings) and len({curve.seed for curve in band}) < len(band):
            del bands[method]
            bands |= {str(curve.source): [curve] for curve in band}
    return bands


def _panel(axes: Axes, methods: Mapping[str | Settings, list[_Curve]]) -> None:
    each_settings = [method for method in methods if isinstance(method, Settings)]
    varied = dict.fromkeys(
        name for other in each_settings for name in each_settings[0].differences(other)
    )
    lines, names = [], []
    for method, band in methods.items():
        curves = [curve.points for curve in band]
        kind = "seeds" if len({curve.seed for curve in band}) == len(band) else "runs"
        across = max((curve[0] for curve in curves), key=lambda points: points[-1])
        end = min(curve[0, -1] for curve in curves)
        across = np.append(across[across < end], end)
        rates = np.array([np.interp(across, *curve) for curve in curves])
        if isinstance(method, Settings):
            method = (
                ", ".join(f"{key}: {getattr(method, key)}" for key in varied if key in vars(method))
                or method.algorithm
            )
        names.append(printable(method) + (f" ({len(curves)} {kind})" if len(curves) > 1 else ""))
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
        *runs: Runs, sweeps' folders, or `.csv` files from your own loop, or lists of them. A dict
            names the bands. A file has the columns `steps` (or `minutes`) and `win_rate`, and may
            have `name`, `seed` and `game`.
        to: A `.png`, `.svg` or `.pdf` file to write.
        x: `steps` or `minutes`.
    """
    x = one_of("x", x, ("steps", "minutes"))
    curves = list(_curves(runs, x))
    if not curves:
        raise InputError("name at least one run folder, or a file of curves")
    named = {curve.game for curve in curves if curve.game}
    only_game = named.pop() if len(named) == 1 else ""
    games: dict[str, list[_Curve]] = defaultdict(list)
    for curve in curves:
        games[curve.game or only_game].append(curve)
    with chart(to, len(games), 6.4, 3.8) as figure:
        for axes, (game, listed) in zip(figure.axes, games.items(), strict=True):
            _panel(axes, _bands(listed))
            own = any(curve.source.is_file() for curve in listed)
            label = "Win rate" if own else "Win rate on validation deals"
            axes.set(title=printable(game.title()), xlabel=x.title(), ylabel=label)
            if x == "steps":
                axes.xaxis.set_major_formatter(EngFormatter())
    return figure
