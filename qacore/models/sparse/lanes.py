"""Vectors of 16 floats for numba kernels.

numba does not vectorise short loops over channels by itself. These few operations on LLVM's own vector
type compile to whatever SIMD instructions the CPU has. None checks its bounds.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

from qacore.jit import kernel

LANES = 16
intrinsic: Any = extending.intrinsic  # callers omit the first argument, which its own type does not say
Definition = tuple[Any, Callable[..., Any]]  # a signature, and the function that emits its code


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), LANES))


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(
        builder.gep(data, [index]), context.get_value_type(Lanes(array_type.dtype)).as_pointer()
    )


def _repeat(builder: Any, number: Any) -> Any:
    blank = ir.Constant(ir.VectorType(number.type, LANES), None)
    first = builder.insert_element(blank, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))


@kernel
def aligned_zeros(rows: int, like: np.ndarray) -> np.ndarray:
    """(rows, LANES) zeros that start on a cache line."""
    room = np.zeros((rows + 1) * LANES, like.dtype)
    start = -np.int64(room.ctypes.data) % 64 // room.itemsize
    return room[start : start + rows * LANES].reshape(rows, LANES)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Definition:
    """The 16 values from flat `index` of a contiguous array."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=4)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Definition:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=4)

    return types.void(array, types.intp, value), emit


@intrinsic
def splat(_: Any, array: Any, number: Any) -> Definition:
    """`number` in every lane, in the precision of `array`."""
    return Lanes(array.dtype)(array, array.dtype), lambda _context, builder, _, values: _repeat(
        builder, values[1]
    )


@intrinsic
def load_one(_: Any, array: Any, index: Any) -> Definition:
    """The value at flat `index` of a contiguous array, in every lane."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        return _repeat(builder, builder.load(builder.gep(data, [arguments[1]])))

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def add(_: Any, a: Any, b: Any) -> Definition:
    return a(a, b), lambda _context, builder, _signature, values: builder.fadd(*values)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Definition:
    """a * b + c."""

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        flags = ["contract", "nnan", "ninf", "nsz"]  # so that a constant 0 or 1 costs nothing
        return builder.fadd(builder.fmul(*values[:2], flags=flags), values[2], flags=flags)

    return a(a, b, c), emit


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Definition:
    """`then` in the lanes where a < b, else `otherwise`."""

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *values[:2]), *values[2:])

    return a(a, b, then, otherwise), emit
