"""A batch of episodes, with every input checked before it reaches a kernel."""

import secrets
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium.error import ResetNeeded

from yukon_env.compiled import Array, Device, RowKernel, stream_of
from yukon_env.deal_lists import Deals, DealSource, deal_list, warn_of_other_rules
from yukon_env.encodings import OBSERVATION_SIZE, observed
from yukon_env.engine import (
    ACTIONS,
    GIVE_UP,
    LAST_DEAL,
    NOTE,
    STATE,
    End,
    Games,
    Layout,
    Pool,
    Rules,
    copy_games,
    layout_of,
    layout_states,
    rules_of,
)
from yukon_env.episodes import stepping
from yukon_env.episodes.stepping import EPISODE, GIVEN, STEP_LIMIT, Autoreset, Outcome, Step, Terms
from yukon_env.errors import IllegalMoveError, InputError, as_array, one_of, quoted, whole_number
from yukon_env.position import Position, named_state
from yukon_env.position_batch import PositionBatch
from yukon_env.text import MOVE_NAMES, DealName, parse_deal, parse_position

MAX_GAMES = 2**20
MAX_THREADS = 256
_LONGEST_HISTORY = 2**16
_ONLY_GIVE_UP = (np.arange(ACTIONS) == GIVE_UP).astype(np.int8)
# All that a GPU runs of them.
EPISODE_KERNELS: list[RowKernel[...]] = [
    stepping.seed_streams,
    stepping.begin_drawn,
    stepping.step,
    copy_games,
]
BUSY = "another thread is using this environment; give each thread its own"


class Opening(NamedTuple):
    """A deal that was chosen for one game."""

    state: Array  # of one
    name: DealName


