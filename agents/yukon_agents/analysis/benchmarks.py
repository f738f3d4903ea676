"""`benchmark`: the same players on the `test` deals of each game, and one chart."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from yukon_agents.charts.benchmark import draw_benchmark
from yukon_agents.charts.figure import require_chart_path
from yukon_agents.evaluation.bulk import run_job
from yukon_agents.evaluation.choosing import Players, find_players, luck_plans
from yukon_agents.evaluation.earlier_files import as_begun, usual_players
from yukon_agents.evaluation.job import Job
from yukon_agents.evaluation.report import Report
from yukon_agents.evaluation.workers import Workers
from yukon_agents.players.loading import Normalizer, PlayerFinder
from yukon_agents.storage.files import PathLike, as_path
from yukon_agents.support.limits import CEILING_STATES, FULL_BENCHMARK, MOSTLY_LOST, QUICK_BENCHMARK
from yukon_env.deal_lists import deal_list
from yukon_env.engine import GAMES, HouseRules, rules_of
from yukon_env.errors import InputError, warn


def _rows_file(rows: PathLike | None, game: str) -> Path | None:
    return None if rows is None else as_path("rows", rows) / f"{game}.jsonl"


def benchmark(
    players: "Players | None" = None,
    *,
    game: str | Sequence[str] = GAMES,
    mode: str = "standard",
    count: int | None = None,
    full: bool = False,
    luck: bool | None = None,
    to: PathLike | None = None,
    rows: PathLike | None = None,
    seed: int = 0,
    effort: int | None = None,
    max_states: int = CEILING_STATES,
    allow_pickle: bool = False,
    allow_import: bool = False,
    normalizer: Normalizer = None,
    workers: int | None = None,
    cluster: str | None = None,
    **house_rules: Unpack[HouseRules],
) -> dict[str, Report]:
    """Evaluate the same players on each game's `test` deals, and draw a chart.

    The arguments that are not listed here are those of `evaluate`.

    Args:
        players: By default, every built-in fair player.
        game: One game or several. By default, all three.
        count: How many deals of each game. By default 4,000 of Russian and 300 of the others.
        full: Use the deal counts of the published table.
        luck: As in `evaluate`. By default it is on for Alaska and Yukon in standard mode, and off
            for Russian, whose lost deals would have to be played too.
        to: A `.png`, `.svg` or `.pdf` file for the chart.
        rows: A folder for each game's rows, with which the same call carries on.

    Returns:
        A report for each game.
    """
    if full and count is not None:
        warn("full has no effect, as count is given")
    jobs, reports = [], {}
    for name in dict.fromkeys(
        rules_of(one).game for one in ([game] if isinstance(game, str) else game)
    ):
        rules = rules_of(name, mode, **house_rules)
        finder = PlayerFinder(rules, effort, allow_pickle, allow_import, normalizer)
        given = usual_players(_rows_file(rows, name)) if players is None else players
        specs, methods = find_players(given, finder)
        if any(spec.recording for spec in specs):
            raise InputError("recorded games have deals of their own; compare them with evaluate")
        jobs.append(
            (Job(rules, max_states, specs, seed, name in MOSTLY_LOST and not luck), methods)
        )
    if to is not None:
        require_chart_path(to)
    for job, methods in jobs:
        name, counts = job.rules.game, FULL_BENCHMARK if full else QUICK_BENCHMARK
        deals = deal_list("test", counts[name] if count is None else count)
        is_wanted = job.rules.mode == "standard" and not job.winnable_only if luck is None else luck
        plans = luck_plans(job.rules, job.players, deals, False, True) if is_wanted else ()
        begun = as_begun(_rows_file(rows, name), dataclasses.replace(job, luck=plans), deals)
        outcomes = run_job(begun, deals, Workers(workers, cluster), _rows_file(rows, name))
        reports[name] = Report(begun, methods, deals, outcomes)
    if to is not None:
        draw_benchmark([report.to_dict() for report in reports.values()], to)
    return reports
