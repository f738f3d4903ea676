"""The single Gymnasium environment."""

from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded

from yukon_env.compiled import LAST_SEED, Array
from yukon_env.deal_lists import DealSource
from yukon_env.encodings import OBSERVATION_SIZE, spaces_of
from yukon_env.engine import ACTIONS, ENDS, GIVE_UP, HouseRules, rules_of
from yukon_env.episodes import stepping
from yukon_env.episodes.batch import BUSY, Episodes
from yukon_env.episodes.presenting import (
    METADATA,
    checked_render_mode,
    draw,
    info_name,
    is_fixed,
    kept,
    with_pool,
)
from yukon_env.errors import whole_number
from yukon_env.text import one_line

_BYTE, _FLAG = np.dtype(np.uint8), np.dtype(np.int8)
_NO_DEAL = np.uint64(0)
_BEGIN: Any = stepping.begin_alone
_STEP: Any = stepping.step_alone
# NumPy's module has a `__getattr__`, so looking these up there is a twentieth of a step.
_empty, _INT64 = np.empty, np.int64
_UNFINISHED = {"illegal_action": False, "is_success": False, "end": 0, "deal": _NO_DEAL}


class SolitaireEnv(gymnasium.Env[Array, Any]):
    """One game of Russian Solitaire, Alaska or Yukon. Make it with `gym.make`.

    An observation is uint8 of shape (163,): for each card whether it is face up, its pile and its
    place, then the face-down count of each column. An action is `8 * card + destination`, or 416
    to give up, and `info["action_mask"]` marks the ones on offer. A win pays 1. The game ends when
    it is won or no move is left, and its last `info` tells `is_success`, `end` and `deal`.

    Args:
        game: `russian`, `alaska` or `yukon`. The environment's id sets it.
        mode: `standard`, `thoughtful` (face-down cards are shown) or `open` (none is face down).
        reward: `win`, or `progress` to add a little for each card turned or sent home.
        repeats: `mask` hides moves that recreate an earlier position; `allow` does not.
        illegal: `ignore` counts an action outside the mask as a wasted step; `raise` refuses it.
        render_mode: `ansi`, `rgb_array` or `None`.
        deals: A pool from which every game is drawn. By default each is a fresh deal.
        max_episode_steps: Truncate a game after this many steps, and not 1,000.
        info: `fixed`, as in the `-v1` ids, gives the same keys, all numeric, at every reset and
            step. `sparse` gives those of the ending only then, in words.
        **house_rules: `empty_column`, `foundation_returns` and `face_down`.

    Example:
        ```python
        env = gym.make("AlaskaSolitaire-v1", reward="progress", deals="0:100")
        observation, info = env.reset(seed=0)
        ```
    """

    metadata = METADATA

    def __init__(
        self,
        game: str,
        mode: str = "standard",
        reward: str = "win",
        repeats: str = "mask",
        illegal: str = "ignore",
        render_mode: str | None = None,
        *,
        deals: DealSource | None = None,
        max_episode_steps: int | None = None,
        info: str = "sparse",
        **house_rules: Unpack[HouseRules],
    ) -> None:
        self._deals = deals = kept(deals)
        self._episodes = Episodes(
            rules_of(game, mode, **house_rules),
            1,
            reward=reward,
            repeats=repeats,
            illegal=illegal,
            deals=deals,
            max_episode_steps=max_episode_steps,
        )
        self.render_mode = checked_render_mode(render_mode)
        self.observation_space, self.action_space = spaces_of(self._episodes.rules)
        self._fixed = is_fixed(info)
        self._spec: EnvSpec | None = None
        self._playing = self._deals_from_generator = False

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec:
            spec.max_episode_steps = self._episodes.terms.step_limit
        self._spec = with_pool(spec, self._deals)

    @property
    def np_random(self) -> np.random.Generator:
        """Set it to decide the deals of later resets."""
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random, self._np_random_seed = generator, -1
        self._deals_from_generator = True

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start a game.

        Args:
            seed: Starts deal `seed`, or with a pool a deal from it, and fixes the later deals.
            options: `{"deal": name}`, or `{"position": text}` with text or a `Position`.
        """
        episodes = self._episodes
        opening = episodes.chosen_opening(options)
        if seed is not None:
            episodes.seed_one(0, seed)
            super().reset(seed=int(seed))
            self._deals_from_generator = False
        if opening:
            episodes.open(0, opening)
        if seed is None and opening is None:
            if self._deals_from_generator:
                episodes.seed_all(int(self.np_random.integers(LAST_SEED, dtype=np.uint64)))
            observation, mask = np.empty(OBSERVATION_SIZE, _BYTE), np.zeros(ACTIONS, _FLAG)
            arrays = episodes.games, episodes.records, episodes.terms, episodes.pool
            with episodes:
                _BEGIN.direct(*arrays, observation, mask)
            episodes.started = True
        else:
            [observation], [mask] = episodes.show()
        self._playing = True
        return observation, {"action_mask": mask, **(_UNFINISHED if self._fixed else {})}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Take one action, from 0 to 416."""
        if not self._playing:
            raise ResetNeeded("no game is in progress; call reset() first")
        if type(action) is _INT64:
            action = action.__index__()
        if type(action) is not int or not 0 <= action < ACTIONS:
            scalar = action[()] if isinstance(action, np.ndarray) else action
            action = whole_number("an action", scalar, 0, GIVE_UP)
        episodes = self._episodes
        if episodes.strict:
            episodes.checked([action])
        observation, mask = _empty(OBSERVATION_SIZE, _BYTE), _empty(ACTIONS, _FLAG)
        # This is `with episodes`, whose two calls would be a tenth of a step.
        if not episodes.lock.acquire(False):
            raise RuntimeError(BUSY)
        try:
            reward, illegal, end = _STEP.direct(
                episodes.games, episodes.records, episodes.terms, action, observation, mask
            )
        finally:
            episodes.lock.release()
        info: dict[str, Any] = {"action_mask": mask, "illegal_action": illegal}
        if not end:
            if self._fixed:
                info["is_success"], info["end"], info["deal"] = False, end, _NO_DEAL
            return observation, reward, False, False, info
        self._playing, name, deal = False, ENDS[end], episodes.ended_deal(0)
        if self._fixed:
            info["end"], info["deal"] = end, np.uint64(deal if isinstance(deal, int) else 0)
        else:
            info["end"], info["deal"] = name, info_name(deal)
        info["is_success"], truncated = name == "won", name == "step_limit"
        return observation, reward, not truncated, truncated, info

    def action_masks(self) -> Array:
        """The mask as MaskablePPO wants it: booleans of shape (417,)."""
        mask: Array = self._episodes.show()[1][0]
        return mask.view(np.bool_)

    def position(self) -> str:
        """The whole position, face-down cards included. Never give it to a player."""
        return one_line(self._episodes.layout(0))

    def render(self) -> Any:
        """A table of text for `ansi`, or uint8 of shape (768, 832, 3) for `rgb_array`."""
        return draw(self.render_mode, self._episodes, 0)


def adopt_time_limit(env: gymnasium.Env[Array, Any]) -> gymnasium.Env[Array, Any]:
    """`gym.make` gives `max_episode_steps` only to a `TimeLimit`, and then calls this.

    That wrapper can neither lift the game's own limit nor say how the game ended.
    """
    game = env.unwrapped
    if (
        isinstance(env, gymnasium.wrappers.TimeLimit)
        and isinstance(game, SolitaireEnv)
        and game.spec
    ):
        limit = env._max_episode_steps
        game._episodes.limit_steps(limit)
        game.spec.max_episode_steps = game.spec.kwargs["max_episode_steps"] = limit
    return env
