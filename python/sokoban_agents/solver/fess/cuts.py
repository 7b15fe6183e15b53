"""The pieces into which a box would cut a region, for every square at once (Tarjan, 1972).

Number the squares as a depth-first search enters them, so that a subtree is a range of numbers. A
box on s cuts off the subtree of its child c unless something in there touches a square above s.
"""

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.game.rules import step_of
from sokoban_agents.jit import lean_kernel
from sokoban_agents.solver.fess.regions import TAKEN

ENTERED, LEFT, PIECES, _LOWEST, _PARENT, _NEXT_SIDE = range(6)
COLUMNS = 6
"""Of `cuts`, which has a row for each square. ENTERED counts from 1, and is 0 outside."""

THE_REST = 0
"""The piece that is no subtree. The others go by their first square."""


@lean_kernel
def find_cuts(cells: Bytes, width: int, start: int, cuts: Ints, order: Ints) -> int:
    """Fill `cuts` for the region round `start`, list its squares in `order`, and count them."""
    for square in range(len(cells)):
        cuts[square, ENTERED] = cuts[square, _PARENT] = 0
    count, square, entering = 0, start, True
    while square:
        if entering:
            order[count] = square
            count += 1
            cuts[square, ENTERED] = cuts[square, _LOWEST] = count
            cuts[square, PIECES], cuts[square, _NEXT_SIDE] = square != start, 0
        entering, side = False, cuts[square, _NEXT_SIDE]
        while side < 4 and not entering:
            neighbour = square + step_of(side, width)
            side += 1
            if cuts[neighbour, ENTERED]:
                cuts[square, _LOWEST] = min(cuts[square, _LOWEST], cuts[neighbour, ENTERED])
            elif not cells[neighbour] & TAKEN:
                cuts[square, _NEXT_SIDE], cuts[neighbour, _PARENT] = side, square
                square, entering = neighbour, True
        if not entering:
            cuts[square, LEFT], parent = count + 1, cuts[square, _PARENT]
            cuts[parent, PIECES] += cuts[square, _LOWEST] >= cuts[parent, ENTERED]
            cuts[parent, _LOWEST] = min(cuts[parent, _LOWEST], cuts[square, _LOWEST])
            square = parent
    return count


@lean_kernel
def is_cut_off(cuts: Ints, box: int, neighbour: int) -> bool:
    """Whether `neighbour` is the first square of a piece."""
    return bool(cuts[neighbour, _PARENT] == box and cuts[neighbour, _LOWEST] >= cuts[box, ENTERED])


@lean_kernel
def piece_of(cuts: Ints, width: int, box: int, square: int) -> int:
    for child in (box - width, box + width, box - 1, box + 1):
        is_below = cuts[child, ENTERED] <= cuts[square, ENTERED] < cuts[child, LEFT]
        if is_below and is_cut_off(cuts, box, child):
            return child
    return THE_REST


@lean_kernel
def sides_in_reach(cuts: Ints, width: int, box: int, player: int) -> int:
    """A bit for each side of a box on `box` that the player could walk to."""
    is_whole = cuts[box, PIECES] == 1
    own = THE_REST if is_whole else piece_of(cuts, width, box, player)
    sides = 0
    for side in range(4):
        square = box + step_of(side, width)
        if cuts[square, ENTERED] and (is_whole or piece_of(cuts, width, box, square) == own):
            sides |= 1 << side
    return sides
