"""The page of `yukon play`, in a browser. The games here are played by the tests."""

import contextlib
import os
import random
import re
import signal
from pathlib import Path

import numpy as np
import pytest
from helpers import ONE_MOVE_LEFT, rows_in, start
from playwright.sync_api import expect

import yukon_agents as agents
from yukon_agents.playing.session import card_and_pile
from yukon_env import Position
from yukon_env.engine import NAMES
from yukon_env.solver import solve

pytestmark = pytest.mark.slow
PATIENT = {"timeout": 400_000}
# Here each black ace can go to two places.
TWO_PLACES = "--game yukon --deals 892035401979"
CIRCLING = "7S>7 QD>1 3S>7 6D>2 2S>7 6C>4 AD>F 4H>3 7H>5 AC>F KC>7 TC>6"  # in Alaska's deal 18
LONG_COLUMN = (
    "Foundations: 2C AH | 9D 8C | <JD> <AD> <KH> QH TD 7D 3H 4H 4S 6D TC 9H 5H 5S 3C TH 8S 6S JC "
    "KD 4C 4D 8H 8D 9C | <QC> 2S 5C 7S | KC QS 2H | 7H 9S KS QD | JS TS 3S JH 6C | 6H 5D 2D 7C "
    "3D AS"
)


@contextlib.contextmanager
def serving(flags, port=0):
    with start(f"play --no-browser --out games.jsonl {flags} --port {port}") as process:
        address = process.stdout.readline().strip()
        assert address.startswith("http://127.0.0.1:"), process.stderr.read()
        yield address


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
        expect(page.locator("#counter")).to_have_text(f"{len(game.moves)} moves")
        page.keyboard.press("g")
        expect(page.locator("#verdict")).to_have_text(f"Deal {lost} could be won.")
        expect(page.locator("#totals")).to_contain_text("1 won of 2, 50% (95% interval 9% to 91%)")
        expect(page.locator("#agents")).to_contain_text(
            f"greedy lost after {len(game.moves)} moves", **PATIENT
        )
        expect(page.locator("#curve line.chance")).to_have_count(len(game.moves), **PATIENT)
        expect(page.locator("#review")).to_contain_text("what could be seen")
        with page.expect_popup() as popup:
            page.click("#replay")
        expect(popup.value.locator("#slider")).to_have_value(str(game.losing_move))
        page.keyboard.press("Escape")
        expect(page.locator("#result")).to_be_hidden()
        page.keyboard.press("m")
        expect(page.locator("#rates")).to_contain_text("You1 of 250%", **PATIENT)
        with page.expect_popup() as popup:
            page.locator("#past a").last.click()
        expect(popup.value.locator("#summary")).to_contain_text("Won in", **PATIENT)
        expect(popup.value.locator("#slider")).to_have_value("0")
    assert errors == []
    mine, ppo = yukon.json("evaluate --agent games.jsonl --agent ppo --workers 1")["agents"]
    assert (mine["deals"], mine["wins"], ppo["deals"]) == (2, 1, 2)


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

        spoken = page.locator("body").aria_snapshot()
        assert "Column 3: 1 face down, 2 of spades, 5 of clubs, 7 of spades" in spoken
        assert 'button "ace of spades to its foundation"' in spoken
        page.keyboard.press("?")
        expect(page.locator("#rules")).to_be_in_viewport()
        page.keyboard.press("Escape")

        page.keyboard.press("ArrowRight")
        expect(page.locator("#message")).to_contain_text("can go to")
        page.keyboard.press("f")
        expect(page.locator("#message")).to_contain_text(
            re.compile("That foundation needs (\\d+|[AJQK])[♣♦♥♠]")
        )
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
        expect(page.locator("#message")).to_contain_text("Chance of winning: 100%", **PATIENT)
        page.click("#agent")
        expect(page.locator("#verdict")).to_contain_text("You had help: agent, hint.")


