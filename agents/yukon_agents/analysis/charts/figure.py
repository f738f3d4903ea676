"""What every chart shares."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from yukon_agents.storage.files import replace_file, require_output


def require_chart_path(path: Path) -> None:
    require_output(path, ".png", ".svg", ".pdf")


@contextlib.contextmanager
def chart(path: Path, panels: int, width: float, height: float) -> Iterator[list[Axes]]:
    """Panels of the given size side by side, saved when the block ends."""
    require_chart_path(path)
    # With mathtext off, a `$` in a player's name stays a `$`.
    style: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    with matplotlib.rc_context(style):
        figure = Figure((width * panels, height), dpi=130, layout="constrained")
        yield list(figure.subplots(1, panels, squeeze=False)[0])
        content = io.BytesIO()
        figure.savefig(content, format=path.suffix[1:].lower())
    replace_file(path, content.getvalue())
