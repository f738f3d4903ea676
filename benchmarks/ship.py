"""Make a run's best network the shipped one: python benchmarks/ship.py RUN RECIPE [CALIBRATION]

CALIBRATION, for a planner, is the list that `calibration.py --fit` prints.
"""

import dataclasses
import json
import sys
from pathlib import Path

from yukon_agents.storage.checkpoint import load_checkpoint, shipped_path
from yukon_agents.storage.recipes import read_settings
from yukon_agents.storage.run_folder import RunFolder


def main(run: str, recipe: str, calibration: str | None = None) -> None:
    checkpoint, settings = load_checkpoint(RunFolder(Path(run)).best), read_settings(Path(recipe))
    if differences := set(RunFolder(Path(run)).settings().differences(settings)) - {
        "closing",
        "test_deals",
    }:
        raise SystemExit(f"the run did not follow the recipe in: {', '.join(sorted(differences))}")
    checkpoint.about.update(
        {"recipe": recipe, "seed": settings.seed, "config": dataclasses.asdict(settings)}
    )
    if calibration:
        checkpoint.about["calibration"] = json.loads(calibration)
    player = "ppo-graph" if settings.network == "graph" else settings.algorithm
    checkpoint.save(shipped_path(player, settings.game, settings.rules.empty_column))


if __name__ == "__main__":
    main(*sys.argv[1:])
