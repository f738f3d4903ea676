"""`yukon play`. The games here are played by the tests."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from helpers import GAMES, make, rows_in

import yukon_agents as agents
from yukon_agents.playing.app import create_app
from yukon_agents.playing.companion import Companion
from yukon_agents.playing.session import Session, card_and_pile
from yukon_env import IllegalMoveError, Position
from yukon_env.deal_lists import deal_list
from yukon_env.engine import rules_of
from yukon_env.solver import solve


@pytest.fixture(scope="module")
def executor():
    with ThreadPoolExecutor(1) as threads:
        yield threads


class Tab:
    """A browser's tab, without the browser."""

    def __init__(
        self, executor, deals, game="alaska", out="games.jsonl", winnable_only=False, **house
    ):
        rules = rules_of(game, **house)
        self.session = Session(rules, deals and deal_list(deals), winnable_only, Path(out))
        self.client = create_app(self.session, Companion(rules, executor)).test_client()
        self.state = self.client.get("/state").json["state"]

    def send(self, path, move=None):
        wish = {"version": self.state["version"], **(card_and_pile(move) if move else {})}
        response = self.client.post(path, json=wish)
        self.state = response.json["state"]
        return response


@pytest.mark.slow
@pytest.mark.parametrize("game", GAMES)
def test_no_response_before_the_end_depends_on_the_face_down_cards(yukon, executor, game):
    def responses(deal, out):
        tab, position = Tab(executor, [deal], game, out), Position.deal(game, 1)
        seen = [tab.client.get(path) for path in ("/", "/page.js", "/state", "/games", "/totals")]
        seen += [tab.client.get(f"/games/1/{what}") for what in ("agents", "review", "replay")]
        assert [response.status_code for response in seen[-3:]] == [409] * 3
        seen += [
            tab.send("/move", f"{rank}S>{place}")
            for rank in "A23456789TJQK"
            for place in "1F"
            if f"{rank}S>{place}" not in position.legal_moves()
        ]
        seen += [tab.send(path) for path in ("/undo", "/finish", "/hint")]
        for move in position.legal_moves():
            position.play(move)
            if position.face_down == 21:
                seen += [tab.send("/move", move), tab.send("/hint"), tab.send("/undo")]
            position.undo()
        assert tab.state["can_undo"] is False
        return [(r.status, r.data, [h for h in r.headers if h[0] != "Date"]) for r in seen]

    expected = responses(1, "real.jsonl")
    assert sum(status == "200 OK" for status, *_ in expected) > 6
    for seed in range(2):
        assert responses(Position.deal(game, 1).resample(seed), f"{seed}.jsonl") == expected


def test_a_bad_request_is_named_and_changes_nothing(yukon, executor):
    tab = Tab(executor, "0:5")
    before, good = (
        Path("games.jsonl").read_bytes(),
        {"version": tab.state["version"], **card_and_pile("8S>7")},
    )
    for request, status, cause in [
        ({"json": good, "headers": {"Host": "example.org"}}, 400, "not trusted"),
        ({"json": good, "headers": {"Origin": "http://localhost:1"}}, 403, "origin"),
        ({"json": good, "headers": {"Origin": "null"}}, 403, "origin"),
        ({"data": json.dumps(good)}, 415, "application/json"),
        ({"data": b'{"version": "\xff', "content_type": "application/json"}, 400, "body"),
        ({"json": [good]}, 400, "object"),
        ({"json": good | {"card": 52}}, 400, "$.card"),
        ({"json": good | {"pile": "8"}}, 400, "$.pile"),
        ({"json": good | {"version": "x" * 5000}}, 413, "exceeds"),
        ({"json": good | {"version": "old"}}, 409, "another tab"),
        ({"json": good | {"pile": "1"}}, 422, "8S does not go on KC"),
    ]:
        response = tab.client.post("/move", **request)
        assert (response.status_code, cause in response.json["error"]) == (status, True), (
            response.json
        )
    assert [
        tab.client.get(path).status_code for path in ("/move", "/app.py", "/games/0/agents")
    ] == [405, 404, 409]
    assert Path("games.jsonl").read_bytes() == before
    assert [tab.client.post("/move", json=good).status_code for _ in range(2)] == [200, 409]


@pytest.mark.parametrize(
    ("move", "reason"),
    [
        ("KS>2", "KS is face down"),
        ("JS>1", "already there"),
        ("JS>F", "needs TS next"),
        ("TS>F", "TS is covered"),
        ("JS>3", "only a King"),
        ("KH>3", "no card may come back"),
        ("QS>1", "next higher card of its suit"),
    ],
)
def test_a_refused_move_has_a_reason(move, reason):
    position = Position.from_text(
        "russian", "Foundations: KC KD KH 9S | <KS> TS JS | QS" + " | -" * 5
    )
    with pytest.raises(IllegalMoveError, match=reason):
        position.play(move)


