"""Proving a corral dead, by a small search with only the boxes near it.

Taking boxes off the board never makes a position harder. So a box that is pushed away from the
corral is taken off, and if even then the rest can neither be cleared nor put on goals, the whole
position is dead.
"""

import numpy as np

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.game.deadlocks import DEAD, push_deadlocks
from sokoban_agents.jit import kernel, lean_kernel
from sokoban_agents.levels import BOX, GOAL, WALL
from sokoban_agents.solver.fess.regions import IN_REACH, TAKEN, flood
from sokoban_agents.solver.key_table import ABSENT, KeyTable, number_of

IS_DEAD, IS_OPEN, IS_UNKNOWN = range(3)


@lean_kernel
def boxes_near(
    cells: Bytes, width: int, labels: Ints, start: int, seen: Bytes, queue: Ints, squares: Ints
) -> int:
    """Put after `squares[0]` the boxes nearest `start` by way of squares out of reach.

    Returns the entries in use, or 0 if there is no corral there. `seen` is all 0, and is left so.
    """
    queue[0], seen[start] = start, True
    size, done, count, has_floor = 1, 0, 1, False
    while done < size and count < len(squares):
        square = queue[done]
        done += 1
        if cells[square] & BOX:
            squares[count] = square
            count += 1
        for neighbour in (square - width, square + width, square - 1, square + 1):
            if not (seen[neighbour] or cells[neighbour] & WALL or labels[neighbour] == IN_REACH):
                has_floor |= labels[neighbour] != 0
                queue[size], seen[neighbour] = neighbour, True
                size += 1
    for index in range(size):
        seen[queue[index]] = False
    return count if has_floor else 0


@kernel
def search_corral(room: Bytes, width: int, start: Ints, keys: Ints, used: Ints, slots: Ints) -> int:
    """Try as many positions as the empty `KeyTable` holds, those with the fewest boxes first.

    A position is a player's square and then boxes in order, with 0 for each that was taken off.
    """
    table, key = KeyTable(keys, used, slots), start.copy()
    cells, near = room.copy(), np.zeros(len(room), np.uint8)
    labels, reach = np.zeros(len(room), np.int32), np.zeros(len(room), np.int32)
    queue, sizes = np.empty(len(room), np.int32), np.zeros(len(keys), np.int32)

    _toggle(cells, key)
    flood(cells, width, key[0], IN_REACH, labels, queue)
    for square in range(len(cells)):
        if not (cells[square] & TAKEN or labels[square]):
            for step in (-width, width, -1, 1, 0):
                near[square + step] = True
        near[square] |= cells[square] & BOX != 0
    _toggle(cells, key)
    sizes[0] = _settle(cells, width, near, key, labels, queue)
    if not sizes[0]:
        return IS_OPEN
    number_of(table, key, True)

    while True:
        best = ABSENT
        for number in range(used[0]):
            if sizes[number] and (best == ABSENT or sizes[number] <= sizes[best]):
                best = number
        if best == ABSENT:
            return IS_DEAD
        sizes[best], position = 0, keys[best]
        _toggle(cells, position)
        _flood_afresh(cells, width, position[0], reach, queue)
        _toggle(cells, position)
        for index in range(1, len(position)):
            box = position[index]
            for step in (-width, width, -1, 1):
                if not box or not reach[box - step]:
                    continue
                _toggle(cells, position)
                is_possible = _can_push(cells, width, box, step, queue)
                _toggle(cells, position)
                if is_possible:
                    for other in range(len(key)):
                        key[other] = position[other]
                    key[0], key[index] = box, box + step
                    size = _settle(cells, width, near, key, labels, queue)
                    if not size:
                        return IS_OPEN
                    known = used[0]
                    number = number_of(table, key, True)
                    if number == ABSENT:
                        return IS_UNKNOWN
                    if number == known:
                        sizes[number] = size


@lean_kernel
def _settle(cells: Bytes, width: int, near: Bytes, key: Ints, labels: Ints, queue: Ints) -> int:
    """Take off each box that can be pushed away, and put `key` in order.

    Returns how many are left, or 0 if they are all on goals or shut off no floor.
    """
    _toggle(cells, key)
    key[0] = _flood_afresh(cells, width, key[0], labels, queue)
    cleared = True
    while cleared:
        cleared = False
        for index in range(1, len(key)):
            for step in (-width, width, -1, 1):
                box = key[index]
                leads_away = box != 0 and labels[box - step] != 0 and not near[box + step]
                if leads_away and _can_push(cells, width, box, step, queue):
                    cells[box] ^= BOX
                    key[0] = min(key[0], flood(cells, width, box, IN_REACH, labels, queue))
                    key[index], cleared = 0, True
    count, is_shut, is_placed = 0, False, True
    for index in range(1, len(key)):
        box = key[index]
        if box:
            count += 1
            is_placed &= cells[box] & GOAL != 0
            for neighbour in (box - width, box + width, box - 1, box + 1):
                is_shut |= not (cells[neighbour] & TAKEN or labels[neighbour])
        while index > 1 and key[index - 1] > box:
            key[index], key[index - 1] = key[index - 1], box
            index -= 1
    _toggle(cells, key)
    return count if is_shut and not is_placed else 0


@lean_kernel
def _can_push(cells: Bytes, width: int, box: int, step: int, group: Ints) -> bool:
    is_free = not cells[box + step] & (TAKEN | DEAD)
    return is_free and not push_deadlocks(cells, width, box, step, group)


@lean_kernel
def _flood_afresh(cells: Bytes, width: int, player: int, labels: Ints, queue: Ints) -> int:
    for square in range(len(labels)):
        labels[square] = 0
    return flood(cells, width, player, IN_REACH, labels, queue)


@lean_kernel
def _toggle(cells: Bytes, key: Ints) -> None:
    for index in range(1, len(key)):
        cells[key[index]] ^= BOX * (key[index] != 0)
