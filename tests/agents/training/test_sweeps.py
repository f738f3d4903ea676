"""Several seeds and recipes side by side."""

import json
import signal
from pathlib import Path

import psutil
import pytest
from helpers import dask_cluster, start, wait_until

import yukon_agents as agents
from yukon_agents.storage.checkpoint import load_checkpoint
from yukon_agents.training.methods import read_methods, usual_path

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
        return usual_path(read_methods(None, "0:2", {"reward": reward, **others}, False))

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
    line = f"train {SMALL} --steps 1e5 --seeds 0:3 --closing none --run"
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
