import itertools
import json
import random
import shutil
import signal
import sys
import traceback
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch
from helpers import FIXTURES, ROOT, TINY, rows_in, start, train, wait_until, weights
from stable_baselines3.common.callbacks import BaseCallback
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import yukon_agents as agents
from yukon_agents.policies import MoveScoringModule, MoveScoringPolicy
from yukon_agents.storage.checkpoint import load_checkpoint
from yukon_agents.storage.recipes import read_settings
from yukon_agents.storage.run_folder import RunFolder
from yukon_agents.training.request import Recipe, read_request
from yukon_env import InputError, InputWarning, Position

SMALL = "--game alaska --envs 64 --batch-size 256 --validation-deals 20 --test-deals 20 --workers 1"


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize(
    "recipe",
    [
        "--steps 8e4 --validate-every 2e4 --threads 2",
        "--steps 25e3 --validate-every 1e4 --policy flat",
        "--steps 12e3 --validate-every 4e3 --policy hybrid --width 8 --optimizer soap",
        "--steps 1500 --validate-every 500 --algorithm planner --effort 10 --threads 2 --epochs 1",
    ],
)
def test_resuming_is_exact(yukon, monkeypatch, capfd, recipe):
    small = SMALL.replace("--envs 64", "--envs 16") if "planner" in recipe else SMALL
    yukon.text(f"train {small} {recipe} --run whole")
    metrics = Path("broken/metrics.jsonl")

    def has_rows(count):
        return lambda: metrics.exists() and metrics.read_text().count("\n") >= count

    with start(f"train {small} {recipe} --run broken") as process:
        wait_until(has_rows(3), process)
        process.send_signal(signal.SIGSTOP)
        assert "in use by another process" in yukon.error("train --run broken --resume")
        process.kill()
    append, rows = RunFolder.append_metrics, itertools.count(1)

    def append_and_terminate(folder, row):
        append(folder, row)
        if next(rows) == 2:
            signal.raise_signal(signal.SIGTERM)

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
        patch.setattr(RunFolder, "append_metrics", append_and_terminate)
        yukon.text("train --run broken --resume")
    assert "yukon train --run broken --resume" in capfd.readouterr().err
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


MY_PARTS = """
from pathlib import Path
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.callbacks import BaseCallback

Path("imported").touch()

class Policy(MaskableActorCriticPolicy):
    def __init__(self, *args, units, **kwargs):
        super().__init__(*args, net_arch=[units], **kwargs)

def reward(step):
    return step.won + 0.1 * step.turned

class Quiet(BaseCallback):
    def _on_step(self):
        print("a step")
        return True
"""


@pytest.fixture
def parts(yukon, monkeypatch):
    Path("parts.py").write_text(MY_PARTS)
    monkeypatch.syspath_prepend(Path.cwd())
    import parts

    yield parts
    sys.modules.pop("parts", None)


class Watching(BaseCallback):
    def __init__(self, stop_at=None, interrupt_at=None):
        super().__init__()
        self.events, self.deals, self._at = [], set(), (stop_at, interrupt_at)

    def _on_training_start(self):
        self.events.append("start")

    def _on_rollout_end(self):
        self.events.append(self.num_timesteps)

    def _on_training_end(self):
        self.events.append("end")

    def _on_step(self):
        self.deals.update(info["deal"] for info in self.locals["infos"] if "deal" in info)
        if self.num_timesteps == self._at[1]:
            raise KeyboardInterrupt
        return self.num_timesteps != self._at[0]


def test_a_run_is_a_result_and_leaves_the_process_as_it_was(yukon):
    def state():
        return (
            random.getstate(),
            np.random.get_state()[1].tolist(),
            torch.get_rng_state().tolist(),
            torch.get_num_threads(),
        )

    before = state()
    run = train(run="run", closing="validation", test_deals=5, threads=3, workers=1)
    report = agents.evaluate({"mine": run}, game="alaska", deals="validation", count=5)
    assert state() == before
    assert (run.path, run.steps) == (Path("run"), 512)
    assert run.evaluation["ceiling"] == report.to_dict()["ceiling"]
    assert (
        yukon.json("train --run run --resume") == run.to_dict() == agents.load_run("run").to_dict()
    )
    assert run.to_frame()["steps"].iloc[-1] == 512
    assert "<table>" in run._repr_html_()
    assert "trained for 512 steps" in repr(run)
    assert train(run="quiet").evaluation is None
    assert not Path("quiet/evaluation.json").exists()


