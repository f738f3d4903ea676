"""What each move of a game cost on what could be seen, and how lucky each turned card was."""

from collections.abc import Sequence
from typing import NamedTuple

from yukon_agents.analysis.hints import VERDICT_CHANCES, Adviser
from yukon_agents.evaluation.luck import turns_of
from yukon_agents.evaluation.play import Played
from yukon_agents.players.planner import DEFAULT_EFFORT
from yukon_agents.players.recorded import Game
from yukon_env.engine import NAMES
from yukon_env.position import Position
from yukon_env.text import parse_move

# A mistake gives up this share of the chance of winning, and at least this much of it.
_MISTAKEN_SHARE, _LEAST_MISTAKE = 0.15, 0.01


class ReviewedMove(NamedTuple):
    move: str
    chance: float  # of winning before the move, with the best play
    best: str
    cost: float  # the chance after `best`, less that after `move`
    is_mistake: bool
    turned: str | None = None
    luck: float | None = None


def _reviewed(move: str, chance: float, best: str, after: float) -> ReviewedMove:
    cost = max(chance - after, 0.0)
    is_mistake = cost >= max(_MISTAKEN_SHARE * chance, _LEAST_MISTAKE)
    return ReviewedMove(move, chance, best if cost else move, cost, is_mistake)


def review_moves(
    positions: Sequence[Position],
    moves: Sequence[str],
    verdicts: Sequence[str],
    keeping: str | None,
) -> list[ReviewedMove]:
    """Where the player could know every card, the solver's `verdicts` stand in for the planner."""
    rules, reviewed = positions[0].rules, []
    adviser, chances = Adviser(rules, DEFAULT_EFFORT), dict[int, dict[str, float]]()
    for index, (position, move) in enumerate(zip(positions, moves, strict=False)):
        if rules.thoughtful or position.face_down <= 1:
            before, after = (VERDICT_CHANCES[verdict] for verdict in verdicts[index : index + 2])
            is_proved = (before, after) == (1, 0)
            reviewed.append(_reviewed(move, before, keeping or move, 0 if is_proved else before))
            continue
        if position.key not in chances:
            chances[position.key] = adviser.chances(position)
        best, chance = next(iter(chances[position.key].items()))
        reviewed.append(_reviewed(move, chance, best, chances[position.key][move]))
    if rules.mode == "standard":
        lines = Played.of([Game.of("abandoned", map(parse_move, moves))]).lines
        _, indexes, lucks = turns_of(rules, positions[0].known_state(), lines)
        for index, luck in zip(indexes.tolist(), lucks.tolist(), strict=True):
            card = positions[index].known_state()["below"][0, parse_move(moves[index]) // 8]
            reviewed[index] = reviewed[index]._replace(turned=NAMES[card], luck=luck)
    return reviewed


def _points(chance: float) -> str:
    return f"{100 * chance:.{int(chance < 0.095)}f} points"


def review_sentences(review: Sequence[ReviewedMove], losing_move: int | None) -> str:
    sentences, mistakes = [], [n for n, move in enumerate(review, start=1) if move.is_mistake]
    if losing_move and losing_move not in mistakes:
        sentences.append(
            f"On what could be seen, move {losing_move} was a sound guess that failed."
        )
    elif losing_move:
        losing = review[losing_move - 1]
        sentences.append(
            f"Move {losing_move} was a mistake even on what could be seen: {losing.best} was "
            f"better by {_points(losing.cost)}."
        )
    if mistakes and (worst := max(mistakes, key=lambda n: review[n - 1].cost)) != losing_move:
        move = review[worst - 1]
        sentences.append(
            f"The dearest mistake was move {worst}, {move.move}: {move.best} was better by "
            f"{_points(move.cost)}."
        )
    elif review and not mistakes:
        sentences.append("The planner finds no mistake.")
    if lucks := [move.luck for move in review if move.luck is not None]:
        kind = "good" if sum(lucks) >= 0 else "bad"
        sentences.append(f"The turned cards brought {_points(abs(sum(lucks)))} of {kind} luck.")
    return " ".join(sentences)
