"""One step of one episode: the reward, the ending, and the deal that follows."""

from enum import IntEnum
from typing import Annotated, NamedTuple, Protocol

import numpy as np

from yukon_env.compiled import Matrix, Vector, bit_count, helper, inline, kernel, per_row, scramble
from yukon_env.encodings import observe, show
from yukon_env.engine import (
    ACTIONS,
    DECK,
    GIVE_UP,
    End,
    Games,
    Pool,
    copy_game,
    draw_deal,
    face_down_cards,
    is_offered,
    next_in_stream,
    review,
    try_move,
)

STEP_LIMIT = 1000
# Powers of two, so that the rewards of a cycle cancel exactly.
TURN_REWARD = 1 / 32
HOME_REWARD = 1 / 256
GIVEN = -1


class Autoreset(IntEnum):
    NEXT_STEP = 0
    SAME_STEP = 1
    DISABLED = 2


class Terms(NamedTuple):
    """What is the same for all the episodes of a batch."""

    rules: int  # `Rules.code`
    face_down: int
    thoughtful: int
    shaped: int  # reward="progress"
    masks_repeats: int
    step_limit: int
    autoreset: int


class _Episode(Protocol):
    """One record of an `EPISODE` array."""

    stream: int  # draws the deals that follow
    deal: int  # its number; or if `laid_out`, its row of the pool's layouts, or GIVEN
    ended_deal: int  # the same for the last game that ended
    steps: int
    end: int
    laid_out: bool
    ended_laid_out: bool


EPISODE = np.dtype(
    [
        *((name, np.int64) for name in ("stream", "deal", "ended_deal", "steps")),
        ("end", np.int8),
        ("laid_out", np.bool_),
        ("ended_laid_out", np.bool_),
    ],
    align=True,
)
Episode = Annotated[_Episode, EPISODE]


class Step(NamedTuple):
    """What the NumPy environments get of a step."""

    observations: Matrix[np.uint8]
    masks: Matrix[np.int8]
    rewards: Vector[np.float64]
    ends: Vector[np.int8]  # of `End`
    illegal: Vector[np.bool_]
    last_observations: Matrix[np.uint8]  # with same-step autoreset, of each game that has ended


class Outcome(NamedTuple):
    """What `TensorEnv` gets of a step."""

    rewards: Vector[np.float32]
    terminated: Vector[np.bool_]
    truncated: Vector[np.bool_]
    won: Vector[np.bool_]
    illegal: Vector[np.bool_]


@inline
def _begin(games: Games, game: int, episode: Episode, terms: Terms) -> None:
    episode.steps = games.notes[game].remembered = 0
    # A game with no opening move still needs one step in which to say that it has ended.
    episode.end = End.PLAYING
    review(games, game, terms.thoughtful, terms.masks_repeats)


@helper
def _begin_next_deal(games: Games, game: int, episode: Episode, terms: Terms, pool: Pool) -> None:
    episode.stream, drawn = next_in_stream(episode.stream)
    episode.deal, episode.laid_out = draw_deal(
        games.states[game], terms.rules, terms.face_down, drawn, pool
    )
    _begin(games, game, episode, terms)


@inline
def _act(
    games: Games, game: int, episode: Episode, terms: Terms, action: int
) -> tuple[float, bool]:
    """Returns the reward, and whether the action was illegal."""
    state = games.states[game]
    face_down, home = face_down_cards(state), state.home
    is_taken = try_move(games, game, action, terms.masks_repeats, False)
    turns, homeward = face_down != face_down_cards(state), bit_count(state.home) - bit_count(home)
    shaping = TURN_REWARD * turns + HOME_REWARD * homeward
    episode.steps += 1
    episode.end = games.notes[game].end
    if episode.end == End.PLAYING and episode.steps >= terms.step_limit:
        episode.end = End.STEP_LIMIT
    if episode.end != End.PLAYING:
        episode.ended_deal, episode.ended_laid_out = episode.deal, episode.laid_out
    return ((state.home == DECK) & (home != DECK)) + shaping * terms.shaped, not is_taken


