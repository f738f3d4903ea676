"""SplitMix64, the one source of chance in compiled code. Deal numbers depend on it for good.

A stream is a single signed 64-bit integer, so it is cheap to store with each game.
"""

import secrets
from typing import Any

import numpy as np

from yukon_env.compiled.jit import inline
from yukon_env.compiled.signatures import Array
from yukon_env.errors import InputError, as_array, quoted, whole_number

LAST_SEED = 2**64 - 1
_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)


def stream_of(seed: object) -> int:
    """A user's seed as a signed number with the same bits."""
    number = whole_number("seed", seed, 0, LAST_SEED)
    return number - 2**64 if number >= 2**63 else number


def streams_of(seed: object, count: int) -> Array:
    """A stream for each of some rows, from a user's seed, from one for each, or from None."""
    if (seeds := as_array("seed", seed)).ndim == 0:
        stream = stream_of(secrets.randbits(64) if seed is None else seed)
        if count == 1:  # Scrambling leaves 0 as it is.
            return np.array([stream])
        return np.asarray(scramble.py_func(np.arange(count, dtype=np.uint64)) ^ stream)  # type: ignore[attr-defined]
    if seeds.shape != (count,) or seeds.dtype.kind not in "iu":
        raise InputError(f"seed must be a whole number, or {count} of them, not {quoted(seed)}")
    return seeds.astype(np.int64)


@inline
def advance(stream: int) -> Any:
    return np.int64(np.uint64(stream) + _GAMMA)


@inline
def scramble(value: int) -> Any:
    bits = np.uint64(value)
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return np.int64(bits ^ (bits >> np.uint64(31)))


@inline
def draw_below(stream: int, bound: int) -> tuple[int, int]:
    """The stream after one draw, and a number uniform in `range(bound)`, for bounds below 2**31."""
    while True:
        stream = advance(stream)
        product = (scramble(stream) >> 32 & 0xFFFFFFFF) * bound
        fraction = product & 0xFFFFFFFF
        # Lemire's rejection: without it some results would be very slightly likelier.
        if fraction >= bound or fraction >= 2**32 % bound:
            return stream, product >> 32


@inline
def shuffle(items: Array, stream: int) -> int:
    for last in range(len(items) - 1, 0, -1):
        stream, other = draw_below(stream, last + 1)
        items[last], items[other] = items[other], items[last]
    return stream
