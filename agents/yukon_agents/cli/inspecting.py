"""`play`, `show`, `replay` and `hint`."""

import itertools
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import yukon_agents as agents
from yukon_agents.cli.options import (
    NO_DEALS,
    OWN_RULES,
    USUAL_PLAYERS,
    AsJson,
    DealOptions,
    FilesGame,
    FilesMode,
    Game,
    MaxStates,
    Mode,
    PlayerOptions,
    RuleOptions,
    keywords,
    print_json,
    quiet_stdout,
    whole,
)
from yukon_agents.support.console import printable
from yukon_agents.support.limits import PLAY_FILE, PLAY_PORT, SOLVE_STATES

if TYPE_CHECKING:
    from yukon_env.engine import Layout


def table_of(layout: "Layout") -> str:
    from yukon_env.render import as_text

    return as_text(layout, colour=sys.stdout.isatty())


def play(
    *,
    game: Game = "russian",
    mode: Mode = "standard",
    rules: RuleOptions = OWN_RULES,
    source: DealOptions = NO_DEALS,
    winnable_only: Annotated[bool, Parameter(help="Deal only what can be won.")] = False,
    out: Annotated[Path, Parameter(help="The .jsonl file that keeps your games.")] = Path(
        PLAY_FILE
    ),
    port: Annotated[int, whole("On 127.0.0.1. With 0, any free one.")] = PLAY_PORT,
    browser: Annotated[bool, Parameter(negative="--no-browser", help="Open the page.")] = True,
) -> None:
    """Play in your browser, on the same deals as the agents. With no deals named, fresh ones.

    Example: yukon play --game alaska --deals validation --out my-games.jsonl
    """
    options = keywords(rules, source, winnable_only=winnable_only)
    agents.play(game=game, mode=mode, out=out, port=port, browser=browser, **options)


def show(
    *,
    source: DealOptions = NO_DEALS,
    game: Game = "russian",
    mode: Mode = "standard",
    rules: RuleOptions = OWN_RULES,
    as_json: AsJson = False,
) -> None:
    """Print positions as they were read: a table on a terminal, and a line each in a pipe.

    Example: yukon show --deals pysol:1
    """
    from yukon_env import positions

    listed = positions(game, source.source(), count=source.count, mode=mode, **keywords(rules))
    on_terminal = sys.stdout.isatty()
    for index, position in enumerate(listed):
        if as_json:
            print(",\n" if index else '{"positions": [\n', f' "{position}"', end="")
        else:
            print(table_of(position.layout()) if on_terminal else position)
    print("\n]}\n" if as_json else "", end="")


def replay(
    *,
    to: Annotated[Path, Parameter(help="A .html or .gif file.")],
    game: FilesGame = None,
    agent: Annotated[str | None, Parameter(help="Who plays; planner by default.")] = None,
    mode: FilesMode = None,
    rules: RuleOptions = OWN_RULES,
    source: DealOptions = NO_DEALS,
    saved: Annotated[
        Path | None, Parameter(name="--from", help="Rows saved by evaluate or solve.")
    ] = None,
    players: PlayerOptions = USUAL_PLAYERS,
    max_states: MaxStates = SOLVE_STATES,
    as_json: AsJson = False,
) -> None:
    """Write one game as a page or a GIF, and find the move that lost it.

    Of several games it takes the first that was lost though it could be won.

    Example: yukon replay --game alaska --agent ppo --deals 0:20 --to game.html
    """
    options = keywords(rules, source, players)
    with quiet_stdout():
        result = agents.replay(
            agent, game=game, mode=mode, saved=saved, to=to, max_states=max_states, **options
        )
    if as_json:
        return print_json({"to": str(to), **result.to_dict()})
    print(result, printable(f"Wrote {to}"), sep="\n")


def hint(
    *,
    game: Game = "russian",
    mode: Mode = "standard",
    rules: RuleOptions = OWN_RULES,
    source: DealOptions = NO_DEALS,
    effort: Annotated[int | None, whole("Positions to look at for each move.")] = None,
    as_json: AsJson = False,
) -> None:
    """Rank the moves of one position by the planner's chance of winning.

    Write ?? for each face-down card. Their names are never used, even if given.

    Example: yukon hint --game alaska --file my-game.txt
    """
    from yukon_env import InputError, positions

    listed = positions(game, source.source(), count=source.count, mode=mode, **keywords(rules))
    position, *others = itertools.islice(listed, 2)
    if others:
        raise InputError("hint takes one position, but more were given")
    hints = agents.hint(position, effort=effort)
    if as_json:
        return print_json({"position": position.to_text(hide=True), **hints.to_dict()})
    print(table_of(position.layout().hidden()))
    nothing = (
        "Every move leads in a circle." if position.legal_moves() else "There is no legal move."
    )
    print("Move  Chance of winning" if hints else nothing)
    for move, chance in hints:
        print(f"{move}  {chance:6.1%}")
