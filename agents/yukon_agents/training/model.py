"""The MaskablePPO object of a run, as callbacks see it: with its buffer and its logger."""

import math
import time
from collections import deque
from collections.abc import Callable
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.logger import KVWriter, Logger, TensorBoardOutputFormat

from yukon_env.compiled import Array
from yukon_env.encodings import Shown


class _Recorder(KVWriter):
    """Numbers go to the run's metrics. Text, figures and the like go straight to TensorBoard."""

    def __init__(self) -> None:
        self.numbers: dict[str, float] = {}
        self.ours: set[str] = set()  # names that the metrics already hold in their own way
        self.dumps, self.folder = 0, ""

    @cached_property
    def board(self) -> TensorBoardOutputFormat:
        return TensorBoardOutputFormat(self.folder)

    def write(self, values: dict[str, Any], excluded: dict[str, Any], step: int = 0) -> None:
        self.dumps += 1
        for name, value in values.items():
            if name in self.ours or "tensorboard" in excluded.get(name, ()):
                continue
            if not (isinstance(value, Real | np.bool_) or getattr(value, "shape", None) == ()):
                self.board.write({name: value}, {name: ("",)}, step)
            elif math.isfinite(value):
                self.numbers[name] = float(value)

    def close(self) -> None:
        if "board" in vars(self):
            vars(self).pop("board").close()


class _Buffer(MaskableRolloutBuffer):
    shown: list[Callable[[], Shown]]  # at each step

    def reset(self) -> None:
        RolloutBuffer.reset(self)
        for name in ("observations", "action_masks"):
            vars(self).pop(name, None)
        self.shown, self.mask_dims = [], int(self.action_space.n)  # type: ignore[attr-defined]

    def get(self, batch_size: int | None = None) -> Any:
        vars(self).update(observations=self.observations, action_masks=self.action_masks)
        return super().get(batch_size)

    @cached_property
    def observations(self) -> Array:  # type: ignore[override]
        return np.array([step().inputs for step in self.shown])

    @cached_property
    def action_masks(self) -> Array:  # type: ignore[override]
        return np.array([step().masks for step in self.shown], np.float32)


class Model(MaskablePPO):
    """It saves as a stock MaskablePPO, with nothing of the run in the file."""

    rollout_buffer: _Buffer
    last_shown: Callable[[], Shown] | None = None

    def _setup_model(self) -> None:
        self.rollout_buffer_class = _Buffer
        super()._setup_model()
        self.rollout_buffer_class, self.recorder = MaskableRolloutBuffer, _Recorder()
        self.set_logger(Logger(None, []))

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "last_shown", "recorder"]

    def set_logger(self, logger: Logger) -> None:
        """The run keeps what is logged, also when a callback brings a logger of its own."""
        if self.recorder not in logger.output_formats:
            logger.output_formats.append(self.recorder)
        super().set_logger(logger)

    @property
    def _last_obs(self) -> Any:
        return self.last_shown and self.last_shown().inputs

    @_last_obs.setter
    def _last_obs(self, _: object) -> None:
        pass

    @property
    def progress_remaining(self) -> float:
        return self._current_progress_remaining

    @progress_remaining.setter
    def progress_remaining(self, remaining: float) -> None:
        self._current_progress_remaining = remaining

    def begin(self, total_steps: int) -> None:
        self.start_time, self._total_timesteps = time.time_ns(), total_steps
        self._num_timesteps_at_start = self.num_timesteps
        self.ep_info_buffer = deque(maxlen=self._stats_window_size)
        self.ep_success_buffer = deque(maxlen=self._stats_window_size)

    def log_update(self, figures: dict[str, float]) -> None:
        self._n_updates += self.n_epochs
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        for name, value in figures.items():
            self.logger.record(f"train/{name}", value)
        self.dump_logs()