@pytest.mark.slow
def test_every_deal_is_a_row_and_helped_games_count_only_if_asked(yukon, executor):
    tab = Tab(executor, "0:6")
    for move in solve(Position.deal("alaska", 0)).moves:
        if not tab.state["can_finish"]:
            tab.send("/move", move)
    assert tab.send("/finish").json["state"]["result"]["end"] == "won"
    for paths in (["/agent", "/undo"], ["/hint"], ["/end"], [], []):
        for path in ("/new", *paths):
            assert tab.send(path).status_code == 200
    assert "list is done" in tab.send("/new").json["error"]
    rows = rows_in("games.jsonl")
    assert [row["end"] for row in rows] == ["won", *["abandoned"] * 4, "playing"]
    assert [row["helped"] for row in rows[:4]] == [[], ["agent", "undo"], ["hint"], []]
    assert [tab.state["totals"][key] for key in ("games", "wins", "helped")] == [3, 1, 2]

    report = agents.evaluate({"me": "games.jsonl", "ppo": "ppo"}, game="alaska", workers=1)
    assert (report.deals, report.won["me"].tolist()) == ([0, 3, 4], [True, False, False])
    assert tab.client.get("/games/4/agents").json["agents"][1]["moves"] == report.moves["ppo"][1]
    line = "evaluate --game alaska --agent games.jsonl --workers 1"
    assert yukon.json(line, "--include-helped")["agents"][0]["deals"] == 5
    assert yukon.json(line, "--deals", "3:99")["agents"][0]["deals"] == 2
    assert "only 6 of Alaska" in yukon.error("evaluate --agent games.jsonl --game yukon")
    assert yukon.json("evaluate --agent games.jsonl")["game"] == "alaska"
    assert yukon.json("verify games.jsonl")["agents"][0]["deals"] == 3
    assert yukon.json("replay --from games.jsonl --deals 0 --to game.html")["end"] == "won"
    assert "no row" in yukon.error("replay --from games.jsonl --deals 5 --to game.html")
    assert yukon.json("export --game alaska --from games.jsonl --to mine.npz")["skipped"] == 2
    env = make("alaska", repeats="allow", illegal="raise")
    env.reset(seed=0)
    with np.load("mine.npz") as data:
        assert [env.step(action)[1] for action in data["actions"]] == data["rewards"].tolist()
    Path("games.jsonl").write_text(json.dumps(rows[3] | {"won": True, "end": "won"}))
    assert "do not agree" in yukon.error(line)


def test_fresh_winnable_deals_under_house_rules(yukon, executor):
    tab = Tab(executor, None, "russian", winnable_only=True, face_down=5)
    for _ in range(4):
        tab.send("/new")
    assert tab.state["face_down"] == [0, 1, 2, 3, 4, 5, 5]
    for row in rows_in("games.jsonl"):
        assert solve(Position.deal("russian", row["deal"], face_down=5)).verdict == "won"
        assert (row["winnable_only"], row["house_rules"]) == (True, {"face_down": 5})
    assert "because they could be won" in yukon.notice("evaluate --face-down 5 --agent games.jsonl")


def test_what_cannot_be_served_gets_a_clear_line(yukon):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in yukon.error("play --no-browser --port", taken.getsockname()[1])
    assert not Path("my-games.jsonl").exists()
    yukon.text("solve --deals 1 --out rows.jsonl")
    assert "not from `yukon play`" in yukon.error("play --no-browser --port 0 --out rows.jsonl")


def test_a_dead_end_is_saved_at_once_but_shows_nothing_until_it_is_asked_for(yukon, executor):
    tab, moves = (
        Tab(executor, "18:20"),
        "7S>7 QD>1 3S>7 6D>2 2S>7 6C>4 AD>F 4H>3 7H>5 AC>F KC>7 TC>6",
    )
    for move in moves.split():
        assert (tab.state["dead_end"], rows_in("games.jsonl")[0]["end"]) == (None, "playing")
        tab.send("/move", move)
    assert tab.state["dead_end"] == rows_in("games.jsonl")[0]["end"] == "repetition"
    assert (tab.state["result"], tab.client.get("/games").json) == (None, {"games": []})
    assert tab.client.get("/games/1/review").status_code == 409
    assert yukon.json("verify games.jsonl")["ok"]
    assert tab.send("/undo").json["state"]["moves"]
    tab.send("/move", "TC>6")
    assert tab.send("/end").json["state"]["result"]["helped"] == ["undo"]
    assert tab.send("/undo").status_code == 409


def test_a_hint_that_sees_no_win_is_help_and_thinking_is_not(yukon, executor):
    lost = next(
        n for n in range(99) if [*agents.hint(Position.deal("russian", n)), ("", 1)][0][1] == 0
    )
    tab = Tab(executor, [lost], "russian")
    assert tab.client.post("/think", json={"version": tab.state["version"]}).json == {}
    assert rows_in("games.jsonl")[0]["helped"] == []
    assert tab.send("/hint").json["hint"]["win_chance"] == 0
    assert rows_in("games.jsonl")[0]["helped"] == ["hint"]


@pytest.mark.slow
def test_the_totals_agree_with_evaluate_after_a_restart(yukon, executor):
    def totals():
        while "totals" not in (answer := tab.client.get("/totals").json):
            assert answer["done"] < answer["count"]
        return {each["name"]: each for each in answer["totals"]}, answer["note"]

    agents.evaluate("ppo", game="alaska", deals="0:6", out="ppo.jsonl", max_states=1, workers=1)
    tab = Tab(executor, "0:8")
    for row in rows_in("ppo.jsonl"):
        for move in row["moves"][:120]:
            tab.send("/move", move)
        tab.send("/new")
    tab = Tab(executor, "0:8")
    assert [game["deal"] for game in tab.client.get("/games").json["games"]] == list("012345")
    found, note = totals()
    me, greedy = agents.evaluate(["games.jsonl", "greedy"], luck=True, workers=1).to_dict()[
        "agents"
    ]
    assert (found["You"]["wins"], found["greedy"]["wins"], note) == (me["wins"], greedy["wins"], "")
    assert found["You, luck taken out"]["interval"] == pytest.approx(
        me["adjusted"]["interval"], 1e-4
    )
    for path in ("/hint", "/new", "/end"):
        tab.send(path)
    found, note = totals()
    assert (found["You"]["games"], found["You, luck taken out"]["games"]) == (7, 1)
    assert "since your last help" in note
    assert Tab(executor, "0:8").state["list_done"]
