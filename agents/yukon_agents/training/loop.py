"""Rounds of learning, with validation, metrics and checkpoints between them."""

import contextlib
import dataclasses
import math
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

from yukon_agents.storage.checkpoint import About, Checkpoint, load_checkpoint, prefixed, under
from yukon_agents.storage.files import HeldOpenError, writing
from yukon_agents.storage.parts import UserCode
from yukon_agents.storage.run_folder import Metrics, RunFolder
from yukon_agents.support.console import progress_bar, say
from yukon_agents.support.interrupts import STOP_SIGNALS
from yukon_agents.support.user_code import blame, blame_in, blaming, is_import_name
from yukon_agents.training.learner import Learner
from yukon_agents.training.planner import PlannerLearner
from yukon_agents.training.ppo import PPOLearner
from yukon_agents.training.progress import Progress
from yukon_agents.training.request import Request
from yukon_agents.training.validation import Validation
from yukon_env.compiled import compiling_time
from yukon_env.deal_lists import Deals
from yukon_env.errors import InputError, WorkError

_CHECKPOINT_SECONDS = 10
_ROWS_A_VALIDATION = 10
_TOTALS = ("games", "wins", "environment_seconds", "inference_seconds", "update_seconds")


@contextlib.contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Note Ctrl-C, SIGTERM and SIGUSR1, so that the round can end and be saved."""
    caught: list[int] = []
    on_main = threading.current_thread() is threading.main_thread()
    numbers = STOP_SIGNALS if on_main else ()
    earlier = {n: signal.signal(n, lambda number, _: caught.append(number)) for n in numbers}
    try:
        yield caught
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def _naming_failures(policy: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        no_room = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if no_room or "can't allocate memory" in str(error):
            raise MemoryError("lower envs, rollout, batch_size or the network's size") from error
        if is_import_name(policy) and not (
            blame_in(error) or isinstance(error, InputError | WorkError)
        ):
            blame(error, f"training with policy {policy}")
        raise


def new_learner(settings: Any, user_code: UserCode, pool: Deals | None = None) -> Learner:
    kind = PPOLearner if settings.algorithm == "ppo" else PlannerLearner
    return kind(settings, user_code, pool)


class Training:
    def __init__(self, request: Request) -> None:
        settings = self._settings = request.settings
        self._request, self.progress = request, Progress()
        self._unsaved_best: Checkpoint | None = None
        with _naming_failures(settings.network):
            self._learner = new_learner(settings, request.user_code, request.pools.get("deals"))
        if init := request.init:
            try:
                self._learner.start_from(init)
            except (KeyError, RuntimeError, ValueError) as error:
                cause = " ".join(str(error).split())[:200]
                raise InputError(
                    f"init {init.source} does not fit this run's network: {cause}"
                ) from error

    def resume(self, folder: RunFolder, progress: Progress) -> None:
        self.progress = progress
        if progress.rounds:
            try:
                self._learner.restore(
                    under("learn", load_checkpoint(folder.latest).arrays), progress.steps
                )
            except (KeyError, TypeError, RuntimeError, InputError) as error:
                raise InputError(
                    f"{folder.latest} is not a checkpoint that training can go on from"
                ) from error
        # The budget may have grown. In this order, the same command mends a crash at any point.
        with writing(folder.path):
            folder.evaluation_file.unlink(missing_ok=True)
        if folder.settings().differences(self._settings):
            if progress.rounds:
                self._save_latest(folder)
            folder.write_settings(self._settings)

    def _playing_checkpoint(self) -> Checkpoint:
        settings = self._settings
        about = About(
            network=self._learner.network,
            encoding=self._learner.encoding,
            game=settings.game,
            mode=settings.mode,
            house_rules=settings.rules.house_rules(),
            steps=self.progress.steps,
            config=dataclasses.asdict(settings),
        )
        return Checkpoint(about, self._learner.form.export())

    def _save_latest(self, folder: RunFolder) -> None:
        about, arrays, _ = self._playing_checkpoint()
        about["progress"] = dataclasses.asdict(self.progress)
        Checkpoint(about, arrays | prefixed("learn", self._learner.snapshot())).save(folder.latest)

    def _validate(self, validation: Validation) -> Metrics:
        checkpoint = self._playing_checkpoint()
        score = validation.score(checkpoint)
        rate = score.get("adjusted_win_rate")
        wins = score["wins"] if rate is None else max(round(rate * score["deals"]), 0)
        if wins > self.progress.best_wins:
            self.progress.best_wins = wins
            checkpoint.about["validation"] = dict(score)
            self._unsaved_best = checkpoint
        return {f"validation_{name}": cast(float, value) for name, value in score.items()}

    def _save(self, folder: RunFolder, latest: bool) -> None:
        """The best checkpoint is saved first, as the latest one records the best score."""
        if self._unsaved_best:
            self._unsaved_best.save(folder.best)
            self._unsaved_best = None
        if latest:
            self._save_latest(folder)

    def _learn_a_round(self) -> bool:
        """Returns whether a callback asked for a row of the metrics."""
        settings, progress, started = self._settings, self.progress, time.perf_counter()
        progress.rounds += 1
        [seed] = np.random.SeedSequence([settings.seed, progress.rounds]).generate_state(1).tolist()
        done = self._learner.advance(1 - progress.fraction(settings), np.random.RandomState(seed))
        if not all(np.isfinite(array).all() for array in self._learner.form.export().values()):
            raise WorkError("the weights are no longer finite; try a lower learning_rate")
        progress.steps, progress.stopped = progress.steps + done.steps, done.stop
        sums = Counter(progress.unlogged)
        sums.update({**done.figures, "rounds": 1, "round_steps": done.steps})
        sums.update({"round_seconds": time.perf_counter() - started})
        progress.unlogged, progress.logged = dict(sums), {**progress.logged, **done.logged}
        return done.wants_a_row

    def _next_row(self) -> Metrics:
        sums, self.progress.unlogged = self.progress.unlogged, {}
        self.progress.rows += 1
        row: Metrics = {"steps": self.progress.steps, "seconds": self.progress.seconds}
        if sums:
            rounds = sums.pop("rounds")
            row["steps_per_second"] = sums.pop("round_steps") / sums.pop("round_seconds")
            for name, total in sums.items():
                if math.isfinite(total):
                    row[name] = total if name in _TOTALS else total / rounds
            if sums["games"]:
                row["win_rate"] = sums["wins"] / sums["games"]
        logged, self.progress.logged = self.progress.logged, {}
        for name, value in logged.items():
            is_taken = name in (*row, "format") or name.startswith("validation_")
            row[f"callback/{name}" if is_taken else name] = value
        return row

    @contextlib.contextmanager
    def _board(self, folder: RunFolder) -> Iterator[SummaryWriter]:
        """TensorBoard's log is rebuilt from the metrics, so that no step is in it twice."""
        with writing(folder.tensorboard):
            for file in folder.tensorboard.glob("events.out.tfevents.*"):
                with contextlib.suppress(PermissionError):  # TensorBoard has it open, on Windows.
                    file.unlink()
            board = SummaryWriter(folder.tensorboard, flush_secs=10)
        with board:
            for row in folder.keep_metrics(self.progress.rows):
                _chart(board, row)
            yield board

    def run(self, folder: RunFolder, permit: Path | None = None) -> None:
        """Learn until the budget is spent. After a signal to stop, save and pass the signal on.

        A run of a sweep shows no progress, and also saves and stops once its `permit` is gone.
        """
        with _naming_failures(self._settings.network):
            self._run(folder, permit)

    def _report(
        self, folder: RunFolder, listener: Callable[[int, float], object], rate: float
    ) -> None:
        """A listener may also end the run by raising, as Optuna's pruning does."""
        try:
            with blaming("on_validation"):
                answer = listener(self.progress.steps, rate)
        except BaseException:
            self._save(folder, latest=True)
            raise
        self.progress.stopped |= answer is False or answer is np.False_

    def _run(self, folder: RunFolder, permit: Path | None) -> None:
        settings, progress = self._settings, self.progress
        request, note = self._request, ""
        validation = Validation(settings, request.user_code, request.pools.get("validation_deals"))
        every = settings.validate_every
        row_every = max(1, every // _ROWS_A_VALIDATION)
        validation.score(self._playing_checkpoint(), most=8)  # If it fails, it does so early.
        bar = progress_bar(
            f"Training {settings.game}", progress.fraction(settings), quiet=bool(permit)
        )
        with self._board(folder) as board, _deferred_signals() as caught, bar as show:
            self._learner.begin(folder.tensorboard / "callback")
            saved_at = time.monotonic()
            began = saved_at - progress.seconds
            while (
                not progress.is_finished(settings)
                and not caught
                and (not permit or permit.exists())
            ):
                before, compiling = progress.steps, compiling_time()
                wants_a_row = self._learn_a_round()
                began += compiling_time() - compiling  # Compiling does not count against `minutes`.
                progress.seconds = time.monotonic() - began
                due = progress.steps // every > before // every or progress.is_finished(settings)
                if due or wants_a_row or progress.steps // row_every > before // row_every:
                    row = self._next_row() | (self._validate(validation) if due else {})
                    folder.append_metrics(row)
                    _chart(board, row)
                    note = f", validation {row['validation_win_rate']:.1%}" if due else note
                stale = progress.rounds == 1 or time.monotonic() - saved_at >= _CHECKPOINT_SECONDS
                saved_at = time.monotonic() if stale else saved_at
                try:
                    self._save(folder, latest=stale)
                except HeldOpenError as error:
                    say(f"Training goes on, and will try again: {error}")
                if due and request.on_validation:
                    self._report(
                        folder, request.on_validation, cast(float, row["validation_win_rate"])
                    )
                show(progress.fraction(settings), f"{progress.steps:,} steps{note}")
            self._save(folder, latest=progress.rounds > 0)
        self._learner.finish()
        if caught:
            signal.raise_signal(caught[0])
            raise KeyboardInterrupt


def _chart(board: SummaryWriter, row: Metrics) -> None:
    for name, value in row.items():
        if name not in ("format", "steps") and not isinstance(value, list):
            board.add_scalar(name, value, row["steps"])
