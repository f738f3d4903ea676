"""The tools of compiled code. Nothing here knows about cards."""

from yukon_env.compiled import keyset
from yukon_env.compiled.jit import KERNELS, helper, inline, kernel, specialised
from yukon_env.compiled.kernel_cache import cache_folders
from yukon_env.compiled.notice import compiling_time, report_compiling, working_time
from yukon_env.compiled.primitives import bit_count, lowest_bit, overwrite, stack_array, stack_copy
from yukon_env.compiled.rows import CPU, Device, RowKernel, per_lane, per_row
from yukon_env.compiled.signatures import Array, Array3, Array4, Matrix, Vector
from yukon_env.compiled.streams import (
    LAST_SEED,
    advance,
    draw_below,
    scramble,
    shuffle,
    stream_of,
    streams_of,
)
from yukon_env.compiled.structs import Struct
from yukon_env.compiled.targets import HOST, PORTABLE
