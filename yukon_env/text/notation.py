"""Cards, moves and positions as text, in the project's own one-line form."""

from yukon_env.engine import NAMES, Layout
from yukon_env.errors import InputError, quoted

MOVE_NAMES = tuple(f"{card}>{place}" for card in NAMES for place in "1234567F")
_ACTIONS = {name: action for action, name in enumerate(MOVE_NAMES)}
_FACE_DOWN_NAMES = (*(f"<{name}>" for name in NAMES), "<??>")


def parse_move(text: str) -> int:
    action = _ACTIONS.get(text.strip().upper().replace("10", "T"))
    if action is None:
        raise InputError(f"{quoted(text)} is not a move; write one like AH>6 or AS>F")
    return action


def column_names(layout: Layout) -> list[list[str]]:
    return [
        [_FACE_DOWN_NAMES[card] for card in column[:down]] + [NAMES[card] for card in column[down:]]
        for column, down in zip(layout.columns, layout.face_down, strict=True)
    ]


def one_line(layout: Layout) -> str:
    fields = [" ".join(column) or "-" for column in column_names(layout)]
    if any(layout.foundation):
        tops = [NAMES[card] for card in layout.foundation_tops()]
        fields.insert(0, "Foundations: " + " ".join(tops))
    return " | ".join(fields)
