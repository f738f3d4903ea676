"""One step of one game: the mask, repeats, the reward and the ending."""

from typing import Protocol

import numpy as np

from yukon_env.compiled.jit import Array, helper, inline, kernel
from yukon_env.compiled.streams import scramble
from yukon_env.encodings.observation import COUNTS, OBSERVATION_SIZE, observe, observe_card
from yukon_env.engine.cards import ACTIONS, FOUNDATION, GIVE_UP, MAX_MOVES
from yukon_env.engine.deals import deal, next_in_stream
from yukon_env.engine.games import THOUGHTFUL
from yukon_env.engine.moves import (
    is_irreversible,
    is_won,
    key_after,
    legal_moves,
    play,
    turns_a_card,
)
from yukon_env.engine.state import GROUND, State

STEP_LIMIT = 1000
ENDS = ("", "won", "stuck", "repetition", "step_limit")
PLAYING, WON, STUCK, REPETITION, OUT_OF_STEPS = range(5)
NEXT_STEP, SAME_STEP, NO_AUTORESET = range(3)

# Powers of two, so that the rewards of a cycle cancel exactly.
TURN_REWARD = 1 / 32
HOME_REWARD = 1 / 256


class Episode(Protocol):
    """One record of an `EPISODE` array: everything about a game but its position."""

    stream: int  # draws the deals that follow
    steps: int
    remembered: int  # how many earlier positions could still come again
    end: int
    move_count: int
    mode: int
    shaped: bool  # reward="progress"
    masks_repeats: bool
    moves: Array  # the actions in the mask
    seen: Array  # the observation, kept up to date move by move


EPISODE = np.dtype(
    [
        ("stream", np.int64),
        ("steps", np.int16),
        ("remembered", np.int16),
        ("end", np.int8),
        ("move_count", np.int8),
        ("mode", np.int8),
        ("shaped", np.bool_),
        ("masks_repeats", np.bool_),
        ("moves", np.int16, MAX_MOVES),
        ("seen", np.uint8, OBSERVATION_SIZE),
    ],
    align=True,
)


@inline
def _repeats(state: State, action: int, earlier: Array) -> bool:
    if is_irreversible(state, action):
        return False
    key = key_after(state, action)
    found = key == state.key
    for index in range(len(earlier)):
        found |= earlier[index] == key
    return bool(found)


@inline
def _offer_moves(state: State, episode: Episode, history: Array) -> int:
    """Fill in the mask's moves, and return the ending that the position has reached."""
    moves = episode.moves
    legal = count = legal_moves(state, moves)
    if episode.masks_repeats:
        count = 0
        for index in range(legal):
            moves[count] = moves[index]
            count += not _repeats(state, moves[index], history[: episode.remembered])
    end = PLAYING
    if is_won(state):
        end = WON
    elif count == 0:
        end = REPETITION if legal else STUCK
    elif episode.steps >= STEP_LIMIT:
        end = OUT_OF_STEPS
    if end != PLAYING:
        moves[0], count = GIVE_UP, 1
    episode.move_count = count
    return end


@helper
def _begin(state: State, episode: Episode, history: Array) -> None:
    episode.steps = episode.remembered = 0
    # A game with no opening move still needs one step in which to say that it has ended.
    episode.end = PLAYING
    _offer_moves(state, episode, history)
    observe(state, episode.mode == THOUGHTFUL, episode.seen)


@helper
def _begin_next_deal(state: State, episode: Episode, history: Array) -> None:
    episode.stream, number = next_in_stream(episode.stream)
    deal(state, state.game, episode.mode, number)
    _begin(state, episode, history)


@inline
def _is_offered(episode: Episode, action: int) -> bool:
    found = False
    for index in range(MAX_MOVES):
        found |= (episode.moves[index] == action) & (index < episode.move_count)
    return found


@inline
def _move(state: State, episode: Episode, history: Array, action: int) -> float:
    card, destination = action >> 3, action & 7
    source, uncovered = state.pile[card], state.below[card]
    turns = turns_a_card(state, card)
    if is_irreversible(state, action):
        episode.remembered = 0
    elif episode.masks_repeats:
        history[episode.remembered] = state.key
        episode.remembered += 1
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
def seed_streams(episodes: Array, games: Array, seed: int, streams: Array) -> None:
    """Give the listed games the seed's streams of these numbers, which are unrelated."""
    for index in range(len(games)):
        episodes[games[index]].stream = scramble(scramble(seed) ^ scramble(~streams[index]))


@kernel
def begin(states: Array, episodes: Array, histories: Array, games: Array, draw: bool) -> None:
    """Start the listed games: from their streams if `draw`, or else from their states."""
    for game in games:
        if draw:
            _begin_next_deal(states[game], episodes[game], histories[game])
        else:
            _begin(states[game], episodes[game], histories[game])


@kernel
def show(episodes: Array, observations: Array, masks: Array) -> None:
    for game in range(len(episodes)):
        _show(episodes[game], observations[game], masks[game])


@kernel
def first_refused(episodes: Array, actions: Array, autoreset: int, strict: bool) -> int:
    """The first game that must not be stepped with its action, or -1."""
    for game in range(len(episodes)):
        if not 0 <= actions[game] < ACTIONS:
            return game
        if strict or autoreset == NO_AUTORESET:
            episode = episodes[game]
            must_be_legal = strict if episode.end == PLAYING else autoreset == NO_AUTORESET
            if must_be_legal and not _is_offered(episode, actions[game]):
                return game
    return -1


@kernel
def step(
    states: Array,
    episodes: Array,
    histories: Array,
    autoreset: int,
    actions: Array,
    observations: Array,
    masks: Array,
    rewards: Array,
    ends: Array,
    illegal: Array,
    last_observations: Array,
    start: int,
    stop: int,
) -> None:
    """Step games `start` to `stop`. Only SAME_STEP writes to `last_observations`."""
    for game in range(start, stop):
        state, episode, history = states[game], episodes[game], histories[game]
        rewards[game], illegal[game] = 0.0, False
        if episode.end == PLAYING:
            rewards[game], illegal[game] = _step(state, episode, history, actions[game])
        elif autoreset == NEXT_STEP:
            _begin_next_deal(state, episode, history)
        ends[game] = episode.end
        if autoreset == SAME_STEP and episode.end != PLAYING:
            _show(episode, last_observations[game], masks[game])
            _begin_next_deal(state, episode, history)
        _show(episode, observations[game], masks[game])


@kernel
def step_alone(
    states: Array, episodes: Array, histories: Array, action: int, observation: Array, mask: Array
) -> tuple[float, bool, int]:
    """`step` for one game in progress, with fewer arrays to hand over."""
    reward, illegal = _step(states[0], episodes[0], histories[0], action)
    _show(episodes[0], observation, mask)
    return reward, illegal, episodes[0].end
