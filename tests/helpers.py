import json
import random
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

from yukon_env import Position
from yukon_env.engine.cards import NAMES
from yukon_env.engine.games import ENV_IDS

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
GAMES = ("russian", "alaska", "yukon")
MODES = ("standard", "thoughtful", "open")
YUKON = [sys.executable, "-c", "import sys, yukon_agents.cli as c; sys.exit(c.main())"]
ONE_COLUMN = " ".join(reversed(NAMES)) + " | -" * 6
ONE_MOVE_LEFT = "Foundations: KC KD KH QS | KS" + " | -" * 6


def make(game, **options):
    return gym.make(ENV_IDS[game], **options)


def make_vec(game, size, **options):
    return gym.make_vec(ENV_IDS[game], num_envs=size, **options)


def any_legal(masks, rng):
    return (masks * (1 + rng.random(masks.shape))).argmax(-1)


def wandered(game, deal, moves, mode="standard"):
    """A position some random moves into a deal."""
    position, rng = Position.deal(game, deal, mode), random.Random(deal)
    for _ in range(moves):
        if legal := position.legal_moves():
            position.play(rng.choice(legal))
    return position


def stuck_deal():
    return next(n for n in range(10_000) if not Position.deal("russian", n).legal_moves())


def seen(position, mode="standard"):
    env = make(position.game, mode=mode)
    observation, info = env.reset(options={"position": position.to_text()})
    return observation, info["action_mask"].astype(np.bool_)


def wins(game, text, moves):
    position = Position.from_text(game, text)
    for move in moves:
        position.play(move)
    return position.is_won


def rows_in(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def start(line, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*YUKON, *line.split()], **pipes, **options)


def wait_until(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.02)
