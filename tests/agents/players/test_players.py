import json

import numpy as np
import pytest
from helpers import FIXTURES, GAMES, ROOT, any_legal, make, make_vec, seen, wandered

from yukon_agents import Player, evaluate, load_network, load_player
from yukon_agents.evaluation.play import play_deals
from yukon_agents.networks.loading import RELEASES
from yukon_agents.players.loading import FAIR_PLAYERS, PlayerFinder
from yukon_agents.players.planning import LONGEST_PLAN, line_to
from yukon_agents.storage.checkpoint import load_checkpoint, shipped_path
from yukon_agents.storage.recipes import read_settings
from yukon_agents.storage.settings import settings_of
from yukon_env import InputError, Position
from yukon_env.engine import End, numbered_states, rules_of
from yukon_env.solver import Verdict, solve_states

every_player = pytest.mark.parametrize("name", FAIR_PLAYERS)
every_game = pytest.mark.parametrize("game", GAMES)


def moves_until_a_card_turns(name, position):
    env, player, moves = make(position.game, illegal="raise"), load(name, position.game), []
    observation, info = env.reset(options={"position": position.to_text()})
    face_down = observation[-7:].sum()
    while observation[-7:].sum() == face_down and "end" not in info:
        moves.append(player(observation, env.action_masks()))
        observation, *_, info = env.step(moves[-1])
    return moves


def load(name, game, **options):
    return load_player(name, game, effort=300, **options)


def played(name, game, deals, seed=0, mode="standard", effort=200):
    rules = rules_of(game, mode)
    player = PlayerFinder(rules, effort).find(name).make()
    return play_deals(player, rules, numbered_states(rules, deals), seed)


@every_game
@every_player
def test_reshuffling_face_down_cards_changes_no_move_until_one_turns(name, game):
    for deal in range(8):
        position = wandered(game, deal, 3 * deal)
        expected = moves_until_a_card_turns(name, position)
        assert moves_until_a_card_turns(name, position.resample(deal)) == expected


@every_game
def test_the_planners_search_does_not_read_a_face_down_card(game):
    search, found = load("planner", game).lookahead(), 0
    for deal in range(20):
        position, results = wandered(game, deal, deal % 12), set()
        for seed in range(3):
            leaf = search.explore(position.resample(seed).known_state()[0])
            results.add((leaf, *search.tree.values[search.leaves()]))
        assert len(results) == 1
        found += leaf > 0
    assert found > 5


def test_a_leaf_is_worth_the_mean_over_the_cards_that_could_turn():
    position, network = Position.deal("yukon", 0), load_network("planner", "yukon")
    search = load("planner", "yukon").lookahead()
    leaf, line = search.explore(position.known_state()[0]), np.empty(LONGEST_PLAN, np.int16)
    values = {}
    for seed in range(200):
        world = position.resample(seed)
        for action in line[: line_to(leaf, search.tree, line)].tolist():
            world.play(action)
        values[world.to_text(hide=True)] = network.predict(*seen(world)).values
    assert len(values) == 21
    expected = np.mean(list(values.values()))
    assert search.glance_past(search.tree.states[[leaf]], search.unseen) == pytest.approx(expected)


@every_player
@pytest.mark.slow
def test_a_result_does_not_depend_on_the_batch(name):
    together, backwards = (played(name, "alaska", list(r)) for r in (range(6), range(5, -1, -1)))
    for deal in range(6):
        alone = played(name, "alaska", [deal])
        assert together.lines.of(deal) == backwards.lines.of(5 - deal) == alone.lines.of(0)


def test_the_seed_steers_random_choices():
    games = [played("random", "yukon", [0], seed).lines.of(0) for seed in (0, 0, 1)]
    assert games[0] == games[1] != games[2]


@pytest.mark.slow
@pytest.mark.parametrize(("game", "count"), [("russian", 5000), ("alaska", 150), ("yukon", 100)])
@pytest.mark.parametrize("name", ["ppo", "search", "planner"])
def test_the_strong_players_beat_greedy(name, game, count):
    # Nobody wins a deal that is proved lost, as most Russian ones are.
    verdicts = solve_states(
        numbered_states(rules_of(game), range(count)), 1000, with_moves=False
    ).verdicts
    deals = np.flatnonzero(verdicts != Verdict.LOST).tolist()
    results = (
        played(each, game, deals, effort=900 if name == "search" else 30)
        for each in (name, "greedy")
    )
    strong, greedy = ((result.ends == End.WON).sum() for result in results)
    assert strong > 1.1 * greedy


