from collections import Counter

import numpy as np
import pytest

from sokoban_agents.game.traces import replay, trace_of
from sokoban_agents.generator.generate import generate_levels
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL, Level
from sokoban_agents.solver.guided import Advice, guided_search
from sokoban_agents.solver.labels import BEST, Teacher
from sokoban_agents.solver.solve import solve
from support import drawn

RANDOM = np.random.default_rng(0)
CROWDED = drawn(
    """
    ##########
    #@       #
    # $ $ $  #
    #  $ $   #
    #        #
    #      ..#
    #     ...#
    ##########
    """
)


def solves(level, found):
    actions = ["udlr".index(letter) for letter in found.solution.lower()]
    assert trace_of(level, actions) == found.solution
    assert (found.moves, found.pushes) == (len(actions), sum(map(str.isupper, found.solution)))
    return not (replay(level, found.solution)[-1] & (BOX | GOAL) == BOX).any()


def wild_guide(links, positions):
    return [
        Advice(RANDOM.normal(0, 50, links.shape), RANDOM.exponential(9, links.shape), -5.0)
        for _ in positions
    ]


def with_a_box_moved(level, random):
    grid = level.grid.copy()
    grid.flat[random.choice(np.flatnonzero(grid & BOX))] ^= BOX
    grid.flat[random.choice(np.flatnonzero(grid | GOAL == GOAL))] |= BOX
    return Level.from_grid(grid, level.name)


@pytest.mark.parametrize("guide", [None, wild_guide])
def test_it_agrees_with_the_solver_on_what_can_be_solved_whatever_the_guide(guide):
    random, statuses = np.random.default_rng(1), Counter()
    for level in generate_levels(150, size="6-8", boxes=(1, 3), seed=3):
        level = with_a_box_moved(level, random)
        found = guided_search(level, guide)
        assert found.status == solve(level).status, level.board
        assert found.status == "unsolvable" or solves(level, found)
        statuses[found.status, found.expansions > 1] += 1
    assert min(statuses["solved", True], statuses["unsolvable", True]) >= 3


def test_a_perfect_guide_expands_one_position_for_each_push():
    [level] = generate_levels(1, size=8, boxes=3, min_moves=25, seed=2)
    teacher = Teacher(level.grid)

    def guide(links, positions):
        _, marks, pushes_left = teacher.label(np.array(positions), RANDOM)
        scores = 30.0 * (marks[..., None] >> np.arange(4) & BEST != 0)
        scores[scores > 0] += 30 * np.arange(np.count_nonzero(scores))  # prefers one best push
        return [Advice(s, 0 * s, float(n)) for s, n in zip(scores, pushes_left, strict=True)]

    found = guided_search(level, guide)
    assert found.expansions == found.pushes == solve(level, "pushes").pushes
    assert guided_search(level).expansions > 2 * found.expansions


def test_spare_goals_and_a_solved_start():
    assert guided_search(drawn("#######|#.@$ .#|#######")).solution == "RR"
    assert guided_search(drawn("#####|#@*.#|#####")).solution == ""


def test_a_board_of_the_largest_size():
    grid = np.pad(np.zeros((253, 253), np.uint8), 1, constant_values=WALL)
    grid[1, 1], grid[253, 250], grid[253, 252] = PLAYER, BOX, GOAL
    level = Level.from_grid(grid, "huge")
    assert solves(level, guided_search(level))


def test_each_limit_makes_it_give_up():
    assert guided_search(CROWDED, max_expansions=100).expansions == 100
    for limit in ({"max_expansions": 0}, {"max_seconds": 0}, {"max_memory": 50_000}):
        found = guided_search(CROWDED, **limit)
        assert (found.status, found.solution) == ("gave-up", None)
        assert found.expansions < 100
