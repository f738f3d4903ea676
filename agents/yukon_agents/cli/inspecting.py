"""`show`, `replay` and `hint`."""

import itertools
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from yukon_agents.cli.options import (
    NO_DEALS,
    USUAL_PLAYERS,
    AsJson,
    DealOptions,
    Game,
    MaxStates,
    Mode,
    PlayerOptions,
    game_and_mode,
    print_json,
    quiet_stdout,
)
from yukon_agents.support.console import printable
from yukon_agents.support.limits import SOLVE_STATES


def show(
    *,
    source: DealOptions = NO_DEALS,
    game: Game = "russian",
    mode: Mode = "standard",
    as_json: AsJson = False,
) -> None:
    """Print positions as they were read: a table on a terminal, and a line each in a pipe.

    Example: yukon show --deals pysol:1
    """
    from yukon_env.render.text import as_text

    layouts = source.layouts(game_and_mode(game, mode)[1])
    # Held back until all is read, so that a bad line leaves no partial output.
    with tempfile.TemporaryFile("w+", encoding="utf-8") as held:
        for index, layout in enumerate(layouts):
            if as_json:
                held.write((",\n" if index else '{"positions": [\n') + f'  "{layout.text()}"')
            else:
                held.write((as_text(layout) if sys.stdout.isatty() else layout.text()) + "\n")
        held.write("\n]}\n" if as_json else "")
        held.seek(0)
        shutil.copyfileobj(held, sys.stdout)


def replay(
    *,
    to: Annotated[Path, Parameter(help="A .html or .gif file.")],
    game: Annotated[str | None, Parameter(help="russian (the default), alaska or yukon.")] = None,
    agent: Annotated[str | None, Parameter(help="Who plays; planner by default.")] = None,
    mode: Annotated[str | None, Parameter(help="standard, thoughtful or open.")] = None,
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
    from yukon_agents.analysis.replays import choosing, writing
    from yukon_agents.analysis.replays.analysis import analyse
    from yukon_agents.evaluation.bulk import Job
    from yukon_env.errors import InputError

    writing.require_replay_path(to)
    if saved:
        if source.file or source.count:
            raise InputError("with --from, choose the row by --deals and --agent")
        row = choosing.saved_game(saved, source.deals, {"game": game, "mode": mode, "agent": agent})
    else:
        game, mode = game_and_mode(game or "russian", mode or "standard")
        with quiet_stdout():
            entrants = players.entrants([agent or "planner"], game, mode)
            row = choosing.new_game(
                Job(game, mode, max_states, entrants, players.seed), source.listed()
            )
    story = analyse(row, max_states)
    writing.write_replay(story, to)
    if as_json:
        return print_json({"to": str(to), **story.findings()})
    print(*map(printable, (story.title, story.summary, f"Wrote {to}")), sep="\n")


def hint(
    *,
    game: Game = "russian",
    mode: Mode = "standard",
    source: DealOptions = NO_DEALS,
    effort: Annotated[int | None, Parameter(help="Positions to look at for each move.")] = None,
    as_json: AsJson = False,
) -> None:
    """Rank the moves of one position by the planner's chance of winning.

    Write ?? for each face-down card. Their names are never used, even if given.

    Example: yukon hint --game alaska --file my-game.txt
    """
    from yukon_agents.analysis.hints import Adviser
    from yukon_env.errors import InputError
    from yukon_env.render.text import as_text

    game, mode = game_and_mode(game, mode)
    layout, *others = itertools.islice(source.layouts(mode), 2)
    if others:
        raise InputError("hint takes one position, but more were given")
    advice = Adviser(game, effort).rank(layout)
    if as_json:
        moves = [{"move": move, "win_chance": chance} for move, chance in advice]
        return print_json({"position": layout.hidden().text(), "moves": moves})
    print(as_text(layout.hidden(), colour=sys.stdout.isatty()))
    print("Move  Chance of winning" if advice else "There is no legal move.")
    for move, chance in advice:
        print(f"{move}  {chance:6.1%}")
