import json
import pickle
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from helpers import FIXTURES, GAMES, ROOT, any_legal, make, make_vec, rows_in, start, wait_until
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from yukon_agents import SolitaireVecEnv
from yukon_agents.storage.checkpoint import load_checkpoint
from yukon_agents.storage.settings import Config, read_config

SMALL = "--game alaska --envs 64 --batch-size 256 --validation-deals 20 --test-deals 20 --workers 1"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("game", GAMES)
def test_sb3_checker_passes(game):
    env = make(game, render_mode="rgb_array")
    check_env(env, skip_render_check=False)
    assert env.action_masks().any()


def test_stock_maskable_ppo_trains_in_subprocesses_and_can_be_evaluated(yukon):
    envs = make_vec_env("yukon_env:YukonSolitaire-v0", 2, vec_env_cls=SubprocVecEnv)
    model = MaskablePPO("MlpPolicy", envs, n_steps=128, n_epochs=1, seed=0).learn(512)
    envs.close()
    assert len(model.ep_info_buffer) > 0
    model.save("model.zip")
    line = "evaluate --game yukon --agent model.zip --deals 0:2 --workers 1"
    assert "--allow-pickle" in yukon.error(line)
    assert yukon.json(line, "--allow-pickle")["agents"][0]["deals"] == 2


def test_the_sb3_front_end_agrees_with_the_vector_environment():
    ours, rng = SolitaireVecEnv("yukon", 8, reward="progress"), np.random.default_rng(0)
    theirs = make_vec("yukon", 8, reward="progress", autoreset_mode="same_step")
    ours.seed(3)
    assert (ours.reset() == theirs.reset(seed=3)[0]).all()
    ours, returns, ended = pickle.loads(pickle.dumps(ours)), np.zeros(8), 0
    for _ in range(300):
        actions = any_legal(np.stack(ours.env_method("action_masks")), rng)
        observations, rewards, dones, infos = ours.step(actions)
        *expected, terminated, truncated, info = theirs.step(actions)
        np.testing.assert_equal([observations, rewards, dones], [*expected, terminated | truncated])
        returns += rewards
        for game in np.flatnonzero(dones):
            assert (infos[game]["terminal_observation"] == info["final_obs"][game]).all()
            assert infos[game]["is_success"] == info["final_info"]["is_success"][game]
            assert infos[game]["episode"]["r"] == returns[game]
            returns[game], ended = 0, ended + 1
    assert ended > 8


def test_a_short_run_learns_and_keeps_everything(yukon):
    line = "train --game alaska --steps 2e5 --validate-every 1e5 --validation-deals 200"
    result = yukon.json(f"{line} --test-deals 200 --workers 1")
    run, (_, greedy, trained) = Path(result["run"]), result["evaluation"]["agents"]
    assert trained["wins"] > greedy["wins"]
    rows = rows_in(run / "metrics.jsonl")
    scores = [row["validation_wins"] for row in rows if "validation_wins" in row]
    assert len(scores) == 2
    assert json.loads((run / "best.json").read_text())["validation"]["wins"] == max(scores)
    assert "torch" in json.loads((run / "run.json").read_text())["versions"]
    again = yukon.json(f"evaluate --game alaska --agent {run} --count 200 --workers 1")
    assert again["agents"][0]["wins"] == trained["wins"]
    assert yukon.json(f"train --run {run} --resume") == result
    assert "already holds a run" in yukon.error(f"train --run {run}")
    assert "these differ: seed" in yukon.error(f"train --run {run} --resume --seed 1")
    yukon.text("plot", run, FIXTURES / "run-format-1", "--to", "curves.svg")
    assert "Win rate on validation deals" in Path("curves.svg").read_text()


def test_minutes_bound_the_run_and_its_learning_rate(yukon):
    yukon.text(f"train {SMALL} --minutes 0.05 --validate-every 5e3 --policy flat --run run")
    rows = rows_in("run/metrics.jsonl")
    assert rows[-2]["seconds"] < 3 <= rows[-1]["seconds"]
    rates = [row["learning_rate"] for row in rows]
    assert rates == sorted(set(rates), reverse=True)


def lasting(run):
    rows = rows_in(f"{run}/metrics.jsonl")
    board = EventAccumulator(f"{run}/tensorboard").Reload()
    assert [event.step for event in board.Scalars("games")] == [row["steps"] for row in rows]
    digests = [
        load_checkpoint(Path(run, f"{n}.safetensors")).about["sha256"] for n in ("latest", "best")
    ]
    return digests, [{k: v for k, v in row.items() if "second" not in k} for row in rows]


