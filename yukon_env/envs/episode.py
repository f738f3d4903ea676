"""One step of one game: the mask, repeats, the reward and the ending."""

import functools
from collections.abc import Callable
from enum import IntEnum
from typing import Annotated, Protocol

import numpy as np

from yukon_env.compiled import (
    Array,
    Matrix,
    Vector,
    helper,
    inline,
    kernel,
    scramble,
    specialised,
)
from yukon_env.encodings import COUNTS, OBSERVATION_SIZE, observe, observe_card
from yukon_env.engine import (
    ACTIONS,
    FOUNDATION,
    GIVE_UP,
    GROUND,
    MAX_MOVES,
    STATE,
    USUAL_MOVES,
    State,
    card_of,
    destination_of,
    draw_deal,
    face_down_cards,
    is_won,
    legal_moves,
    next_in_stream,
    play,
    remember,
    turns_a_card,
    without_repeats,
)

STEP_LIMIT = 1000
# Powers of two, so that the rewards of a cycle cancel exactly.
TURN_REWARD = 1 / 32
HOME_REWARD = 1 / 256


class End(IntEnum):
    PLAYING = 0
    WON = 1
    STUCK = 2
    REPETITION = 3
    STEP_LIMIT = 4


ENDS = ("", *(end.name.lower() for end in End if end))


class Autoreset(IntEnum):
    NEXT_STEP = 0
    SAME_STEP = 1
    DISABLED = 2


class _Episode(Protocol):
    """One record of an `episode_type` array: everything about a game but its position."""

    stream: int  # draws the deals that follow
    deal: int  # its number; or if `laid_out`, its row of the pool's layouts, or GIVEN
    ended_deal: int  # the same for the last game that ended
    steps: int
    step_limit: int
    remembered: int  # how many earlier positions could still come again
    move_count: int
    end: int
    laid_out: bool
    ended_laid_out: bool
    face_down: int  # `Rules.face_down`
    thoughtful: bool
    shaped: bool  # reward="progress"
    masks_repeats: bool
    moves: Array  # the actions in the mask
    seen: Array  # the observation, kept up to date move by move


GIVEN = -1


@functools.cache
def episode_type(max_moves: int) -> np.dtype[np.void]:
    """Sized by the rules, so that the usual ones do not pay for the longest lists of moves."""
    wide = ("stream", "deal", "ended_deal", "steps", "step_limit")
    flags = ("laid_out", "ended_laid_out", "thoughtful", "shaped", "masks_repeats")
    return np.dtype(
        [
            *((name, np.int64) for name in wide),
            ("remembered", np.int32),
            ("move_count", np.int16),
            ("end", np.int8),
            ("face_down", np.int8),
            ("moves", np.int16, max_moves),
            ("seen", np.uint8, OBSERVATION_SIZE),
            *((name, np.bool_) for name in flags),
        ],
        align=True,
    )


Episode = Annotated[_Episode, episode_type(USUAL_MOVES), episode_type(MAX_MOVES)]


@inline
def _offer_moves(state: State, episode: Episode, history: Array) -> End:
    """Fill in the mask's moves, and return the ending that the position has reached."""
    moves = episode.moves
    legal = count = legal_moves(state, moves)
    if episode.masks_repeats:
        count = without_repeats(state, history[: episode.remembered], moves, legal)
    if count and not is_won(state):
        episode.move_count = count
        return End.STEP_LIMIT if episode.steps >= episode.step_limit else End.PLAYING
    moves[0], episode.move_count = GIVE_UP, 1
    return End.WON if is_won(state) else End.REPETITION if legal else End.STUCK


@helper
def _begin(state: State, episode: Episode, history: Array) -> None:
    episode.steps = episode.remembered = 0
    # A game with no opening move still needs one step in which to say that it has ended.
    episode.end = End.PLAYING
    _offer_moves(state, episode, history)
    observe(state, episode.thoughtful, episode.seen)


@helper
def _begin_next_deal(
    state: State, episode: Episode, history: Array, runs: Array, layouts: Array
) -> None:
    episode.stream, drawn = next_in_stream(episode.stream)
    episode.deal, episode.laid_out = draw_deal(
        state, state.rules, episode.face_down, drawn, runs, layouts
    )
    _begin(state, episode, history)


@inline
def _is_offered(episode: Episode, action: int) -> bool:
    found = False
    for index in range(len(episode.moves)):
        found |= (episode.moves[index] == action) & (index < episode.move_count)
    return found


@inline
def _move(state: State, episode: Episode, history: Array, action: int) -> float:
    card, destination = card_of(action), destination_of(action)
    source, uncovered = state.pile[card], state.below[card]
    turns = turns_a_card(state, card)
    if episode.masks_repeats:
        episode.remembered = remember(state, action, history, episode.remembered)
    play(state, action)

    seen = episode.seen
    moved = card if destination == FOUNDATION else state.top[destination]
    while moved != state.below[card] and moved < GROUND:
        observe_card(state, moved, True, seen)
        moved = state.below[moved]
    if turns:
        observe_card(state, uncovered, True, seen)
        seen[COUNTS + source] = state.face_down[source]

    homeward = (destination == FOUNDATION) - (source == FOUNDATION)
    shaping = TURN_REWARD * turns + HOME_REWARD * homeward
    return float(is_won(state) + shaping * episode.shaped)


@inline
def _step(state: State, episode: Episode, history: Array, action: int) -> tuple[float, bool]:
    """Returns the reward, and whether the action was illegal."""
    legal = _is_offered(episode, action)
    reward = _move(state, episode, history, action) if legal and action != GIVE_UP else 0.0
    episode.steps += 1
    episode.end = _offer_moves(state, episode, history)
    if episode.end != End.PLAYING:
        episode.ended_deal, episode.ended_laid_out = episode.deal, episode.laid_out
    return reward, not legal


