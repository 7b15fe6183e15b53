"""No rule may lose a solution: against exhaustive search, and against published solutions."""

import os
import re
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from sokoban_agents.game.rules import is_deadlocked
from sokoban_agents.generator.generate import generate_levels
from sokoban_agents.levels import BOX, GOAL, WALL, read_levels
from sokoban_agents.solver.fess.deadlocks import Deadlocks
from sokoban_agents.solver.fess.moves import IN_REACH
from sokoban_agents.solver.fess.portfolio import solve_any
from solver_support import (
    board_of,
    depths_from,
    level_at,
    position_of,
    region,
    squares_of,
    successors,
)
from support import drawn


class Judge:
    """Says which rule, if any, calls a position dead."""

    def __init__(self, grid, pulls=False):
        self.board = board_of(grid, pulls)
        self.deadlocks = Deadlocks(self.board, 10**9)

    def rule(self, player, boxes, moved=None):
        self.squares = np.array([player, *boxes], np.int32)
        self.board.lay_out(self.squares)
        is_open = np.ones(len(self.board.targets), bool)
        rules = (self.deadlocks.rule_against(self.squares, box, is_open) for box in moved or boxes)
        return next(filter(None, rules), None)


@pytest.fixture(scope="module")
def rooms():
    """Grids, with the positions that the start leads to and the pushes left in the solvable."""
    levels = generate_levels(12, size=7, boxes=4, seed=1) + generate_levels(6, size=8, boxes=3)
    grids = [level.grid.copy() for level in levels]
    for grid in grids[::4]:  # a spare goal
        grid.flat[np.flatnonzero(grid & BOX)[0]] ^= BOX
    result = []
    for grid in grids:
        floor = set(np.flatnonzero(grid != WALL).tolist())
        start = position_of(grid)
        filled = map(frozenset, combinations(np.flatnonzero(grid & GOAL).tolist(), len(start[1])))
        ends = {(min(region(grid, one, at)), one) for one in filled for at in floor - one}
        result.append((grid, depths_from(grid, [start]), depths_from(grid, ends, pulls=True)))
    return result


def test_no_rule_calls_a_solvable_position_dead_and_each_catches_some_that_others_miss(rooms):
    caught = Counter()
    for grid, reached, solvable in rooms:
        judge = Judge(grid)
        assert not any(judge.rule(*position) for position in solvable)
        for position in reached.keys() - solvable.keys():
            rule = judge.rule(*position)
            if not is_deadlocked(judge.board.cells, judge.board.width, judge.board.queue):
                caught[rule] += 1
    assert all(caught[rule] for rule in ("frozen", "matching", "corral")), caught


def test_two_goals_that_can_each_be_filled_only_from_the_other_are_unfillable():
    grid = drawn("#######|##. .##|##   ##|### ###|#     #|# $ $ #|#  @  #|#######").grid
    assert Judge(grid).rule(*position_of(grid)) == "unfillable"
    goals = frozenset(np.flatnonzero(grid & GOAL).tolist())
    assert goals not in {boxes for _, boxes in depths_from(grid, [position_of(grid)])}


def test_played_backwards_no_rule_drops_a_position_that_the_start_leads_to(rooms):
    caught = Counter()
    for grid, reached, solvable in rooms:
        judge = Judge(grid, pulls=True)
        assert not any(judge.rule(*position) for position in reached)
        caught.update(judge.rule(*position) for position in solvable.keys() - reached.keys())
    assert caught["frozen"]
    assert caught["matching"]


def test_a_pi_corral_always_keeps_a_push_of_a_shortest_solution(rooms):
    narrowed = 0
    for grid, _, solvable in rooms:
        judge = Judge(grid)
        for (player, boxes), left in solvable.items():
            judge.rule(player, boxes, moved=[0])
            if (fence := judge.board.fence(judge.squares)) is not None:
                pushes = successors(grid, (player, boxes))
                kept = [after for after in pushes if boxes - after[1] <= set(fence.tolist())]
                assert left - 1 in map(solvable.get, kept), level_at(grid, player, boxes)
                narrowed += len(fence) < len(boxes)
    assert narrowed > 100


def test_unsolvable_is_said_of_just_those_positions_that_are(rooms):
    random, searched = np.random.default_rng(0), Counter()
    for grid, reached, solvable in rooms:
        judge = Judge(grid)
        unclear = [one for one in reached if not judge.rule(*one)]
        lost = [one for one in unclear if one not in solvable]
        for group in (unclear, lost):
            for index in random.permutation(len(group))[:6]:
                found = solve_any(level_at(grid, *group[index]), max_seconds=60)
                assert found.status == ("solved" if group[index] in solvable else "unsolvable")
                searched[found.status] += 1
    assert min(searched["solved"], searched["unsolvable"]) > 20


def published_positions(level, moves):
    """The player, the boxes and the next push, before each push."""
    player, *boxes = squares_of(level.grid).tolist()
    steps, boxes = (
        dict(zip("udlr", (-level.shape[1], level.shape[1], -1, 1), strict=True)),
        set(boxes),
    )
    while "(" in moves:
        moves = re.sub(r"(\d*)\(([^()]*)\)", lambda group: group[2] * int(group[1] or 1), moves)
    for count, letter in re.findall(r"(\d*)([udlr])", moves.lower()):
        for _ in range(int(count or 1)):
            if (ahead := player + steps[letter]) in boxes:
                yield player, frozenset(boxes), ahead, ahead + steps[letter]
                boxes ^= {ahead, ahead + steps[letter]}
            player = ahead
    assert all(level.grid.flat[box] & GOAL for box in boxes), level.name


@pytest.mark.parametrize(("name", "count"), [("microban", 290), ("xsokoban", 90)])
def test_no_rule_objects_to_any_position_of_a_published_solution(name, count):
    folder = Path(os.environ.get("SOKOBAN_CAVEPACKER", "/usr/share/games/cavepacker/maps"))
    if not folder.is_dir():
        pytest.skip("install Debian's cavepacker-data, or set SOKOBAN_CAVEPACKER to its maps")
    files = sorted(folder.glob(f"{name}*.sok"))
    assert len(files) == count
    for file in files:
        [level] = read_levels(file)
        forward, backward = Judge(level.grid), Judge(level.grid, pulls=True)
        pushes = list(published_positions(level, file.with_suffix(".sol").read_text()))
        moved = 0
        for index, (player, boxes, _, to) in enumerate(pushes):
            assert not backward.rule(player, boxes, [moved]), (file.name, index)
            assert not forward.rule(player, boxes, [moved]), (file.name, index)
            board, moved = forward.board, to
            if (fence := board.fence(forward.squares)) is not None:  # its first push is open now
                box, to = next(push[2:] for push in pushes[index:] if push[2] in fence)
                assert board.labels[2 * box - to] == IN_REACH, (file.name, index)
                assert board.labels[to] > IN_REACH, (file.name, index)
