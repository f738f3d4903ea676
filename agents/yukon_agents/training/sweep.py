"""Many runs side by side, and one table and one chart over them."""

import contextlib
import secrets
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterator
from concurrent import futures
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from yukon_agents.evaluation.report import Displayed
from yukon_agents.evaluation.tables import Page, evaluation_page
from yukon_agents.evaluation.workers import Workers, in_a_worker
from yukon_agents.storage.files import sole_use, writing
from yukon_agents.storage.run_folder import RunFolder
from yukon_agents.storage.settings import BUDGET
from yukon_agents.storage.summaries import Summary
from yukon_agents.support.console import printable, progress_bar, say, shell_word
from yukon_agents.support.isolation import own_torch_threads
from yukon_agents.training.methods import Methods, usual_path
from yukon_agents.training.progress import Progress, settled_progress
from yukon_agents.training.request import Request
from yukon_agents.training.run import (
    Run,
    closing_table,
    code_digests,
    create,
    opened,
    warn_of_changed_code,
)
from yukon_env.errors import InputError, WorkError

if TYPE_CHECKING:
    import pandas as pd

_CHART = "curves.png"
_POLL_SECONDS = 2
# An earlier call's worker may still be saving the run.
_HANDOVER_SECONDS = 60

_Jobs = dict[Path, Request]


@dataclass(frozen=True, repr=False)
class Sweep(Displayed):
    """The runs of several seeds or recipes.

    Attributes:
        path: Its folder, which holds the runs, the tables and `curves.png`.
        runs: Each recipe's runs, by its name. `evaluate` and `plot` take this as it is.
        tables: A closing table for each game and set of rules, as in `Report.to_dict`. Each recipe
            is one row, with an interval over its seeds and the deals.
    """

    path: Path
    runs: dict[str, list[Run]]
    tables: list[Summary]

    @property
    def steps(self) -> int:
        """The steps of all its runs together."""
        return sum(run.steps for runs in self.runs.values() for run in runs)

    @property
    def evaluation(self) -> Summary | None:
        """Its table, if it has just one."""
        return self.tables[0] if len(self.tables) == 1 else None

    def __fspath__(self) -> str:
        return str(self.path)

    def to_dict(self) -> dict[str, Any]:
        """What `yukon train --json` prints."""
        return {
            "run": str(self.path),
            "steps": self.steps,
            "evaluation": self.evaluation,
            "runs": {name: [str(run.path) for run in runs] for name, runs in self.runs.items()},
            "tables": self.tables,
        }

    def to_frame(self) -> "pd.DataFrame":
        """Every run's metrics, with the columns `name` and `seed`."""
        import pandas as pd

        frames = [
            run.to_frame().assign(name=name, seed=RunFolder(run.path).settings().seed)
            for name, runs in self.runs.items()
            for run in runs
        ]
        return pd.concat(frames, ignore_index=True)

    def page(self) -> Page:
        count = sum(map(len, self.runs.values()))
        title = printable(f"{self.path} holds {count:,} runs, and their curves in {_CHART}.")
        return [title, *(part for table in self.tables for part in ("", *evaluation_page(table)))]

    __repr__ = Displayed.__repr__


def _run_path(path: Path, name: str, request: Request) -> Path:
    return path / f"{name}-seed-{request.settings.seed}"


def _progress(folder: RunFolder, request: Request) -> Progress:
    if not folder.config_file.exists():
        folder.require_unused()
        return Progress()
    if names := [
        name for name in folder.settings().differences(request.settings) if name not in BUDGET
    ]:
        raise InputError(
            f"{folder.path} holds a run with other settings: {', '.join(names)}. "
            f"Give this sweep a folder of its own"
        )
    return settled_progress(folder, request.settings, extends=True)


