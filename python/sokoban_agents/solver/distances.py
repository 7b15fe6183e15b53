"""How far the player must walk, and how far a box must be pushed.

Boards are flat arrays of `levels` flags, `width` squares to a row, with wall all round.
"""

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.jit import lean_kernel
from sokoban_agents.levels import BOX, GOAL, WALL

UNREACHED = -1


@lean_kernel
def measure_walks(cells: Bytes, width: int, start: int, walks: Ints, reached: Ints) -> int:
    """Fill `walks`, which is all UNREACHED, with the moves from `start` that push nothing.

    Returns the number of squares that it lists in `reached`, nearest first.
    """
    walks[start], reached[0] = 0, start
    count, done = 1, 0
    while done < count:
        square = reached[done]
        done += 1
        for neighbour in (square - width, square + width, square - 1, square + 1):
            if walks[neighbour] == UNREACHED and not cells[neighbour] & (WALL | BOX):
                walks[neighbour] = walks[square] + 1
                reached[count] = neighbour
                count += 1
    return count


@lean_kernel
def forget_walks(walks: Ints, reached: Ints, count: int) -> None:
    """Undo `measure_walks`."""
    for index in range(count):
        walks[reached[index]] = UNREACHED


@lean_kernel
def measure_pushes(cells: Bytes, width: int, pushes: Ints, queue: Ints) -> None:
    """Fill `pushes` with the fewest that bring a lone box from each square to some goal."""
    count = 0
    for square in range(len(cells)):
        if cells[square] & GOAL:
            queue[count] = square
            count += 1
    measure_pushes_to(cells, width, pushes, queue, count)


@lean_kernel
def measure_pushes_to(cells: Bytes, width: int, pushes: Ints, queue: Ints, count: int) -> None:
    """Like `measure_pushes`, with the first `count` squares of `queue` as the only goals."""
    for square in range(len(cells)):
        pushes[square] = UNREACHED
    for index in range(count):
        pushes[queue[index]] = 0
    done = 0
    while done < count:
        square = queue[done]
        done += 1
        for step in (-width, width, -1, 1):
            origin = square + step
            if pushes[origin] != UNREACHED or cells[origin] & WALL or cells[origin + step] & WALL:
                continue
            pushes[origin], queue[count] = pushes[square] + 1, origin
            count += 1
