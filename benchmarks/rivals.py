"""How well value networks tell rival leaves apart: python benchmarks/rivals.py [PLANNER ...]

Each is judged on the fixed set in data/rivals-alaska.jsonl, and compared with the first.
`--make COUNT` prints such a set, at about a second a turn.
"""

import json
import random
import re
import sys
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from yukon_agents import load_network, load_player
from yukon_agents.evaluation.play import play_deals
from yukon_agents.evaluation.statistics import around_mean
from yukon_agents.players.loading import LoadedPlayer
from yukon_agents.players.planning import LONGEST_PLAN, Lookahead, line_to, outcomes_of, values_of
from yukon_env import Position
from yukon_env.compiled import Array
from yukon_env.engine import CARDS, DECK, NAMES, End

GAME, LEAVES, LEAST_ROLLOUTS = "alaska", 4, 64
FACE_DOWN = re.compile("<(..)>")
RIVALS = Path(__file__).parent / "data" / f"rivals-{GAME}.jsonl"


class Turn(TypedDict):
    position: str
    lines: list[list[int]]  # the actions that lead to each leaf
    rollouts: int  # of each leaf, in each of two independent halves
    wins: list[list[int]]  # by half and leaf


def line_of(leaf: int, search: Lookahead) -> list[int]:
    line = np.empty(LONGEST_PLAN, np.int16)
    return [int(action) for action in line[: line_to(leaf, search.tree, line)]]


def after(position: Position, line: list[int]) -> Position:
    position = position.copy()
    for action in line:
        position.play(action)
    return position


def leaves_of(position: Position, lines: list[list[int]]) -> tuple[Array, int]:
    """The states that the lines lead to, and the cards that could turn there."""
    leaves = np.concatenate([after(position, line).known_state() for line in lines])
    [state] = position.known_state()
    return leaves, DECK & ~int(state["face_up"] | state["home"])


def shuffled(position: Position, seed: int) -> Position:
    """The lowest face-down card becomes the first that `resample` deals, and so on."""
    texts = position.to_text(), position.resample(seed).to_text()
    true, dealt = (FACE_DOWN.findall(text) for text in texts)
    names = dict(zip(sorted(true, key=NAMES.index), dealt, strict=True))
    return Position.from_text(GAME, FACE_DOWN.sub(lambda card: f"<{names[card[1]]}>", texts[0]))


def rolled_out(position: Position, lines: list[list[int]], policy: LoadedPlayer) -> Turn:
    """All leaves get the same shuffles. In each half, every unseen card turns equally often."""
    unseen = leaves_of(position, lines)[1]
    cards = np.flatnonzero(unseen >> np.arange(CARDS) & 1)
    rollouts = -(-LEAST_ROLLOUTS // len(cards)) * len(cards)
    starts = [
        outcomes_of(*leaves_of(shuffled(position, seed), lines), cards[[seed % len(cards)]])
        for seed in range(2 * rollouts)
    ]
    won = play_deals(policy, position.rules, np.concatenate(starts).ravel()).ends == End.WON
    wins = won.reshape(2, rollouts, len(lines)).sum(axis=1).tolist()
    return Turn(position=position.to_text(), lines=lines, rollouts=rollouts, wins=wins)


def made() -> Iterator[Turn]:
    """One random turn of each of the planner's games, if it gets there and has a choice."""
    search, policy = load_player("planner-0.2", GAME).lookahead(), load_player("ppo-0.2", GAME)
    for deal in count():
        position = Position.deal(GAME, f"validation:{deal}")
        wanted = random.Random(deal).randint(3, position.face_down)
        while (best := search.explore(position.known_state()[0])) and position.face_down > wanted:
            position = after(position, line_of(best, search))
        if best and len(leaves := search.shortlist()[:LEAVES]) > 1:
            yield rolled_out(position, [line_of(leaf, search) for leaf in leaves], policy)


def score(values: Array, turn: Turn) -> tuple[float, float]:
    """The squared error of the differences, and what the leaf valued highest gains on the mean.

    The two halves' noise is independent, so it drops out of the product of their errors.
    """
    rates = np.array(turn["wins"]) / turn["rollouts"]
    rates -= rates.mean(axis=1, keepdims=True)
    first, second = values - values.mean() - rates
    return first @ second / (len(values) - 1), rates[:, values.argmax()].mean()


def scores(name: str, turns: list[Turn]) -> Array:
    network: Any = load_network(name, GAME)
    guide, found = network.guide(), []
    for turn in turns:
        leaves = leaves_of(Position.from_text(GAME, turn["position"]), turn["lines"])
        found.append(score(values_of(outcomes_of(*leaves), guide).mean(axis=1), turn))
    return np.array(found)


def shown(values: Array) -> str:
    return "{:.2f} ({:.2f} to {:.2f})".format(values.mean(), *around_mean(values)[0])


def main(names: list[str]) -> None:
    turns = [json.loads(line) for line in RIVALS.read_text().splitlines()]
    spread = np.array([score(np.zeros(len(turn["lines"])), turn)[0] for turn in turns])
    print(f"{len(turns):,} turns. In points squared, the leaves' variance is {shown(1e4 * spread)}")
    found = {name: scores(name, turns) * [1e4, 100] for name in names}
    print("| Network | Squared error | Less the first's | Points a turn | Less the first's |")
    for name, own in found.items():
        (errors, gains), leads = own.T, (own - found[names[0]]).T
        more_error, more_gain = ("", "") if name == names[0] else map(shown, leads)
        print("|", " | ".join([name, shown(errors), more_error, shown(gains), more_gain]), "|")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--make"]:
        for each in islice(made(), int(sys.argv[2])):
            print(json.dumps(each, separators=(",", ":")), flush=True)
    else:
        main(sys.argv[1:] or ["planner"])