@inline
def _show(episode: Episode, observation: Array, mask: Array) -> None:
    seen = episode.seen
    for index in range(OBSERVATION_SIZE):
        observation[index] = seen[index]
    for action in range(ACTIONS):
        mask[action] = 0
    for index in range(episode.move_count):
        mask[episode.moves[index]] = 1


@kernel
def seed_streams(
    episodes: Vector[Episode], games: Vector[np.int64], seed: int, streams: Vector[np.int64]
) -> None:
    """Give the listed games the seed's streams of these numbers, which are unrelated."""
    for index in range(len(games)):
        episodes[games[index]].stream = scramble(scramble(seed) ^ scramble(~streams[index]))


@kernel
def begin_given(
    states: Vector[State],
    episodes: Vector[Episode],
    histories: Matrix[np.int64],
    games: Vector[np.int64],
) -> None:
    """Start the listed games from their states."""
    for game in games:
        _begin(states[game], episodes[game], histories[game])


@kernel
def begin_drawn(
    states: Vector[State],
    episodes: Vector[Episode],
    histories: Matrix[np.int64],
    runs: Matrix[np.int64],
    layouts: Matrix[np.int8],
    games: Vector[np.int64],
) -> None:
    """Start the listed games on the next deals of their streams."""
    for game in games:
        _begin_next_deal(states[game], episodes[game], histories[game], runs, layouts)


@kernel
def show(episodes: Vector[Episode], observations: Matrix[np.uint8], masks: Matrix[np.int8]) -> None:
    for game in range(len(episodes)):
        _show(episodes[game], observations[game], masks[game])


@kernel
def list_moves(
    states: Vector[State],
    episodes: Vector[Episode],
    unseen: Vector[np.int64],
    offered: Matrix[np.int16],
) -> None:
    """Fill in these two arrays of a `Views`."""
    for game in range(len(episodes)):
        episode = episodes[game]
        unseen[game] = 0 if episode.thoughtful else face_down_cards(states[game])
        for index in range(len(episode.moves)):
            offered[game, index] = episode.moves[index] if index < episode.move_count else GIVE_UP


@kernel
def first_refused(
    episodes: Vector[Episode], actions: Vector[np.int64], autoreset: int, strict: bool
) -> int:
    """The first game that must not be stepped with its action, or -1."""
    for game in range(len(episodes)):
        action = actions[game]
        if not 0 <= action < ACTIONS:
            return game
        if strict or autoreset == Autoreset.DISABLED:
            episode = episodes[game]
            must_be_offered = strict
            if episode.end != End.PLAYING:
                must_be_offered = autoreset == Autoreset.DISABLED and action != GIVE_UP
            if must_be_offered and not _is_offered(episode, action):
                return game
    return -1


@kernel
def step(
    states: Vector[State],
    episodes: Vector[Episode],
    histories: Matrix[np.int64],
    runs: Matrix[np.int64],
    layouts: Matrix[np.int8],
    last_masks: Matrix[np.int8],
    autoreset: int,
    actions: Vector[np.int64],
    observations: Matrix[np.uint8],
    masks: Matrix[np.int8],
    rewards: Vector[np.float64],
    ends: Vector[np.int8],
    illegal: Vector[np.bool_],
    last_observations: Matrix[np.uint8],
    start: int,
    stop: int,
) -> None:
    """Step games `start` to `stop`.

    Only SAME_STEP writes to `last_observations`, and at a truncation to `last_masks`.
    """
    for game in range(start, stop):
        state, episode, history = states[game], episodes[game], histories[game]
        rewards[game], illegal[game] = 0.0, False
        if episode.end == End.PLAYING:
            rewards[game], illegal[game] = _step(state, episode, history, actions[game])
        elif autoreset == Autoreset.NEXT_STEP:
            _begin_next_deal(state, episode, history, runs, layouts)
        ends[game] = episode.end
        if autoreset == Autoreset.SAME_STEP and episode.end != End.PLAYING:
            mask = last_masks[game] if episode.end == End.STEP_LIMIT else masks[game]
            _show(episode, last_observations[game], mask)
            _begin_next_deal(state, episode, history, runs, layouts)
        _show(episode, observations[game], masks[game])


@kernel
def begin_alone(
    states: Vector[State],
    episodes: Vector[Episode],
    histories: Matrix[np.int64],
    runs: Matrix[np.int64],
    layouts: Matrix[np.int8],
    observation: Vector[np.uint8],
    mask: Vector[np.int8],
) -> None:
    """`begin_drawn` and `show` for one game, in one call."""
    _begin_next_deal(states[0], episodes[0], histories[0], runs, layouts)
    _show(episodes[0], observation, mask)


@kernel
def step_alone(
    states: Vector[State],
    episodes: Vector[Episode],
    histories: Matrix[np.int64],
    action: int,
    observation: Vector[np.uint8],
    mask: Vector[np.int8],
) -> tuple[float, bool, int]:
    """`step` for one game in progress, with fewer arrays to hand over."""
    reward, illegal = _step(states[0], episodes[0], histories[0], action)
    _show(episodes[0], observation, mask)
    return reward, illegal, episodes[0].end


@functools.cache
def lone_stepper(max_moves: int) -> Callable[..., tuple[float, bool, int]]:
    """`step_alone`, without the tenth of a step that goes on telling its arguments' types."""
    game = np.empty(1, STATE), np.empty(1, episode_type(max_moves)), np.empty((1, 1), np.int64)
    return specialised(step_alone, *game, 0, np.empty(1, np.uint8), np.empty(1, np.int8))
