"""A text player's speed with eight calls at once, over one: python benchmarks/concurrency.py"""

import functools
import time

from timing import compare, seconds

import yukon_agents as agents


def waiting(prompt: str) -> str:
    time.sleep(0.02)
    return prompt.partition("Legal moves: ")[2][:4]


def spent(game: str, concurrency: int, count: int = 100) -> float:
    player = agents.TextPlayer(waiting, concurrency)
    return seconds(functools.partial(agents.evaluate, player, game=game, deals=f"0:{count}"))


if __name__ == "__main__":
    for game in ("russian", "alaska"):
        spent(game, 1, 1)
        compare(f"{game}, one call at a time over eight", spent(game, 1), spent(game, 8), "s")
