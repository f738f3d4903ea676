"""What taking the luck out is worth, and whether its intervals hold: python benchmarks/luck.py

Each player's games on sealed deals are a population, from which samples of each size are drawn.
"""

import numpy as np

from yukon_agents.evaluation.bulk import run_job
from yukon_agents.evaluation.job import Job
from yukon_agents.evaluation.luck import LuckPlan
from yukon_agents.evaluation.statistics import (
    adjusted_interval,
    around_mean,
    chance_of_such_luck,
    without_luck,
)
from yukon_agents.evaluation.verification import TOO_LUCKY
from yukon_agents.evaluation.workers import Workers
from yukon_agents.players.loading import FAIR_PLAYERS, PlayerFinder
from yukon_env.compiled import Array
from yukon_env.deal_lists import deal_list
from yukon_env.engine import GAMES, End, rules_of

SIZES, SAMPLES = (1, 3, 5, 10, 20, 30, 50, 100, 300, 1000), 4000
DEALS = {"ppo": 5000, "planner": 500, "search": 1000}
Games = tuple[Array, Array]


def games_of(game: str, player: str) -> Games:
    rules, count = rules_of(game), DEALS.get(player, 2000) * (4 if game == "russian" else 1)
    name = f"{player}-0.2" if player in ("ppo", "planner") else player
    job = Job(rules, 1, [PlayerFinder(rules).find(name)], luck=[LuckPlan()])
    outcomes = run_job(job, deal_list("sealed:luck", count), Workers())
    return outcomes.ends[0] == End.WON, outcomes.luck[0].astype(np.float64)


def simulate(games: Games, rival: Games, size: int) -> tuple[float, float, float]:
    """How often the rate's interval and the difference's hold the truth, and `verify` objects."""
    rng, shared, counts = (
        np.random.default_rng(size),
        min(len(games[0]), len(rival[0])),
        np.zeros(3),
    )
    won, luck = games[0], games[1] - games[1].mean()
    pair = [
        (results[:shared], own[:shared] - own[:shared].mean()) for results, own in (games, rival)
    ]
    lead = pair[0][0].mean() - pair[1][0].mean()
    for _ in range(SAMPLES):
        some, both = rng.integers(len(won), size=size), rng.integers(shared, size=size)
        low, high = adjusted_interval(won[some], without_luck(won[some], luck[some]))
        ours, theirs = (without_luck(results[both], own[both]) for results, own in pair)
        behind, ahead = around_mean(ours - theirs)[0]
        is_flagged = chance_of_such_luck(luck[some]) < TOO_LUCKY
        counts += low <= won.mean() <= high, behind <= lead <= ahead, is_flagged
    covered, paired, flagged = counts / SAMPLES
    return covered, paired, flagged


def main() -> None:
    print("game, player, deals, wins, mean luck, variance cut by; worst cover, paired, flagged")
    for game in GAMES:
        played = {player: games_of(game, player) for player in FAIR_PLAYERS}
        for player, (won, luck) in played.items():
            rival = played["ppo-graph" if player == "ppo" else "ppo"]
            covered, paired, flagged = np.transpose(
                [simulate((won, luck), rival, n) for n in SIZES]
            )
            cut = won.var() / without_luck(won, luck).var() if won.any() else 1
            spread = 1.96 * luck.std() / len(luck) ** 0.5
            print(
                f"{game}, {player}, {len(won)}, {won.sum()}, {luck.mean():+.4f} ± {spread:.4f},",
                f"{cut:.2f}; {covered.min():.1%} at {SIZES[covered.argmin()]},",
                f"{paired.min():.1%} at {SIZES[paired.argmin()]}, {flagged.max():.2%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
