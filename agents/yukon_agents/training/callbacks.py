"""Showing a run to the user's callbacks as `MaskablePPO.learn` would, and keeping what they log.

Encoding a step's observations can cost as much as playing it, and few callbacks look at them. So
whatever is costly is worked out only when a callback asks for it.
"""

import inspect
from collections import UserDict
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback, CallbackList

from yukon_agents.support.user_code import blaming
from yukon_agents.training.model import Model
from yukon_agents.vec_env import SolitaireVecEnv
from yukon_env.compiled import Array
from yukon_env.encodings import Shown, read_games
from yukon_env.engine import End
from yukon_env.episodes import Step
from yukon_env.errors import InputError, quoted


class _Locals(UserDict[str, Any]):
    """A callback's `locals`. Those that are `pending` are worked out when they are first read."""

    def __init__(self) -> None:
        super().__init__()
        self.pending: set[str] = set()

    def copy(self) -> Any:
        return dict(self)

    def __getitem__(self, name: str) -> Any:
        if name in self.pending:
            self[name] = self.data[name]()
        return self.data[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self.pending.discard(name)
        self.data[name] = value

    def later(self, **makers: Callable[[], Any]) -> None:
        self.data.update(makers)
        self.pending.update(makers)


class Audience:
    """The user's callbacks. They see the whole run as one call of `learn`."""

    def __init__(self, given: Any, model: Model, games: SolitaireVecEnv) -> None:
        with blaming("the callback"):
            listed = given if isinstance(given, list | tuple) else [given]
            callbacks: list[Any] = [each() if inspect.isclass(each) else each for each in listed]
        if not all(isinstance(callback, BaseCallback) for callback in callbacks):
            raise InputError(
                f"callback must be a BaseCallback of SB3, or a list, not {quoted(given)}"
            )
        self._callback, self._model, self._games = CallbackList(callbacks), model, games
        self._recorder, self._locals = model.recorder, _Locals()

    def _tell(self, event: str, *arguments: Any) -> Any:
        with blaming("the callback"):
            return getattr(self._callback, event)(*arguments)

    def on_training_start(self, total_steps: int | None, folder: str) -> None:
        model, self._recorder.folder = self._model, folder
        model.begin(total_steps or 0)
        self._locals.data.update(
            self=model,
            env=self._games,
            callback=self._callback,
            total_timesteps=total_steps,
            rollout_buffer=model.rollout_buffer,
            n_rollout_steps=model.n_steps,
            iteration=0,
        )
        self._tell("init_callback", model)
        self._tell("on_training_start", self._locals, {})

    def _shown(self, observations: Array, masks: Array) -> Callable[[], Shown]:
        rules, encoding = self._games.batch.rules, self._games.encoding

        def shown() -> Shown:
            small = Shown.of(encoding, rules, read_games(rules, observations, masks))
            return small._replace(inputs=small.inputs.astype(np.float32))

        return shown

    def on_rollout_start(self) -> None:
        self._model.rollout_buffer.reset()
        self._model.last_shown = self._shown(*self._games.batch.show())
        self._tell("on_rollout_start")

    def on_step(
        self,
        number: int,
        before: tuple[Array, Array],
        actions: Array,
        samples: Array,
        step: Step,
        totals: Array,
        lengths: Array,
    ) -> bool:
        """Returns whether to go on. A callback may change the step's `rewards` in place."""
        model, games, buffer = self._model, self._games, self._model.rollout_buffer
        choices = samples["slot"] if games.encoding == "move_features" else actions
        buffer.shown.append(self._shown(*before))
        buffer.actions[number, :, 0], buffer.log_probs[number] = choices, samples["log_prob"]
        buffer.values[number], buffer.pos = samples["value"], number
        shown = model.last_shown = cache(buffer.shown[-1])
        self._locals.update(
            n_steps=number,
            actions=choices.astype(np.int64),
            rewards=buffer.rewards[number],
            dones=step.ends != 0,
        )
        self._locals.later(
            obs_tensor=lambda: torch.as_tensor(shown().inputs, device=model.device),
            action_masks=lambda: shown().masks,
            values=lambda: torch.tensor(buffer.values[number, :, None], device=model.device),
            log_probs=lambda: torch.tensor(buffer.log_probs[number], device=model.device),
            new_obs=lambda: self._shown(step.observations, step.masks)().inputs,
            infos=lambda: games.infos(step, totals, lengths),
        )
        goes_on = bool(self._tell("on_step"))
        assert model.ep_info_buffer is not None and model.ep_success_buffer is not None
        ended = np.flatnonzero(step.ends)
        model.ep_info_buffer.extend(games.episodes(totals[ended], lengths[ended]))
        model.ep_success_buffer.extend((step.ends[ended] == End.WON.value).tolist())
        return goes_on

    def on_rollout_end(self) -> None:
        buffer = self._model.rollout_buffer
        buffer.pos, buffer.full = buffer.buffer_size, True
        self._tell("on_rollout_end")
        self._locals["iteration"] += 1
        if buffer.generator_ready:  # Reading it in minibatches has laid it out game by game.
            for name in ("values", "advantages", "returns"):
                setattr(buffer, name, getattr(buffer, name).reshape(buffer.n_envs, -1).T)

    def dump(self, figures: dict[str, float]) -> tuple[dict[str, float], bool]:
        """What was logged in this round, and whether a callback dumped the log itself."""
        recorder = self._recorder
        recorder.ours = {"time/fps", *(f"train/{name}" for name in figures)}
        self._model.log_update(figures)
        logged = recorder.numbers, recorder.dumps > 1
        recorder.numbers, recorder.dumps = {}, 0
        return logged

    def on_training_end(self) -> None:
        self._tell("on_training_end")
        self._recorder.close()
