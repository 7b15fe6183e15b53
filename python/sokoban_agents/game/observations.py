"""What an agent is shown of a board: four planes, and which actions are allowed."""

import numpy as np

from sokoban_agents.arrays import Bools, Bytes
from sokoban_agents.game.episodes import Batch
from sokoban_agents.game.rules import BLOCKED, PUSHED, outcome_of, push_deadlocks, step_of
from sokoban_agents.game.settings import MASKS, PLANES, STAY
from sokoban_agents.jit import copy_32_bits, lean_kernel, read_eight, write_eight
from sokoban_agents.levels import WALL

_NO_MASK, _DEADLOCK_MASK = MASKS.index("none"), MASKS.index("deadlock")
_LOWEST_BITS = np.uint64(0x0101_0101_0101_0101)


@lean_kernel
def observe(batch: Batch, index: int, planes: Bytes) -> None:
    """Write board `index` into the flat array `planes`. Plane p holds bit p of each square."""
    rules, cells = batch.rules[0], batch.cells[index]
    area = len(cells)  # at least 9, since a level has wall all round
    if not rules.window:
        for start in range(0, area - 31, 32):
            for plane in range(PLANES):
                copy_32_bits(cells, start, planes, plane * area + start, plane)
        for part in range(area // 32 * 4, (area + 7) // 8):
            start = min(8 * part, area - 8)  # the last eight may overlap those before
            eight = read_eight(cells, start)
            for plane in range(PLANES):
                write_eight(planes, plane * area + start, eight >> np.uint64(plane) & _LOWEST_BITS)
        return

    size = rules.window
    top = batch.boards[index].player // rules.width - size // 2
    left = batch.boards[index].player % rules.width - size // 2
    for row in range(size):
        for column in range(size):
            y, x = top + row, left + column
            inside = 0 <= y < rules.height and 0 <= x < rules.width
            cell = cells[y * rules.width + x] if inside else WALL
            for plane in range(PLANES):
                planes[(plane * size + row) * size + column] = cell >> plane & 1


@lean_kernel
def write_mask(batch: Batch, index: int, allowed: Bools) -> None:
    """Say which actions board `index` allows. At least one move always is."""
    rules, board, cells = batch.rules[0], batch.boards[index], batch.cells[index]
    possible = safe = 0  # one bit a move
    if rules.mask != _NO_MASK:
        avoid_deadlocks = rules.mask == _DEADLOCK_MASK and not board.deadlocked
        for move in range(STAY):
            step = step_of(move, rules.width)
            outcome = outcome_of(cells, board.player, step)
            if outcome == BLOCKED:
                continue
            possible |= 1 << move
            risky = avoid_deadlocks and outcome == PUSHED
            if not (
                risky and push_deadlocks(cells, rules.width, board.player + step, step, batch.group)
            ):
                safe |= 1 << move
    moves = safe or possible or 0b1111
    allowed[len(allowed) - 1] = True  # stay, if there is one: a loop of fixed length is quicker
    for move in range(STAY):
        allowed[move] = moves >> move & 1
