"""Several seeds and recipes side by side."""

import json
import shutil
import signal
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest
from helpers import FIXTURES, dask_cluster, start, train, wait_until

import yukon_agents as agents
from yukon_agents.storage.checkpoint import load_checkpoint
from yukon_agents.training.methods import read_methods, read_recipe_of, usual_path
from yukon_env import InputError, InputWarning

SMALL = "--game alaska --envs 64 --batch-size 256 --validation-deals 20 --test-deals 20"


def digest(run):
    return load_checkpoint(Path(run, "latest.safetensors")).about["sha256"]


@pytest.mark.slow
def test_recipes_and_seeds_end_in_one_table_and_one_chart(yukon):
    Path("wide.yaml").write_text("width: 96")
    Path("own.yaml").write_text("reward: swept:reward")
    Path("swept.py").write_text("def reward(step):\n    return step.turned\n")
    line = f"train {SMALL} --steps 4096 --config wide.yaml own.yaml --seeds 3,5:7 --workers 2"
    result = yukon.json(line)
    rows = result["evaluation"]["agents"]
    assert [row["agent"] for row in rows] == ["random", "greedy", "wide", "own"]
    assert [len(row["seeds"]) for row in rows[2:]] == [3, 3]
    assert result["steps"] == 6 * 4096
    assert Path(result["run"], "curves.png").stat().st_size > 5000
    yukon.text(f"train {SMALL} --steps 4096 --config wide.yaml --seed 5 --run alone --closing none")
    assert [digest(run) == digest("alone") for run in result["runs"]["wide"]] == [
        False,
        True,
        False,
    ]

    latest = Path(result["runs"]["own"][0], "latest.safetensors")
    written = latest.stat().st_mtime_ns
    assert f"{result['run']}\nReusing the finished runs that it holds: 6" in yukon.notice(line)
    assert latest.stat().st_mtime_ns == written
    assert "other settings: gamma" in yukon.error(f"{line} --run {result['run']} --gamma 0.9")
    assert "holds a single run" in yukon.error(f"{line} --run alone")


@pytest.mark.slow
def test_parts_in_memory_reach_the_workers_and_a_sweep_can_be_extended(yukon):
    options = {"game": "yukon", "envs": 64, "validation_deals": 5, "closing": "none", "workers": 1}
    options |= {"seeds": range(2), "reward": lambda step: step.homed}
    first = agents.train(steps=1024, **options)
    longer = agents.train(steps=3072, run=first.path, **options)
    assert (first.path, first.tables) == (longer.path, [])
    assert [run.steps for run in longer.runs["moves"]] == [3072, 3072]
    assert set(longer.to_frame()["seed"]) == {0, 1}
    report = agents.evaluate(longer.runs, game="yukon", deals="0:5", max_states=1, workers=1)
    assert report.won["moves"].shape == (2, 5)


