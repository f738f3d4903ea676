from pathlib import Path

import pytest
from helpers import GAMES, ROOT

from yukon_agents.storage.settings import Config, read_config


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_configs_as_people_save_them(tmp_path, encoding):
    text = (
        "# Mine\r\ngame: Alaska\r\nlearning_rate: 3e-4\r\nsteps: 1e6\r\nvalidate_every: 1_000\r\n"
    )
    (tmp_path / "mine.yaml").write_bytes(text.encode(encoding))
    expected = Config(game="alaska", learning_rate=0.0003, steps=10**6, validate_every=1000)
    assert read_config(tmp_path / "mine.yaml") == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("gamma: 0.9\ngamma: 0.8", "line 2: duplicate key 'gamma'"),
        ("gamma: .nan", "gamma must be a finite number"),
        ("gamma: nan", "gamma must be a finite number"),
        ("gamma: 2", "gamma must be from 0 to 1"),
        ("learning_rat: 1", "did you mean 'learning_rate'"),
        ("policy: move", "did you mean 'moves'"),
        ("steps: 1.5", "steps must be a whole number"),
        ("steps: 1e99999", "steps must be"),
        ("steps:", "never end"),
        ("envs: [1, 2]", "single value"),
        ("format: 99", "newer"),
        ("device: cuda:99", "no such GPU"),
        ("game: [", "not valid YAML"),
        ("", "no settings"),
    ],
)
def test_a_wrong_config_is_named_before_a_run_begins(yukon, text, cause):
    Path("mine.yaml").write_text(text)
    assert cause in yukon.error("train --config mine.yaml")
    assert not Path("runs").exists()


def test_every_recipe_reads_and_every_setting_is_documented():
    assert {read_config(path).game for path in (ROOT / "configs").rglob("*.yaml")} == set(GAMES)
    manual = (ROOT / "docs" / "training.md").read_text()
    assert [name for name in vars(Config()) if f"`{name}`" not in manual] == []