def _train_one(path: Path, request: Request, permit: Path, command: list[str]) -> None:
    """Begin or carry on with a run, in a worker."""
    from yukon_agents.training.loop import Training

    with own_torch_threads():
        if not permit.exists():
            raise WorkError(f"a worker cannot see {permit.parent}; they must all share that folder")
        training, folder = Training(request), RunFolder(path)
        with writing(path):
            path.mkdir(exist_ok=True)
        with sole_use(path, folder.lock, _HANDOVER_SECONDS):
            progress = _progress(folder, request)
            if not folder.config_file.exists():
                create(folder, request, command)
            folder.remove_drafts()
            training.resume(folder, progress)
            training.run(folder, permit)


@contextlib.contextmanager
def _permit(path: Path) -> Iterator[Path]:
    """A file whose removal stops the runs, as a cluster cannot cancel work that has begun."""
    permit = path.resolve() / f".permit-{secrets.token_hex(8)}"
    with writing(path):
        for earlier in path.glob(".permit-*"):
            earlier.unlink()
        permit.touch()
    try:
        yield permit
    except (KeyboardInterrupt, WorkError, MemoryError):
        say(f"Stopped. The same command carries on, with --run {shell_word(path)}")
        raise
    finally:
        permit.unlink(missing_ok=True)


def _fraction(path: Path, request: Request) -> float:
    try:
        return _progress(RunFolder(path), request).fraction(request.settings)
    except InputError:  # A worker is setting the folder up.
        return 0


def _train_all(jobs: _Jobs, permit: Path, workers: Workers) -> None:
    threads = max(request.settings.threads for request in jobs.values())
    room = len(jobs) if workers.processes else max(1, workers.local_count() // threads)
    with workers.started(min(room, len(jobs))) as (executor, _), progress_bar("Training") as show:
        paths = {
            executor.submit(
                in_a_worker, _train_one, path.resolve(), request, permit, sys.argv
            ): path
            for path, request in jobs.items()
        }
        while running := futures.wait(paths, _POLL_SECONDS).not_done:
            parts = (_fraction(p, jobs[p]) if run in running else 1 for run, p in paths.items())
            done = len(paths) - len(running)
            show(statistics.mean(parts), f"{done} of {len(paths)} runs have ended")
        for run in paths:  # One failure has not held up the others.
            run.result()


def _tables(methods: Methods, runs: dict[str, list[Run]], workers: Workers) -> list[Summary]:
    alike: dict[object, list[str]] = defaultdict(list)
    for name, (request, *_) in methods.items():
        if (settings := request.settings).closing != "none":
            alike[settings.rules, settings.closing, settings.test_deals].append(name)
    return [
        closing_table({n: runs[n] for n in names}, [methods[n][0].settings for n in names], workers)
        for names in alike.values()
    ]


def sweep(methods: Methods, path: Path | None, workers: Workers) -> Sweep:
    from yukon_agents.charts.curves import plot

    home = RunFolder(path := path or usual_path(methods))
    if home.config_file.exists():
        raise InputError(f"{path} holds a single run; give the sweep a folder of its own")
    jobs = {_run_path(path, name, each): each for name in methods for each in methods[name]}
    for name, requests in methods.items():
        code = code_digests(requests[0])
        for folder in (RunFolder(_run_path(path, name, each)) for each in requests):
            if folder.config_file.exists():
                warn_of_changed_code(folder, code)
    jobs = {
        place: request
        for place, request in jobs.items()
        if not _progress(RunFolder(place), request).is_finished(request.settings)
    }
    with writing(path, InputError):
        path.mkdir(parents=True, exist_ok=True)
    say(f"Sweep folder: {path}")
    if kept := sum(map(len, methods.values())) - len(jobs):
        say(f"Reusing the finished runs that it holds: {kept:,}.")
    with sole_use(path, home.lock), _permit(path) as permit:
        if jobs:
            _train_all(jobs, permit, workers)
        runs = {
            name: [opened(RunFolder(_run_path(path, name, each)), each.user_code) for each in seeds]
            for name, seeds in methods.items()
        }
        plot(runs, to=path / _CHART)
        tables = _tables(methods, runs, workers)
        for number, table in enumerate(tables, 1):
            file = path / f"evaluation-{number}.json" if number > 1 else home.evaluation_file
            home.write_json(file, table)
    return Sweep(path, runs, tables)
