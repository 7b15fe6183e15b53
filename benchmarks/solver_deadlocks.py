"""Compare deadlock detection with the truth in every position of many small rooms.

Run `python benchmarks/solver_deadlocks.py`. The truth comes from a backward search that shares
no code with the game.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import combinations, product

import numpy as np
from scipy import ndimage

from sokoban_agents.arrays import Bytes
from sokoban_agents.game.rules import is_deadlocked, mark_dead_squares, push_deadlocks
from sokoban_agents.generator.generate import generate_levels
from sokoban_agents.levels import BOX, GOAL, WALL
from sokoban_agents.levels.level import ROOM, grid_key

Position = tuple[int, frozenset[int]]  # the player's square and the boxes'
Case = tuple[Bytes, int]  # walls and goals, and a number of boxes


def every_room(rows: int, columns: int, most_goals: int) -> Iterator[Case]:
    """Every connected floor within that size, up to symmetry, with any goals and fewer boxes."""
    seen = set()
    for squares in product((WALL, 0), repeat=(rows - 2) * (columns - 2)):
        bare = np.pad(np.uint8(squares).reshape(rows - 2, -1), 1, constant_values=WALL)
        if ndimage.label(bare == 0)[1] != 1:
            continue
        for count in range(1, most_goals + 1):
            for goals in combinations(np.flatnonzero(bare == 0), count):
                room = bare.copy()
                room.flat[list(goals)] = GOAL
                if (key := grid_key(room, ROOM)) not in seen:
                    seen.add(key)
                    yield from ((room, boxes) for boxes in range(1, count + 1))


def generated_rooms(count: int, size: int, goals: int, boxes: int) -> list[Case]:
    return [(level.grid & ROOM, boxes) for level in generate_levels(count, size=size, boxes=goals)]


def solvable_positions(room: Bytes, boxes: int) -> set[Position]:
    floor = set(np.flatnonzero(room != WALL).tolist())
    endings = map(frozenset, combinations(np.flatnonzero(room == GOAL).tolist(), boxes))
    queue = [(player, placed) for placed in endings for player in floor - placed]
    found = set(queue)
    for player, placed in queue:
        for step in (-room.shape[1], room.shape[1], -1, 1):
            if player + step in floor and player + step not in placed:
                pulled = placed ^ {player - step, player} if player - step in placed else placed
                for earlier in {(player + step, placed), (player + step, pulled)} - found:
                    found.add(earlier)
                    queue.append(earlier)
    return found


def tally(cases: Iterable[Case]) -> Counter[tuple[str, bool, bool]]:
    """Counts by ("position" or "push", truly dead, called dead). Pushes start from live ones."""
    counts: Counter[tuple[str, bool, bool]] = Counter()
    for room, boxes in cases:
        solvable, width = solvable_positions(room, boxes), room.shape[1]
        floor = set(np.flatnonzero(room != WALL).tolist())
        cells, group = room.flatten(), np.empty(boxes, np.int32)
        mark_dead_squares(cells, width)
        for placed in map(frozenset, combinations(floor, boxes)):
            cells[list(placed)] ^= BOX
            called, free = is_deadlocked(cells, width, group), floor - placed
            counts.update(("position", (one, placed) not in solvable, called) for one in free)
            for box, step in product(placed, (-width, width, -1, 1)):
                if box + step in free and (box - step, placed) in solvable:
                    dead = (box, placed ^ {box, box + step}) not in solvable
                    counts["push", dead, push_deadlocks(cells, width, box, step, group)] += 1
            cells[list(placed)] ^= BOX
    return counts


def main() -> None:
    families = {
        "every 5x5 room, up to 5 goals": every_room(5, 5, 5),
        "200 7x7 rooms, 2 boxes": generated_rooms(200, 7, 2, 2),
        "20 7x7 rooms, 4 boxes": generated_rooms(20, 7, 4, 4),
        "20 7x7 rooms, 4 boxes, 6 goals": generated_rooms(20, 7, 6, 4),
        "every 5x6 room, up to 3 goals": every_room(5, 6, 3),
    }
    for name, cases in families.items():
        counts = tally(cases)
        positions = sum(count for key, count in counts.items() if key[0] == "position")
        wrong = counts["position", False, True] + counts["push", False, True]
        caught = [
            counts[what, True, True] / (counts[what, True, True] + counts[what, True, False])
            for what in ("position", "push")
        ]
        print(
            f"{name}: {positions:,} positions, {wrong} wrongly called dead; caught "
            f"{caught[0]:.1%} of dead positions and {caught[1]:.1%} of fatal pushes"
        )


if __name__ == "__main__":
    main()