@pytest.mark.slow
def test_a_run_with_every_part_resumes_exactly(parts):
    pool = [3, "pysol:2", Position.deal("alaska", 9, "open")]
    mine = {
        "policy": parts.Policy,
        "policy_kwargs": {"units": 7, "activation_fn": torch.nn.ELU},
        "reward": lambda step: step.homed,
    }
    watching = Watching()
    whole = train(run="whole", deals=pool, callback=watching, steps=1280, **mine)
    assert watching.events == ["start", *range(128, 1281, 128), "end"]
    assert watching.deals == {3, "pysol:2", "position:1"}
    with pytest.raises(KeyboardInterrupt):
        train(run="broken", deals=pool, callback=Watching(interrupt_at=400), steps=1280, **mine)
    with pytest.raises(InputError, match="allow-import"):
        agents.train(run="broken", resume=True)
    agents.train(run="broken", resume=True, callback=Watching(), **mine)
    assert weights("broken") == weights(whole)
    about = json.loads(Path("whole/best.json").read_text())
    assert (about["network"], about["encoding"]) == ("custom", "observation")
    position = Position.deal("alaska", 0)
    view = position.observation(), position.action_mask()
    chances = agents.load_network(whole, "alaska").predict(*view).probabilities
    assert agents.load_player(whole, "alaska")(*view) == chances.argmax()


def test_a_recipe_names_parts_and_opening_the_run_imports_none(yukon, parts):
    Path("mine.yaml").write_text(
        "policy: parts:Policy\npolicy_kwargs: {units: 5}\nreward: parts:reward\n"
        "callback: parts:Quiet\n"
        "encoding: one_hot\ndeals: 0:10\n" + "".join(f"{k}: {v}\n" for k, v in TINY.items())
    )
    assert (
        yukon.json("train --config mine.yaml --run run --closing test --test-deals 3")["steps"]
        == 512
    )
    del sys.modules["parts"]
    Path("imported").unlink()
    line = "evaluate --game alaska --agent run --count 3"
    for refused in (line, "train --run run --resume --steps 640", "train --init run --game alaska"):
        assert "--allow-import" in yukon.error(refused)
    yukon.text("plot run")
    yukon.text("train --run run --resume")
    assert agents.load_run("run").steps == 512
    assert not Path("imported").exists()
    assert yukon.json(line, "--allow-import")["agents"][0]["deals"] == 3
    assert yukon.json("train --run run --resume --steps 640 --allow-import")["steps"] == 640


def test_a_reward_function_sees_each_step_and_steers_learning(yukon):
    def progress(step):
        assert (step.rewards == step.won + step.turned / 32 + step.homed / 256).all()
        return step.rewards

    assert (
        weights(train(reward=progress))
        == weights(train())
        != weights(train(reward=lambda step: -step.rewards))
    )


def test_a_callback_can_end_the_run(yukon):
    run = train(callback=Watching(stop_at=200), run="run")
    assert run.steps == agents.train(run="run", resume=True).steps == 200
    assert Path("run/best.safetensors").exists()


def test_a_failure_in_the_users_code_keeps_its_traceback(yukon):
    def broken(step):
        raise FileNotFoundError("mine")

    with pytest.raises(FileNotFoundError, match="mine") as failure:
        train(reward=broken)
    assert traceback.extract_tb(failure.tb)[-1].name == "broken"


@pytest.mark.parametrize(("init", "algorithm"), [("ppo", "ppo"), ("planner", "planner")])
def test_init_starts_from_a_shipped_network_of_any_game(yukon, init, algorithm):
    run = train(game="russian", init=f"{init}-alaska", learning_rate=1e-9, steps=100)
    position = Position.deal("russian", 2)
    view = position.observation(), position.action_mask()
    ours, theirs = (
        agents.load_network(n, "russian").predict(*view) for n in (run, f"{init}-alaska")
    )
    assert ours.probabilities == pytest.approx(theirs.probabilities, abs=1e-3)
    assert ours.values == pytest.approx(theirs.values, abs=1e-3)
    assert f"algorithm: {algorithm}" in Path(run, "config.yaml").read_text()


def test_init_takes_its_shape_from_a_run_of_another_mode(yukon, parts):
    assert (
        "width: 8"
        in Path(train(init=FIXTURES / "run-format-1", mode="open"), "config.yaml").read_text()
    )
    mine = train(policy=parts.Policy, policy_kwargs={"units": 3})
    assert "parts:Policy" in Path(train(init=mine, game="yukon"), "config.yaml").read_text()


