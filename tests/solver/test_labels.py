import numpy as np
import pytest

from sokoban_agents.agents import imitation_labels as labels_cache
from sokoban_agents.generator.generate import generate_levels
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL, Level
from sokoban_agents.solver import labels
from sokoban_agents.solver.labels import (
    BEST,
    FATAL,
    PLANNED,
    REACH,
    UNSURE,
    Teacher,
    can_push,
)
from sokoban_agents.solver.solve import solve
from support import drawn

CORRIDOR = drawn("#######|#     #|#@$ . #|#     #|#######")
SPARE_GOAL = drawn("#######|#.    #|# $$  #|#@ . .#|#######")
UP, DOWN, LEFT, RIGHT = range(4)


def fewest_pushes(level, marks, player):
    """By the forward solver, which shares nothing with the labels' backward search."""
    grid = level.grid.copy()
    flags = marks & (BOX | GOAL)
    flags[player] |= PLAYER
    grid[grid & WALL == 0] = flags[1:]
    return solve(Level.from_grid(grid, "position"), "pushes").pushes


def test_the_marks_of_a_small_room_worked_by_hand():
    teacher = Teacher(CORRIDOR.grid)
    found = teacher.label(teacher.start[None], np.random.default_rng(0))
    marks = found.marks[0, 1:].reshape(3, 5)
    fatal = FATAL << UP | FATAL << DOWN | FATAL << LEFT
    assert found.pushes_left.tolist() == [2]
    assert marks[1, 1] == BOX | fatal | (BEST | PLANNED) << RIGHT
    assert marks[1, 2:].tolist() == [REACH | PLANNED << RIGHT, REACH | GOAL, REACH]


@pytest.mark.parametrize("seed", range(6))
def test_every_verdict_agrees_with_the_solver(seed):
    level = generate_levels(1, size=7, boxes=3, min_moves=12, seed=seed)[0] if seed else SPARE_GOAL
    links, positions, pushes_left = Teacher(level.grid).sample(8, np.random.default_rng(seed))
    assert len(positions) >= 4
    for marks, pushes in zip(positions, pushes_left, strict=True):
        assert fewest_pushes(level, marks, np.argmax(marks & REACH)) == pushes
        for box, direction in np.ndindex(links.shape):
            verdict = marks[box] >> direction & (BEST | FATAL)
            if not can_push(links, marks, box, direction):
                assert not verdict
                continue
            after = marks.copy()
            after[[box, links[box, direction]]] ^= BOX
            assert verdict == {None: FATAL, pushes - 1: BEST}.get(
                fewest_pushes(level, after, box), 0
            )


def test_a_search_cut_short_keeps_exact_counts_and_calls_no_push_fatal(monkeypatch):
    monkeypatch.setattr(labels, "MAX_ARRANGEMENTS", 20)
    level = drawn("########|#      #|# $ $  #|#  ..  #|#      #|#@     #|########")
    _, positions, pushes_left = Teacher(level.grid).sample(10, np.random.default_rng(0))
    assert len(positions)
    for marks, pushes in zip(positions, pushes_left, strict=True):
        assert fewest_pushes(level, marks, np.argmax(marks & REACH)) == pushes
        assert (marks & UNSURE).any()
        assert not (marks & 15 * FATAL).any()


def test_a_lost_position_gets_no_label():
    teacher = Teacher(drawn("######|#$ @.#|######").grid)
    assert len(teacher.label(teacher.start[None], np.random.default_rng(0)).marks) == 0


def test_labels_are_read_from_the_cache_and_remade_if_it_is_damaged(tmp_path, monkeypatch):
    def as_lists():
        rooms = labels_cache.cached_labels([CORRIDOR, SPARE_GOAL], 6)
        return [[array.tolist() for array in room] for room in rooms]

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    first = as_lists()
    with monkeypatch.context() as patch:
        patch.setattr(labels_cache, "Teacher", None)
        assert as_lists() == first
    [stored] = labels_cache.cache_folder().iterdir()
    stored.write_bytes(stored.read_bytes()[:200])
    assert as_lists() == first
