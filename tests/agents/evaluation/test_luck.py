import numpy as np
import pytest
from helpers import GAMES

import yukon_agents as agents
from yukon_agents.evaluation import earlier_files
from yukon_agents.evaluation.luck import turns_of
from yukon_agents.evaluation.statistics import adjusted_interval, around_mean, without_luck
from yukon_agents.players.resigning import reference_planner
from yukon_env import InputWarning, Position
from yukon_env.engine import layout_states
from yukon_env.solver import Lines
from yukon_env.text import parse_move

QUICK = {"max_states": 1, "workers": 1, "luck": True}


@pytest.mark.parametrize("game", GAMES)
def test_a_turns_luck_sums_to_zero_over_the_cards_that_could_turn(game):
    def turning(position):
        for move in position.legal_moves():
            after = position.copy()
            after.play(move)
            if after.face_down < position.face_down:
                yield move

    opening = next(
        p for p in (Position.deal(game, n, face_down=1) for n in range(99)) if [*turning(p)]
    )
    move, layout = next(turning(opening)), opening.layout()
    source = next(n for n, cards in enumerate(layout.columns) if parse_move(move) // 8 in cards)
    worlds = []
    for other in range(1, 7):
        columns = [list(cards) for cards in layout.columns]
        columns[source][0], columns[other][0] = columns[other][0], columns[source][0]
        worlds.append(layout._replace(columns=columns))
    lines = Lines(np.ones(6, np.int16), np.full((6, 1), parse_move(move), np.int16))
    luck = turns_of(opening.rules, layout_states(opening.rules, worlds), lines).luck
    assert np.abs(luck).max() > 1e-4
    assert luck.sum() == pytest.approx(0, abs=1e-5)


@pytest.mark.slow
def test_the_adjusted_rate_is_the_same_rate_with_less_variance():
    players = ["ppo", "greedy", "random"]
    report = agents.evaluate(players, game="alaska", deals="sealed:luck", count=500, **QUICK)
    summary = report.to_dict()
    for name, agent in zip(players, summary["agents"], strict=True):
        assert report.adjusted[name].var() <= report.won[name].var()
        assert agent["adjusted"]["win_rate"] == pytest.approx(report.adjusted[name].mean())
        assert agent["interval"][0] <= agent["adjusted"]["win_rate"] <= agent["interval"][1]
        assert agent["luck"]["interval"][0] < 0 < agent["luck"]["interval"][1]
    assert report.won["ppo"].var() > 2.3 * report.adjusted["ppo"].var()
    pair = summary["differences"][0]
    assert np.ptp(pair["adjusted"]["interval"]) < 0.85 * np.ptp(pair["interval"])
    assert "Luck taken out" in str(report)


@pytest.mark.slow
def test_luck_does_not_depend_on_workers_or_on_a_stored_file(yukon):
    line = "evaluate --game yukon --agent both=ppo,greedy --agent random --deals 0:60 --luck"
    line += " --max-states 1"
    runs = [yukon.json(line, *flags.split()) for flags in ("--workers 1", *["--out a.jsonl"] * 2)]
    first, *others = ([agent["adjusted"] for agent in run["agents"]] for run in runs)
    assert others == [first, first]
    assert "adjusted" not in yukon.json(line.replace("--luck", ""))["agents"][0]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"winnable_only": True}, "only winnable"),
        ({"deals": [1, 5, 9]}, "picked"),
        ({"deals": [Position.deal("russian", 1)]}, "picked"),
        ({"mode": "open"}, "hides no card"),
        ({"mode": "thoughtful"}, "hides no card"),
    ],
)
def test_where_it_would_be_biased_it_is_left_out_with_the_reason(options, reason):
    with pytest.warns(InputWarning, match=reason):
        report = agents.evaluate("greedy", **{"deals": "0:9", **QUICK, **options})
    [agent] = report.to_dict()["agents"]
    assert (agent["adjusted"], report.adjusted) == (None, {})
    assert reason in agent["luck_left_out"]
    assert reason in " ".join(str(report).split())


def test_a_folder_with_a_shipped_networks_name_changes_nothing(yukon, tmp_path):
    line = "evaluate --agent ppo --deals 0:20 --luck --resign 0.05 --workers 1 --out a.jsonl"
    before = yukon.json(line)["agents"][0]["adjusted"]
    for name in ("planner-0.2", "planner-alaska", "ppo-russian", "ppo-russian-0.2"):
        (tmp_path / name).mkdir()
    reference_planner.cache_clear()
    earlier_files._shipped.cache_clear()
    assert yukon.json(line)["agents"][0]["adjusted"] == before


def test_resigning_keeps_it_and_the_solver_has_none():
    report = agents.evaluate(["ppo", "solver"], game="yukon", deals="0:50", resign=0.3, **QUICK)
    assert list(report.adjusted) == ["ppo"]


@pytest.mark.parametrize("games", [5, 30, 300])
@pytest.mark.parametrize("shape", [(0.05, 1), (0.3, 0.4)], ids=["rare", "even"])
@pytest.mark.slow
def test_the_intervals_cover_the_truth(games, shape):
    rng, truth = np.random.default_rng(0), shape[0] / sum(shape)
    covered, estimates = [], []
    for _ in range(1500):
        chances = rng.beta(*shape, games)
        won, other = rng.random((2, games)) < chances
        adjusted = without_luck(won, chances - truth)
        low, high = adjusted_interval(won, adjusted)
        behind, ahead = around_mean(adjusted - without_luck(other, chances - truth))[0]
        covered.append((low <= truth <= high, behind <= 0 <= ahead))
        estimates.append(adjusted.mean())
    assert np.mean(covered, axis=0).min() >= 0.93
    assert abs(np.mean(estimates) - truth) < 0.15 * np.std(estimates)


@pytest.mark.slow
def test_a_planners_validation_takes_the_luck_out_as_evaluate_does(yukon):
    run = agents.train(
        game="alaska", algorithm="planner", init="ppo", steps=1, validation_deals=30, closing="none"
    )
    report = agents.evaluate(
        {"run": run}, game="alaska", deals="validation:0:30", effort=30, **QUICK
    )
    last = run.to_frame().iloc[-1]
    assert last["validation_win_rate"] == report.won["run"].mean()
    assert last["validation_adjusted_win_rate"] == pytest.approx(
        report.adjusted["run"].mean(), 1e-4
    )
