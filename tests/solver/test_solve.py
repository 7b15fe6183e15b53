import heapq

import numpy as np
import pytest

from sokoban_agents.game.traces import replay, trace_of
from sokoban_agents.generator.generate import generate_levels
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL, Level, read_levels
from sokoban_agents.solver.solve import measure, solve
from support import drawn

HARD = drawn(
    "##########|#@       #|# $$ $ $ #|#  $ $ $ #|#        #|#.. .. ..#|#   .    #|##########"
)


def best(level, rank):
    """The least `rank(moves, pushes)` of any solution, by a plain search over single moves."""
    cells, width = level.grid.ravel(), level.shape[1]
    goals, boxes, [player] = (np.flatnonzero(cells & flag).tolist() for flag in (GOAL, BOX, PLAYER))
    heap, seen = [(rank(0, 0), 0, 0, player, frozenset(boxes))], set()
    while heap:
        value, moves, pushes, player, boxes = heapq.heappop(heap)
        if boxes <= set(goals):
            return value
        if (player, boxes) in seen:
            continue
        seen.add((player, boxes))
        for step in (-width, width, -1, 1):
            ahead, push = player + step, player + step in boxes
            if cells[ahead] & WALL or (
                push and (cells[ahead + step] & WALL or ahead + step in boxes)
            ):
                continue
            counts = moves + 1, pushes + push
            after = boxes ^ {ahead, ahead + step} if push else boxes
            heapq.heappush(heap, (rank(*counts), *counts, ahead, after))
    return None


@pytest.fixture(scope="module")
def small_levels():
    """Generated levels with a goal added or moved, which makes some unsolvable."""
    rng, levels = np.random.default_rng(0), []
    for index, level in enumerate(generate_levels(150, size="5-7", boxes=(1, 3))):
        grid = level.grid.copy()
        new = rng.choice(np.flatnonzero(grid & (WALL | GOAL) == 0))
        if index % 3 == 0:
            grid.flat[np.flatnonzero(grid & GOAL)[0]] ^= GOAL
        if index % 3 < 2:
            grid.flat[new] |= GOAL
        levels.append(Level.from_grid(grid, level.name))
    return levels


def test_the_fewest_moves_and_then_the_most_pushes_match_a_plain_search(small_levels):
    found = [solve(level) for level in small_levels]
    assert {one.status for one in found} == {"solved", "unsolvable"}
    for level, one in zip(small_levels, found, strict=True):
        ours = (one.moves, -one.pushes) if one.status == "solved" else None
        assert ours == best(level, lambda moves, pushes: (moves, -pushes)), level.board


def test_the_fewest_pushes_match_a_plain_search(small_levels):
    for level in small_levels:
        assert solve(level, "pushes").pushes == best(level, lambda _, pushes: pushes), level.board


@pytest.mark.parametrize("optimal", ["moves", "pushes"])
def test_solutions_replay_with_capitals_for_pushes(small_levels, optimal):
    for level in small_levels:
        if letters := solve(level, optimal).solution:
            assert trace_of(level, map("udlr".index, letters.lower())) == letters
            assert BOX not in replay(level, letters)[-1]


@pytest.mark.parametrize(
    "limit",
    [{"max_seconds": 1e-9}, {"max_memory": 50_000}, {"max_memory": 1}, {"max_expansions": 5}],
)
def test_each_limit_ends_in_giving_up(limit):
    found = solve(HARD, **limit)
    assert (found.status, found.solution, found.moves) == ("gave-up", None, None)
    assert found.expansions <= limit.get("max_expansions", 1000)


def test_the_largest_board_with_more_goals_than_are_matched():
    grid = np.pad(np.zeros((253, 253), np.uint8), 1, constant_values=WALL)
    grid[1, 1], grid[253, 100:200], grid[252, 150:152] = PLAYER, GOAL, BOX
    assert solve(Level.from_grid(grid, "")).moves == 250 + 149 + 4


def test_measuring_gives_the_lengths_and_the_status_without_the_moves():
    boards = ["#######|#@ $ .#|#######", "#####|#$@.#|#####", "####|#@*#|####"]
    found = [*map(measure, map(drawn, boards)), measure(HARD, 1e-9)]
    assert [(one.status, one.moves, one.pushes) for one in found] == [
        ("solved", 3, 2),
        ("unsolvable", None, None),
        ("solved", 0, 0),
        ("gave-up", None, None),
    ]


def test_known_answers_for_public_levels(public_levels):
    answers = public_levels / "optimal"
    moves = (answers / "boxoban-medium-valid.moves.txt").read_text().split()[:30]
    levels = read_levels(public_levels / "boxoban/medium/valid")[:30]
    assert [str(solve(level).moves) for level in levels] == moves
    pushes = (answers / "microban.pushes.tsv").read_text().split()[3::2][:90]
    levels = read_levels(public_levels / "collections/Microban.txt")[:90]
    assert [str(solve(level, "pushes").pushes) for level in levels] == pushes
