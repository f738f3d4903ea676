import re

import pytest
from helpers import GAMES, ROOT, wandered
from plain_features import plain_features
from plain_rules import PlainGame

from yukon_env import Position
from yukon_env.encodings import MOVE_FEATURES, move_features
from yukon_env.text import MOVE_NAMES

TYPED = [
    "Foundations: 9C 8D KH TS | <KC> <9D> QD JC | <QS> TD KS | TC | JD KD | QC JS | - | -",
    "Foundations: JC QD 9H TS | JS KC QS | QC | KH TH QH | <KD> KS | - | - | JH",
    "Foundations: 7C TD TH 9S | <8C> QH JH 9C | <KS> <JD> KD TC QS | QC KC | JS TS "
    "| KH QD | JC | -",
    "Foundations: 9C KD KH 9S | <TC> QS KC JS | <TS> QC KS | JC | - | - | - | -",
    "3D | <JD> AS QH TD 7D 8C | <2D> <7C> AH 4H 4S 6D TC | <9H> <5H> <5S> 3C AC TH 8S 6S "
    "| <JC> <KD> <AD> <3H> 4C 4D 8H 8D 9C | <5D> <KC> <QC> <2S> <9D> 5C 7S 2C QS 2H "
    "| <7H> <9S> <KH> <KS> <QD> <JS> TS 3S JH 6C 6H",
]


def checked_rows(position):
    """The rows of a position's moves, each equal to what the definitions give."""
    features, actions = move_features(position.game, position.observation(), position.action_mask())
    for row, action in zip(features.tolist(), actions.tolist(), strict=True):
        if action != 416:
            named = dict(zip(MOVE_FEATURES, row, strict=True))
            expected = plain_features(
                PlainGame(position.game, position.to_text()), MOVE_NAMES[action]
            )
            assert named == dict.fromkeys(MOVE_FEATURES, 0) | expected, (
                position,
                MOVE_NAMES[action],
            )
            yield MOVE_NAMES[action], named


def test_one_move_worked_out_by_hand():
    row = dict(checked_rows(Position.from_text("alaska", TYPED[0])))["QD>4"]
    assert {name: value for name, value in row.items() if value and "." not in name} == {
        "offered": 1,
        "turns_a_card": 1,
        "rank": 11,
        "ranks_from_home": 3,
        "cards_moved": 2,
        "misfits_moved": 2,
        "misfits_covered": 2,
        "face_down_left": 2,
        "seen_parents_left": 1,
    }
    assert (row["after.face_down"], row["change.misfits"], row["after.empty_columns"]) == (2, -1, 2)


@pytest.mark.slow
def test_each_feature_is_as_defined_on_typed_positions():
    used = set()
    for game in GAMES:
        for text in TYPED:
            position = Position.from_text(game, text)
            for move, row in checked_rows(position):
                position.play(move)
                for each in (row, *dict(checked_rows(position)).values()):
                    used.update(name for name, value in each.items() if value)
                position.undo()
    assert used == set(MOVE_FEATURES)


@pytest.mark.slow
@pytest.mark.parametrize("game", GAMES)
def test_the_definitions_hold_along_random_games(game):
    assert sum(len(list(checked_rows(wandered(game, deal, deal)))) for deal in range(16)) > 12


def test_the_manual_defines_each_feature_in_order():
    names = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs" / "features.md").read_text(), re.MULTILINE)
    counts = names[24:]
    assert (
        *names[:24],
        *(f"{part}.{n}" for part in ("after", "change") for n in counts),
    ) == MOVE_FEATURES
