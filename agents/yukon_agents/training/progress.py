"""How far a run has come, and whether its settings are still the ones that it came by."""

import math
from dataclasses import dataclass, field

from yukon_agents.storage.checkpoint import load_checkpoint, publishable
from yukon_agents.storage.files import require_fields
from yukon_agents.storage.run_folder import RunFolder
from yukon_agents.storage.settings import BUDGET, Settings, settings_of
from yukon_env.errors import InputError


@dataclass
class Progress:
    """A run's latest checkpoint holds it."""

    steps: int = 0
    rounds: int = 0
    seconds: float = 0
    rows: int = 0
    best_wins: int = -1
    unlogged: dict[str, float] = field(default_factory=dict)  # sums since the last row
    stopped: bool = False  # by the user's callback or `on_validation`
    logged: dict[str, float] = field(default_factory=dict)  # by a callback, since the last row

    def fraction(self, settings: Settings) -> float:
        minutes = self.seconds / 60
        spent = self.steps / (settings.steps or math.inf), minutes / (settings.minutes or math.inf)
        return min(max(spent), 1)

    def is_finished(self, settings: Settings) -> bool:
        return self.stopped or self.fraction(settings) >= 1


def settled_progress(folder: RunFolder, settings: Settings, extends: bool) -> Progress:
    """The progress of the run, with `settings` as its settings from here on."""
    if not folder.latest.exists():
        return Progress()
    saved = load_checkpoint(folder.latest)
    if "progress" not in saved.about or "config" not in saved.about:
        raise InputError(f"{folder.latest} is not a checkpoint that training can go on from")
    require_fields(folder.latest, saved.about["progress"], Progress)
    progress, earlier = (
        Progress(**saved.about["progress"]),
        settings_of(publishable(saved.about["config"])),
    )
    names = earlier.differences(settings.changed(publishable(vars(settings))))
    if not extends or set(names).difference(BUDGET):
        if names:
            raise InputError(
                f"{folder.latest} was trained with other settings than {folder.config_file} now "
                f"has: {', '.join(names)}. To train for longer, resume with --steps or --minutes"
            )
    elif names:
        if progress.fraction(settings) >= progress.fraction(earlier):
            raise InputError(
                f"a run's budget can only grow, but these differ: {', '.join(names)}. It has had "
                f"{progress.steps:,} steps and {progress.seconds / 60:.2f} minutes"
            )
        progress.stopped = False
    return progress
