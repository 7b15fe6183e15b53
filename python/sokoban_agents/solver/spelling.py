"""Turning a list of pushes into moves, and checking those."""

from collections.abc import Iterable

import numpy as np

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.rules import PUSHED, WALKED, step_of, try_move
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL, Level
from sokoban_agents.levels.grids import check_enclosed
from sokoban_agents.solver.distances import UNREACHED, forget_walks, measure_walks


def spell(grid: Bytes, pushes: Iterable[tuple[int, int]], from_the_box: bool = False) -> str:
    """LURD for pushes given as a square of `grid` and a direction, with shortest walks between.

    Among equal walks it prefers up, down, left and right in that order, choosing from the
    player's end or, with `from_the_box`, from the other.
    """
    check_enclosed(grid)
    cells, width = grid.ravel().copy(), grid.shape[1]
    steps = (-width, width, -1, 1)
    scratch = np.full(len(cells), UNREACHED, np.int32), np.empty(len(cells), np.int32)
    player, letters = int(np.argmax(cells & PLAYER)), []
    for box, direction in pushes:
        behind, ahead = box - steps[direction], box + steps[direction]
        is_box = 0 <= box < len(cells) and cells[box] & BOX
        if not is_box or (int(cells[behind]) | int(cells[ahead])) & (WALL | BOX):
            raise SokobanError(f"There is no box on square {box} that can be pushed that way.")
        if player != behind and from_the_box:
            letters += reversed(_walk(cells, width, behind, player, -1, *scratch))
        elif player != behind:
            letters += _walk(cells, width, player, behind, 1, *scratch)
        letters.append("UDLR"[direction])
        cells[box] = int(cells[box]) ^ BOX
        cells[ahead] = int(cells[ahead]) ^ BOX
        player = box
    return "".join(letters)


def _walk(
    cells: Bytes, width: int, square: int, end: int, sign: int, walks: Ints, reached: Ints
) -> list[str]:
    """The letters of a shortest walk from `square` to `end`, each reversed if `sign` is -1."""
    steps = {"u": -width * sign, "d": width * sign, "l": -sign, "r": sign}
    count, letters = measure_walks(cells, width, end, walks, reached), []
    if walks[square] == UNREACHED:
        raise SokobanError(f"The player cannot walk between squares {square} and {end}.")
    for left in reversed(range(walks[square])):
        letters.append(next(way for way, step in steps.items() if walks[square + step] == left))
        square += steps[letters[-1]]
    forget_walks(walks, reached, count)
    return letters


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
