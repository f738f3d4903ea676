import re
import runpy
import shlex
import subprocess
import sys

import pytest
from helpers import ROOT

from yukon_agents.cli import _app

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = ["train", "evaluate", "benchmark", "solve", "show", "replay", "hint", "export", "plot"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def parses(line):
    command, _, _ = _app().parse_args(shlex.split(line, comments=True)[1:], exit_on_error=False)
    return command.__name__ == line.split()[1]


@pytest.mark.parametrize(
    ("name", "output"),
    [("random_loop", "ended"), ("batched_loop", "of 256"), ("stock_maskable_ppo", "model.zip")],
)
def test_examples_run(yukon, capfd, name, output):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert output in capfd.readouterr().out


def test_the_example_player_wins_some_games(yukon, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    line = "evaluate --game alaska --agent examples.my_player:keep_going --deals 0:100 --workers 1"
    assert yukon.json(line)["agents"][0]["wins"] > 0


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=str)
def test_the_code_in_the_manual_runs(yukon, capfd, page):
    for code in blocks(page, "python"):
        exec(code, {})
        assert capfd.readouterr().out


def test_the_commands_and_links_in_the_manual_exist():
    lines = [line for page in PAGES for code in blocks(page, "sh") for line in code.splitlines()]
    commands = [line for line in lines if line.startswith("yukon ")]
    assert len(commands) > 10
    assert all(map(parses, commands))
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), target


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_has_an_example(yukon, command):
    assert parses(re.search(r"Example: (.*)", yukon.text(f"{command} --help"))[1])


def test_help_imports_nothing_heavy():
    code = "import sys, yukon_agents.cli as c; c.main(['--help']); print(*sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert set(COMMANDS) <= set(words)
    assert not {"numpy", "numba", "gymnasium", "torch"} & set(words)
