"""Plain boards as grids of flags, and what makes a board playable."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.errors import SokobanError
from sokoban_agents.jit import lean_kernel

WALL = 1
GOAL = 2
BOX = 4
PLAYER = 8
MAX_SIDE = 255


class Tile(NamedTuple):
    """A kind of square that a custom game adds. The player sends these, from Core's table."""

    name: str
    letters: str
    """Alone, with a goal, a box, a box on a goal, the player, and the player on a goal."""
    colour: str
    plane: int
    """Its plane in an observation, which is also its bit in a grid."""


Tiles = tuple[Tile, ...]

_ON_FLOOR = (0, GOAL, BOX, BOX | GOAL, PLAYER, PLAYER | GOAL)
_CLASSIC_LETTERS = dict(zip(" .$*@+#", (*_ON_FLOOR, WALL), strict=True))

TOO_LARGE = f"it has more than {MAX_SIDE} rows or columns, which is the limit"
_CAUSES = (
    "",
    TOO_LARGE,
    "a row has a character that is no square of this game",
    "it has no player; add one @",
    "it has more than one player; keep one @ or +",
    "its wall is open, so the player could walk out; close it with #",
    "a box is off its goal where the player can never reach it; move it or remove it",
    "it has no box; add one $",
    "it has more boxes than goals within the player's reach; add a goal or remove a box",
)
_LARGE, _STRAY, _NO_PLAYER, _PLAYERS, _OPEN, _LOST_BOX, _NO_BOX, _FEW_GOALS = range(1, 9)

_UNKNOWN = WALL | PLAYER  # which no letter stands for
_NEWLINE = 10


class PackedLevels(NamedTuple):
    """Many grids in one array: grid `i` is `cells[starts[i]:starts[i + 1]]`, shaped `shapes[i]`."""

    cells: Bytes
    starts: Ints
    shapes: Ints

    def grid(self, index: int) -> Bytes:
        return self.cells[self.starts[index] : self.starts[index + 1]].reshape(self.shapes[index])


class Fault(NamedTuple):
    """Why one of many boards cannot be played, and the row (from 0) that shows it."""

    board: int
    row: int
    cause: str


@cache
def letters_of(tiles: Tiles | None) -> dict[str, int]:
    """The flags of every letter that a board may have."""
    letters = dict(_CLASSIC_LETTERS)
    for tile in tiles or ():
        for letter, flags in zip(tile.letters, _ON_FLOOR, strict=True):
            letters[letter] = flags | 1 << tile.plane
    return letters


@cache
def _flags_by_letter(tiles: Tiles | None) -> Bytes:
    table = np.full(256, _UNKNOWN, np.uint8)
    for letter, flags in letters_of(tiles).items():
        table[ord(letter)] = flags
    return table


@cache
def _letters_by_flags(tiles: Tiles | None) -> Bytes:
    """Play can put two added tiles on one square. As in Core, it is written as the first."""
    written = {flags: ord(letter) for letter, flags in letters_of(tiles).items()}
    table = np.empty(256, np.uint8)
    for flags in range(256):
        added = [1 << tile.plane for tile in tiles or () if flags >> tile.plane & 1]
        piece = flags & PLAYER or flags & BOX
        table[flags] = written[
            WALL if flags & WALL else flags & GOAL | piece | min(added, default=0)
        ]
    return table


def board_of(grid: Bytes, tiles: Tiles | None = None) -> str:
    """The plain rows of a grid, joined by newlines."""
    letters = np.full((grid.shape[0], grid.shape[1] + 1), _NEWLINE, np.uint8)
    letters[:, :-1] = _letters_by_flags(tiles)[grid]
    return letters.tobytes()[:-1].decode()


def grids_of(boards: Sequence[str], tiles: Tiles | None = None) -> tuple[PackedLevels, list[Fault]]:
    """The grids of plain boards. Those of boards with a fault must not be played.

    `tiles` is None for the classic game. A custom game may have more boxes than goals.
    """
    joined = "".join(boards)
    letters = joined if joined.isascii() else re.sub(r"[^\n -~]", "\0", joined)
    text = np.frombuffer(letters.encode(), np.uint8)
    ends = np.cumsum(np.fromiter(map(len, boards), np.int64, len(boards)))
    shapes = np.zeros((len(boards), 2), np.int32)
    _measure(text, ends, shapes)
    starts = np.zeros(len(boards) + 1, np.int64)
    np.cumsum(shapes[:, 0] * shapes[:, 1], dtype=np.int64, out=starts[1:])
    packed = PackedLevels(np.zeros(starts[-1], np.uint8), starts, shapes)
    verdicts = np.zeros((len(boards), 2), np.int32)
    scratch = np.empty(MAX_SIDE**2, np.int32), np.empty(MAX_SIDE**2, np.uint8)
    _fill(text, ends, _flags_by_letter(tiles), *packed, verdicts, *scratch)
    if tiles is not None:
        verdicts[verdicts[:, 0] == _FEW_GOALS] = 0
    faulty = np.flatnonzero(verdicts[:, 0]).tolist()
    return packed, [Fault(i, int(verdicts[i, 1]), _CAUSES[verdicts[i, 0]]) for i in faulty]


