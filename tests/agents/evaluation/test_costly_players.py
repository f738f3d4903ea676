"""Players that are slow, sample their moves, or make mistakes. All of them are stand-ins."""

import json
import random
import re
import runpy
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, make, rows_in, start, wait_until

import yukon_agents as agents
from yukon_env import InputError, Position
from yukon_env.text import MOVE_NAMES

QUICK = {"game": "alaska", "max_states": 1}
SAMPLER = """
import os, random, re, time
import yukon_agents as agents

def ask(prompt):
    with open("calls", "ab", buffering=0) as calls:
        calls.write(b".")
        number = calls.tell()  # The file's size may count another thread's call too.
    while os.path.exists("stall") and number > 150:
        time.sleep(1)
    return random.choice(re.search("Legal moves: (.*)", prompt)[1].split(", "))

player = agents.TextPlayer(ask, concurrency=3)
"""


def offered(prompt):
    return re.search(r"^Legal moves: (.*)$", prompt, re.MULTILINE)[1].split(", ")


class Model:
    def __init__(self, stop_at=None):
        self.prompts, self.stop_at, self.random = [], stop_at, random.Random(0)

    def __call__(self, prompt):
        if len(self.prompts) == self.stop_at:
            raise KeyboardInterrupt
        self.prompts.append(prompt)
        return f"I play **{self.random.choice(offered(prompt))}**.", {"tokens": 3}


@pytest.mark.slow
def test_no_game_is_paid_for_twice_and_count_can_grow(yukon):
    def run(model, count):
        players = {"model": agents.TextPlayer(model), "greedy": "greedy"}
        return agents.evaluate(players, count=count, out="rows.jsonl", **QUICK)

    with pytest.raises(KeyboardInterrupt):
        run(Model(stop_at=60), 30)
    saved = rows_in("rows.jsonl")
    paid = sum(row["counters"]["calls"] for row in saved)
    assert 0 < paid <= 60
    for count in (30, 30, 35):
        report = run(model := Model(), count)
        rows = [row for row in rows_in("rows.jsonl") if row["agent"] == "model"]
        calls = sum(len(row["moves"]) for row in rows)
        assert (len(rows), len(model.prompts), rows[: len(saved)]) == (count, calls - paid, saved)
        counters = report.to_dict()["agents"][0]["counters"]
        assert counters == {"calls": calls, "bad_replies": 0, "tokens": 3 * calls}
        paid, saved = calls, rows
    assert f"{3 * calls:,}" in str(report)
    assert agents.verify("rows.jsonl").to_dict()["agents"][0]["counters"] == counters


@pytest.mark.slow
def test_a_killed_sampler_loses_only_its_games_in_progress(yukon):
    Path("sampler.py").write_text(SAMPLER)
    line = (
        "evaluate --game alaska --agent sampler:player --count 40 --max-states 1 --out rows.jsonl"
    )
    Path("stall").touch()
    Path("calls").touch()
    with start(line) as process:
        wait_until(lambda: Path("calls").stat().st_size >= 153, process)
        wait_until(lambda: Path("rows.jsonl").stat().st_size, process)
        process.kill()
    Path("stall").unlink()
    saved, before = rows_in("rows.jsonl"), Path("calls").stat().st_size
    with start(line) as process:
        assert process.wait() == 0
    rows = rows_in("rows.jsonl")
    assert all(row in rows for row in saved)
    assert max(row["deal"] for row in saved) - rows[0]["deal"] < len(saved) + 3
    new_calls = sum(row["counters"]["calls"] for row in rows if row not in saved)
    assert (len(rows), Path("calls").stat().st_size) == (40, before + new_calls)


def test_a_function_that_samples_carries_on_if_it_says_so(yukon):
    calls, rng = [], random.Random(0)

    def sampler(observation, mask):
        calls.append(1)
        return rng.choice(np.flatnonzero(mask))

    agents.evaluate(sampler, count=20, out="rows.jsonl", **QUICK)
    with pytest.raises(InputError, match="repeatable=False"):
        agents.evaluate(sampler, count=20, out="rows.jsonl", **QUICK)
    calls.clear()
    agents.evaluate(sampler, count=20, out="rows.jsonl", repeatable=False, **QUICK)
    assert calls == []


