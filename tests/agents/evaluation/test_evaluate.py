import os
import re
import signal
import subprocess
import sys
import traceback
import warnings
from pathlib import Path

import numpy as np
import pytest
from helpers import FIXTURES, JOBS, make, rows_in, seen, start, wait_until, wins

import yukon_agents as agents
from yukon_agents.evaluation.statistics import paired, wilson
from yukon_env import InputError, InputWarning, Position
from yukon_env.solver import solve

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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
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
        (content.replace('"format": 3', '"format": 99'), "newer"),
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


def test_a_first_format_result_file_still_opens(yukon):
    saved = FIXTURES / "rows-format-1.jsonl"
    assert yukon.json("replay --to game.html --from", saved)["moves"]
    Path("rows.jsonl").write_bytes(saved.read_bytes())
    line = "evaluate --game alaska --agent greedy --deals 0:3 --out rows.jsonl"
    assert yukon.json(line)["ceiling"]["deals"] == 3
    assert Path("rows.jsonl").read_bytes() == saved.read_bytes()


def first(observation, mask):
    assert mask.dtype == np.bool_
    return np.flatnonzero(mask)[0]


class Counting:
    def __init__(self):
        self.rows = []

    def reset(self, games, seed):
        pass

    def act(self, observations, masks, games):
        assert masks.dtype == np.bool_
        self.rows.append(len(games))
        return masks.argmax(1)


def untimed(summary):
    return summary | {"agents": [agent | {"seconds_per_game": 0} for agent in summary["agents"]]}


@pytest.mark.slow
def test_it_gives_the_games_of_the_command(yukon):
    printed = yukon.json(
        "evaluate --game yukon --agent ppo --agent random --deals test --count 40"
        " --seed 3 --max-states 999 --out a.jsonl"
    )
    report = agents.evaluate(
        ["ppo", "random"],
        game="yukon",
        deals="test",
        count=40,
        seed=3,
        max_states=999,
        out="b.jsonl",
        workers=1,
    )
    assert untimed(report.to_dict()) == untimed(printed)
    assert Path("a.jsonl").read_bytes() == Path("b.jsonl").read_bytes()
    rows = [row for row in rows_in("a.jsonl") if row["agent"] == "ppo"]
    frame = report.to_frame().query("agent == 'ppo'")
    for column, array in (
        ("deal", report.deals),
        ("won", report.won["ppo"]),
        ("end", report.ends["ppo"]),
        ("verdict", report.verdicts),
    ):
        assert [row[column] for row in rows] == list(array) == frame[column].tolist()
    assert report.moves["ppo"].tolist() == [len(row["moves"]) for row in rows]
    assert "Paired difference" in repr(report)


def test_a_users_act_gets_wide_batches():
    player = Counting()
    report = agents.evaluate({"<b>": player, "function": first}, deals="0:5000", workers=1)
    assert np.mean(player.rows) >= 100
    assert report.won["<b>"].tolist() == report.won["function"].tolist()
    assert "&lt;b&gt;" in report._repr_html_()


def test_players_in_memory_can_go_to_workers():
    def last(observation, mask):
        return np.flatnonzero(mask)[-1]

    players = {"last": last, "class": Counting}
    here, there = (agents.evaluate(players, deals="0:300", batch=50, workers=n) for n in (1, 2))
    np.testing.assert_equal(here.moves, there.moves)


def test_a_failure_in_a_player_keeps_its_traceback():
    def broken(observation, mask):
        return Position.deal("yukon", 0).play("KS>F")

    with pytest.raises(InputError, match="not legal") as failure:
        agents.evaluate([broken], deals="4:9")
    assert "broken" in [frame.name for frame in traceback.extract_tb(failure.tb)]
    assert "player broken on deal 4" in failure.value.__notes__[0]
    with pytest.raises(ZeroDivisionError):
        agents.evaluate({"mine": lambda *_: 1 / 0}, deals="4:9")