class Episodes:
    """Every kind of environment holds one, and so do evaluation and training."""

    def __init__(
        self,
        rules: Rules,
        size: int,
        autoreset: Autoreset = Autoreset.DISABLED,
        device: Device | None = None,
        /,
        *,
        reward: str = "win",
        repeats: str = "mask",
        illegal: str = "ignore",
        deals: DealSource | None = None,
        max_episode_steps: int | None = None,
        threads: int = 1,
    ) -> None:
        self.rules, self.size = rules, whole_number("num_envs", size, 1, MAX_GAMES)
        self.strict = one_of("illegal", illegal, ("ignore", "raise")) == "raise"
        threads = whole_number("threads", threads, 1, MAX_THREADS)
        self.device = device = device or Device(threads)
        self.started, self.lock = False, threading.Lock()
        self.terms = Terms(
            rules.code,
            rules.face_down,
            int(rules.thoughtful),
            int(one_of("reward", reward, ("win", "progress")) == "progress"),
            int(one_of("repeats", repeats, ("mask", "allow")) == "mask"),
            STEP_LIMIT,
            int(autoreset),
        )
        listed = Deals([]) if deals is None else deal_list(deals).played_as(rules)
        pool, self._pool_names = listed.pool(), list(listed.without_numbered())
        self._given_names: dict[int, DealName] = {}
        try:
            self.pool = Pool(*map(device.take, pool))
            self.records = device.zeros((self.size,), EPISODE)
            self.games = self._new_games(self.size)
            # With same-step autoreset, each game as it last ended.
            self.last = self._new_games(self.size * (autoreset == Autoreset.SAME_STEP))
            self.limit_steps(max_episode_steps)
        except MemoryError as error:
            raise MemoryError(f"no room for {self.size:,} games; lower num_envs") from error
        self.seed_all(secrets.randbits(64))

    @classmethod
    def from_options(
        cls,
        game: str,
        size: int,
        autoreset: Autoreset,
        device: Device | None,
        options: dict[str, Any],
    ) -> Self:
        """Takes the rules among the other options, as the environments do."""
        own = {name: options[name] for name in cls.__init__.__kwdefaults__ or () if name in options}
        rules = rules_of(game, **{name: options[name] for name in options.keys() - own.keys()})
        return cls(rules, size, autoreset, device, **own)

    def _new_games(self, size: int) -> Games:
        zeros = self.device.zeros
        arrays = zeros((size, self.rules.max_moves), np.int16), zeros((size, 0), np.int64)
        return Games(zeros((size,), STATE), zeros((size,), NOTE), *arrays)

    def limit_steps(self, limit: int | None) -> None:
        """Before the first game only. As in Gymnasium, -1 asks for no further limit."""
        limit = STEP_LIMIT if limit in (None, -1) else limit
        limit = whole_number("max_episode_steps", limit, 1, 2**63 - 1)
        self.terms = self.terms._replace(step_limit=limit)
        # Rarely more than the first few keys of a row are written, so most pages stay unmapped.
        room = min(limit, _LONGEST_HISTORY) * self.terms.masks_repeats
        self.games = self.games._replace(histories=self.device.zeros((self.size, room), np.int64))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "lock": None, "games": self.games.copied(np.arange(self.size))}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved, lock=threading.Lock(), records=saved["records"].copy())
        self.games, self.last = self._new_games(self.size), Games(*map(np.array, self.last))
        self.limit_steps(self.terms.step_limit)
        self.games.put(np.arange(self.size), saved["games"], np.arange(self.size))

    def part(self, rows: slice) -> Self:
        """Some of the games, in the same memory, for a thread of their own to step."""
        part = object.__new__(type(self))
        vars(part).update(vars(self), device=Device(), lock=threading.Lock())
        part.games, part.last = self.games.part(rows), self.last.part(rows)
        part.records, part.size = self.records[rows], part.games.size
        return part

    def __enter__(self) -> None:
        """Kernels release the GIL, and two at once on one game would corrupt it."""
        if not self.lock.acquire(blocking=False):
            raise RuntimeError(BUSY)

    def __exit__(self, *_: object) -> None:
        self.lock.release()

    def seed_all(self, seed: int, games: Array | None = None) -> None:
        """Give each game, or each listed one, its own stream of deals."""
        listed = self.device.take(np.arange(self.size) if games is None else games)
        self.device.run(
            stepping.seed_streams, listed.shape[0], self.records, listed, stream_of(seed), 1
        )

    def seed_one(self, game: int, seed: int) -> None:
        """Fix one game's stream, and start it on deal `seed`, or on a deal of the pool."""
        stepping.seed_streams(1, self.records, listed := np.array([game]), stream_of(seed), 0)
        if len(self.pool.runs):
            self.draw(listed)
        else:
            self.open(game, self.opening("deal", seed))

    def draw(self, games: Array) -> None:
        """Start the listed games on the next deals of their streams."""
        arrays = self.games, self.records, self.terms, self.pool, self.device.take(games)
        with self:
            self.device.run(stepping.begin_drawn, len(games), *arrays)
        self.started = True

    def restart(self, seed: int | None) -> None:
        """With same-step autoreset, start every game. `last` then holds real positions too."""
        if seed is not None:
            self.seed_all(seed)
        self.draw(every := np.arange(self.size))
        rows = self.device.take(every)
        self.device.run(copy_games, self.size, self.games, rows, self.last, rows)

    def start(self, games: Array, states: Array) -> None:
        with self:
            self.games.states[games] = states
            stepping.begin_given(len(games), self.games, self.records, self.terms, games)
        self.started = True

    def open(self, game: int, opening: Opening) -> None:
        self.start(np.array([game]), opening.state)
        record = self.records[game]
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
        return Opening(named_state(self.rules, deal), deal.first_name)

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
        deal = int(self.records["ended_deal"][game])
        if self.is_numbered or not self.records["ended_laid_out"][game]:
            return deal & LAST_DEAL
        return self._given_names[game] if deal == GIVEN else self._pool_names[deal]

    def ended_numbers(self, ended: Array) -> Array:
        """Uint64: each ended game's number, and 0 for the others and for deals that have none."""
        numbered = ended if self.is_numbered else ended & ~self.records["ended_laid_out"]
        numbers: Array = np.where(numbered, self.records["ended_deal"], 0).view(np.uint64)
        return numbers

    def last_masks(self, truncated: Array) -> Array:
        """With same-step autoreset, the final mask of each game that has just ended."""
        if not truncated.any():
            return np.broadcast_to(_ONLY_GIVE_UP, (self.size, ACTIONS))
        masks = observed(self.last, observations=False)[1]
        return np.where(truncated[:, None], masks, _ONLY_GIVE_UP)

    def require_started(self) -> None:
        if not self.started:
            raise ResetNeeded("call reset() first")

    def show(self) -> tuple[Array, Array]:
        """Fresh arrays of observations and masks."""
        self.require_started()
        observations, masks = observed(self.games)
        return observations, masks.view(np.int8)

    def positions(self) -> PositionBatch:
        self.require_started()
        with self:
            games = self.games.copied(np.arange(self.size))
        games.review(self.rules)  # There a mask always leaves out repeats.
        return PositionBatch.of_games(self.rules, games)

    def layout(self, index: int) -> Layout:
        self.require_started()
        with self:
            return layout_of(self.games.states[whole_number("index", index, 0, self.size - 1)])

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
        index = stepping.refuses(
            self.size, self.games, self.records, array, self.terms.autoreset, int(self.strict)
        )
        if index < 0:
            return array
        action = int(given[index])
        where = f" in game {index}" if self.size > 1 else ""
        if not 0 <= action < ACTIONS:
            raise InputError(f"action {quoted(action)}{where} is outside 0 to {GIVE_UP}")
        if self.records["end"][index] != End.PLAYING:
            raise ResetNeeded(f"game {index} has ended; reset it, or send it action {GIVE_UP}")
        name = "give up" if action == GIVE_UP else MOVE_NAMES[action]
        raise IllegalMoveError(f"illegal action {action} ({name}){where}: it is not in the mask")

    def advance(self, actions: Any) -> tuple[Any, ...]:
        """A step on any device, for an `Outcome`. An action outside the space is only illegal."""
        shape, zeros = (self.size,), self.device.zeros
        out = Outcome(zeros(shape, np.float32), *(zeros(shape, np.bool_) for _ in range(4)))
        arrays = self.games, self.records, self.terms, self.pool, self.last
        self.device.run(stepping.step, self.size, *arrays, actions, out)
        return out

    def step(self, actions: object) -> Step:
        size = self.size
        out = Step(
            np.empty((size, OBSERVATION_SIZE), np.uint8),
            np.zeros((size, ACTIONS), np.int8),
            np.empty(size, np.float64),
            np.empty(size, np.int8),
            np.empty(size, np.bool_),
            np.zeros((self.last.size, OBSERVATION_SIZE), np.uint8),
        )
        with self:
            arrays = self.games, self.records, self.terms, self.pool, self.last
            self.device.run(stepping.step_and_show, size, *arrays, self.checked(actions), out)
        return out
