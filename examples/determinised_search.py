"""A fair search: guess the unseen cards, solve each guess, and vote.

Add --tiny for a quick look.
"""

import sys
import zlib

import numpy as np
from numpy.typing import NDArray

import yukon_agents as agents
from yukon_env import Position
from yukon_env.solver import solve

GAME = "russian"
GUESSES, DEALS = (2, 20) if "--tiny" in sys.argv else (8, 2_000)
WORTH = {"won": 1.0, "unknown": 0.5, "lost": 0.0}
PRIOR = agents.load_network("ppo", GAME)


def vote(observation: NDArray[np.uint8], mask: NDArray[np.bool_]) -> int:
    actions = np.flatnonzero(mask)
    if len(actions) == 1:
        return int(actions[0])
    # The prior is worth less than one vote, so it mostly breaks ties.
    scores = 0.9 * PRIOR.predict(observation, mask).probabilities[actions]
    # A seed from what is seen makes the games repeatable, and tells nothing about the deal.
    seed = zlib.crc32(observation.tobytes())
    for guess in range(GUESSES):
        world = Position.from_observation(GAME, observation, seed=seed + guess)
        for index, action in enumerate(actions.tolist()):
            world.play(action)
            scores[index] += WORTH[solve(world, max_states=300).verdict]
            world.undo()
    return int(actions[scores.argmax()])


print(
    agents.evaluate(
        [vote, "ppo", "greedy"], game=GAME, deals="test", count=DEALS, winnable_only=True
    )
)