@inline
def _step(
    games: Games, game: int, episode: Episode, terms: Terms, pool: Pool, last: Games, action: int
) -> tuple[float, bool, int]:
    """Returns the reward, whether the action was illegal, and the `End`.

    Same-step autoreset leaves a copy of a game that has ended in `last`.
    """
    reward, illegal, was_over = 0.0, False, episode.end != End.PLAYING
    if not was_over:
        reward, illegal = _act(games, game, episode, terms, action)
    end = episode.end
    if end != End.PLAYING and terms.autoreset != Autoreset.DISABLED:
        if terms.autoreset == Autoreset.SAME_STEP:
            copy_game(games, game, last, game)
        if was_over or terms.autoreset == Autoreset.SAME_STEP:
            _begin_next_deal(games, game, episode, terms, pool)
    return reward, illegal, episode.end if was_over else end


@per_row
def seed_streams(
    index: int, episodes: Vector[Episode], listed: Vector[np.int64], seed: int, numbered: int
) -> None:
    """Give each listed game the seed's stream 0, or if `numbered`, one of its own."""
    game = listed[index]
    episodes[game].stream = scramble(scramble(seed) ^ scramble(~((game + 1) * numbered)))


@per_row
def begin_given(
    index: int, games: Games, episodes: Vector[Episode], terms: Terms, listed: Vector[np.int64]
) -> None:
    """Start the listed games from their states."""
    _begin(games, listed[index], episodes[listed[index]], terms)


@per_row
def begin_drawn(
    index: int,
    games: Games,
    episodes: Vector[Episode],
    terms: Terms,
    pool: Pool,
    listed: Vector[np.int64],
) -> None:
    """Start the listed games on the next deals of their streams."""
    _begin_next_deal(games, listed[index], episodes[listed[index]], terms, pool)


@per_row
def refuses(
    game: int,
    games: Games,
    episodes: Vector[Episode],
    actions: Vector[np.int64],
    autoreset: int,
    strict: int,
) -> bool:
    """Whether a game must not be stepped with its action."""
    action, must_be_offered = actions[game], strict != 0
    if (strict or autoreset == Autoreset.DISABLED) and episodes[game].end != End.PLAYING:
        must_be_offered = autoreset == Autoreset.DISABLED and action != GIVE_UP
    return not 0 <= action < ACTIONS or (must_be_offered and not is_offered(games, game, action))


@per_row
def step(
    game: int,
    games: Games,
    episodes: Vector[Episode],
    terms: Terms,
    pool: Pool,
    last: Games,
    actions: Vector[np.int64],
    out: Outcome,
) -> None:
    reward, illegal, end = _step(games, game, episodes[game], terms, pool, last, actions[game])
    out.rewards[game], out.illegal[game], out.won[game] = reward, illegal, end == End.WON
    out.truncated[game] = end == End.STEP_LIMIT
    out.terminated[game] = (end != End.PLAYING) & (end != End.STEP_LIMIT)


@per_row
def step_and_show(
    game: int,
    games: Games,
    episodes: Vector[Episode],
    terms: Terms,
    pool: Pool,
    last: Games,
    actions: Vector[np.int64],
    out: Step,
) -> None:
    out.rewards[game], out.illegal[game], out.ends[game] = _step(
        games, game, episodes[game], terms, pool, last, actions[game]
    )
    if terms.autoreset == Autoreset.SAME_STEP and out.ends[game] != End.PLAYING:
        observe(last.states[game], last.notes[game].unseen, out.last_observations[game], 0, 1)
    show(games, game, out.observations[game], out.masks[game], 0, 1)


@kernel
def begin_alone(
    games: Games,
    episodes: Vector[Episode],
    terms: Terms,
    pool: Pool,
    observation: Vector[np.uint8],
    mask: Vector[np.int8],
) -> None:
    """`begin_drawn` for a batch of one, and its observation and mask in the same call."""
    _begin_next_deal(games, 0, episodes[0], terms, pool)
    show(games, 0, observation, mask, 0, 1)


@kernel
def step_alone(
    games: Games,
    episodes: Vector[Episode],
    terms: Terms,
    action: int,
    observation: Vector[np.uint8],
    mask: Vector[np.int8],
) -> tuple[float, bool, int]:
    """`step_and_show` for one game in progress, with fewer arrays to hand over."""
    reward, illegal = _act(games, 0, episodes[0], terms, action)
    for each in range(ACTIONS):
        mask[each] = 0
    show(games, 0, observation, mask, 0, 1)
    return reward, illegal, episodes[0].end
