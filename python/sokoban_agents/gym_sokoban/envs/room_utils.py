"""gym-sokoban's two arrays of a room, and its way of making levels.

The method is that of Racaniere et al. (2017), "Imagination-Augmented Agents": a random walk digs
the floor, the boxes start on random goals, and a search plays backwards for the best score.

    score = pulls * (the sum of each box's distance from its goal),   or 0 while a goal is covered

Random numbers are drawn in gym-sokoban's order, so the same seeds give the same levels.
"""

import operator
import random
import threading
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from sokoban_agents.arrays import Ints
from sokoban_agents.errors import SokobanError
from sokoban_agents.jit import kernel, lean_kernel
from sokoban_agents.levels import MAX_SIDE
from sokoban_agents.render.boards import KINDS

# Programs that import * from here also count on getting `np` and `random`.
__all__ = [
    "ACTION_LOOKUP",
    "CHANGE_COORDINATES",
    "TYPE_LOOKUP",
    "box_displacement_score",
    "depth_first_search",
    "generate_room",
    "np",
    "place_boxes_and_player",
    "random",
    "reverse_move",
    "reverse_playing",
    "room_topology_generation",
]

WALL, FLOOR, GOAL, PLACED_BOX, BOX, PLAYER, PLAYER_ON_GOAL = range(len(KINDS))
WAYS = ("up", "down", "left", "right")

TYPE_LOOKUP = dict(
    enumerate(["wall", "empty space", "box target", "box on target", "box not on target", "player"])
)
ACTION_LOOKUP = dict(enumerate(f"{verb} {way}" for verb in ("push", "move") for way in WAYS))
CHANGE_COORDINATES = dict(enumerate([(-1, 0), (1, 0), (0, -1), (0, 1)]))

Square = tuple[int, int]
BoxMapping = dict[Square, Square]
"""For each goal, where its box is."""


class NoRoomError(SokobanError, RuntimeError, RuntimeWarning):
    """An unlucky draw. Programs catch one of those two classes, and try again."""


class Generators(NamedTuple):
    """Where random numbers come from. The walk uses Python's, and the pieces NumPy's."""

    python: Any
    numpy: Any


_GLOBAL = Generators(random, np.random)


# `room_fixed` has what never moves, and `room_state` all that shows.


_FIXED = np.array([WALL, FLOOR, GOAL, GOAL, FLOOR, FLOOR, GOAL], np.int64)


def arrays_of(kinds: Ints) -> tuple[Ints, Ints]:
    """The fixed array and the state. A state shows the player alike on a goal and off it."""
    return _FIXED[kinds], np.minimum(kinds, PLAYER).astype(np.int64)


def kinds_of(state: Any, fixed: Any = None) -> Ints:
    """The kind of each square, checked, since programs assign these arrays themselves."""
    try:
        kinds = np.array(state, np.int64, order="C")
    except (TypeError, ValueError):
        kinds = np.zeros(0, np.int64)
    if kinds.ndim != 2 or not kinds.size or kinds.view(np.uint64).max() >= len(KINDS):
        raise SokobanError("room_state is a grid of the numbers 0 to 6.")
    if fixed is not None:
        if np.shape(fixed) != kinds.shape:
            raise SokobanError(f"room_fixed is {np.shape(fixed)}, but room_state {kinds.shape}.")
        kinds[(kinds == PLAYER) & np.equal(fixed, GOAL)] = PLAYER_ON_GOAL
    return kinds


def sides_of(dim: Any) -> tuple[int, int]:
    try:
        rows, columns = map(operator.index, dim)
    except (TypeError, ValueError):
        raise SokobanError(
            f"A room's size is its rows and columns, as in (10, 10), not {dim!r:.60}."
        ) from None
    return rows, columns


def one_player(second_player: bool) -> None:
    if second_player:
        raise SokobanError("The stand-in has no second player. That game has other rules.")


def _check_count(number: Any, name: str, most: int = 10**6) -> None:
    if not (isinstance(number, int | np.integer) and 1 <= number <= most):
        raise SokobanError(f"{name} is a whole number from 1 to {most:,}, not {number!r:.60}.")


def _squares(chosen: Any) -> list[Square]:
    """Where a grid is true, in reading order."""
    rows, columns = chosen.nonzero()
    return list(zip(rows.tolist(), columns.tolist(), strict=True))


# Making a level.


