"""From users' observations and masks, once they are checked, back to games."""

from typing import Protocol, runtime_checkable

import numpy as np

from yukon_env.compiled import Array, Matrix, per_row
from yukon_env.encodings.observation import OBSERVATION_SIZE, rebuild
from yukon_env.engine import ACTIONS, CARDS, GIVE_UP, Games, Rules, key_after, offer
from yukon_env.errors import InputError, as_array


@runtime_checkable
class Batched(Protocol):
    """A `PositionBatch`."""

    rules: Rules
    games: Games


@per_row
def _read(
    game: int, observations: Matrix[np.uint8], masks: Matrix[np.bool_], rules: int, games: Games
) -> bool:
    """It stops at an observation or a mask that cannot be."""
    state, note = games.states[game], games.notes[game]
    moves, history = games.offered[game], games.histories[game]
    note.unseen = rebuild(observations[game], rules, state)
    if note.unseen < 0:
        return True
    offer(state, note, moves, history, int(len(masks) == 0))
    if not len(masks):
        return False
    mask, kept, marked = masks[game], 0, 0
    for action in moves[: note.count]:
        moves[kept] = action
        kept += mask[action]
        # A legal move that a mask leaves out leads to a position of the game's history.
        if note.remembered < len(history) and not mask[action] and action != GIVE_UP:
            history[note.remembered] = key_after(state, action)
            note.remembered += 1
    if not kept:
        moves[0] = GIVE_UP
    note.count = max(kept, 1)
    for action in range(ACTIONS):
        marked += mask[action]
    return marked != note.count or not mask[moves[0]]


def checked_observations(observations: object) -> Array:
    """Observations as a (games, 163) array of bytes."""
    array = as_array("an observation", observations)
    if array.ndim not in (1, 2) or array.shape[-1] != OBSERVATION_SIZE:
        raise InputError(f"an observation has shape ({OBSERVATION_SIZE},), not {array.shape}")
    if array.dtype != np.uint8 and not (
        array.dtype.kind in "iuf" and (array.round().clip(0, CARDS - 1) == array).all()
    ):
        raise InputError(f"an observation holds whole numbers from 0 to {CARDS - 1}")
    return np.require(array.reshape(-1, OBSERVATION_SIZE), np.uint8, ["C", "W"])


def checked_masks(masks: object, rows: int) -> Array:
    """Masks as a (rows, 417) array of booleans."""
    marks = as_array("a mask", masks)
    if marks.shape[-1:] != (ACTIONS,) or marks.size != rows * ACTIONS:
        raise InputError(f"{rows} masks of shape ({ACTIONS},) are needed, not {marks.shape}")
    if marks.dtype.kind not in "biuf":
        raise InputError(f"a mask holds booleans or numbers, not {marks.dtype}")
    return np.require(marks.reshape(rows, ACTIONS), np.bool_, ["C", "W"])


def read_games(rules: Rules, observations: object, masks: object = ..., room: int = 0) -> Games:
    """Games that look the same. With no masks they offer what a game that starts there would.

    With `room`, their histories hold the positions that the masks give away.
    """
    seen = checked_observations(observations)
    marks = np.empty((0, ACTIONS), np.bool_) if masks is ... else checked_masks(masks, len(seen))
    games = Games.empty(len(seen), rules.max_moves, room)
    if (row := _read(len(seen), seen, marks, rules.code, games)) < 0:
        return games
    if games.notes["unseen"][row] < 0:
        raise InputError(f"observation {row} does not describe a position")
    raise InputError(f"mask {row} is empty, or offers a move that these rules do not allow")


def given_games(rules: Rules, observations: object, masks: object) -> tuple[Games, bool]:
    """For a `PositionBatch`, or observations with their masks. Also whether it is a lone one."""
    if isinstance(observations, np.ndarray) or not isinstance(observations, Batched):
        return read_games(rules, observations, masks), np.ndim(observations) == 1  # type: ignore[arg-type]
    if observations.rules.code != rules.code:
        raise InputError(f"the batch holds positions of {observations.rules}, not of {rules}")
    if masks is not None:
        raise InputError("a PositionBatch has its own masks, so give none with it")
    return observations.games, False
