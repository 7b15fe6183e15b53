"""Macro moves, each of which takes one box any distance, and what each does to the floor."""

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.game.rules import DEAD, box_is_deadlocked, step_of
from sokoban_agents.jit import lean_kernel
from sokoban_agents.levels import BOX, GOAL, WALL

# The regions of free floor, whose number is a position's connectivity.


TAKEN = WALL | BOX
IN_REACH = 1
"""The label of the player's region. Walls and boxes have 0."""


@lean_kernel
def flood(cells: Bytes, width: int, start: int, label: int, labels: Ints, queue: Ints) -> int:
    """Label the free floor without a label that joins `start`. Returns its first square."""
    labels[start], queue[0] = label, start
    height, first = 1, start
    while height:
        height -= 1
        square = queue[height]
        first = min(first, square)
        for neighbour in (square - width, square + width, square - 1, square + 1):
            if not (labels[neighbour] or cells[neighbour] & TAKEN):
                labels[neighbour], queue[height] = label, neighbour
                height += 1
    return first


@lean_kernel
def place(room: Bytes, width: int, squares: Ints, cells: Bytes, labels: Ints, queue: Ints) -> None:
    """Put the boxes in `cells`, label what is in reach, and move the player to its first square."""
    for square in range(len(room)):
        cells[square], labels[square] = room[square], 0
    for index in range(1, len(squares)):
        cells[squares[index]] |= BOX
    squares[0] = flood(cells, width, squares[0], IN_REACH, labels, queue)


@lean_kernel
def lay_out(room: Bytes, width: int, squares: Ints, cells: Bytes, labels: Ints, queue: Ints) -> int:
    """Put a position in `cells`, label its regions, and return their number.

    `squares` has the player and then the boxes. It is left with the boxes in order and the player
    on the first square in reach, so that equal positions have equal squares.
    """
    place(room, width, squares, cells, labels, queue)
    regions = boxes = 0
    for square in range(len(room)):
        if cells[square] & BOX:
            boxes += 1
            squares[boxes] = square
        elif not (labels[square] or cells[square] & WALL):
            regions += 1
            flood(cells, width, square, IN_REACH + regions, labels, queue)
    return regions + 1


# The pieces into which a box would cut a region, for every square at once (Tarjan, 1972).
#
# Number the squares as a depth-first search enters them, so that a subtree is a range of numbers. A
# box on s cuts off the subtree of its child c unless something in there touches a square above s.


ENTERED, LEFT, PIECES, _LOWEST, _PARENT, _NEXT_SIDE = range(6)
CUT_COLUMNS = 6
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


# Everywhere that one box can be taken while the rest stand still.


SQUARE, SIDE, SIDES, BEFORE, TRAIL_LENGTH = range(5)
TRAIL_COLUMNS = 5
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
                _note(trail, count, square, side, sides, row, trail[row, TRAIL_LENGTH] + 1)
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
    trail[row, BEFORE], trail[row, TRAIL_LENGTH] = before, length


# Macro moves, each of which takes one box any distance, and what each does to the floor.


FROM, TO, PLAYER_AT, LENGTH, REGIONS, REGIONS_WITHOUT, MOBILITY, DISCOVERED = range(8)
MOVE_COLUMNS = 8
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
    for column in range(MOVE_COLUMNS):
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
        for row in range(1, follow(cells, width, pulls, cuts, box, player, seen, trail)):
            to, sides = trail[row, SQUARE], trail[row, SIDES]
            if row > nearest and (count == last or not cells[to] & GOAL):
                continue
            cells[to] ^= BOX
            is_frozen = not pulls and box_is_deadlocked(cells, width, to, order)
            cells[to] ^= BOX
            if is_frozen:
                continue
            beside = to + step_of(trail[row, SIDE], width)
            discovered, touched = divmod(_in_piece(cuts, width, sums, size, to, beside), _DISCOVERY)
            moves[count, FROM], moves[count, TO], moves[count, PLAYER_AT] = box, to, beside
            moves[count, LENGTH] = trail[row, TRAIL_LENGTH]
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
