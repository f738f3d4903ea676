"""SB3's MaskablePPO, driven one rollout at a time."""

import inspect
import sys
import time
from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback, CallbackList
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from yukon_agents.networks import CUSTOM, TorchForm, network_class
from yukon_agents.networks.masked import OfferedMovesPolicy
from yukon_agents.networks.objective import FIGURES
from yukon_agents.storage.checkpoint import Arrays, prefixed, under
from yukon_agents.storage.parts import UserCode
from yukon_agents.storage.settings import Config
from yukon_agents.support.user_code import blaming, is_import_name
from yukon_agents.training.compiled_ppo import CompiledPPO
from yukon_agents.training.learner import (
    Round,
    fields_of,
    restore_fields,
    torch_restore,
    torch_snapshot,
)
from yukon_agents.vec_env import SolitaireVecEnv
from yukon_env.deal_lists import DealList
from yukon_env.errors import InputError, quoted, warn

_LOGGED = (*FIGURES, "explained_variance")


class _CountedGames(SolitaireVecEnv):
    tally: Counter[str]

    def step_wait(self) -> VecEnvStepReturn:
        started = time.perf_counter()
        _, _, ended, infos = result = super().step_wait()
        wins = sum(infos[game]["is_success"] for game in np.flatnonzero(ended).tolist())
        self.tally.update(games=int(ended.sum()), wins=wins)
        self.tally.update({"environment_seconds": time.perf_counter() - started})
        return result


class _Relay(BaseCallback):
    """Each round is one call of `learn`. The user's callback is shown them as one training."""

    def __init__(self, users: BaseCallback | None, total_steps: int | None) -> None:
        super().__init__()
        self._users, self._total_steps = users, total_steps
        self._began = self.stopped = False
        self.rollout_ended = 0.0

    def _tell(self, event: str, *arguments: BaseAlgorithm | dict[str, Any]) -> Any:
        if self._users is None:
            return True
        with blaming("the callback"):
            return getattr(self._users, event)(*arguments)

    def _on_training_start(self) -> None:
        self.locals["total_timesteps"] = self._total_steps
        if not self._began:
            self._began = True
            self._tell("init_callback", self.model)
            self._tell("on_training_start", self.locals, self.globals)

    def _on_rollout_start(self) -> None:
        self._tell("on_rollout_start")

    def _on_step(self) -> bool:
        self._tell("update_locals", self.locals)
        self.stopped = not self._tell("on_step")
        self.rollout_ended = time.perf_counter()
        return not self.stopped

    def _on_rollout_end(self) -> None:
        self._tell("on_rollout_end")
        self.rollout_ended = time.perf_counter()

    def finish(self) -> None:
        if self._began:
            self._tell("on_training_end")


def _callback(config: Config, user_code: UserCode) -> BaseCallback | None:
    if config.callback is None:
        return None
    found = user_code.part("callback", config.callback)
    with blaming("the callback"):
        listed = found if isinstance(found, list | tuple) else [found]
        callbacks: list[Any] = [each() if inspect.isclass(each) else each for each in listed]
    if not all(isinstance(callback, BaseCallback) for callback in callbacks):
        raise InputError(f"callback must be a BaseCallback of SB3, or a list, not {quoted(found)}")
    return CallbackList(callbacks)