@contextlib.contextmanager
def playing(browser, flags, script=""):
    """A page on which a game is showing. Its `questions` are refused unless `agrees` is set."""
    page, errors = browser.new_page(viewport={"width": 1100, "height": 800}), []
    page.questions, page.agrees = [], False

    def answer(dialog):
        page.questions.append(dialog.message)
        (dialog.accept if page.agrees else dialog.dismiss)()

    page.on("dialog", answer)
    page.on("pageerror", errors.append)
    page.add_init_script(script)
    with serving(flags) as address, contextlib.closing(page):
        page.goto(address)
        expect(page.locator(".card").first).to_be_visible()
        settle(page)
        yield page
    assert errors == []


def settle(page):
    """Long enough for a wish that should not have been sent to arrive."""
    page.wait_for_timeout(550)


def saved(field):
    return [row[field] for row in rows_in("games.jsonl")]


def card_at(page, name):
    return point_on(page, f'[data-card="{card_and_pile(f"{name}>1")["card"]}"]')


def play_line(page, position, line):
    page.emulate_media(reduced_motion="reduce")
    for move in line.split():
        make_move(page, position, move, "drag")
    page.emulate_media(reduced_motion="no-preference")


@contextlib.contextmanager
def held_back(page, *paths):
    waiting = []
    for path in paths:
        page.route(f"**/{path}", lambda route: waiting.append(route))
    yield
    assert waiting
    for route in waiting:
        with page.expect_response(route.request.url, **PATIENT):
            route.continue_()
    page.unroute_all()
    settle(page)


def double_click(page, point):
    page.mouse.click(*point)
    page.wait_for_timeout(100)
    page.mouse.click(*point)


@pytest.mark.parametrize("is_slow", [True, False])
def test_a_double_click_on_next_deal_deals_once(yukon, browser, is_slow):
    with playing(browser, "--game yukon --deals 0:9") as page:
        page.agrees = True
        page.click("#end")
        expect(page.locator("#next")).to_be_visible()
        with held_back(page, "new") if is_slow else contextlib.nullcontext():
            double_click(page, point_on(page, "#next"))
        settle(page)
        assert (saved("end"), saved("moves")) == (["abandoned", "playing"], [[], []])
        assert page.locator(".held").count() == 0


def test_giving_up_asks_first(yukon, browser):
    with playing(browser, "--game yukon --deals 0:9") as page:
        page.keyboard.press("g")
        settle(page)
        assert saved("end") == ["playing"]
        assert "count as lost" in page.questions[0]


def test_a_double_click_on_a_card_is_one_move(yukon, browser):
    with playing(browser, "--game yukon --deals 395594233572") as page:
        play_line(page, Position.deal("yukon", 395594233572), "8C>3 7D>3 KD>1 TH>4 6C>3")
        x, y = card_at(page, "JC")
        double_click(page, (x, y + 8))
        settle(page)
        assert saved("moves")[0][5:] == ["JC>4"]


@pytest.mark.parametrize("way", ["off the table", "Escape"])
def test_a_drag_can_be_cancelled(yukon, browser, way):
    with playing(browser, TWO_PLACES) as page:
        before, (x, y) = shown(page), point_on(page, '.place[data-pile="7"]')
        page.mouse.move(*card_at(page, "AS"))
        page.mouse.down()
        page.mouse.move(1095 if way == "off the table" else x, y + 200, steps=4)
        if way == "Escape":
            page.keyboard.press("Escape")
        page.mouse.up()
        settle(page)
        assert (saved("moves"), shown(page)) == ([[]], before)


@pytest.mark.parametrize("way", ["Enter", "arrows, Enter", "click"])
def test_enter_or_a_click_plays_the_hint(yukon, browser, way):
    with playing(browser, TWO_PLACES) as page:
        position = Position.deal("yukon", 892035401979)
        play_line(page, position, "2H>5")
        best = agents.hint(position)[0].move
        assert sum(move[:2] == best[:2] for move in position.legal_moves()) == 2
        if "arrows" in way:
            page.keyboard.press("ArrowLeft")
        page.keyboard.press("h")
        expect(page.locator("#message")).to_contain_text("Try", **PATIENT)
        settle(page)
        page.mouse.click(*card_at(page, best[:2])) if way == "click" else page.keyboard.press(
            "Enter"
        )
        settle(page)
        assert saved("moves") == [["2H>5", best]]


