"""Actor-critic in plain torch, on the features of each move. Add --tiny for a quick look."""

import sys
from pathlib import Path

import gymnasium as gym
import torch
from torch import nn

import yukon_agents as agents
from yukon_env.wrappers import VectorMoveFeatures

GAMES, ROLLOUT = 256, 8
UPDATES, LOG_EVERY = (4, 2) if "--tiny" in sys.argv else (1_000, 100)

envs = VectorMoveFeatures(
    gym.make_vec("AlaskaSolitaire-v1", GAMES, reward="progress", autoreset_mode="same_step")
)
torch.manual_seed(0)
network = nn.Sequential(nn.Linear(80, 64), nn.ReLU(), nn.Linear(64, 2))
optimizer = torch.optim.Adam(network.parameters(), 3e-3)


def evaluate(features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The log-probability of each row, and the value of each game."""
    offered = features[..., 0] == 1
    table = torch.full((*offered.shape, 2), -1e9)
    table[offered] = network(features[offered] / 4)
    policy = table[..., 0].log_softmax(-1)
    return policy, (policy.detach().exp() * table[..., 1]).sum(-1)


features, _ = envs.reset(seed=0)
lines, games, wins = ["steps,win_rate"], 0, 0
for update in range(1, UPDATES + 1):
    steps = []
    for _step in range(ROLLOUT):
        policy, values = evaluate(torch.tensor(features))
        rows = torch.multinomial(policy.exp(), 1)[:, 0]
        features, rewards, terminated, truncated, _ = envs.step(rows.numpy())
        ended = terminated | truncated
        steps.append(
            (policy[range(GAMES), rows], values, torch.tensor(rewards), torch.tensor(ended))
        )
        games, wins = games + ended.sum(), wins + (rewards >= 1).sum()
    returns, loss = evaluate(torch.tensor(features))[1].detach(), torch.zeros(())
    for log_chances, values, paid, over in reversed(steps):
        returns = paid + 0.995 * returns * ~over
        loss += ((returns - values).square() - (returns - values).detach() * log_chances).mean()
    optimizer.zero_grad()
    torch.autograd.backward(loss)
    optimizer.step()
    if update % LOG_EVERY == 0:
        print(f"After {update} updates it won {wins} of its last {games} training games")
        lines.append(f"{update * ROLLOUT * GAMES},{wins / max(games, 1)}")
        games = wins = 0

Path("torch_loop.csv").write_text("\n".join(lines))
agents.plot("torch_loop.csv", to="torch_loop.png")
