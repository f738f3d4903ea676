import json
import random
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    GAMES,
    any_legal,
    every_house_rule,
    late_position,
    make,
    make_vec,
    rows_in,
    wandered,
)
from plain_rules import PlainGame

import yukon_agents as agents
from yukon_agents.players.loading import FAIR_PLAYERS
from yukon_env import InputError, Position
from yukon_env.encodings import MOVE_FEATURES, move_features
from yukon_env.engine import NAMES, layout_states, rules_of
from yukon_env.solver import RULES, Verdict, solve, solve_states
from yukon_env.text import MOVE_NAMES, one_line

every_game = pytest.mark.parametrize("game", GAMES)


@every_game
@every_house_rule
@pytest.mark.parametrize("face_down", range(7))
@pytest.mark.slow
def test_the_moves_are_those_of_the_plain_rules(game, house, face_down):
    env, rng = make(game, repeats="allow", face_down=face_down, **house), random.Random(face_down)
    for deal in range(8):
        position = Position.deal(game, deal, face_down=face_down, **house)
        if deal % 2:  # Late positions, which have empty columns and foundations.
            position = Position.from_text(
                game, one_line(late_position(rng, 10, 40)), face_down=face_down, **house
            )
        plain, (_, info) = (
            PlainGame(game, position.to_text(), **house),
            env.reset(options={"position": position}),
        )
        for _ in range(40):
            if "end" in info or not (moves := position.legal_moves()):
                break
            assert set(moves) == plain.legal_moves()
            assert moves == [MOVE_NAMES[action] for action in np.flatnonzero(info["action_mask"])]
            position.play(move := rng.choice(moves))
            plain.play(move)
            *_, info = env.step(MOVE_NAMES.index(move))
            assert env.position() == position.to_text() == plain.text()


@pytest.mark.parametrize("face_down", range(7))
def test_the_dial_turns_cards_and_moves_none(face_down):
    usual, dialled = Position.deal("russian", 5), Position.deal("russian", 5, face_down=face_down)
    assert (
        dialled.to_text().replace("<", "").replace(">", "")
        == Position.deal("russian", 5, "open").to_text()
    )
    counts = [sum(card[0] == "<" for card in column) for column in dialled.columns]
    assert counts == [min(column, face_down) for column in range(7)]
    assert Position.from_text("russian", usual.to_text(), face_down=face_down) == dialled
    assert (dialled.mode == "open") == (face_down == 0)


@pytest.mark.slow
@every_game
@every_house_rule
def test_verdicts_are_those_of_a_plain_search(game, house):
    rng, rules, verdicts = random.Random(2), rules_of(game, **house), set()
    # With returns, the plain search can only exhaust positions that have few moves.
    for _ in range(60):
        text = one_line(late_position(rng, 4, 9))
        verdict = solve(Position.from_text(game, text, **house), 3000, without=["all"]).verdict
        if verdict != "unknown":
            assert (verdict == "won") == PlainGame(game, text, **house).can_be_won()
            assert solve(Position.from_text(game, text, **house)).verdict == verdict
            verdicts.add(verdict)
    assert "won" in verdicts

    starts = layout_states(rules, [late_position(rng, 14, 48, columns=7) for _ in range(1500)])
    plain = solve_states(starts, 3000, without=["all"], with_moves=False).verdicts
    assert min((plain == Verdict.WON).sum(), (plain == Verdict.LOST).sum()) >= 20
    for without in ([], *(set(RULES) - {rule} for rule in RULES)):
        pruned = solve_states(starts, 3000, without=without, with_moves=False).verdicts
        decided = (plain != Verdict.UNKNOWN) & (pruned != Verdict.UNKNOWN)
        assert np.array_equal(plain[decided], pruned[decided])
    for index in np.flatnonzero(plain == Verdict.LOST)[:10]:
        text = Position(starts[index : index + 1], rules).to_text()
        assert not PlainGame(game, text, **house).can_be_won()


@pytest.mark.parametrize(
    ("name", "game", "house"),
    [
        ("russian_any_card", "russian", {"empty_column": "any"}),
        ("yukon_returns", "yukon", {"foundation_returns": True}),
    ],
)
def test_no_reference_verdict_is_contradicted(shared, name, game, house):
    lines = (shared / "house_rules" / f"{name}.tsv").read_text().splitlines()
    rows = [line.split("\t") for line in lines if "|" in line]
    listed = [Position.from_text(game, row[0], **house) for row in rows]
    ours = agents.solve(listed, game=game, max_states=200_000, workers=1, **house).verdicts.tolist()
    assert ours.count("unknown") < len(rows) / 5
    assert not [
        row for row, verdict in zip(rows, ours, strict=True) if {verdict, row[1]} == {"won", "lost"}
    ]
    if game == "yukon":
        assert solve(listed[-1]).verdict == "won"
        assert solve(Position.from_text(game, rows[-1][0])).verdict == "lost"


