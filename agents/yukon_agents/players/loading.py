"""From whatever names a player to the player."""

import contextlib
import copy
import inspect
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, Unpack

import numpy as np

from yukon_agents.networks import SHIPPED, find_checkpoint, network_of
from yukon_agents.networks.custom import CustomNetwork
from yukon_agents.networks.planner import PlannerNetwork
from yukon_agents.players import outside, planner, search
from yukon_agents.players.base import BuiltInPlayer, Player
from yukon_agents.players.greedy import GreedyPlayer
from yukon_agents.players.ppo import PolicyPlayer
from yukon_agents.players.random import RandomPlayer
from yukon_agents.players.recorded import SOLVER, Recording, read_recordings
from yukon_agents.players.text import TextPlayer
from yukon_agents.storage.checkpoint import Checkpoint
from yukon_agents.storage.files import PathLike
from yukon_agents.storage.parts import StoredRun, UserCode
from yukon_agents.support.user_code import import_named, is_import_name
from yukon_env.compiled import Array, stream_of
from yukon_env.encodings import checked_masks, checked_observations
from yukon_env.engine import HouseRules, Rules, rules_of
from yukon_env.errors import InputError, as_array, one_of, unknown

if TYPE_CHECKING:
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.vec_env import VecNormalize

FAIR_PLAYERS = ("random", "greedy", "ppo", "search", "planner", "ppo-graph")

PlayerSource: TypeAlias = "PathLike | Player | type[Player] | outside.ChooseAction | MaskablePPO"
Normalizer: TypeAlias = "PathLike | VecNormalize | None"


class PlayerSpec(NamedTuple):
    """A named player, in a form that can be sent to a worker."""

    name: str
    make: Callable[[], Player] | None  # None for the solver and for recordings
    identity: str = ""  # changes when the name is known to stand for another player
    effort: int | None = None
    takes_batches: bool = False  # whether it is the user's, and pays for each call of `act`
    in_memory: bool = False  # whether it exists only in this process
    recording: Recording | None = None
    is_retired: bool = False  # whether it stands for an earlier release's, which cannot play
    is_users: bool = False  # whether it runs the user's code
    is_text: bool = False  # whether it is a `TextPlayer`
    illegal_loses: bool = False
    repeatable: bool = True

    @property
    def is_solver(self) -> bool:
        return self.make is None and self.recording is None

    @property
    def sees_every_card(self) -> bool:
        return self.recording.agent == SOLVER if self.recording else self.is_solver

    def on_terms(self, illegal: str | None, repeatable: bool | None) -> "PlayerSpec":
        """With what the user asked for, in place of the player's own defaults."""
        loses = self.illegal_loses
        if illegal is not None:
            loses = one_of("illegal", illegal, ("raise", "lose")) == "lose"
        repeats = self.repeatable if repeatable is None or not self.is_users else bool(repeatable)
        return self._replace(illegal_loses=loses, repeatable=repeats)


def built_in(name: str, player: BuiltInPlayer, identity: str = "") -> PlayerSpec:
    in_torch = isinstance(getattr(player, "network", None), CustomNetwork)
    make = partial(copy.copy, player)
    return PlayerSpec(name, make, identity, player.effort, in_torch, in_torch)


def trained_player(
    checkpoint: Checkpoint, rules: Rules, effort: int | None, user_code: UserCode
) -> BuiltInPlayer:
    network = network_of(checkpoint, rules, user_code)
    if isinstance(network, PlannerNetwork):
        return planner.PlannerPlayer(network, planner.DEFAULT_EFFORT if effort is None else effort)
    return PolicyPlayer(network)


def recorded_file(source: object) -> tuple[Path, str | None] | None:
    """The file that `games.jsonl` or `games.jsonl:ppo` names, and the player in it."""
    text = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
    match = re.fullmatch(r"(.*?\.jsonl)(?::(.+))?", text, re.IGNORECASE | re.DOTALL)
    return match and (Path(match[1]), match[2])


def _itself(player: Player) -> Player:
    return player


