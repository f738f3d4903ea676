from pathlib import Path

import pytest
from helpers import GAMES, stuck_deal, wandered

from yukon_env import Position
from yukon_env.solver import solve


def hint(yukon, game, text):
    Path("game.txt").write_text(text)
    return yukon.json(f"hint --game {game} --file game.txt")["moves"]


@pytest.mark.parametrize("game", GAMES)
def test_every_legal_move_is_ranked_from_what_is_seen(yukon, game):
    for deal in range(4):
        position = wandered(game, deal, deal)
        moves = hint(yukon, game, position.to_text())
        assert sorted(each["move"] for each in moves) == sorted(position.legal_moves())
        chances = [each["win_chance"] for each in moves]
        assert chances == sorted(chances, reverse=True)
        assert all(0 <= chance <= 1 for chance in chances)
        hidden = position.to_text(hide=True)
        for same in (position.resample(1).to_text(), hidden, hidden.replace("<??>", "??")):
            assert hint(yukon, game, same) == moves


def test_with_every_card_seen_the_hints_are_certain_and_win(yukon):
    position = Position.deal("alaska", 0)
    for move in solve(position).moves:
        if "<" in position.to_text():
            position.play(move)
    for _ in range(120):
        if position.is_won:
            break
        best = hint(yukon, "alaska", position.to_text())[0]
        assert best["win_chance"] == 1
        position.play(best["move"])
    assert position.is_won
    assert "no legal move" in yukon.text("hint --deals", stuck_deal())


def test_wrong_positions_are_refused(yukon):
    Path("game.txt").write_text(
        Position.deal("yukon", 0).to_text(hide=True).replace("<??> ", "", 1)
    )
    assert "20 cards are unknown, but 21 are not named" in yukon.error("hint --file game.txt")
    assert "one position" in yukon.error("hint --deals 0:2")
