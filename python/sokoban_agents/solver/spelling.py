"""Turning a list of pushes into moves, and checking those."""

from collections.abc import Iterable

import numpy as np

from sokoban_agents.arrays import Bytes
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.rules import PUSHED, WALKED, step_of, try_move
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL, Level
from sokoban_agents.levels.grids import check_enclosed
from sokoban_agents.solver.distances import UNREACHED, forget_walks, measure_walks


def spell(grid: Bytes, pushes: Iterable[tuple[int, int]]) -> str:
    """LURD for pushes given as a square of `grid` and a direction, with shortest walks between."""
    check_enclosed(grid)
    cells, width = grid.ravel().copy(), grid.shape[1]
    steps = (-width, width, -1, 1)
    walks, reached = np.full(len(cells), UNREACHED, np.int32), np.empty(len(cells), np.int32)
    player, letters = int(np.argmax(cells & PLAYER)), []
    for box, direction in pushes:
        sides = [box - steps[direction], box + steps[direction]]
        if not (0 <= box < len(cells) and cells[box] & BOX) or any(cells[sides] & (WALL | BOX)):
            raise SokobanError(f"There is no box on square {box} that can be pushed that way.")
        if player != sides[0]:
            count = measure_walks(cells, width, sides[0], walks, reached)
            while walks[player]:
                nearer = walks[player] - 1
                way = next(way for way in range(4) if walks[player + steps[way]] == nearer)
                letters.append("udlr"[way])
                player += steps[way]
            forget_walks(walks, reached, count)
        letters.append("UDLR"[direction])
        cells[[box, box + steps[direction]]] ^= BOX
        player = box
    return "".join(letters)


def check_solution(level: Level, letters: str) -> None:
    """Replay it under the game's own rules."""
    cells, width = level.grid.flatten(), level.grid.shape[1]
    player, is_legal = int(np.argmax(cells & PLAYER)), True
    steps = {letter: step_of(action, width) for action, letter in enumerate("udlr")}
    for letter in letters:
        step = steps[letter.lower()]
        is_legal = try_move(cells, player, step) == (PUSHED if letter.isupper() else WALKED)
        if not is_legal:
            break
        player += step
    if not is_legal or (cells & (BOX | GOAL) == BOX).any():
        raise AssertionError(f"The solver's answer to level '{level.name}' does not solve it.")
