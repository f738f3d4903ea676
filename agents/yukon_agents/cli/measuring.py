"""`evaluate`, `benchmark`, `solve` and `export`."""

import shlex
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from yukon_agents.cli.options import (
    ALL_CORES,
    NO_DEALS,
    USUAL_PLAYERS,
    AsJson,
    DealOptions,
    Game,
    MaxStates,
    Mode,
    Out,
    PlayerOptions,
    WorkerOptions,
    game_and_mode,
    print_json,
    quiet_stdout,
)
from yukon_agents.support.console import plain_console, printable
from yukon_agents.support.limits import CEILING_STATES, SOLVE_STATES

_PLAYERS = "random, greedy, ppo, search, planner, solver, a run, a checkpoint or module:name."
Agents = Annotated[list[str] | None, Parameter(help=f"{_PLAYERS} Repeat it for more players.")]


def evaluate(
    *,
    game: Game = "russian",
    agent: Agents = None,
    mode: Mode = "standard",
    source: DealOptions = NO_DEALS,
    players: PlayerOptions = USUAL_PLAYERS,
    max_states: MaxStates = CEILING_STATES,
    winnable_only: Annotated[
        bool, Parameter(help="Count deals proved lost as lost, without playing them.")
    ] = False,
    where: WorkerOptions = ALL_CORES,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Play each deal once, and compare the players with the solver's ceiling.

    Example: yukon evaluate --game alaska --agent ppo --agent greedy --deals test --count 1000
    """
    from yukon_agents.evaluation.bulk import Job, run_job
    from yukon_agents.evaluation.deal_list import usual_count
    from yukon_agents.evaluation.report import evaluation_report
    from yukon_agents.evaluation.summary import evaluation_summary

    game, mode = game_and_mode(game, mode)
    with quiet_stdout():
        entrants = players.entrants(agent or ["greedy", "ppo"], game, mode)
        job = Job(game, mode, max_states, entrants, players.seed, winnable_only)
        tally = run_job(job, source.listed(usual_count(game)), where.chosen(), out)
    summary = evaluation_summary(job, tally)
    if as_json:
        return print_json(summary)
    plain_console().print(evaluation_report(summary))
    if out:
        command = f"yukon replay --from {shlex.quote(str(out))} --to game.html"
        print(f"\nTo see a winnable deal that was lost: {printable(command)}")


def benchmark(
    *,
    game: Annotated[list[str] | None, Parameter(help="One game. All three by default.")] = None,
    agent: Agents = None,
    mode: Mode = "standard",
    count: Annotated[int | None, Parameter(help="How many test deals of each game.")] = None,
    full: Annotated[bool, Parameter(help="The deal counts of the published table.")] = False,
    players: PlayerOptions = USUAL_PLAYERS,
    max_states: MaxStates = CEILING_STATES,
    where: WorkerOptions = ALL_CORES,
    to: Annotated[Path, Parameter(help="The chart: .png, .svg or .pdf.")] = Path("benchmark.png"),
    rows: Annotated[
        Path | None, Parameter(help="A folder for each game's rows, to carry on after a break.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Play every built-in player on the same test deals, and draw a chart.

    Example: yukon benchmark --to benchmark.png
    """
    from yukon_agents.analysis.charts.benchmark import draw_benchmark
    from yukon_agents.analysis.charts.figure import require_chart_path
    from yukon_agents.evaluation.bulk import Job, run_job
    from yukon_agents.evaluation.deal_list import named_deals
    from yukon_agents.evaluation.report import evaluation_report
    from yukon_agents.evaluation.summary import FORMAT, evaluation_summary
    from yukon_agents.players.loading import FAIR_PLAYERS
    from yukon_agents.support.limits import FULL_BENCHMARK, QUICK_BENCHMARK
    from yukon_env.engine.games import GAMES

    counts, jobs, summaries = FULL_BENCHMARK if full else QUICK_BENCHMARK, [], []
    with quiet_stdout():
        for name, mode_name in dict.fromkeys(game_and_mode(one, mode) for one in game or GAMES):
            entrants = players.entrants(agent or list(FAIR_PLAYERS), name, mode_name)
            jobs.append(Job(name, mode_name, max_states, entrants, players.seed, name == "russian"))
        require_chart_path(to)
        for job in jobs:
            deals = named_deals("test", counts[job.game] if count is None else count)
            tally = run_job(job, deals, where.chosen(), rows and rows / f"{job.game}.jsonl")
            summaries.append(evaluation_summary(job, tally))
    draw_benchmark(summaries, to)
    if as_json:
        return print_json({"format": FORMAT, "chart": str(to), "games": summaries})
    for summary in summaries:
        plain_console().print(evaluation_report(summary), "")
    print(printable(f"Wrote {to}"))


def solve(
    *,
    game: Game = "russian",
    mode: Mode = "standard",
    source: DealOptions = NO_DEALS,
    max_states: MaxStates = SOLVE_STATES,
    without: Annotated[
        list[str] | None,
        Parameter(help="A pruning rule to switch off: deadlock, safe_moves, no_returns or all."),
    ] = None,
    where: WorkerOptions = ALL_CORES,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Decide which deals can be won with every card known. For one deal, show how.

    Example: yukon solve --game russian --deals 0:100000
    """
    from yukon_agents.evaluation.bulk import Job, rows_of, run_job
    from yukon_agents.evaluation.report import ceiling_sentence, solution_report
    from yukon_agents.evaluation.results import read_rows
    from yukon_agents.evaluation.summary import solve_summary

    job, deals = Job(*game_and_mode(game, mode), max_states, without=without or ()), source.listed()
    if len(deals) == 1 and not (out or as_json):
        return print(solution_report(next(rows_of(job, deals)), max_states))
    summary = solve_summary(job, run_job(job, deals, where.chosen(), out))
    if as_json:
        return print_json(summary)
    if out and len(deals) == 1:
        return print(solution_report(next(read_rows(out)), max_states))
    plain_console().print(f"{job.game.title()}, {job.mode} mode. {ceiling_sentence(summary)}")


def export(
    *,
    game: Game = "russian",
    agent: Annotated[str, Parameter(help=_PLAYERS)] = "ppo",
    mode: Mode = "standard",
    source: DealOptions = NO_DEALS,
    to: Annotated[Path | None, Parameter(help="A .npz file.")] = None,
    minari: Annotated[str | None, Parameter(help="A Minari id, such as alaska/ppo-v0.")] = None,
    reward: Annotated[str, Parameter(help="win or progress.")] = "win",
    players: PlayerOptions = USUAL_PLAYERS,
    max_states: MaxStates = CEILING_STATES,
    where: WorkerOptions = ALL_CORES,
    as_json: AsJson = False,
) -> None:
    """Save a player's games with observations, masks, actions and rewards.

    Example: yukon export --game alaska --agent solver --deals 0:1000 --to games.npz
    """
    from yukon_agents.analysis.datasets import export_games
    from yukon_agents.evaluation.bulk import Job

    game, mode = game_and_mode(game, mode)
    with quiet_stdout():
        job = Job(game, mode, max_states, players.entrants([agent], game, mode), players.seed)
        result = export_games(job, source.listed(), reward, where.chosen(), to, minari)
    if as_json:
        return print_json(result)
    print(
        printable(f"Wrote {result['games']:,} games, {result['steps']:,} steps, to {to or minari}")
    )
    if result["skipped"]:
        print(f"The solver found no win in {result['skipped']:,} deals, which are left out.")
