"""Pictures of single cards, drawn from shapes and Pillow's built-in font."""

import functools
import math

from PIL import Image, ImageDraw, ImageFont

from yukon_env.engine import RANKS, UNKNOWN, is_red

WIDTH, HEIGHT = 88, 122
CORNER = 7
_FINE = 3  # Drawn this much larger and then reduced, for smooth edges.
_RED, _BLACK, _EDGE, _BACK, _PEEK, _GOLD = (
    "#c5202e", "#16181d", "#59616b", "#27509b", "#bccdee", "#d9a62e",
)  # fmt: skip
_CLUBS, _DIAMONDS, _HEARTS, _SPADES = range(4)

# For 2 to 10: the heights, from 0 to 1, of the pips down each side and down the middle.
_THREE, _FOUR = (0, 0.5, 1), (0, 1 / 3, 2 / 3, 1)
_PIPS: list[tuple[tuple[float, ...], tuple[float, ...]]] = [
    ((), (0, 1)), ((), _THREE), ((0, 1), ()), ((0, 1), (0.5,)), (_THREE, ()), (_THREE, (0.25,)),
    (_THREE, (0.25, 0.75)), (_FOUR, (0.5,)), (_FOUR, (1 / 6, 5 / 6)),
]  # fmt: skip

Points = list[tuple[float, float]]
_TURN = [math.tau * step / 60 for step in range(60)]


def _heart() -> Points:
    harmonics = list(enumerate((13, -5, -2, -1), start=1))
    return [
        (0.95 * math.sin(t) ** 3, -(sum(a * math.cos(n * t) for n, a in harmonics) + 2.5) / 14.5)
        for t in _TURN
    ]


def _suit_shapes(suit: int) -> list[Points]:
    """Polygons within -1 to 1."""
    stem: Points = [(0, 0), (0.12, 0.7), (0.38, 1), (-0.38, 1), (-0.12, 0.7)]
    if suit == _DIAMONDS:
        return [[(0, -1), (0.78, 0), (0, 1), (-0.78, 0)]]
    if suit == _HEARTS:
        return [_heart()]
    if suit == _SPADES:
        return [[(0.92 * x, -0.8 * y - 0.2) for x, y in _heart()], stem]
    lobes = ((0, -0.55, 0.44), (-0.52, 0.2, 0.44), (0.52, 0.2, 0.44), (0, 0, 0.25))
    return [
        stem,
        *([(x + r * math.cos(t), y + r * math.sin(t)) for t in _TURN] for x, y, r in lobes),
    ]


class _Pen:
    """Draws in the pixels of the finished card."""

    def __init__(self, fill: str, edge: str) -> None:
        self._image = Image.new("RGBA", (WIDTH * _FINE, HEIGHT * _FINE))
        self._draw = ImageDraw.Draw(self._image)
        self.box(0, 0, WIDTH, HEIGHT, fill, edge)

    def box(self, left: int, top: int, right: int, bottom: int, fill: str, edge: str) -> None:
        corners = (left * _FINE, top * _FINE, right * _FINE - 1, bottom * _FINE - 1)
        self._draw.rounded_rectangle(corners, CORNER * _FINE, fill, edge, _FINE)

    def shape(self, points: Points, x: float, y: float, size: float, ink: str) -> None:
        self._draw.polygon(
            [((x + size * a) * _FINE, (y + size * b) * _FINE) for a, b in points], ink
        )

    def suit(self, suit: int, x: float, y: float, size: float, ink: str) -> None:
        for points in _suit_shapes(suit):
            self.shape(points, x, y, size, ink)

    def text(self, text: str, x: float, baseline: float, size: int, ink: str) -> None:
        font, place = ImageFont.load_default(size * _FINE), (x * _FINE, baseline * _FINE)
        self._draw.text(place, text, ink, font, "ms", stroke_width=max(1, size // 10))

    def finish(self) -> Image.Image:
        return self._image.reduce(_FINE)


def _middle(pen: _Pen, rank: int, suit: int, ink: str) -> None:
    centre = WIDTH / 2
    if rank == 0:
        pen.suit(suit, centre, 70, 24, ink)
    elif rank < 10:
        sides, middle = _PIPS[rank - 1]
        for x, heights in ((centre - 22, sides), (centre + 22, sides), (centre, middle)):
            for height in heights:
                pen.suit(suit, x, 42 + 64 * height, 9, ink)
    else:
        pen.box(11, 32, WIDTH - 11, HEIGHT - 8, "#fbf3dc", ink)
        points = 2 * (rank - 7) - 1
        rim: Points = [(2 * n / (points - 1) - 1, -0.05 if n % 2 else -0.6) for n in range(points)]
        pen.shape([*rim, (0.8, 0.35), (-0.8, 0.35)], centre, 50, 19, _GOLD)
        pen.text(RANKS[rank], centre, 88, 36, ink)
        pen.suit(suit, centre, 102, 7, ink)


@functools.cache
def face(card: int, face_down: bool, crowded: bool) -> Image.Image:
    """A `crowded` card has a small index, for when only its top 12 pixels show."""
    if card == UNKNOWN:
        pen = _Pen("white", _EDGE)
        pen.box(3, 3, WIDTH - 3, HEIGHT - 3, _BACK, _BACK)
        for y in range(13, HEIGHT - 8, 12):
            for x in range(14, WIDTH - 8, 12):
                pen.suit(_DIAMONDS, x, y, 5, "#6f93d6")
        return pen.finish()
    suit, rank = divmod(card, 13)
    pen, ink = _Pen(_PEEK if face_down else "white", _EDGE), _RED if is_red(card) else _BLACK
    baseline, size = (11, 13) if crowded else (22, 23)
    pen.text(RANKS[rank].replace("T", "10"), 18, baseline, size, ink)
    pen.suit(suit, 40 if crowded else WIDTH - 16, baseline - 0.36 * size, 0.4 * size, ink)
    _middle(pen, rank, suit, ink)
    return pen.finish()


@functools.cache
def empty_place(suit: int | None) -> Image.Image:
    pen = _Pen("#175c3b", "#5d9c7b")
    if suit is not None:
        pen.suit(suit, WIDTH / 2, HEIGHT / 2, 18, "#5d9c7b")
    return pen.finish()
