"""The boxes that can never move again, even if each that can move once then vanished."""

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.jit import lean_kernel
from sokoban_agents.levels import BOX
from sokoban_agents.solver.fess.moves import can_move
from sokoban_agents.solver.fess.regions import IN_REACH, flood, place


@lean_kernel
def keep_frozen(
    room: Bytes, width: int, pulls: bool, squares: Ints, cells: Bytes, labels: Ints, queue: Ints
) -> int:
    """Leave in `squares` the first square that comes into reach, and those boxes. Counts both."""
    place(room, width, squares, cells, labels, queue)
    count, before = len(squares), 0
    while count != before:
        count, before = 1, count
        for index in range(1, before):
            box = squares[index]
            if can_move(cells, width, pulls, labels, box):
                cells[box] ^= BOX
                squares[0] = min(squares[0], flood(cells, width, box, IN_REACH, labels, queue))
            else:
                squares[count] = box
                count += 1
    return count
