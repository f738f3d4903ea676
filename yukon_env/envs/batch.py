"""Games in progress, with every input checked before it reaches a kernel.

The single environment, the vector environment, the SB3 adapter and evaluation all hold a Batch.
"""

import inspect
import os
import secrets
import threading
from collections.abc import Callable, Mapping
from concurrent import futures
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium.error import ResetNeeded

from yukon_env.compiled import Array, stream_of
from yukon_env.deal_lists import Deals, deal_list, warn_of_other_rules
from yukon_env.encodings import OBSERVATION_SIZE, Views
from yukon_env.engine import (
    ACTIONS,
    GIVE_UP,
    LAST_DEAL,
    STATE,
    Layout,
    Rows,
    Rules,
    empty_pool,
    layout_of,
    layout_states,
    rules_of,
)
from yukon_env.envs import episode
from yukon_env.envs.episode import GIVEN, STEP_LIMIT, Autoreset, End
from yukon_env.errors import IllegalMoveError, InputError, as_array, one_of, quoted, whole_number
from yukon_env.position import Position, named_state
from yukon_env.position_batch import PositionBatch
from yukon_env.text import MOVE_NAMES, DealName, parse_deal, parse_position

MAX_GAMES = 2**20
MAX_THREADS = 256
_LONGEST_HISTORY = 2**16
_ONLY_GIVE_UP = (np.arange(ACTIONS) == GIVE_UP).astype(np.int8)
_step: Callable[..., None] = episode.step
BUSY = "another thread is using this environment; give each thread its own"


class Step(NamedTuple):
    observations: Array
    masks: Array
    rewards: Array
    ends: Array  # of `End`
    illegal: Array
    last_observations: Array  # with same-step autoreset, the final view of each game that ended


class Opening(NamedTuple):
    """A deal that was chosen for one game."""

    state: Array  # of one
    name: DealName


