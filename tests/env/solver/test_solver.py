import random

import numpy as np
import pytest
from helpers import GAMES, MODES, ONE_COLUMN, every_house_rule, late_position, make, wandered, wins
from plain_rules import PlainGame

from yukon_env import InputError, Position
from yukon_env.compiled import Vector, kernel
from yukon_env.engine import NAMES, State, layout_states, numbered_states, relaxation, rules_of
from yukon_env.solver import RULES, VERDICTS, Verdict, solve, solve_states
from yukon_env.solver.deadlock import is_deadlocked
from yukon_env.text import one_line, parse_move, parse_position

WON, LOST, UNKNOWN = Verdict
every_game = pytest.mark.parametrize("game", GAMES)


@every_game
@pytest.mark.slow
def test_no_reference_verdict_is_contradicted(shared, game):
    lines = (shared / f"verdicts_{game}.tsv").read_text().splitlines()
    rows = [line.split("\t") for line in lines if "|" in line]
    starts = layout_states(rules_of(game), [parse_position(row[0]) for row in rows])
    ours = [VERDICTS[verdict] for verdict in solve_states(starts, 100_000).verdicts]
    assert ours.count("unknown") <= {"russian": 0, "alaska": 5, "yukon": 15}[game]
    for (position, theirs, _), verdict in zip(rows, ours, strict=True):
        assert {verdict, theirs} != {"won", "lost"}, position


@pytest.mark.slow
@every_game
def test_each_pruning_rule_agrees_with_unpruned_search(game):
    rng = random.Random(game)
    starts = layout_states(rules_of(game), [late_position(rng, 8, 26) for _ in range(6000)])
    plain = solve_states(starts, 20_000, without=["all"], with_moves=False).verdicts
    assert min((plain == WON).sum(), (plain == LOST).sum()) > 500
    assert (plain != UNKNOWN).sum() > 5500
    for without in ([], *(set(RULES) - {rule} for rule in RULES)):
        pruned = solve_states(starts, 20_000, without=without, with_moves=False).verdicts
        decided = (plain != UNKNOWN) & (pruned != UNKNOWN)
        assert decided.sum() > 5500
        assert np.array_equal(plain[decided], pruned[decided])


@pytest.mark.slow
@pytest.mark.parametrize(
    "rules",
    [rules_of("alaska"), rules_of("alaska", foundation_returns=False), rules_of("yukon")],
    ids=str,
)
@pytest.mark.parametrize("without", [[], ["deadlock", "safe_moves"]], ids=["pruned", "plain"])
def test_the_game_without_twins_agrees_with_the_real_one(rules, without, monkeypatch):
    # Small positions are otherwise decided before they get there.
    monkeypatch.setattr("yukon_env.solver.api._FIRST_LOOK", 1)
    rng = random.Random(str(rules))
    small = layout_states(rules, [late_position(rng, 6, 30) for _ in range(5000)])
    starts = np.concatenate([small, numbered_states(rules, range(150))]).astype(small.dtype)
    real = solve_states(starts, 20_000, without=["twins"], with_moves=False)
    relaxed = solve_states(starts, 20_000, without=without)
    decided = (real.verdicts != UNKNOWN) & (relaxed.verdicts != UNKNOWN)
    assert decided.sum() > 4900
    assert np.array_equal(real.verdicts[decided], relaxed.verdicts[decided])
    assert ((real.verdicts == LOST) & (real.states > 10)).sum() > 50


def test_twins_decide_a_deal_that_the_real_search_cannot():
    position = Position.deal("yukon", "validation:482")
    assert solve(position, 300_000, without=["twins"]).verdict == "unknown"
    assert solve(position, 300_000).verdict == "lost"


@pytest.mark.slow
@every_game
def test_verdicts_agree_with_a_plain_python_search(game):
    rng, verdicts = random.Random(1), []
    for _ in range(80 if game == "alaska" else 200):
        text = one_line(late_position(rng, 4, 10))
        verdicts.append(solve(Position.from_text(game, text)).verdict)
        assert verdicts[-1] == ("won" if PlainGame(game, text).can_be_won() else "lost")
    assert set(verdicts) == {"won", "lost"}


@every_game
@pytest.mark.parametrize("mode", MODES)
def test_solutions_play_in_the_default_environment(game, mode):
    env, solved = make(game, mode=mode, illegal="raise"), 0
    for deal in range(200 if game == "russian" else 25):
        verdict, _, moves = solve(Position.deal(game, deal, mode), 5000)
        if verdict == "won":
            env.reset(seed=deal)
            assert [env.step(parse_move(move))[1] for move in moves][-1] == 1
            assert len(moves) < 200
            solved += 1
    assert solved >= 8


@pytest.mark.slow
@every_game
def test_all_52_cards_in_one_column(game):
    verdict, _, moves = solve(Position.from_text(game, ONE_COLUMN))
    assert (verdict, len(moves)) == ("won", 52)
    assert wins(game, ONE_COLUMN, moves)
    backwards = " ".join(NAMES) + " | -" * 6
    verdict, _, moves = solve(Position.from_text(game, backwards))
    assert verdict == ("won" if PlainGame(game, backwards).can_be_won() else "lost")
    assert wins(game, backwards, moves) == (verdict == "won")


@pytest.mark.parametrize("limit", [1, 2, 40])
def test_a_limit_gives_unknown_and_never_lost(limit):
    assert solve(Position.from_text("yukon", ONE_COLUMN), limit) == ("unknown", limit, [])


@pytest.mark.parametrize("limit", [0, -5, 10**12, 1.5])
def test_an_absurd_limit_is_refused(limit):
    with pytest.raises(InputError, match="max_states"):
        solve(Position.deal("yukon", 0), limit)


@kernel
def both_deadlock_tests(states: Vector[State]) -> tuple[bool, bool]:
    return is_deadlocked(states[0]), relaxation.is_hopeless(states[0], 0)


@every_house_rule
@every_game
@pytest.mark.slow
def test_the_deadlock_rule_is_the_engines_relaxation(game, house):
    positions = (wandered(game, deal, deal % 40, **house) for deal in range(400))
    answers = {both_deadlock_tests(position.known_state()) for position in positions}
    assert answers == {(False, False), (True, True)}