def test_a_place_is_chosen_with_the_arrows(yukon, browser):
    with playing(browser, TWO_PLACES) as page:
        page.mouse.click(*card_at(page, "AS"))
        expect(page.locator("#message")).to_contain_text("Choose a place")
        for key in ("Enter", "ArrowRight", "ArrowRight", "Enter", "Enter"):
            page.keyboard.press(key)
        settle(page)
        assert saved("moves") == [["AS>F"]]


@pytest.mark.parametrize("keys", ["h", "h Escape", "a a"])
def test_an_answer_that_is_no_longer_wanted_is_dropped(yukon, browser, keys):
    with playing(browser, TWO_PLACES) as page:
        with held_back(page, "think", "hint", "agent"):
            for key in keys.split():
                page.keyboard.press(key)
                page.wait_for_timeout(100)
            if keys == "h":
                play_line(page, Position.deal("yukon", 892035401979), "2D>5")
        assert (saved("moves"), saved("helped")) == ([["2D>5"] * (keys == "h")], [[]])
        assert not re.search("another tab|Try", page.text_content("#message"))


def test_a_game_that_can_only_circle_ends_as_the_agents_games_do(yukon, browser):
    with playing(browser, "--game alaska --deals 18") as page:
        play_line(page, Position.deal("alaska", 18), CIRCLING)
        expect(page.locator("#message")).to_contain_text("circle")
        page.click("#end")
        expect(page.locator("#outcome")).to_contain_text("circle")
        assert (saved("end"), page.questions) == (["repetition"], [])


def test_new_deal_says_when_the_list_is_done(yukon, browser):
    with playing(browser, TWO_PLACES) as page:
        page.click("#new")
        expect(page.locator("#message")).to_contain_text("list is done")
        assert (saved("end"), page.questions) == (["playing"], [])


def test_the_page_shows_compiling_and_ctrl_c_then_stops_cleanly(yukon, browser):
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": "empty"}, "start_new_session": True}
    with start(f"play --no-browser {TWO_PLACES} --port 0", **options) as process:
        try:
            page = browser.new_page()
            page.goto(process.stdout.readline().strip())
            expect(page.locator(".card.back")).to_have_count(21)
            page.click("#hint")
            expect(page.locator("#message")).to_contain_text("thinking")
            settle(page)
            expect(page.locator("#compiling")).to_be_visible(**PATIENT)
        finally:
            os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 0


# It delays each answer, and notes for each wish what was showing when its gesture began.
WATCH = """
const real = fetch, cardOf = (each) => each && Number(each.dataset.card);
let seed = 1;
Object.assign(window, { wishes: [], gesture: null });
for (const type of ["pointerdown", "keydown"]) addEventListener(type, ({ target }) => {
  const held = [...document.querySelectorAll(".held")];
  held.sort((one, other) => one.style.zIndex - other.style.zIndex);
  const cards = [target.closest("[data-card]"), held[0], document.querySelector(".cursor")];
  gesture.first ??= { version: document.body.dataset.version, cards: cards.map(cardOf) };
}, true);
window.fetch = async (path, options) => {
  const wish = options?.body && { path, ...JSON.parse(options.body), gesture };
  if (wish) wishes.push(wish);
  const response = await real(path, options);
  if (wish) wish.ok = response.ok;
  await new Promise((resume) => setTimeout(resume, (seed = (seed * 75) % 65537) % 3 ? 0 : 120));
  return response;
};
"""
BEGIN = """(about) => {
  window.gesture = about;
  const spots = (selector) => [...document.querySelectorAll(selector)]
    .map((each) => each.getBoundingClientRect()).filter((box) => box.width)
    .map((box) => [box.left + box.width / 2, box.top + 8]);
  const movable = state.moves.map(({ card }) => `[data-card="${card}"]`);
  const cards = byId("result").hidden ? spots([...movable, ".red[data-pile='7']"].join()) : [];
  return { cards, places: spots(".place"), buttons: spots("#end, #new, #next") };
}"""


