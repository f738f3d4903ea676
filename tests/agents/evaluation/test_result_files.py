"""Stored rows are trusted only as far as they can be checked, and all readers agree."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import FIXTURES, rows_in
from sb3_contrib import MaskablePPO

import yukon_agents as agents
from yukon_env import InputError, Position

LINE = "evaluate --game yukon --agent ppo --agent greedy --deals 0:24 --max-states 3000"
LINE += " --workers 1 --out rows.jsonl"
ME = """
import numpy as np
from pathlib import Path

def play(observation, mask):
    return np.flatnonzero(mask)[int(Path("weights").read_text())]

class Batched:
    def reset(self, games, seed):
        self.rng, self.sign = np.random.default_rng(seed), 1 + 2 * int(Path("weights").read_text())

    def act(self, observations, masks, games):
        return (masks * (2 + self.sign * self.rng.random(masks.shape))).argmax(1)

from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
class Policy(MaskableActorCriticPolicy):
    pass
"""


@pytest.fixture
def me(yukon, monkeypatch):
    Path("me.py").write_text(ME)
    Path("weights").write_text("0")
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    sys.modules.pop("me", None)


def write(rows):
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def games_in(path):
    return [row | {"format": 0, "job": "", "settings": {}} for row in rows_in(path)]


def wins(summary):
    return [agent["wins"] for agent in summary["agents"]]


@pytest.mark.parametrize("name", ["play", "Batched"])
@pytest.mark.parametrize("command", ["evaluate --out rows.jsonl", "benchmark --rows rows"])
@pytest.mark.slow
def test_rows_of_a_player_that_has_changed_are_refused(yukon, me, name, command):
    line = f"{command} --game yukon --agent me:{name} --count 30 --max-states 100 --workers 1"
    assert "Reusing" not in yukon.notice(line)
    assert "Reusing the results of 30 of 30 deals" in yukon.notice(line)
    Path("weights").write_text("-1")
    assert f"me:{name} no longer plays deal" in yukon.error(line)


def test_a_zip_loads_from_the_current_folder_and_is_read_again_when_saved_again(yukon, me):
    line = "evaluate --game yukon --agent model.zip --allow-pickle --count 5 --max-states 1 --out"
    for seed in (0, 1):
        sys.path.insert(0, "")
        policy = __import__("me").Policy
        MaskablePPO(policy, agents.SolitaireVecEnv("yukon", 2), seed=seed).save("model.zip")
        sys.path[:] = [path for path in sys.path if path not in ("", str(Path.cwd()))]
        del sys.modules["me"]
        yukon.text(line, f"{seed}.jsonl")
    assert rows_in("0.jsonl")[0]["moves"] != rows_in("1.jsonl")[0]["moves"]
    assert "different settings" in yukon.error(line, "0.jsonl")


def test_rows_are_matched_by_player_and_deal(yukon):
    expected, whole = wins(yukon.json(LINE)), Path("rows.jsonl").read_text().splitlines()
    assert expected[0] != expected[1]
    for kept in (whole, whole[:31]):
        Path("rows.jsonl").write_text("\r\n".join(sorted(kept)), "utf-16")
        assert wins(yukon.json(LINE)) == expected
    assert sorted(Path("rows.jsonl").read_text().splitlines()) == sorted(whole)


def test_rows_that_cannot_be_true_are_refused(yukon):
    yukon.text(LINE)
    rows = rows_in("rows.jsonl")
    lost = next(row for row in rows if row["verdict"] == "lost")
    missed = next(row for row in rows if row["verdict"] == "won" and not row["won"])
    for row, edit, cause in [
        (lost, {"won": True, "end": "won"}, "proved lost"),
        (missed, {"won": True, "end": "won"}, "do not win"),
        (missed, {"won": True}, "do not agree"),
        (missed, {"won": "false"}, "$.won"),
        (missed, {"agent": "other"}, "does not have"),
    ]:
        write([each | edit if each is row else each for each in rows])
        assert cause in yukon.error(LINE)
    write([*rows, rows[0]])
    assert "repeats" in yukon.error(LINE)


@pytest.mark.parametrize("ending", ["\n", "\n\n  \n", '{"format": 1, "ga', '{"form\n', None])
@pytest.mark.slow
def test_every_reader_takes_a_blank_or_cut_off_last_line_alike(yukon, ending):
    shutil.copytree(FIXTURES / "run-format-1", "run")
    shutil.copy(FIXTURES / "rows-format-1.jsonl", "rows.jsonl")
    for file in (Path("rows.jsonl"), Path("run/metrics.jsonl")):
        file.write_text(file.read_text().rstrip() if ending is None else file.read_text() + ending)
    for line in (
        "replay --from rows.jsonl --deals 2 --to game.html",
        "show --file rows.jsonl",
        "evaluate --game alaska --agent greedy --deals 0:3 --out rows.jsonl",
        "plot run",
    ):
        assert ("is cut off" in yukon.notice(line)) == ("{" in (ending or "")), line


def test_a_damaged_row_in_the_middle_is_refused(yukon):
    lines = (FIXTURES / "rows-format-1.jsonl").read_text().splitlines()
    Path("rows.jsonl").write_text("\n".join([lines[0], lines[1][:50], lines[2]]))
    with pytest.raises(InputError, match=r"line 2 of rows.jsonl is damaged"):
        agents.solve("rows.jsonl")


def test_files_of_every_format_open(yukon, monkeypatch):
    import minari

    shutil.copy(FIXTURES / "rows-format-2.jsonl", "rows.jsonl")
    line = "evaluate --agent greedy --empty-column any --deals 0:3 --out rows.jsonl"
    assert "3 of 3" in yukon.notice(line)
    shutil.copy(FIXTURES / "rows-format-3.jsonl", "rows.jsonl")
    silent = {"model": agents.TextPlayer(pytest.fail), "greedy": "greedy"}
    report = agents.evaluate(silent, game="alaska", deals="sealed:fixture:0:3", out="rows.jsonl")
    assert report.to_dict()["agents"][0]["counters"]["tokens"] > 0
    for version, flags in ((1, "--game alaska"), (2, "--empty-column any")):
        yukon.text(f"export --agent greedy --deals 0:2 {flags} --to now.npz")
        with np.load(FIXTURES / f"dataset-format-{version}.npz") as then, np.load("now.npz") as now:
            np.testing.assert_equal({name: now[name] for name in then}, dict(then))
    monkeypatch.setenv(
        "MINARI_DATASETS_PATH",
        str(shutil.copytree(FIXTURES / "minari-format-1", Path("m").absolute())),
    )
    dataset = minari.load_dataset("games-v0")
    assert (dataset.recover_environment().reset(seed=1)[0] == dataset[1].observations[0]).all()


def test_a_file_from_before_the_twins_rule_is_carried_on_without_it(yukon):
    whole = (FIXTURES / "verdicts-format-1.jsonl").read_text()
    Path("old.jsonl").write_text(whole.splitlines(keepends=True)[0])
    line = "solve --game yukon --deals 1000000000033:1000000000036 --max-states 30000 --workers 1"
    assert "`twins`, which stays off" in yukon.notice(line, "--out", "old.jsonl")
    assert games_in("old.jsonl") == games_in(FIXTURES / "verdicts-format-1.jsonl")
    assert "3 of 3" in yukon.notice(line, "--out", "old.jsonl")
    yukon.text(line, "--out", "new.jsonl")
    assert "different settings" in yukon.error(line, "--out", "new.jsonl", "--without", "twins")


@pytest.mark.parametrize(
    ("name", "flags"),
    [("rows-format-1.jsonl", "--game alaska"), ("rows-format-2.jsonl", "--empty-column any")],
)
def test_an_earlier_releases_file_carries_on_and_grows(yukon, name, flags):
    line, lines = (
        f"evaluate --agent greedy {flags} --out rows.jsonl --deals",
        rows_in(FIXTURES / name),
    )
    write(lines[:2])
    assert "do not say which" in yukon.error(line, "0:3", "--seed", "1")
    assert "2 of 3" in yukon.notice(line, "0:3")
    assert games_in("rows.jsonl") == games_in(FIXTURES / name)
    write(lines)
    assert "3 of 5" in yukon.notice(line, "0:5")
    assert yukon.json("verify rows.jsonl")["ceiling"]["deals"] == 5


@pytest.mark.parametrize(
    ("flags", "field"),
    [
        ("--seed 1", "seed"),
        ("--resign 0.1", "resign"),
        ("--winnable-only", "winnable_only"),
        ("--face-down 5", "face_down"),
        ("--mode open", "mode"),
        ("--count 3", "count"),
    ],
)
def test_a_refusal_names_the_field(yukon, flags, field):
    yukon.text(LINE)
    assert f"`{field}`" in yukon.error(f"{LINE} {flags}")


def test_equal_numbers_are_equal_settings(yukon, capfd):
    for resign in (0, 0.0, np.float32(0)):
        agents.evaluate("greedy", count=3, resign=resign, out="rows.jsonl")
    assert capfd.readouterr().err.count("3 of 3 deals from") == 2


def test_a_changed_player_is_noticed_though_its_first_batch_was_never_played(yukon):
    class Player:
        def __init__(self, name):
            self.inner = agents.load_player(name, "russian")
            self.reset, self.act = self.inner.reset, self.inner.act

    options = {"deals": "0:200", "winnable_only": True, "batch": 3, "out": "rows.jsonl"}
    assert set(agents.evaluate(Player("ppo"), **options).ends["Player"][:3]) == {"unwinnable"}
    with pytest.raises(InputError, match="no longer plays"):
        agents.evaluate(Player("random"), **options)


def test_games_are_matched_by_their_cards(yukon):
    deals = [Position.deal("alaska", n) for n in range(6)]
    for name, some in (("a.txt", deals[:4]), ("b.txt", deals[3:]), ("c.txt", deals[4:])):
        Path(name).write_text("\n".join(each.to_text() for each in some))
    mine = agents.evaluate("greedy", game="alaska", file="a.txt", out="me.jsonl")
    report = agents.evaluate(["me.jsonl", "solver"], file="b.txt")
    assert report.moves["me.jsonl"].tolist() == [mine.moves["greedy"][3]]
    with pytest.raises(InputError, match="none of these deals"):
        agents.evaluate(["me.jsonl", "solver"], file="c.txt")
    assert agents.replay(saved="me.jsonl", deals=[deals[3]], max_states=1).deal == "file:4"


def test_a_file_of_two_players_is_both_of_them_under_its_own_rules(yukon):
    expected = wins(yukon.json(LINE))
    summary = yukon.json("evaluate --agent rows.jsonl --max-states 1")
    assert (summary["game"], wins(summary)) == ("yukon", expected)
    assert wins(yukon.json("evaluate --agent rows.jsonl:greedy --max-states 1")) == expected[1:]
    assert "rows.jsonl:ppo" in yukon.error("export --from rows.jsonl --to games.npz")
    assert yukon.json("export --from rows.jsonl:ppo --to games.npz")["games"] == 24


@pytest.mark.parametrize(
    ("name", "options"),
    [("ppo-format-2", "ppo --empty-column any"), ("ppo-alaska-0.2", "ppo-alaska --game yukon")],
)
def test_a_file_carries_on_with_the_network_that_began_it(yukon, name, options):
    whole = FIXTURES / f"rows-{name}.jsonl"
    write(rows_in(whole)[:2])
    line = f"evaluate --agent {options} --deals 0:4 --out"
    for _ in range(2):
        assert "release 0.2's ppo" in yukon.notice(line, "rows.jsonl")
        assert games_in("rows.jsonl") == games_in(whole)
    yukon.text(line, "new.jsonl")
    assert games_in("new.jsonl") != games_in("rows.jsonl")
