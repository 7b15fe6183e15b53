"""Everywhere that one box can be taken while the rest stand still."""

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.game.deadlocks import DEAD
from sokoban_agents.game.rules import step_of
from sokoban_agents.jit import lean_kernel
from sokoban_agents.solver.fess.cuts import sides_in_reach
from sokoban_agents.solver.fess.regions import TAKEN

SQUARE, SIDE, SIDES, BEFORE, LENGTH = range(5)
COLUMNS = 5
"""Of a trail: the box's square, the side that the player is on, a bit for each side in reach, the
row that it came from, and its number of pushes."""

ANYWHERE = 0
"""In place of the player's square."""


@lean_kernel
def follow(
    cells: Bytes,
    width: int,
    pulls: bool,
    cuts: Ints,
    box: int,
    player: int,
    seen: Bytes,
    trail: Ints,
) -> int:
    """List the box's places breadth first in `trail`, and count them.

    The box is not in `cells`, and `cuts` are those of its region. `seen` is all 0, and is left so.
    """
    count = 0
    for side in range(4):
        beside = box + step_of(side, width)
        if not (cells[beside] & TAKEN or seen[box] >> side & 1):
            sides = sides_in_reach(cuts, width, box, beside)
            if player == ANYWHERE or sides == sides_in_reach(cuts, width, box, player):
                seen[box] |= sides
                _note(trail, count, box, side, sides, -1, 0)
                count += 1
    row = 0
    while row < count:
        for turn in range(4):
            side = trail[row, SIDE] ^ turn  # straight on first, which saves walking
            step = step_of(side, width)
            square = trail[row, SQUARE] + (step if pulls else -step)
            if not trail[row, SIDES] >> side & 1 or cells[square] & (TAKEN | DEAD):
                continue
            if not (cells[square + step] & TAKEN or seen[square] >> side & 1):
                sides = sides_in_reach(cuts, width, square, square + step)
                seen[square] |= sides
                _note(trail, count, square, side, sides, row, trail[row, LENGTH] + 1)
                count += 1
        row += 1
    for row in range(count):
        seen[trail[row, SQUARE]] = 0
    return count


@lean_kernel
def _note(
    trail: Ints, row: int, square: int, side: int, sides: int, before: int, length: int
) -> None:
    trail[row, SQUARE], trail[row, SIDE], trail[row, SIDES] = square, side, sides
    trail[row, BEFORE], trail[row, LENGTH] = before, length
