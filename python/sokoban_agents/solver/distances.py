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


# The fewest pushes that give each box a goal of its own, if boxes could pass through each other.
#
# This is the assignment problem, solved by shortest augmenting paths (the Hungarian method). When
# one box moves, one path repairs the assignment. Spare goals go to stand-ins that cost nothing.


MAX_GOALS = 40
IMPOSSIBLE = 1 << 23
WORK_ROWS = 7

_OWNER, _PRICE, _KEPT_OWNER, _KEPT_PRICE, _LENGTH, _VIA, _SETTLED = range(WORK_ROWS)
_NONE = -1
_STAND_IN = 0  # a corner square, which is always wall


@lean_kernel
def measure_costs(cells: Bytes, width: int, costs: Ints, pushes: Ints, queue: Ints) -> None:
    """Fill `costs[square, goal]`, for as many goals as it has columns."""
    goal = 0
    for target in range(len(cells)):
        if cells[target] & GOAL and goal < costs.shape[1]:
            queue[0] = target
            measure_pushes_to(cells, width, pushes, queue, 1)
            for square in range(len(cells)):
                costs[square, goal] = IMPOSSIBLE if pushes[square] == UNREACHED else pushes[square]
            costs[_STAND_IN, goal] = 0
            goal += 1


@lean_kernel
def match_boxes(costs: Ints, work: Ints, boxes: Ints) -> None:
    """Assign these boxes to goals, and keep the assignment in `work`."""
    goals = costs.shape[1]
    for goal in range(goals):
        work[_OWNER, goal], work[_PRICE, goal] = _NONE, 0
    for index in range(goals):
        _assign(costs, work, boxes[index] if index < len(boxes) else _STAND_IN)
    for goal in range(goals):
        work[_KEPT_OWNER, goal], work[_KEPT_PRICE, goal] = work[_OWNER, goal], work[_PRICE, goal]


@lean_kernel
def cost_after_push(costs: Ints, work: Ints, box: int, target: int) -> int:
    """The best assignment's cost once `box`, of the kept assignment, has moved to `target`."""
    for goal in range(costs.shape[1]):
        owner = work[_KEPT_OWNER, goal]
        work[_OWNER, goal] = _NONE if owner == box else owner
        work[_PRICE, goal] = work[_KEPT_PRICE, goal]
    _assign(costs, work, target)
    total = 0
    for goal in range(costs.shape[1]):
        total += costs[work[_OWNER, goal], goal]
    return total


@lean_kernel
def _assign(costs: Ints, work: Ints, box: int) -> None:
    """Find the cheapest chain of displaced boxes that ends at a free goal, as Dijkstra would."""
    goals = costs.shape[1]
    for goal in range(goals):
        work[_LENGTH, goal], work[_SETTLED, goal] = 2**31 - 1, False
    last, mover, offset = _NONE, box, 0
    while mover != _NONE:
        nearest, shortest = 0, 2**31
        for goal in range(goals):
            if not work[_SETTLED, goal]:
                length = offset + costs[mover, goal] - work[_PRICE, goal]
                if length < work[_LENGTH, goal]:
                    work[_LENGTH, goal], work[_VIA, goal] = length, last
                if work[_LENGTH, goal] < shortest:
                    nearest, shortest = goal, work[_LENGTH, goal]
        last, mover = nearest, work[_OWNER, nearest]
        work[_SETTLED, last] = True
        if mover != _NONE:
            offset = shortest - costs[mover, last] + work[_PRICE, last]

    for goal in range(goals):
        if work[_SETTLED, goal]:
            work[_PRICE, goal] += work[_LENGTH, goal] - work[_LENGTH, last]
    while work[_VIA, last] != _NONE:
        work[_OWNER, last] = work[_OWNER, work[_VIA, last]]
        last = work[_VIA, last]
    work[_OWNER, last] = box
