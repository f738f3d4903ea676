"""A small network that learns the moves of the tree search in tree_search.py.

Add --tiny for a quick look.
"""

import sys

import numpy as np
import torch
from tree_search import GAME, Array, TreeSearch

import yukon_agents as agents
from yukon_agents.policies import MoveScoringModule
from yukon_env import PositionBatch
from yukon_env.encodings import move_features

GAMES, UPDATES, DEALS = (4, 10, 10) if "--tiny" in sys.argv else (500, 3_000, 1_000)
teacher, student = TreeSearch(), MoveScoringModule()


def logits_of(features: Array, actions: Array) -> torch.Tensor:
    offered = np.where(features[..., 0], actions, -1)
    logits: torch.Tensor = student(torch.tensor(features).float(), torch.tensor(offered))[0]
    return logits


# These are the true games, so the teacher is shown only their observations and masks.
batch, games = PositionBatch.deal(GAME, range(GAMES)), np.arange(GAMES)
steps: list[tuple[Array, ...]] = []
teacher.reset(GAMES, 0)
while len(batch) and len(steps) < 300:
    moves = teacher.act(batch.observations(), batch.action_masks(), games)
    steps.append((*move_features(batch), moves))
    batch.play(moves)
    batch, games = batch[moves != 416], games[moves != 416]
features, actions, targets = map(np.concatenate, zip(*steps, strict=True))

optimizer = torch.optim.Adam(student.parameters(), 3e-3)
for picks in np.random.default_rng(0).integers(len(targets), size=(UPDATES, 256)):
    logits = logits_of(features[picks], actions[picks])
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(logits, torch.tensor(targets[picks])).backward()  # type: ignore[no-untyped-call]
    optimizer.step()


def distilled(observation: Array, mask: Array) -> int:
    return int(logits_of(*move_features(GAME, observation[None], mask[None])).argmax())


print(agents.evaluate([distilled, "greedy"], game=GAME, deals="validation", count=DEALS))
