"""`evaluate` and the other functions, from Python."""

import math
import subprocess
import sys
import traceback
from pathlib import Path

import numpy as np
import pytest
from helpers import FIXTURES, make, rows_in

import yukon_agents as agents
from yukon_agents.evaluation.statistics import mcnemar, over_seeds_and_deals
from yukon_env import InputError, InputWarning, Position
from yukon_env.solver import solve


def first(observation, mask):
    assert mask.dtype == np.bool_
    return np.flatnonzero(mask)[0]


class Counting:
    def __init__(self):
        self.rows = []

    def reset(self, games, seed):
        pass

    def act(self, observations, masks, games):
        assert masks.dtype == np.bool_
        self.rows.append(len(games))
        return masks.argmax(1)


def untimed(summary):
    return summary | {"agents": [agent | {"seconds_per_game": 0} for agent in summary["agents"]]}


def test_it_gives_the_games_of_the_command(yukon):
    printed = yukon.json(
        "evaluate --game yukon --agent ppo --agent random --deals test --count 40"
        " --seed 3 --max-states 999 --out a.jsonl"
    )
    report = agents.evaluate(
        ["ppo", "random"],
        game="yukon",
        deals="test",
        count=40,
        seed=3,
        max_states=999,
        out="b.jsonl",
        workers=1,
    )
    assert untimed(report.to_dict()) == untimed(printed)
    assert Path("a.jsonl").read_bytes() == Path("b.jsonl").read_bytes()
    rows = [row for row in rows_in("a.jsonl") if row["agent"] == "ppo"]
    frame = report.to_frame().query("agent == 'ppo'")
    for column, array in (
        ("deal", report.deals),
        ("won", report.won["ppo"]),
        ("end", report.ends["ppo"]),
        ("verdict", report.verdicts),
    ):
        assert [row[column] for row in rows] == list(array) == frame[column].tolist()
    assert report.moves["ppo"].tolist() == [len(row["moves"]) for row in rows]
    assert "Paired difference" in repr(report)


def test_a_users_act_gets_wide_batches():
    player = Counting()
    report = agents.evaluate({"<b>": player, "function": first}, deals="0:5000", workers=1)
    assert np.mean(player.rows) >= 100
    assert report.won["<b>"].tolist() == report.won["function"].tolist()
    assert "&lt;b&gt;" in report._repr_html_()


def test_players_in_memory_can_go_to_workers():
    def last(observation, mask):
        return np.flatnonzero(mask)[-1]

    players = {"last": last, "class": Counting}
    here, there = (agents.evaluate(players, deals="0:300", batch=50, workers=n) for n in (1, 2))
    np.testing.assert_equal(here.moves, there.moves)


def test_a_failure_in_a_player_keeps_its_traceback():
    def broken(observation, mask):
        return Position.deal("yukon", 0).play("KS>F")

    with pytest.raises(InputError, match="not legal") as failure:
        agents.evaluate([broken], deals="4:9")
    assert "broken" in [frame.name for frame in traceback.extract_tb(failure.tb)]
    assert "player broken on deal 4" in failure.value.__notes__[0]
    with pytest.raises(ZeroDivisionError):
        agents.evaluate({"mine": lambda *_: 1 / 0}, deals="4:9")


def test_the_paired_p_value_is_mcnemars_exact_test():
    assert mcnemar(9, 2) == pytest.approx(2 * sum(math.comb(11, k) for k in range(3)) / 2**11)
    assert mcnemar(0, 0) == mcnemar(4, 4) == 1
    assert mcnemar(50_300, 49_700) == pytest.approx(0.0582, abs=2e-4)
    report = agents.evaluate(["greedy", "random"], deals="0:900", workers=1)
    greedy, random = report.won.values()
    expected = mcnemar((greedy & ~random).sum(), (random & ~greedy).sum())
    assert report.to_dict()["differences"][0]["p_value"] == expected


@pytest.mark.parametrize("seed_spread", [0, 0.05])
def test_the_interval_over_seeds_and_deals_covers_the_truth(seed_spread):
    rng, covered, widths = np.random.default_rng(0), 0, []
    for _ in range(400):
        chances = rng.uniform(0.2, 0.8, 500) + rng.normal(0, seed_spread, (3, 1))
        low, high = over_seeds_and_deals(rng.random((3, 500)) < chances)[0]
        covered += low < 0.5 < high
        widths.append(high - low)
    assert covered > 0.9 * 400
    assert np.median(widths) < (0.25 if seed_spread else 0.08)


def test_seeds_of_one_method_form_one_row(yukon):
    report = agents.evaluate(
        {"mine": ["greedy", "random", first], "ppo": "ppo"},
        game="yukon",
        deals="0:200",
        max_states=1,
    )
    mine, _ = report.to_dict()["agents"]
    assert report.won["mine"].shape == (3, 200)
    assert mine["seeds"] == report.won["mine"].mean(1).tolist()
    assert mine["interval"][0] < min(mine["seeds"]) < max(mine["seeds"]) < mine["interval"][1]
    assert report.to_dict()["differences"][0]["first"] == "ppo"
    assert "two (2 seeds)" in yukon.text(
        "evaluate --agent two=greedy,random --agent ppo --count 20"
    )


