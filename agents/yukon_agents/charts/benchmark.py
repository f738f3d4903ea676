"""Win rates with their intervals, beside the ceiling and the quoted expert band."""

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from yukon_agents.charts.figure import Chart, chart
from yukon_agents.evaluation.tables import label, percent_range
from yukon_agents.storage.files import PathLike
from yukon_agents.storage.summaries import Summary

FAIR_COLOUR, CEILING_COLOUR = "#2f6db5", "#9aa1aa"


def draw_bar(
    axes: Axes, row: int, low: float, high: float, interval: list[float], colour: str
) -> None:
    """The pale part from `low` to `high` is undecided."""
    axes.barh(row, high, color=colour, alpha=0.35)
    axes.barh(row, low, color=colour)
    axes.plot(interval, [row, row], color="black", linewidth=1.2, marker="|")
    text = percent_range(low, high, 1)
    axes.annotate(text, (interval[1], row), (4, 0), textcoords="offset points", va="center")


def draw_expert_band(axes: Axes, low: float, high: float, row: float) -> None:
    axes.axvspan(low, high, color="#f2c14e", alpha=0.5, zorder=0)
    axes.text((low + high) / 2, row, "experts, as quoted", rotation=90, ha="center", va="center")


def _panel(axes: Axes, summary: Summary) -> None:
    agents, ceiling, band = summary["agents"], summary["ceiling"], summary["expert"]
    for row, agent in enumerate(agents):
        colour = CEILING_COLOUR if agent["sees_every_card"] else FAIR_COLOUR
        draw_bar(axes, row, agent["win_rate"], agent["win_rate"], agent["interval"], colour)
    draw_bar(
        axes, len(agents), ceiling["low"], ceiling["high"], ceiling["interval"], CEILING_COLOUR
    )
    axes.set_yticks(range(len(agents) + 1), [*map(label, agents), "ceiling\n(every card known)"])
    axes.invert_yaxis()
    right = 1.45 * ceiling["interval"][1]
    if band:
        draw_expert_band(axes, band["low"], band["high"], len(agents) / 2)
        right = max(right, 1.05 * band["high"])
    axes.set_xticks([n / 20 for n in range(0, 21, 1 if right < 0.3 else 5)])
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.set_xlim(0, right)
    axes.set_xlabel("Win rate, with 95% interval")
    axes.set_title(f"{summary['game'].title()}, {ceiling['deals']:,} test deals")


def draw_benchmark(summaries: list[Summary], to: PathLike | None) -> Chart:
    with chart(to, len(summaries), 4.4, 3.4) as figure:
        for axes, summary in zip(figure.axes, summaries, strict=True):
            _panel(axes, summary)
    return figure
