"""The tools of compiled code. Nothing here knows about cards."""

from yukon_env.compiled import keyset
from yukon_env.compiled.jit import Array, helper, inline, kernel, specialised
from yukon_env.compiled.primitives import bit_count, lowest_bit, overwrite, stack_array, stack_copy
from yukon_env.compiled.simd import add_vectors, broadcast, meeting
from yukon_env.compiled.streams import LAST_SEED, advance, draw_below, scramble, shuffle, stream_of
