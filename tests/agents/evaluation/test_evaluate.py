import json
import multiprocessing
import os
import re
import shutil
import signal
import sys
import threading
import time
from pathlib import Path

import pytest
from helpers import FIXTURES, dask_cluster, rows_in, seen, start, wait_until, wins

from yukon_agents.evaluation.statistics import paired, wilson
from yukon_agents.evaluation.workers import Workers, map_chunks
from yukon_env import Position
from yukon_env.deal_lists import deal_list

MY_PLAYERS = """
import numpy as np

def first(observation, mask):
    print("thinking")
    return np.flatnonzero(mask)[0]

class Counting:
    def reset(self, games, seed):
        self.steps = np.zeros(games, int)

    def act(self, observations, masks, games):
        self.steps[games] += 1
        return [np.flatnonzero(m)[n % m.sum()] for m, n in zip(masks, self.steps[games])]

def raises(observation, mask):
    if observation.tolist() == OPENING_OF_DEAL_9:
        raise KeyError("[red]oops")
    return np.flatnonzero(mask)[0]

def illegal(observation, mask):
    return np.argmin(mask)

def fraction(observation, mask):
    return 0.5
"""


@pytest.fixture
def mine(tmp_path, monkeypatch):
    opening = seen(Position.deal("russian", 9))[0].tolist()
    (tmp_path / "mine.py").write_text(MY_PLAYERS.replace("OPENING_OF_DEAL_9", str(opening)))
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    sys.modules.pop("mine", None)


def test_intervals_match_published_values():
    # Newcombe (1998), examples of the score method.
    assert wilson(81, 263) == pytest.approx([0.2553, 0.3662], abs=1e-4)
    assert wilson(0, 20) == pytest.approx([0, 0.1611], abs=1e-4)
    # With many trials it is the usual interval for paired proportions.
    assert paired(600, 400, 10_000) == pytest.approx([0.0138, 0.0262], abs=1e-4)


def test_the_summary_follows_from_the_rows(yukon):
    line = "evaluate --agent greedy --agent random --agent solver --deals 0:600 --out rows.jsonl"
    summary, rows = yukon.json(line), rows_in("rows.jsonl")
    names = ["greedy", "random", "solver"]
    assert [(row["deal"], row["agent"]) for row in rows] == [
        (n, a) for n in range(600) for a in names
    ]
    for row in rows:
        assert row["position"] == Position.deal("russian", row["deal"]).to_text()
        assert wins("russian", row["position"], row["moves"]) == row["won"] == (row["end"] == "won")
    won = {
        name: {row["deal"] for row in rows if row["agent"] == name and row["won"]} for name in names
    }
    for agent in summary["agents"]:
        count = len(won[agent["agent"]])
        assert (agent["deals"], agent["wins"], agent["win_rate"]) == (600, count, count / 600)
        assert agent["interval"] == wilson(count, 600)
        assert agent["of_winnable"]["low"] == count / len(won["solver"])
    for pair in summary["differences"]:
        first, second = won[pair["first"]], won[pair["second"]]
        assert pair["interval"] == paired(len(first - second), len(second - first), 600)
    assert summary["ceiling"]["won"] == len(won["solver"])
    assert summary["expert"] == {"low": 0.12, "high": 0.15}
    skipping = yukon.json("evaluate --agent greedy --deals 0:600 --winnable-only")
    assert skipping["agents"][0]["wins"] == len(won["greedy"])


def test_the_table_says_what_the_numbers_say(yukon):
    line = "evaluate --agent solver --agent greedy --deals 0:2000"
    standard, face_up = yukon.text(line), yukon.text(line, "--mode", "open", "--count", 60)
    assert "solver (sees every card)" in standard
    assert "12-15%" in standard
    assert "ceiling here is below" in standard
    assert "Experts" not in face_up
    assert "Experts" not in yukon.text("evaluate --game Alaska --agent random --count 3")


def test_undecided_deals_widen_the_interval(yukon):
    line = "solve --game yukon --deals 0:40 --max-states 150"
    result = yukon.json(line)
    assert result["won"] + result["lost"] + result["unknown"] == result["deals"] == 40
    assert result["unknown"] > 0
    assert result["interval"] == [wilson(result["won"], 40)[0], wilson(40 - result["lost"], 40)[1]]
    assert "limit of 150 positions" in yukon.text(line)


