import copy
import pickle

import numpy as np
import pytest
from helpers import GAMES, MODES, ONE_MOVE_LEFT, any_legal, every_house_rule, make_vec, wandered

import yukon_agents as agents
from yukon_env import IllegalMoveError, InputError, Position, PositionBatch
from yukon_env.encodings import move_features, one_hot
from yukon_env.solver import solve

every_game = pytest.mark.parametrize("game", GAMES)


def under_way(game, moves=12, size=24, **rules):
    """Some true games with their histories, and their masks."""
    envs, rng = make_vec(game, size, autoreset_mode="disabled", **rules), np.random.default_rng(0)
    masks = envs.reset(seed=1)[1]["action_mask"]
    for _ in range(moves):
        masks = envs.step(any_legal(masks, rng))[-1]["action_mask"]
    return envs.unwrapped.positions(), masks.astype(bool)


@every_house_rule
@every_game
@pytest.mark.parametrize(
    ("mode", "face_down"), [*((mode, None) for mode in MODES), ("standard", 2)]
)
def test_it_is_equal_to_the_environments_and_to_position(game, house, mode, face_down):
    rules, rng = {"mode": mode, "face_down": face_down, **house}, np.random.default_rng(0)
    envs = make_vec(game, 8, autoreset_mode="disabled", **rules)
    observations, info = envs.reset(seed=list(range(8)))
    batch = PositionBatch.deal(game, "0:8", **rules)
    positions = [Position.deal(game, deal, **rules) for deal in range(8)]
    for step in range(50):
        # Every way to copy must carry the history.
        pool = PositionBatch.deal(game, "100:120", **rules)
        pool[3:11] = batch
        ways = (
            pool[3:11],
            envs.unwrapped.positions(),
            pickle.loads(pickle.dumps(batch)),
            PositionBatch([batch[:3], batch[3:]]),
        )
        batch = ways[step % len(ways)]
        for same in (batch, batch.resample(step)):
            assert (same.observations() == observations).all()
            assert (same.action_masks() == info["action_mask"]).all()
        assert batch.keys.tolist() == [position.key for position in positions]
        actions, before = any_legal(info["action_mask"], rng), [p.face_down for p in positions]
        turned = batch.play(actions)
        observations, *_, info = envs.step(actions)
        for position, action in zip(positions, actions.tolist(), strict=True):
            if action != 416:
                position.play(action)
        assert turned.tolist() == [p.face_down < n for p, n in zip(positions, before, strict=True)]
    assert list(batch) == positions


@every_house_rule
@every_game
def test_nothing_that_a_player_may_see_depends_on_the_face_down_cards(game, house):
    batch, masks = under_way(game, **house)
    other, actions = batch.resample(5), any_legal(masks, np.random.default_rng(1))
    assert (other.keys != batch.keys).mean() > 0.8
    (children, rows), (others, other_rows) = batch.outcomes(actions), other.outcomes(actions)
    assert rows.tolist() == other_rows.tolist()
    assert (children.observations() == others.observations()).all()
    assert (children.action_masks() == others.action_masks()).all()
    assert all(
        (one == two).all()
        for one, two in zip(move_features(batch), move_features(other), strict=True)
    )


@pytest.mark.parametrize("mode", ["standard", "thoughtful"])
def test_the_outcomes_are_each_card_that_could_turn(mode):
    batch, masks = under_way("alaska", 5, 60, mode=mode)
    actions, keys, played = masks.argmax(1), batch.keys, copy.copy(batch)
    children, rows = batch.outcomes(actions)
    turned = played.play(actions)
    assert (0 < turned.sum() < 60) and (batch.keys == keys).all()
    for row in range(60):
        own = children[rows == row]
        count = batch[row].face_down if turned[row] and mode == "standard" else 1
        assert len(own) == len(np.unique(own.observations(), axis=0)) == count
        assert played[row] in list(own)
        assert own.keys.tolist() == [Position.from_text("alaska", str(p), mode).key for p in own]


@pytest.mark.parametrize("mode", MODES)
def test_observations_give_determinisations_and_masks_give_the_games_own(mode):
    batch, masks = under_way("alaska", 20, 100, mode=mode)
    seen = batch.observations()
    guessed, told = (
        PositionBatch.from_observations("alaska", seen, 3, masks=m) for m in (None, masks)
    )
    assert (guessed.observations() == seen).all()
    assert (guessed.action_masks() == [p.action_mask() for p in batch]).all()
    assert (guessed.action_masks() != masks).any()
    assert (told.action_masks() == masks).all()
    assert guessed[0] == Position.from_observation("alaska", seen[0], 3)


def test_each_row_gets_a_fair_shuffle_of_its_own():
    seen = np.tile(Position.deal("yukon", 0).observation(), (4200, 1))
    batch = PositionBatch.from_observations("yukon", seen, 0)
    _, counts = np.unique([position.columns[1][0] for position in batch], return_counts=True)
    assert (len(set(batch.keys)), len(counts)) == (4200, 21)
    assert np.abs(counts - 200).max() < 60
    alike = PositionBatch.from_observations("yukon", seen[:3], np.array([7, 8, 7])).keys
    assert alike[0] == alike[2] != alike[1]


