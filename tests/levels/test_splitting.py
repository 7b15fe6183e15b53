import json
from itertools import combinations

import pytest

from sokoban_agents import Level, SokobanError, read_levels, write_levels
from sokoban_agents.levels import orient, room_key
from sokoban_agents.levels.splitting import count_overlap, split_levels
from support import command, drawn

LEVELS = read_levels("5x5/train")
TURNED = [Level.from_grid(orient(one.grid, 5), f"turned {one.name}") for one in LEVELS]
PARTS = ("train", "valid", "test")


def test_a_split_keeps_every_level_and_puts_no_room_in_two_files(tmp_path):
    write_levels(tmp_path / "all.txt", LEVELS + TURNED, "By someone")
    command("maps", "split", tmp_path / "all.txt", "--parts", "60,20,20", "--out", tmp_path / "out")
    sets = [read_levels(tmp_path / "out" / f"{part}.txt") for part in PARTS]
    assert sorted(map(str, sum(sets, []))) == sorted(map(str, LEVELS + TURNED))  # noqa: RUF017
    assert list(map(len, sets)) == pytest.approx([120, 40, 40], abs=8)
    for one, other in combinations(sets, 2):
        assert not set(map(room_key, one)) & set(map(room_key, other))
    assert "By someone" in (tmp_path / "out/test.txt").read_text()


def test_the_seed_alone_decides_a_split():
    first = split_levels(LEVELS, seed=1)
    assert first.test == split_levels(LEVELS[::-1], "0.8, 0.1, 0.1", seed=1).test[::-1]
    assert first.test != split_levels(LEVELS, seed=2).test


def test_a_small_part_still_gets_a_room():
    assert list(map(len, split_levels(read_levels("7x7/valid")[:3], "98,1,1"))) == [1, 1, 1]
    with pytest.raises(SokobanError, match="1 room, too few for 3 parts"):
        split_levels([LEVELS[0], TURNED[0]])


@pytest.mark.parametrize("parts", ["80,20", "80,10,5", "110,-5,-5", "a,b,c", "nan,1,1", "", None])
def test_bad_parts_are_refused(parts):
    with pytest.raises(SokobanError, match="three percentages"):
        split_levels(LEVELS, parts)


def test_only_force_replaces_a_split_and_it_leaves_no_stale_part(tmp_path):
    command("maps", "split", "5x5/train", "--out", tmp_path)
    before = {path: path.read_text() for path in tmp_path.iterdir()}
    arguments = ["maps", "split", "5x5/train", "--parts", "90,0,10", "--out", tmp_path]
    with pytest.raises(SokobanError, match="add --force"):
        command(*arguments)
    with pytest.raises(SokobanError, match="would replace it"):
        command("maps", "split", tmp_path / "train.txt", "--out", tmp_path, "--force")
    assert {path: path.read_text() for path in tmp_path.iterdir()} == before
    command(*arguments, "--force")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["test.txt", "train.txt"]


def test_an_empty_part_never_deletes_other_levels(tmp_path):
    arguments = ["maps", "split", "5x5/train", "--parts", "90,0,10", "--out", tmp_path, "--force"]
    own = read_levels("7x7/valid")[:2]
    write_levels(tmp_path / "valid.txt", [*own, LEVELS[0]])
    with pytest.raises(SokobanError, match="would share rooms"):
        command(*arguments)
    write_levels(tmp_path / "valid.txt", own, force=True)
    command(*arguments)
    assert read_levels(tmp_path / "valid.txt") == own


def test_overlap_counts_the_second_sets_levels(tmp_path):
    known, mirrored = drawn("######|#@$ .#|######"), drawn("######|#. $@#|######")
    same_room, new = drawn("######|#@ $.#|######"), drawn("#####|#@$.#|#####")
    files = tmp_path / "a.txt", tmp_path / "b.txt"
    write_levels(files[0], known)
    write_levels(files[1], [mirrored, known, same_room, new])
    told = command("maps", "overlap", *files, "--json").output
    assert json.loads(told) == {"levels": 2, "rooms": 3}
    assert "has 2, and the room of 3." in command("maps", "overlap", *files).output
    assert count_overlap(*files[::-1]) == (1, 1)


def test_levels_in_the_place_of_a_path_are_refused(tmp_path):
    with pytest.raises(SokobanError, match="Expected a path, and got a list"):
        write_levels(LEVELS, tmp_path / "levels.txt")
