"""`train`: a run's folder, the training, and the closing table."""

import contextlib
import itertools
import sys
from collections.abc import Iterator, Mapping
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
from yukon_agents.support.isolation import own_torch_state
from yukon_agents.support.limits import USUAL_DEALS
from yukon_agents.support.user_code import is_import_name
from yukon_agents.training.progress import settled_progress
from yukon_agents.training.request import Request, read_request
from yukon_env.deal_lists import Deals
from yukon_env.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
    from stable_baselines3.common.callbacks import BaseCallback

    from yukon_agents.vec_env import RewardFunction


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


def _opened(folder: RunFolder, user_code: UserCode) -> Run:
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
    return _opened(folder, UserCode.allowing(allow_import))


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


def _close(folder: RunFolder, request: Request, workers: int | None) -> Run:
    config, run = request.config, _opened(folder, request.user_code)
    if run.evaluation or config.closing == "none":
        return run
    report = evaluate(
        {"random": "random", "greedy": "greedy", str(folder.path): run},
        deals=config.closing,
        count=config.test_deals or USUAL_DEALS[config.game],
        seed=config.seed,
        effort=config.effort if config.algorithm == "planner" else None,
        workers=1 if is_import_name(config.policy) else workers,
        **config.rules.options(),
    )
    folder.write_json(folder.evaluation_file, report.to_dict())
    return _opened(folder, request.user_code)


def _begin(path: Path | None, request: Request, workers: int | None) -> Run:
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
        folder.create(request.config, sys.argv, request.pool.content if request.pool else None)
        with _working_in(folder):
            training.run(folder)
            return _close(folder, request, workers)


def _resume(folder: RunFolder, request: Request, workers: int | None) -> Run:
    with sole_use(folder.path, folder.lock), _working_in(folder):
        progress = settled_progress(folder, request.config, request.extends)
        if not progress.is_finished(request.config):
            from yukon_agents.training.loop import Training

            training = Training(request)
            training.resume(folder, progress)
            training.run(folder)
        return _close(folder, request, workers)


def train(
    *,
    config: PathLike | None = None,
    run: PathLike | None = None,
    resume: bool = False,
    policy: "str | type[MaskableActorCriticPolicy] | None" = None,
    policy_kwargs: Mapping[str, Any] | str | None = None,
    reward: "str | RewardFunction | None" = None,
    callback: "str | BaseCallback | list[BaseCallback] | None" = None,
    deals: Deals | None = None,
    init: PathLike | None = None,
    allow_import: bool = False,
    workers: int | None = None,
    **settings: object,
) -> Run:
    """Train an agent in a run folder, with validation, checkpoints and exact resuming.

    Args:
        config: A YAML recipe. The other arguments override it.
        run: The run's folder. By default, a new one under `runs/`.
        resume: Carry on with the run in `run`. Give a larger `steps` or `minutes` to extend it.
        policy: `"moves"`, `"graph"`, `"flat"`, or your subclass of `MaskableActorCriticPolicy`.
            That is shown plain observations, of shape (163,), unless you set `encoding`.
        policy_kwargs: The arguments of your policy class.
        reward: `"progress"`, `"win"`, or a `RewardFunction`.
        callback: A callback of Stable-Baselines3, or a list. If it returns False, the run ends.
        deals: A pool to train on, as in `evaluate`. By default, every game is a fresh deal.
            `validation` and `test` deals are refused.
        init: Start from the weights of a run, a checkpoint or a shipped network: `"ppo"` is this
            game's, and `"ppo-alaska"` Alaska's. They may be of any game and mode.
        allow_import: Let a resumed run, or an `init`, import the code that it names. Passing the
            same parts again does instead.
        workers: Processes for the closing table.
        **settings: Any other setting of a recipe, such as `game`, `steps`, `seed`, a house rule, or
            `closing="validation"`. Each part above may also be given as `"module:name"`.
    """
    parts = {
        "policy": policy,
        "policy_kwargs": policy_kwargs,
        "reward": reward,
        "callback": callback,
    }
    arguments = {**parts, "deals": deals, "init": init, **settings}
    arguments = {k: v for k, v in arguments.items() if v is not None or k == "closing"}
    recipe, path = (
        None if p is None else as_path(k, p) for k, p in (("config", config), ("run", run))
    )
    Workers(workers).local_count()
    if resume and path is None:
        raise InputError("--resume needs --run, the folder of the run")
    resumed = RunFolder(path) if resume and path else None
    request = read_request(recipe, arguments, resumed, allow_import)
    if isinstance(run, StoredRun):
        request = request._replace(user_code=run.user_code | request.user_code)
    with own_torch_state():
        return _resume(resumed, request, workers) if resumed else _begin(path, request, workers)
