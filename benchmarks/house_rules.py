"""Our players under each single house rule: python benchmarks/house_rules.py FOLDER [GAME ...]

FOLDER keeps the rows, so that running it again carries on. It prints a table for each game.
"""

import sys
from itertools import pairwise
from pathlib import Path

from rates import Rate, ceiling, rate, row

import yukon_agents as agents
from yukon_agents.evaluation.statistics import paired
from yukon_env.compiled import Array
from yukon_env.engine import GAMES, HouseRules, rules_of

PLAYERS = ("greedy", "ppo", "planner")
DEALS = 400
# Lost deals are not played, so Russian gets enough for about 400 winnable ones.
RUSSIAN_DEALS_BY_FACE_DOWN = (400, 400, 500, 800, 2000, 4000, 6000)
RUSSIAN_DEALS_WITH_ANY_CARD = 10_000


def single_rules(game: str) -> list[HouseRules]:
    return [
        {"empty_column": "any"},
        {"foundation_returns": not rules_of(game).foundation_returns},
        *(HouseRules(face_down=count) for count in reversed(range(6))),
    ]


def name_of(house: HouseRules) -> str:
    [(option, value)] = house.items()
    return f"{option}={value}"


def deals_under(game: str, house: HouseRules) -> int:
    if game != "russian":
        return DEALS
    if "empty_column" in house:
        return RUSSIAN_DEALS_WITH_ANY_CARD
    return RUSSIAN_DEALS_BY_FACE_DOWN[rules_of(game, **house).face_down]


def played(folder: Path, game: str, house: HouseRules) -> agents.Report:
    out, count = folder / f"{game}-{name_of(house)}.jsonl", deals_under(game, house)
    return agents.evaluate(PLAYERS, game=game, count=count, winnable_only=True, out=out, **house)


def rates_of(report: agents.Report) -> dict[str, Rate]:
    return {name: rate(won) for name, won in report.won.items()} | {
        "ceiling": ceiling(report.verdicts)
    }


def lead(ours: Array, theirs: Array) -> str:
    low, high = paired(int((ours & ~theirs).sum()), int((theirs & ~ours).sum()), len(ours))
    return f"{100 * low:z.1f} to {100 * high:z.1f}"


def main(folder: Path, games: list[str]) -> None:
    for game in games or GAMES:
        print(f"\n{game}")
        for house in single_rules(game):
            report = played(folder, game, house)
            rates = (each.without_deals() for each in rates_of(report).values())
            leads = (lead(after, before) for before, after in pairwise(report.won.values()))
            row(f"`{name_of(house)}`", f"{len(report.deals):,}", *rates, *leads)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
