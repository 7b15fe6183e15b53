import numpy as np
import pytest

from sokoban_agents.game.rules import DEAD, box_is_deadlocked
from sokoban_agents.generator.generate import generate_levels
from sokoban_agents.levels import BOX, WALL
from sokoban_agents.solver.fess import moves as macro_moves
from solver_support import board_of, position_of, region, squares_of, successors
from support import drawn


def regions_of(grid, boxes):
    free = set(np.flatnonzero(grid != WALL).tolist()) - boxes
    return {min(region(grid, boxes, square)) for square in free}


def one_box_anywhere(grid, board, box):
    """Each position that moving `box` alone gives, with its fewest pushes."""
    start = position_of(grid)
    others, depths = start[1] - {box}, {start: 0}
    for position in (queue := [start]):
        for after in successors(grid, position, board.pulls):
            if others < after[1] and after not in depths:
                [to] = after[1] - others
                if not board.room[to] & DEAD:
                    depths[after] = depths[position] + 1
                    queue.append(after)
    del depths[start]
    for (corner, boxes), depth in depths.items():
        [to] = boxes - others
        cells = board.room.copy()
        cells[list(boxes)] |= BOX
        if board.pulls or not box_is_deadlocked(cells, board.width, to, board.queue):
            yield to, corner, depth


@pytest.mark.parametrize("pulls", [False, True])
def test_macro_moves_and_their_features_are_those_of_a_plain_search(pulls):
    checked = 0
    for level in generate_levels(15, size="7-10", boxes=(2, 5)):
        grid, squares = level.grid, squares_of(level.grid)
        board, (_, boxes) = board_of(grid, pulls), position_of(grid)
        board.lay_out(squares)
        moves = board.moves(int(squares[0]), squares[1:]).tolist()
        assert moves[0][macro_moves.REGIONS] == len(regions_of(grid, boxes))
        found = set()
        for box, to, player, length, regions, without, mobility, _ in moves[1:]:
            after = boxes - {box} | {to}
            reach = region(grid, after, player)
            steps = (-board.width, board.width, -1, 1)
            assert regions == len(regions_of(grid, after))
            assert without == len(regions_of(grid, boxes - {box}))
            assert mobility == sum(one + step in reach for one in after for step in steps)
            found.add((box, to, min(reach), length))
        expected = {(box, *one) for box in boxes for one in one_box_anywhere(grid, board, box)}
        assert found == expected
        assert len(found) == len(moves) - 1
        checked += len(found)
    assert checked > 200


def test_a_move_that_lets_the_player_at_another_box_is_a_discovery():
    grid = drawn("##########|#   #    #|#@  $  $.#|#   #   .#|##########").grid
    board, squares = board_of(grid), squares_of(grid)
    board.lay_out(squares)
    moves = board.moves(int(squares[0]), squares[1:])
    discoveries = dict(moves[1:, [macro_moves.TO, macro_moves.DISCOVERED]].tolist())
    assert discoveries[25] == 0
    assert discoveries[26] > 0


def test_a_square_is_dead_if_the_player_could_not_get_behind_a_box_there():
    grid = drawn("########|#   ####|#@$    #|#.  ####|########").grid
    is_dead = board_of(grid).room.reshape(grid.shape) & DEAD != 0
    assert is_dead[2].tolist() == [False, False, False, False, False, False, True, False]
    assert is_dead[1, 1:4].all()
