"""A text player's speed with eight calls at once, over one: python benchmarks/concurrency.py

It plays Russian, whose games are short. One game's calls cannot overlap, so a game that wanders to
the step limit would set the time by itself.
"""

import time

import yukon_agents as agents


def waiting(prompt: str) -> str:
    time.sleep(0.02)
    return prompt.partition("Legal moves: ")[2][:4]


def seconds(concurrency: int, count: int) -> float:
    started = time.perf_counter()
    agents.evaluate(agents.TextPlayer(waiting, concurrency), deals=f"0:{count}")
    return time.perf_counter() - started


if __name__ == "__main__":
    seconds(1, 1)
    one, eight = seconds(1, 100), seconds(8, 100)
    print(f"100 games: {one:.1f} s with one call, {eight:.1f} s with eight: {one / eight:.1f}")
