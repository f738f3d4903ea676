"""One run: its folder, the training, and the closing table."""

import contextlib
import itertools
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from yukon_agents.evaluation.api import evaluate
from yukon_agents.evaluation.report import Displayed
from yukon_agents.evaluation.tables import Page, evaluation_page
from yukon_agents.evaluation.workers import Workers
from yukon_agents.storage.checkpoint import load_checkpoint
from yukon_agents.storage.files import PathLike, as_path, sole_use, writing
from yukon_agents.storage.parts import StoredRun, UserCode
from yukon_agents.storage.run_folder import RunFolder
from yukon_agents.storage.settings import Config
from yukon_agents.storage.summaries import Summary
from yukon_agents.support.console import printable, say
from yukon_agents.support.limits import USUAL_DEALS
from yukon_agents.support.user_code import is_import_name
from yukon_agents.training.progress import settled_progress
from yukon_agents.training.request import Request
from yukon_env.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Run(StoredRun, Displayed):
    """A training run. Use it as a player, as an `init`, or as the path of its folder.

    Attributes:
        path: Its folder.
        steps: How many steps it has trained.
        evaluation: Its closing table, as in `Report.to_dict`, or `None` if it has none.
    """

    steps: int
    evaluation: Summary | None

    def to_dict(self) -> dict[str, Any]:
        """What `yukon train --json` prints."""
        return {"run": str(self.path), "steps": self.steps, "evaluation": self.evaluation}

    def to_frame(self) -> "pd.DataFrame":
        """Its metrics: steps, seconds, losses and win rates, ten rows for each validation."""
        import pandas as pd

        return pd.DataFrame(RunFolder(self.path).metrics()).drop(columns="format", errors="ignore")

    def page(self) -> Page:
        title = printable(f"{self.path} trained for {self.steps:,} steps.")
        return [title, "", *evaluation_page(self.evaluation)] if self.evaluation else [title]

    __repr__ = Displayed.__repr__


def opened(folder: RunFolder, user_code: UserCode) -> Run:
    return Run(
        folder.path, user_code, load_checkpoint(folder.latest).about["steps"], folder.evaluation()
    )


def load_run(path: PathLike, *, allow_import: bool = False) -> Run:
    """Open a run that was trained earlier. This imports none of the code that the run names.

    Args:
        path: The run's folder.
        allow_import: Let later uses of the run import its policy class.
    """
    folder = RunFolder(as_path("a run", path))
    settled_progress(folder, folder.config(), extends=False)
    return opened(folder, UserCode.allowing(allow_import))


def _new_folder(config: Config) -> Path:
    for number in itertools.count(1):
        path = Path("runs", f"{config.algorithm}-{config.game}-{number}")
        with writing(path, InputError), contextlib.suppress(FileExistsError):
            path.mkdir(parents=True)
            break
    return path


@contextlib.contextmanager
def _working_in(folder: RunFolder) -> Iterator[None]:
    say(f"Run folder: {folder.path}")
    folder.remove_drafts()
    try:
        yield
    except KeyboardInterrupt:
        say(f"Saved. To go on: {folder.resume_command}")
        raise


def closing_table(
    players: Mapping[str, Run | list[Run]], configs: Sequence[Config], workers: Workers
) -> Summary:
    """The `configs` are the players', and agree on the rules and the deals."""
    config, efforts = configs[0], [each.effort for each in configs if each.algorithm == "planner"]
    is_users = any(is_import_name(each.policy) for each in configs)
    return evaluate(
        {"random": "random", "greedy": "greedy", **players},
        deals=config.closing,
        count=config.test_deals or USUAL_DEALS[config.game],
        seed=config.seed,
        effort=min(efforts, default=None),
        workers=1 if is_users else workers.processes,
        cluster=None if is_users else workers.cluster,
        **config.rules.options(),
    ).to_dict()


def _close(folder: RunFolder, request: Request, workers: int | None) -> Run:
    config, run = request.config, opened(folder, request.user_code)
    if run.evaluation or config.closing == "none":
        return run
    table = closing_table({str(folder.path): run}, [config], Workers(workers))
    folder.write_json(folder.evaluation_file, table)
    return opened(folder, request.user_code)


def create(folder: RunFolder, request: Request, command: list[str]) -> None:
    folder.create(request.config, command, request.pool.content if request.pool else None)


def begin_run(path: Path | None, request: Request, workers: int | None) -> Run:
    if path:
        RunFolder(path).require_unused()
    from yukon_agents.training.loop import Training

    # Built first, so that a part that does not work leaves no folder behind.
    training = Training(request)
    folder = RunFolder(path or _new_folder(request.config))
    with writing(folder.path, InputError):
        folder.path.mkdir(parents=True, exist_ok=True)
    with sole_use(folder.path, folder.lock):
        folder.require_unused()  # Another process may have come first.
        create(folder, request, sys.argv)
        with _working_in(folder):
            training.run(folder)
            return _close(folder, request, workers)


def resume_run(folder: RunFolder, request: Request, workers: int | None) -> Run:
    with sole_use(folder.path, folder.lock), _working_in(folder):
        progress = settled_progress(folder, request.config, request.extends)
        if not progress.is_finished(request.config):
            from yukon_agents.training.loop import Training

            training = Training(request)
            training.resume(folder, progress)
            training.run(folder)
        return _close(folder, request, workers)
