import io

import numpy as np
import pytest
from gymnasium.wrappers import RecordVideo
from helpers import ONE_COLUMN, make, make_vec

from yukon_env import Position
from yukon_env.engine import NAMES


def rendered(render_mode, text, mode="standard"):
    env = make("yukon", render_mode=render_mode, mode=mode)
    env.reset(options={"position": text})
    return env.render()


@pytest.mark.parametrize("render_mode", ["ansi", "rgb_array"])
@pytest.mark.parametrize(("mode", "shown"), [("standard", False), ("thoughtful", True)])
def test_face_down_cards_show_only_in_thoughtful_mode(render_mode, mode, shown):
    position = Position.deal("yukon", 1)
    first, second = (rendered(render_mode, str(p), mode) for p in (position, position.resample(0)))
    assert np.array_equal(first, second) != shown


def test_text_honours_no_color_and_an_ascii_terminal(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    assert "\x1b[31m A♥" in rendered("ansi", ONE_COLUMN)
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    text = rendered("ansi", ONE_COLUMN)
    assert text.isascii()
    assert "\x1b" not in text
    assert set(NAMES) <= set(text.split())


def test_every_card_of_the_longest_column_can_be_told_apart():
    picture = rendered("rgb_array", ONE_COLUMN)
    assert len({picture[28 + 12 * n : 40 + 12 * n, 20:70].tobytes() for n in range(52)}) == 52


def test_a_batch_renders_each_game():
    envs = make_vec("alaska", 2, render_mode="rgb_array")
    envs.reset(seed=[3, 4])
    assert np.array_equal(envs.render()[1], rendered("rgb_array", str(Position.deal("alaska", 4))))


def test_record_video(tmp_path):
    env = RecordVideo(make("yukon", render_mode="rgb_array"), str(tmp_path / "video"))
    env.reset(seed=0)
    for _ in range(3):
        env.step(env.get_wrapper_attr("action_masks")().argmax())
    env.close()
    [video] = (tmp_path / "video").glob("*.mp4")
    assert video.stat().st_size > 5000


@pytest.mark.filterwarnings("ignore:.*HumanRendering")
def test_human_mode_draws_a_window(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = make("yukon", render_mode="human")
    env.reset(seed=0)
    assert env.window.get_size() == (832, 768)
    env.close()
