"""`evaluate`, `benchmark`, `solve`, `difficulty`, `export` and `plot`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

import yukon_agents as agents
from yukon_agents.cli.inspecting import table_of
from yukon_agents.cli.options import (
    ALL_CORES,
    NO_DEALS,
    OWN_RULES,
    USUAL_PLAYERS,
    AllowImport,
    AsJson,
    DealOptions,
    FilesGame,
    FilesMode,
    Game,
    MaxStates,
    Mode,
    Out,
    PlayerOptions,
    RuleOptions,
    WorkerOptions,
    keywords,
    named_players,
    print_json,
    print_result,
    quiet_stdout,
    whole,
)
from yukon_agents.support.console import printable, shell_word
from yukon_agents.support.limits import CEILING_STATES, SOLVE_STATES

if TYPE_CHECKING:
    from yukon_env import Position
    from yukon_env.solver import Solution

_PLAYERS = (
    "random, greedy, ppo, ppo-graph, search, planner, solver, a run, module:name, "
    "or a file of games."
)
IncludeHelped = Annotated[
    bool, Parameter(help="Count a person's games that had an undo, a hint or the agent's help.")
]
_LUCK = "Also give each win rate with the luck taken out."
Agents = Annotated[
    list[str] | None,
    Parameter(help=f"{_PLAYERS} Repeat it for more players. NAME=A,B,C is seeds of one method."),
]


def evaluate(
    *,
    game: FilesGame = None,
    agent: Agents = None,
    mode: FilesMode = None,
    rules: RuleOptions = OWN_RULES,
    source: DealOptions = NO_DEALS,
    players: PlayerOptions = USUAL_PLAYERS,
    resign: Annotated[
        float | None, Parameter(help="Give up a game when it is surely lost, or below this chance.")
    ] = None,
    max_states: MaxStates = CEILING_STATES,
    winnable_only: Annotated[
        bool, Parameter(help="Count deals proved lost as lost, without playing them.")
    ] = False,
    luck: Annotated[bool, Parameter(help=_LUCK)] = False,
    illegal: Annotated[
        str | None, Parameter(help="What your player's illegal move does: raise, or lose its game.")
    ] = None,
    repeatable: Annotated[
        bool | None,
        Parameter(negative="--no-repeatable", help="Whether it may replay a game of --out."),
    ] = None,
    include_helped: IncludeHelped = False,
    batch: Annotated[int | None, whole("Games played side by side.")] = None,
    where: WorkerOptions = ALL_CORES,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Play each deal once, and compare the players with the solver's ceiling.

    Example: yukon evaluate --game alaska --agent ppo --agent greedy --deals test --count 1000
    """
    with quiet_stdout():
        report = agents.evaluate(
            named_players(agent) if agent else None,
            game=game,
            mode=mode,
            resign=resign,
            max_states=max_states,
            winnable_only=winnable_only,
            luck=luck,
            illegal=illegal,
            repeatable=repeatable,
            include_helped=include_helped,
            batch=batch,
            out=out,
            **keywords(rules, source, players, where),
        )
    print_result(report, as_json)
    if out and not as_json:
        command = f"yukon replay --from {shell_word(out)} --to game.html"
        print(f"\nTo see a winnable deal that was lost: {printable(command)}")


def verify(
    file: Annotated[Path, Parameter(help="A .jsonl file of rows.")],
    /,
    *,
    game: FilesGame = None,
    mode: FilesMode = None,
    rules: RuleOptions = OWN_RULES,
    max_states: Annotated[int | None, whole("The solver's limit. By default the file's.")] = None,
    where: WorkerOptions = ALL_CORES,
    as_json: AsJson = False,
) -> int:
    """Check anyone's file of games, without running their code. Status 1 if something is wrong.

    Example: yukon verify games.jsonl
    """
    result = agents.verify(
        file, game=game, mode=mode, max_states=max_states, **keywords(rules, where)
    )
    print_result(result, as_json)
    return 0 if result.ok else 1


