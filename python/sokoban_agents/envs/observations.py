"""The forms of observation, each made from the planes that every backend gives."""

from collections.abc import Sequence
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Space, Text
from gymnasium.vector.utils import read_from_shared_memory
from numpy.typing import DTypeLike

from sokoban_agents.arrays import Bytes, Ints, Records
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import PLANES, View
from sokoban_agents.jit import lean_kernel, read_eight, write_eight
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL
from sokoban_agents.levels.grids import Tiles, board_of
from sokoban_agents.levels.sprites import picture
from sokoban_agents.render.boards import (
    USUAL,
    Symbols,
    colour_table,
    read_symbols,
    symbol_table,
)

MAX_TILE = 64
RENDER_MODES = ["ansi", "rgb_array"]

Shapes = Sequence[tuple[int, int]] | None
"""The rows and columns of each board's level, if its text is to leave the padding out."""


class Planes:
    """Walls, goals, boxes, the player and any added tiles, as 0 and 1."""

    def __init__(self, view: View) -> None:
        self.space: Space[Any] = Box(0, 1, view.shape, np.uint8)
        self.size = view.inputs

    def __call__(self, planes: Bytes, shapes: Shapes = None) -> Any:
        """A batch of planes in this form."""
        return planes

    def placed(self, planes: Bytes, rows: Ints, boards: int, shapes: Shapes = None) -> Any:
        """The same, in the given `rows` of an array that has one for every board."""
        spread = np.zeros((boards, *(self.space.shape or ())), self.space.dtype)
        spread[rows] = self(planes)
        return spread


class CastPlanes(Planes):
    """The same, as another type of number."""

    def __init__(self, view: View, dtype: np.dtype[Any]) -> None:
        self.space = Box(0, 1, view.shape, dtype.type)
        self.size = view.inputs * dtype.itemsize

    def __call__(self, planes: Bytes, shapes: Shapes = None) -> Any:
        return planes.astype(self.space.dtype)


class Pixels(Planes):
    """Each square as a block of one colour."""

    def __init__(self, view: View, tile: int, tiles: Tiles) -> None:
        self.space = Box(0, 255, (view.height * tile, view.width * tile, 3), np.uint8)
        self.size = 3 * view.height * view.width * tile**2
        self._tile, self._colours = tile, colour_table(tiles)
        packed = self._colours[: 2**PLANES] @ np.array([1, 2**8, 2**16], np.uint64)
        self._pairs = (packed[:, None] << np.uint64(24) | packed).ravel()

    def __call__(self, planes: Bytes, shapes: Shapes = None) -> Bytes:
        if planes.shape[1] == PLANES:
            pixels = np.empty((len(planes), *planes.shape[2:], 3), np.uint8)
            _paint(planes.ravel(), len(planes), self._pairs, pixels.ravel())
        else:
            pixels = self._colours[grid_of(planes.swapaxes(0, 1))]
        return pixels if self._tile == 1 else pixels.repeat(self._tile, 2).repeat(self._tile, 1)


class BoardText(Text):
    """`AsyncVectorEnv` reads shared memory once, and expects the result to follow it as an array
    does. For a plain `Text` it gets strings, and so shows the empty memory for ever.
    """


@read_from_shared_memory.register(BoardText)
class _SharedTexts(Sequence[str]):
    """A row of character numbers for each board. A number past the last character is padding."""

    def __init__(self, space: BoardText, shared_memory: Any, n: int = 1) -> None:
        self._rows = np.frombuffer(shared_memory.get_obj(), np.int32).reshape(n, -1)
        self._characters = np.array([*space.character_list, ""], object)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self[row] for row in range(len(self))[index])
        return "".join(self._characters[self._rows[index]])

    def __deepcopy__(self, _memo: object) -> tuple[str, ...]:
        """The texts as they are now, which is what a step returns."""
        return tuple(self)


