"""One run: its folder, the training, and the closing table."""

import contextlib
import itertools
import re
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
from yukon_agents.storage.parts import PARTS, StoredRun, UserCode
from yukon_agents.storage.run_folder import RunFolder
from yukon_agents.storage.settings import PlannerSettings, Settings
from yukon_agents.storage.summaries import Summary
from yukon_agents.support.console import printable, say
from yukon_agents.support.limits import USUAL_DEALS
from yukon_agents.support.sources import source_digests
from yukon_agents.support.user_code import is_import_name
from yukon_agents.training.progress import settled_progress
from yukon_agents.training.request import Request
from yukon_env.errors import InputError, warn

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
    settled_progress(folder, folder.settings(), extends=False)
    return opened(folder, UserCode.allowing(allow_import))


def _new_folder(settings: Settings) -> Path:
    for number in itertools.count(1):
        path = Path("runs", f"{settings.algorithm}-{settings.game}-{number}")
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
    players: Mapping[str, Run | list[Run]], used: Sequence[Settings], workers: Workers
) -> Summary:
    """`used` has the players' settings, which agree on the rules and the deals."""
    settings, efforts = used[0], [each.effort for each in used if isinstance(each, PlannerSettings)]
    is_users = any(is_import_name(each.network) for each in used)
    return evaluate(
        {"random": "random", "greedy": "greedy", **players},
        deals=settings.closing,
        count=settings.test_deals or USUAL_DEALS[settings.game],
        seed=settings.seed,
        effort=min(efforts, default=None),
        workers=1 if is_users else workers.processes,
        cluster=None if is_users else workers.cluster,
        **settings.rules.options(),
    ).to_dict()


def _close(folder: RunFolder, request: Request, workers: int | None) -> Run:
    settings, run = request.settings, opened(folder, request.user_code)
    if run.evaluation or settings.closing == "none":
        return run
    table = closing_table({str(folder.path): run}, [settings], Workers(workers))
    folder.write_json(folder.evaluation_file, table)
    return opened(folder, request.user_code)


def create(folder: RunFolder, request: Request, command: list[str]) -> None:
    folder.create(request.settings, command, request.files, code_digests(request))


def code_digests(request: Request) -> dict[str, str]:
    """Of the user's modules behind each part that the caller has given, or lets be imported."""
    code, modules = request.user_code, []
    for key, name in vars(request.settings).items():
        if key in PARTS and (key in code.given or key in code.trusted):
            modules += re.findall(r"([\w.]+):[\w<]", name or "")
    return source_digests(modules)


def warn_of_changed_code(folder: RunFolder, code: Mapping[str, str]) -> None:
    if changed := folder.changed_code(code):
        warn(
            f"{folder.path} was trained with {', '.join(changed)} before it was edited; "
            f"for a run of the new code, use another folder"
        )


def begin_run(path: Path | None, request: Request, workers: int | None) -> Run:
    if path:
        RunFolder(path).require_unused()
    from yukon_agents.training.loop import Training

    # Built first, so that a part that does not work leaves no folder behind.
    training = Training(request)
    folder = RunFolder(path or _new_folder(request.settings))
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
        progress = settled_progress(folder, request.settings, request.extends)
        warn_of_changed_code(folder, code_digests(request))
        if not progress.is_finished(request.settings):
            from yukon_agents.training.loop import Training

            training = Training(request)
            training.resume(folder, progress)
            training.run(folder)
        return _close(folder, request, workers)
