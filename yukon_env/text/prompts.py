"""A position as a prompt for a language model. It holds only what the player may see."""

from collections.abc import Sequence

from yukon_env.engine import GIVE_UP, NAMES, Layout, Rules
from yukon_env.text.notation import MOVE_NAMES, column_names


def instructions(rules: Rules) -> str:
    """No move is given as an example, as a small model would copy it."""
    face_down = "stands in angle brackets" if rules.thoughtful else "is written ??"
    return (
        f"You are playing {rules.game.title()} Solitaire. {rules.in_words()} A face-down card "
        "turns when it is uncovered. No move may bring back an earlier position.\n"
        "A card is its rank (A, 2 to 9, T for ten, J, Q, K) and its suit (C clubs and S spades, "
        f"which are black; D diamonds and H hearts, which are red). A face-down card {face_down}. "
        "Each column is listed from its deepest card to its uncovered one. A move is a card, "
        "then >, then a column's number or F for the foundation.\n"
        'To give up, answer "resign" and nothing else.\n\n'
    )


def table_text(rules: Rules, layout: Layout) -> str:
    columns = column_names(layout if rules.thoughtful else layout.hidden())
    lines = [
        f"Foundations: {' '.join(NAMES[card] for card in layout.foundation_tops()) or 'empty'}"
    ]
    for number, cards in enumerate(columns, start=1):
        lines.append(f"Column {number}: {' '.join(cards).replace('<??>', '??') or 'empty'}")
    return "\n".join(lines) + "\n"


def question(rules: Rules, layout: Layout, offered: Sequence[int], complaint: str = "") -> str:
    """The table and the moves on offer, after what was wrong with the last reply, if anything."""
    moves = ", ".join(MOVE_NAMES[action] for action in offered if action != GIVE_UP)
    refusal = f"Your last reply was not played: {complaint}.\n" if complaint else ""
    request = "Which of these moves do you play? End your reply with it.\n"
    return f"{table_text(rules, layout)}{refusal}{request}Legal moves: {moves}\n"