@dataclass(frozen=True)
class PlayerFinder:
    """The options that loading any player may need."""

    rules: Rules
    effort: int | None = None
    allow_pickle: bool = False
    allow_import: bool = False
    normalizer: Normalizer = None
    include_helped: bool = False

    def find(self, source: PlayerSource) -> PlayerSpec:
        if not isinstance(source, str | os.PathLike):
            name = getattr(source, "__name__", type(source).__name__)
            return self._users(name, partial(_itself, self._wrapped(source, name)), in_memory=True)
        name = os.fspath(source)
        known, path = name.strip().lower() if isinstance(source, str) else "", Path(name)
        if known == SOLVER:
            return PlayerSpec(known, None)
        if known in ("random", "greedy"):
            return built_in(
                known, (RandomPlayer if known == "random" else GreedyPlayer)(self.rules)
            )
        if known == "search":
            effort = search.DEFAULT_EFFORT if self.effort is None else self.effort
            return built_in(known, search.SearchPlayer(self.rules, effort))
        if recorded_file(source):
            first, *others = self.recorded(source)
            if others:
                raise InputError(f"{name} holds several players; name one, such as {first.name}")
            return first
        if is_import_name(name) and not path.exists():
            spec = self._users(name, partial(self._imported, name))
            return spec._replace(identity=outside.module_digest(name))
        if path.suffix.lower() == ".zip" and path.is_file():
            outside.require_pickle_consent(path, self.allow_pickle)
            digest = outside.file_digest(path)
            return self._users(name, partial(self._unpickled, path, digest))._replace(
                identity=digest
            )
        is_shipped = known.partition("-")[0] in SHIPPED
        if not (is_shipped or (name and path.exists()) or path.suffix or len(path.parts) > 1):
            raise unknown("player", name, (*FAIR_PLAYERS, SOLVER))
        return self._trained(source, known if known in SHIPPED else name)

    def recorded(self, source: Any) -> list[PlayerSpec]:
        """The players of a `recorded_file`. If there are several, each has the file's name too."""
        file, name = recorded_file(source), os.fspath(source)
        assert file is not None
        held = read_recordings(file[0], self.rules, self.include_helped)
        if not (found := [each for each in held if file[1] in (None, each.agent)]):
            raise unknown(f"player of {file[0]}", file[1], [each.agent for each in held])
        return [
            PlayerSpec(f"{name}:{each.agent}" if len(found) > 1 else name, None, recording=each)
            for each in found
        ]

    def _trained(self, source: PathLike, name: str) -> PlayerSpec:
        checkpoint = find_checkpoint(source, self.rules)
        if name not in SHIPPED and Path(source).exists():
            checkpoint.require_for(self.rules)
        user_code = UserCode.allowing(self.allow_import)
        if isinstance(source, StoredRun):
            user_code |= source.user_code
        player = trained_player(checkpoint, self.rules, self.effort, user_code)
        return built_in(name, player, checkpoint.identity())

    def _users(self, name: str, make: Callable[[], Player], in_memory: bool = False) -> PlayerSpec:
        takes_batches = not isinstance(player := make(), outside.FunctionPlayer)
        spec = PlayerSpec(name, make, "", None, takes_batches, in_memory, is_users=True)
        if isinstance(player, TextPlayer):
            return spec._replace(is_text=True, illegal_loses=True, repeatable=False)
        return spec

    def _wrapped(self, source: object, name: str) -> Player:
        if not outside.is_model(source):
            player = outside.users_player(source, name)
            inner = vars(player).get("_player") if isinstance(player, LoadedPlayer) else player
            return inner.under(self.rules) if isinstance(inner, TextPlayer) else player
        normalizer = self.normalizer
        if isinstance(normalizer, str | os.PathLike):
            outside.require_pickle_consent(Path(normalizer), self.allow_pickle)
            normalizer = outside.unpickle_normalizer(Path(normalizer))
        return outside.ModelPlayer(source, name, self.rules, normalizer)

    def _imported(self, name: str) -> Player:
        return self._wrapped(import_named(name), name)

    def _unpickled(self, path: Path, digest: str) -> Player:
        return self._wrapped(outside.unpickle_model(path, digest), str(path))


class LoadedPlayer:
    """A `Player` that can also be called on one game. `load_player` makes one from any source.

    Masks may be of any numeric type. The player behind it always gets booleans.
    """

    def __init__(self, player: Player) -> None:
        self._player = player

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._player, name)

    def reset(self, games: int = 1, seed: int = 0) -> None:
        """Forget everything, as `games` new games begin."""
        stream_of(seed)
        self._player.reset(games, seed)

    def act(self, observations: Array, masks: Array, games: Array) -> Array:
        """An action for each row, as in `Player.act`."""
        seen = checked_observations(observations)
        return np.asarray(
            self._player.act(seen, checked_masks(masks, len(seen)), as_array("games", games))
        )

    def __call__(self, observation: Array, mask: Array) -> int:
        """The action for one observation, of shape (163,), and its mask, (417,)."""
        return int(self.act(observation, mask, np.zeros(1, np.int64))[0].__index__())


def load_player(
    name: PlayerSource,
    game: str,
    *,
    mode: str = "standard",
    seed: int = 0,
    effort: int | None = None,
    allow_pickle: bool = False,
    allow_import: bool = False,
    normalizer: Normalizer = None,
    **house_rules: Unpack[HouseRules],
) -> LoadedPlayer:
    """A fresh fair player, which shares no state with any other.

    Args:
        name: A built-in name, a run, a checkpoint, `module:name`, a `.zip`, or a function, object
            or model in memory.
        game: `russian`, `alaska` or `yukon`.
        mode: `standard`, `thoughtful` or `open`.
        seed: For the player's random choices.
        effort: Positions that `search` and `planner` look at for each turned card.
        allow_pickle: Let it load a `.zip` or a saved normaliser, which can run any code.
        allow_import: Let a run import the policy class that it names.
        normalizer: The `VecNormalize` that a model trained under, or its file.
        **house_rules: `empty_column`, `foundation_returns` and `face_down`.
    """
    rules = rules_of(game, mode, **house_rules)
    spec = PlayerFinder(rules, effort, allow_pickle, allow_import, normalizer).find(name)
    if spec.recording:
        raise InputError(f"{spec.name} holds finished games, and cannot choose a move")
    if spec.make is None:
        raise InputError("the solver needs every card; use yukon_env.solver.solve on a Position")
    player = spec.make()
    if not (
        isinstance(player, BuiltInPlayer | outside.ModelPlayer | TextPlayer)
        or inspect.isclass(name)
    ):
        player = copy.copy(player)
        with contextlib.suppress(TypeError, RuntimeError):  # It holds a file, a lock or the like.
            player = copy.deepcopy(player)
    loaded = LoadedPlayer(player)
    loaded.reset(1, seed)
    return loaded
