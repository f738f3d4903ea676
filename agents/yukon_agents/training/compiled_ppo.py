"""MaskablePPO with its two halves, the rollout and the update, run by kernels on several threads.

Each thread plays its own games and differentiates the loss on them. The advantages, the loss, the
minibatches, the clipping of the gradient and the optimiser are those of the parent class.
"""

import time
from collections import Counter
from operator import methodcaller
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import explained_variance

from yukon_agents.networks.masked import OfferedMovesPolicy
from yukon_agents.networks.objective import FIGURES, Objective
from yukon_agents.support.threads import Team, even_slices
from yukon_agents.training.replicas import Replicas
from yukon_agents.training.rollouts import Rollout
from yukon_agents.vec_env import RewardFunction, SolitaireVecEnv, own_rewards
from yukon_env.compiled import Array
from yukon_env.envs import End, Step

# With fewer games than this, a thread would spend most of its time waiting for the GIL.
_FEWEST_GAMES_A_THREAD = 32


class CompiledPPO(MaskablePPO):
    """For an `OfferedMovesPolicy` on the CPU. A callback is not shown each step."""

    policy: OfferedMovesPolicy
    batch_size: int

    def __init__(
        self,
        policy: type[OfferedMovesPolicy],
        games: SolitaireVecEnv,
        *,
        threads: int,
        draws: int,
        reward: RewardFunction | None,
        **options: Any,
    ) -> None:
        super().__init__(policy, games, **options)
        self._team, self._reward, self._draws = Team(threads), reward, draws
        self.tally = Counter[str]()
        batch, threads = games.batch, min(threads, self.n_envs // _FEWEST_GAMES_A_THREAD)
        self._rollouts = [
            Rollout(batch, part, self.policy.passes(batch.rules), self.n_steps, draws)
            for part in even_slices(self.n_envs, max(threads, 1))
        ]
        self._replicas = Replicas(self.policy, [rollout.passes for rollout in self._rollouts])

    def _joined(self, name: str) -> Array:
        return np.hstack([getattr(rollout, name) for rollout in self._rollouts])

    def _of_steps(self, field: str) -> Array:
        return np.hstack([[getattr(s, field) for s in each.steps] for each in self._rollouts])

    def _rewards(self) -> Array:
        if self._reward is None:
            return self._of_steps("rewards")
        steps = map(Step, *map(self._of_steps, Step._fields))
        moves = zip(self._joined("observations"), self._joined("actions"), steps, strict=False)
        return np.array([own_rewards(self._reward, *move) for move in moves])

    def collect_rollouts(self, env: Any, callback: BaseCallback, *_: Any, **__: Any) -> bool:
        buffer, started = self.rollout_buffer, time.perf_counter()
        self._replicas.share_weights()
        randoms = np.random.random((min(self._draws, 2), self.n_steps, self.n_envs))
        self._team.map(methodcaller("play", randoms), self._rollouts)
        values, ends = self._joined("values"), self._of_steps("ends")
        buffer.values[:], buffer.episode_starts[1:] = values[:-1], ends[:-1] != 0
        later = self._joined("cut_off_values") - self._joined("luck")
        buffer.rewards[:] = self._rewards() + self.gamma * later
        buffer.compute_returns_and_advantage(torch.from_numpy(values[-1]), ends[-1] != 0)
        self.num_timesteps += ends.size
        self.tally["games"] += int(np.count_nonzero(ends))
        self.tally["wins"] += int(np.count_nonzero(ends == End.WON.value))
        spent = time.perf_counter() - started - self._rollouts[0].inference_seconds
        self.tally.update({"environment_seconds": spent})
        callback.on_rollout_end()
        return True

    def train(self) -> None:
        buffer, figures = self.rollout_buffer, np.zeros(len(FIGURES))
        self._update_learning_rate(self.policy.optimizer)
        clip_range = self.clip_range(self._current_progress_remaining)  # type: ignore[operator]
        for rollout in self._rollouts:
            rollout.take_targets(buffer)
        for _ in range(self.n_epochs):
            order = np.random.permutation(buffer.values.size)
            for first in range(0, len(order), self.batch_size):
                picks = order[first : first + self.batch_size]
                advantages = buffer.advantages.take(picks)
                usual = float(advantages.mean()), float(advantages.std(ddof=1)) + 1e-8
                objective = Objective(len(picks), *usual, clip_range, self.ent_coef, self.vf_coef)
                learn = methodcaller("learn", *np.divmod(picks, self.n_envs), objective)
                figures += sum(self._team.map(learn, self._rollouts))
                self._replicas.descend(self.policy.optimizer, self.max_grad_norm)
        for name, total in zip(FIGURES, figures, strict=True):
            self.logger.record(f"train/{name}", total / buffer.values.size / self.n_epochs)
        explained = explained_variance(buffer.values.ravel(), buffer.returns.ravel())
        self.logger.record("train/explained_variance", explained)
