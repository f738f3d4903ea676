"""Whole-vector float32 arithmetic for kernels. Numba leaves short loops of fixed length scalar."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from yukon_env.compiled.jit import Array

_FLOATS = types.Array(types.float32, 1, "C")


def _adding(term: Callable[[Any, Any, Any], Any]) -> Any:
    """An intrinsic for `target[:width] += term(source[:width], number)`, with a constant width."""

    def typed(_: Any, target: Any, source: Any, number: Any, width: Any) -> Any:
        if not isinstance(width, types.IntegerLiteral) or not target == source == _FLOATS:
            return None
        vector = ir.VectorType(ir.FloatType(), width.literal_value)

        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            arrays = [context.make_array(_FLOATS)(context, builder, raw) for raw in arguments[:2]]
            pointers = [builder.bitcast(array.data, vector.as_pointer()) for array in arrays]
            total, values = (builder.load(pointer, align=4, typ=vector) for pointer in pointers)
            first = builder.insert_element(vector(None), arguments[2], ir.IntType(32)(0))
            lanes = ir.VectorType(ir.IntType(32), vector.count)(None)
            added = term(builder, values, builder.shuffle_vector(first, first, lanes))
            builder.store(builder.fadd(total, added), pointers[0], align=4)
            return context.get_dummy_value()

        return types.none(target, source, types.float32, width), generate

    return intrinsic(prefer_literal=True)(typed)


Adder = Callable[[Array, Array, float, int], None]

# target += source * number
add_scaled: Adder = _adding(lambda builder, values, factor: builder.fmul(values, factor))
# target += max(source, number)
add_at_least: Adder = _adding(
    lambda builder, values, low: builder.select(builder.fcmp_ordered(">", values, low), values, low)
)
