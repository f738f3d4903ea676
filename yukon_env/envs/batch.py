"""Games in progress, with every input checked before it reaches a kernel.

The single environment, the vector environment, the SB3 front end and evaluation all hold a Batch.
"""

import secrets
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from yukon_env.compiled.jit import Array
from yukon_env.compiled.streams import signed
from yukon_env.encodings.observation import OBSERVATION_HIGH, OBSERVATION_SIZE
from yukon_env.engine.cards import ACTIONS, GIVE_UP
from yukon_env.engine.deals import LAST_DEAL, layout_states, named_state, numbered_states
from yukon_env.engine.games import THOUGHTFUL, game_number, mode_number
from yukon_env.engine.state import STATE
from yukon_env.envs import episode
from yukon_env.errors import InputError, one_of, quoted, whole_number
from yukon_env.text.notation import MOVE_NAMES, Layout, layout_of
from yukon_env.text.reader import parse_position

MAX_GAMES = 2**20
MAX_THREADS = 256


def observation_space() -> spaces.Box:
    return spaces.Box(0, OBSERVATION_HIGH, dtype=np.uint8)


def action_space() -> "spaces.Discrete[np.int64]":
    return spaces.Discrete(ACTIONS)


class Step(NamedTuple):
    observations: Array
    masks: Array
    rewards: Array
    ends: Array  # indexes into episode.ENDS
    illegal: Array
    last_observations: Array  # with same-step autoreset, the final view of each game that ended


class Batch:
    def __init__(
        self,
        game: str,
        size: int,
        *,
        mode: str = "standard",
        reward: str = "win",
        repeats: str = "mask",
        illegal: str = "ignore",
        autoreset: int = episode.NO_AUTORESET,
        threads: int = 1,
    ) -> None:
        self.game = game_number(game)
        self.mode = mode_number(mode)
        self.size = whole_number("num_envs", size, 1, MAX_GAMES)
        self.strict = one_of("illegal", illegal, ("ignore", "raise")) == "raise"
        self.autoreset = autoreset
        self.threads = min(whole_number("threads", threads, 1, MAX_THREADS), self.size)
        self.started = False
        self._pool: ThreadPoolExecutor | None = None

        self.states = np.zeros(self.size, STATE)
        self.states["game"] = self.game
        self.episodes = np.zeros(self.size, episode.EPISODE)
        self.episodes["mode"] = self.mode
        self.episodes["shaped"] = one_of("reward", reward, ("win", "progress")) == "progress"
        self.episodes["masks_repeats"] = one_of("repeats", repeats, ("mask", "allow")) == "mask"
        # Rarely more than the first few keys of a row are written, so most pages stay unmapped.
        self.histories = np.zeros((self.size, episode.STEP_LIMIT), np.int64)
        self.seed_all(secrets.randbits(64))

    def __getstate__(self) -> dict[str, Any]:
        used = self.episodes["remembered"].max()
        return {**self.__dict__, "_pool": None, "histories": self.histories[:, :used]}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self.__dict__.update(saved)
        self.states, self.episodes = self.states.copy(), self.episodes.copy()
        self.histories = np.zeros((self.size, episode.STEP_LIMIT), np.int64)
        self.histories[:, : saved["histories"].shape[1]] = saved["histories"]

    def seed_all(self, seed: int, games: Array | None = None) -> None:
        """Give each game, or each listed one, its own stream of deals."""
        seed = signed(whole_number("seed", seed, 0, LAST_DEAL))
        games = np.arange(self.size) if games is None else games
        episode.seed_streams(self.episodes, games, seed, games + 1)

    def seed_one(self, index: int, seed: int) -> None:
        """Fix one game's stream, and start it on deal `seed`."""
        seed = whole_number("seed", seed, 0, LAST_DEAL)
        episode.seed_streams(self.episodes, np.array([index]), signed(seed), np.array([0]))
        self.start([index], numbered_states(self.game, self.mode, [seed]))

    def start(self, games: Array | list[int], states: Array | None = None) -> None:
        """Start the listed games from `states`, or on the next deals of their streams."""
        games = np.array(games, np.int64)
        if states is not None:
            self.states[games] = states
        episode.begin(self.states, self.episodes, self.histories, games, states is None)
        self.started = True

    def chosen_state(self, options: Mapping[str, Any] | None) -> Array | None:
        """The opening that the options of a `reset` ask for, if any."""
        if not options:
            return None
        if not isinstance(options, Mapping) or len(options) > 1:
            raise InputError("options must be a dict with one key, 'deal' or 'position'")
        [(key, value)] = options.items()
        if one_of("reset option", key, ("deal", "position")) == "deal":
            return named_state(self.game, self.mode, value)
        return layout_states(self.game, self.mode, [parse_position(value)])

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

    def layout(self, index: int) -> Layout:
        self.require_started()
        return layout_of(self.states[whole_number("index", index, 0, self.size - 1)])

    def visible_layout(self, index: int) -> Layout:
        layout = self.layout(index)
        return layout if self.mode == THOUGHTFUL else layout.hidden()

    def checked(self, actions: object) -> Array:
        """The actions as kernels take them. No game has moved if this raises."""
        self.require_started()
        given = np.asarray(actions)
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
        if self.episodes["end"][index] != episode.PLAYING:
            raise ResetNeeded(f"game {index} has ended; reset it, or send it action {GIVE_UP}")
        name = "give up" if action == GIVE_UP else MOVE_NAMES[action]
        raise InputError(f"illegal action {action} ({name}){where}: it is not in the mask")

    def step(self, actions: object) -> Step:
        checked = self.checked(actions)
        size = self.size
        kept = size if self.autoreset == episode.SAME_STEP else 0
        out = Step(
            np.empty((size, OBSERVATION_SIZE), np.uint8),
            np.empty((size, ACTIONS), np.int8),
            np.empty(size, np.float64),
            np.empty(size, np.int8),
            np.empty(size, np.bool_),
            np.zeros((kept, OBSERVATION_SIZE), np.uint8),
        )
        arguments = (self.states, self.episodes, self.histories, self.autoreset, checked, *out)
        if self.threads == 1:
            episode.step(*arguments, 0, size)
            return out
        if self._pool is None:
            self._pool = ThreadPoolExecutor(self.threads - 1)
        cuts = [size * part // self.threads for part in range(self.threads + 1)]
        others = [
            self._pool.submit(episode.step, *arguments, cuts[part], cuts[part + 1])
            for part in range(1, self.threads)
        ]
        episode.step(*arguments, 0, cuts[1])
        for other in others:
            other.result()
        return out

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown()
            self._pool = None
