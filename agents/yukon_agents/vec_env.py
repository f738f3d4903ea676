"""The batched environment as Stable-Baselines3 expects it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from yukon_env.compiled.jit import Array
from yukon_env.envs import episode
from yukon_env.envs.batch import Batch, action_space, observation_space
from yukon_env.errors import InputError, quoted
from yukon_env.render import checked_render_mode, draw


class SolitaireVecEnv(VecEnv):
    """`num_envs` games stepped by one compiled call, for MaskablePPO.

    It takes the options of `gym.make_vec`. One seed gives each game its own stream of deals.
    """

    def __init__(
        self, game: str, num_envs: int, *, render_mode: str | None = None, **options: Any
    ) -> None:
        self.batch = Batch(game, num_envs, autoreset=episode.SAME_STEP, **options)
        self.render_mode = checked_render_mode(render_mode)
        self.returns = np.zeros(self.batch.size)
        self._actions: Array | None = None
        super().__init__(self.batch.size, observation_space(), action_space())

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        if seed is not None:
            self.batch.seed_all(seed)
        return [seed] * self.num_envs

    def reset(self) -> Array:
        chosen = [self.batch.chosen_state(options) for options in self._options]
        self._reset_options()
        self.batch.start(np.arange(self.num_envs))
        for index, state in enumerate(chosen):
            if state is not None:
                self.batch.start([index], state)
        self.returns[:] = 0
        return self.batch.show()[0]

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        lengths = self.batch.episodes["steps"] + 1
        step = self.batch.step(self._actions)
        self.returns += step.rewards
        dones = step.ends != episode.PLAYING
        infos: list[dict[str, Any]] = [{"illegal_action": flag} for flag in step.illegal.tolist()]
        for index in np.flatnonzero(dones).tolist():
            end = int(step.ends[index])
            infos[index] |= {
                "terminal_observation": step.last_observations[index].copy(),
                "TimeLimit.truncated": end == episode.OUT_OF_STEPS,
                "episode": {"r": float(self.returns[index]), "l": int(lengths[index])},
                "is_success": end == episode.WON,
                "end": episode.ENDS[end],
            }
        self.returns[dones] = 0
        return step.observations, step.rewards.astype(np.float32), dones, infos

    def action_masks(self) -> Array:
        return self.batch.show()[1].view(np.bool_)

    def env_method(
        self, method_name: str, *_: Any, indices: VecEnvIndices = None, **__: Any
    ) -> list[Any]:
        games = list(self._get_indices(indices))
        if method_name == "action_masks":
            return list(self.action_masks()[games])
        if method_name == "position":
            return [self.batch.layout(index).text() for index in games]
        raise AttributeError(f"the games have no method {quoted(method_name)}")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if indices is not None:
            raise InputError("the games share their attributes, so set one for all of them")
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Array | None]:
        return [draw("rgb_array", self.batch.visible_layout(n)) for n in range(self.num_envs)]

    def close(self) -> None:
        self.batch.close()
