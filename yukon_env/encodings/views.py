"""Observations and masks, checked and turned into positions that kernels can work on."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from yukon_env.compiled import (
    Array,
    Matrix,
    Vector,
    inline,
    kernel,
    stack_array,
)
from yukon_env.encodings.observation import OBSERVATION_SIZE, checked_observations, observe, rebuild
from yukon_env.engine import (
    ACTIONS,
    GIVE_UP,
    MAX_MOVES,
    STATE,
    Rules,
    State,
    legal_moves,
    offer,
)
from yukon_env.errors import InputError, as_array


class Views(NamedTuple):
    """What a player knows of each of some games."""

    observations: Matrix[np.uint8]  # (games, 163)
    states: Vector[State]  # (games,) where the unseen cards lie in these means nothing
    unseen: Vector[np.int64]  # (games,) sets of cards
    offered: Matrix[
        np.int16
    ]  # (games, Rules.max_moves) the actions in each mask, padded with GIVE_UP

    def in_use(self) -> Array:
        """Which entries of `offered` are not padding."""
        in_use: Array = self.offered != GIVE_UP
        in_use[:, 0] = True
        return in_use

    def bounds(self) -> Array:
        """Where each game's moves begin in a list of them all, and then its length."""
        bounds = np.zeros(len(self.offered) + 1, np.int64)
        _count_each(self.offered, bounds)
        return bounds


@runtime_checkable
class Batched(Protocol):
    """A `PositionBatch`."""

    rules: Rules

    def as_views(self) -> Views: ...


@inline
def offered_count(offered: Array) -> int:
    """How many actions a row of `Views.offered` holds."""
    count = 1
    while offered[count] != GIVE_UP:
        count += 1
    return count


@kernel
def _count_each(offered: Matrix[np.int16], bounds: Vector[np.int64]) -> None:
    for game in range(len(offered)):
        bounds[game + 1] = bounds[game] + offered_count(offered[game])


@inline
def offer_opening_moves(state: State, offered: Array) -> None:
    """Fill in a row of `Views.offered` for a game that starts in the position."""
    offered[offer(state, stack_array(1, np.int64)[:0], offered) :] = GIVE_UP


@kernel
def _read_each(
    observations: Matrix[np.uint8],
    masks: Matrix[np.bool_],
    rules: int,
    states: Vector[State],
    unseen: Vector[np.int64],
    offered: Matrix[np.int16],
) -> tuple[int, bool]:
    """Returns the first bad row or -1, and whether its mask is at fault."""
    moves = stack_array(MAX_MOVES, np.int16)
    for row in range(len(observations)):
        state = states[row]
        unseen[row] = rebuild(observations[row], rules, state)
        if unseen[row] < 0:
            return row, False
        if not len(masks):
            offer_opening_moves(state, offered[row])
            continue
        count = marked = 0
        for action in moves[: legal_moves(state, moves)]:
            offered[row, count] = action
            count += masks[row, action]
        offered[row, count:] = GIVE_UP
        for action in range(ACTIONS):
            marked += masks[row, action]
        if marked != max(count, 1) or (count == 0 and not masks[row, GIVE_UP]):
            return row, True
    return -1, False


@kernel
def _observe_each(states: Vector[State], thoughtful: bool, observations: Matrix[np.uint8]) -> None:
    for row in range(len(states)):
        observe(states[row], thoughtful, observations[row])


def observed(states: Array, thoughtful: bool) -> Array:
    """Each state's observation."""
    observations = np.empty((len(states), OBSERVATION_SIZE), np.uint8)
    _observe_each(states, thoughtful, observations)
    return observations


def checked_masks(masks: object, rows: int) -> Array:
    """Masks as a (rows, 417) array of booleans."""
    marks = as_array("a mask", masks)
    if marks.shape[-1:] != (ACTIONS,) or marks.size != rows * ACTIONS:
        raise InputError(f"{rows} masks of shape ({ACTIONS},) are needed, not {marks.shape}")
    if marks.dtype.kind not in "biuf":
        raise InputError(f"a mask holds booleans or numbers, not {marks.dtype}")
    return np.require(marks.reshape(rows, ACTIONS), np.bool_, ["C", "W"])


def shown_views(rules: Rules, observations: object, masks: object) -> tuple[Views, bool]:
    """For a `PositionBatch`, or observations with their masks. Also whether it is a lone one."""
    if isinstance(observations, Batched):
        return read_views(rules, observations, ... if masks is None else masks), False
    return read_views(rules, observations, masks), np.ndim(observations) == 1  # type: ignore[arg-type]


def read_views(rules: Rules, observations: object, masks: object = ...) -> Views:
    """With no masks, the moves are those of a game that starts in each position."""
    if not isinstance(observations, np.ndarray) and isinstance(observations, Batched):
        if observations.rules.code != rules.code:
            raise InputError(f"the batch holds positions of {observations.rules}, not of {rules}")
        if masks is not ...:
            raise InputError("a PositionBatch has its own masks, so give none with it")
        return observations.as_views()
    seen = checked_observations(observations)
    rows = len(seen)
    marks = np.empty((0, ACTIONS), np.bool_) if masks is ... else checked_masks(masks, rows)
    views = Views(
        seen,
        np.zeros(rows, STATE),
        np.empty(rows, np.int64),
        np.empty((rows, rules.max_moves), np.int16),
    )
    row, mask_at_fault = _read_each(seen, marks, rules.code, *views[1:])
    if mask_at_fault:
        raise InputError(f"mask {row} is empty, or offers a move that these rules do not allow")
    if row >= 0:
        raise InputError(f"observation {row} does not describe a position")
    return views
