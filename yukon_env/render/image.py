"""A position as a picture of a fixed size."""

import io
from collections.abc import Collection

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from yukon_env.compiled import Array
from yukon_env.engine import COLUMNS, UNKNOWN, Layout
from yukon_env.render.faces import CORNER, HEIGHT, WIDTH, empty_place, face

# Multiples of 16, for video codecs. The foundations stand at the side, so that a column of all 52
# cards still gets 12 pixels a card.
FRAME = (832, 768)
FELT = "#1c6b46"
_LEFT, _TOP, _GAP = 14, 28, 11
_ROOM = FRAME[1] - _TOP - HEIGHT - 6
_STEP, _BACK_STEP, _LEAST_FOR_A_FULL_INDEX = 30, 13, 25


def _offsets(column: list[int]) -> tuple[list[int], bool]:
    """How far down each card lies, and whether the column is crowded."""
    steps = [_BACK_STEP if card == UNKNOWN else _STEP for card in column[:-1]]
    widest = next(n for n in range(_STEP, 0, -1) if sum(min(n, step) for step in steps) <= _ROOM)
    offsets: list[int] = np.cumsum([0, *np.minimum(steps, widest)]).astype(int).tolist()
    return offsets, widest < _LEAST_FOR_A_FULL_INDEX


def as_image(layout: Layout, marked: Collection[int] = ()) -> Image.Image:
    image = Image.new("RGB", FRAME, FELT)
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(16)

    def place(picture: Image.Image, x: int, y: int, card: int | None = None) -> None:
        image.paste(picture, (x, y), picture)
        if card in marked:
            draw.rounded_rectangle(
                (x - 2, y - 2, x + WIDTH + 1, y + HEIGHT + 1), CORNER, None, "#ffc400", 3
            )

    for index, (column, face_down) in enumerate(zip(layout.columns, layout.face_down, strict=True)):
        x = _LEFT + index * (WIDTH + _GAP)
        draw.text((x + WIDTH / 2, _TOP - 8), str(index + 1), "white", font, "ms")
        place(empty_place(None), x, _TOP)
        offsets, crowded = _offsets(column)
        for depth, card in enumerate(column):
            place(face(card, depth < face_down, crowded), x, _TOP + offsets[depth], card)

    x = _LEFT + COLUMNS * (WIDTH + _GAP) + 2 * _GAP
    draw.text((x + WIDTH / 2, _TOP - 8), "F", "white", font, "ms")
    for suit, count in enumerate(layout.foundation):
        y, top = _TOP + suit * (HEIGHT + _GAP), 13 * suit + count - 1
        place(empty_place(suit), x, y)
        if count:
            place(face(top, False, False), x, y, top)
    return image


def as_pixels(layout: Layout) -> Array:
    return np.array(as_image(layout))


def as_png(layout: Layout) -> bytes:
    """Cut off below the longest column."""
    lowest = max(
        4 * HEIGHT + 3 * _GAP, *(_offsets(cards)[0][-1] + HEIGHT for cards in layout.columns)
    )
    content = io.BytesIO()
    as_image(layout).crop((0, 0, FRAME[0], min(_TOP + lowest + _GAP, FRAME[1]))).save(
        content, "PNG"
    )
    return content.getvalue()
