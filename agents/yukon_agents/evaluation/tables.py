"""Summaries as tables and sentences, for a terminal or a notebook."""

import html
import io
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table as RichTable

from yukon_agents.storage.results import rules_of_row
from yukon_agents.storage.summaries import (
    AdjustedDifference,
    AgentSummary,
    Band,
    Ceiling,
    Difference,
    Summary,
)
from yukon_agents.support.console import printable

SOLVER_LABEL = "solver (sees every card)"


class Table(NamedTuple):
    headings: list[str]
    rows: list[list[str]]
    footer: tuple[list[str], ...] = ()

    def __rich__(self) -> RichTable:
        table = RichTable(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
        )
        table.add_column(self.headings[0], overflow="fold")
        for heading in self.headings[1:]:
            table.add_column(heading, justify="right", no_wrap=True)
        for section in (self.rows, self.footer):
            for row in section:
                table.add_row(*row)
            table.add_section()
        return table

    def html(self) -> str:
        lines = [("th", self.headings), *(("td", row) for row in (*self.rows, *self.footer))]
        cells = ("".join(f"<{tag}>{html.escape(c)}</{tag}>" for c in row) for tag, row in lines)
        return f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"


Page = list[str | Table]


def page_text(page: Page, width: int = 100) -> str:
    text = io.StringIO()
    console = Console(
        file=text,
        width=width,
        markup=False,
        emoji=False,
        highlight=False,
        force_jupyter=False,
        color_system=None,
    )
    for part in page:
        console.print(part)
    return text.getvalue().rstrip("\n")


def page_html(page: Page) -> str:
    return "".join(
        part.html() if isinstance(part, Table) else f"<p>{html.escape(part)}</p>"
        for part in page
        if part
    )


def percent_range(low: float, high: float, digits: int = 2) -> str:
    first, second = (f"{100 * value:.{digits}f}" for value in (low, high))
    return f"{first}%" if first == second else f"{first}-{second}%"


def interval_text(interval: list[float]) -> str:
    return percent_range(interval[0], interval[1])


def label(agent: AgentSummary) -> str:
    name = SOLVER_LABEL if agent["sees_every_card"] else printable(agent["agent"])
    return f"{name} ({len(agent['seeds'])} seeds)" if "seeds" in agent else name


def ceiling_sentence(ceiling: Ceiling) -> str:
    sentence = (
        f"With every card known, {percent_range(ceiling['low'], ceiling['high'])} of these "
        f"{ceiling['deals']:,} deals can be won (95% interval {interval_text(ceiling['interval'])}"
        f"): {ceiling['won']:,} won, {ceiling['lost']:,} lost, {ceiling['unknown']:,} undecided"
    )
    limit = f" at the limit of {ceiling['max_states']:,} positions a deal (--max-states)"
    return sentence + (limit if ceiling["unknown"] else "") + "."


def _against(interval: list[float], band: Band) -> str:
    if interval[1] < band["low"]:
        return "below"
    return "above" if interval[0] > band["high"] else "within sampling error of"


def _expert_sentences(summary: Summary, band: Band) -> str:
    where = _against(summary["ceiling"]["interval"], band)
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
    return (
        f"{text} The quote can be reached by not counting games that end early, or by letting any "
        "card fill an empty column, but not by undo: see docs/experts.md."
    )


def _players_table(summary: Summary) -> Table:
    resigning, rows = summary.get("resign") is not None, []
    for agent in summary["agents"]:
        share, seconds = agent["of_winnable"], agent["seconds_per_game"]
        pace = agent.get("wins_per_1000_moves")
        rows.append(
            [
                label(agent),
                f"{agent['wins']:,.{int('seeds' in agent)}f}",
                f"{agent['win_rate']:.2%}",
                interval_text(agent["interval"]),
                percent_range(share["low"], share["high"], 1) if share else "-",
                "-" if seconds is None else f"{1000 * seconds:.2f}",
                *(["-" if pace is None else f"{pace:.2f}"] if resigning else []),
            ]
        )
    ceiling = summary["ceiling"]
    rate = percent_range(ceiling["low"], ceiling["high"])
    footer = [["ceiling", f"{ceiling['won']:,}", rate, interval_text(ceiling["interval"])]]
    if band := summary["expert"]:
        footer.append(["experts, as quoted", "", percent_range(band["low"], band["high"], 0)])
    headings = ["Player", "Wins", "Win rate", "95% interval", "Of winnable", "ms/game"]
    return Table(headings + ["Wins/1,000 moves"] * resigning, rows, tuple(footer))


def _points(interval: list[float]) -> str:
    return f"{100 * interval[0]:+.2f} to {100 * interval[1]:+.2f}"


def _luck_table(agents: list[AgentSummary]) -> Table:
    rows = []
    for agent in agents:
        adjusted, luck = agent.get("adjusted"), agent.get("luck")
        rates = ["-", "-"]
        if adjusted:
            rates = [f"{adjusted['win_rate']:.2%}", interval_text(adjusted["interval"])]
        if luck:
            rows.append(
                [label(agent), *rates, f"{100 * luck['mean']:+.2f}", _points(luck["interval"])]
            )
    return Table(["Luck taken out", "Win rate", "95% interval", "Luck", "95% interval"], rows)


def _counters_table(agents: list[AgentSummary]) -> Table:
    counted = [(label(agent), agent["counters"]) for agent in agents if "counters" in agent]
    rows = [
        [f"{who}: {printable(name)}", f"{total:,.10g}", f"{total / agents[0]['deals']:,.2f}"]
        for who, counters in counted
        for name, total in counters.items()
    ]
    return Table(["Counter", "Total", "Per deal"], rows)


def _difference_row(name: str, pair: Difference | AdjustedDifference) -> list[str]:
    p_value = pair.get("p_value")
    chance = "-" if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"
    return [name, f"{100 * pair['difference']:+.2f}", _points(pair["interval"]), chance]


def _differences_table(pairs: list[Difference]) -> Table:
    rows = []
    for pair in pairs:
        rows.append(_difference_row(printable(f"{pair['first']} - {pair['second']}"), pair))
        if "adjusted" in pair:
            rows.append(_difference_row("  luck taken out", pair["adjusted"]))
    return Table(["Paired difference", "Points", "95% interval", "p"], rows)


def evaluation_page(summary: Summary) -> Page:
    agents = summary["agents"]
    page: Page = [f"{rules_of_row(summary)}, {summary['ceiling']['deals']:,} deals", ""]
    for table in (
        _players_table(summary),
        _luck_table(agents),
        _differences_table(summary["differences"]),
        _counters_table(agents),
    ):
        page += [table, ""] if table.rows else []
    for reason in dict.fromkeys(filter(None, (agent.get("luck_left_out") for agent in agents))):
        names = ", ".join(printable(a["agent"]) for a in agents if a.get("luck_left_out") == reason)
        page.append(f"Luck is not taken out for {names}, as {reason}.")
    page.append(ceiling_sentence(summary["ceiling"]))
    if summary["winnable_only"]:
        page.append("Deals proved lost were counted as lost, and not played.")
    if (resign := summary.get("resign")) is not None:
        page.append(
            f"Fair players resigned when surely lost, or below a chance of {resign:g}. "
            "Those games count as lost."
        )
    if band := summary["expert"]:
        page.append(_expert_sentences(summary, band))
    return page
