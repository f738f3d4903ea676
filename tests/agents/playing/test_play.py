"""`yukon play`. The games here are played by the tests."""

import contextlib
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from helpers import GAMES, ONE_MOVE_LEFT, make, rows_in, start
from playwright.sync_api import expect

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
        seen = [
            tab.client.get(path)
            for path in ("/", "/page.js", "/state", "/games/1/agents", "/games/1/replay")
        ]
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


def test_every_deal_is_a_row_and_helped_games_count_only_if_asked(yukon, executor):
    tab = Tab(executor, "0:6")
    for move in solve(Position.deal("alaska", 0)).moves:
        if not tab.state["can_finish"]:
            tab.send("/move", move)
    assert tab.send("/finish").json["state"]["result"]["end"] == "won"
    for paths in (["/agent", "/undo"], ["/hint"], ["/end"], [], []):
        for path in ("/new", *paths):
            assert tab.send(path).status_code == 200
    assert "has been played" in tab.send("/new").json["error"]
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


@contextlib.contextmanager
def serving(flags, port=0):
    with start(f"play --no-browser --out games.jsonl {flags} --port {port}") as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:"), process.stderr.read()
            yield address
        finally:
            process.kill()


@contextlib.contextmanager
def answered(page):
    version = page.get_attribute("body", "data-version")
    yield
    expect(page.locator("body")).not_to_have_attribute("data-version", version, timeout=60_000)


def point_on(page, selector):
    box = page.locator(selector).first.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + 6


def make_move(page, position, move, way):
    wish = card_and_pile(move)
    start_at, pile = point_on(page, f'[data-card="{wish["card"]}"]'), wish["pile"]
    has_a_choice = sum(other[:2] == move[:2] for other in position.legal_moves()) > 1
    with answered(page):
        if way == "drag":
            page.mouse.move(*start_at)
            page.mouse.down()
            page.mouse.move(*point_on(page, f'.place[data-pile="{pile}"]'), steps=3)
            assert page.locator(".target").count() > 0
            page.mouse.up()
        else:
            page.mouse.click(*start_at)
            if has_a_choice:
                page.mouse.click(*point_on(page, f'.target[data-pile="{pile}"]'))
    position.play(move)


def shown(page):
    return page.evaluate(
        "[...document.querySelectorAll('.card')].map(c => c.textContent + c.style.translate).sort()"
    )


@pytest.mark.slow
def test_a_win_and_a_loss_in_the_browser_reach_evaluate(yukon, browser):
    report = agents.evaluate("greedy", deals="0:300", workers=1)
    won, lost = (
        int(np.argmax((report.verdicts == "won") & (report.won["greedy"] == w)))
        for w in (True, False)
    )
    flags, errors = f"--deals {won},{lost}", []
    page = browser.new_page(viewport={"width": 1100, "height": 800}, reduced_motion="reduce")
    page.on("pageerror", errors.append)
    position = Position.deal("russian", won)
    moves = enumerate(solve(position).moves)
    with serving(flags) as address:
        page.goto(address)
        expect(page.locator(".card.back")).to_have_count(21)
        for number, move in moves:
            make_move(page, position, move, "drag" if number % 2 else "click")
            if number == 9:
                break
        before = shown(page)
        page.reload()
        expect(page.locator(".card.back")).to_have_count(position.face_down)
        assert shown(page) == before
        assert "in use by another process" in yukon.error(
            "play --no-browser --port 0 --out games.jsonl"
        )

    with serving(flags, address.split(":")[2].strip("/")):
        page.reload()
        expect(page.locator(".card.back")).to_have_count(position.face_down)
        assert shown(page) == before
        for number, move in moves:
            if not page.is_visible("#finish"):
                make_move(page, position, move, "drag" if number % 2 else "click")
        page.click("#finish")
        expect(page.locator("#outcome")).to_have_text("You won!")

        with answered(page):
            page.click("#next")
        position, game = Position.deal("russian", lost), agents.replay("greedy", deals=lost)
        for move in game.moves:
            make_move(page, position, move, "drag")
        page.keyboard.press("g")
        expect(page.locator("#verdict")).to_have_text(f"Deal {lost} could be won.")
        expect(page.locator("#totals")).to_contain_text("1 won of 2, 50% (95% interval 9% to 91%)")
        expect(page.locator("#agents")).to_contain_text(
            f"greedy lost after {len(game.moves)} moves", timeout=400_000
        )
        with page.expect_popup() as popup:
            page.click("#replay")
        expect(popup.value.locator("#slider")).to_have_value(str(game.losing_move))
    assert errors == []
    mine, ppo = yukon.json("evaluate --agent games.jsonl --agent ppo --workers 1")["agents"]
    assert (mine["deals"], mine["wins"], ppo["deals"]) == (2, 1, 2)


@pytest.mark.slow
def test_keys_refusals_two_tabs_and_a_long_column_on_a_phone(yukon, browser):
    Path("deals.txt").write_text(f"{LONG_COLUMN}\n{ONE_MOVE_LEFT}")
    size = {"viewport": {"width": 375, "height": 667}, "reduced_motion": "reduce"}
    page, other = browser.new_page(**size), browser.new_page(**size)
    with serving("--game alaska --file deals.txt") as address:
        for tab in (other, page):
            tab.goto(address)
            expect(tab.locator(".card.back")).to_have_count(4)
        boxes = [card.bounding_box() for card in page.locator('.card[data-pile="2"]').all()]
        assert len(boxes) == 25
        assert max(box["y"] + box["height"] for box in boxes) <= 667
        assert page.evaluate("document.documentElement.scrollWidth") <= 375

        page.keyboard.press("ArrowRight")
        expect(page.locator("#message")).to_contain_text("can go to")
        page.keyboard.press("f")
        expect(page.locator("#message")).to_contain_text("That foundation needs")
        with answered(page):
            page.keyboard.press("Enter")
        other.evaluate("send('end')")
        expect(other.locator("#message")).to_contain_text("another tab")
        assert shown(other) == shown(page)
        with answered(page):
            page.keyboard.press("u")

        page.on("dialog", lambda dialog: dialog.accept())
        with answered(page):
            page.keyboard.press("n")
        page.click("#hint")
        expect(page.locator("#message")).to_contain_text("Chance of winning: 100%", timeout=400_000)
        page.click("#agent")
        expect(page.locator("#verdict")).to_contain_text("You had help: agent, hint.")


LONG_COLUMN = (
    "Foundations: 2C AH | 9D 8C | <JD> <AD> <KH> QH TD 7D 3H 4H 4S 6D TC 9H 5H 5S 3C TH 8S 6S JC "
    "KD 4C 4D 8H 8D 9C | <QC> 2S 5C 7S | KC QS 2H | 7H 9S KS QD | JS TS 3S JH 6C | 6H 5D 2D 7C "
    "3D AS"
)
