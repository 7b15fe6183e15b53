"""Plain boards as grids of flags, and what makes a board playable."""

from collections.abc import Sequence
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

SYMBOLS = {
    " ": 0,
    "#": WALL,
    ".": GOAL,
    "$": BOX,
    "*": BOX | GOAL,
    "@": PLAYER,
    "+": PLAYER | GOAL,
}

TOO_LARGE = f"it has more than {MAX_SIDE} rows or columns, which is the limit"
_CAUSES = (
    "",
    TOO_LARGE,
    "a row has a character that is not one of '#@+$*. '",
    "it has no player; add one @",
    "it has more than one player; keep one @ or +",
    "its wall is open, so the player could walk out; close it with #",
    "a box is off its goal where the player can never reach it; move it or remove it",
    "it has no box; add one $",
    "it has more boxes than goals within the player's reach; add a goal or remove a box",
)
_LARGE, _STRAY, _NO_PLAYER, _PLAYERS, _OPEN, _LOST_BOX, _NO_BOX, _FEW_GOALS = range(1, 9)

_REACHED, _UNKNOWN, _NEWLINE = 16, 32, 10
_FLAGS = np.full(256, _UNKNOWN, np.uint8)
_FLAGS[[ord(symbol) for symbol in SYMBOLS]] = list(SYMBOLS.values())
_LETTERS = np.zeros(16, np.uint8)
_LETTERS[list(SYMBOLS.values())] = [ord(symbol) for symbol in SYMBOLS]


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


def board_of(grid: Bytes) -> str:
    """The plain rows of a grid, joined by newlines."""
    letters = np.full((grid.shape[0], grid.shape[1] + 1), _NEWLINE, np.uint8)
    letters[:, :-1] = _LETTERS[grid & 15]
    return letters.tobytes()[:-1].decode()


def grids_of(boards: Sequence[str]) -> tuple[PackedLevels, list[Fault]]:
    """The grids of plain boards. Those of boards with a fault must not be played."""
    text = np.frombuffer("".join(boards).encode("ascii", "replace"), np.uint8)
    ends = np.cumsum(np.fromiter(map(len, boards), np.int64, len(boards)))
    shapes = np.zeros((len(boards), 2), np.int32)
    _measure(text, ends, shapes)
    starts = np.zeros(len(boards) + 1, np.int64)
    np.cumsum(shapes[:, 0] * shapes[:, 1], out=starts[1:])
    packed = PackedLevels(np.zeros(starts[-1], np.uint8), starts, shapes)
    verdicts = np.zeros((len(boards), 2), np.int32)
    _fill(text, ends, *packed, verdicts, np.empty(MAX_SIDE**2, np.int32))
    faulty = np.flatnonzero(verdicts[:, 0]).tolist()
    return packed, [Fault(i, int(verdicts[i, 1]), _CAUSES[verdicts[i, 0]]) for i in faulty]


def check_enclosed(grid: Bytes) -> None:
    """Refuse a grid on which compiled code could walk out of bounds. `Level.grid` always passes."""
    if not (
        isinstance(grid, np.ndarray)
        and grid.ndim == 2
        and grid.dtype == np.uint8
        and _is_enclosed(grid.ravel().copy(), grid.shape[1])
    ):
        raise SokobanError("That is not the grid of a playable level. Take one from `Level.grid`.")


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
    text: Bytes, ends: Ints, cells: Bytes, starts: Ints, shapes: Ints, verdicts: Ints, queue: Ints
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
                grid[row * width + column] = _FLAGS[text[index]]
                column += 1
        cause, square = _flood(grid, width, queue)
        if not cause:
            cause, square = _wall_off_the_rest(grid)
        verdicts[board, 0], verdicts[board, 1] = cause, square // width


@lean_kernel
def _flood(grid: Bytes, width: int, queue: Ints) -> tuple[int, int]:
    """Mark where the one player can go with the boxes removed. Gives a fault and its square."""
    count = 0
    for square in range(len(grid)):
        if grid[square] & _UNKNOWN:
            return _STRAY, square
        if grid[square] & PLAYER:
            if count:
                return _PLAYERS, square
            queue[0], count = square, 1
    if not count:
        return _NO_PLAYER, 0
    grid[queue[0]] |= _REACHED
    done = 0
    while done < count:
        square = queue[done]
        done += 1
        if not (width <= square < len(grid) - width and 0 < square % width < width - 1):
            return _OPEN, square
        for neighbour in (square - width, square + width, square - 1, square + 1):
            if not grid[neighbour] & (WALL | _REACHED):
                grid[neighbour] |= _REACHED
                queue[count] = neighbour
                count += 1
    return 0, 0


@lean_kernel
def _wall_off_the_rest(grid: Bytes) -> tuple[int, int]:
    spare_goals, any_box = 0, False
    for square in range(len(grid)):
        flags = grid[square]
        any_box |= flags & BOX != 0
        if flags & _REACHED:
            grid[square] = flags ^ _REACHED
            spare_goals += (flags & GOAL != 0) - (flags & BOX != 0)
        elif flags == BOX:
            return _LOST_BOX, square
        else:
            grid[square] = WALL
    if not any_box:
        return _NO_BOX, 0
    return (_FEW_GOALS if spare_goals < 0 else 0), 0
