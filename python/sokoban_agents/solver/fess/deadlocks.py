"""The deadlock tests that cost too much for every move, and are kept for the chosen ones."""

import numpy as np

from sokoban_agents.arrays import Bools, Bytes, Ints
from sokoban_agents.game.rules import DEAD, push_deadlocks
from sokoban_agents.jit import kernel, lean_kernel
from sokoban_agents.levels import BOX, GOAL, WALL
from sokoban_agents.solver.fess.board import (
    UNMATCHED,
    Board,
    Routes,
    match,
    players_in,
    routes_in,
    walls_of,
)
from sokoban_agents.solver.fess.moves import IN_REACH, TAKEN, can_move, flood, place
from sokoban_agents.solver.key_table import ABSENT, KeyTable, new_key_table, number_of

# The boxes that can never move again, even if each that can move once then vanished.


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


# Proving a corral dead, by a small search with only the boxes near it.
#
# Taking boxes off the board never makes a position harder. So a box that is pushed away from the
# corral is taken off, and if even then the rest can neither be cleared nor put on goals, the whole
# position is dead.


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


# The deadlock tests that are too dear for every move, and so are kept for the chosen ones.


_CORRAL_BOXES = (6, 14)
_CORRAL_POSITIONS = {1: 50, 8: 400, 64: 2000}  # by how often it has been asked about
_CORRAL_SQUARES = 2_000_000  # that one search may look at, so that it is soon over
_MOST_ENDINGS = 16
_SHARE_FOR_ROUTES = 8  # of the memory


class Deadlocks:
    def __init__(self, board: Board, max_memory: int) -> None:
        self._board = board
        squares, targets = len(board.room), len(board.targets)
        self._cells, self._labels = np.empty(squares, np.uint8), np.empty(squares, np.int32)
        self._matching = np.empty((5, targets + 1), np.int32)
        self._walled: dict[bytes, tuple[Routes, list[set[int]]]] = {}
        self._corrals: dict[bytes, int] = {}
        self._walled_bytes = squares * (targets + 32) + 2000
        self._most_walled = max(1, max_memory // _SHARE_FOR_ROUTES // self._walled_bytes)

    @property
    def memory(self) -> int:
        return len(self._walled) * self._walled_bytes + len(self._corrals) * 200

    def rule_against(self, squares: Ints, moved: int, is_open: Bools) -> str | None:
        """The first test to prove the laid-out position dead. A box has just come to `moved`."""
        board, frozen = self._board, squares.copy()
        frozen = frozen[: self._keep_frozen(board.room, board.pulls, frozen)]
        if len(frozen) > 1 and not board.is_target[frozen[1:]].all():
            return "frozen"
        routes, needs = self._with_walls(frozen)
        if not match(routes.cuts, routes.sides, board.width, squares, is_open, self._matching):
            return "matching"
        if needs and len(squares) > len(board.targets):
            boxes = set(squares[1:].tolist())
            if not any(need <= boxes for need in needs):
                return "unfillable"
        if moved and not board.pulls and self._has_dead_corral(squares[0], moved):
            return "corral"
        return None

    def matched_targets(self, squares: Ints) -> Ints:
        """A target for each box of the position that was last found not to be dead."""
        owners = self._matching[0, :-1]
        frozen = np.delete(squares, [0, *owners[owners != UNMATCHED]])
        return np.union1d(self._board.targets[owners != UNMATCHED], frozen)

    def _keep_frozen(self, room: Bytes, pulls: bool, squares: Ints) -> int:
        board = self._board
        return keep_frozen(
            room, board.width, pulls, squares, self._cells, self._labels, board.queue
        )

    def _with_walls(self, frozen: Ints) -> tuple[Routes, list[set[int]]]:
        key = frozen.tobytes()
        if key not in self._walled:
            if len(self._walled) == self._most_walled:
                self._walled.clear()
            board = self._board
            walls = walls_of(board.room, frozen[1:])
            routes = routes_in(walls, board.width, board.pulls, int(frozen[0]), board.targets)
            self._walled[key] = routes, self._unfillable(walls)
        return self._walled[key]

    def _unfillable(self, walls: Bytes) -> list[set[int]]:
        """For each way to end, the targets that no box can come to, and so must hold one already.

        Played the other way from that ending, their boxes never move. Empty if one needs nothing.
        """
        board = self._board
        boxes = board.targets[walls[board.targets] == 0]
        players = players_in(walls, board.width, boxes)
        needs = []
        for player in players[:_MOST_ENDINGS]:
            squares = np.insert(boxes, 0, player)
            needs.append(
                set(squares[1 : self._keep_frozen(walls, not board.pulls, squares)].tolist())
            )
        return needs if all(needs) and len(players) <= _MOST_ENDINGS else []

    def _has_dead_corral(self, player: int, moved: int) -> bool:
        board = self._board
        for most in _CORRAL_BOXES:
            squares = np.full(1 + most, player, np.int32)
            count = boxes_near(
                board.cells, board.width, board.labels, moved, board.seen, board.queue, squares
            )
            if count and self._is_dead_corral(squares[:count]):
                return True
            if count <= most:
                break
        return False

    def _is_dead_corral(self, squares: Ints) -> bool:
        board = self._board
        squares[1:].sort()
        key = squares.tobytes()
        verdict = self._corrals.get(key, IS_UNKNOWN)
        if verdict >= IS_UNKNOWN:  # it goes on to count the times that it has been asked
            asked = verdict - IS_UNKNOWN + 1
            if asked in _CORRAL_POSITIONS:
                most = min(_CORRAL_POSITIONS[asked], _CORRAL_SQUARES // len(board.room))
                table = new_key_table(most, len(squares), np.int32)
                verdict = search_corral(board.room, board.width, squares, *table)
            self._corrals[key] = verdict = IS_UNKNOWN + asked if verdict >= IS_UNKNOWN else verdict
        return verdict == IS_DEAD
