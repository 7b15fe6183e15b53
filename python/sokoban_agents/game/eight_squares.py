"""Eight squares at once, as one 64-bit number that may start at any byte. For kernels only.

Numba's own loops fall back to single bytes on arrays as short as a board, and its views of
slices cost more than they save.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    pointer = context.get_value_type(types.CPointer(types.uint64))
    return builder.bitcast(builder.gep(data, [arguments[1]]), pointer)


def _read(_typing: Any, squares: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=1)

    return types.uint64(squares, types.intp), generate


def _write(_typing: Any, squares: Any, start: Any, eight: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)

    return types.void(squares, types.intp, types.uint64), generate


read_eight = intrinsic(_read)
"""`read_eight(squares, start)` gives `squares[start : start + 8]` of a contiguous array."""

write_eight = intrinsic(_write)
"""`write_eight(squares, start, eight)` replaces them."""


def _copy_bits(_typing: Any, squares: Any, start: Any, bits: Any, at: Any, bit: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes = ir.VectorType(ir.IntType(8), 32)

        def address(which: int) -> Any:
            data = context.make_array(signature.args[which])(
                context, builder, arguments[which]
            ).data
            return builder.bitcast(builder.gep(data, [arguments[which + 1]]), lanes.as_pointer())

        words = ir.VectorType(ir.IntType(64), 4)  # bytes have no shift of their own
        shift = builder.insert_element(words(None), arguments[4], ir.IntType(32)(0))
        shift = builder.shuffle_vector(shift, shift, ir.VectorType(ir.IntType(32), 4)(None))
        shifted = builder.lshr(builder.bitcast(builder.load(address(0), align=1), words), shift)
        lowest = builder.and_(builder.bitcast(shifted, lanes), lanes([1] * 32))
        builder.store(lowest, address(2), align=1)

    return types.void(squares, types.intp, bits, types.intp, types.int64), generate


copy_32_bits = intrinsic(_copy_bits)
"""`(squares, start, bits, at, bit)` sets `bits[at : at + 32]` to that bit of 32 squares."""
