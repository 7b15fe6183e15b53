"""Why a level has no solution, in words that a designer can act on."""

import math

import numpy as np

from sokoban_agents.arrays import Bytes
from sokoban_agents.envs.game import Game
from sokoban_agents.game.rules import DEAD, box_is_deadlocked, mark_dead_squares
from sokoban_agents.levels import BOX, GOAL, Level
from sokoban_agents.solver.distances import UNREACHED, measure_pushes_to
from sokoban_agents.solver.solve import memory_for

_EXPANSIONS = 50_000  # for each search of a level with fewer boxes
_MOST_PLACES = 6


def why_unsolvable(game: Game, level: Level, seconds: float) -> str:
    """`level` must be proved unsolvable. Rows and columns are counted from 1."""
    room = memory_for(level, seconds / level.boxes)  # for each box's search, in place of a clock
    if not game.is_classic:
        return _box_to_remove(game, level, room)
    return _boxes_to_blame(game, level, room)


def plain_cause(grid: Bytes) -> str | None:
    """What can be seen without a search, in the classic game."""
    cells, width = grid.flatten(), grid.shape[1]
    boxes, goals = np.flatnonzero(cells & BOX).tolist(), np.flatnonzero(cells & GOAL).tolist()
    pushes, queue = np.empty(len(cells), np.int32), np.empty(len(cells), np.int32)
    mark_dead_squares(cells, width)
    for box in boxes:
        if cells[box] & DEAD:
            return f"The box at {_places([box], width)} can reach no goal."
    for box in boxes:
        if not cells[box] & GOAL and box_is_deadlocked(cells, width, box, queue):
            return f"The box at {_places([box], width)} is jammed against other boxes."
    for goal in goals if len(goals) == len(boxes) else []:
        queue[0] = goal
        measure_pushes_to(cells, width, pushes, queue, 1)
        if (pushes[boxes] == UNREACHED).all():
            return f"No box can reach the goal at {_places([goal], width)}."
    return None


def _boxes_to_blame(game: Game, level: Level, room: int) -> str:
    """Take away each box that the level stays unsolvable without.

    In the classic game fewer boxes never make a level harder, so those that are left are a cause.
    """
    boxes = np.flatnonzero(level.grid & BOX).tolist()
    kept = boxes
    for box in boxes:
        others = [other for other in kept if other != box]
        if _status_with(game, level, others, room) == "unsolvable":
            kept = others
    places = _places(kept, level.shape[1])
    alone = ", even with the other boxes gone" if kept != boxes else ""
    if len(kept) == 1:
        return f"The player cannot get round the box at {places} to push it to a goal{alone}."
    return f"The boxes at {places} cannot all reach goals{alone}."


def _box_to_remove(game: Game, level: Level, room: int) -> str:
    """A custom rule may need one box to place another, so no box is blamed."""
    boxes = np.flatnonzero(level.grid & BOX).tolist()
    for box in boxes:
        others = [other for other in boxes if other != box]
        if _status_with(game, level, others, room) == "solved":
            place = _places([box], level.shape[1])
            return f"It has no solution, but would have one without the box at {place}."
    return "No sequence of moves puts every box on a goal under these rules."


def _status_with(game: Game, level: Level, boxes: list[int], room: int) -> str:
    """That of the level with only these boxes, and all of its goals."""
    if not boxes:
        return "gave-up"
    grid = level.grid & ~np.uint8(BOX)
    grid.flat[boxes] |= BOX
    fewer = Level.from_grid(grid, level.name, level.tiles)
    optimal = "pushes" if game.is_classic else "moves"
    limits = {"max_seconds": math.inf, "max_memory": room, "max_expansions": _EXPANSIONS}
    return game.solve(fewer, "", optimal, **limits).status


def _places(squares: list[int], width: int) -> str:
    places = [f"row {square // width + 1} column {square % width + 1}" for square in squares]
    if len(places) > _MOST_PLACES:
        places[_MOST_PLACES - 1 :] = [f"{len(places) - _MOST_PLACES + 1} more places"]
    return " and ".join(filter(None, [", ".join(places[:-1]), places[-1]]))
