"""The set of positions that a search has entered: open addressing over position keys."""

import numpy as np

from yukon_env.compiled.jit import helper, inline
from yukon_env.compiled.signatures import Array

FIRST_SIZE = 256


def new_table(capacity: int) -> Array:
    """Room for `capacity` keys. Only the part in use is ever touched."""
    return np.empty(max(FIRST_SIZE, 1 << (2 * capacity).bit_length()), np.int64)


@inline
def _slot(table: Array, size: int, key: int) -> int:
    slot = key >> 1 & size - 1
    # Stored keys are odd, which leaves zero to mark a free slot.
    while table[slot] != 0 and table[slot] != key | 1:
        slot = slot + 1 & size - 1
    return slot


@inline
def contains(table: Array, size: int, key: int) -> bool:
    return bool(table[_slot(table, size, key)] != 0)


@helper
def refill(table: Array, size: int, keys: Array) -> None:
    for slot in range(size):
        table[slot] = 0
    for key in keys:
        table[_slot(table, size, key)] = key | 1


@inline
def add_last(table: Array, size: int, keys: Array) -> int:
    """Add the last of `keys` to a table that holds the others, and return the table's size."""
    if 2 * len(keys) > size:
        size *= 2
        refill(table, size, keys)
    else:
        table[_slot(table, size, keys[-1])] = keys[-1] | 1
    return size
