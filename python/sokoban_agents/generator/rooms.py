"""Random rooms: connected floor inside a wall, on a flat board `width` squares to a row."""

from typing import Any

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.game.randomness import draw_below
from sokoban_agents.game.rules import step_of
from sokoban_agents.jit import lean_kernel
from sokoban_agents.levels import WALL


@lean_kernel
def carve_room(cells: Bytes, width: int, least: int, floor: Ints, dice: Any) -> int:
    """Dig out at least `least` squares, list them in `floor`, and return their number.

    A digger wanders from wherever it last was, or from any earlier square. How often it jumps,
    turns and widens its path is drawn for each room, which gives halls, caves and corridors.
    """
    height = len(cells) // width
    inside = (height - 2) * (width - 2)
    for square in range(len(cells)):
        cells[square] = WALL
    wanted = (inside * (35 + draw_below(dice, 55)) + draw_below(dice, 100)) // 100
    wanted = min(inside, max(wanted, least))
    jumps, turns, widens = draw_below(dice, 30), 15 + draw_below(dice, 50), draw_below(dice, 70)

    digger = (1 + draw_below(dice, height - 2)) * width + 1 + draw_below(dice, width - 2)
    cells[digger], floor[0], count = 0, digger, 1
    step = step_of(draw_below(dice, 4), width)
    while count < wanted:
        if draw_below(dice, 100) < jumps:
            digger = floor[draw_below(dice, count)]
        if draw_below(dice, 100) < turns:
            step = step_of(draw_below(dice, 4), width)
        target = digger + step
        widening = draw_below(dice, 100) < widens
        if widening:
            target = digger + step_of(draw_below(dice, 4), width)
        if not (width < target < len(cells) - width and 0 < target % width < width - 1):
            continue
        if cells[target]:
            cells[target], floor[count] = 0, target
            count += 1
        if not widening:
            digger = target
    return count
