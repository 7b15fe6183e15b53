import pytest

from sokoban_agents.errors import SokobanError
from sokoban_agents.generator import generate as generator
from sokoban_agents.generator.generate import generate_levels
from sokoban_agents.levels import level_key, read_levels, room_key
from sokoban_agents.solver.solve import solve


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
        ({"min_moves": 11}, "only 0 of 300"),
        ({"min_moves": 10**30}, "only 0 of 300"),
        ({}, r"only \d+ of 300"),
    ],
)
def test_impossible_requests_are_refused(monkeypatch, changes, cause):
    monkeypatch.setattr(generator, "_FRUITLESS_EFFORT", 2_000_000)
    with pytest.raises(SokobanError, match=cause):
        generate_levels(300, **{"size": 5, "boxes": 1, **changes})
