"""A whole row of channels as one value, which stays in the processor's registers. For kernels only.

Numba's own loops are too slow to start for rows this short. A row's length is part of its array's
type (see `as_rows`), so each width of network is compiled for itself.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from sokoban_agents.arrays import Floats, Records

GRAIN = 8
"""A row's length is a multiple of this."""

WORD = 64
"""The numbers that `positive_bits` looks at."""


def as_rows(array: Floats) -> Records:
    """A view of contiguous float32 in which the last axis is one item, with a field `lanes`."""
    return array.view([("lanes", np.float32, (array.shape[-1],))])[..., 0]


class _Lanes(types.Type):  # type: ignore[misc]
    """Parts as wide as the widest registers. LLVM splits them where registers are narrower."""

    def __init__(self, count: int) -> None:
        widths = [2 * GRAIN] * (count // (2 * GRAIN)) + [GRAIN] * (count // GRAIN % 2)
        self.parts = [ir.VectorType(ir.FloatType(), width) for width in widths]
        super().__init__(f"Lanes({count})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, ir.LiteralStructType(kind.parts))


def _lanes_of(rows: Any) -> _Lanes:
    return _Lanes(rows.dtype.size // 4)


def _joined(builder: Any, kind: _Lanes, make: Callable[[int, Any], Any]) -> Any:
    return cgutils.pack_struct(builder, [make(*numbered) for numbered in enumerate(kind.parts)])


def _address(
    context: Any, builder: Any, signature: Any, arguments: Any, index: int, part: Any
) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row = builder.bitcast(builder.gep(data, [arguments[1]]), ir.FloatType().as_pointer())
    return builder.bitcast(
        builder.gep(row, [cgutils.int32_t(2 * GRAIN * index)]), part.as_pointer()
    )


def _picked(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(cgutils.int32_t, len(lanes))(lanes))


def _zeros(_typing: Any, rows: Any) -> Any:
    def generate(_context: Any, builder: Any, signature: Any, _arguments: Any) -> Any:
        return _joined(builder, signature.return_type, lambda _, part: part(None))

    return _lanes_of(rows)(rows), generate


def _read(_typing: Any, rows: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def load(index: int, part: Any) -> Any:
            address = _address(context, builder, signature, arguments, index, part)
            return builder.load(address, align=4)

        return _joined(builder, signature.return_type, load)

    return _lanes_of(rows)(rows, types.intp), generate


def _write(_typing: Any, rows: Any, row: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for index, part in enumerate(lanes.parts):
            address = _address(context, builder, signature, arguments, index, part)
            builder.store(builder.extract_value(arguments[2], index), address, align=4)

    return types.void(rows, types.intp, lanes), generate


def _plus_product(_typing: Any, start: Any, factor: Any, lanes: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        def added(index: int, part: Any) -> Any:
            if factor == lanes:
                one = builder.extract_value(arguments[1], index)
            else:
                one = builder.insert_element(part(None), arguments[1], cgutils.int32_t(0))
                one = _picked(builder, one, [0] * part.count)
            product = builder.fmul(one, builder.extract_value(arguments[2], index), flags=["fast"])
            return builder.fadd(
                builder.extract_value(arguments[0], index), product, flags=["contract"]
            )

        return _joined(builder, lanes, added)

    return lanes(lanes, lanes if factor == lanes else types.float32, lanes), generate


def _total(_typing: Any, lanes: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        summed, *grains = (
            _picked(builder, builder.extract_value(arguments[0], index), [*range(at, at + GRAIN)])
            for index, part in enumerate(lanes.parts)
            for at in range(0, part.count, GRAIN)
        )
        for grain in grains:
            summed = builder.fadd(summed, grain)
        number = ir.FloatType()
        add_up = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(number, [number, summed.type]),
            "llvm.vector.reduce.fadd.v8f32",
        )
        return builder.call(add_up, [number(0), summed], fastmath=["reassoc"])

    return types.float32(lanes), generate


def _positive_bits(_typing: Any, numbers: Any, first: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.VectorType(ir.FloatType(), WORD)
        loaded = builder.load(_address(context, builder, signature, arguments, 0, word), align=4)
        return builder.bitcast(builder.fcmp_ordered(">", loaded, word(None)), ir.IntType(WORD))

    return types.int64(numbers, types.intp), generate


def _lowest_bit(_typing: Any, bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), generate


zeros = intrinsic(_zeros)
"""`zeros(rows)` is as long as one of them."""

read = intrinsic(_read)
"""`read(rows, row)`."""

write = intrinsic(_write)
"""`write(rows, row, lanes)`."""

plus_product = intrinsic(_plus_product)
"""`plus_product(start, factor, lanes)` is `start + factor * lanes`, for a number or a row."""

total = intrinsic(_total)
"""`total(lanes)` is their sum."""

positive_bits = intrinsic(_positive_bits)
"""`positive_bits(numbers, first)` has a bit for each of `WORD` float32 numbers that is above 0."""

lowest_bit = intrinsic(_lowest_bit)
"""`lowest_bit(bits)` is the place of the lowest bit that is set."""
