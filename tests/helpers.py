import contextlib
import functools
import json
import random
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import yukon_agents as agents
from yukon_agents.storage.checkpoint import load_checkpoint
from yukon_env import Position
from yukon_env.engine import ENV_IDS, NAMES, Layout

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures"
GAMES = ("russian", "alaska", "yukon")
MODES = ("standard", "thoughtful", "open")
YUKON = [sys.executable, "-c", "import sys, yukon_agents.cli as c; sys.exit(c.main())"]
ONE_COLUMN = " ".join(reversed(NAMES)) + " | -" * 6
ONE_MOVE_LEFT = "Foundations: KC KD KH QS | KS" + " | -" * 6


every_house_rule = pytest.mark.parametrize(
    "house",
    [
        {"empty_column": empty, "foundation_returns": returns}
        for empty in ("kings", "any")
        for returns in (False, True)
    ],
    ids=lambda house: "-".join(map(str, house.values())),
)


def make(game, **options):
    return gym.make(ENV_IDS[game], **{"info": "sparse", **options})


def make_vec(game, size, **options):
    return gym.make_vec(ENV_IDS[game], num_envs=size, **{"info": "sparse", **options})


def any_legal(masks, rng):
    return (masks * (1 + rng.random(masks.shape))).argmax(-1)


def wandered(game, deal, moves, mode="standard", **house_rules):
    """A position some random moves into a deal."""
    position, rng = Position.deal(game, deal, mode, **house_rules), random.Random(deal)
    for _ in range(moves):
        if legal := position.legal_moves():
            position.play(rng.choice(legal))
    return position


def late_position(rng, fewest, most, columns=None):
    """The highest cards of each suit, thrown into a few columns."""
    foundation = [13] * 4
    for _ in range(rng.randint(fewest, most)):
        foundation[rng.choice([suit for suit in range(4) if foundation[suit]])] -= 1
    cards = [card for card in range(len(NAMES)) if card % 13 >= foundation[card // 13]]
    rng.shuffle(cards)
    used, columns = columns or rng.randint(2, 7), [[] for _ in range(7)]
    for card in cards:
        columns[rng.randrange(used)].append(card)
    return Layout(columns, [rng.randrange(len(column) or 1) for column in columns], foundation)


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


@contextlib.contextmanager
def start(line, **options):
    """The command ends with the block, so a failing test never waits for it."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*YUKON, *line.split()], **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextlib.contextmanager
def dask_cluster():
    """The address of a scheduler on this machine, and its two workers' processes."""
    from distributed import Client

    def dask(*arguments):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", "scheduler.json"]
        return subprocess.Popen([*command, *local], stderr=subprocess.DEVNULL)

    servers = [dask("scheduler", "--port", "0")]
    servers += [dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
    try:
        with Client(scheduler_file="scheduler.json", timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, servers[1:]
    finally:
        for server in servers:
            server.kill()
            server.wait()


JOBS = ["solve --deals 0:20000", "evaluate --agent random --agent greedy --deals 0:8000"]


TINY = {
    "game": "alaska",
    "envs": 8,
    "batch_size": 64,
    "steps": 512,
    "validation_deals": 6,
    "closing": "none",
}


def train(**changes):
    return agents.train(**{**TINY, **changes})


def weights(run):
    return load_checkpoint(Path(run, "latest.safetensors")).about["sha256"]


@functools.cache
def _views(game, count, **house_rules):
    positions = [wandered(game, deal, deal % 20, **house_rules) for deal in range(count)]
    return [p.observation() for p in positions], [p.action_mask() for p in positions]


def some_views(game, count=64, **house_rules):
    """Observations and masks from up to 19 moves into some deals."""
    return tuple(map(np.array, _views(game, count, **house_rules)))
