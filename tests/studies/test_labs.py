"""The levels and configs of the deadlock study and the reward lab."""

import runpy

import numpy as np
import pytest

from sokoban_agents.files import find_config, find_study
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.game.traces import replay
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL, Level, read_levels, room_key
from sokoban_agents.rewards import TO_SOLVED, explore
from sokoban_agents.solver.solve import solve
from sokoban_agents.studies.study import variants_in
from support import ROOT


def level_of(name):
    (level,) = read_levels(f"deadlock/{name}")
    return level


def changed(level, squares):
    grid = level.grid.copy()
    for square, flags in squares.items():
        grid[square] = flags
    return Level.from_grid(grid, level.name)


@pytest.mark.parametrize(
    ("name", "boxes", "goals", "pushes"),
    [("type1", 1, 1, 6), ("type2", 2, 2, 11), ("type3", 2, 4, 9), ("three_boxes", 3, 3, 17)],
)
def test_the_first_experiments_levels(name, boxes, goals, pushes):
    level = level_of(name)
    assert (level.boxes, np.count_nonzero(level.grid & GOAL)) == (boxes, goals)
    assert solve(level, "pushes").pushes == pushes


def test_type_3_is_type_2_with_more_goals():
    assert ((level_of("type2").grid ^ level_of("type3").grid) | GOAL == GOAL).all()


@pytest.mark.parametrize("box", [(3, 3), (4, 4)])
def test_a_box_left_on_the_near_goal_of_type_2_is_in_the_way(box):
    near, far = (1, 6), (1, 7)
    assert solve(changed(level_of("type2"), {box: 0, far: WALL})).status == "solved"
    parked = changed(level_of("type2"), {box: 0, near: GOAL | BOX})
    assert any(not grid[near] & BOX for grid in replay(parked, solve(parked).solution))
    assert level_of("type2").grid[2, 6:].tolist() == [WALL] * 3  # so there is no way round it


@pytest.mark.parametrize(("size", "pushes"), [(7 + 2 * n, 3 + 3 * n) for n in range(8)])
def test_the_second_experiments_rooms(size, pushes):
    level = level_of(f"room{size:02}")
    assert (level.shape, level.boxes) == ((size, size), 1)
    assert solve(level, "pushes").pushes == pushes


def test_the_one_way_passage_can_be_crossed_from_a_only():
    from_a, from_b = read_levels("deadlock/one_way")
    assert ((from_a.grid ^ from_b.grid)[:4] == 0).all()
    assert not ((from_a.grid ^ from_b.grid) & WALL).any()
    assert any(not grid[2, 4] & BOX for grid in replay(from_a, solve(from_a).solution))
    assert solve(from_b).status == "unsolvable"
    assert solve(changed(from_b, {(2, 4): 0})).status == "solved"


def test_the_turn_back_passage_needs_both_boxes_moved_and_restored_in_one_order():
    level, first, second, errand = level_of("turn_back"), (3, 2), (3, 5), (3, 8)
    graph = explore(level, GameSettings(end_on_deadlock=True), 10_000)
    grids = [
        replay(level, "".join("udlr"[action] for action in graph.route_to(position)))[-1]
        for position in range(len(graph.leads_to))
    ]
    assert graph.whole
    assert solve(level).status == "solved"
    for grid, leads_to in zip(grids, graph.leads_to, strict=True):
        if grid[3, 7] & PLAYER:  # through, so both boxes are aside
            assert not (grid[first] | grid[second]) & BOX
        if grid[first] & BOX and not grid[second] & BOX:  # the wrong order shuts the player out
            assert (grid[:, :3] & PLAYER).any()
        if TO_SOLVED in leads_to:  # the last push restores the first box, back at the start
            assert grid[second] & grid[errand] & BOX
            assert (grid[:, :3] & PLAYER).any()


def test_the_reward_labs_levels_are_the_scripts_and_share_no_room():
    sets = runpy.run_path(str(ROOT / "scripts" / "make_reward_maps.py"))["level_sets"]()
    assert sets == {name: read_levels(f"rewards/{name}") for name in sets}
    levels = [level for levels in sets.values() for level in levels]
    assert len({room_key(level) for level in levels}) == len(levels)
    assert {level.boxes for level in levels} == {2}


def test_the_labs_thesis_and_preset_variants_have_those_rewards():
    variants = dict(variants_in(find_study("rewards"), {}))
    ((_, preset),) = variants_in(find_config("sound_reward"), {})
    assert variants["Sound preset"].reward == preset.reward
    assert variants["Thesis"].reward == GameSettings().reward


def test_the_deadlock_study_plays_twelve_levels_with_and_without_the_mask():
    masks = [game.mask for _, game in variants_in(find_study("deadlock"), {})]
    assert masks == 12 * ["none"] + 12 * ["deadlock"]
