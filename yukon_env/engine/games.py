"""The three games and three modes, as data."""

import numpy as np

from yukon_env.engine.cards import CARDS, is_red
from yukon_env.errors import one_of

GAMES = ("russian", "alaska", "yukon")
RUSSIAN, ALASKA, YUKON = range(3)
ENV_IDS = {game: f"{game.title()}Solitaire-v0" for game in GAMES}

MODES = ("standard", "thoughtful", "open")
STANDARD, THOUGHTFUL, OPEN = range(3)


def game_number(game: object) -> int:
    return GAMES.index(one_of("game", game, GAMES))


def mode_number(mode: object) -> int:
    return MODES.index(one_of("mode", mode, MODES))


def _goes_on(game: int, card: int, parent: int) -> bool:
    rise = parent % 13 - card % 13
    if game == YUKON:
        return rise == 1 and is_red(card) != is_red(parent)
    return card // 13 == parent // 13 and (rise == 1 or (game == ALASKA and rise == -1))


_GOES_ON = np.array(
    [
        [[_goes_on(game, card, parent) for parent in range(CARDS)] for card in range(CARDS)]
        for game in range(len(GAMES))
    ]
)
_BITS = np.int64(1) << np.arange(CARDS, dtype=np.int64)

# Indexed [game, card]: the cards that it goes on, and the cards that go on it.
PARENTS = _GOES_ON @ _BITS
CHILDREN = _GOES_ON.transpose(0, 2, 1) @ _BITS
TAKES_BACK = np.array([game == ALASKA for game in range(len(GAMES))])
