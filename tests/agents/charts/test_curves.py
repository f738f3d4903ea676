from pathlib import Path

import pytest
from helpers import FIXTURES, train

import yukon_agents as agents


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


def legend(*sources):
    return [text.get_text() for text in agents.plot(*sources).axes[0].get_legend().texts]


def test_a_table_as_a_spreadsheet_saves_it(yukon):
    Path("mine.csv").write_text(
        "sep=;\nMy curve\n\nname;steps;win_rate\na;10;0,1\na;20;25%\nTotal;30;0,35"
    )
    [line] = agents.plot("mine.csv").axes[0].lines
    assert line.get_xydata().tolist() == [[10, 0.1], [20, 0.25]]
    Path("mine.csv").write_text("steps;win_rate\n100.000;0,1")
    assert "thousands or a decimal" in yukon.error("plot mine.csv")


def test_only_different_seeds_are_called_seeds(yukon):
    one, other = (
        train(reward=lambda step, n=n: n * step.won, steps=1, run=f"runs/{n}") for n in (1, 2)
    )
    assert legend(one, other) == ["runs/1", "runs/2"]
    assert legend(one, one.path.resolve()) == ["ppo"]
    assert legend({"mine": [one, other]}) == ["mine (2 runs)"]

    for seed in (0, 1):
        train(steps=1, seed=seed, run=f"runs/sweep/wide-seed-{seed}")
    assert legend(sorted(Path("runs").iterdir())) == ["sweep: wide (2 seeds)", "runs/1", "runs/2"]


def test_a_name_typed_in_two_ways_is_one_curve(yukon):
    Path("c.csv").write_text("name,seed,steps,win_rate\nMine,0,10,0.1\nMINE.,0.0,20,0.2\n")
    assert legend("c.csv") == ["Mine"]
