"""Whichever way levels are given or saved, they are the same levels."""

import pytest

from sokoban_agents import Level, SokobanError, generate_levels, read_levels, write_levels
from sokoban_agents.levels import room_key
from support import command

A = "#####\n#@$.#\n#####"
B = "######\n#@$ .#\n######"


def test_every_form_gives_the_same_boards(tmp_path):
    file = tmp_path / "two.txt"
    write_levels(file, [A, iter([Level("b", B)])])
    indented = "\n" + "".join(f"    {row}\n" for row in f"{A}\n\n{B}".split("\n"))
    mixed = ("#####|#@$.#|#####", [Level("b", B)])
    for source in (file, str(file), indented, mixed, (one for one in (A, B))):
        assert [level.board for level in read_levels(source)] == [A, B]
    assert len(read_levels(["5x5/test", "5x5/train"])) == 110


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (None, "not as None"),
        ([A, 7], "not as 7"),
        (A.encode(), "not as b'"),
        ([], "empty"),
        ("x" * 5000, "no level file"),
        ("#####\n#@$ #\n#####", "The text, line 1"),
        (Level("mine", "#@$."), "'mine' cannot be played"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_anything_else_is_told_what_to_give(source, cause):
    with pytest.raises(SokobanError, match=cause):
        read_levels(source)


def test_a_folder_is_in_the_order_of_its_numbers_and_no_two_names_are_alike(tmp_path):
    for name in ("screen.10", "screen.2", "screen.1", "set10.txt", "set9.txt", "set9.sok"):
        (tmp_path / name).write_text(A)
    names = [level.name.removesuffix("/1") for level in read_levels(tmp_path)]
    assert names == ["screen.1", "screen.2", "screen.10", "set9.sok", "set9.txt", "set10"]


def test_the_first_level_is_named_as_the_later_ones_are():
    text = f"Garden path\nby A. Tester\nmade in spring\n{A}\n\nPond\nby me\nmade in May\n{B}"
    levels = read_levels(text)
    assert [level.name for level in levels] == ["Garden path", "Pond"]
    assert levels[0].notes == ("by A. Tester", "made in spring")
    assert read_levels(text.partition("\n\n")[0])[0].name == "Garden path"
    assert read_levels(f"My set\n{text}")[0].name == "Garden path"


@pytest.mark.parametrize(("encoding", "line"), [("latin-1", 5), ("utf-16", 1)])
def test_another_encoding_is_named_and_never_guessed(tmp_path, encoding, line):
    file, out = tmp_path / "old.txt", tmp_path / "new.txt"
    file.write_bytes(f"{A}\n\n; Café\n{B}".encode(encoding))
    with pytest.raises(
        SokobanError, match=f"line {line}: this is not UTF-8.*--encoding {encoding}"
    ):
        command("maps", "convert", file, out)
    assert command("maps", "check", file).exit_code == 1
    with pytest.raises(SokobanError, match="no encoding 'klingon'"):
        command("maps", "convert", file, out, "--encoding", "klingon")
    assert not out.exists()
    command("maps", "convert", file, out, "--encoding", encoding)
    assert read_levels(out)[1].name == "Café"
    assert "Café: 2 moves" in command("solve", file, "--encoding", encoding).stdout


def test_excluded_rooms_may_be_given_in_any_form():
    levels = read_levels("5x5/train")
    rooms = {room_key(level) for level in levels}
    expected = generate_levels(30, size=5, boxes=1, exclude=rooms)
    assert not rooms & {room_key(level) for level in expected}
    for exclude in (levels, iter(levels), "5x5/train", ["5x5/train"]):
        assert generate_levels(30, size=5, boxes=1, exclude=exclude) == expected


def test_a_size_is_given_as_on_the_command_line():
    assert {level.shape for level in generate_levels(2, size="13x11", boxes="2")} == {(13, 11)}


@pytest.mark.parametrize(
    "mistake",
    [{"size": "big"}, {"size": 7.5}, {"boxes": None}, {"count": -1}, {"distinct": "room"}],
)
def test_a_bad_request_for_levels_is_named(mistake):
    with pytest.raises(SokobanError, match=next(iter(mistake))):
        generate_levels(**mistake)


def test_a_pair_is_refused_as_a_size_since_it_has_two_meanings():
    with pytest.raises(SokobanError, match=r'"6x8".*"6-8"'):
        generate_levels(size=(6, 8))


def test_only_force_and_good_levels_replace_a_file(tmp_path):
    (notes := tmp_path / "notes.md").write_text("precious")
    with pytest.raises(SokobanError, match="already exists"):
        write_levels(notes, A)
    for levels, cause in [([], "empty"), (iter(()), "empty"), (Level("open", "#@$."), "played")]:
        with pytest.raises(SokobanError, match=cause):
            write_levels(notes, levels, force=True)
    assert notes.read_text() == "precious"
    write_levels(notes, A, force=True)
    assert notes.read_text() == f"; 1\n{A}\n"


def test_commands_see_the_file_behind_a_tilde(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "mine.txt").write_text("precious")
    for arguments in (["convert", "5x5/test"], ["generate"]):
        with pytest.raises(SokobanError, match="already exists"):
            command("maps", *arguments, "--out=~/mine.txt")


def test_the_good_levels_never_replace_their_whole_file(tmp_path):
    (path := tmp_path / "mine.txt").write_text(text := f"{A}\n\n{B.replace('@', ' ')}")
    with pytest.raises(SokobanError, match="delete the bad levels"):
        command("maps", "convert", path, path, "--skip-bad", "--force")
    assert path.read_text() == text
