"""Positions as text and as pictures."""

from typing import Any

from yukon_env.errors import one_of
from yukon_env.text.notation import Layout

RENDER_MODES = ["ansi", "rgb_array"]
# `gym.make` adds `human`, through its own wrapper.
METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 4}


def checked_render_mode(render_mode: str | None) -> str | None:
    return None if render_mode is None else one_of("render_mode", render_mode, RENDER_MODES)


def draw(render_mode: str | None, layout: Layout) -> Any:
    # Imported here, as most programs never draw.
    if render_mode == "ansi":
        from yukon_env.render.text import as_text

        return as_text(layout)
    if render_mode == "rgb_array":
        from yukon_env.render.image import as_pixels

        return as_pixels(layout)
    return None