@every_game
@every_house_rule
@pytest.mark.slow
def test_nothing_fair_depends_on_the_order_of_the_face_down_cards(game, house):
    def until_a_card_turns(name, position, options):
        env, seen = make(game, illegal="raise", reward="progress", **options), []
        player = agents.load_player(name, game, effort=200, **options)
        observation, info = env.reset(options={"position": position})
        while observation[-7:].sum() == position.face_down and "end" not in info and len(seen) < 12:
            action = player(observation, info["action_mask"])
            seen.append((observation.tolist(), info["action_mask"].tolist(), action))
            observation, *_, info = env.step(action)
        return seen

    for face_down in range(1, 7):
        options = {"face_down": face_down, **house}
        position = wandered(game, face_down, face_down, **options)
        for name in FAIR_PLAYERS:
            first, second = (
                until_a_card_turns(name, p, options) for p in (position, position.resample(0))
            )
            assert first == second


@every_game
@every_house_rule
@pytest.mark.slow
def test_hopeless_is_never_said_of_a_position_that_can_be_won(game, house):
    rng, column, checked = random.Random(3), MOVE_FEATURES.index("after.hopeless"), 0
    for deal in range(400):
        position = wandered(game, deal, deal % 25, **house)
        if deal % 2:
            position = Position.from_text(
                game, one_line(late_position(rng, 14, 48, columns=7)), **house
            )
        features, actions = move_features(
            game, position.observation(), position.action_mask(), **house
        )
        for action in actions[(features[:, column] == 1) & (actions != 416)][:1].tolist():
            for seed in range(3):
                world = position.resample(seed)
                world.play(action)
                assert solve(world, 2000, without=["deadlock"]).verdict != "won"
            checked += 1
    assert checked >= 3


def test_no_move_is_dropped_when_there_are_more_than_32():
    text = " ".join(NAMES) + " | -" * 6
    env, rng = make("alaska", empty_column="any", repeats="allow"), np.random.default_rng(0)
    observation, info = env.reset(options={"position": text})
    assert info["action_mask"].sum() == 312
    for _ in range(20):
        features, actions = move_features(
            "alaska", observation, info["action_mask"], empty_column="any"
        )
        assert sorted(actions[features[:, 0] == 1]) == np.flatnonzero(info["action_mask"]).tolist()
        observation, *_, info = env.step(any_legal(info["action_mask"], rng))
    with pytest.raises(InputError, match="these rules do not allow"):
        move_features(
            "alaska",
            *(
                r if i == 0 else r["action_mask"]
                for i, r in enumerate(env.reset(options={"position": text}))
            ),
        )
    assert (env.observation_space, env.action_space) == (
        make("alaska").observation_space,
        make("alaska").action_space,
    )


@pytest.mark.slow
def test_every_command_takes_the_rules_and_its_files_record_them(yukon):
    flags, house = (
        "--empty-column any --foundation-returns --face-down 4",
        {"empty_column": "any", "foundation_returns": True, "face_down": 4},
    )
    assert yukon.text(f"show --deals 1 {flags}").strip() == str(
        Position.deal("russian", 1, **house)
    )
    summary = yukon.json(
        f"evaluate --agent planner --effort 100 --deals 0:12 {flags} --out rows.jsonl --workers 1"
    )
    assert summary["house_rules"] == house
    assert summary["expert"] is None
    assert (
        summary["ceiling"]["won"]
        == yukon.json(f"solve --deals 0:12 {flags} --workers 1")["won"]
        > 2
    )
    assert {(row["format"], str(row["house_rules"])) for row in rows_in("rows.jsonl")} == {
        (3, str(house))
    }
    assert "different settings" in yukon.error(
        "evaluate --agent planner --effort 100 --deals 0:12 --out rows.jsonl"
    )
    won = next(row for row in rows_in("rows.jsonl") if row["won"])
    assert (
        yukon.json(f"replay --from rows.jsonl --deals {won['deal']} --to game.html")["end"] == "won"
    )
    Path("late.txt").write_text("Foundations: KC KD KH 9S | <KS> TS QS JS" + " | -" * 6)
    assert "JS>2" in yukon.text(f"hint --file late.txt {flags}")
    yukon.text(f"export --agent greedy --deals 0:3 {flags} --to games.npz")
    with np.load("games.npz") as data:
        assert {name: data[name].item() for name in ("format", *house)} == {"format": 2, **house}
    small = "--envs 8 --batch-size 64 --steps 256 --validation-deals 5 --test-deals 5 --workers 1"
    assert yukon.json(f"train {small} {flags} --run run")["evaluation"]["house_rules"] == house
    assert json.loads(Path("run/best.json").read_text())["house_rules"] == house
    assert "was trained for Russian, standard mode, empty_column any" in yukon.notice(
        "evaluate --agent run --count 2"
    )
    assert yukon.json("solve --game alaska --no-foundation-returns --deals 1")["house_rules"] == {
        "foundation_returns": False
    }


@pytest.mark.parametrize(
    ("options", "good"),
    [
        ({"empty_column": "king"}, "kings, any"),
        ({"empty_column": "queens"}, "kings, any"),
        ({"foundation_returns": "yes"}, "True or False"),
        ({"face_down": 7}, "0 to 6"),
        ({"face_down": 3, "mode": "open"}, "no card face down"),
        ({"facedown": 3}, "empty_column, foundation_returns, face_down"),
    ],
)
def test_a_bad_option_lists_the_good_ones(options, good):
    for use in (
        make,
        lambda game, **kw: make_vec(game, 2, **kw),
        lambda game, **kw: Position.deal(game, 1, **kw),
        lambda game, **kw: agents.evaluate(game=game, **kw),
    ):
        with pytest.raises(InputError, match=good):
            use("russian", **options)
