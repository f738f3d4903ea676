"""Make a run's best network the shipped one: python benchmarks/ship.py RUN RECIPE [CALIBRATION]

CALIBRATION, for a planner, is the list that `calibration.py --fit` prints.
"""

import dataclasses
import json
import sys
from pathlib import Path

from yukon_agents.storage.checkpoint import load_checkpoint, shipped_path
from yukon_agents.storage.run_folder import RunFolder
from yukon_agents.storage.settings import read_config


def main(run: str, recipe: str, calibration: str | None = None) -> None:
    checkpoint, config = load_checkpoint(RunFolder(Path(run)).best), read_config(Path(recipe))
    if differences := set(RunFolder(Path(run)).config().differences(config)) - {
        "closing",
        "test_deals",
    }:
        raise SystemExit(f"the run did not follow the recipe in: {', '.join(sorted(differences))}")
    checkpoint.about.update(
        {"recipe": recipe, "seed": config.seed, "config": dataclasses.asdict(config)}
    )
    if calibration:
        checkpoint.about["calibration"] = json.loads(calibration)
    player = "ppo-graph" if config.policy == "graph" else config.algorithm
    checkpoint.save(shipped_path(player, config.game))


if __name__ == "__main__":
    main(*sys.argv[1:])
