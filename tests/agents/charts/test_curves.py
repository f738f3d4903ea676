from pathlib import Path

import pytest
from helpers import FIXTURES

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