def test_a_finished_run_can_be_extended_but_not_edited(yukon):
    train(run="run", closing="validation", test_deals=3, workers=1)
    rows = rows_in("run/metrics.jsonl")
    assert "can only grow" in yukon.error("train --run run --resume --steps 256")
    assert agents.train(run="run", resume=True, steps=1024, workers=1).steps == 1024
    assert rows_in("run/metrics.jsonl")[: len(rows)] == rows
    assert rows_in("run/metrics.jsonl")[-1]["learning_rate"] > 0
    config = Path("run/config.yaml")
    config.write_text(config.read_text().replace("steps: 1024", "steps: 2048"))
    assert "now has: steps" in yukon.error("train --run run --resume")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"deals": "test"}, "`test` deals is refused"),
        ({"deals": [5, 10**12 + 3]}, "`validation` deals is refused"),
        ({"deals": [Position.deal("alaska", "test:999999")]}, "`test` deals is refused"),
        ({"validation_deals": "test:0:5"}, "`test` deals is refused"),
        ({"on_validation": 5}, "must be a function"),
        ({"resume": "maybe"}, "unknown resume"),
        ({"init": "ppo", "width": 5}, "does not fit"),
        ({"init": "ppo", "policy": "flat"}, "does not fit"),
        ({"init": "ppo-graph", "algorithm": "planner"}, "does not fit"),
        ({"init": "greedy"}, "unknown network"),
        ({"policy": dict}, "not a MaskableActorCriticPolicy"),
        ({"callback": print}, "BaseCallback"),
        ({"algorithm": "planner", "reward": abs}, "reward cannot be used with the planner"),
        ({"policy_kwargs": {"a": 1}}, "policy_kwargs cannot be used"),
        ({"device": "cuda:01"}, "unknown device 'cuda:01'"),
        ({"stepz": 5}, "did you mean 'steps'"),
    ],
)
def test_a_bad_part_is_named_before_a_run_begins(yukon, changes, cause):
    with pytest.raises(InputError, match=cause):
        train(**changes)
    assert not Path("runs").exists()


@pytest.mark.parametrize("answer", [1.0, np.full(8, np.nan)])
def test_a_bad_reward_is_named(yukon, answer):
    with pytest.raises(InputError, match="reward function"):
        train(reward=lambda step: answer)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"algorithm": "planner", "gamma": 0.5}, "gamma has no effect on the planner"),
        ({"init": "planner", "width": 128}, "width has no effect on a planner that starts from"),
        ({"critic": MoveScoringModule, "draws": 3}, "draws has no effect on a critic"),
    ],
)
def test_a_setting_with_no_effect_is_named(yukon, changes, cause):
    with pytest.warns(InputWarning, match=cause):
        run = train(steps=10, deals="0:5", **changes)
    assert "width: 128" not in Path(run, "config.yaml").read_text()


def test_our_policy_class_is_trained_under_its_name(yukon):
    assert 'network": "moves' in Path(train(policy=MoveScoringPolicy), "best.json").read_text()


def test_a_gpu_that_cannot_start_is_refused(yukon, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert "cannot start" in yukon.error("train --device cuda")


@pytest.mark.parametrize("empty", [torch.empty, np.empty], ids=["torch", "numpy"])
def test_running_out_of_memory_is_one_line(yukon, monkeypatch, empty):
    monkeypatch.setattr(torch.optim.Adam, "step", lambda *_: empty(2**50))
    assert "out of memory: lower envs" in yukon.error(
        "train --envs 8 --batch-size 64 --validation-deals 2 --steps 1000"
    )


@pytest.mark.slow
def test_a_checkpoint_that_a_reader_holds_open_does_not_end_training(yukon, monkeypatch):
    replace, refusals = Path.replace, iter(range(5))

    def as_on_windows(draft, target):
        if target.name == "latest.safetensors" and next(refusals, None) is not None:
            raise PermissionError(13, "in use")
        return replace(draft, target)

    expected = weights(train())
    monkeypatch.setattr(Path, "replace", as_on_windows)
    assert weights(train()) == expected


@pytest.mark.parametrize(
    ("name", "field", "line"),
    [
        ("metrics.jsonl", "steps", "plot run"),
        ("metrics.jsonl", "seconds", "plot run --x minutes"),
        ("evaluation.json", "win_rate", "train --run run --resume"),
    ],
)
def test_a_missing_field_is_named(yukon, name, field, line):
    shutil.copytree(FIXTURES / "finished-run-format-1", "run")
    assert yukon.text(line)
    file = Path("run", name)
    file.write_text(file.read_text().replace(f'"{field}"', '"other"'))
    assert f"missing required field `{field}`" in yukon.error(line).split(name)[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "finished-run-format-1",
        "planner-run-format-1",
        "run-format-2",
        "planner-run-format-2",
        "run-format-3",
        "planner-run-format-3",
    ],
)
def test_runs_of_every_format_open_and_go_on(yukon, name):
    shutil.copytree(FIXTURES / name, "run")
    before = agents.load_run("run").steps
    assert (
        agents.train(run="run", resume=True, steps=before + 1000, workers=1).steps >= before + 1000
    )


