"""Rounds of learning, with validation, metrics and checkpoints between them."""

import contextlib
import dataclasses
import math
import signal
import threading
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

from yukon_agents.storage.checkpoint import Checkpoint, load_checkpoint, prefixed, under
from yukon_agents.storage.files import writing
from yukon_agents.storage.run_folder import Metrics, RunFolder
from yukon_agents.storage.settings import Config
from yukon_agents.support.console import progress_bar
from yukon_agents.training.learner import Learner
from yukon_agents.training.planner import PlannerLearner
from yukon_agents.training.ppo import PPOLearner
from yukon_agents.training.validation import Validation
from yukon_env.errors import InputError

_CHECKPOINT_SECONDS = 10
_ROWS_A_VALIDATION = 10
_TOTALS = ("games", "wins", "environment_seconds", "inference_seconds", "update_seconds")


@dataclass
class Standing:
    """How far a run has come. A checkpoint holds it."""

    steps: int = 0
    rounds: int = 0
    seconds: float = 0
    rows: int = 0
    best_wins: int = -1
    unlogged: dict[str, float] = field(default_factory=dict)  # sums since the last row

    def fraction(self, config: Config) -> float:
        minutes = self.seconds / 60
        return max(self.steps / (config.steps or math.inf), minutes / (config.minutes or math.inf))


@contextlib.contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM, so that the round can end and be saved."""
    caught: list[int] = []
    on_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main else ()
    earlier = {n: signal.signal(n, lambda number, _: caught.append(number)) for n in numbers}
    try:
        yield caught
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


class Training:
    def __init__(self, config: Config, folder: RunFolder) -> None:
        self._config, self._folder = config, folder
        self.standing = Standing()
        saved = load_checkpoint(folder.latest) if folder.latest.exists() else None
        torch.set_num_threads(config.threads)
        self._seed(0)
        self._learner: Learner = (PPOLearner if config.algorithm == "ppo" else PlannerLearner)(
            config
        )
        if saved:
            self._restore(saved)

    def _restore(self, saved: Checkpoint) -> None:
        config, path = self._config, self._folder.latest
        saved.require_for(path, config.game, config.mode)
        try:
            trained_with = Config().changed(saved.about["config"])
            self.standing = Standing(**saved.about["standing"])
            if trained_with.differences(config):
                names = ", ".join(trained_with.differences(config))
                raise InputError(f"{path} was trained with other settings than the run's: {names}")
            self._learner.restore(under("learn", saved.arrays))
        except (KeyError, TypeError, RuntimeError) as error:
            raise InputError(f"{path} is not a checkpoint that training can go on from") from error

    def _seed(self, stream: int) -> None:
        [seed] = np.random.SeedSequence([self._config.seed, stream]).generate_state(1)
        np.random.seed(seed)
        torch.manual_seed(int(seed))

    def _playing_checkpoint(self) -> Checkpoint:
        config = self._config
        about = {
            "network": config.policy if config.algorithm == "ppo" else "planner",
            "game": config.game,
            "mode": config.mode,
            "steps": self.standing.steps,
            "config": dataclasses.asdict(config),
        }
        return Checkpoint(about, prefixed("play", self._learner.playing_weights()))

    def _save_latest(self) -> None:
        about, arrays = self._playing_checkpoint()
        about["standing"] = dataclasses.asdict(self.standing)
        arrays |= prefixed("learn", self._learner.snapshot())
        Checkpoint(about, arrays).save(self._folder.latest)

    def _validate(self, validation: Validation) -> Metrics:
        checkpoint = self._playing_checkpoint()
        score = validation.score(checkpoint)
        if score["wins"] > self.standing.best_wins:
            self.standing.best_wins = score["wins"]
            checkpoint.about["validation"] = score
            checkpoint.save(self._folder.best)
        return {f"validation_{name}": value for name, value in score.items()}

    def _learn_a_round(self) -> None:
        standing = self.standing
        standing.rounds += 1
        self._seed(standing.rounds)
        rate = self._config.learning_rate * (1 - standing.fraction(self._config))
        started = time.perf_counter()
        try:
            steps, figures = self._learner.advance(rate)
        except MemoryError as error:
            raise InputError("out of memory; lower envs, rollout or batch_size") from error
        if not all(np.isfinite(array).all() for array in self._learner.playing_weights().values()):
            raise InputError("the weights are no longer finite; try a lower learning_rate")
        standing.steps += steps
        sums = Counter(standing.unlogged)
        sums.update({**figures, "learning_rate": rate, "rounds": 1, "round_steps": steps})
        sums.update({"round_seconds": time.perf_counter() - started})
        standing.unlogged = dict(sums)

    def _next_row(self) -> Metrics:
        sums, self.standing.unlogged = self.standing.unlogged, {}
        self.standing.rows += 1
        row: Metrics = {"steps": self.standing.steps, "seconds": self.standing.seconds}
        if sums:
            rounds = sums.pop("rounds")
            row["steps_per_second"] = sums.pop("round_steps") / sums.pop("round_seconds")
            for name, total in sums.items():
                if math.isfinite(total):
                    row[name] = total if name in _TOTALS else total / rounds
            if sums["games"]:
                row["win_rate"] = sums["wins"] / sums["games"]
        return row

    @contextlib.contextmanager
    def _board(self) -> Iterator[SummaryWriter]:
        """TensorBoard's log is rebuilt from the metrics, so that no step is in it twice."""
        folder = self._folder
        with writing(folder.tensorboard):
            for file in folder.tensorboard.glob("events.out.tfevents.*"):
                file.unlink()
            with SummaryWriter(folder.tensorboard, flush_secs=10) as board:
                for row in folder.keep_metrics(self.standing.rows):
                    _chart(board, row)
                yield board

    def run(self) -> None:
        """Learn until the budget is spent. After Ctrl-C or SIGTERM, save and pass the signal on."""
        config, standing = self._config, self.standing
        validation, note = Validation(config), ""
        every = config.validate_every
        row_every = max(1, every // _ROWS_A_VALIDATION)
        # This compiles the kernels, which should not use up a budget of minutes.
        validation.score(self._playing_checkpoint())
        bar = progress_bar(f"Training {config.game}", standing.fraction(config))
        with self._board() as board, _deferred_signals() as caught, bar as show:
            saved_at = time.monotonic()
            began = saved_at - standing.seconds
            while standing.fraction(config) < 1 and not caught:
                before = standing.steps
                self._learn_a_round()
                standing.seconds = time.monotonic() - began
                due = standing.steps // every > before // every or standing.fraction(config) >= 1
                if due or standing.steps // row_every > before // row_every:
                    row = self._next_row() | (self._validate(validation) if due else {})
                    self._folder.append_metrics(row)
                    _chart(board, row)
                    note = f", validation {row['validation_win_rate']:.1%}" if due else note
                if standing.rounds == 1 or time.monotonic() - saved_at >= _CHECKPOINT_SECONDS:
                    self._save_latest()
                    saved_at = time.monotonic()
                show(standing.fraction(config), f"{standing.steps:,} steps{note}")
            if standing.rounds:
                self._save_latest()
        if caught:
            signal.raise_signal(caught[0])
            raise KeyboardInterrupt


def _chart(board: SummaryWriter, row: Metrics) -> None:
    for name, value in row.items():
        if name not in ("format", "steps") and not isinstance(value, list):
            board.add_scalar(name, value, row["steps"])
