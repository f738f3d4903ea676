"""The batched Gymnasium environment."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from yukon_env.compiled.jit import Array
from yukon_env.engine.cards import ACTIONS, GIVE_UP
from yukon_env.engine.deals import LAST_DEAL
from yukon_env.envs import episode
from yukon_env.envs.batch import Batch, action_space, observation_space
from yukon_env.errors import InputError, one_of, quoted, whole_number
from yukon_env.render import METADATA, checked_render_mode, draw

_AUTORESETS = {
    AutoresetMode.NEXT_STEP: episode.NEXT_STEP,
    AutoresetMode.SAME_STEP: episode.SAME_STEP,
    AutoresetMode.DISABLED: episode.NO_AUTORESET,
}
_END_NAMES = np.array(episode.ENDS, object)
_FINAL_MASK = (np.arange(ACTIONS) == GIVE_UP).astype(np.int8)
_LISTS = {"deals": "deal", "positions": "position"}


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    if isinstance(mode, AutoresetMode):
        return mode
    modes = {member.value.lower(): member for member in AutoresetMode}
    return modes[one_of("autoreset_mode", str(mode).replace("_", "").replace("-", ""), modes)]


class SolitaireVectorEnv(VectorEnv[Array, Array, Array]):
    """Many games, stepped by one compiled call. docs/environments.md describes it."""

    metadata = {**METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        game: str,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        autoreset = _autoreset_mode(autoreset_mode)
        self._batch = Batch(game, num_envs, autoreset=_AUTORESETS[autoreset], **options)
        self.metadata = {**METADATA, "autoreset_mode": autoreset}
        self.render_mode = checked_render_mode(render_mode)
        self.num_envs = self._batch.size
        self._everywhere = np.ones(self.num_envs, np.bool_)
        self.single_observation_space = observation_space()
        self.single_action_space = action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def _one_a_game(self, what: str, values: Any) -> list[Any]:
        is_list = isinstance(values, Sequence) and not isinstance(values, str)
        if not (is_list or np.ndim(values) == 1) or len(values) != self.num_envs:
            raise InputError(f"{what} must be a list of {self.num_envs}, not {quoted(values)}")
        return list(values)

    def _games_to_reset(self, mask: Any) -> Array:
        if mask is None:
            return np.arange(self.num_envs)
        self._batch.require_started()
        if np.shape(mask) != (self.num_envs,) or np.asarray(mask).dtype != np.bool_:
            raise InputError(f"reset_mask must be {self.num_envs} booleans")
        return np.flatnonzero(mask)

    def _chosen_states(self, options: dict[str, Any]) -> Array | None:
        if not options:
            return None
        if len(options) > 1:
            raise InputError(f"give only one of the options {', '.join(map(quoted, options))}")
        [(key, values)] = options.items()
        key = one_of("reset option", key, (*_LISTS, *_LISTS.values()))
        values = self._one_a_game(key, values) if key in _LISTS else [values] * self.num_envs
        states: list[Any] = [self._batch.chosen_state({_LISTS.get(key, key): v}) for v in values]
        return np.array([state[0] for state in states], states[0].dtype)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if not isinstance(options, Mapping | None):
            raise InputError(f"options must be a dict, not {quoted(options)}")
        batch, options = self._batch, dict(options or {})
        games = self._games_to_reset(options.pop("reset_mask", None))
        chosen = self._chosen_states(options)
        unstarted = games
        if isinstance(seed, Sequence | np.ndarray):
            seeds = self._one_a_game("seed", seed)
            seeded = [game for game in games.tolist() if seeds[game] is not None]
            for game in seeded:  # All are checked before any game changes.
                whole_number("seed", seeds[game], 0, LAST_DEAL)
            for game in seeded:
                batch.seed_one(game, seeds[game])
            unstarted = np.setdiff1d(games, seeded)
        elif seed is not None:
            batch.seed_all(seed, games)
            super().reset(seed=int(seed))
        if chosen is None:
            batch.start(unstarted)
        else:
            batch.start(games, chosen[games])
        observations, masks = batch.show()
        return observations, {"action_mask": masks, "_action_mask": self._everywhere.copy()}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        step = self._batch.step(actions)
        ended = step.ends != episode.PLAYING
        truncated = step.ends == episode.OUT_OF_STEPS
        info: dict[str, Any] = {
            "action_mask": step.masks,
            "_action_mask": self._everywhere.copy(),
            "illegal_action": step.illegal,
            "_illegal_action": self._everywhere.copy(),
        }
        if ended.any():
            last = {"is_success": step.ends == episode.WON, "end": _END_NAMES.take(step.ends)}
            if self._batch.autoreset == episode.SAME_STEP:
                last |= {
                    "action_mask": np.broadcast_to(_FINAL_MASK, step.masks.shape),
                    "illegal_action": step.illegal & ended,
                }
                last = {"final_obs": step.last_observations, "final_info": _marked(last, ended)}
            info |= _marked(last, ended)
        return step.observations, step.rewards, ended ^ truncated, truncated, info

    def action_masks(self) -> Array:
        return self._batch.show()[1].view(np.bool_)

    def position(self, index: int) -> str:
        """One game's whole position, face-down cards included. Never give it to a player."""
        return self._batch.layout(index).text()

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        layouts = map(self._batch.visible_layout, range(self.num_envs))
        return tuple(draw(self.render_mode, layout) for layout in layouts)

    def close_extras(self, **_: Any) -> None:
        if hasattr(self, "_batch"):  # Gymnasium also closes an environment that was refused.
            self._batch.close()


def _marked(info: dict[str, Any], games: Array) -> dict[str, Any]:
    """Gymnasium pairs each key with a `_key` that says which games have it."""
    return info | {f"_{key}": games.copy() for key in info}
