import pytest

import sokoban_agents as sa
from sokoban_agents.envs.game import open_game
from sokoban_agents.errors import SokobanError
from sokoban_agents.generator import generate as generator
from sokoban_agents.generator.generate import generate_levels
from sokoban_agents.levels import level_key, read_levels, room_key
from sokoban_agents.solver.solve import solve
from sokoban_agents.training.config import Stage
from support import command


@pytest.mark.parametrize(
    ("count", "size", "boxes", "least", "most"),
    [
        (100, 5, 1, 1, 10),
        (100, 8, 3, 1, 3),
        (40, 7, 2, 12, 12),
        (10, 10, 4, 20, 25),
        (40, 6, 5, 5, 30),
        (2, 9, 1, 40, 44),
    ],
)
def test_levels_are_distinct_and_as_asked(count, size, boxes, least, most):
    levels = generate_levels(count, size=size, boxes=boxes, min_moves=least, max_moves=most)
    assert len({level_key(level) for level in levels}) == count
    assert {(level.shape, level.boxes) for level in levels} == {((size, size), boxes)}
    assert all(least <= solve(level).moves <= most for level in levels)


@pytest.mark.parametrize(
    ("count", "least", "most", "others"),
    [
        (50, 2, 5, {"max_moves": 5}),
        (30, 3, 4, {"size": 6, "boxes": 1}),
        (20, 4, 4, {"size": 10, "boxes": 4}),
        (20, 8, 9, {"min_moves": 20}),
        (2, 12, 14, {}),
        (1, 2, 5, {"size": 9, "min_moves": 33}),
    ],
)
def test_pushes_are_as_asked_and_no_box_is_on_a_goal(count, least, most, others):
    levels = generate_levels(count, min_pushes=least, max_pushes=most, off_goals=True, **others)
    assert not any("*" in level.board for level in levels)
    for level in levels:
        shortest = solve(level)
        assert least <= solve(level, "pushes").pushes <= shortest.pushes <= most
        assert others.get("min_moves", 1) <= shortest.moves <= others.get("max_moves", 99)


def test_the_command_an_environment_and_a_curriculum_take_the_same_options(tmp_path):
    options = {"max_moves": 9, "min_pushes": 3, "max_pushes": 4, "off_goals": True}
    levels = sa.generate_levels(5, **options)
    stage = Stage(size=7, boxes=2, moves="1-9", pushes="3-4", off_goals=True)
    assert stage.generate(open_game("python"), 5, 0, ()) == levels
    env = sa.make(options)
    env.reset(seed=0)
    assert env.unwrapped.levels[0].board == levels[0].board

    flags = "--max-moves 9 --min-pushes 3 --max-pushes 4 --off-goals"
    text = command("maps", "generate", "--count", 5, *flags.split()).stdout
    assert (read_levels(text), flags in text) == (levels, True)
    said = command("maps", "generate", "--max-moves", 1, "--out", tmp_path / "short.txt").stderr
    assert "In 100, a box starts on a goal" in said


def test_the_seed_decides_the_levels():
    first, again, other = (generate_levels(20, size="5-9", boxes=(1, 3), seed=n) for n in (1, 1, 2))
    assert first == again != other


def test_rooms_vary_and_can_be_excluded():
    assert len({room_key(level) for level in generate_levels(200, size=7, boxes=2)}) > 190
    trained = {room_key(level) for level in read_levels("5x5/train")}
    levels = generate_levels(30, size=5, boxes=1, exclude=trained, distinct="rooms")
    assert len({room_key(level) for level in levels} - trained) == 30


def test_repeats_can_be_allowed():
    assert len(generate_levels(1000, size=5, boxes=1, distinct=None)) == 1000


def test_a_large_oblong_with_many_boxes():
    [level] = generate_levels(1, size=30, columns=60, boxes=50, min_moves=40)
    assert (level.shape, level.boxes, level.board.count("$") >= 25) == ((30, 60), 50, True)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"size": 4}, "5 to 255"),
        ({"size": 256}, "5 to 255"),
        ({"boxes": 8}, "1 to 7 boxes"),
        ({"boxes": 0}, "1 to 7 boxes"),
        ({"min_moves": 5, "max_moves": 4}, "empty"),
        ({"min_pushes": 5, "max_pushes": 4}, "pushes, 5 to 4, is empty"),
        ({"min_pushes": 5, "max_moves": 4}, "cannot fit"),
        ({"boxes": 3, "max_pushes": 2, "off_goals": True}, "need 3 pushes"),
        ({"min_pushes": 9}, "only 0 of 300"),
        ({"min_moves": 11}, "only 0 of 300"),
        ({"min_moves": 10**30}, "only 0 of 300"),
        ({}, r"only \d+ of 300"),
    ],
)
def test_impossible_requests_are_refused(monkeypatch, changes, cause):
    monkeypatch.setattr(generator, "_FRUITLESS_EFFORT", 2_000_000)
    with pytest.raises(SokobanError, match=cause):
        generate_levels(300, **{"size": 5, "boxes": 1, **changes})
