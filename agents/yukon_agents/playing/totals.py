"""A person's win rate over past games: plain, with the luck taken out, and beside the agents'."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from yukon_agents.evaluation.choosing import why_no_luck
from yukon_agents.evaluation.statistics import adjusted_interval, wilson, without_luck
from yukon_agents.playing.companion import AGENTS, Afterwards
from yukon_agents.storage.results import Row, rules_of_row
from yukon_env.deal_lists import Deals, span_in
from yukon_env.text import Span, append_span

Total = dict[str, Any]


def plain_total(name: str, won: Sequence[bool]) -> Total:
    rate = {"rate": sum(won) / len(won), "interval": wilson(sum(won), len(won))} if won else {}
    return {"name": name, "games": len(won), "wins": sum(won), **rate}


def _names(rows: Sequence[Row]) -> Deals:
    spans: list[Span] = []
    for row in rows:
        append_span(spans, span_in(row) or Span("file", range(1)))
    return Deals(spans)


def _adjusted(rows: Sequence[Row], lucks: Sequence[float]) -> tuple[list[Total], str]:
    """Leaving out helped games would pick the rest, so only those since the last one count."""
    start = max((n + 1 for n, row in enumerate(rows) if row["helped"]), default=0)
    if not (since := rows[start:]):
        return [], "Luck is taken out of the games since your last help, and there are none yet."
    only_winnable = since[0].get("winnable_only", False)
    if reason := why_no_luck(rules_of_row(since[0]), _names(since), only_winnable, True):
        return [], f"Luck is not taken out, as {reason}."
    won = np.array([row["won"] for row in since])
    adjusted = without_luck(won, np.array(lucks[start:]))
    total = plain_total("You, luck taken out", won.tolist())
    total |= {
        "rate": float(adjusted.mean().clip(0, 1)),
        "interval": adjusted_interval(won, adjusted),
    }
    return [total], "Luck is taken out of the games since your last help." * bool(start)


def totals_of(rows: Sequence[Row], measured: Sequence[Afterwards]) -> dict[str, Any]:
    """Of ended games that were dealt alike. The agents count the deals of the unhelped ones."""
    unhelped = [(row, each) for row, each in zip(rows, measured, strict=True) if not row["helped"]]
    adjusted, note = _adjusted(rows, [each.luck for each in measured]) if unhelped else ([], "")
    agents = [
        plain_total(name, [each.agents[n].won for _, each in unhelped])
        for n, name in enumerate(AGENTS)
    ]
    own = plain_total("You", [row["won"] for row, _ in unhelped])
    return {"totals": [own, *adjusted, *agents] if unhelped else [], "note": note}