def test_seeds_of_one_method_form_one_row(yukon):
    report = agents.evaluate(
        {"mine": ["greedy", "random", first], "ppo": "ppo"},
        game="yukon",
        deals="0:200",
        max_states=1,
    )
    mine, _ = report.to_dict()["agents"]
    assert report.won["mine"].shape == (3, 200)
    assert mine["seeds"] == report.won["mine"].mean(1).tolist()
    assert mine["interval"][0] < min(mine["seeds"]) < max(mine["seeds"]) < mine["interval"][1]
    assert report.to_dict()["differences"][0]["first"] == "ppo"
    assert "two (2 seeds)" in yukon.text(
        "evaluate --agent two=greedy,random --agent ppo --count 20"
    )


@pytest.mark.parametrize(
    "source",
    [
        "ppo",
        FIXTURES / "run-format-1",
        first,
        Counting,
        Counting(),
        f"{__name__}:first",
        f"{__name__}:Counting",
    ],
)
def test_load_player_gives_a_fresh_callable_player_for_every_source(source):
    one, other = (agents.load_player(source, "alaska") for _ in range(2))
    observation, info = make("alaska").reset(seed=0)
    action = one(observation, info["action_mask"])
    assert type(one) is agents.LoadedPlayer
    assert type(action) is int
    assert info["action_mask"][action]
    assert getattr(other, "rows", []) == []


def test_the_quote_appears_only_where_it_applies():
    def quoted(**options):
        return (
            agents.evaluate("random", max_states=1, workers=1, **options).to_dict()["expert"]
            is not None
        )

    assert quoted(deals="test", count=5)
    assert quoted(deals="500:700")
    for deals in (
        [3, 9, 20],
        "3,9,20",
        17,
        "17:19",
        [Position.deal("russian", n) for n in range(120)],
    ):
        assert not quoted(deals=deals)
    for rules in ({"mode": "open"}, {"mode": "thoughtful"}, {"face_down": 5}, {"game": "alaska"}):
        assert not quoted(count=5, **rules)


def test_resigning_goes_by_the_network_of_release_0_2():
    network = agents.load_network("planner-0.2", "alaska")
    openings = [Position.deal("alaska", number) for number in range(40)]
    chances = [network.predict(each.observation(), each.action_mask()).values for each in openings]
    limit = float(np.median(chances))
    report = agents.evaluate("greedy", game="alaska", deals="0:40", resign=limit, max_states=1)
    assert (report.moves["greedy"] == 0).tolist() == [chance < limit for chance in chances]


@pytest.mark.slow
def test_resigning_saves_moves_and_counts_as_lost(yukon):
    on, surely, early = (
        agents.evaluate("ppo", deals="0:1500", resign=r, workers=1) for r in (None, 0, 0.05)
    )
    assert surely.won["ppo"].tolist() == on.won["ppo"].tolist()
    assert (surely.moves["ppo"] <= on.moves["ppo"]).all()
    assert early.moves["ppo"].sum() < surely.moves["ppo"].sum() < 0.95 * on.moves["ppo"].sum()
    [agent] = early.to_dict()["agents"]
    assert agent["win_rate"] == early.won["ppo"].mean() < on.won["ppo"].mean()
    assert agent["resigned"] == (early.ends["ppo"] == "resigned").sum() > 500
    assert agent["wins_per_1000_moves"] == 1000 * agent["wins"] / early.moves["ppo"].sum()
    assert "Wins/1,000 moves" in yukon.text("evaluate --agent greedy --count 50 --resign 0.01")
    assert "from 0 to 1" in yukon.error("evaluate --resign 5")

    class Gloomy(Counting):
        def win_chances(self, observations, masks, games):
            return np.zeros(len(games))

    assert (
        not agents.evaluate(Gloomy(), game="alaska", deals="0:5", resign=0.1).moves["Gloomy"].any()
    )


