"""From a player's name to the player."""

import copy
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from yukon_agents.players import planner, search
from yukon_agents.players.base import BuiltInPlayer, Player
from yukon_agents.players.outside import import_player, unpickle_player
from yukon_agents.players.ppo import PPOPlayer
from yukon_agents.players.simple import GreedyPlayer, RandomPlayer
from yukon_agents.storage.checkpoint import Checkpoint, load_checkpoint, under
from yukon_env.engine.games import GAMES, MODES, game_number, mode_number
from yukon_env.errors import InputError, quoted, unknown

FAIR_PLAYERS = ("random", "greedy", "ppo", "search", "planner")


class Entrant(NamedTuple):
    """A named player, in a form that can be sent to a worker."""

    name: str
    make: Callable[[], Player] | None  # None for the solver, which is given the position instead
    identity: str = ""  # changes if the same name could play differently
    effort: int | None = None


def shipped_path(player: str, game: str) -> Path:
    return Path(__file__).parents[1] / "weights" / f"{player}-{game}.safetensors"


def built_in(name: str, player: BuiltInPlayer, identity: str = "") -> Entrant:
    return Entrant(name, partial(copy.copy, player), identity, getattr(player, "effort", None))


def trained_player(checkpoint: Checkpoint, source: Path | str, effort: int | None) -> BuiltInPlayer:
    game, network = checkpoint.about["game"], checkpoint.about["network"]
    weights = under("play", checkpoint.arrays)
    if network == "planner":
        effort = planner.DEFAULT_EFFORT if effort is None else effort
        return planner.PlannerPlayer(game, weights, source, effort)
    if network not in ("moves", "flat"):
        raise InputError(f"{source} holds an unknown kind of network, {quoted(network)}")
    return PPOPlayer(game, network, weights, source)


def _first(load: Callable[[str], tuple[Player, str]], name: str) -> Player:
    return load(name)[0]


def _checkpoint_path(path: Path) -> Path:
    if path.is_dir():
        return path / "best.safetensors"
    return path.with_suffix(".safetensors") if path.suffix == ".json" else path


def find_entrant(
    name: str, game: str, mode: str, effort: int | None = None, allow_pickle: bool = False
) -> Entrant:
    game, mode = GAMES[game_number(game)], MODES[mode_number(mode)]
    known = name.strip().lower()
    if known == "solver":
        return Entrant(known, None)
    if known in ("random", "greedy"):
        return built_in(known, (RandomPlayer if known == "random" else GreedyPlayer)(game))
    if known == "search":
        effort = search.DEFAULT_EFFORT if effort is None else effort
        return built_in(known, search.SearchPlayer(game, effort))
    if known in ("ppo", "planner"):
        name, path = known, shipped_path(known, game)
        checkpoint = load_checkpoint(path)
    elif re.fullmatch(r"[^\W\d][\w.]*:[\w.]+", name) and not Path(name).exists():
        return Entrant(name, partial(_first, import_player, name), import_player(name)[1])
    elif not name or not Path(name).exists():
        if Path(name).suffix or len(Path(name).parts) > 1:
            raise InputError(f"there is no run or checkpoint at {name}")
        raise unknown("player", name, (*FAIR_PLAYERS, "solver"))
    elif Path(name).suffix.lower() == ".zip":
        if not allow_pickle:
            raise InputError(
                f"loading {name} runs pickle, which can run any code; "
                "if you trust the file, add --allow-pickle"
            )
        return Entrant(name, partial(_first, unpickle_player, name), unpickle_player(name)[1])
    else:
        path = _checkpoint_path(Path(name))
        checkpoint = load_checkpoint(path)
        checkpoint.require_for(path, game, mode)
    return built_in(name, trained_player(checkpoint, path, effort), checkpoint.about["sha256"])


def load_player(
    name: str | Path,
    game: str,
    *,
    mode: str = "standard",
    seed: int = 0,
    effort: int | None = None,
    allow_pickle: bool = False,
) -> Any:
    """A fair player by name, run folder, checkpoint or `module:name`.

    Call it as `player(observation, mask)`, or use the batched `reset` and `act`.
    """
    entrant = find_entrant(str(name), game, mode, effort, allow_pickle)
    if entrant.make is None:
        raise InputError("the solver needs every card; use yukon_env.solver.solve on a Position")
    player = entrant.make()
    player.reset(1, seed)
    return player