def test_quick_random_gestures_record_only_what_they_ask_for(yukon, browser):
    rng, keys = random.Random(0), [*"1234567fgnu", "Escape", *["Enter", "ArrowLeft"] * 4]
    with playing(browser, "--game yukon --deals 0:99", WATCH) as page:
        for number in range(250):
            kind = rng.choice(["click", "double", "drag", "cancelled", "key", "key", "button"])
            page.agrees = rng.random() < 0.3
            about = {"number": number, "kind": kind, "agrees": page.agrees, "key": rng.choice(keys)}
            spots = page.evaluate(BEGIN, about)
            spot, other = rng.choice(spots["cards"] or [(9, 9)]), rng.choice(spots["places"])
            if kind in ("drag", "cancelled"):
                page.mouse.move(*spot)
                page.mouse.down()
                page.mouse.move(other[0], other[1] + 20, steps=2)
                if kind == "cancelled":
                    page.keyboard.press("Escape")
                page.mouse.up()
            elif kind == "key":
                page.keyboard.press(about["key"])
            else:
                spot = rng.choice(spots["buttons"]) if kind == "button" else spot
                for _ in range(1 if kind == "click" else 2):
                    page.mouse.click(*spot)
                    page.wait_for_timeout(rng.choice([0, 0, 60]))
        settle(page)
        page.wait_for_function("wishes.every((wish) => 'ok' in wish)")
        wishes = [wish for wish in page.evaluate("wishes") if wish["ok"]]
    assert len({wish["gesture"]["number"] for wish in wishes}) == len(wishes)
    lines, agreed = [[]], set()
    for wish in wishes:
        gesture, path = wish["gesture"], wish["path"]
        assert wish["version"] == gesture["first"]["version"]
        assert gesture["kind"] != "cancelled"
        if path == "move":
            assert wish["card"] in gesture["first"]["cards"]
            lines[-1].append(f"{NAMES[wish['card']]}>{wish['pile']}")
        elif path == "undo":
            assert (gesture["kind"], gesture["key"]) == ("key", "u")
            lines[-1].pop()
        else:
            agreed |= {len(lines) - 1} if gesture["agrees"] else set()
            lines += [[]] if path == "new" else []
    assert saved("moves") == lines
    assert {n for n, end in enumerate(saved("end")) if end == "abandoned"} <= agreed
    assert (sum(map(len, lines)) > 10, len(lines) > 2) == (True, True)


@pytest.mark.interop
def test_the_main_path_in_firefox(yukon, firefox):
    from marionette_driver import Wait
    from marionette_driver.keys import Keys

    def until(selector, text=""):
        script = "return document.querySelector(arguments[0])?.textContent.includes(arguments[1])"
        Wait(firefox, 400).until(lambda _: firefox.execute_script(script, [selector, text]))

    def spot(selector):
        box = firefox.find_element("css selector", selector).rect
        return int(box["x"] + box["width"] / 2), int(box["y"] + 6)

    def press(start, end=None):
        mouse = firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(*start).pointer_down().pointer_move(
            *(end or start)
        ).pointer_up().perform()

    def type_key(key):
        firefox.actions.sequence("key", "keys").key_down(key).key_up(key).perform()

    firefox.set_window_rect(width=1100, height=900)
    firefox.set_pref("ui.prefersReducedMotion", 1)
    moves = solve(Position.deal("alaska", 8)).moves
    with serving("--game alaska --deals 8:10") as address:
        firefox.navigate(address)
        until("#counter", "0 moves")
        for number, move in enumerate(moves, start=1):
            wish = card_and_pile(move)
            press(
                spot(f'[data-card="{wish["card"]}"]'), spot(f'.place[data-pile="{wish["pile"]}"]')
            )
            until("#counter", f"{number} move")
        until("#outcome", "You won!")
        until("#curve svg")
        press(spot("#next"))
        until("#result[hidden]")
        type_key("h")
        until("#message", "Try")
        type_key(Keys.ENTER)
        until("#counter", "1 move")
        type_key("m")
        until("#rates", "luck taken out")
        firefox.navigate(f"{address}games/1/replay#losing")
        until("#status", "At the start")
        type_key(Keys.END)
        until("#verdict", "won")
    assert (saved("end"), saved("moves")[0]) == (["won", "playing"], moves)
