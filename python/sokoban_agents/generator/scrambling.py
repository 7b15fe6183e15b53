"""How one level is made: dig a room, pull its boxes off their goals, and lengthen it."""

from typing import Any, NamedTuple

import numpy as np

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.game.randomness import draw_below
from sokoban_agents.game.rules import step_of
from sokoban_agents.jit import lean_kernel
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL
from sokoban_agents.levels.grids import board_of, grids_of
from sokoban_agents.solver.distances import forget_walks, measure_pushes, measure_walks
from sokoban_agents.solver.search import COST, EXPANSIONS, FOUND, PUSHES, Room
from sokoban_agents.solver.solve import Optimal, run_search


class Limits(NamedTuple):
    """On the fewest moves and the fewest pushes, and whether no box may start on a goal."""

    min_moves: int
    max_moves: int
    min_pushes: int
    max_pushes: int
    off_goals: bool


# Random rooms: connected floor inside a wall, on a flat board `width` squares to a row.


@lean_kernel
def carve_room(cells: Bytes, width: int, least: int, floor: Ints, rng: Any) -> int:
    """Dig out at least `least` squares, list them in `floor`, and return their number.

    A digger wanders from wherever it last was, or from any earlier square. How often it jumps,
    turns and widens its path is drawn for each room, which gives halls, caves and corridors.
    """
    height = len(cells) // width
    inside = (height - 2) * (width - 2)
    for square in range(len(cells)):
        cells[square] = WALL
    wanted = (inside * (35 + draw_below(rng, 55)) + draw_below(rng, 100)) // 100
    wanted = min(inside, max(wanted, least))
    jumps, turns, widens = draw_below(rng, 30), 15 + draw_below(rng, 50), draw_below(rng, 70)

    digger = (1 + draw_below(rng, height - 2)) * width + 1 + draw_below(rng, width - 2)
    cells[digger], floor[0], count = 0, digger, 1
    step = step_of(draw_below(rng, 4), width)
    while count < wanted:
        if draw_below(rng, 100) < jumps:
            digger = floor[draw_below(rng, count)]
        if draw_below(rng, 100) < turns:
            step = step_of(draw_below(rng, 4), width)
        target = digger + step
        widening = draw_below(rng, 100) < widens
        if widening:
            target = digger + step_of(draw_below(rng, 4), width)
        if not (width < target < len(cells) - width and 0 < target % width < width - 1):
            continue
        if cells[target]:
            cells[target], floor[count] = 0, target
            count += 1
        if not widening:
            digger = target
    return count


# Levels made by playing backwards: boxes start on their goals and are pulled away.
#
# Every pull can be undone by a push, so the result is solvable in at most the moves spent on it.


_KEENNESS = 6  # how much likelier a pull is when its box is still on a goal


@lean_kernel
def place_goals(cells: Bytes, width: int, floor: Ints, count: int, boxes: int, rng: Any) -> int:
    """Put boxes on goals, where they can be pulled from if possible. Returns a free square."""
    for placed in range(boxes):
        pick = placed
        for _ in range(4):
            pick = placed + draw_below(rng, count - placed)
            if _has_space_to_pull(cells, width, floor[pick]):
                break
        floor[placed], floor[pick] = floor[pick], floor[placed]
        cells[floor[placed]] = GOAL | BOX
    return int(floor[boxes + draw_below(rng, count - boxes)])


@lean_kernel
def _has_space_to_pull(cells: Bytes, width: int, square: int) -> bool:
    found = False
    for step in (-width, width, -1, 1):
        found |= not (cells[square + step] or cells[square + 2 * step])
    return found