def test_calls_run_side_by_side():
    together = threading.Barrier(8, timeout=60)

    def ask(prompt):
        together.wait()
        return "resign"

    report = agents.evaluate({"m": agents.TextPlayer(ask, concurrency=8)}, deals="0:16", **QUICK)
    assert set(report.ends["m"]) == {"resigned"}


def test_a_failing_server_keeps_the_games_that_ended(yukon):
    def ask(prompt):
        if len(rows_in("rows.jsonl")) >= 3:
            raise ConnectionError("gone")
        return offered(prompt)[0]

    with pytest.raises(ConnectionError, match="gone"):
        agents.evaluate(agents.TextPlayer(ask, 1), count=50, out="rows.jsonl", **QUICK)
    assert len(rows_in("rows.jsonl")) == 3


@pytest.mark.parametrize("answer", [-1, 999, "8S>7", None, 1.5])
def test_an_illegal_move_can_lose_one_game(answer):
    first = Position.deal("alaska", 1).observation()

    def slip(observation, mask):
        return answer if (observation == first).all() else mask.argmax()

    with pytest.raises(InputError, match="deal 1"):
        agents.evaluate(slip, deals="0:3", **QUICK)
    ends = agents.evaluate(slip, deals="0:3", illegal="lose", **QUICK).ends["slip"]
    assert (ends == "illegal").tolist() == [False, True, False]
    with pytest.raises(InputError, match="raise"):
        agents.evaluate(slip, deals="0:3", illegal="skip", **QUICK)


@pytest.mark.slow
def test_a_model_is_told_what_was_wrong_and_its_replies_stay_text(yukon, browser):
    nasty = "</script><img src=x onerror='document.title=1'>\x1b[2J"
    replies, prompts = iter(["8S>1", f"{nasty} 8♠ to column 7", "hm", None, "pass"]), []

    def ask(prompt):
        prompts.append(prompt)
        return next(replies)

    player = agents.TextPlayer(ask, keep_replies=True)
    agents.evaluate(player, deals=0, out="rows.jsonl", **QUICK)
    [row] = rows_in("rows.jsonl")
    assert (row["moves"], row["end"]) == (["8S>7"], "illegal")
    assert row["counters"] == {"calls": 5, "bad_replies": 4}
    assert ["does not go on KC" in prompt for prompt in prompts] == [False, True, *[False] * 3]
    agents.replay(saved="rows.jsonl", to="game.html", max_states=1)
    page = browser.new_page()
    page.goto(Path("game.html").absolute().as_uri())
    page.keyboard.press("End")
    assert nasty in page.locator("#replies").text_content()
    assert page.locator("img").count() == 0


def test_only_the_moves_of_the_mask_are_offered():
    env, ppo, model = make("alaska"), agents.load_player("ppo", "alaska"), Model()
    text, differed = agents.load_player(agents.TextPlayer(model), "alaska"), 0
    observation, info = env.reset(seed=1)
    while "end" not in info:
        mask, position = (
            info["action_mask"],
            Position.from_observation("alaska", observation, seed=0),
        )
        assert mask[text(observation, mask)]
        assert offered(model.prompts[-1]) == [MOVE_NAMES[n] for n in np.flatnonzero(mask)]
        assert sorted(position.legal_moves(mask)) == sorted(offered(model.prompts[-1]))
        differed += position.legal_moves(mask) != position.legal_moves()
        observation, *_, info = env.step(ppo(observation, mask))
    assert differed


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        move = offered(request["messages"][0]["content"])[0]
        choice = {"index": 0, "message": {"role": "assistant", "content": rf"\boxed{{{move}}}"}}
        body = json.dumps({"choices": [choice], "usage": {"total_tokens": 7}}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.mark.interop
def test_the_example_talks_to_a_server(yukon, capfd, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(
            sys, "argv", ["", f"http://127.0.0.1:{server.server_port}/v1", "m", "4"]
        )
        runpy.run_path(str(ROOT / "examples" / "language_model.py"), run_name="__main__")
        server.shutdown()
    assert "m: tokens" in capfd.readouterr().out
    row = rows_in("model.jsonl")[0]
    assert row["counters"]["tokens"] == 7 * len(row["moves"]) > 0