class PPOLearner:
    def __init__(self, config: Config, user_code: UserCode, pool: DealList | None) -> None:
        kwargs, buffer = user_code.policy_kwargs(config.policy_kwargs), None
        if is_import_name(config.policy):
            self.network, policy = CUSTOM, user_code.part("policy", config.policy)
            if not (inspect.isclass(policy) and issubclass(policy, MaskableActorCriticPolicy)):
                raise InputError(f"policy {config.policy} is not a MaskableActorCriticPolicy class")
            self.encoding = config.encoding or str(getattr(policy, "encoding", "observation"))
        else:
            self.network, self.encoding = config.policy, network_class(config.policy).encoding
            policy = network_class(config.policy).torch_form()
            kwargs = {"net_arch": [config.width] * config.layers}
            buffer = getattr(policy, "buffer_class", None)
        reward = config.reward
        if is_import_name(reward) and not callable(reward := user_code.part("reward", reward)):
            raise InputError(f"reward {config.reward} is not a function")

        options: Any = {**config.rules.options(), "deals": pool, "encoding": self.encoding}
        self.games = _CountedGames(num_envs=config.envs, reward=reward, **options)
        self._rate, self._round = config.learning_rate, config.envs * config.rollout
        self._relay = _Relay(_callback(config, user_code), config.steps)
        algorithm: Any = MaskablePPO
        is_compiled = self.network != CUSTOM and issubclass(policy, OfferedMovesPolicy)
        if is_compiled and config.device == "cpu" and config.callback is None:
            own = reward if callable(reward) else None
            algorithm = partial(CompiledPPO, threads=config.threads, draws=config.draws, reward=own)
        elif config.draws > 1:
            warn("draws has no effect with a callback, a GPU, or a flat policy or your own")
        self.model: MaskablePPO = algorithm(
            policy,
            self.games,
            rollout_buffer_class=buffer,
            learning_rate=lambda _: self._rate,
            n_steps=config.rollout,
            batch_size=config.batch_size,
            n_epochs=config.epochs,
            gamma=config.gamma,
            gae_lambda=config.gae_lambda,
            clip_range=config.clip_range,
            ent_coef=config.entropy,
            vf_coef=config.value_weight,
            policy_kwargs=kwargs,
            seed=config.seed,
            device=config.device,
        )
        self.games.tally = self.model.tally if isinstance(self.model, CompiledPPO) else Counter()
        self.model.set_logger(Logger(None, []))
        form: Any = self.model.policy
        self.form: TorchForm = (
            network_class(CUSTOM).torch_form()(form) if self.network == CUSTOM else form
        )

    def advance(self, learning_rate: float) -> Round:
        tally, model, relay, self._rate = self.games.tally, self.model, self._relay, learning_rate
        tally.clear()
        started, before = time.perf_counter(), model.num_timesteps
        model.learn(self._round, relay, log_interval=sys.maxsize, reset_num_timesteps=False)
        figures = {name: float(model.logger.name_to_value[f"train/{name}"]) for name in _LOGGED}
        figures |= {
            **tally,
            "inference_seconds": relay.rollout_ended - started - tally["environment_seconds"],
            "update_seconds": time.perf_counter() - relay.rollout_ended,
        }
        return Round(model.num_timesteps - before, figures, relay.stopped)

    def finish(self) -> None:
        self._relay.finish()

    def snapshot(self) -> Arrays:
        batch = self.games.batch
        remembered = batch.episodes["remembered"]
        # What lies past a game's own keys is left from earlier games, which a resumed run lacks.
        in_use = np.arange(remembered.max()) < remembered[:, None]
        return {
            **torch_snapshot(self.model.policy, self.model.policy.optimizer),
            **prefixed("states", fields_of(batch.states)),
            **prefixed("episodes", fields_of(batch.episodes)),
            "histories": batch.histories[:, : remembered.max()] * in_use,
            "returns": self.games.returns.copy(),
        }

    def restore(self, snapshot: Arrays, steps: int) -> None:
        torch_restore(self.model.policy, self.model.policy.optimizer, snapshot)
        batch = self.games.batch
        restore_fields(batch.states, under("states", snapshot))
        restore_fields(batch.episodes, under("episodes", snapshot))
        batch.histories[:, : snapshot["histories"].shape[1]] = snapshot["histories"]
        batch.started = True
        self.games.returns[:] = snapshot.get("returns", 0)
        self.model.num_timesteps = steps
        # SB3 has no public way to carry on with games in progress.
        self.model._last_obs = self.games.show(*batch.show())  # noqa: SLF001
        self.model._last_episode_starts = np.zeros(batch.size, np.bool_)  # noqa: SLF001
