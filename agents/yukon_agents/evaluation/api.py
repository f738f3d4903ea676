"""`evaluate` and `solve`."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from yukon_agents.evaluation.bulk import run_job
from yukon_agents.evaluation.choosing import (
    Players,
    chosen_deals,
    chosen_rules,
    deals_for,
    find_players,
    luck_plans,
)
from yukon_agents.evaluation.earlier_files import as_begun
from yukon_agents.evaluation.job import Job
from yukon_agents.evaluation.report import Report, Verdicts
from yukon_agents.evaluation.workers import Workers
from yukon_agents.players.loading import Normalizer, PlayerFinder
from yukon_agents.storage.files import PathLike, as_path
from yukon_agents.support.limits import CEILING_STATES, SOLVE_STATES, USUAL_DEALS
from yukon_env.deal_lists import DealSource, rules_for
from yukon_env.engine import HouseRules
from yukon_env.errors import InputError


def _out(out: PathLike | None) -> Path | None:
    return None if out is None else as_path("out", out)


def evaluate(
    players: "Players | None" = None,
    *,
    game: str | None = None,
    mode: str | None = None,
    deals: DealSource | None = None,
    count: int | None = None,
    file: PathLike | None = None,
    agent: "Players | None" = None,
    seed: int = 0,
    effort: int | None = None,
    resign: float | None = None,
    max_states: int = CEILING_STATES,
    winnable_only: bool = False,
    luck: bool = False,
    illegal: str | None = None,
    repeatable: bool | None = None,
    allow_pickle: bool = False,
    allow_import: bool = False,
    normalizer: Normalizer = None,
    include_helped: bool = False,
    batch: int | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    out: PathLike | None = None,
    **house_rules: Unpack[HouseRules],
) -> Report:
    """Play every deal once with each player, beside the solver's ceiling.

    Args:
        players: Built-in names, runs, checkpoints, models, functions or `Player` objects. A dict
            also names them, and a list inside it is several seeds of one method, which form one
            row. A file of games gives its players and its rules, and limits the deals to its own.
            By default, `greedy` and `ppo`.
        game: `russian`, `alaska` or `yukon`. With no rules named, those of the `Position`s in
            `deals` apply, or else those of standard Russian.
        mode: `standard`, `thoughtful` or `open`.
        deals: A name such as `"validation"` or `"0:1000"`, a deal file, or a list of deal numbers,
            names and positions. By default, 20,000 `test` deals in Russian and 2,000 otherwise.
        count: Keep only this many deals.
        file: A deal file, in place of `deals`.
        agent: Another name for `players`, as on the command line.
        seed: For the players' random choices.
        effort: Positions that `search` and `planner` look at for each turned card.
        resign: Fair players give up a game that is surely lost, or whose estimated chance falls
            below this. Such a game counts as lost.
        max_states: The solver's limit for each deal.
        winnable_only: Count deals proved lost as lost, without playing them.
        luck: Add a second estimate of each win rate, with the luck of the cards taken out.
        illegal: What an illegal or unreadable move of your player does: `raise`, or `lose` its
            game. With `lose`, action 416 resigns. By default `raise`, except for a `TextPlayer`.
        repeatable: If false, your player is never asked to play a game of `out` again, which is
            how a changed player is noticed. By default true, but false for a `TextPlayer`.
        allow_pickle: Let it load a `.zip` or a saved normaliser, which can run any code.
        allow_import: Let a run import the policy class that it names.
        normalizer: The `VecNormalize` that a model trained under, or its file.
        include_helped: Count a person's games that had an undo, a hint or the agent's help.
        batch: How many games are played side by side. By default 2,048 if a player is a model or
            has an `act` of your own, and otherwise as many as take a moment.
        workers: Processes to use. By default all cores, or this process if a player is in memory.
        cluster: The address of a Dask scheduler, to use in place of local processes.
        out: A `.jsonl` file for a row of each game. The same call carries on with it, also with
            a larger `count`.
        **house_rules: `empty_column`, `foundation_returns` and `face_down`.
    """
    if players is not None and agent is not None:
        raise InputError("give the players once, not also as agent")
    given = next((each for each in (players, agent) if each is not None), ["greedy", "ppo"])
    rules, deals = chosen_rules(given, deals, count, game, mode, **house_rules)
    finder = PlayerFinder(rules, effort, allow_pickle, allow_import, normalizer, include_helped)
    specs, methods = find_players(given, finder)
    specs = [spec.on_terms(illegal, repeatable) for spec in specs]
    job = Job(rules, max_states, specs, seed, bool(winnable_only), resign=resign, batch=batch)
    listed = deals_for(specs, rules, deals, file, count, USUAL_DEALS[rules.game])
    if luck:
        is_named = not (deals is file is None)
        plans = luck_plans(rules, specs, listed, job.winnable_only, is_named)
        job = dataclasses.replace(job, luck=plans)
    job = as_begun(_out(out), job, listed)
    outcomes = run_job(job, listed, Workers(workers, cluster), _out(out))
    return Report(job, methods, listed, outcomes)


def solve(
    deals: DealSource | None = None,
    *,
    game: str | None = None,
    mode: str | None = None,
    count: int | None = None,
    file: PathLike | None = None,
    max_states: int = SOLVE_STATES,
    without: Sequence[str] = (),
    workers: int | None = None,
    cluster: str | None = None,
    out: PathLike | None = None,
    **house_rules: Unpack[HouseRules],
) -> Verdicts:
    """Decide which of many deals can be won with every card known.

    For the moves of one position, use `yukon_env.solver.solve`.

    Args:
        deals: A name such as `"0:1000"`, a deal file, or a list of numbers, names and positions.
        game: `russian`, `alaska` or `yukon`. With no rules named, those of the `Position`s in
            `deals` apply, or else those of standard Russian.
        mode: `standard`, `thoughtful` or `open`.
        count: Keep only this many deals.
        file: A deal file, in place of `deals`.
        max_states: Give up on a deal, as `unknown`, after entering this many positions.
        without: Pruning rules to switch off.
        workers: Processes to use. All cores by default.
        cluster: The address of a Dask scheduler, to use in place of local processes.
        out: A `.jsonl` file for each deal's row, with its moves. The same call carries on with it.
        **house_rules: `empty_column`, `foundation_returns` and `face_down`.
    """
    rules, deals = rules_for(deals, count, game, mode, **house_rules)
    job = Job(rules, max_states, without=without)
    listed = chosen_deals(deals, file, count).played_as(rules)
    job = as_begun(_out(out), job, listed)
    return Verdicts(job, listed, run_job(job, listed, Workers(workers, cluster), _out(out)))
