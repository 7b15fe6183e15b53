import numpy as np
import pytest

from sokoban_agents.solver.fess.explorer import Position, order_only, plan_from, progress
from sokoban_agents.solver.fess.fess import (
    Fess,
    Unpacking,
    cut_off_squares,
    hindrances,
    hotspots,
    out_of_plan,
)
from sokoban_agents.solver.fess.portfolio import TwoWaySearch
from sokoban_agents.solver.fess.values import FORWARD, Features
from solver_support import board_of
from support import drawn

CORRIDOR = drawn("""
    ###########
    #     #####
    # $ $  ...#
    #  $  #####
    # @   #####
    ###########
""")  # the goals are 29, 30 and 31


def plan_of(*stages, squares=60):
    return plan_from([Position(np.array([0, *boxes]), None) for boxes in stages[::-1]], squares)


def table(*moves):
    return np.array(moves, np.int32)


def boxes(*squares):
    return np.array(squares, np.int32)


def test_a_dead_end_is_planned_from_its_far_end():
    both = TwoWaySearch(CORRIDOR.grid, 10**9)
    planner, sinks = both.backward, both.backward.board.is_target > 0
    search = Fess(planner, Unpacking(planner, both.forward.board, sinks, np.random.default_rng(0)))
    for _ in search.steps():
        if len(search.best.position.squares) == 1:
            break
    plan = both.plan(search.best_path(), both.forward)
    stages = [np.flatnonzero(stage).tolist() for stage in plan.holds.T]
    assert stages == [[], [31], [30, 31], [29, 30, 31]]


def test_packed_stops_at_a_gap_and_excuses_a_parking_square_that_was_left_again():
    plan = plan_of([], [5], [5, 9], [8, 9], [7, 8, 9])
    moves = table((0, 0), (1, 5), (1, 8), (1, 7))
    packed, overlap = progress(*plan, boxes(1, 2, 9), moves)
    assert packed.tolist() == [0, 2, 3, 0]
    assert overlap.tolist() == [1, 2, 2, 2]
    assert progress(*order_only(plan), boxes(1, 2, 9), moves)[0].tolist() == [1, 1, 2, 1]


def test_the_boxes_that_a_plan_left_on_the_board_come_first_in_any_order():
    plan = plan_of([3, 4], [3, 4, 9])
    packed, _ = progress(*plan, boxes(1, 2, 4), table((0, 0), (1, 9), (1, 3), (4, 3)))
    assert packed.tolist() == [1, 1, 2, 1]


def test_a_box_behind_a_door_that_the_plan_will_shut_is_out_of_plan():
    grid = drawn("###########|#    #    #|# $  .  $ #|#@.  #    #|###########").grid
    door, last, behind = 27, 35, 30
    marks = cut_off_squares(board_of(grid), plan_of([], [door], [door, last], squares=grid.size))
    moves = table((0, 0), (behind, 25), (24, 25))
    assert out_of_plan(marks, np.zeros(3, int), boxes(24, behind), moves).tolist() == [1, 0, 1]


def test_a_box_in_the_only_way_to_the_goals_is_a_hotspot():
    board = board_of(CORRIDOR.grid)
    hinders = hindrances(board.room, board.width)
    assert hinders[28, 24]
    assert not hinders[24, 28]
    assert hotspots(hinders, boxes(24, 28), table((0, 0), (28, 31))).tolist() == [1, 0]


def test_the_learned_guide_sees_these_features():
    plan = plan_of([24, 25, 26], [24, 25, 31], [24, 30, 31], [29, 30, 31], squares=66)
    moves = np.array([[0, 0, 0, 0, 2], [25, 30, 0, 0, 3]], np.int32)
    features = Features(board_of(CORRIDOR.grid), plan)(boxes(24, 25, 31), moves)
    assert dict(zip(FORWARD, features[:, 1], strict=True)) == pytest.approx(
        {
            "on_goals": 2 / 3,
            "regions": 1,
            "distance": 5 / 6 / 3,
            "near_end": 0.95,
            "boxes": 0.95**3,
            "constant": 1,
            "in_order": 2 / 3,
            "overlap": 1,
        }
    )
