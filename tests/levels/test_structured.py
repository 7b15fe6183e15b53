"""Levels in JSON, and the message for a form that is not read."""

import gzip
import json
import pickle

import pytest

import sokoban_agents as sa
from sokoban_agents.levels.files import read_collection

A, B = "#####\n#@$.#\n#####", " #####\n##$ .#\n#@ $.#\n######"
ROWS = [board.split("\n") for board in (A, B)]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="levels.json"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("value", "names"),
    [
        (ROWS, "12"),
        ([A, f"\n{B}\n"], "12"),
        ([A.replace("\n", "\r\n"), ROWS[1]], "12"),
        ([A.replace("\n", "|"), [list(row) for row in ROWS[1]]], "12"),
        ([{"name": "a", "board": A}, {"ID": 0, "Rows": ROWS[1], "level": 3}], "a0"),
        ({"title": "Mine", "levels": [{"grid": ROWS[0]}, B]}, "12"),
        ({"a": ROWS[0], "b": {"map": B}}, "ab"),
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_each_shape_of_json_gives_the_same_boards(saved, value, names, indent):
    text = json.dumps(value, indent=indent)
    pasted = f"\ufeff```json\n// exported\n{text}\n```".replace("\n", "\r\n")
    for source in (text, saved(text), saved(pasted, "pasted.txt")):
        assert sa.read_levels(source) == [sa.Level(names[0], A), sa.Level(names[1], B)]


def test_a_list_of_rows_is_one_level_in_a_file_and_in_python(saved):
    assert sa.read_levels(saved(json.dumps(ROWS[1]))) == [sa.Level("1", B)]
    assert [level.board for level in sa.read_levels(ROWS)] == [A, B]


def test_our_own_dataset_is_read_with_its_names_and_solutions(tmp_path):
    levels = sa.read_levels("5x5/test")
    sa.write_dataset(levels, format="jsonl", out=tmp_path / "a.jsonl", env="python")
    again = sa.read_levels(tmp_path / "a.jsonl")
    assert again == levels == sa.read_levels(tmp_path)
    solutions = [((), (found.solution,)) for found in sa.solve(levels, env="python")]
    assert [(level.notes, level.solutions) for level in again] == solutions
    sa.write_levels(tmp_path / "plain.txt", again[:3])
    assert sa.read_levels(tmp_path) == levels[:3]


def test_a_bad_level_is_found_at_its_line_and_the_rest_are_kept(saved):
    found = read_collection(saved(json.dumps([A, ["#####", "#@$x#", "#####"], {}, B], indent=1)))
    assert [level.name for level in found.levels] == ["1", "4"]
    assert len(found.problems) == 2
    assert any("line 5: level '2'" in str(one) and "'x'" in str(one) for one in found.problems)


def test_a_bad_plain_board_keeps_its_own_problem():
    with pytest.raises(sa.SokobanError, match="no player"):
        sa.read_levels("#########\n# # # # #\n#  $ .  #\n#########")


def test_a_title_in_brackets_is_not_json():
    assert sa.read_levels(f'["First"]\n{A}')[0].board == A


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(ROWS, indent=1)[:-9], r"line 11: the JSON is broken"),
        ("[" * 100_000 + "]", "nests too deeply"),
        (json.dumps(ROWS)[:-1] + ",]", "remove the comma"),
        (f"Here you are:\n{json.dumps(ROWS)}", "JSON with other text"),
        ("[]", "no levels"),
        (json.dumps([A, None]), "'2' cannot be played: it is null"),
        ('["a.txt"]', "it is the text 'a.txt'"),
        ('{"board": %s}\n{"prompt": "hi"}' % json.dumps(A), "line 2: .* with the keys prompt"),  # noqa: UP031
        ("[[[0, 0, 0], [0, 5, 0]]]", "grid of numbers"),
        ('{"grid": [[0, 0, 0], [0, 5, 0]]}', "grid of numbers"),
        ("0 0 0 0 0\n0 5 4 2 0\n0 0 0 0 0\n", "grid of numbers"),
        (repr(ROWS), "program's source"),
        (f"LEVELS = {json.dumps(ROWS, indent=1)}", "program's source"),
        ("- - '#####'\n  - '#@$.#'\n  - '#####'\n", "YAML"),
        (f'name,board\na,"{A}"\n', "CSV"),
        ("#,#,#,#,#\n#,@,$,.,#\n#,#,#,#,#\n", "CSV"),
        ("# # # # #\n# @ $ . #\n# # # # #\n", "space between"),
        ("<!DOCTYPE html><html><br></html>", "web page"),
        ('<?xml version="1.0"?><map></map>', "XML other than"),
        ("(define (problem p1) (:domain sokoban))", "PDDL"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (gzip.compress(A.encode()), "compressed"),
        (pickle.dumps(ROWS), "pickle"),
        (b"PAR1\x15\0", "Parquet"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_what_is_not_read_gets_one_message_that_names_it(saved, content, cause):
    with pytest.raises(sa.SokobanError, match=cause) as refusal:
        sa.read_levels(saved(content))
    assert "\n" not in str(refusal.value)


def test_a_name_that_is_not_valid_unicode_can_still_be_written(saved, tmp_path):
    sa.write_levels(tmp_path / "out.txt", saved(json.dumps([{"name": "Cut \ud83d", "board": A}])))
    assert sa.read_levels(tmp_path / "out.txt")[0].name == "Cut"


def test_a_collection_keeps_its_credit_and_a_level_its_numbers(saved):
    found = read_collection(saved(json.dumps({"author": "Me", "levels": [{"board": A, "par": 1}]})))
    assert (found.notes, found.levels[0].notes) == (["Author: Me"], ("Par: 1",))
