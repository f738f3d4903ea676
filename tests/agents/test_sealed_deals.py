"""The key of sealed deals is only in a result row's `settings` and in a run's own recipe."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import FIXTURES, make, rows_in, train

import yukon_agents as agents
from yukon_agents.playing.session import Session
from yukon_env import InputError, Position, positions
from yukon_env.deal_lists import deal_list
from yukon_env.engine import rules_of

KEY = "hush, now"
DEALS = f"sealed:{KEY}:0:4"
ALASKA = {"game": "alaska", "workers": 1, "max_states": 1000}


def files_with_the_key():
    files = [path for path in Path().rglob("*") if path.is_file()]
    return sorted(p.name for p in files if "hush" in str(p) or b"hush" in p.read_bytes())


def without_settings(path):
    return json.dumps([{**row, "settings": None} for row in rows_in(path)])


def test_an_environment_names_the_deal_by_a_digest():
    env = make("alaska", deals=DEALS, max_episode_steps=1)
    names = set()
    for options in (None, {"deal": f"sealed:{KEY}:9"}):
        env.reset(options=options)
        names.add(env.step(416)[-1]["deal"])
    assert len(names) == 2 and len({name.partition(":")[0] for name in names}) == 1
    assert "hush" not in str(names)
    for use in (deal_list, lambda name: Position.deal("alaska", name)):
        with pytest.raises(InputError, match="only a digest"):
            use(min(names))


def test_rows_hold_it_in_their_settings_and_serve_as_before(yukon):
    report = agents.evaluate("greedy", deals=f"{DEALS},7", out="rows.jsonl", **ALASKA)
    agents.difficulty(DEALS, games=1, to="hard.jsonl", **ALASKA)
    again = agents.evaluate(["rows.jsonl", "random"], out="again.jsonl", **ALASKA)
    assert again.deals == report.deals
    assert "hush" not in f"{report.deals} {report.to_dict()} {report}"
    expected = list(positions("alaska", DEALS))
    for name in ("rows.jsonl", "hard.jsonl", "again.jsonl"):
        assert "hush" not in without_settings(name)
        assert list(positions("alaska", name))[:4] == expected
        Path("bare.jsonl").write_text(without_settings(name)[1:-1].replace("}, {", "}\n{"))
        assert list(positions("alaska", "bare.jsonl"))[:4] == expected
    assert agents.verify("rows.jsonl", workers=1).problems == []


def test_a_row_with_another_key_is_not_one_of_the_deals(yukon):
    agents.evaluate("greedy", deals=DEALS, out="rows.jsonl", **ALASKA)
    Path("rows.jsonl").write_text(
        Path("rows.jsonl").read_text().replace(f'"key": "{KEY}"', '"key": "other"', 1)
    )
    problems = " ".join(agents.verify("rows.jsonl", workers=1).problems)
    assert "not of its deals" in problems and "hush" not in problems


def test_a_page_a_replay_and_a_dataset_do_not_hold_it(yukon):
    session = Session(rules_of("alaska"), deal_list(DEALS), False, Path("mine.jsonl"))
    session.end()
    assert "hush" not in json.dumps(session.view()) + without_settings("mine.jsonl")
    agents.replay(saved="mine.jsonl", deals=f"sealed:{KEY}:0", to="mine.html", max_states=100)
    agents.replay("greedy", game="alaska", deals=DEALS, to="game.html", max_states=100)
    agents.export("greedy", deals=DEALS, to="games.npz", **ALASKA)
    with np.load("games.npz") as arrays:
        assert arrays["deals"].tolist() == list(deal_list(DEALS))
        assert "hush" not in str(dict(arrays))
    assert files_with_the_key() == ["mine.jsonl"]


def test_of_a_run_only_its_recipe_holds_it(yukon, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["yukon", "train", f"--validation-deals={DEALS}"])
    train(run="run", deals=f"sealed:{KEY}:4:99", validation_deals=DEALS)
    assert agents.train(run="run", resume=True, steps=1024).steps == 1024
    assert files_with_the_key() == ["config.yaml"]
    config = Path("run/config.yaml")
    config.write_text(config.read_text().replace("hush", "loud"))
    with pytest.raises(InputError, match="other settings"):
        agents.train(run="run", resume=True)


@pytest.mark.slow
def test_a_sweep_names_no_folder_by_it(yukon):
    train(grid={"deals": [DEALS, "0:4"]}, run="sweep", workers=1)
    assert files_with_the_key() == ["config.yaml"]


def test_files_that_had_it_in_their_names_still_open(yukon):
    shutil.copytree(FIXTURES / "sealed-run-format-3", "run")
    assert agents.train(run="run", resume=True, steps=512).steps == 512
    assert b"sealed:fixture" not in Path("run/latest.safetensors").read_bytes()
    comma = FIXTURES / "rows-comma-key-format-3.jsonl"
    assert agents.verify(comma, workers=1).deals == list(deal_list("sealed:Oct 5, 2026:0:2"))
    assert list(positions("alaska", comma)) == list(positions("alaska", "sealed:Oct 5, 2026:0:2"))
    shutil.copy(FIXTURES / "person-format-1.jsonl", "mine.jsonl")
    session = Session(
        rules_of("alaska"), deal_list("sealed:fixture:0:3"), False, Path("mine.jsonl")
    )
    assert session.position == Position.deal("alaska", "sealed:fixture:2")
    assert "fixture" not in without_settings("mine.jsonl")
    assert agents.verify("mine.jsonl", workers=1).problems == []
