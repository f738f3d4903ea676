import sys

import minari
import numpy as np
import pytest
from helpers import make, stuck_deal

import yukon_agents as agents
from yukon_env import Position, PositionBatch


def replays(env, position, observations, masks, actions, rewards):
    observation, info = env.reset(options={"position": position})
    for step, action in enumerate(actions):
        assert (observation == observations[step]).all()
        assert (info["action_mask"] == masks[step]).all()
        observation, reward, terminated, truncated, info = env.step(action)
        assert reward == rewards[step]
    assert terminated or truncated
    return observation, info["is_success"]


@pytest.mark.parametrize("agent", ["greedy", "solver"])
def test_an_npz_file_replays(yukon, agent):
    deals = f"--agent {agent} --deals 1000:1060,{stuck_deal()}"
    result = yukon.json(f"export {deals} --reward progress --to games.npz")
    with np.load("games.npz") as file:
        data = dict(file)
    assert len(data["lengths"]) == result["games"] == 61 - result["skipped"]
    names, cuts = ("observations", "masks", "actions", "rewards"), np.cumsum(data["lengths"])[:-1]
    games = zip(data["positions"], *(np.split(data[name], cuts) for name in names), strict=True)
    env = make(str(data["game"]), mode=str(data["mode"]), reward=str(data["reward"]))
    finals, won = zip(*(replays(env, *game) for game in games), strict=True)
    assert (np.array(finals) == data["final_observations"]).all()
    assert sum(won) == yukon.json(f"evaluate {deals}")["agents"][0]["wins"] > 0


def test_a_minari_dataset_replays(yukon, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    line = "export --game alaska --agent ppo --deals 0:5 --reward progress --minari alaska/ppo-v0"
    yukon.text(line)
    dataset = minari.load_dataset("alaska/ppo-v0")
    env, abouts = dataset.recover_environment(), dataset.storage.get_episode_metadata(range(5))
    for episode, about in zip(dataset.iterate_episodes(), abouts, strict=True):
        steps = (
            episode.observations,
            episode.infos["action_mask"],
            episode.actions,
            episode.rewards,
        )
        assert (
            replays(env, about["options"]["position"], *steps)[0] == episode.observations[-1]
        ).all()
    assert "already exists" in yukon.error(line)
    assert "not a Minari id" in yukon.error("export --deals 0 --minari ../up-v0")


@pytest.mark.parametrize(
    ("module", "line", "extra"),
    [
        ("minari", "export --agent greedy --deals 0 --minari mine-v0", "minari"),
        ("distributed", "solve --deals 0:9 --cluster 127.0.0.1:1", "cluster"),
    ],
)
def test_a_missing_extra_gives_the_install_command(yukon, monkeypatch, module, line, extra):
    monkeypatch.setitem(sys.modules, module, None)
    assert f'pip install ".[{extra}]"' in yukon.error(line)


def test_labels_give_the_true_position_and_the_winning_moves_at_each_step(
    yukon, tmp_path, monkeypatch
):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    line = "export --game alaska --agent solver --deals 0:2 --labels"
    yukon.text(f"{line} --to games.npz")
    with np.load("games.npz") as file:
        data = dict(file)
    batch, steps = (
        PositionBatch.from_observations("alaska", data["true_observations"]),
        np.arange(len(data["actions"])),
    )
    assert str(batch[0]) == data["positions"][0]
    assert data["winning_moves"][steps, data["actions"]].all()
    assert not data["winning_moves"][data["masks"] == 0].any()
    assert ((data["winning_moves"] == 0) & (data["masks"] == 1)).any()
    yukon.text(f"{line} --minari mine-v0")
    infos = minari.load_dataset("mine-v0")[0].infos
    assert (infos["winning_moves"][:-1] == data["winning_moves"][: data["lengths"][0]]).all()


def test_the_games_exported_are_those_that_were_played(yukon):
    start = Position.deal("alaska", 0, mode="open")
    agents.export("solver", game="alaska", deals=[start], to="games.npz")
    with np.load("games.npz") as data:
        assert data["masks"][np.arange(len(data["actions"])), data["actions"]].all()
        assert data["rewards"].sum() == 1
