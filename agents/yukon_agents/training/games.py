"""The games that PPO trains on, as its policy sees them."""

import time
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from yukon_agents.storage.settings import Config
from yukon_agents.vec_env import SolitaireVecEnv
from yukon_env.compiled.jit import Array
from yukon_env.encodings.features import MOVE_FEATURES, describe_moves
from yukon_env.encodings.observation import Views
from yukon_env.engine.cards import ACTIONS, GIVE_UP, MAX_MOVES


class TrainingGames(SolitaireVecEnv):
    """For the `moves` policy, observations are move features and actions are rows of them."""

    def __init__(self, config: Config) -> None:
        super().__init__(config.game, config.envs, mode=config.mode, reward=config.reward)
        self._by_move = config.policy == "moves"
        if self._by_move:
            self.observation_space = spaces.Box(-128, 127, (MAX_MOVES, len(MOVE_FEATURES)), np.int8)
            self.action_space = spaces.Discrete(MAX_MOVES)
        self.seconds = 0.0
        self.finished: list[dict[str, Any]] = []

    def observe(self) -> Array:
        observations, masks = self.batch.show()
        if not self._by_move:
            self._masks = masks.view(np.bool_)
            return observations
        views = Views(self.batch.game, observations, masks.view(np.bool_))
        self._offered = views.offered
        self._masks = views.slots_in_use()
        return describe_moves(views.states, views.unseen, views.offered)

    def reset(self) -> Array:
        super().reset()
        return self.observe()

    def step_async(self, actions: Array) -> None:
        if self._by_move:
            actions = self._offered[np.arange(self.num_envs), actions]
        super().step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        started = time.perf_counter()
        _, rewards, dones, infos = super().step_wait()
        for info in (infos[index] for index in np.flatnonzero(dones)):
            self.finished.append(info)
            if self._by_move and info["TimeLimit.truncated"]:
                views = Views(
                    self.batch.game, info["terminal_observation"], np.arange(ACTIONS) == GIVE_UP
                )
                features = describe_moves(views.states, views.unseen, views.offered)
                info["terminal_observation"] = features[0]
        observations = self.observe()
        self.seconds += time.perf_counter() - started
        return observations, rewards, dones, infos

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> Any:
        if method_name == "action_masks":
            return self._masks  # SB3 stacks it, and need not be given a list of rows.
        return super().env_method(method_name, *args, **kwargs)
