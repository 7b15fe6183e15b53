"""Moving and pushing, on a flat array of `levels` flags with `width` squares to a row."""

from sokoban_agents.arrays import Bytes
from sokoban_agents.jit import lean_kernel
from sokoban_agents.levels import BOX, PLAYER, WALL

BLOCKED, WALKED, PUSHED = range(3)


@lean_kernel
def step_of(action: int, width: int) -> int:
    """How far up, down, left or right is in the flat array."""
    return (1 + (width - 1) * (action < 2)) * (2 * (action & 1) - 1)


@lean_kernel
def outcome_of(cells: Bytes, player: int, step: int) -> int:
    """What a move would do, without making it."""
    ahead = cells[player + step]
    if ahead & BOX:
        return BLOCKED if cells[player + 2 * step] & (WALL | BOX) else PUSHED
    free: bool = ahead & WALL == 0
    return WALKED * free  # or else BLOCKED, which is 0


@lean_kernel
def try_move(cells: Bytes, player: int, step: int) -> int:
    """Make a move if it is possible, and say what it did."""
    outcome = outcome_of(cells, player, step)
    moved = PLAYER * (outcome != BLOCKED)  # no branch, since no processor can predict this one
    cells[player] ^= moved
    cells[player + step] ^= moved
    if outcome == PUSHED:
        cells[player + step] ^= BOX
        cells[player + 2 * step] ^= BOX
    return outcome