class Batch:
    def __init__(
        self,
        rules: Rules,
        size: int,
        *,
        reward: str = "win",
        repeats: str = "mask",
        illegal: str = "ignore",
        deals: Deals | None = None,
        max_episode_steps: int | None = None,
        autoreset: Autoreset = Autoreset.DISABLED,
        threads: int = 1,
    ) -> None:
        self.rules = rules
        self.size = whole_number("num_envs", size, 1, MAX_GAMES)
        self.strict = one_of("illegal", illegal, ("ignore", "raise")) == "raise"
        self.autoreset = int(autoreset)
        self.threads = min(whole_number("threads", threads, 1, MAX_THREADS), self.size)
        self.started = False
        self.lock = threading.Lock()
        self._helpers: tuple[int, futures.ThreadPoolExecutor] | None = None
        self._pool, self._pool_names = (
            (empty_pool(), []) if deals is None else deal_list(deals).played_as(rules).pool()
        )
        self._given_names: dict[int, DealName] = {}

        try:
            self.states = np.zeros(self.size, STATE)
            self.episodes = np.zeros(self.size, episode.episode_type(rules.max_moves))
            kept = self.size if autoreset == Autoreset.SAME_STEP else 0
            self._last_masks = np.zeros((kept, ACTIONS), np.int8)
            self.limit_steps(max_episode_steps)
        except MemoryError as error:
            raise MemoryError(f"no room for {self.size:,} games; lower num_envs") from error
        self.states["rules"] = rules.code
        self.episodes["face_down"], self.episodes["thoughtful"] = rules.face_down, rules.thoughtful
        self.episodes["shaped"] = one_of("reward", reward, ("win", "progress")) == "progress"
        self.episodes["masks_repeats"] = one_of("repeats", repeats, ("mask", "allow")) == "mask"
        self.seed_all(secrets.randbits(64))

    @classmethod
    def from_options(cls, game: str, size: int, **options: Any) -> Self:
        """Takes the rules among the other options, as the environments do."""
        names = options.keys() - inspect.signature(cls).parameters.keys()
        return cls(rules_of(game, **{name: options.pop(name) for name in names}), size, **options)

    def limit_steps(self, limit: int | None) -> None:
        """Before the first game only. As in Gymnasium, -1 asks for no further limit."""
        limit = STEP_LIMIT if limit in (None, -1) else limit
        self.step_limit = whole_number("max_episode_steps", limit, 1, 2**63 - 1)
        self.episodes["step_limit"] = self.step_limit
        # Rarely more than the first few keys of a row are written, so most pages stay unmapped.
        self.histories = np.zeros((self.size, min(self.step_limit, _LONGEST_HISTORY)), np.int64)

    def __getstate__(self) -> dict[str, Any]:
        histories = self.histories[:, : self.episodes["remembered"].max()]
        return {**self.__dict__, "_helpers": None, "lock": None, "histories": histories}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self.__dict__.update(saved, lock=threading.Lock())
        self.states, self.episodes = self.states.copy(), self.episodes.copy()
        self.limit_steps(self.step_limit)
        self.histories[:, : saved["histories"].shape[1]] = saved["histories"]

    def part(self, games: slice) -> Self:
        """Some of the games, in the same memory, for a thread of their own to step."""
        part = object.__new__(type(self))
        arrays = ("states", "episodes", "histories", "_last_masks")
        vars(part).update(vars(self), **{name: getattr(self, name)[games] for name in arrays})
        part.size, part.threads, part.lock = len(part.states), 1, threading.Lock()
        return part

    def __enter__(self) -> None:
        """Kernels release the GIL, and two at once on one game would corrupt it."""
        if not self.lock.acquire(blocking=False):
            raise RuntimeError(BUSY)

    def __exit__(self, *_: object) -> None:
        self.lock.release()

    def seed_all(self, seed: int, games: Array | None = None) -> None:
        """Give each game, or each listed one, its own stream of deals."""
        games = np.arange(self.size) if games is None else games
        episode.seed_streams(self.episodes, games, stream_of(seed), games + 1)

    def seed_one(self, game: int, seed: int) -> None:
        """Fix one game's stream, and start it on deal `seed`, or on a deal of the pool."""
        episode.seed_streams(self.episodes, np.array([game]), stream_of(seed), np.array([0]))
        if len(self._pool.runs):
            self.draw([game])
        else:
            self.open(game, self.opening("deal", seed))

    def draw(self, games: Array | list[int]) -> None:
        """Start the listed games on the next deals of their streams."""
        listed = np.asarray(games, np.int64)
        with self:
            episode.begin_drawn(self.states, self.episodes, self.histories, *self._pool, listed)
        self.started = True

    def draw_alone(self) -> tuple[Array, Array]:
        """In a batch of one, start the next deal and return its observation and mask."""
        shown = np.empty(OBSERVATION_SIZE, np.uint8), np.empty(ACTIONS, np.int8)
        with self:
            episode.begin_alone(self.states, self.episodes, self.histories, *self._pool, *shown)
        self.started = True
        return shown

    def start(self, games: Array, states: Array) -> None:
        with self:
            self.states[games] = states
            episode.begin_given(self.states, self.episodes, self.histories, games)
        self.started = True

    def open(self, game: int, opening: Opening) -> None:
        self.start(np.array([game]), opening.state)
        record = self.episodes[game]
        if isinstance(opening.name, int):
            record["deal"], record["laid_out"] = stream_of(opening.name), False
        else:
            record["deal"], record["laid_out"] = GIVEN, True
            self._given_names[game] = opening.name

    def opening(self, option: str, value: object) -> Opening:
        if isinstance(value, Position):
            value.known_state()
            warn_of_other_rules(value.rules, self.rules)
            return Opening(layout_states(self.rules, [value.layout()]), "position")
        if option == "position":
            return Opening(layout_states(self.rules, [parse_position(value)]), "position")
        deal = parse_deal(value)
        return Opening(named_state(self.rules, deal), deal.name(deal.numbers.start))

    def chosen_opening(self, options: Mapping[str, Any] | None) -> Opening | None:
        """The opening that the options of a `reset` ask for, if any."""
        if not options:
            return None
        if not isinstance(options, Mapping) or len(options) > 1:
            raise InputError("options must be a dict with one key, 'deal' or 'position'")
        [(key, value)] = options.items()
        return self.opening(one_of("reset option", key, ("deal", "position")), value)

    @property
    def is_numbered(self) -> bool:
        """Whether every deal so far, and every one to come, has a number for its name."""
        return not (self._pool_names or self._given_names)

    def ended_deal(self, game: int) -> DealName:
        """The name of the last deal that ended in one game."""
        deal = int(self.episodes["ended_deal"][game])
        if self.is_numbered or not self.episodes["ended_laid_out"][game]:
            return deal & LAST_DEAL
        return self._given_names[game] if deal == GIVEN else self._pool_names[deal]

    def ended_numbers(self, ended: Array) -> Array:
        """Uint64: each ended game's number, and 0 for the others and for deals that have none."""
        numbered = ended if self.is_numbered else ended & ~self.episodes["ended_laid_out"]
        numbers: Array = np.where(numbered, self.episodes["ended_deal"], 0).view(np.uint64)
        return numbers

    def last_masks(self, truncated: Array) -> Array:
        """With same-step autoreset, the final mask of each game that has just ended."""
        if truncated.any():
            return np.where(truncated[:, None], self._last_masks, _ONLY_GIVE_UP)
        return np.broadcast_to(_ONLY_GIVE_UP, (self.size, ACTIONS))

    def require_started(self) -> None:
        if not self.started:
            raise ResetNeeded("call reset() first")

    def show(self) -> tuple[Array, Array]:
        """Fresh arrays of observations and masks."""
        self.require_started()
        observations = np.empty((self.size, OBSERVATION_SIZE), np.uint8)
        masks = np.empty((self.size, ACTIONS), np.int8)
        episode.show(self.episodes, observations, masks)
        return observations, masks

    def views(self, observations: Array) -> Views:
        """For the encodings alone, and until the next step: these states hold the true cards."""
        unseen = np.empty(self.size, np.int64)
        offered = np.empty((self.size, self.rules.max_moves), np.int16)
        episode.list_moves(self.states, self.episodes, unseen, offered)
        return Views(observations, self.states, unseen, offered)

    def positions(self) -> PositionBatch:
        self.require_started()
        with self:
            rows = Rows(self.states, self.histories, self.episodes["remembered"].copy())
            return PositionBatch.of_rows(self.rules, rows)[:]

    def layout(self, index: int) -> Layout:
        self.require_started()
        with self:
            return layout_of(self.states[whole_number("index", index, 0, self.size - 1)])

    def checked(self, actions: object) -> Array:
        """The actions as kernels take them. No game has moved if this raises."""
        self.require_started()
        given = as_array("actions", actions)
        if given.shape != (self.size,) or given.dtype.kind not in "iu":
            raise InputError(
                f"actions must be integers of shape ({self.size},), "
                f"not {given.dtype} of shape {given.shape}"
            )
        array = given.astype(np.int64)
        index = episode.first_refused(self.episodes, array, self.autoreset, self.strict)
        if index < 0:
            return array
        action = int(given[index])
        where = f" in game {index}" if self.size > 1 else ""
        if not 0 <= action < ACTIONS:
            raise InputError(f"action {quoted(action)}{where} is outside 0 to {GIVE_UP}")
        if self.episodes["end"][index] != End.PLAYING:
            raise ResetNeeded(f"game {index} has ended; reset it, or send it action {GIVE_UP}")
        name = "give up" if action == GIVE_UP else MOVE_NAMES[action]
        raise IllegalMoveError(f"illegal action {action} ({name}){where}: it is not in the mask")

    def step(self, actions: object) -> Step:
        size = self.size
        out = Step(
            np.empty((size, OBSERVATION_SIZE), np.uint8),
            np.empty((size, ACTIONS), np.int8),
            np.empty(size, np.float64),
            np.empty(size, np.int8),
            np.empty(size, np.bool_),
            np.zeros((len(self._last_masks), OBSERVATION_SIZE), np.uint8),
        )
        with self:
            games = (self.states, self.episodes, self.histories, *self._pool, self._last_masks)
            arguments: list[Any] = [*games, self.autoreset, self.checked(actions), *out]
            if self.threads == 1:
                _step(*arguments, 0, size)
                return out
            cuts = [size * part // self.threads for part in range(self.threads + 1)]
            others = [
                self._executor().submit(_step, *arguments, cuts[part], cuts[part + 1])
                for part in range(1, self.threads)
            ]
            _step(*arguments, 0, cuts[1])
            for other in others:
                other.result()
        return out

    def _executor(self) -> futures.ThreadPoolExecutor:
        # A forked child inherits the executor but not its threads.
        if self._helpers is None or self._helpers[0] != os.getpid():
            self._helpers = os.getpid(), futures.ThreadPoolExecutor(self.threads - 1)
        return self._helpers[1]

    def close(self) -> None:
        if self._helpers and self._helpers[0] == os.getpid():
            self._helpers[1].shutdown()
        self._helpers = None