_HEADINGS = ((1, 0), (0, 1), (-1, 0), (0, -1))
# The squares that a step digs: two lines, a corner, a block and another corner.
_BRUSHES = (
    ((0, -1), (0, 0), (0, 1)),
    ((-1, 0), (0, 0), (1, 0)),
    ((0, -1), (0, 0), (1, 0)),
    ((0, -1), (0, 0), (1, 0), (1, -1)),
    ((0, 1), (0, 0), (1, 0)),
)


def generate_room(
    dim: tuple[int, int] = (13, 13),
    p_change_directions: float = 0.35,
    num_steps: int = 25,
    num_boxes: int = 3,
    tries: int = 4,
    second_player: bool = False,
    *,
    rng: Generators = _GLOBAL,
) -> tuple[Ints, Ints, BoxMapping]:
    """A solvable level with every box off the goals, from the first of `tries` rooms to have one.

    Returns `room_fixed`, `room_state` and `box_mapping`.
    """
    _check_count(tries, "tries")
    for _ in range(tries):
        floor = room_topology_generation(dim, p_change_directions, num_steps, rng=rng)
        room = place_boxes_and_player(floor, num_boxes, second_player, rng=rng)
        fixed = _FIXED[room]
        state, score, box_mapping = reverse_playing(np.where(room == GOAL, BOX, room), fixed)
        if score > 0:
            return fixed, np.where(state == PLACED_BOX, BOX, state), box_mapping
    raise NoRoomError(f"In none of {tries} rooms could every box be pulled off the goals.")


def room_topology_generation(
    dim: tuple[int, int] = (10, 10),
    p_change_directions: float = 0.35,
    num_steps: int = 15,
    *,
    rng: Generators = _GLOBAL,
) -> Ints:
    """Walls, and the floor that a random walk digs among them."""
    rows, columns = sides_of(dim)
    if not 3 <= min(rows, columns) <= max(rows, columns) <= MAX_SIDE:
        raise SokobanError(f"A side must be 3 to {MAX_SIDE} squares, outer wall included.")
    if not (isinstance(p_change_directions, Real) and 0 <= float(p_change_directions) <= 1):
        raise SokobanError(f"p_change_directions is from 0 to 1, not {p_change_directions!r:.60}.")
    _check_count(num_steps, "The number of steps")

    draw, dug = rng.python, bytearray(rows * columns)
    heading = draw.choice(_HEADINGS)
    row, column = draw.randint(1, rows - 1), draw.randint(1, columns - 1)
    for _ in range(num_steps):
        if draw.random() < p_change_directions:
            heading = draw.choice(_HEADINGS)
        row, column = row + heading[0], column + heading[1]
        row = 1 if row < 1 else rows - 2 if row > rows - 2 else row
        column = 1 if column < 1 else columns - 2 if column > columns - 2 else column
        for down, right in draw.choice(_BRUSHES):
            dug[(row + down) * columns + column + right] = FLOOR
    room = np.frombuffer(dug, np.uint8).reshape(rows, columns).astype(np.int64)
    room[0] = room[-1] = room[:, 0] = room[:, -1] = WALL
    return room


def place_boxes_and_player(
    room: Ints, num_boxes: int, second_player: bool = False, *, rng: Generators = _GLOBAL
) -> Ints:
    """Put the player, and a goal for each box, on random floor of `room` itself."""
    one_player(second_player)
    _check_count(num_boxes, "num_boxes")
    free = _squares(room == FLOOR)
    if len(free) < num_boxes + 2:
        raise NoRoomError(f"{len(free)} squares of floor are too few for {num_boxes} boxes.")
    for piece in (PLAYER, *[GOAL] * num_boxes):
        room[free.pop(rng.numpy.randint(len(free)))] = piece
    return room


# Playing backwards. As in gym-sokoban, a box that has been pulled shows as PLACED_BOX.


_MAX_DEPTH = 300
_MAX_POSITIONS = 300_000

# gym-sokoban's search reports through these, and programs that bring their own search do too.
best_room: Any = None
best_room_score = -1
best_box_mapping: BoxMapping = {}
explored_states: set[bytes] = set()
num_boxes = 0
_searching = threading.Lock()


def reverse_playing(
    room_state: Ints, room_structure: Ints, search_depth: int = _MAX_DEPTH
) -> tuple[Ints, int, BoxMapping]:
    """The best position that is reached from a solved one, with its score and its boxes."""
    global best_room_score, explored_states, num_boxes
    at_home = {goal: goal for goal in _squares(np.equal(room_structure, GOAL))}
    with _searching:
        best_room_score, explored_states, num_boxes = -1, set(), len(at_home)
        depth_first_search(room_state, room_structure, at_home, ttl=search_depth)
        return best_room, best_room_score, best_box_mapping


