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

_PART = ir.VectorType(ir.FloatType(), GRAIN)


def as_rows(array: Floats) -> Records:
    """A view of contiguous float32 in which the last axis is one item, with a field `lanes`."""
    return array.view([("lanes", np.float32, (array.shape[-1],))])[..., 0]


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, parts: int) -> None:
        self.parts = parts
        super().__init__(f"Lanes({parts})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, ir.ArrayType(_PART, kind.parts))


def _lanes_of(rows: Any) -> _Lanes:
    return _Lanes(rows.dtype.size // (4 * GRAIN))


def _joined(builder: Any, kind: _Lanes, part: Callable[[int], Any]) -> Any:
    return cgutils.pack_array(builder, [part(index) for index in range(kind.parts)])


def _address(context: Any, builder: Any, signature: Any, arguments: Any, part: int) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row = builder.bitcast(builder.gep(data, [arguments[1]]), _PART.as_pointer())
    return builder.gep(row, [cgutils.int32_t(part)])


def _zeros(_typing: Any, rows: Any) -> Any:
    def generate(_context: Any, builder: Any, signature: Any, _arguments: Any) -> Any:
        return _joined(builder, signature.return_type, lambda _: _PART(None))

    return _lanes_of(rows)(rows), generate


def _read(_typing: Any, rows: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def part(index: int) -> Any:
            return builder.load(_address(context, builder, signature, arguments, index), align=4)

        return _joined(builder, signature.return_type, part)

    return _lanes_of(rows)(rows, types.intp), generate


def _write(_typing: Any, rows: Any, row: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for index in range(lanes.parts):
            address = _address(context, builder, signature, arguments, index)
            builder.store(builder.extract_value(arguments[2], index), address, align=4)

    return types.void(rows, types.intp, lanes), generate


def _plus_product(_typing: Any, start: Any, factor: Any, lanes: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        def part(index: int) -> Any:
            if factor == lanes:
                one = builder.extract_value(arguments[1], index)
            else:
                one = builder.insert_element(_PART(None), arguments[1], cgutils.int32_t(0))
                one = builder.shuffle_vector(one, one, ir.VectorType(cgutils.int32_t, GRAIN)(None))
            product = builder.fmul(one, builder.extract_value(arguments[2], index), flags=["fast"])
            return builder.fadd(
                builder.extract_value(arguments[0], index), product, flags=["contract"]
            )

        return _joined(builder, lanes, part)

    return lanes(lanes, lanes if factor == lanes else types.float32, lanes), generate


def _total(_typing: Any, lanes: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        summed = builder.extract_value(arguments[0], 0)
        for index in range(1, lanes.parts):
            summed = builder.fadd(summed, builder.extract_value(arguments[0], index))
        number = ir.FloatType()
        add_up = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(number, [number, _PART]),
            "llvm.vector.reduce.fadd.v8f32",
        )
        return builder.call(add_up, [number(0), summed], fastmath=["reassoc"])

    return types.float32(lanes), generate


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
