"""The arrays that hold a batch of boards, laid out for the compiled kernels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sokoban_agents.arrays import Bytes, Ints, Records
from sokoban_agents.game.deadlocks import is_deadlocked, mark_dead_squares_with
from sokoban_agents.game.settings import MASKS, REWARD_TERMS, GameSettings
from sokoban_agents.jit import lean_kernel
from sokoban_agents.levels import BOX, GOAL, WALL, Level, pack

UNPINNED = -1

_RULES = np.dtype(
    [("weights", "f8", len(REWARD_TERMS))]
    + [(name, "i8") for name in ("max_steps", "mask", "height", "width", "window")]
    + [(name, "?") for name in ("symmetry", "end_on_deadlock", "scale_deadlock")],
    align=True,
)
_LEVEL = np.dtype(
    [("start", "i8"), ("deadlocked", "?")]
    + [(name, "i8") for name in ("height", "width", "boxes", "unplaced")],
    align=True,
)
_BOARD = np.dtype(
    [("generator", "u8"), ("deadlocked", "?")]
    + [(name, "i8") for name in ("pin", "level", "player", "unplaced")]
    + [(name, "i8") for name in ("steps", "pushes", "blocked")]
    + [("terms", "f8", len(REWARD_TERMS))],
    align=True,
)


class Batch(NamedTuple):
    """Settings, levels and the boards in play.

    Every board is drawn in the top left corner of a canvas of `rules.height` by `rules.width`.
    """

    rules: Records
    """A single record. Its `window` is that view's size, or 0 for the board view."""
    levels: Records
    level_cells: Bytes
    """All levels end to end, with their dead squares marked."""
    level_distances: NDArray[np.uint16]
    """Each of those squares' distance from the nearest goal. Few bits, for a million levels."""
    boards: Records
    cells: Bytes
    """One canvas a board."""
    distances: Ints
    group: Ints
    """Scratch space for deadlock detection."""


def new_batch(levels: Sequence[Level], settings: GameSettings, boards: int) -> Batch:
    """A batch whose boards have yet to be seeded and to begin their episodes."""
    view = settings.view_for(levels)
    packed = pack(levels)
    height, width = view.height, view.width
    if view.kind == "window":
        height, width = packed.shapes.max(axis=0).tolist()
        if settings.symmetry:
            height = width = max(height, width)

    rules = np.zeros(1, _RULES)
    rules["weights"], rules["mask"] = settings.reward.weights, MASKS.index(settings.mask)
    rules["height"], rules["width"] = height, width
    rules["window"] = view.height if view.kind == "window" else 0
    for name in ("max_steps", "symmetry", "end_on_deadlock", "scale_deadlock"):
        rules[name] = getattr(settings, name)

    table = np.zeros(len(levels), _LEVEL)
    table["start"] = packed.starts[:-1]
    table["height"], table["width"] = packed.shapes.T
    game = Batch(
        rules=rules,
        levels=table,
        level_cells=packed.cells,
        level_distances=np.zeros(len(packed.cells), np.uint16),
        boards=np.zeros(boards, _BOARD),
        cells=np.zeros((boards, height * width), np.uint8),
        distances=np.zeros((boards, height * width), np.int32),
        group=np.zeros(height * width, np.int32),
    )
    game.boards["pin"] = UNPINNED
    survey_levels(game)
    return game


@lean_kernel
def survey_levels(game: Batch) -> None:
    for level in game.levels:
        end = level.start + level.height * level.width
        cells = game.level_cells[level.start : end]
        mark_dead_squares_with(cells, level.width, game.group)
        _measure_distances(cells, level.width, game.level_distances[level.start : end], game.group)
        level.deadlocked = is_deadlocked(cells, level.width, game.group)
        for cell in cells:
            level.boxes += cell & BOX != 0
            level.unplaced += cell & (BOX | GOAL) == BOX


@lean_kernel
def _measure_distances(
    cells: Bytes, width: int, distances: NDArray[np.uint16], queue: Ints
) -> None:
    """`distances` is all 0 to begin with."""
    count = 0
    for square in range(len(cells)):
        if cells[square] & GOAL:
            queue[count] = square
            count += 1
    done = 0
    while done < count:
        square = queue[done]
        done += 1
        for step in (-width, width, -1, 1):
            if not cells[square + step] & (WALL | GOAL) and not distances[square + step]:
                distances[square + step] = distances[square] + 1
                queue[count] = square + step
                count += 1


Game, new_game = Batch, new_batch