def check_enclosed(grid: Bytes) -> None:
    """Refuse a grid on which compiled code could walk out of bounds. A classic level passes."""
    if not (
        isinstance(grid, np.ndarray)
        and grid.ndim == 2
        and grid.dtype == np.uint8
        and _is_enclosed(grid.ravel().copy(), grid.shape[1])
    ):
        raise SokobanError("That is not the grid of a playable level of the classic game.")


@lean_kernel
def _is_enclosed(cells: Bytes, width: int) -> bool:
    players = 0
    for square in range(len(cells)):
        inside = width <= square < len(cells) - width and 0 < square % width < width - 1
        if cells[square] != WALL and (cells[square] & WALL or cells[square] > 15 or not inside):
            return False
        players += cells[square] & PLAYER != 0
    return players == 1


@lean_kernel
def _measure(text: Bytes, ends: Ints, shapes: Ints) -> None:
    """Oversized boards keep the shape 0x0, so they cost no memory."""
    for board in range(len(ends)):
        rows, columns, column = 1, 1, 0
        for index in range(ends[board - 1] if board else 0, ends[board]):
            if text[index] == _NEWLINE:
                rows, column = rows + 1, 0
            else:
                column += 1
                columns = max(columns, column)
        if rows <= MAX_SIDE and columns <= MAX_SIDE:
            shapes[board, 0], shapes[board, 1] = rows, columns


@lean_kernel
def _fill(
    text: Bytes,
    ends: Ints,
    flags: Bytes,
    cells: Bytes,
    starts: Ints,
    shapes: Ints,
    verdicts: Ints,
    queue: Ints,
    reached: Bytes,
) -> None:
    for board in range(len(ends)):
        grid, width = cells[starts[board] : starts[board + 1]], shapes[board, 1]
        if width == 0:
            verdicts[board, 0] = _LARGE
            continue
        row, column = 0, 0
        for index in range(ends[board - 1] if board else 0, ends[board]):
            if text[index] == _NEWLINE:
                row, column = row + 1, 0
            else:
                grid[row * width + column] = flags[text[index]]
                column += 1
        cause, square = _flood(grid, width, queue, reached)
        if not cause:
            cause, square = _wall_off_the_rest(grid, reached)
        verdicts[board, 0], verdicts[board, 1] = cause, square // width


@lean_kernel
def _flood(grid: Bytes, width: int, queue: Ints, reached: Bytes) -> tuple[int, int]:
    """Mark where the one player can go with the boxes removed. Gives a fault and its square.

    An added tile may be a teleport, so it counts as in reach too.
    """
    count = players = 0
    for square in range(len(grid)):
        if grid[square] == _UNKNOWN:
            return _STRAY, square
        players += grid[square] & PLAYER != 0
        if players > 1:
            return _PLAYERS, square
        reached[square] = grid[square] >= PLAYER
        if reached[square]:
            queue[count] = square
            count += 1
    if not players:
        return _NO_PLAYER, 0
    done = 0
    while done < count:
        square = queue[done]
        done += 1
        if not (width <= square < len(grid) - width and 0 < square % width < width - 1):
            return _OPEN, square
        for neighbour in (square - width, square + width, square - 1, square + 1):
            if not (grid[neighbour] & WALL or reached[neighbour]):
                reached[neighbour] = True
                queue[count] = neighbour
                count += 1
    return 0, 0


@lean_kernel
def _wall_off_the_rest(grid: Bytes, reached: Bytes) -> tuple[int, int]:
    spare_goals, any_box = 0, False
    for square in range(len(grid)):
        flags = grid[square]
        any_box |= flags & BOX != 0
        if reached[square]:
            spare_goals += (flags & GOAL != 0) - (flags & BOX != 0)
        elif flags == BOX:
            return _LOST_BOX, square
        else:
            grid[square] = WALL
    if not any_box:
        return _NO_BOX, 0
    return (_FEW_GOALS if spare_goals < 0 else 0), 0
