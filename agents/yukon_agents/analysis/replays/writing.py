"""A game as one self-contained HTML page, or as a GIF."""

import io
import json
from collections.abc import Iterator
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from yukon_agents.analysis.replays.analysis import AnalysedGame
from yukon_agents.support.console import printable
from yukon_env.render import FELT, FRAME, as_image

FOLDER = Path(__file__).parent
_INLINED = ("table.css", "page.css", "table.js", "curve.js", "page.js")
_VERDICTS = {"won": "can be won", "lost": "cannot be won", "unknown": "solver undecided"}
_CAPTION_HEIGHT = 56
_MOVE_MS, _PAUSE_MS = 450, 2500


def as_page(game: AnalysedGame) -> bytes:
    frames = [
        layout._asdict() | {"verdict": game.verdict(index), "moved": game.moved_cards(index)}
        for index, layout in enumerate(game.layouts)
    ]
    content = game.findings() | {
        "title": game.title,
        "frames": frames,
        "replies": game.replies,
        "verdicts": _VERDICTS,
        "last_winnable": game.last_winnable,
        "shows_face_down": game.shows_face_down,
    }
    parts = {
        **{f"/* {name} */": (FOLDER / name).read_text("utf-8") for name in _INLINED},
        # Last, and with no "<", so that nothing in a name can end the script element.
        '"game.json"': json.dumps(content, separators=(",", ":")).replace("<", "\\u003c"),
    }
    page = (FOLDER / "page.html").read_text("utf-8")
    for place, text in parts.items():
        page = page.replace(place, text)
    return page.encode()


def _pictures(game: AnalysedGame) -> Iterator[Image.Image]:
    font = ImageFont.load_default(19)
    for index, layout in enumerate(game.layouts):
        picture = Image.new("RGB", (FRAME[0], FRAME[1] + _CAPTION_HEIGHT), FELT)
        shown = layout if game.shows_face_down else layout.hidden()
        picture.paste(as_image(shown, game.moved_cards(index)), (0, _CAPTION_HEIGHT))
        move = f"Move {index} of {len(game.moves)}, {game.moves[index - 1]}" if index else "Start"
        note = f"{move}: {_VERDICTS[game.verdict(index)]}"
        if index == game.losing_move or (index == len(game.moves) and game.end == "won"):
            note = game.summary
        ImageDraw.Draw(picture).text((14, 7), f"{printable(game.title)}\n{note}", "white", font)
        yield picture


def as_gif(game: AnalysedGame) -> bytes:
    # One palette, so that each frame stores only what has changed. The second has a moved card.
    pictures = _pictures(game)
    opening = [picture for _, picture in zip(range(2), pictures, strict=False)]
    palette = opening[-1].quantize(96, Image.Quantize.MAXCOVERAGE)
    first, *rest = (
        picture.quantize(palette=palette, dither=Image.Dither.NONE)
        for group in (opening, pictures)
        for picture in group
    )
    pauses = (0, game.losing_move, len(game.moves))
    durations = [_PAUSE_MS if index in pauses else _MOVE_MS for index in range(len(game.layouts))]
    content = io.BytesIO()
    duration = durations if rest else _PAUSE_MS
    first.save(content, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)
    return content.getvalue()
