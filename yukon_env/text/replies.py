"""Reading a move from a free reply, such as `8♠ to column 7`, `**8s>7**` or `\\boxed{8S>7}`."""

import html
import re
import unicodedata
from collections.abc import Sequence

from yukon_env.engine import COLUMNS, FOUNDATION, GIVE_UP, NAMES, Layout, Rules
from yukon_env.errors import InputError
from yukon_env.text.notation import MOVE_NAMES
from yukon_env.text.refusals import why_illegal

_RANK_WORDS = "ace two three four five six seven eight nine ten jack queen king"
_RANKS = dict(zip(_RANK_WORDS.split(), "A23456789TJQK", strict=True)) | {"10": "T"}
_SUITS = dict(zip("♣♦♥♠♧♢♡♤", "CDHSCDHS", strict=True))
# Markdown and LaTeX around a move, or between its parts.
_MARKUP = re.compile(r"\\(?:text\w*|math\w+|boxed|[ ,;!])|[*_`$\"'{}()\[\]\ufe0e\ufe0f]")
_CARD = (
    rf"(?:(10|[2-9atjqk]|{_RANK_WORDS.replace(' ', '|')})"
    r" ?(?:of )?\\?([♣♦♥♠♧♢♡♤]|(?:club|diamond|heart|spade)(?:suit|s)?)|(10|[2-9atjqk])([cdhs]))"
)
_COLUMN = r"(?:column|col\.?|pile|tableau) ?#?"
_ARROW = r"(?:-{0,2}>{1,2}|=>|[→⇒➔➜➡⟶]|\\?(?:to|rightarrow|gt)|\\>|onto|on)"
_MOVE = re.compile(
    rf"(?<![^\W_]){_CARD}(?: (?:from|in) (?:the )?(?:{_COLUMN})?[1-7])? ?{_ARROW} ?"
    r"(?:the |its |an? )?"
    rf"(?:{_CARD}|(?:empty )?(?:{_COLUMN})?([0-9]+)|(f|(?:\w+ )?foundations?)|(empty))(?![^\W_])",
    re.IGNORECASE,
)
_RESIGNS = re.compile(r"(?:.*: ?)?(?:i )?(?:resign|give up)\W*", re.IGNORECASE)


def _card(groups: Sequence[str | None]) -> int:
    rank, suit = (group.lower() for group in groups if group)
    return NAMES.index((_RANKS.get(rank, rank) + _SUITS.get(suit, suit[0])).upper())


def _is_prose(move: re.Match[str]) -> bool:
    """As in "as to 3 other moves"."""
    return bool(re.match(r"[Aa]s (?:to|on)", move[0]))


def _action(move: re.Match[str], layout: Layout) -> int:
    card, (number, foundation, empty) = _card(move.groups()[:4]), move.groups()[8:]
    if foundation:
        return 8 * card + FOUNDATION
    if number:
        if len(number) > 1 or not 1 <= int(number) <= COLUMNS:
            raise InputError(f"the columns are numbered from 1 to {COLUMNS}")
        return 8 * card + int(number) - 1
    tops = [column[-1:] for column in layout.columns]
    wanted = [] if empty else [_card(move.groups()[4:8])]
    if wanted not in tops:
        raise InputError("no column is empty" if empty else f"no column ends in {NAMES[wanted[0]]}")
    return 8 * card + tops.index(wanted)


def read_reply(reply: object, rules: Rules, layout: Layout, offered: Sequence[int]) -> int:
    """The reply's last move, or `GIVE_UP` if its last line only resigns.

    Raises:
        InputError: It says what is wrong, and quotes nothing of the reply but its move.
    """
    text = unicodedata.normalize("NFKC", html.unescape(reply if isinstance(reply, str) else ""))
    lines = [" ".join(line.split()) for line in _MARKUP.sub(" ", text).strip().splitlines()]
    if lines and _RESIGNS.fullmatch(lines[-1]):
        return GIVE_UP
    moves = [move for line in lines for move in _MOVE.finditer(line) if not _is_prose(move)]
    if not moves:
        raise InputError("it holds no move")
    if (action := _action(moves[-1], layout)) in offered:
        return action
    reason = why_illegal(rules, layout, action) or "it would bring back an earlier position"
    raise InputError(f"{MOVE_NAMES[action]} is not on offer, as {reason}")
