"""Why a move is not legal, in words that give no face-down card away."""

from yukon_env.engine import FOUNDATION, NAMES, TO_EMPTY, Layout, Rules


def why_illegal(rules: Rules, layout: Layout, action: int) -> str:
    """Empty if it is legal."""
    card, destination = divmod(action, 8)
    name, (suit, rank), columns = NAMES[card], divmod(card, 13), layout.hidden().columns
    source = next((index for index, column in enumerate(columns) if card in column), FOUNDATION)
    if source == FOUNDATION and rank >= layout.foundation[suit]:
        return f"{name} is face down"
    if source == destination:
        return f"{name} is already there"
    if source == FOUNDATION and not rules.foundation_returns:
        return "no card may come back from a foundation"
    if source == FOUNDATION and card not in layout.foundation_tops():
        return "only the top card of a foundation may come back"
    if destination == FOUNDATION:
        needed = 13 * suit + layout.foundation[suit]
        if card != needed:
            return f"that foundation needs {NAMES[needed]} next"
        return "" if columns[source][-1] == card else f"{name} is covered"
    if not columns[destination]:
        return "" if TO_EMPTY[rules.code] >> card & 1 else "only a King may go to an empty column"
    if rules.goes_on(card, columns[destination][-1]):
        return ""
    top = NAMES[columns[destination][-1]]
    return f"{name} does not go on {top}; a card goes on {rules.parents_in_words()}"
