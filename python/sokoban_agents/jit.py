"""Numba compilation, cached on disk between runs, and the few operations that kernels lack."""

import gc
import hashlib
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import event
from numba.core.registry import CPUDispatcher
from numba.extending import intrinsic

from sokoban_agents.progress import announce

Function = TypeVar("Function", bound=Callable[..., Any])

_IMPORT = re.compile(rb"^(?:from ([\w.]+) )?import (\([^)]*|.*)", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile `function` on its first call."""
    return _compiled(function)


def lean_kernel(function: Function) -> Function:
    """Compile a function that creates no arrays, so it can skip their reference counts.

    Counting references to each row that is passed on costs more than a whole move does.
    """
    return _compiled(function, _nrt=False, forceinline=True)


def entry_point_of(function: Callable[..., Any], *example: Any) -> Callable[..., Any]:
    """A kernel for arguments of exactly these types, which it then does not check.

    Working out the types of a game's arrays takes longer than one board's move.
    """
    if not isinstance(function, _Kernel):
        return function
    entrance: Callable[..., Any] = function.compile(tuple(map(numba.typeof, example)))
    return entrance


@contextmanager
def no_collecting() -> Iterator[None]:
    """Pause Python's search for garbage, during work that makes many objects and few cycles."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


def _compiled(function: Function, **options: Any) -> Function:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(**options)(function)
    if numba.config.DISABLE_JIT:
        return function
    dispatcher.__class__ = _Kernel
    dispatcher.inner = numba.njit(**options, no_cpython_wrapper=True)(function)
    dispatcher.inner.__class__ = _InnerKernel
    with suppress(RuntimeError):  # with no folder to write in, each process compiles for itself
        dispatcher.enable_caching()
        # Numba's own stamp covers the kernel's file, but not the code and constants that it uses.
        dispatcher._cache._cache_file._source_stamp = _digest_of_sources(function.__module__)
    return cast(Function, dispatcher)


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """Other kernels call its `inner` twin, which has no entrance from Python to be compiled."""

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self.inner)

    def compile(self, signature: Any) -> Any:
        # Compiling makes millions of objects, and looking for garbage among them is a fifth of it.
        with no_collecting(), event.install_listener("numba:compile", _Announcer()):
            return super().compile(signature)


class _InnerKernel(CPUDispatcher):  # type: ignore[misc]
    """Compiled once for all whole numbers, and not again for each width and each constant."""

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        plain = map(types.unliteral, arguments)
        widened = [types.int64 if kind in (types.int8, types.int32) else kind for kind in plain]
        return super().get_call_template(tuple(widened), keywords)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Hears of whatever was not in the cache. Reading levels is too brief to be worth a word."""

    has_spoken = False

    def on_start(self, started: Any) -> None:
        compiling = started.data["dispatcher"]
        is_long = isinstance(compiling, _Kernel) and ".levels." not in compiling.__module__
        if is_long and not _Announcer.has_spoken:
            _Announcer.has_spoken = True
            announce("Compiling for this machine, which takes some seconds the first time only.")

    def on_end(self, _ended: Any) -> None:
        pass


@cache
def _digest_of_sources(module: str) -> str:
    """Of a module, and of all that it imports from this package or its own, however indirectly."""
    packages = {name.partition(".")[0] for name in (module, __name__)}
    names = [module]
    for name in names:
        ours = (one for one in _imports(name) if one.partition(".")[0] in packages)
        names += [one for one in ours if one in sys.modules and one not in names]
    return hashlib.sha256(b"".join(map(_source, sorted(set(names))))).hexdigest()


@cache
def _imports(module: str) -> list[str]:
    """The dotted names in its unindented imports, which are all that a kernel can reach."""
    names = []
    for origin, listed in _IMPORT.findall(_source(module)):
        words = re.findall(r"[\w.]+", listed.decode("ascii", "ignore"))
        names += [origin.decode(), *(f"{origin.decode()}.{word}".lstrip(".") for word in words)]
    return names


@cache
def _source(module: str) -> bytes:
    file = getattr(sys.modules.get(module), "__file__", None)
    return Path(file).read_bytes() if file and Path(file).is_file() else b""


# Eight squares at once, as one 64-bit number that may start at any byte. Numba's own loops fall
# back to single bytes on arrays as short as a board, and its views of slices cost more than they
# save.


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