def test_a_sweep_does_not_find_the_runs_of_other_code(yukon):
    def folder(reward, **others):
        return usual_path(
            read_methods([read_recipe_of(None)], "0:2", None, {"reward": reward, **others}, False)
        )

    Path("edited.py").write_text("reward = abs")
    first = folder("edited:reward")
    assert folder("edited:reward", steps=5, threads=2) == first
    Path("edited.py").write_text("reward = len")
    assert folder("edited:reward") != first
    assert len({folder(lambda step, n=n: n * step.turned) for n in (1, 2)}) == 2


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--seeds 5", "such as 0:5"),
        ("--seeds 5:2", "such as 0:5"),
        ("--seeds 0:1,000", "such as 0:5"),
        ("--seeds 1,0:3", "different numbers"),
        ("--seeds 0:2 --seed 1", "either seed or seeds"),
        ("--seeds 4294967295:4294967297", "seed must be"),
        ("--config a.yaml a.yaml", "would be named 'a'"),
        ("--threads none", "threads must be"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_run(yukon, flags, cause):
    Path("a.yaml").write_text("game: yukon")
    assert cause in yukon.error(f"train {flags}")
    assert not Path("runs").exists()


@pytest.mark.slow
def test_a_lost_worker_or_an_interruption_loses_no_run(yukon):
    line = f"train {SMALL} --steps 4e4 --seeds 0:3 --closing none --run"
    yukon.text(f"{line} whole")

    def has_begun(folder, seed):
        return Path(folder, f"moves-seed-{seed}", "latest.safetensors").exists

    with start(f"{line} broken --workers 1") as process:
        wait_until(has_begun("broken", 1), process)
        for worker in psutil.Process(process.pid).children():
            worker.kill()
        assert "a worker process died" in process.communicate()[1]
    finished = Path("broken/moves-seed-0/latest.safetensors").stat().st_mtime_ns
    with start(f"{line} broken --workers 1") as process:
        wait_until(has_begun("broken", 2), process)
        process.send_signal(signal.SIGINT)
        assert "The same command carries on" in process.communicate()[1]

    with dask_cluster() as (address, workers):
        yukon.text(f"{line} broken --cluster {address}")
        with start(f"{line} cluster --cluster {address} --json") as process:
            wait_until(lambda: len(list(Path("cluster").glob("*/latest.json"))) > 1, process)
            workers[0].kill()
            assert len(json.loads(process.communicate()[0])["runs"]["moves"]) == 3
    assert Path("broken/moves-seed-0/latest.safetensors").stat().st_mtime_ns == finished
    for run in (f"moves-seed-{seed}" for seed in range(3)):
        assert digest(f"whole/{run}") == digest(f"broken/{run}") == digest(f"cluster/{run}")


def methods_of(config=None, seeds=None, grid=None, **arguments):
    recipes = map(read_recipe_of, config if isinstance(config, list) else [config])
    methods = read_methods(list(recipes), seeds, grid, arguments, False)
    return {name: [run.settings for run in runs] for name, runs in methods.items()}


def test_a_grid_gives_a_method_for_each_combination(yukon):
    grid = {"learning_rate": [1e-3, 3e-3], "width": np.array([32, 64])}
    names = [
        f"-learning_rate={rate}-width={width}" for rate in (0.001, 0.003) for width in (32, 64)
    ]
    methods = methods_of(grid=grid, seeds="0:2")
    assert list(methods) == [f"moves{name}" for name in names]
    assert [(s.width, s.seed) for s in methods[f"moves{names[1]}"]] == [(64, 0), (64, 1)]
    Path("mine.yaml").write_text(
        "grid:\n  learning-rate: [1e-3, 3e-3]\n  width:\n    - 32\n    - 64"
    )
    assert list(methods_of("mine.yaml")) == [f"mine{name}" for name in names]
    assert list(methods_of("mine.yaml", learning_rate=0.1)) == ["mine-width=32", "mine-width=64"]
    assert [s.seed for s in methods_of(grid="{seed: [4, 5]}")["moves"]] == [4, 5]
    assert len(methods_of(grid={"reward": [lambda s: s.won, lambda s: s.turned]})) == 2
    with pytest.raises(InputError, match="both by itself and in the grid"):
        methods_of(grid=grid, width=8)


def test_recipes_may_be_dicts(yukon):
    methods = methods_of([{"policy": "graph", "gamma": 0.9}, {"policy": "flat", "gamma": 0.9}])
    assert [runs[0].policy for runs in methods.values()] == ["graph", "flat"]
    assert train(config={"width": 5, "steps": 9}).steps == 512


def test_a_part_that_cannot_be_pickled_is_named(yukon):
    lock = threading.Lock()
    with pytest.raises(InputError, match="reward cannot be pickled"):
        train(seeds="0:2", reward=lambda step: lock and step.won)
    assert not Path("runs").exists()


def test_an_edit_to_a_module_that_a_part_imports_is_noticed(yukon):
    Path("scales").mkdir()
    Path("scales/__init__.py").write_text("from .inner import SCALE")
    Path("scales/inner.py").write_text("import numpy\nSCALE = 1")
    Path("outer.py").write_text(
        "def reward(step):\n    import scales\n    return scales.SCALE * step.won"
    )

    def folder():
        return usual_path(
            read_methods([read_recipe_of(None)], "0:2", None, {"reward": "outer:reward"}, False)
        )

    first, options = folder(), {"reward": "outer:reward", "steps": 128}
    train(run="sweep/moves-seed-0", **options)
    Path("scales/inner.py").write_text("import numpy\nSCALE = 2")
    assert folder() != first
    for more in ({"run": "sweep", "seeds": [0]}, {"run": "sweep/moves-seed-0", "resume": "auto"}):
        with pytest.warns(InputWarning, match="trained with scales.inner before it was edited"):
            train(**options, **more)


def test_the_same_call_finds_a_sweep_that_release_0_2_began(yukon):
    shutil.copytree(FIXTURES / "run-format-2", "runs/sweep-0123abcd/moves-seed-0")
    recipe = [("", read_recipe_of(FIXTURES / "run-format-2" / "config.yaml")[1])]
    assert usual_path(read_methods(recipe, "0:2", None, {}, False)) == Path("runs/sweep-0123abcd")
    assert not usual_path(read_methods(recipe, "0:2", None, {"gamma": 0.5}, False)).exists()
