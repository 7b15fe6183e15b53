"""Macro moves, each of which takes one box any distance, and what each does to the floor."""

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.game.deadlocks import DEAD, box_is_deadlocked
from sokoban_agents.game.rules import step_of
from sokoban_agents.jit import lean_kernel
from sokoban_agents.levels import BOX, GOAL
from sokoban_agents.solver.fess import trails as _trails
from sokoban_agents.solver.fess.cuts import (
    ENTERED,
    LEFT,
    PIECES,
    THE_REST,
    find_cuts,
    is_cut_off,
    piece_of,
)
from sokoban_agents.solver.fess.regions import IN_REACH, TAKEN

FROM, TO, PLAYER_AT, LENGTH, REGIONS, REGIONS_WITHOUT, MOBILITY, DISCOVERED = range(8)
COLUMNS = 8
"""Of a table of moves. REGIONS_WITHOUT is for the box taken off the board; MOBILITY counts the
sides of boxes in reach; and DISCOVERED the pushes of other boxes from squares newly in reach."""

_DISCOVERY = 1 << 16  # the two counts share a number


@lean_kernel
def list_moves(
    cells: Bytes,
    width: int,
    pulls: bool,
    player: int,
    boxes: Ints,
    regions: int,
    nearest: int,
    labels: Ints,
    cuts: Ints,
    order: Ints,
    sums: Ints,
    seen: Bytes,
    trail: Ints,
    moves: Ints,
) -> int:
    """Fill `moves` for these boxes of a laid-out position, and count its rows.

    Row 0 moves nothing, so that whatever measures the moves measures the position itself too. A box
    goes to its `nearest` places, and beyond those to targets alone, as many as there is room for.
    """
    for column in range(COLUMNS):
        moves[0, column] = 0
    moves[0, PLAYER_AT], moves[0, REGIONS] = player, regions
    count = 1
    for box in boxes:
        if not can_move(cells, width, pulls, labels, box):
            continue
        cells[box] ^= BOX
        size = find_cuts(cells, width, box, cuts, order)
        without = regions + 1 - cuts[box, PIECES]
        sums[1], last = 0, count + 2 * nearest
        for number in range(1, size + 1):
            sums[number + 1] = sums[number] + _worth(cells, width, labels, order[number - 1])
        for row in range(1, _trails.follow(cells, width, pulls, cuts, box, player, seen, trail)):
            to, sides = trail[row, _trails.SQUARE], trail[row, _trails.SIDES]
            if row > nearest and (count == last or not cells[to] & GOAL):
                continue
            cells[to] ^= BOX
            is_frozen = not pulls and box_is_deadlocked(cells, width, to, order)
            cells[to] ^= BOX
            if is_frozen:
                continue
            beside = to + step_of(trail[row, _trails.SIDE], width)
            discovered, touched = divmod(_in_piece(cuts, width, sums, size, to, beside), _DISCOVERY)
            moves[count, FROM], moves[count, TO], moves[count, PLAYER_AT] = box, to, beside
            moves[count, LENGTH] = trail[row, _trails.LENGTH]
            moves[count, REGIONS] = without - 1 + cuts[to, PIECES]
            moves[count, REGIONS_WITHOUT], moves[count, DISCOVERED] = without, discovered
            moves[count, MOBILITY] = touched + (0x4332322132212110 >> 4 * sides & 7)  # its set bits
            count += 1
        cells[box] ^= BOX
    return count


@lean_kernel
def can_move(cells: Bytes, width: int, pulls: bool, labels: Ints, box: int) -> bool:
    """Whether the player can take the box one square, to one that is not dead."""
    found = False
    for step in (-width, width, -1, 1):
        if labels[box + step] == IN_REACH:
            if pulls:
                found |= not (cells[box + step] & DEAD or cells[box + 2 * step] & TAKEN)
            else:
                found |= not cells[box - step] & (TAKEN | DEAD)
    return found


@lean_kernel
def _worth(cells: Bytes, width: int, labels: Ints, square: int) -> int:
    """What it adds to MOBILITY and DISCOVERED to have this square in reach."""
    worth = 0
    for step in (-width, width, -1, 1):
        if cells[square + step] & BOX:
            is_new = labels[square] != IN_REACH and not cells[square + 2 * step] & (TAKEN | DEAD)
            worth += 1 + _DISCOVERY * is_new
    return worth


@lean_kernel
def _in_piece(cuts: Ints, width: int, sums: Ints, size: int, box: int, player: int) -> int:
    """The worth of the player's piece. `sums[k]` is that of the squares entered before the kth."""
    piece = piece_of(cuts, width, box, player)
    if piece != THE_REST:
        return int(sums[cuts[piece, LEFT]] - sums[cuts[piece, ENTERED]])
    worth = sums[size + 1] - sums[cuts[box, ENTERED] + 1] + sums[cuts[box, ENTERED]]
    for child in (box - width, box + width, box - 1, box + 1):
        if is_cut_off(cuts, box, child):
            worth -= sums[cuts[child, LEFT]] - sums[cuts[child, ENTERED]]
    return int(worth)