class Letters(Planes):
    """Rows of symbols, joined by newlines. A batch is a tuple, as Gymnasium has it."""

    _END_OF_ROW = WALL | GOAL | BOX | PLAYER  # which no square is

    def __init__(self, view: View, symbols: tuple[str, ...], tiles: Tiles) -> None:
        self._symbols = symbol_table(symbols, tiles)
        symbols = (*symbols, *self._symbols)
        squares, breaks = view.height * view.width, view.height - 1
        lengths = [len(symbol) * squares + breaks for symbol in symbols]
        characters = "".join(dict.fromkeys("".join(symbols) + "\n"))
        self.space = BoardText(max(lengths), min_length=1, charset=characters)
        self.size = max(lengths)
        self._symbols[self._END_OF_ROW] = "\n"

    def __call__(self, planes: Bytes, shapes: Shapes = None) -> tuple[str, ...]:
        boards, _, height, width = planes.shape
        flags = np.full((boards, height, width + 1), self._END_OF_ROW, np.uint8)
        flags[..., :-1] = grid_of(planes.swapaxes(0, 1))
        grids = flags if shapes is None else map(self._unpadded, flags, shapes)
        return tuple(one.tobytes()[:-1].decode("latin-1").translate(self._symbols) for one in grids)

    def _unpadded(self, flags: Bytes, shape: tuple[int, int]) -> Bytes:
        """Cut a board to its level's shape, or to that shape turned if `symmetry` has turned it."""
        rows, columns = shape
        if (rows, columns + 1) == flags.shape:
            return flags
        if (flags[rows - 1 :, :-1] != WALL).any() or (flags[:, columns - 1 : -1] != WALL).any():
            rows, columns = columns, rows
        flags[:, columns] = self._END_OF_ROW
        return flags[:rows, : columns + 1]

    def placed(self, planes: Bytes, rows: Ints, boards: int, shapes: Shapes = None) -> Records:
        spread = np.full(boards, None, object)
        spread[rows] = self(planes, shapes and [shapes[row] for row in rows])
        return spread


def form_of(
    view: View,
    observation: str,
    tile: int,
    symbols: Symbols | None,
    tiles: Tiles = (),
    dtype: DTypeLike = None,
) -> Planes:
    """The form that an environment's arguments ask for. `tiles` are those that its game adds."""
    if observation not in ("planes", "rgb", "text"):
        raise SokobanError(f"observation is planes, rgb or text, not {observation!r:.60}.")
    if not (isinstance(tile, Integral) and 1 <= tile <= MAX_TILE):
        raise SokobanError(f"tile is 1 to {MAX_TILE} pixels for a square, not {tile!r:.60}.")
    if tile != 1 and observation != "rgb":
        raise SokobanError('tile is for pictures. Add observation="rgb", or leave it out.')
    if symbols is not None and observation != "text":
        raise SokobanError('symbols is for text. Add observation="text", or leave it out.')
    if observation != "planes" and view.planes != PLANES + len(tiles):
        raise SokobanError(f"A {view} cannot be shown as {observation} without its game's tiles.")
    form = Pixels(view, int(tile), tiles) if observation == "rgb" else Planes(view)
    if observation == "text":
        form = Letters(view, read_symbols(USUAL if symbols is None else symbols), tiles)
    if dtype is not None and (kind := _number_type(dtype, observation)) != np.uint8:
        form = CastPlanes(view, kind)
    # Libraries save the space with a model, which can then say whether it saw a board or a window.
    vars(form.space)["view"] = view.kind
    return form


def _number_type(dtype: DTypeLike, observation: str) -> np.dtype[Any]:
    if observation != "planes":
        raise SokobanError(f'dtype is for planes. Leave it out with observation="{observation}".')
    with suppress(TypeError, ValueError):
        if np.dtype(dtype).kind in "iuf":
            return np.dtype(dtype)
    raise SokobanError(f'dtype is a type of number, such as "float32", not {dtype!r:.60}.')


@lean_kernel
def _paint(planes: Bytes, boards: int, pairs: Records, pixels: Bytes) -> None:
    """Eight squares at a time. `pairs` has the six bytes of colour for any two squares' flags."""
    byte = np.uint64(255)
    for board in range(boards):
        area = len(planes) // (PLANES * boards)  # at least 9
        for part in range((area + 7) // 8):
            start = min(8 * part, area - 8)  # the last eight may overlap those before
            flags = np.uint64(0)
            for plane in range(PLANES):
                eight = read_eight(planes, (PLANES * board + plane) * area + start)
                flags |= eight << np.uint64(plane)
            flags |= flags >> np.uint64(4)  # every other byte now holds two squares
            first, second = pairs[flags & byte], pairs[flags >> np.uint64(16) & byte]
            third = pairs[flags >> np.uint64(32) & byte]
            fourth = pairs[flags >> np.uint64(48) & byte]
            at = 3 * (board * area + start)
            write_eight(pixels, at, first | second << np.uint64(48))
            write_eight(pixels, at + 8, second >> np.uint64(16) | third << np.uint64(32))
            write_eight(pixels, at + 16, third >> np.uint64(32) | fourth << np.uint64(16))


def grid_of(planes: Bytes) -> Bytes:
    """An observation as a grid of `levels` flags: plane p is bit p."""
    grid: Bytes = planes[0].astype(np.uint8)
    for bit in range(1, len(planes)):
        grid |= planes[bit].astype(np.uint8, copy=False) << bit
    return grid


def render_observation(planes: Bytes, mode: str, tiles: Tiles) -> Any:
    """Text for `ansi`, and a picture for `rgb_array`."""
    grid = grid_of(planes)
    return board_of(grid, tiles) if mode == "ansi" else picture(grid, tiles=tiles)
