"""A whole run: its folder, the training, and the closing table on `test` deals."""

import itertools
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from yukon_agents.evaluation.bulk import Job, run_job
from yukon_agents.evaluation.deal_list import named_deals, usual_count
from yukon_agents.evaluation.summary import evaluation_summary
from yukon_agents.evaluation.workers import Workers
from yukon_agents.players.loading import find_entrant
from yukon_agents.storage.checkpoint import load_checkpoint
from yukon_agents.storage.files import sole_use, writing
from yukon_agents.storage.run_folder import RunFolder
from yukon_agents.storage.settings import Config, read_config
from yukon_agents.support.console import printable
from yukon_agents.support.limits import CEILING_STATES
from yukon_env.errors import InputError


def _new_folder(config: Config) -> Path:
    for number in itertools.count(1):
        path = Path("runs", f"{config.algorithm}-{config.game}-{number}")
        with writing(path):
            try:
                path.mkdir(parents=True)
                break
            except FileExistsError:
                continue
    return path


def _require_device(device: str) -> None:
    if device == "cpu":
        return
    import torch

    if (torch.device(device).index or 0) >= torch.cuda.device_count():
        raise InputError(f"device is {device}, but torch finds no such GPU; use cpu")


def _stored_config(folder: RunFolder, recipe: Path | None, changes: Mapping[str, object]) -> Config:
    stored = folder.config()
    config = (read_config(recipe) if recipe else stored).changed(changes)
    if names := stored.differences(config):
        raise InputError(
            f"a run resumes with its own settings, but these differ: {', '.join(names)}"
        )
    return config


def _finish(config: Config, folder: RunFolder, workers: Workers) -> dict[str, Any]:
    if not folder.evaluation_file.exists():
        # Imported late: the folder can be resumed from before torch has loaded.
        from yukon_agents.training.loop import Training

        Training(config, folder).run()
        names = ("random", "greedy", str(folder.path.absolute()))
        *others, trained = (find_entrant(n, config.game, config.mode, config.effort) for n in names)
        entrants = [*others, trained._replace(name=str(folder.path))]
        job = Job(config.game, config.mode, CEILING_STATES, entrants, config.seed)
        deals = named_deals("test", config.test_deals or usual_count(config.game))
        summary = evaluation_summary(job, run_job(job, deals, workers))
        folder.write_json(folder.evaluation_file, summary)
    latest = load_checkpoint(folder.latest)
    latest.require_for(folder.latest, config.game, config.mode)
    evaluation = folder.read_json(folder.evaluation_file)
    return {"run": str(folder.path), "steps": latest.about["steps"], "evaluation": evaluation}


def train(
    recipe: Path | None,
    changes: Mapping[str, object],
    path: Path | None,
    resume: bool,
    workers: Workers,
) -> dict[str, Any]:
    workers.local_count()
    if resume:
        if path is None:
            raise InputError("--resume needs --run, the folder of the run")
        config = _stored_config(RunFolder(path), recipe, changes)
    else:
        config = (read_config(recipe) if recipe else Config()).changed(changes)
    _require_device(config.device)
    folder = RunFolder(path or _new_folder(config))
    if not resume:
        folder.require_unused()
        with writing(folder.path):
            folder.path.mkdir(parents=True, exist_ok=True)
    with sole_use(folder.path, folder.lock):
        if not resume:
            folder.require_unused()  # Another process may have come first.
            folder.create(config, sys.argv)
        print(printable(f"Run folder: {folder.path}"), file=sys.stderr)
        try:
            return _finish(config, folder, workers)
        except KeyboardInterrupt:
            print(printable(f"Saved. To go on: {folder.resume_command}"), file=sys.stderr)
            raise