def depth_first_search(
    room_state: Ints,
    room_structure: Ints,
    box_mapping: BoxMapping,
    box_swaps: int = 0,
    last_pull: Square = (-1, -1),
    ttl: int = _MAX_DEPTH,
) -> None:
    """Leave the best position in `best_room`, if it beats `best_room_score`.

    The count of pulls starts at `box_swaps`, and leaves out the box of the goal `last_pull`.
    """
    global best_room, best_room_score, best_box_mapping
    _check_count(ttl, "The depth of the search")
    kinds, fixed = kinds_of(room_state), _FIXED[kinds_of(room_structure)]
    if kinds.shape != fixed.shape or ((kinds == WALL) != (fixed == WALL)).any():
        raise SokobanError("room_state and room_structure have different walls.")
    # On a flat board inside one more wall, so that no step needs a check of bounds.
    width = kinds.shape[1] + 2
    cells, ground = np.zeros((2, len(kinds) + 2, width), np.int64)
    cells[1:-1, 1:-1], ground[1:-1, 1:-1] = kinds, fixed
    goals = [(row + 1) * width + column + 1 for row, column in box_mapping]
    boxes = [(row + 1) * width + column + 1 for row, column in box_mapping.values()]
    uncounted = list(box_mapping).index(last_pull) if last_pull in box_mapping else -1
    squares = np.array([goals, boxes], np.int64)
    limits = int(box_swaps), uncounted, int(ttl)
    score = _search(cells.ravel(), ground.ravel(), width, squares, _keys(cells.size), *limits)
    if score < 0:
        raise SokobanError("Playing backwards needs one player, and a box for each goal.")
    if score > best_room_score:
        found = [(box // width - 1, box % width - 1) for box in squares[1].tolist()]
        best_room, best_room_score = cells[1:-1, 1:-1].copy(), score
        best_box_mapping = dict(zip(box_mapping, found, strict=True))


@lru_cache(8)
def _keys(squares: int) -> Ints:
    """Random bits for each piece on each square. A position is known by their exclusive or."""
    return np.random.default_rng(0).integers(2**63, size=(squares, len(KINDS)))


@kernel
def _search(
    best: Ints,
    ground: Ints,
    width: int,
    squares: Ints,
    keys: Ints,
    pulls: int,
    uncounted: int,
    ttl: int,
) -> int:
    """Leave the best position in `best` and its boxes in `squares[1]`, and return its score.

    `squares[0]` has their goals. Each position is visited once, and tries the four pulls before
    the four walks. The score is -1 if the boxes are not where `squares` says.
    """
    goals, boxes, cells = squares[0], squares[1].copy(), best.copy()
    player = _player_of(cells, boxes)
    if player < 0:
        return -1
    cells[player] = ground[player]
    steps = (-width, width, -1, 1)
    if _has_stuck_box(ground, boxes, steps):
        return 0  # most failures are of this kind, and would cost a whole search each

    key, seen, visited = keys[player, PLAYER], _new_table(ground, len(boxes)), 1
    _is_new(seen, key)
    best_score = pulls * _displacement(player, boxes, goals, ground, width)
    trail = np.empty((ttl, 5), np.int64)  # what each step changed, to take it back
    depth = action = 0
    while visited < _MAX_POSITIONS:
        if action == 8 or depth + 2 >= ttl:
            if depth == 0:
                break
            depth -= 1
            action, key, pulls = trail[depth, 0], trail[depth, 1], trail[depth, 2]
            box, kind, step = trail[depth, 3], trail[depth, 4], steps[(action - 1) % 4]
            player -= step
            if box >= 0:
                cells[player], cells[player - step], boxes[box] = (
                    ground[player],
                    kind,
                    player - step,
                )
            continue

        step = steps[action % 4]
        ahead, behind, kind = player + step, player - step, cells[player - step]
        is_pull = action < 4 and kind >= PLACED_BOX
        action += 1
        if not FLOOR <= cells[ahead] <= GOAL:
            continue
        next_key = key ^ keys[player, PLAYER] ^ keys[ahead, PLAYER]
        if is_pull:
            next_key ^= keys[behind, kind] ^ keys[player, PLACED_BOX]
        if not _is_new(seen, next_key):
            continue

        box = _index_of(behind, boxes) if is_pull else -1
        trail[depth, 0], trail[depth, 1], trail[depth, 2] = action, key, pulls
        trail[depth, 3], trail[depth, 4] = box, kind
        if is_pull:
            cells[player], cells[behind], boxes[box] = PLACED_BOX, ground[behind], player
            pulls += box != uncounted
        player, key, depth, action, visited = ahead, next_key, depth + 1, 0, visited + 1
        score = pulls * _displacement(player, boxes, goals, ground, width)
        if score > best_score:
            best_score = score
            for square in range(len(cells)):
                best[square] = PLAYER if square == player else cells[square]
            for box in range(len(boxes)):
                squares[1, box] = boxes[box]
    return int(best_score)


@lean_kernel
def _player_of(cells: Ints, boxes: Ints) -> int:
    """Its square, or -1 unless there is one player and `boxes` lists the boxes."""
    player, players, listed = -1, 0, 0
    for square in range(len(cells)):
        if cells[square] >= PLAYER:
            player, players = square, players + 1
        elif cells[square] >= PLACED_BOX:
            if _index_of(square, boxes) < 0:
                return -1
            listed += 1
    return player if players == 1 and listed == len(boxes) else -1


@lean_kernel
def _index_of(square: int, boxes: Ints) -> int:
    for box in range(len(boxes)):
        if boxes[box] == square:
            return box
    return -1


@lean_kernel
def _has_stuck_box(ground: Ints, boxes: Ints, steps: tuple[int, ...]) -> bool:
    """Whether walls leave no space to pull some box off its goal."""
    for box in boxes:
        is_stuck = ground[box] == GOAL
        for step in steps:
            is_stuck &= ground[box + step] == WALL or ground[box + 2 * step] == WALL
        if is_stuck:
            return True
    return False


@lean_kernel
def _displacement(player: int, boxes: Ints, goals: Ints, ground: Ints, width: int) -> int:
    """The boxes' distances from their goals, or 0 while a box or the player is on a goal."""
    is_covered = ground[player] == GOAL
    for box in boxes:
        is_covered |= ground[box] == GOAL
    total = 0
    for index in range(0 if is_covered else len(boxes)):
        box, goal = boxes[index], goals[index]
        total += abs(box // width - goal // width) + abs(box % width - goal % width)
    return total


@kernel
def _new_table(ground: Ints, boxes: int) -> Ints:
    """A hash table that stays under half full. A box is on any floor, or has not been pulled."""
    floor = 0
    for kind in ground:
        floor += kind != WALL
    positions = floor
    for _ in range(boxes):
        positions = min(positions * (floor + 1), _MAX_POSITIONS)
    size = 2
    while size <= 2 * positions:
        size *= 2
    return np.zeros(size, np.int64)


@lean_kernel
def _is_new(table: Ints, key: int) -> bool:
    """Whether the key was not in the table, as it now is."""
    slot = key & (len(table) - 1)
    while table[slot] and table[slot] != key:
        slot = (slot + 1) & (len(table) - 1)
    is_new = table[slot] == 0
    table[slot] = key
    return bool(is_new)


def reverse_move(
    room_state: Ints, room_structure: Ints, box_mapping: BoxMapping, last_pull: Square, action: int
) -> tuple[Ints, BoxMapping, Square]:
    """One step backwards, in `room_state` and `box_mapping` themselves. Actions 0 to 3 pull.

    Returns those two, and the goal of the box that was pulled last.
    """
    kinds = kinds_of(room_state, room_structure)
    players = _squares(kinds >= PLAYER)
    if not players:
        raise SokobanError("room_state has no player.")
    (row, column), (down, right) = players[0], CHANGE_COORDINATES[action % 4]
    here, ahead, behind = players[0], (row + down, column + right), (row - down, column - right)
    if ahead in _squares((kinds == FLOOR) | (kinds == GOAL)):
        room_state[here], room_state[ahead] = room_structure[here], PLAYER
        if action < 4 and behind in _squares((kinds == BOX) | (kinds == PLACED_BOX)):
            room_state[here], room_state[behind] = PLACED_BOX, room_structure[behind]
            for goal, box in box_mapping.items():
                if box == behind:
                    box_mapping[goal], last_pull = here, goal
    return room_state, box_mapping, last_pull


def box_displacement_score(box_mapping: BoxMapping) -> int:
    """The sum of the Manhattan distances from each box to its goal."""
    return sum(abs(box[0] - goal[0]) + abs(box[1] - goal[1]) for goal, box in box_mapping.items())