@lean_kernel
def scramble(
    room: Room,
    player: int,
    rounds: int,
    budget: int,
    pulls: int,
    retreats: int,
    outward: bool,
    best: Bytes,
    rng: Any,
) -> tuple[int, int, int]:
    """Pull boxes for up to `rounds` straight runs, `budget` moves and `pulls` pulls.

    A run that traps the player is taken back, up to `retreats` times. `outward` favours pulls
    that lead away from every goal.

    `best` gets the position on the way that had the most boxes off goals, and then the farthest.
    Returns its boxes off goals, and a lower and an upper bound on its fewest moves.
    """
    cells, width, walks, to_goal = room.cells, room.width, room.walks, room.to_goal
    measure_pushes(cells, width, to_goal, room.reached)
    spent = loose = distance = best_loose = best_distance = best_spent = 0
    last_step = last_length = 0
    for done in range(rounds + 1):
        count = measure_walks(cells, width, player, walks, room.reached)
        if loose > best_loose or (loose == best_loose and distance > best_distance):
            near = count
            while walks[room.reached[near - 1]] > budget - spent:
                near -= 1
            start = room.reached[draw_below(rng, near)]
            for square in range(len(cells)):
                best[square] = cells[square]
            best[start] |= PLAYER
            best_loose, best_distance, best_spent = loose, distance, spent + walks[start]
        player, step = _choose_pull(room, count, budget - spent, outward, rng)
        spent += walks[player]
        forget_walks(walks, room.reached, count)
        if step == 0 and retreats and last_length and spent < budget:
            box, back = player - last_step, last_length * last_step
            cells[box] ^= BOX
            cells[box - back] ^= BOX
            loose += (to_goal[box - back] > 0) - (to_goal[box] > 0)
            distance += to_goal[box - back] - to_goal[box]
            player, spent, pulls = player - back, spent - last_length, pulls + last_length
            retreats, last_length = retreats - 1, 0
            continue
        if step == 0 or done == rounds or pulls == 0:
            break
        last_step, last_length = step, 0
        for _ in range(min(1 + draw_below(rng, 1 + width // 3), budget - spent, pulls)):
            if cells[player + step] & (WALL | BOX):
                break
            cells[player - step] ^= BOX
            cells[player] ^= BOX
            loose += (to_goal[player] > 0) - (to_goal[player - step] > 0)
            distance += to_goal[player] - to_goal[player - step]
            player += step
            spent, last_length, pulls = spent + 1, last_length + 1, pulls - 1
    return best_loose, best_distance, best_spent


@lean_kernel
def _choose_pull(room: Room, count: int, budget: int, outward: bool, rng: Any) -> tuple[int, int]:
    """Where to stand and which way to step; the step is 0 when no pull is within the budget."""
    cells, width = room.cells, room.width
    chosen_square, chosen_step, total = room.reached[0], 0, 0
    for index in range(count):
        square = room.reached[index]
        if room.walks[square] >= budget:
            break
        for step in (-width, width, -1, 1):
            if cells[square - step] & BOX and not cells[square + step] & (WALL | BOX):
                weight = _KEENNESS if cells[square - step] & GOAL else 1
                if outward and room.to_goal[square] > room.to_goal[square - step]:
                    weight *= _KEENNESS**2
                total += weight
                if draw_below(rng, total) < weight:
                    chosen_square, chosen_step = square, step
    return chosen_square, chosen_step


# Long levels, which random play seldom finds: change one square at a time and keep what helps.


_STEPS_WITHOUT_GAIN = 200
_STEPS_TO_START = 4
_MAX_EXPANSIONS = 3000
_EFFORT_OF_A_STEP = 20_000
_EFFORT_OF_AN_EXPANSION = 50  # for each box


def lengthen(grid: Bytes, limits: Limits, rng: Any) -> tuple[Bytes | None, int]:
    """Climb from `grid` to a level within the limits. Also returns the effort that it took."""
    boxes = np.count_nonzero(grid & BOX)
    height, effort, steps_left = 0, 0, _STEPS_TO_START
    while steps_left and height < limits.min_moves + limits.min_pushes:
        steps_left -= 1
        effort += _EFFORT_OF_A_STEP
        packed, faults = grids_of([board_of(_altered(grid, rng))])
        rival = packed.grid(0)
        if faults or np.count_nonzero(rival & BOX) != boxes:
            continue
        if limits.off_goals and (rival & (BOX | GOAL) == BOX | GOAL).any():
            continue
        moves, pushes, spent = _best_solution(rival, "moves")
        effort += spent
        if not (0 <= moves <= limits.max_moves and pushes <= limits.max_pushes):
            continue
        if limits.min_pushes:
            _, pushes, spent = _best_solution(rival, "pushes")
            effort += spent
        reached = min(moves, limits.min_moves) + min(pushes, limits.min_pushes)
        if pushes >= 0 and reached >= height:
            steps_left = _STEPS_WITHOUT_GAIN if reached > height else steps_left
            grid, height = rival, reached
    return grid if height == limits.min_moves + limits.min_pushes else None, effort


def judge_pushes(grid: Bytes, limits: Limits, at_least: int) -> tuple[bool, int]:
    """Whether a scrambled level that needs `at_least` pushes has enough of them, and the effort."""
    effort = 0
    if at_least < limits.min_pushes:
        _, fewest, effort = _best_solution(grid, "pushes")
        if fewest < limits.min_pushes:
            return False, effort
    if limits.max_pushes < limits.max_moves:
        # Its pulls were within the limit. The shortest solution, which people see, should be too.
        _, pushes, spent = _best_solution(grid, "moves")
        return pushes <= limits.max_pushes, effort + spent
    return True, effort


def _best_solution(grid: Bytes, optimal: Optimal) -> tuple[int, int, int]:
    """Its cost and its pushes, which are -1 if a short search finds none, and the effort."""
    status, _, positions = run_search(grid, optimal, np.inf, max_expansions=_MAX_EXPANSIONS)
    effort = int(positions.counts[EXPANSIONS]) * positions.boxes.shape[1] * _EFFORT_OF_AN_EXPANSION
    if status != "solved":
        return -1, -1, effort
    cost, pushes = positions.facts[positions.counts[FOUND], [COST, PUSHES]].tolist()
    return cost, pushes, effort


def _altered(grid: Bytes, rng: Any) -> Bytes:
    """With one inner wall added or removed, or with a box, a goal or the player moved."""
    altered = grid.copy()
    inner = altered[1:-1, 1:-1]
    flag = (WALL, WALL, WALL, BOX, GOAL, PLAYER)[draw_below(rng, 6)]
    free = np.flatnonzero(inner <= WALL if flag == WALL else inner == 0)
    if len(free):
        if flag != WALL:
            holders = np.flatnonzero(inner & flag)
            inner.flat[holders[draw_below(rng, len(holders))]] ^= flag
        inner.flat[free[draw_below(rng, len(free))]] ^= flag
    return altered
