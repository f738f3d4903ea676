"""SB3's MaskablePPO, driven one rollout at a time."""

import sys
import time

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from yukon_agents.networks.moves.buffer import MoveBuffer
from yukon_agents.networks.moves.model import FlatPolicy, MoveScoringPolicy
from yukon_agents.storage.checkpoint import Arrays, prefixed, under
from yukon_agents.storage.settings import Config
from yukon_agents.training.games import TrainingGames
from yukon_agents.training.learner import fields_of, restore_fields, torch_restore, torch_snapshot

_LOGGED = ("approx_kl", "clip_fraction", "entropy_loss", "explained_variance", "value_loss")


class _RolloutClock(BaseCallback):
    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        self.ended = time.perf_counter()


class PPOLearner:
    def __init__(self, config: Config) -> None:
        self.games = TrainingGames(config)
        self._rate = config.learning_rate
        self._round = config.envs * config.rollout
        by_move = config.policy == "moves"
        self.model = MaskablePPO(
            MoveScoringPolicy if by_move else FlatPolicy,
            self.games,
            rollout_buffer_class=MoveBuffer if by_move else None,
            learning_rate=lambda _: self._rate,
            n_steps=config.rollout,
            batch_size=config.batch_size,
            n_epochs=config.epochs,
            gamma=config.gamma,
            gae_lambda=config.gae_lambda,
            clip_range=config.clip_range,
            ent_coef=config.entropy,
            vf_coef=config.value_weight,
            policy_kwargs={"net_arch": [config.width] * config.layers},
            seed=config.seed,
            device=config.device,
        )
        self.model.set_logger(Logger(None, []))

    def advance(self, learning_rate: float) -> tuple[int, dict[str, float]]:
        self._rate = learning_rate
        self.games.seconds, self.games.finished = 0.0, []
        clock, started = _RolloutClock(), time.perf_counter()
        self.model.learn(self._round, clock, log_interval=sys.maxsize, reset_num_timesteps=False)
        finished = self.games.finished
        figures = {
            name: float(self.model.logger.name_to_value[f"train/{name}"]) for name in _LOGGED
        }
        figures |= {
            "games": len(finished),
            "wins": sum(info["is_success"] for info in finished),
            "environment_seconds": self.games.seconds,
            "inference_seconds": clock.ended - started - self.games.seconds,
            "update_seconds": time.perf_counter() - clock.ended,
        }
        return self._round, figures

    def playing_weights(self) -> Arrays:
        assert isinstance(self.model.policy, MoveScoringPolicy | FlatPolicy)
        return self.model.policy.playing_weights()

    def snapshot(self) -> Arrays:
        batch = self.games.batch
        remembered = batch.episodes["remembered"].max()
        return {
            **torch_snapshot(self.model.policy, self.model.policy.optimizer),
            **prefixed("states", fields_of(batch.states)),
            **prefixed("episodes", fields_of(batch.episodes)),
            "histories": batch.histories[:, :remembered].copy(),
        }

    def restore(self, snapshot: Arrays) -> None:
        torch_restore(self.model.policy, self.model.policy.optimizer, snapshot)
        batch = self.games.batch
        restore_fields(batch.states, under("states", snapshot))
        restore_fields(batch.episodes, under("episodes", snapshot))
        batch.histories[:, : snapshot["histories"].shape[1]] = snapshot["histories"]
        batch.started = True
        # SB3 has no public way to carry on with games in progress.
        self.model._last_obs = self.games.observe()
        self.model._last_episode_starts = np.zeros(batch.size, np.bool_)