def benchmark(
    *,
    game: Annotated[list[str] | None, Parameter(help="One game. All three by default.")] = None,
    agent: Agents = None,
    mode: Mode = "standard",
    rules: RuleOptions = OWN_RULES,
    count: Annotated[int | None, whole("How many test deals of each game.")] = None,
    full: Annotated[bool, Parameter(help="The deal counts of the published table.")] = False,
    luck: Annotated[
        bool | None, Parameter(negative="--no-luck", help=f"{_LUCK} By default, except in Russian.")
    ] = None,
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
    options = keywords(rules, players, where, luck=luck)
    options |= {k: v for k, v in (("game", game), ("players", agent and named_players(agent))) if v}
    with quiet_stdout():
        reports = agents.benchmark(
            mode=mode, count=count, full=full, max_states=max_states, to=to, rows=rows, **options
        )
    if as_json:
        games = [report.to_dict() for report in reports.values()]
        return print_json({"format": games[0]["format"], "chart": str(to), "games": games})
    for report in reports.values():
        print_result(report, as_json=False)
        print()
    print(printable(f"Wrote {to}"))


def _print_solution(name: object, position: "Position", solution: "Solution", limit: int) -> None:
    verdict = {
        "won": f"won in {len(solution.moves)} moves",
        "lost": "lost, whatever is played",
        "unknown": f"unknown at the limit of {limit:,} positions (--max-states)",
    }[solution.verdict]
    print(table_of(position.layout()))
    print(
        f"{position.game.title()}, deal {name}: {verdict}. Positions searched: {solution.states:,}."
    )
    moves = [f"{number:4}. {move}" for number, move in enumerate(solution.moves, start=1)]
    for start in range(0, len(moves), 7):
        print("".join(moves[start : start + 7]))


def solve(
    *,
    game: Game = "russian",
    mode: Mode = "standard",
    rules: RuleOptions = OWN_RULES,
    source: DealOptions = NO_DEALS,
    max_states: MaxStates = SOLVE_STATES,
    without: Annotated[
        list[str] | None,
        Parameter(help="A rule to switch off: deadlock, safe_moves, no_returns, twins or all."),
    ] = None,
    where: WorkerOptions = ALL_CORES,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Decide which deals can be won with every card known. For one deal, show how.

    Example: yukon solve --game russian --deals 0:100000
    """
    from yukon_env import positions, solver
    from yukon_env.deal_lists import deal_list

    deals, off = deal_list(source.source(), source.count), without or ()
    if len(deals) > 1 or out or as_json:
        options = keywords(rules, where)
        verdicts = agents.solve(
            deals, game=game, mode=mode, max_states=max_states, without=off, out=out, **options
        )
        if len(deals) > 1 or as_json:
            return print_result(verdicts, as_json)
    [name], [position] = deals, positions(game, deals, mode=mode, **keywords(rules))
    _print_solution(name, position, solver.solve(position, max_states, without=off), max_states)


def difficulty(
    *,
    game: Game = "russian",
    mode: Mode = "standard",
    rules: RuleOptions = OWN_RULES,
    source: DealOptions = NO_DEALS,
    agent: Annotated[str, Parameter(help="The policy: ppo, a run or a checkpoint.")] = "ppo",
    games: Annotated[int, whole("How many times to play each deal.")] = 20,
    seed: Annotated[int, whole("Seeds the policy's choices.")] = 0,
    allow_import: AllowImport = False,
    max_states: MaxStates = CEILING_STATES,
    where: WorkerOptions = ALL_CORES,
    to: Annotated[Path | None, Parameter(help="A .jsonl file with a row for each deal.")] = None,
    as_json: AsJson = False,
) -> None:
    """Rate each deal by how often a policy that samples its moves wins it.

    Example: yukon difficulty --game alaska --deals 0:1000 --to rated.jsonl
    """
    options = keywords(rules, source, where, allow_import=allow_import, max_states=max_states)
    with quiet_stdout():
        result = agents.difficulty(
            game=game, mode=mode, agent=agent, games=games, seed=seed, to=to, **options
        )
    print_result(result, as_json)


def export(
    *,
    game: FilesGame = None,
    agent: Annotated[str, Parameter(name=("--agent", "--from"), help=_PLAYERS)] = "ppo",
    mode: FilesMode = None,
    rules: RuleOptions = OWN_RULES,
    source: DealOptions = NO_DEALS,
    to: Annotated[Path | None, Parameter(help="A .npz file.")] = None,
    minari: Annotated[str | None, Parameter(help="A Minari id, such as alaska/ppo-v0.")] = None,
    reward: Annotated[str, Parameter(help="win or progress.")] = "win",
    labels: Annotated[
        bool, Parameter(help="Add each step's true position and winning moves.")
    ] = False,
    include_helped: IncludeHelped = False,
    players: PlayerOptions = USUAL_PLAYERS,
    max_states: MaxStates = CEILING_STATES,
    where: WorkerOptions = ALL_CORES,
    as_json: AsJson = False,
) -> None:
    """Save a player's games with observations, masks, actions and rewards.

    Example: yukon export --game alaska --agent solver --deals 0:1000 --to games.npz
    """
    options = keywords(
        rules,
        source,
        players,
        where,
        reward=reward,
        labels=labels,
        include_helped=include_helped,
        max_states=max_states,
    )
    with quiet_stdout():
        result = agents.export(agent, game=game, mode=mode, to=to, minari=minari, **options)
    if as_json:
        return print_json(result.to_dict())
    print(printable(f"Wrote {result.games:,} games, {result.steps:,} steps, to {to or minari}"))
    if result.skipped:
        print(f"{result.skipped:,} deals with no solution, or with no move made, are left out.")


def plot(
    *runs: Annotated[
        Path, Parameter(help="Run folders, or .csv files. Seeds of one recipe form a band.")
    ],
    to: Annotated[Path, Parameter(help="A .png, .svg or .pdf file.")] = Path("curves.png"),
    x: Annotated[Literal["steps", "minutes"], Parameter(help="The horizontal axis.")] = "steps",
) -> None:
    """Draw learning curves.

    Example: yukon plot runs/* --to curves.png
    """
    agents.plot(*runs, to=to, x=x)
    print(printable(f"Wrote {to}"))
