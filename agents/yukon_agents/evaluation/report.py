"""Summaries as tables and sentences for a terminal."""

import sys

from rich import box
from rich.console import Group
from rich.table import Table

from yukon_agents.evaluation.results import Row
from yukon_agents.evaluation.summary import Summary
from yukon_agents.support.console import printable
from yukon_env.render.text import as_text
from yukon_env.text.reader import parse_position

SOLVER_LABEL = "solver (sees every card)"


def percent_range(low: float, high: float, digits: int = 2) -> str:
    first, second = (f"{100 * value:.{digits}f}" for value in (low, high))
    return f"{first}%" if first == second else f"{first}-{second}%"


def label(agent: Summary) -> str:
    return SOLVER_LABEL if agent["sees_every_card"] else printable(agent["agent"])


def _table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(headings[0], overflow="fold")
    for heading in headings[1:]:
        table.add_column(heading, justify="right", no_wrap=True)
    return table


def ceiling_sentence(ceiling: Summary) -> str:
    sentence = (
        f"With every card known, {percent_range(ceiling['low'], ceiling['high'])} of these "
        f"{ceiling['deals']:,} deals can be won (95% interval {percent_range(*ceiling['interval'])}"
        f"): {ceiling['won']:,} won, {ceiling['lost']:,} lost, {ceiling['unknown']:,} undecided"
    )
    limit = f" at the limit of {ceiling['max_states']:,} positions a deal (--max-states)"
    return sentence + (limit if ceiling["unknown"] else "") + "."


def _against(interval: list[float], band: Summary) -> str:
    if interval[1] < band["low"]:
        return "below"
    return "above" if interval[0] > band["high"] else "within sampling error of"


def _expert_sentences(summary: Summary) -> str:
    band, ceiling = summary["expert"], summary["ceiling"]
    where = _against(ceiling["interval"], band)
    text = (
        f"Experts are said to win {percent_range(band['low'], band['high'], 0)} of Russian deals. "
        f"The ceiling here is {where} that band"
    )
    text += ", so no player can reach the quote on these deals." if where == "below" else "."
    fair = [agent for agent in summary["agents"] if not agent["sees_every_card"]]
    if fair:
        best = max(fair, key=lambda agent: agent["wins"])
        text += f" {label(best)} wins {best['win_rate']:.2%}, {_against(best['interval'], band)} it"
        if share := best["of_winnable"]:
            text += f", and {percent_range(share['low'], share['high'], 0)} of the winnable deals"
        text += "."
    return text


def _players_table(summary: Summary) -> Table:
    table = _table("Player", "Wins", "Win rate", "95% interval", "Of winnable", "ms/game")
    for agent in summary["agents"]:
        share, seconds = agent["of_winnable"], agent["seconds_per_game"]
        table.add_row(
            label(agent),
            f"{agent['wins']:,}",
            f"{agent['win_rate']:.2%}",
            percent_range(*agent["interval"]),
            percent_range(share["low"], share["high"], 1) if share else "-",
            "-" if seconds is None else f"{1000 * seconds:.2f}",
        )
    ceiling = summary["ceiling"]
    rate, interval = percent_range(ceiling["low"], ceiling["high"]), ceiling["interval"]
    table.add_section()
    table.add_row("ceiling", f"{ceiling['won']:,}", rate, percent_range(*interval), style="bold")
    if band := summary["expert"]:
        table.add_row("experts, as quoted", "", percent_range(band["low"], band["high"], 0))
    return table


def _differences_table(summary: Summary) -> Table:
    table = _table("Paired difference", "Points", "95% interval")
    for pair in summary["differences"]:
        low, high = pair["interval"]
        table.add_row(
            printable(f"{pair['first']} - {pair['second']}"),
            f"{100 * pair['difference']:+.2f}",
            f"{100 * low:+.2f} to {100 * high:+.2f}",
        )
    return table


def evaluation_report(summary: Summary) -> Group:
    title = (
        f"{summary['game'].title()}, {summary['mode']} mode, {summary['ceiling']['deals']:,} deals"
    )
    parts: list[str | Table] = [title, "", _players_table(summary), ""]
    if summary["differences"]:
        parts += [_differences_table(summary), ""]
    parts.append(ceiling_sentence(summary["ceiling"]))
    if summary["winnable_only"]:
        parts.append("Deals proved lost were counted as lost, and not played.")
    if summary["expert"]:
        parts.append(_expert_sentences(summary))
    return Group(*parts)


def solution_report(row: Row, max_states: int) -> str:
    """One deal as it was read, its verdict, and its numbered moves."""
    board = as_text(parse_position(row["position"]), colour=sys.stdout.isatty())
    verdict = {
        "won": f"won in {len(row['moves'])} moves",
        "lost": "lost, whatever is played",
        "unknown": f"unknown at the limit of {max_states:,} positions (--max-states)",
    }[row["verdict"]]
    moves = [f"{number:4}. {move}" for number, move in enumerate(row["moves"], start=1)]
    lines = ["".join(moves[start : start + 7]) for start in range(0, len(moves), 7)]
    heading = f"{row['game'].title()}, deal {row['deal']}: {verdict}"
    return "\n".join([board, f"{heading}. Positions searched: {row['states']:,}.", *lines])