@pytest.mark.parametrize(
    "source",
    [
        "ppo",
        FIXTURES / "run-format-1",
        first,
        Counting,
        Counting(),
        f"{__name__}:first",
        f"{__name__}:Counting",
    ],
)
def test_load_player_gives_a_fresh_callable_player_for_every_source(source):
    one, other = (agents.load_player(source, "alaska") for _ in range(2))
    observation, info = make("alaska").reset(seed=0)
    action = one(observation, info["action_mask"])
    assert type(one) is agents.LoadedPlayer
    assert type(action) is int
    assert info["action_mask"][action]
    assert getattr(other, "rows", []) == []


def test_the_quote_appears_only_where_it_applies():
    def quoted(**options):
        return (
            agents.evaluate("random", max_states=1, workers=1, **options).to_dict()["expert"]
            is not None
        )

    assert quoted(deals="test", count=5)
    assert quoted(deals="500:700")
    for deals in (
        [3, 9, 20],
        "3,9,20",
        17,
        "17:19",
        [Position.deal("russian", n) for n in range(120)],
    ):
        assert not quoted(deals=deals)
    for rules in ({"mode": "open"}, {"mode": "thoughtful"}, {"face_down": 5}, {"game": "alaska"}):
        assert not quoted(count=5, **rules)


def test_resigning_saves_moves_and_counts_as_lost(yukon):
    on, surely, early = (
        agents.evaluate("ppo", deals="0:1500", resign=r, workers=1) for r in (None, 0, 0.05)
    )
    assert surely.won["ppo"].tolist() == on.won["ppo"].tolist()
    assert (surely.moves["ppo"] <= on.moves["ppo"]).all()
    assert early.moves["ppo"].sum() < surely.moves["ppo"].sum() < 0.95 * on.moves["ppo"].sum()
    [agent] = early.to_dict()["agents"]
    assert agent["win_rate"] == early.won["ppo"].mean() < on.won["ppo"].mean()
    assert agent["resigned"] == (early.ends["ppo"] == "resigned").sum() > 500
    assert agent["wins_per_1000_moves"] == 1000 * agent["wins"] / early.moves["ppo"].sum()
    assert "Wins/1,000 moves" in yukon.text("evaluate --agent greedy --count 50 --resign 0.01")
    assert "from 0 to 1" in yukon.error("evaluate --resign 5")

    class Gloomy(Counting):
        def win_chances(self, observations, masks, games):
            return np.zeros(len(games))

    assert (
        not agents.evaluate(Gloomy(), game="alaska", deals="0:5", resign=0.1).moves["Gloomy"].any()
    )


def test_rated_deals_can_be_filtered_and_played(yukon):
    rated = agents.difficulty("0:40", game="alaska", games=6, to="rated.jsonl", workers=1)
    assert {0, 6} < set(rated.wins.tolist())
    assert not rated.wins[rated.verdicts == "lost"].any()
    assert [row["wins"] for row in rows_in("rated.jsonl")] == rated.wins.tolist()
    assert (
        yukon.json("difficulty --game alaska --deals 0:40 --games 6 --workers 1") == rated.to_dict()
    )
    easy = rated.to_frame().query("win_rate >= 0.5")
    easy.to_csv("easy.csv")
    lines = np.array(Path("rated.jsonl").read_text().splitlines())
    Path("easy.jsonl").write_text("\n".join(lines[rated.win_rate >= 0.5]))
    for deals in (easy["deal"], "easy.csv", Path("easy.jsonl")):
        assert (
            agents.solve(deals, game="alaska", max_states=1, workers=1).deals
            == easy["deal"].tolist()
        )


def test_solve_replay_and_export_are_functions(yukon):
    verdicts = agents.solve(range(30), game="alaska", max_states=5000, workers=1)
    assert verdicts.verdicts.tolist() == [
        solve(Position.deal("alaska", n), 5000).verdict for n in range(30)
    ]
    assert verdicts.to_frame().shape == (30, 3)
    replay = agents.replay(first, game="alaska", deals="0:3", to="game.html")
    assert replay.to_frame()["verdict"].tolist().index("lost") + 1 == replay.losing_move
    assert "<iframe" in replay._repr_html_()
    assert Path("game.html").exists()
    assert agents.export(first, deals=[1, 5], to="games.npz").games == 2


def test_plot_draws_a_users_own_curves(yukon):
    Path("mine.csv").write_text(
        "name,seed,steps,win_rate\na,0,10,0.1\na,1,10,0.3\na,0,20,0.2\na,1,20,0.6\n\n"
    )
    [axes] = agents.plot("mine.csv", {"old": FIXTURES / "run-format-1"}).axes
    assert axes.lines[0].get_ydata() == pytest.approx([0.2, 0.4])
    assert [text.get_text() for text in axes.get_legend().texts] == ["a (2 seeds)", "old"]
    for text, cause in [
        ("step,wins\n1,0.5", "header"),
        ("steps,win_rate\n1,25", "fraction"),
        ("steps,win_rate\n1,000,0.5", "no comma"),
    ]:
        Path("bad.csv").write_text(text)
        assert cause in yukon.error("plot bad.csv")


def test_misuse_is_named():
    for players, cause in [
        ([], "empty"),
        ([["greedy", "ppo"]], "dict"),
        (5, "neither"),
        ([first, first], "twice"),
    ]:
        with pytest.raises(InputError, match=cause):
            agents.evaluate(players, count=2)
    with pytest.warns(InputWarning, match="effort has no effect"):
        agents.evaluate("greedy", count=2, effort=50)


def test_a_first_call_leaves_the_random_state_alone_and_loads_no_torch():
    code = (
        "import random, sys, yukon_agents as agents; before = random.getstate();"
        "repr(agents.evaluate('ppo', count=3));"
        "print(random.getstate() == before, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True False\n"
