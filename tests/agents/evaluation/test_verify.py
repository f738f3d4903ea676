import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import FIXTURES, rows_in

import yukon_agents as agents
from yukon_agents.cli import main
from yukon_env import Position, positions
from yukon_env.solver import solve
from yukon_env.text import parse_move

ALASKA = {"game": "alaska", "max_states": 3000, "workers": 1}


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    path = tmp_path_factory.mktemp("honest") / "rows.jsonl"
    players = {"ppo": "ppo", "simple": ["greedy", "random"]}
    return path, agents.evaluate(players, deals="sealed:k:0:40", luck=True, out=path, **ALASKA)


def verified(rows, folder):
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return agents.verify(folder / "rows.jsonl", workers=1)


@pytest.mark.slow
def test_an_honest_file_gives_the_same_table_however_it_is_saved(yukon, honest):
    path, report = honest
    expected = report.to_dict()
    for agent in expected["agents"]:
        agent |= {"suspect": False, "seconds_per_game": None}
    assert yukon.json("verify", path) == expected | {"ok": True, "problems": [], "notes": []}
    lines = path.read_text().splitlines()
    Path("saved.jsonl").write_text(
        "\r\n".join(sorted(lines, key=lambda line: line[::-1])), "utf-16"
    )
    assert (agents.verify("saved.jsonl").won["ppo"] == report.won["ppo"]).all()
    assert "All is in order" in yukon.text("verify saved.jsonl")


@pytest.mark.slow
def test_each_kind_of_false_claim_is_named_and_wins_nothing(honest, tmp_path):
    rows, wins = rows_in(honest[0]), honest[1].won["ppo"].sum()
    own = [row for row in rows if row["agent"] == "ppo"]
    won, lost = (
        next(r for r in own if r["won"] == w and r["verdict"] == "won") for w in (True, False)
    )
    stolen = {key: won[key] for key in ("position", "moves", "won", "end")}
    for edit, cause in [
        ({"won": True, "end": "won"}, "do not agree"),
        ({"won": True}, "do not agree"),
        (stolen, "cards are not those"),
        (stolen | {"deal": won["deal"]}, "repeated"),
        (stolen | {"deal": "file:1"}, "missing"),
        ({"moves": won["moves"], "won": True, "end": "won"}, "not legal"),
        ({"moves": [], "end": "stuck"}, "has not"),
        ({"moves": ["<b>"]}, "is not a move"),
        ({"verdict": "lost"}, "`verdict` is wrong"),
        ({"game": "yukon"}, "1 of 40 deals are missing for ppo"),
        ({"game": "golf"}, "golf"),
        ({"position": "AS"}, "cannot be used"),
        ({"won": "yes"}, "$.won"),
    ]:
        result = verified([row | edit if row is lost else row for row in rows], tmp_path)
        assert not result.ok
        assert cause in " ".join(result.problems)
        assert result.won["ppo"].sum() <= wins
    assert "1 of 40 deals are missing" in verified(own[:-1], tmp_path).problems[0]
    undeclared = [
        {k: v for k, v in row.items() if k != "settings"} | {"deal": f"sealed:k:{number}"}
        for number, row in enumerate(own)
    ]
    assert verified(undeclared, tmp_path).ok
    assert own[3]["deal"] in verified(undeclared[:3] + undeclared[4:], tmp_path).problems[0]


class Recogniser:
    """It knows some public deals by their opening, and follows the solver."""

    def __init__(self, deals):
        self.lines = {
            each.observation().tobytes(): solve(each, 3000).moves
            for each in positions("alaska", deals)
        }

    def reset(self, games, seed):
        self.plans = {}

    def act(self, observations, masks, games):
        for game, seen in zip(games, observations, strict=True):
            self.plans.setdefault(game, iter(self.lines.get(seen.tobytes(), ())))
        moves = [next(self.plans[game], None) for game in games]
        return np.array(
            [parse_move(m) if m else mask.argmax() for m, mask in zip(moves, masks, strict=True)]
        )


@pytest.mark.parametrize("winnable_only", [False, True])
@pytest.mark.slow
def test_a_player_that_knows_the_cards_is_flagged(yukon, capfd, winnable_only):
    players = {
        "ppo": "ppo",
        "solver": "solver",
        "renamed": "solver",
        "cheat": Recogniser("test:0:100"),
    }
    agents.evaluate(players, count=100, winnable_only=winnable_only, out="a.jsonl", **ALASKA)
    assert main(["verify", "a.jsonl", "--json"]) == 1
    summary = json.loads(capfd.readouterr().out)
    assert [agent["suspect"] for agent in summary["agents"]] == [False, True, True, True]
    assert [agent["adjusted"] for agent in summary["agents"][1:]] == [None] * 3


@pytest.mark.parametrize(
    "name",
    [
        "rows-format-1.jsonl",
        "rows-format-2.jsonl",
        "rows-format-3.jsonl",
        "rows-format-4.jsonl",
        "person-format-1.jsonl",
        "verdicts-format-3.jsonl",
        "benchmark-format-1/alaska.jsonl",
    ],
)
def test_files_of_every_release_are_in_order(name):
    assert agents.verify(FIXTURES / name, workers=1).problems == []


def test_given_positions_other_modes_and_what_is_no_file_of_rows(yukon):
    deals = [Position.deal("yukon", n, "open") for n in range(3)]
    agents.evaluate({"\x1b[2J<b>": "greedy"}, deals=deals, out="a.jsonl", max_states=1)
    text = yukon.text("verify a.jsonl")
    assert ("not one run" in text, "hides no card" in text, "\x1b" in text) == (True, True, False)
    assert "no game of Alaska" in yukon.error("verify a.jsonl --game alaska")
    shutil.copy(FIXTURES / "pinned_deals.txt", "b.jsonl")
    Path("c.jsonl").touch()
    for name, cause in (("b", "is not a row"), ("c", "has no row"), ("d", "cannot read")):
        assert cause in yukon.error(f"verify {name}.jsonl")