def test_one_deal_is_shown_with_numbered_moves(yukon):
    text = yukon.text("solve --game alaska --deals 0")
    assert "Foundations:" in text
    moves = re.findall(r"\d+\. (\S+>\S)", text)
    assert f"won in {len(moves)} moves" in text
    assert wins("alaska", Position.deal("alaska", 0).to_text(), moves)


def test_deal_lists(yukon):
    yukon.text("solve --deals 7,pysol:3:5,test:2,validation --count 5 --out rows.jsonl")
    names = [row["deal"] for row in rows_in("rows.jsonl")]
    assert names == [7, "pysol:3", "pysol:4", 2 * 10**12 + 2, 10**12]
    Path("deals.txt").write_text(yukon.text("show --deals 10 --count 30"))
    assert yukon.json("solve --file deals.txt") == yukon.json("solve --deals 10:40")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("solve", "--deals or --file"),
        ("solve --deals 5:5", "empty"),
        ("solve --deals one", "names no deals"),
        ("solve --deals 0:9,3", "deal 3 is listed twice"),
        ("solve --deals pysol:0", "from 1 to"),
        ("solve --deals 0:99999999999999", "number of deals"),
        ("solve --deals 0:5 --count 6", "only 5 deals"),
        ("solve --deals test --count 0", "count"),
        ("solve --deals 0:5 --workers 0", "workers"),
        ("solve --deals 0:5 --max-states 0", "max_states"),
        ("solve --deals 0:5 --without deadlok", "did you mean 'deadlock'"),
        ("solve --deals 0:5 --game alsaka", "did you mean 'alaska'"),
        ("solve --deals 0:5 --out .", "it is a folder"),
        ("solve --deals 0:5 --colour", "--colour"),
        ("evaluate --agent gredy", "did you mean 'greedy'"),
        ("evaluate --agent greedy --agent Greedy", "listed twice"),
        ("evaluate --agent runs/absent", "no run or checkpoint"),
        ("evaluate --agent absent:player", "No module named"),
        ("evaluate --agent planner --effort 0", "effort"),
        ("evaluate --seed -1", "seed"),
    ],
)
def test_bad_input_is_named(yukon, line, cause):
    assert cause in yukon.error(line)


def test_a_users_own_players(yukon, mine):
    summary = yukon.json(
        "evaluate --agent mine:first --agent mine:Counting --deals 0:300 --workers 1"
    )
    assert [agent["wins"] > 0 for agent in summary["agents"]] == [True, True]
    line = "evaluate --deals 4:40 --workers 1 --agent"
    error = yukon.error(line, "mine:raises", traceback=True)
    assert "on deal 9 raised KeyError: '[red]oops'" in error.splitlines()[-1]
    assert 'mine.py", line' in error
    assert "on deal 4 returned illegal action" in yukon.error(line, "mine:illegal")
    assert "on deal 4 returned 0.5" in yukon.error(line, "mine:fraction")


