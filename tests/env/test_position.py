import io
import pickle

import numpy as np
import pytest
from helpers import GAMES, MODES, ONE_MOVE_LEFT, make, stuck_deal, wandered
from PIL import Image
from plain_rules import PlainGame

from yukon_env import IllegalMoveError, InputError, Position, positions
from yukon_env.solver import solve

every_mode = pytest.mark.parametrize("mode", MODES)


@every_mode
@pytest.mark.parametrize("game", GAMES)
def test_it_shows_what_an_environment_that_starts_there_shows(game, mode):
    env, lone_king = make(game, mode=mode), Position.from_text(game, ONE_MOVE_LEFT, mode)
    late = [wandered(game, deal, 5 * deal, mode) for deal in range(20)]
    for position in [*late, lone_king, Position.deal(game, stuck_deal(), mode)]:
        observation, info = env.reset(options={"position": position})
        assert position.observation().tolist() == observation.tolist()
        assert position.action_mask().tolist() == info["action_mask"].astype(bool).tolist()
        twin = Position.from_observation(game, observation, seed=1)
        assert twin.observation().tolist() == observation.tolist()
        assert twin.legal_moves() == position.legal_moves()
        assert mode == "standard" or twin == position


def test_unseen_cards_are_dealt_evenly_and_by_the_seed():
    observation = Position.deal("yukon", 0).observation()
    worlds = [Position.from_observation("yukon", observation, seed=n) for n in range(2100)]
    assert worlds[5] == Position.from_observation("yukon", observation, seed=5) != worlds[6]
    counts = np.unique([world.columns[1][0] for world in worlds], return_counts=True)[1]
    assert (len(counts), counts.min() > 60, counts.max() < 140) == (21, True, True)
    for bad in (observation * 0, observation[None], None):
        with pytest.raises(InputError, match="observation"):
            Position.from_observation("yukon", bad)


@every_mode
@pytest.mark.parametrize("moves", [0, 9])
def test_text_and_repr_round_trip(mode, moves):
    position = wandered("alaska", 4, moves, mode, empty_column="any")
    again = Position.from_text("alaska", position.to_text(), mode, empty_column="any")
    for twin in (again, eval(repr(position)), pickle.loads(pickle.dumps(position))):
        assert (twin, twin.mode, twin.key) == (position, mode, position.key)


def test_unknown_cards_stay_unknown():
    position = Position.deal("alaska", 0)
    hidden = Position.from_text("alaska", position.to_text(hide=True))
    assert hidden.to_text() == position.to_text(hide=True)
    assert eval(repr(hidden)) == hidden
    assert (hidden.observation() == position.observation()).all()
    with pytest.raises(InputError, match="turns an unknown card"):
        hidden.play("8S>7")
    with pytest.raises(InputError, match="unknown"):
        solve(hidden)
    with pytest.raises(InputError, match="face up"):
        Position.from_text("alaska", hidden.to_text(), face_down=2)
    assert "?" not in hidden.resample(0).to_text()


def test_columns_foundations_and_key():
    position = wandered("yukon", 3, 40)
    plain = PlainGame("yukon", position.to_text())
    assert (position.columns, position.foundations) == (plain.columns, plain.home)
    assert position.face_down == position.to_text().count("<")
    king = Position.from_text("yukon", ONE_MOVE_LEFT)
    key = king.key
    king.play("KS>3")
    assert king.key == key
    assert len({wandered("yukon", deal, 2).key for deal in range(50)}) == 50


def test_deal_names_work_as_on_the_command_line():
    assert Position.deal("yukon", "test:7") == Position.deal("yukon", 2 * 10**12 + 7)
    env = make("yukon")
    env.reset(options={"deal": "validation:3"})
    assert env.position() == Position.deal("yukon", 10**12 + 3).to_text()
    listed = positions("yukon", ["test:7", 4, "pysol:1:3", Position.deal("yukon", 9)])
    assert list(listed) == [
        Position.deal("yukon", n) for n in ("test:7", 4, "pysol:1", "pysol:2", 9)
    ]
    with pytest.raises(InputError, match="not a deal"):
        Position.deal("yukon", "test")


def test_a_notebook_gets_a_picture_that_hides_what_is_face_down():
    position = Position.deal("yukon", 0)
    assert Image.open(io.BytesIO(position._repr_png_())).width == 832
    assert position._repr_png_() == position.resample(1)._repr_png_()
    assert position._repr_png_() != Position.deal("yukon", 1)._repr_png_()


def test_misuse_is_named():
    with pytest.raises(InputError, match="from_text"):
        Position(ONE_MOVE_LEFT)
    with pytest.raises(InputError, match=r"list of rules, such as \['deadlock'\]"):
        solve(Position.deal("yukon", 0), without="deadlock")
    with pytest.raises(IllegalMoveError):
        Position.deal("yukon", 1).play("KS>F")
    with pytest.raises(InputError) as unreadable:
        Position.deal("yukon", 1).play("KS")
    assert unreadable.type is InputError
