"""`evaluate` and `solve`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, Unpack

from yukon_agents.evaluation.bulk import run_job
from yukon_agents.evaluation.earlier_files import as_begun
from yukon_agents.evaluation.job import Job
from yukon_agents.evaluation.report import Report, Verdicts
from yukon_agents.evaluation.summary import Methods
from yukon_agents.evaluation.workers import Workers
from yukon_agents.players.loading import Normalizer, PlayerFinder, PlayerSource, PlayerSpec
from yukon_agents.storage.files import PathLike, as_path
from yukon_agents.storage.results import exact_position
from yukon_agents.support.limits import CEILING_STATES, SOLVE_STATES, USUAL_DEALS
from yukon_env.deal_lists import DealList, Deals, deal_list, rules_for
from yukon_env.engine import HouseRules, Rules
from yukon_env.errors import InputError, quoted, warn
from yukon_env.position import Position
from yukon_env.text import DealName, span_of

Players: TypeAlias = (
    "PlayerSource | Sequence[PlayerSource] | Mapping[str, PlayerSource | Sequence[PlayerSource]]"
)


def chosen_deals(
    deals: Deals | None, file: PathLike | None, count: int | None, usual: int | None = None
) -> DealList:
    """With a `usual` count, no deals at all means that many `test` deals."""
    if deals is None and file is None and usual:
        return deal_list("test", usual if count is None else count)
    if (deals is None) == (file is None):
        raise InputError("give the deals with either --deals or --file")
    return deal_list(as_path("file", file) if deals is None else deals, count)


def deals_for(
    players: Sequence[PlayerSpec],
    rules: Rules,
    deals: Deals | None,
    file: PathLike | None,
    count: int | None,
    usual: int | None = None,
) -> DealList:
    """With recorded players, only the deals that they all played; by default, all of those."""
    recordings = [player.recording for player in players if player.recording]
    if not recordings:
        return chosen_deals(deals, file, count, usual).played_as(rules)
    wanted = None if deals is file is None else chosen_deals(deals, file, count).names
    items: list[DealName | Position] = []
    for opening, (name, _, _) in recordings[0].items():
        is_wanted = wanted is None or wanted.index(name) is not None
        if is_wanted and all(opening in games for games in recordings):
            position, span = exact_position(rules, opening), span_of(name)
            is_named = span is not None and not span.is_given
            if is_named and Position.deal(deal=name, **rules.options()) != position:
                raise InputError(f"the position that is recorded for deal {name} is not that deal")
            items.append(name if is_named else position)
    if not items:
        raise InputError("none of these deals was played by every recorded player")
    return deal_list(items, None if wanted else count)


def _listed(sources: object) -> list[PlayerSource]:
    listed: list[Any] = list(sources) if isinstance(sources, list | tuple) else [sources]
    if not listed:
        raise InputError("a list of players is empty")
    return listed


def find_players(players: Players, finder: PlayerFinder) -> tuple[list[PlayerSpec], Methods]:
    specs: list[PlayerSpec] = []
    methods: dict[str, list[int]] = {}
    named = (
        players.items() if isinstance(players, Mapping) else [(None, p) for p in _listed(players)]
    )
    for name, sources in named:
        if not isinstance(name, str | None) or (name is None and isinstance(sources, list | tuple)):
            raise InputError(f"name each method in a dict, such as {{'mine': {quoted(sources)}}}")
        seeds = [finder.find(source) for source in _listed(sources)]
        name = name or seeds[0].name
        if name in methods:
            raise InputError(f"player {quoted(name)} is listed twice")
        if len({seed.is_solver for seed in seeds}) > 1:
            raise InputError(f"{quoted(name)} mixes the solver with fair players")
        methods[name] = list(range(len(specs), len(specs) + len(seeds)))
        for index, seed in enumerate(seeds):
            # A name that the user chose says nothing of which built-in player it stands for.
            identity = seed.identity or (seed.name if seed.name != name else "")
            label = f"{name}/{index}" if len(seeds) > 1 else name
            specs.append(seed._replace(name=label, identity=identity))
    if not specs:
        raise InputError("a list of players is empty")
    if finder.effort is not None and all(spec.effort is None for spec in specs):
        warn("effort has no effect, as none of these players searches")
    return specs, methods


def _out(out: PathLike | None) -> Path | None:
    return None if out is None else as_path("out", out)


def evaluate(
    players: "Players | None" = None,
    *,
    game: str | None = None,
    mode: str | None = None,
    deals: Deals | None = None,
    count: int | None = None,
    file: PathLike | None = None,
    agent: "Players | None" = None,
    seed: int = 0,
    effort: int | None = None,
    resign: float | None = None,
    max_states: int = CEILING_STATES,
    winnable_only: bool = False,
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
            row. A file from `play` is a player too, and limits the deals to those that it holds.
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
        allow_pickle: Let it load a `.zip` or a saved normaliser, which can run any code.
        allow_import: Let a run import the policy class that it names.
        normalizer: The `VecNormalize` that a model trained under, or its file.
        include_helped: Count a person's games that had an undo, a hint or the agent's help.
        batch: How many games are played side by side. By default 2,048 if a player is a model or
            has an `act` of your own, and otherwise as many as take a moment.
        workers: Processes to use. By default all cores, or this process if a player is in memory.
        cluster: The address of a Dask scheduler, to use in place of local processes.
        out: A `.jsonl` file for a row of each game. The same call carries on with it.
        **house_rules: `empty_column`, `foundation_returns` and `face_down`.
    """
    if players is not None and agent is not None:
        raise InputError("give the players once, not also as agent")
    rules, deals = rules_for(deals, count, game, mode, **house_rules)
    finder = PlayerFinder(rules, effort, allow_pickle, allow_import, normalizer, include_helped)
    given = next((each for each in (players, agent) if each is not None), ["greedy", "ppo"])
    specs, methods = find_players(given, finder)
    job = Job(rules, max_states, specs, seed, bool(winnable_only), resign=resign, batch=batch)
    listed = deals_for(specs, rules, deals, file, count, USUAL_DEALS[rules.game])
    job = as_begun(_out(out), job, listed)
    outcomes = run_job(job, listed, Workers(workers, cluster), _out(out))
    return Report(job, methods, listed.names, outcomes)


def solve(
    deals: Deals | None = None,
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
    return Verdicts(job, listed.names, run_job(job, listed, Workers(workers, cluster), _out(out)))