JOBS = ["solve --deals 0:20000", "evaluate --agent random --agent greedy --deals 0:8000"]


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_command_carries_on(yukon, job, stop):
    yukon.text(f"{job} --out whole.jsonl --workers 1")
    whole, out = Path("whole.jsonl").read_bytes(), Path("rows.jsonl")
    with start(f"{job} --out rows.jsonl --workers 2") as process:
        wait_until(lambda: out.exists() and out.stat().st_size > len(whole) // 5, process)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
    os.truncate(out, out.stat().st_size - 37)
    assert out.stat().st_size < len(whole) - 37
    assert yukon.json(f"{job} --out rows.jsonl --workers 1")["format"] == 1
    assert out.read_bytes() == whole


def test_a_file_from_other_settings_is_left_alone(yukon):
    summary = yukon.json("solve --deals 0:20 --out rows.jsonl")
    content = Path("rows.jsonl").read_text()
    for other in ("--game yukon", "--max-states 9", "--mode open", "--count 19"):
        assert "different settings" in yukon.error(f"solve --deals 0:20 --out rows.jsonl {other}")
    assert "different settings" in yukon.error("evaluate --deals 0:20 --out rows.jsonl")
    assert yukon.json("solve --deals 0:20 --out rows.jsonl") == summary
    assert Path("rows.jsonl").read_text() == content
    for text, cause in [
        ("my notes", "is not a row"),
        (content.split("\n", 1)[1], "lacks the rows"),
        (content.replace('"format": 1', '"format": 99'), "newer"),
    ]:
        Path("rows.jsonl").write_text(text)
        assert cause in yukon.error("solve --deals 0:20 --out rows.jsonl")
        assert Path("rows.jsonl").read_text() == text


def test_a_full_disk_leaves_whole_rows(yukon):
    resource = pytest.importorskip("resource")
    yukon.text("solve --deals 0:2000 --out whole.jsonl --workers 1")

    def shrink_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    with start("solve --deals 0:2000 --out rows.jsonl", preexec_fn=shrink_the_disk) as process:
        assert "cannot write rows.jsonl" in process.communicate()[1]
    assert process.returncode == 2
    assert 0 < len(rows_in("rows.jsonl")) < 2000
    yukon.text("solve --deals 0:2000 --out rows.jsonl --workers 1")
    assert rows_in("rows.jsonl") == rows_in("whole.jsonl")


def test_a_cluster_that_loses_a_worker_gives_the_same_rows(yukon):
    with dask_cluster() as (address, workers):
        for job, kills in zip(JOBS, (True, False), strict=True):
            here, there = Path(f"here-{kills}.jsonl"), Path(f"there-{kills}.jsonl")
            yukon.text(f"{job} --out {here} --workers 1")
            with start(f"{job} --out {there} --cluster {address} --json") as process:
                if kills:
                    wait_until(lambda f=there: f.exists() and f.stat().st_size > 10**6, process)
                    workers[0].kill()
                    assert there.stat().st_size < here.stat().st_size
                assert json.loads(process.communicate()[0])["game"] == "russian"
            assert there.read_bytes() == here.read_bytes()


def test_a_first_format_result_file_still_opens(yukon):
    saved = FIXTURES / "rows-format-1.jsonl"
    assert yukon.json("replay --to game.html --from", saved)["moves"]
    Path("rows.jsonl").write_bytes(saved.read_bytes())
    line = "evaluate --game alaska --agent greedy --deals 0:3 --out rows.jsonl"
    assert yukon.json(line)["ceiling"]["deals"] == 3
    assert Path("rows.jsonl").read_bytes() == saved.read_bytes()


def test_benchmark_gives_json_and_a_chart(yukon):
    result = yukon.json("benchmark --count 4 --effort 100 --max-states 2000 --workers 1 --to b.svg")
    assert [summary["game"] for summary in result["games"]] == ["russian", "alaska", "yukon"]
    assert [len(summary["agents"]) for summary in result["games"]] == [6, 6, 6]
    assert "experts, as quoted" in Path("b.svg").read_text()


def test_a_first_format_benchmark_opens_with_its_own_players(yukon):
    shutil.copytree(FIXTURES / "benchmark-format-1", "rows")
    line = (
        "benchmark --game alaska --count 2 --effort 100 --max-states 3000 --rows rows --workers 1"
    )
    notice = yukon.notice(line)
    assert "Reusing the results of 2 of 2 deals" in notice
    assert "release 0.1's ppo and planner" in notice
    rows = Path("rows/alaska.jsonl")
    rows.write_text(unfinished := "".join(rows.read_text().splitlines(keepends=True)[:5]))
    assert "only that release can finish" in yukon.error(line)
    assert rows.read_text() == unfinished


def large_result(chunk):
    time.sleep(0.01)
    return bytes(20_000_000)


def test_stopping_does_not_wait_for_a_half_sent_result():
    for _ in range(3):
        results = map_chunks(large_result, deal_list("0:100000"), 0, Workers(2))
        others = len(multiprocessing.active_children())
        while len(multiprocessing.active_children()) <= others:
            next(results)
        next(results)
        stopping = threading.Thread(target=results.close, daemon=True)
        stopping.start()
        stopping.join(120)
        assert not stopping.is_alive()
