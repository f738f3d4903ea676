"""One round of MaskablePPO, for every network: play some steps of every game, and then update.

The model is Stable-Baselines3's, and holds the policy, the optimiser, the buffer and the
hyperparameters. The rollout and the update are done here, on several threads, through `Passes`.
"""

import math
import sys
import time
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np
import torch
from stable_baselines3.common.utils import explained_variance, update_learning_rate

from yukon_agents.networks.objective import FIGURES, Objective
from yukon_agents.support.threads import Team
from yukon_agents.training.callbacks import Audience
from yukon_agents.training.learner import Round
from yukon_agents.training.model import Model
from yukon_agents.training.replicas import CompiledReplicas, TorchReplicas
from yukon_agents.training.rollouts import Rollout
from yukon_agents.vec_env import SolitaireVecEnv
from yukon_env.compiled import Array
from yukon_env.engine import End
from yukon_env.episodes import Step


class Trainee(NamedTuple):
    """The actor, or a critic of its own."""

    policy: Any
    replicas: CompiledReplicas | TorchReplicas


def _joined(parts: list[Array]) -> Array:
    """The threads' games side by side, in the last axis."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)


class PPORound:
    def __init__(
        self,
        model: Model,
        games: SolitaireVecEnv,
        trainees: list[Trainee],
        rollouts: list[Rollout],
        audience: Audience | None,
        draws: int,
    ) -> None:
        self._model, self._games, self._trainees = model, games, trainees
        self.rollouts, self._audience, self._draws = rollouts, audience, draws
        self._team = Team(len(rollouts))

    def _prepare(self, training: bool) -> None:
        for policy, replicas in self._trainees:
            policy.set_training_mode(training)
            replicas.share_weights()

    def _step(self, step: int) -> Step:
        parts = [rollout.steps[step] for rollout in self.rollouts]
        return parts[0] if len(parts) == 1 else Step(*map(np.concatenate, zip(*parts, strict=True)))

    def _play(self, random: np.random.RandomState) -> tuple[Array, bool]:
        """Returns how each step ended, and whether a callback has stopped the run."""
        model, games, audience, ends = self._model, self._games, self._audience, []
        randoms = random.random((min(self._draws, 2), model.n_steps, model.n_envs))
        observations, masks = games.batch.show()
        # A callback looks at the games after each step. Otherwise the threads need not meet.
        stride = 1 if audience else model.n_steps
        for first in range(0, model.n_steps, stride):
            steps, lengths = range(first, first + stride), games.batch.records["steps"] + 1
            self._team.map(methodcaller("play", steps, randoms), self.rollouts)
            for number in steps:
                step = self._step(number)
                actions = _joined([rollout.actions[number] for rollout in self.rollouts])
                model.rollout_buffer.rewards[number], totals = games.pay(
                    observations, actions, step
                )
                model.num_timesteps += model.n_envs
                ends.append(step.ends)
                if audience:
                    samples = _joined([each.actor.samples[number] for each in self.rollouts])
                    seen = (observations, masks), actions, samples
                    if not audience.on_step(number, *seen, step, totals, lengths):
                        return np.array(ends), True
                observations, masks = step.observations, step.masks
        return np.array(ends), False

    def _estimate_advantages(self, ends: Array) -> None:
        """The baseline is the critic's if there is one, and else the actor's own value."""
        model, rollouts, buffer = self._model, self.rollouts, self._model.rollout_buffer
        buffer.values[:] = _joined([each.trails[-1].samples["value"] for each in rollouts])
        buffer.episode_starts[1:] = ends[:-1] != 0
        buffer.rewards += model.gamma * _joined(
            [each.cut_off_values - each.luck for each in rollouts]
        )
        last = _joined([each.trails[-1].last_values for each in rollouts])
        buffer.compute_returns_and_advantage(torch.from_numpy(last), ends[-1] != 0)

    def _objectives(self, advantages: Array) -> list[Objective]:
        model: Any = self._model
        remaining, size = model.progress_remaining, len(advantages)
        mean, spread = float(advantages.mean()), float(advantages.std(ddof=1)) + 1e-8
        actor = Objective(
            size,
            *((mean, spread) if model.normalize_advantage else (0.0, 1.0)),
            float(model.clip_range(remaining)),
            float(model.clip_range_vf(remaining)) if model.clip_range_vf else math.inf,
            float(model.ent_coef),
            float(model.vf_coef),
        )
        return [
            actor,
            actor._replace(advantage_spread=math.inf, entropy_weight=0.0, value_weight=1.0),
        ]

    def _epoch(self, random: np.random.RandomState) -> tuple[list[Array], bool]:
        """Each minibatch's figures, and whether the policy has moved past its `target_kl`."""
        model, figures = self._model, list[Array]()
        advantages, size = model.rollout_buffer.advantages, model.batch_size or sys.maxsize
        order = random.permutation(advantages.size)
        for picks in np.split(order, range(size, len(order), size)):
            objectives = self._objectives(advantages.take(picks))
            learn = methodcaller("learn", *np.divmod(picks, model.n_envs), objectives)
            figures.append(np.sum(self._team.map(learn, self.rollouts), axis=0) / len(picks))
            if model.target_kl is not None and figures[-1][0, 0] > 1.5 * model.target_kl:
                return figures, True
            for policy, replicas in self._trainees:
                replicas.descend(policy.optimizer, model.max_grad_norm)
        return figures, False

    def _update(self, random: np.random.RandomState) -> dict[str, float]:
        model, buffer, batches = self._model, self._model.rollout_buffer, []
        rate = model.lr_schedule(model.progress_remaining)
        for policy, _ in self._trainees:
            update_learning_rate(policy.optimizer, rate)
        for rollout in self.rollouts:
            for trail in rollout.trails:
                trail.samples["advantage"] = buffer.advantages[:, rollout.rows]
                trail.samples["target"] = buffer.returns[:, rollout.rows]
        for _ in range(model.n_epochs):
            last, is_far = self._epoch(random)
            batches += last
            if is_far:
                break
        actor, *critics = (
            dict(zip(FIGURES, row, strict=True)) for row in np.mean(batches, 0).tolist()
        )
        return {
            **actor,
            "approx_kl": float(np.mean(last, 0)[0, 0]),  # As in SB3, of the last epoch alone.
            **({"critic_loss": critics[0]["value_loss"]} if critics else {}),
            "explained_variance": explained_variance(buffer.values.ravel(), buffer.returns.ravel()),
            "learning_rate": rate,
        }

    def run(self, random: np.random.RandomState) -> Round:
        audience, started = self._audience, time.perf_counter()
        for rollout in self.rollouts:
            rollout.inference_seconds = 0
        if audience:
            audience.on_rollout_start()
        self._prepare(training=False)
        ends, is_stopped = self._play(random)
        played, figures = time.perf_counter(), {}
        if not is_stopped:
            self._estimate_advantages(ends)
            if audience:
                audience.on_rollout_end()
            self._prepare(training=True)
            figures = self._update(random)
        logged = audience.dump(figures) if audience else ({}, False)
        inference = self.rollouts[0].inference_seconds
        figures |= {
            "games": int(np.count_nonzero(ends)),
            "wins": int(np.count_nonzero(ends == End.WON.value)),
            "environment_seconds": played - started - inference,
            "inference_seconds": inference,
            "update_seconds": time.perf_counter() - played,
        }
        return Round(ends.size, figures, is_stopped, *logged)
