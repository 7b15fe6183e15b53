"""The regions of free floor, whose number is a position's connectivity."""

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.jit import lean_kernel
from sokoban_agents.levels import BOX, WALL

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