@every_game
def test_the_solvers_labels_are_those_of_single_positions(game):
    positions = [wandered(game, deal, 6) for deal in range(60 if game == "russian" else 12)]
    batch, expected = PositionBatch(positions), np.zeros((len(positions), 417))
    assert batch.solve(300).tolist() == [solve(p, 300).verdict for p in positions]
    for row, position in enumerate(positions):
        for action in np.flatnonzero(position.action_mask()[:416]).tolist():
            position.play(action)
            expected[row, action] = {"won": 1, "lost": 0, "unknown": -1}[
                solve(position, 300).verdict
            ]
            position.undo()
    expected[batch.solve(300) == "lost"] = 0
    assert (batch.winning_moves(300) == expected).all()
    assert (expected == 1).any()


def test_a_won_row_only_gives_up():
    batch = PositionBatch([Position.from_text("alaska", ONE_MOVE_LEFT)])
    batch.play([8 * 51 + 7])
    assert (batch.won.tolist(), batch.action_masks().nonzero()[1].tolist()) == ([True], [416])
    assert batch.play([416]).tolist() == [False]


def test_rows_are_gathered_and_overwritten_as_in_numpy():
    batch = PositionBatch.deal("russian", "0:5")
    keys = batch.keys
    for rows in (slice(None, None, -2), [-1, 0, 0], np.array([4], np.uint8), keys > 0, []):
        assert batch[rows].keys.tolist() == keys[rows].tolist()
    batch[::-1], batch[[0, 1]] = batch, Position.deal("russian", 2)
    assert batch.keys.tolist() == keys[[2, 2, 2, 1, 0]].tolist()
    assert batch[[]].outcomes([])[1].tolist() == batch[[]].solve().tolist() == []


def overwrite(batch, rows, other):
    batch[rows] = other


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda b: b[3], "no row 3 among 3"),
        (lambda b: b[[0, -4]], "no row -4"),
        (lambda b: b[[0.5]], "rows must be"),
        (lambda b: b[[True]], "3 booleans"),
        (lambda b: b[[[0], [1, 2]]], "rows must be"),
        (lambda b: b.play([1, 2]), "3 whole numbers"),
        (lambda b: b.play([*b.action_masks().argmax(1)[:2], 417]), "action 417 in row 2"),
        (lambda b: b.play([*b.action_masks().argmax(1)[:2], -1]), "action -1 in row 2"),
        (lambda b: b.play([*b.action_masks().argmax(1)[:2], 416]), "row 2 has moves left"),
        (
            lambda b: b.outcomes([*b.action_masks().argmax(1)[:2], 103]),
            "KC>F is not legal in row 2",
        ),
        (lambda b: b.resample([1]), "seed must be"),
        (lambda b: b.solve(0), "max_states"),
        (lambda b: overwrite(b, [0, 1], b), "3 positions cannot overwrite 2"),
        (lambda b: overwrite(b, [0, 5], b[:2]), "no row 5"),
        (lambda b: overwrite(b, 0, Position.deal("yukon", 0)), "cannot hold a position of Yukon"),
        (lambda b: PositionBatch([]), "empty"),
        (lambda b: PositionBatch([1]), "use PositionBatch.deal"),
        (
            lambda b: PositionBatch([Position.from_text("alaska", b[0].to_text(hide=True))]),
            "unknown",
        ),
        (
            lambda b: b.from_observations("alaska", b.observations()[:, ::-1]),
            "observation 0 does not",
        ),
        (
            lambda b: b.from_observations("alaska", b.observations(), mode="thoughtful"),
            "not all from",
        ),
        (lambda b: agents.load_network("ppo", "yukon").predict(b), "holds positions of Alaska"),
        (lambda b: agents.load_network("ppo", "alaska").predict(b.observations()), "masks"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, cause):
    batch = PositionBatch.deal("alaska", "0:3")
    keys = batch.keys.tolist()
    with pytest.raises(IllegalMoveError if "legal" in cause else InputError, match=cause):
        call(batch)
    assert batch.keys.tolist() == keys


@pytest.mark.parametrize("name", ["ppo", "ppo-graph", "planner"])
@pytest.mark.parametrize("mode", ["standard", "thoughtful"])
def test_networks_and_encodings_take_a_batch_as_they_take_its_observations(name, mode):
    batch, masks = under_way("yukon", mode=mode)
    network, seen = agents.load_network(name, "yukon", mode=mode), batch.observations()
    pairs = [
        *zip(network.predict(batch), network.predict(seen, masks), strict=True),
        *zip(network.inputs(batch).values(), network.inputs(seen, masks).values(), strict=True),
        *zip(move_features(batch), move_features("yukon", seen, masks), strict=True),
        (one_hot(batch), one_hot(seen)),
    ]
    assert all(np.array_equal(one, other) for one, other in pairs)
    assert network.predict(batch[[]]).probabilities.shape == (0, 417)


def test_more_deals_than_a_batch_holds_are_refused_before_any_is_dealt(monkeypatch):
    monkeypatch.setattr("yukon_env.deal_lists.deals.numbered_states", pytest.fail)
    with pytest.raises(InputError, match="at most 10,000,000 deals"):
        PositionBatch.deal("alaska", "0:1000000000")


@every_game
def test_a_seed_deals_the_unseen_cards_alike_wherever_they_lay(game):
    batch, masks = under_way(game)
    direct, indirect = batch.resample(5), batch.resample(9).resample(5)
    assert list(direct) == list(indirect) != list(batch.resample(9))
    assert (indirect.action_masks() == masks).all()
    assert list(direct) == list(PositionBatch.from_observations(game, batch.observations(), 5))
    assert batch[0].resample(5) == batch[0].resample(9).resample(5)