@pytest.mark.slow
def test_the_planner_learns(yukon):
    recipe = {
        "algorithm": "planner",
        "envs": 64,
        "batch_size": 128,
        "epochs": 2,
        "learning_rate": 2e-3,
        "gae_lambda": 0.6,
        "effort": 20,
    }
    untrained, trained = (
        train(**{**recipe, **changes})
        for changes in ({"steps": 1, "learning_rate": 1e-9}, {"steps": 12_000})
    )
    won = agents.evaluate(
        {"before": untrained, "after": trained},
        game="alaska",
        deals="0:600",
        effort=20,
        max_states=1,
        workers=1,
    ).won
    assert won["after"].sum() > won["before"].sum() + 40


def test_each_algorithm_has_its_own_defaults(yukon):
    def settings(**arguments):
        return read_request(Recipe({}), arguments, None, False).settings

    planner, recipe = (
        settings(algorithm="planner", game="alaska", init="ppo", width=32),
        "0.2/planner-alaska.yaml",
    )
    assert planner.differences(read_settings(ROOT / "configs" / recipe)) == ["validation_deals"]
    assert (settings().steps, settings().learning_rate) == (9_000_000, 0.004)
    assert "(ppo: 0.004, planner: 0.0003)" in yukon.text("train --help")


def test_a_resumed_run_takes_its_rules_from_its_settings(yukon):
    train(run="kept", steps=256)
    shutil.copytree("kept", "renumbered")
    saved = load_checkpoint(latest := Path("renumbered/latest.safetensors"))
    saved.arrays["learn/states/rules"] += 1
    saved.save(latest)
    assert weights(train(run="renumbered", resume=True)) == weights(train(run="kept", resume=True))


def test_on_validation_hears_each_score_and_can_end_the_run(yukon):
    heard = []

    def listen(steps, win_rate):
        heard.append([steps, win_rate])
        return None if len(heard) < 2 else False

    run = train(validate_every=128, on_validation=listen, run="run")
    assert heard == run.to_frame()[["steps", "validation_win_rate"]].to_numpy().tolist()
    assert run.steps == agents.train(run="run", resume=True).steps == 256


@pytest.mark.parametrize("deals", [[5], "20:23", range(4), [Position.deal("alaska", 1), "pysol:2"]])
def test_validation_on_the_users_own_deals(yukon, deals):
    train(init="ppo", learning_rate=1e-9, steps=128, validation_deals=deals, run="run")
    won = agents.evaluate("ppo", game="alaska", deals=deals, max_states=1).won["ppo"]
    scores = agents.train(run="run", resume=True, steps=256).to_frame()
    assert (
        scores[["validation_deals", "validation_wins"]].to_numpy().tolist()
        == [[len(won), won.sum()]] * 2
    )


@pytest.mark.slow
def test_one_command_starts_and_resumes_and_sigusr1_saves(yukon):
    line = f"train {SMALL} --steps 1e9 --validate-every 1e4 --run run --resume-if-exists"
    with start(line) as process:
        wait_until(Path("run/latest.json").exists, process)
        process.send_signal(signal.SIGUSR1)
        assert "Saved." in process.communicate()[1]
    steps, heard = agents.load_run("run").steps, []
    options = {"envs": 64, "batch_size": 256, "steps": 10**9, "validate_every": 10**4}
    agents.train(
        run="run",
        resume="auto",
        on_validation=lambda n, _: bool(heard.append(n)),
        workers=1,
        **options,
    )
    assert steps < heard[0] <= steps + 11_000