@pytest.mark.parametrize(
    "recipe",
    [
        "--steps 2e5 --validate-every 4e4 --threads 2",
        "--steps 5e4 --validate-every 1e4 --policy flat",
        "--steps 4e3 --validate-every 1e3 --algorithm planner --effort 10 --threads 2",
    ],
)
def test_resuming_is_exact(yukon, recipe):
    yukon.text(f"train {SMALL} {recipe} --run whole")
    metrics = Path("broken/metrics.jsonl")

    def has_rows(count):
        return lambda: metrics.exists() and metrics.read_text().count("\n") >= count

    with start(f"train {SMALL} {recipe} --run broken") as process:
        wait_until(has_rows(3), process)
        process.send_signal(signal.SIGSTOP)
        assert "in use by another process" in yukon.error("train --run broken --resume")
        process.kill()
    with start("train --run broken --resume") as process:
        wait_until(has_rows(len(rows_in(metrics)) + 2), process)
        process.terminate()
        assert "yukon train --run broken --resume" in process.communicate()[1]
    assert not Path("broken/evaluation.json").exists()
    yukon.text("train --run broken --resume --workers 1")
    assert lasting("broken") == lasting("whole")


def test_a_first_format_run_opens_and_resumes(yukon):
    shutil.copytree(FIXTURES / "run-format-1", "run")
    before = rows_in("run/metrics.jsonl")
    assert yukon.json("evaluate --game alaska --agent run --deals 0:5")["agents"][0]["deals"] == 5
    assert yukon.json("train --run run --resume --workers 1")["steps"] > before[-1]["steps"]
    assert rows_in("run/metrics.jsonl")[: len(before)] == before


def test_bad_checkpoints_are_refused_by_name(yukon):
    good = FIXTURES / "run-format-1" / "best.safetensors"
    content = good.read_bytes()
    Path("cut.safetensors").write_bytes(content[:-50])
    Path("flipped.safetensors").write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    safetensors.numpy.save_file({"weight": np.zeros(3)}, "foreign.safetensors")
    saved = load_checkpoint(good)
    saved._replace(about=saved.about | {"format": 99}).save(Path("newer.safetensors"))
    saved._replace(arrays={"play/0.weight": np.zeros(3)}).save(Path("odd.safetensors"))
    causes = {"cut": "truncated", "flipped": "damaged", "foreign": "not a yukon-env checkpoint"}
    for name, cause in (causes | {"newer": "newer", "odd": "layers"}).items():
        error = yukon.error(f"evaluate --game alaska --agent {name}.safetensors")
        assert cause in error.split(f"{name}.safetensors")[1]
    assert "game alaska, not yukon" in yukon.error("evaluate --game yukon --agent", good)
    assert "mode standard, not open" in yukon.error(
        "evaluate --game alaska --mode open --agent", good
    )


def test_a_folder_with_other_files_is_not_used(yukon):
    Path("notes").mkdir()
    Path("notes/run.json").write_text("mine")
    assert "not an empty folder" in yukon.error("train --run notes")
    assert "cannot write" in yukon.error("train --run notes/run.json/run")
    assert "no run in notes" in yukon.error("train --run notes --resume")
    assert [file.read_text() for file in Path("notes").iterdir()] == ["mine"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_configs_as_people_save_them(tmp_path, encoding):
    text = (
        "# Mine\r\ngame: Alaska\r\nlearning_rate: 3e-4\r\nsteps: 1e6\r\nvalidate_every: 1_000\r\n"
    )
    (tmp_path / "mine.yaml").write_bytes(text.encode(encoding))
    expected = Config(game="alaska", learning_rate=0.0003, steps=10**6, validate_every=1000)
    assert read_config(tmp_path / "mine.yaml") == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("gamma: 0.9\ngamma: 0.8", "line 2: duplicate key 'gamma'"),
        ("gamma: .nan", "gamma must be a finite number"),
        ("gamma: nan", "gamma must be a finite number"),
        ("gamma: 2", "gamma must be from 0 to 1"),
        ("learning_rat: 1", "did you mean 'learning_rate'"),
        ("policy: move", "did you mean 'moves'"),
        ("steps: 1.5", "steps must be a whole number"),
        ("steps: 1e99999", "steps must be"),
        ("steps:", "never end"),
        ("envs: [1, 2]", "single value"),
        ("format: 99", "newer"),
        ("device: cuda:99", "no such GPU"),
        ("game: [", "not valid YAML"),
        ("", "no settings"),
    ],
)
def test_a_wrong_config_is_named_before_a_run_begins(yukon, text, cause):
    Path("mine.yaml").write_text(text)
    assert cause in yukon.error("train --config mine.yaml")
    assert not Path("runs").exists()


def test_every_recipe_reads_and_every_setting_is_documented():
    assert {read_config(path).game for path in (ROOT / "configs").rglob("*.yaml")} == set(GAMES)
    manual = (ROOT / "docs" / "training.md").read_text()
    assert [name for name in vars(Config()) if f"`{name}`" not in manual] == []
