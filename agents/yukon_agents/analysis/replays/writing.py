"""A story as one self-contained HTML page, or as a GIF."""

import io
import json
from collections.abc import Iterator
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from yukon_agents.analysis.replays.analysis import Story
from yukon_agents.storage.files import replace_file, require_output
from yukon_agents.support.console import printable
from yukon_env.render.image import FELT, FRAME, as_image

_VERDICTS = {"won": "can be won", "lost": "cannot be won", "unknown": "solver undecided"}
_CAPTION_HEIGHT = 56
_MOVE_MS, _PAUSE_MS = 450, 2500


def require_replay_path(path: Path) -> None:
    require_output(path, ".html", ".gif")


def _page(story: Story) -> bytes:
    frames = [
        layout._asdict() | {"verdict": story.verdict(index), "moved": story.moved_cards(index)}
        for index, layout in enumerate(story.layouts)
    ]
    content = story.findings() | {
        "title": story.title,
        "frames": frames,
        "verdicts": _VERDICTS,
        "last_winnable": story.last_winnable,
        "shows_face_down": story.shows_face_down,
    }
    folder = Path(__file__).parent
    parts = {
        "/* page.css */": (folder / "page.css").read_text("utf-8"),
        "/* page.js */": (folder / "page.js").read_text("utf-8"),
        # Last, and with no "<", so that nothing in a name can end the script element.
        '"game.json"': json.dumps(content, separators=(",", ":")).replace("<", "\\u003c"),
    }
    page = (folder / "page.html").read_text("utf-8")
    for place, text in parts.items():
        page = page.replace(place, text)
    return page.encode()


def _pictures(story: Story) -> Iterator[Image.Image]:
    font = ImageFont.load_default(19)
    for index, layout in enumerate(story.layouts):
        picture = Image.new("RGB", (FRAME[0], FRAME[1] + _CAPTION_HEIGHT), FELT)
        shown = layout if story.shows_face_down else layout.hidden()
        picture.paste(as_image(shown, story.moved_cards(index)), (0, _CAPTION_HEIGHT))
        move = f"Move {index} of {len(story.moves)}, {story.moves[index - 1]}" if index else "Start"
        note = f"{move}: {_VERDICTS[story.verdict(index)]}"
        if index == story.losing_move or (index == len(story.moves) and story.end == "won"):
            note = story.summary
        ImageDraw.Draw(picture).text((14, 7), f"{printable(story.title)}\n{note}", "white", font)
        yield picture


def _gif(story: Story) -> bytes:
    # One palette, so that each frame stores only what has changed. The second has a moved card.
    pictures = _pictures(story)
    opening = [picture for _, picture in zip(range(2), pictures, strict=False)]
    palette = opening[-1].quantize(96, Image.Quantize.MAXCOVERAGE)
    first, *rest = (
        picture.quantize(palette=palette, dither=Image.Dither.NONE)
        for group in (opening, pictures)
        for picture in group
    )
    pauses = (0, story.losing_move, len(story.moves))
    durations = [_PAUSE_MS if index in pauses else _MOVE_MS for index in range(len(story.layouts))]
    content = io.BytesIO()
    duration = durations if rest else _PAUSE_MS
    first.save(content, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)
    return content.getvalue()


def write_replay(story: Story, path: Path) -> None:
    replace_file(path, _gif(story) if path.suffix.lower() == ".gif" else _page(story))
