"""The batched Gymnasium environment."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from yukon_env.compiled import LAST_SEED, Array, stream_of
from yukon_env.encodings import spaces_of
from yukon_env.engine import ENDS, End
from yukon_env.episodes import autoreset_of
from yukon_env.episodes.batch import Episodes, Opening, Step
from yukon_env.episodes.presenting import (
    METADATA,
    checked_render_mode,
    draw,
    is_fixed,
    kept,
    with_pool,
)
from yukon_env.episodes.stepping import Autoreset
from yukon_env.errors import InputError, one_of, quoted
from yukon_env.position_batch import PositionBatch
from yukon_env.text import one_line

_END_NAMES = np.array(ENDS, object)
# NumPy compares with a plain number several times faster than with an enum's member.
_WON, _STEP_LIMIT = int(End.WON), int(End.STEP_LIMIT)
_LISTS = {"deals": "deal", "positions": "position"}


class SolitaireVectorEnv(VectorEnv[Array, Array, Array]):
    """Many games, stepped by one compiled call. Make it with `gym.make_vec`.

    Observations have shape (num_envs, 163), and `info["action_mask"]` (num_envs, 417).

    Args:
        game: `russian`, `alaska` or `yukon`. The environment's id sets it.
        num_envs: How many games, up to 1,048,576.
        autoreset_mode: `next_step`, `same_step` or `disabled`.
        render_mode: `ansi`, `rgb_array` or `None`.
        info: `fixed` or `sparse`, as in `SolitaireEnv`.
        **options: `threads`, and the other options of `SolitaireEnv`.
    """

    metadata = {**METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        game: str,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        info: str = "sparse",
        **options: Any,
    ) -> None:
        autoreset = autoreset_of(autoreset_mode)
        self.autoreset_mode = AutoresetMode[autoreset.name]
        self._deals = options["deals"] = kept(options.get("deals"))
        self._spec: EnvSpec | None = None
        self._episodes = Episodes.from_options(game, num_envs, autoreset, None, options)
        self._fixed, self._same_step = is_fixed(info), autoreset == Autoreset.SAME_STEP
        self.metadata = {**METADATA, "autoreset_mode": self.autoreset_mode}
        self.render_mode = checked_render_mode(render_mode)
        self.num_envs = self._episodes.size
        self._everywhere = np.ones(self.num_envs, np.bool_)
        self.single_observation_space, self.single_action_space = spaces_of(self._episodes.rules)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec:
            spec.additional_wrappers = ()  # The ids' hook is for a single game.
        self._spec = with_pool(spec, self._deals)

    def _one_a_game(self, what: str, values: Any) -> list[Any]:
        is_list = isinstance(values, Sequence) and not isinstance(values, str)
        if not (is_list or np.ndim(values) == 1) or len(values) != self.num_envs:
            raise InputError(f"{what} must be a list of {self.num_envs}, not {quoted(values)}")
        return list(values)

    def _games_to_reset(self, mask: Any) -> Array:
        if mask is None:
            return np.arange(self.num_envs)
        self._episodes.require_started()
        if np.shape(mask) != (self.num_envs,) or np.asarray(mask).dtype != np.bool_:
            raise InputError(f"reset_mask must be {self.num_envs} booleans")
        return np.flatnonzero(mask)

    def _chosen_openings(self, options: dict[str, Any]) -> list[Opening] | None:
        if not options:
            return None
        if len(options) > 1:
            raise InputError(f"give only one of the options {', '.join(map(quoted, options))}")
        [(key, values)] = options.items()
        key = one_of("reset option", key, (*_LISTS, *_LISTS.values()))
        values = self._one_a_game(key, values) if key in _LISTS else [values] * self.num_envs
        return [self._episodes.opening(_LISTS.get(key, key), value) for value in values]

    @property
    def np_random(self) -> np.random.Generator:
        """Set it to decide the deals that follow."""
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random, self._np_random_seed = generator, -1
        self._episodes.seed_all(int(generator.integers(LAST_SEED, dtype=np.uint64)))

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start every game, or those of `options["reset_mask"]`.

        Args:
            seed: One number gives each game its own stream of deals. A list, one for each game,
                acts as on single environments.
            options: `{"deals": [...]}` or `{"positions": [...]}` chooses each game's first deal.
        """
        if not isinstance(options, Mapping | None):
            raise InputError(f"options must be a dict, not {quoted(options)}")
        episodes, options = self._episodes, dict(options or {})
        games = self._games_to_reset(options.pop("reset_mask", None))
        openings = self._chosen_openings(options)
        unstarted = games
        if isinstance(seed, Sequence | np.ndarray):
            seeds = self._one_a_game("seed", seed)
            seeded = [game for game in games.tolist() if seeds[game] is not None]
            for game in seeded:  # All are checked before any game changes.
                stream_of(seeds[game])
            for game in seeded:
                episodes.seed_one(game, seeds[game])
            unstarted = np.setdiff1d(games, seeded)
        elif seed is not None:
            episodes.seed_all(seed, games)
            super().reset(seed=int(seed))
        if openings is None:
            episodes.draw(unstarted)
        else:
            for game in games.tolist():
                episodes.open(game, openings[game])
        observations, masks = episodes.show()
        info = _marked({"action_mask": masks}, self._everywhere)
        if self._fixed:
            nowhere = ~self._everywhere
            step = Step(
                observations, masks, nowhere, nowhere.astype(np.int8), nowhere, observations * 0
            )
            info = self._info(step, nowhere.copy(), nowhere)
        return observations, info

    def _endings(self, step: Step, ended: Array) -> dict[str, Any]:
        episodes = self._episodes
        deals = episodes.ended_numbers(ended)
        if not (self._fixed or episodes.is_numbered):
            deals = np.full(self.num_envs, None)
            for game in np.flatnonzero(ended).tolist():
                deals[game] = episodes.ended_deal(game)
        ends = step.ends if self._fixed else _END_NAMES.take(step.ends)
        return {"is_success": step.ends == _WON, "end": ends, "deal": deals}

    def _info(self, step: Step, ended: Array, truncated: Array) -> dict[str, Any]:
        info: dict[str, Any] = {
            "action_mask": step.masks,
            "_action_mask": self._everywhere.copy(),
            "illegal_action": step.illegal,
            "_illegal_action": self._everywhere.copy(),
        }
        if self._fixed or ended.any():
            last = self._endings(step, ended)
            if self._same_step:
                masks = self._episodes.last_masks(truncated)
                last["action_mask"] = masks.copy() if self._fixed else masks
                last["illegal_action"] = step.illegal & ended
                last = {"final_obs": step.last_observations, "final_info": _marked(last, ended)}
            info |= _marked(last, ended)
        return info

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Take one action in each game: integers of shape (num_envs,)."""
        step = self._episodes.step(actions)
        ended, truncated = step.ends.astype(np.bool_), step.ends == _STEP_LIMIT
        info = self._info(step, ended, truncated)
        return step.observations, step.rewards, ended ^ truncated, truncated, info

    def action_masks(self) -> Array:
        """Booleans of shape (num_envs, 417)."""
        return self._episodes.show()[1].view(np.bool_)

    def position(self, index: int) -> str:
        """One game's whole position, face-down cards included. Never give it to a player."""
        return one_line(self._episodes.layout(index))

    def positions(self) -> PositionBatch:
        """A copy of the true games, each with its history. Never give it to a fair player."""
        return self._episodes.positions()

    def render(self) -> Any:
        """One rendering for each game."""
        if self.render_mode is None:
            return None
        return tuple(draw(self.render_mode, self._episodes, game) for game in range(self.num_envs))

    def close_extras(self, **_: Any) -> None:
        if hasattr(self, "_episodes"):  # Gymnasium also closes an environment that was refused.
            self._episodes.device.close()


def _marked(info: dict[str, Any], games: Array) -> dict[str, Any]:
    """Gymnasium pairs each key with a `_key` that says which games have it."""
    return info | {f"_{key}": games.copy() for key in info}
