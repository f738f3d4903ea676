"""The tools of compiled code. Nothing here knows about cards."""

from yukon_env.compiled import keyset
from yukon_env.compiled.jit import (
    Array,
    bit_count,
    helper,
    inline,
    kernel,
    lowest_bit,
    overwrite,
    specialised,
    stack_array,
    stack_copy,
)
from yukon_env.compiled.simd import add_vectors, broadcast, meeting
from yukon_env.compiled.streams import LAST_SEED, advance, draw_below, scramble, shuffle, stream_of
