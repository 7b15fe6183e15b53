import math

import pytest

import sokoban_agents as sa
from sokoban_agents.game.traces import replay
from sokoban_agents.levels import BOX, GOAL
from sokoban_agents.solver import shortening
from sokoban_agents.solver.fess.portfolio import solve_any
from sokoban_agents.solver.shortening import shortened
from sokoban_agents.solver.solve import MAX_MEMORY, replayed, solve
from support import drawn

ROOM = drawn("#######|#     #|#     #|#@$  .#|#     #|#######")
DETOUR = "drUluRRRurD"


def shortest_of(level, letters, deadline=math.inf, max_memory=MAX_MEMORY):
    return shortened(level, replayed(level, letters, 0), deadline, max_memory).solution


def test_a_box_is_spared_its_detour():
    assert shortest_of(ROOM, DETOUR) == "RRR"


def test_the_boxes_are_taken_in_a_better_order():
    level = drawn("#########|#@$.    #|#    $ .#|#########")
    assert shortest_of(level, "drrrRRllllluR") == "RdrrRR"


def test_a_spare_goal_on_the_way_ends_the_solution():
    assert shortest_of(drawn("########|#@$ . .#|########"), "RRRR") == "RR"


@pytest.mark.parametrize("limit", [{"deadline": 0}, {"max_memory": 1000}])
def test_past_a_limit_the_first_solution_stands(limit):
    assert shortest_of(ROOM, DETOUR, **limit) == DETOUR


def test_a_wrong_shortcut_is_never_returned(monkeypatch):
    monkeypatch.setattr(shortening, "spell", lambda *_: "R")
    with pytest.raises(AssertionError, match="does not solve"):
        shortest_of(ROOM, DETOUR)


def test_small_levels_come_near_the_fewest_moves_and_end_when_first_solved():
    first_moves = last_moves = fewest_moves = 0
    for level in sa.read_levels("10x10/valid")[:8]:
        first = solve_any(level, 600)
        last, fewest = shortened(level, first, math.inf, MAX_MEMORY), solve(level, "moves", 600)
        assert fewest.moves <= last.moves <= first.moves
        is_solved = [not (g & (BOX | GOAL) == BOX).any() for g in replay(level, last.solution)]
        assert is_solved.index(True) == last.moves
        first_moves += first.moves
        last_moves += last.moves
        fewest_moves += fewest.moves
    assert last_moves < 1.03 * fewest_moves < 0.95 * first_moves
