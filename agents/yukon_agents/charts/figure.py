"""What every chart shares."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from yukon_agents.storage.files import PathLike, replace_file, require_output


def require_chart_path(path: PathLike) -> Path:
    return require_output(path, ".png", ".svg", ".pdf")


class Chart(Figure):
    """A Matplotlib figure that a notebook shows even if pyplot was never imported."""

    def content(self, kind: str) -> bytes:
        content = io.BytesIO()
        self.savefig(content, format=kind)
        return content.getvalue()

    def _repr_png_(self) -> bytes:
        return self.content("png")


@contextlib.contextmanager
def chart(to: PathLike | None, panels: int, width: float, height: float) -> Iterator[Chart]:
    """Panels of the given size side by side, saved when the block ends."""
    path = None if to is None else require_chart_path(to)
    # With mathtext off, a `$` in a player's name stays a `$`.
    style: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    with matplotlib.rc_context(style):
        figure = Chart((width * panels, height), dpi=130, layout="constrained")
        figure.subplots(1, panels)
        yield figure
        if path:
            replace_file(path, figure.content(path.suffix[1:].lower()))
