"""What the three kinds of environment show alike: renderings, and the name of a deal."""

from collections.abc import Iterator
from typing import Any

from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from yukon_env.compiled import Array
from yukon_env.episodes.batch import Episodes
from yukon_env.episodes.stepping import Autoreset
from yukon_env.errors import one_of
from yukon_env.text import DealName

RENDER_MODES = ["ansi", "rgb_array"]
# `gym.make` adds `human`, through its own wrapper.
METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 4}


class DealNumber(int):
    """Gymnasium batches plain integers into int64, which a name such as `pysol:1` would not fit."""


def info_name(deal: DealName) -> DealName:
    """Numbers too large for a tensor of int64, as those of fresh deals are, become text."""
    return DealNumber(deal) if isinstance(deal, int) and deal < 2**63 else str(deal)


def kept(deals: Any) -> Any:
    """An iterator can be read only once, and cannot be pickled."""
    return list(deals) if isinstance(deals, Iterator) else deals


def with_pool(spec: EnvSpec | None, deals: object) -> EnvSpec | None:
    """With what `kept` gave, in place of the iterator that the environment was made with."""
    if spec and isinstance(spec.kwargs.get("deals"), Iterator):
        spec.kwargs["deals"] = deals
    return spec


def autoreset_of(mode: AutoresetMode | str) -> Autoreset:
    modes = {member.value.lower(): Autoreset[member.name] for member in AutoresetMode}
    name = str(getattr(mode, "value", mode)).replace("_", "").replace("-", "")
    return modes[one_of("autoreset_mode", name, modes)]


def is_fixed(info: object) -> bool:
    return one_of("info", info, ("sparse", "fixed")) == "fixed"


def checked_render_mode(render_mode: str | None) -> str | None:
    return None if render_mode is None else one_of("render_mode", render_mode, RENDER_MODES)


def draw(render_mode: str | None, episodes: Episodes, game: int) -> str | Array | None:
    layout = episodes.layout(game)
    if render_mode is None:
        return None
    from yukon_env.render import as_pixels, as_text

    layout = layout if episodes.rules.thoughtful else layout.hidden()
    return as_text(layout) if render_mode == "ansi" else as_pixels(layout)