def test_rated_deals_can_be_filtered_and_played(yukon):
    rated = agents.difficulty("0:40", game="alaska", games=6, to="rated.jsonl", workers=1)
    assert {0, 6} < set(rated.wins.tolist())
    assert not rated.wins[rated.verdicts == "lost"].any()
    assert [row["wins"] for row in rows_in("rated.jsonl")] == rated.wins.tolist()
    assert (
        yukon.json("difficulty --game alaska --deals 0:40 --games 6 --workers 1") == rated.to_dict()
    )
    easy = rated.to_frame().query("win_rate >= 0.5")
    easy.to_csv("easy.csv")
    lines = np.array(Path("rated.jsonl").read_text().splitlines())
    Path("easy.jsonl").write_text("\n".join(lines[rated.win_rate >= 0.5]))
    for deals in (easy["deal"], "easy.csv", Path("easy.jsonl")):
        assert (
            agents.solve(deals, game="alaska", max_states=1, workers=1).deals
            == easy["deal"].tolist()
        )


def test_solve_replay_and_export_are_functions(yukon):
    verdicts = agents.solve(range(30), game="alaska", max_states=5000, workers=1)
    assert verdicts.verdicts.tolist() == [
        solve(Position.deal("alaska", n), 5000).verdict for n in range(30)
    ]
    assert verdicts.to_frame().shape == (30, 3)
    replay = agents.replay(first, game="alaska", deals="0:3", to="game.html")
    assert replay.to_frame()["verdict"].tolist().index("lost") + 1 == replay.losing_move
    assert "<iframe" in replay._repr_html_()
    assert Path("game.html").exists()
    assert agents.export(first, deals=[1, 5], to="games.npz").games == 2


def test_misuse_is_named():
    for players, cause in [
        ([], "empty"),
        ([["greedy", "ppo"]], "dict"),
        (5, "neither"),
        ([first, first], "twice"),
    ]:
        with pytest.raises(InputError, match=cause):
            agents.evaluate(players, count=2)
    with pytest.warns(InputWarning, match="effort has no effect"):
        agents.evaluate("greedy", count=2, effort=50)


def test_a_first_call_leaves_the_random_state_alone_and_loads_no_torch():
    code = (
        "import random, sys, yukon_agents as agents; before = random.getstate();"
        "repr(agents.evaluate('ppo', count=3));"
        "print(random.getstate() == before, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True False\n"


@pytest.mark.parametrize(
    "rules", [{"game": "alaska"}, {"game": "russian", "empty_column": "any", "mode": "open"}]
)
def test_with_no_rules_named_the_positions_own_apply(yukon, rules):
    positions, small = [Position.deal(deal=n, **rules) for n in range(8)], {"max_states": 2000}
    calls = {
        "solve": lambda **o: agents.solve(**o, **small).verdicts.tolist(),
        "evaluate": lambda **o: agents.evaluate("greedy", **o, **small).moves["greedy"].tolist(),
        "difficulty": lambda **o: agents.difficulty(games=2, **o, **small).verdicts.tolist(),
        "replay": lambda **o: agents.replay("greedy", **o, **small).moves,
        "export": lambda **o: agents.export("greedy", to="games.npz", **o),
    }
    for name, call in calls.items():
        with warnings.catch_warnings(action="error", category=InputWarning):
            assert call(deals=iter(positions)) == call(deals="0:8", **rules), name
        with pytest.warns(InputWarning, match="is played as Yukon"):
            call(deals=positions[:1], game="yukon")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (
            lambda: agents.load_player("greedy", "alaska")(make("alaska").reset(), None),
            "first in a tuple",
        ),
        (lambda: Position.from_observation("alaska", make("alaska").reset()), "first in a tuple"),
        (
            lambda: agents.load_network("ppo", "yukon").predict([[1], [1, 2]], []),
            "rows of one length",
        ),
        (lambda: agents.hint(Position.deal("alaska", 0), effort=[1]), "effort must be"),
    ],
)
def test_no_raw_error_escapes(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
    assert agents.solve(np.array(5)).verdicts.tolist() == agents.solve(5).verdicts.tolist()
