import json
import re
from pathlib import Path

import pytest
from helpers import rows_in
from PIL import Image

import yukon_agents as agents
from yukon_agents.analysis.replays.analysis import analyse
from yukon_env import Position
from yukon_env.engine import NAMES
from yukon_env.solver import solve

NAME = "</script><img src=x onerror=\"document.title='run'\">\x1b[31m"


@pytest.fixture
def rows(yukon):
    yukon.text("evaluate --game alaska --agent greedy --deals 0:40 --out rows.jsonl --workers 1")
    return rows_in("rows.jsonl")


def with_suits(move):
    suit = dict(zip("CDHS", "♣♦♥♠", strict=True))[move[1]]
    return f"{move[0].replace('T', '10')}{suit}\ufe0e→{move[3]}"


def verdict_after(row, moves):
    position = Position.from_text(row["game"], row["position"])
    for move in moves:
        position.play(move)
    return solve(position).verdict


def test_the_losing_move_is_the_first_that_loses(rows):
    found = 0
    for row in rows[:20]:
        game = analyse(row, 100_000)
        if game.losing_move:
            before = row["moves"][: game.losing_move - 1]
            assert verdict_after(row, [*before, game.keeping_move]) == "won"
            assert verdict_after(row, row["moves"][: game.losing_move]) == "lost"
            found += 1
        elif row["verdict"] == "lost":
            assert "cannot be won" in game.summary
    assert found > 8


def test_it_says_when_the_solver_is_undecided(rows):
    game = analyse(next(row for row in rows if row["verdict"] == "won" and not row["won"]), 3)
    assert game.losing_move is None
    assert "undecided" in game.summary


def test_it_says_when_repetition_ended_a_winnable_game(yukon):
    yukon.text("evaluate --game alaska --agent random --deals 0:60 --out rows.jsonl --workers 1")
    repeated = (row for row in rows_in("rows.jsonl") if row["end"] == "repetition")
    row = next(row for row in repeated if verdict_after(row, row["moves"]) == "won")
    assert "repetition" in analyse(row, 100_000).summary
    assert "could still be won" in analyse(row, 100_000).summary


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 360])
def test_the_page(yukon, rows, browser, width):
    row = next(row for row in rows if analyse(row, 100_000).losing_move)
    Path("named.jsonl").write_text(json.dumps(row | {"agent": NAME}) + "\n")
    assert "\x1b" not in yukon.text("replay --from named.jsonl --to game.html")
    found, last = yukon.json("replay --from named.jsonl --to game.html"), len(row["moves"])
    page, events = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("pageerror", lambda error: events.append(error))
    page.on("request", lambda request: events.append(request.url))
    page.goto(address := Path("game.html").absolute().as_uri())

    def at():
        return int(page.input_value("#slider"))

    assert NAME in page.text_content("h1")
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#moves li").count() == last
    assert page.locator(".card.back").all_text_contents() == [""] * 21
    page.check("#reveal")
    assert (page.locator(".card.back").count(), page.locator(".card.down").count()) == (0, 21)
    page.click("#forward")
    assert at() == 1
    assert page.locator(f'.moved[data-card="{NAMES.index(row["moves"][0][:2])}"]').count() == 1
    page.focus("#slider")
    for key, expected in [("ArrowRight", 2), ("End", last), ("ArrowLeft", last - 1), ("Home", 0)]:
        page.keyboard.press(key)
        assert at() == expected
    page.fill("#slider", "3")
    assert f"move 3 of {last}, {with_suits(row['moves'][2])}" in page.text_content("#status")
    page.click("#jump")
    assert at() == found["losing_move"]
    assert f"cannot be won; {with_suits(found['keeping_move'])}" in page.text_content("#verdict")
    page.click("#back")
    assert "can be won" in page.text_content("#verdict")
    tops = set()
    for index in range(last + 1):
        page.fill("#slider", str(index))
        tops.add(page.evaluate("byId('table').offsetTop"))
        assert not re.search(r"\b[2-9TJQKA][CDHS]\b", page.inner_text("body"))
    assert len(tops) == 1
    assert page.locator("#curve line.chance").count() == last
    assert events == [address]


def test_a_review_tells_a_mistake_from_a_sound_guess(rows):
    game = analyse(rows[0], 100_000)
    assert (game.losing_move, game.review[0].is_mistake) == (1, False)
    assert "move 1 was a sound guess that failed" in game.review_summary
    position, mistakes = Position.deal("alaska", 0), 0
    for move in game.review:
        if move.is_mistake:
            hints, mistakes = dict(agents.hint(position)), mistakes + 1
            assert move.cost == pytest.approx(hints[move.best] - hints[move.move])
        hidden = position.face_down
        position.play(move.move)
        assert (move.luck is not None) == (position.face_down < hidden)
    assert mistakes


def test_a_reviews_costs_do_not_depend_on_cards_that_were_never_seen(rows):
    opening = Position.deal("alaska", 0)
    first, other = (
        analyse(rows[0] | {"position": each.to_text(), "moves": ["AS>F"]}, 1).review
        for each in (opening, opening.resample(1))
    )
    assert first[0][:5] == other[0][:5]


def test_where_every_card_is_seen_the_losing_move_is_the_one_mistake():
    game = agents.replay("greedy", game="alaska", mode="thoughtful", deals=0)
    frame = game.to_frame()
    assert frame.index[frame["is_mistake"]].tolist() == [game.losing_move]
    assert frame["luck"].isna().all()


def test_a_gif_has_a_frame_for_each_position(yukon, rows):
    row = min(rows, key=lambda row: abs(len(row["moves"]) - 10))
    yukon.text(f"replay --game alaska --agent greedy --deals {row['deal']} --to game.gif")
    with Image.open("game.gif") as gif:
        assert gif.n_frames == len(row["moves"]) + 1


@pytest.mark.slow
def test_saved_rows_are_chosen_and_checked(yukon, rows):
    lost = next(row for row in rows if row["verdict"] == "won" and not row["won"])
    assert yukon.json("replay --from rows.jsonl --to game.html")["deal"] == lost["deal"]
    assert (
        yukon.json("replay --from rows.jsonl --deals 7 --to game.html")["moves"] == rows[7]["moves"]
    )
    assert "no row for agent ppo" in yukon.error(
        "replay --from rows.jsonl --agent ppo --to game.html"
    )
    assert ".html or .gif" in yukon.error("replay --from rows.jsonl --to rows.jsonl")
    yukon.text(f"solve --game alaska --deals {lost['deal']} --out solved.jsonl")
    assert "Won in" in yukon.text("replay --from solved.jsonl --to game.html")
    for moves, cause in [(["KS>F"], "move 1"), (7, "got `int` - at `$.moves`")]:
        Path("bad.jsonl").write_text(json.dumps(lost | {"moves": moves}))
        assert cause in yukon.error("replay --from bad.jsonl --to game.html")
