from pathlib import Path

import pytest
from helpers import GAMES, ROOT

from yukon_agents.storage.recipes import read_settings
from yukon_agents.storage.settings import FIELDS, PPOSettings


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_configs_as_people_save_them(tmp_path, encoding):
    text = (
        "# Mine\r\ngame: Alaska\r\nlearning_rate: 3e-4\r\nsteps: 1e6\r\nvalidate_every: 1_000\r\n"
    )
    (tmp_path / "mine.yaml").write_bytes(text.encode(encoding))
    expected = PPOSettings(
        game="alaska", width=64, layers=2, learning_rate=0.0003, steps=10**6, validate_every=1000
    )
    assert read_settings(tmp_path / "mine.yaml") == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("gamma: 0.9\ngamma: 0.8", "line 2: duplicate key 'gamma'"),
        ("gamma: .nan", "gamma must be a finite number"),
        ("gamma: nan", "gamma must be a finite number"),
        ("gamma: 2", "gamma must be from 0 to 1"),
        ("learning_rat: 1", "did you mean 'learning_rate'"),
        ("n_steps: 8", "did you mean 'rollout'"),
        ("ent_coef: 0", "did you mean 'entropy'"),
        ("vf_coef: 1", "did you mean 'value_weight'"),
        ("n_epochs: 1", "did you mean 'epochs'"),
        ("validation_deals: 1,500", "validation_deals must be"),
        ("grid: {width: 32}", "must have a list of values"),
        ("grid: {widht: [32]}", "did you mean 'width'"),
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
    assert {read_settings(path).game for path in (ROOT / "configs").rglob("*.yaml")} == set(GAMES)
    manual = (ROOT / "docs" / "training.md").read_text()
    assert [name for name in FIELDS if f"`{name}`" not in manual] == []
