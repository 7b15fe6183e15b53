"""Generated levels on a mirror: board i always plays level i, which is new for each episode."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.game.state import Batch, survey_levels
from sokoban_agents.generator.generate import Endless
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL, Level

_NAME = "generated"


class Fresh:
    """`settings` are the generator's. `levels` holds each board's present level."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._endless = Endless(settings)
        self._endless.grid_from(0)  # so that a hopeless request is refused at once
        grid = np.full(self._endless.largest, WALL, np.uint8)
        grid[1, 1:4] = PLAYER, BOX, GOAL
        self.largest = Level.from_grid(grid, "the largest that may be generated")
        """A level that takes as much room as any can. The mirror is made with one a board."""
        self.levels: list[Level] = []

    def deal(self, game: Batch, boards: Ints) -> None:
        """Give each of `boards` a new level, drawn with its own generator."""
        generators = game.boards["generator"]
        drawn = [self._endless.grid_from(generators[board]) for board in boards]
        for board, (grid, generator) in zip(boards.tolist(), drawn, strict=True):
            generators[board] = generator
            self._put(game, board, grid, Level.from_grid(grid, _NAME))

    def can_hold(self, levels: Sequence[Any]) -> bool:
        rows, columns = self._endless.largest
        return all(
            isinstance(one, Level) and len(one.grid) <= rows and one.grid.shape[1] <= columns
            for one, present in zip(levels, self.levels, strict=True)
            if one is not present
        )

    def restore(self, game: Batch, levels: Sequence[Level]) -> None:
        """Go back to earlier `levels`, which it `can_hold`."""
        for board, level in enumerate(levels):
            if level is not self.levels[board] and level != self.levels[board]:
                self._put(game, board, level.grid, level)

    def _put(self, game: Batch, board: int, grid: Bytes, level: Level) -> None:
        """`grid` is that of `level`, and is no larger than `largest`."""
        slot = game.levels[board : board + 1]
        record = slot[0]
        record["height"], record["width"] = grid.shape
        record["boxes"] = record["unplaced"] = 0
        squares = slice(record["start"], record["start"] + grid.size)
        game.level_cells[squares], game.level_distances[squares] = grid.ravel(), 0
        survey_levels(game._replace(levels=slot))
        game.boards["pin"][board] = board
        self.levels[board] = level
