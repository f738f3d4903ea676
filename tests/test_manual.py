import ast
import importlib
import inspect
import re
import runpy
import shlex
import subprocess
import sys

import pytest
from helpers import ROOT

from yukon_agents.cli import _app

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = [name for name in _app() if not name.startswith("-")]
PUBLIC = [
    "yukon_env",
    "yukon_env.encodings",
    "yukon_env.solver",
    "yukon_env.wrappers",
    "yukon_agents",
    "yukon_agents.policies",
]


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
    return [code for code in found if "--8<--" not in code]  # Those are the examples' files.


def parses(line):
    words = shlex.split(line.partition(" > ")[0], comments=True)
    command, _, _ = _app().parse_args(words[1:], exit_on_error=False)
    return command.__name__ == line.split()[1]


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("random_loop", "ended"),
        ("batched_loop", "of 256"),
        ("stock_maskable_ppo", "model.zip"),
        pytest.param("torchrl_rollout", "games ended", marks=pytest.mark.interop),
        pytest.param("tianshou_dqn", "games ended", marks=pytest.mark.interop),
    ],
)
@pytest.mark.slow
def test_examples_run(yukon, capfd, name, output):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert output in capfd.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("own_network", "gated (3 seeds)"),
        ("generalisation", "Trained on 10,000 deals"),
        ("fine_tuning", "untuned"),
        ("determinised_search", "vote - "),
        ("torch_loop", "After 4 updates"),
        ("curriculum", "direct (2 seeds)"),
        ("tree_search", "simulations a second"),
        ("distil_search", "distilled"),
        ("deeper_network", "deeper"),
        ("privileged_critic", "privileged"),
        pytest.param("optuna_study", "Best of 6 trials", marks=pytest.mark.interop),
    ],
)
def test_research_examples_run_at_a_tiny_size(yukon, capfd, monkeypatch, name, output):
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setattr(sys, "argv", [name, "--tiny"])
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert output in capfd.readouterr().out.replace("- vote", "vote - ")


@pytest.mark.parametrize(
    "path", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem
)
def test_examples_are_short_and_use_only_public_names(path):
    text = path.read_text()
    assert len(text.splitlines()) < (100 if path.stem == "tree_search" else 60)
    assert f"examples/{path.name}" in (ROOT / "docs" / "examples.md").read_text()
    used = [("yukon_agents", name) for name in re.findall(r"\bagents\.(\w+)", text)]
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("yukon"):
            used += [(node.module, each.name) for each in node.names]
    for module, name in used:
        assert module in PUBLIC
        assert name in importlib.import_module(module).__all__


@pytest.mark.parametrize("module", PUBLIC)
def test_every_public_name_is_documented(module):
    reference, package = (
        (ROOT / "docs" / "reference.md").read_text(),
        importlib.import_module(module),
    )
    for name in package.__all__:
        assert re.search(rf"^::: {module}\.{name}$", reference, re.MULTILINE)
        found = getattr(package, name)
        if inspect.isfunction(found):
            assert "Args:" in found.__doc__
        elif inspect.isclass(found):
            assert vars(found)["__doc__"]


def test_the_example_player_wins_some_games(yukon, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    line = "evaluate --game alaska --agent examples.my_player:keep_going --deals 0:100 --workers 1"
    assert yukon.json(line)["agents"][0]["wins"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.stem)
def test_the_code_in_the_manual_runs(yukon, capfd, page):
    names = {"__name__": "manual"}
    for code in blocks(page, "python"):
        exec(code, names)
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