@pytest.mark.slow
def test_the_planner_uses_the_cards_that_thoughtful_mode_shows():
    standard, thoughtful = (
        (played("planner", "alaska", range(40), mode=mode, effort=300).ends == End.WON).sum()
        for mode in ("standard", "thoughtful")
    )
    assert thoughtful > standard + 5


@every_player
def test_a_player_stays_legal_when_its_advice_is_ignored(name):
    envs, rng = make_vec("alaska", 4, illegal="raise"), np.random.default_rng(0)
    player = load_player(name, "alaska", effort=100)
    assert isinstance(player, Player)
    player.reset(4, 0)
    observations, _ = envs.reset(seed=0)
    for _ in range(150):
        masks = envs.action_masks()
        actions = player.act(observations, masks, np.arange(4))
        assert masks[np.arange(4), actions].all()
        observations, *_ = envs.step(np.where(rng.random(4) < 0.3, any_legal(masks, rng), actions))


@every_player
def test_malformed_input_is_refused(name):
    player, rng = load(name, "yukon"), np.random.default_rng(0)
    observation, mask = seen(Position.deal("yukon", 0))
    bad_observations = [observation[:-1], observation + 0.5, observation * 0, None]
    bad_observations += [observation.astype(int) + 256, rng.integers(0, 256, 163, np.uint8)]
    for bad in bad_observations:
        with pytest.raises(InputError, match="observation"):
            player(bad, mask)
    for bad in (mask[:-1], ~mask, mask & False, "mask"):
        with pytest.raises(InputError, match="mask"):
            player(observation, bad)
    with pytest.raises(InputError, match="games"):
        player.act(observation[None], mask[None], np.array([1]))


@every_game
@pytest.mark.parametrize("empty_column", ["kings", "any"])
@pytest.mark.parametrize("name", ["ppo", "ppo-graph", "planner"])
def test_shipped_weights_are_small_and_come_from_their_recipe(name, game, empty_column):
    path = shipped_path(name, game, empty_column)
    about = load_checkpoint(path).about
    assert path.stat().st_size < 2_000_000
    assert settings_of(about["config"]) == read_settings(ROOT / about["recipe"])
    assert about["validation"]["deals"] >= 2000
    assert sum(each.stat().st_size for each in path.parent.rglob("*")) < 20_000_000


def test_a_replaced_network_keeps_its_recipe():
    kept = list((shipped_path("ppo", "alaska").parent / "0.2").glob("*.safetensors"))
    assert kept
    for path in kept:
        recipe = read_settings(ROOT / "configs" / "0.2" / f"{path.stem}.yaml")
        assert settings_of(load_checkpoint(path).about["config"]) == recipe


def test_a_name_with_a_release_always_stands_for_the_same_weights():
    pinned = json.loads((FIXTURES / "released-players.json").read_text())
    assert len(pinned) == 2 * 3 * 3 * len(RELEASES)
    for key, identity in pinned.items():
        name, game, empty_column = key.split()
        found = PlayerFinder(rules_of(game, empty_column=empty_column)).find(name)
        assert (found.name, found.identity[:12]) == (name, identity)
    with pytest.raises(InputError, match="unknown release"):
        load_player("ppo-0.1", "alaska")


@every_game
@pytest.mark.slow
def test_with_any_card_to_an_empty_column_ppo_beats_greedy(game):
    options = {"empty_column": "any", "deals": "validation", "max_states": 1, "workers": 1}
    count = 1500 if game == "russian" else 150
    [pair] = evaluate(["greedy", "ppo"], game=game, count=count, **options).to_dict()["differences"]
    assert (pair["first"], pair["interval"][0] > 0) == ("ppo", True)


@pytest.mark.parametrize("name", ["search", "planner"])
def test_a_player_plans_again_after_an_undecided_solve(name):
    rules = rules_of("alaska", "open")
    starts = numbered_states(rules, range(600))
    solved = solve_states(starts, 3000, without=["twins"], with_moves=False)
    hard = starts[solved.verdicts == Verdict.UNKNOWN][:1]
    player, plans = PlayerFinder(rules, 10).find(name).make(), []
    plan = player._plan
    player._plan = lambda *given: plans.append(plan(*given)) or plans[-1]
    assert play_deals(player, rules, hard).ends[0] == End.WON
    assert plans[0] == (0, True)
    assert plans[-1][0] > 0
