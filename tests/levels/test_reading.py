import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sokoban_agents.errors import SokobanError
from sokoban_agents.generator.generate import generate_levels
from sokoban_agents.levels import Level, files, pack, read_levels, sources, write_levels
from sokoban_agents.levels.files import read_collection

A = "#####\n#@$.#\n#####"
B = "  ####\n###  #\n#+*$ #\n######"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("maps") / "my lévels.txt"

    def save(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def slc(*levels, doctype=""):
    body = "".join(
        f'<Level Id="{name}">\n'
        + "".join(f"<L>{row}</L>\n" for row in board.split("\n"))
        + "</Level>\n"
        for name, board in levels
    )
    return (
        f'<?xml version="1.0" encoding="ISO-8859-1"?>{doctype}\n<SokobanLevels><Title>Set</Title>'
        f'<LevelCollection Copyright="Zoë">\n{body}</LevelCollection></SokobanLevels>'
    ).encode("latin-1")


def indented(board, indent):
    return "\n".join(indent + row for row in board.split("\n"))


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n\n{B}",
        f"\ufeff{A}\n\n{B}\n".replace("\n", "\r\n"),
        f"{A}\n\n{B}\n".replace("\n", "  \t\r"),
        f"{A}\n \n{B}\n\x1a",
        f"\ufeff{A}\n\n\ufeff{B}",
        f"{indented(A, '    ')}\n\n" + indented(B, "\t"),
        f"{A}\n\n{B.replace(' ', '-')}",
        f"{A}\n\n{B.replace(' ', chr(160))}",
        f"{A}\n\n__####\n###__#\n#PBb_#\n######",
        "WWWWW\nWpb.W\nWWWWW\n\n" + B,
        "5#|#@$.#|5#\n\n2-4#|3#2-#\n#+*$ #\n2(3#)|",
        f"Bob\n{A}\nTitle: Bardak #01\nbbb\nP\n{B}\nWeb",
        f"# Level 1\n{A}\n# Level 2\n{B}",
        f"#1\n{A}\n#2\n{B}",
        f"########\n# My set #\n########\n\n{A}\n\n#########\n\n*****\n\n{B}",
        f"-----\n{A}\n-----\n\n...\n{B}",
        f":: {A.replace(chr(10), chr(10) + ':: ')}\n\n{A}\nComment:\n{A}\nComment-End:\n\n{B}",
        f"{A}\n\n{B}\n".replace("\n", "\r\r\n"),
        slc(("a", A), ("b", B), doctype='<!DOCTYPE SokobanLevels SYSTEM "SokobanLev.dtd">'),
    ],
)
def test_files_as_people_save_them_give_the_same_boards(saved, text):
    assert [level.board for level in read_levels(saved(text))] == [A, B]


@pytest.mark.parametrize(
    "text",
    [
        f"; one\n{A}\n\n; two\n{B}",
        f"; My set\n; by me\n;\n; one\n\n{A}\n\n; two\n\n{B}",
        f"; one\n{A}\n; two\n{B}",
        f"{A}\n; one\n\n{B}\n; two",
        f"{A}\none\n{B}\ntwo",
        f"{A}\n\n; one\n\n{B}\n\n; two",
        f"; My set\n\n{A}\n; one\n\n{B}\n; two",
        f"// one\n{A}\n\n// two\n{B}",
        f"Title: Set\n\n{A}\nID: 1\nTitle: one\n\n{B}\nTITLE: two",
        f"Title: one\nAuthor: me\n{A}\n\nTitle: two\nAuthor: me\n{B}",
        f"Collection: x\n\none\n\n{A}\nNice.\n\nSolution\nR\n\ntwo\n\n{B}\nHard.",
        slc(("one", A), ("two", B)),
    ],
)
def test_names_go_to_the_right_board(saved, text):
    assert [level.name for level in read_levels(saved(text))] == ["one", "two"]


@pytest.mark.parametrize(
    ("board", "row", "cause"),
    [
        ("#####\n# $.#\n#####", 0, "no player"),
        ("######\n#@$. #\n#  @ #\n######", 2, "more than one player"),
        ("#####\n#@$.#\n#   \n#####", 2, "wall is open"),
        ("#####\n@ $.#\n#####", 1, "wall is open"),
        ("######\n#@$$.#\n######", 0, "more boxes than goals"),
        ("######\n#@$#.#\n######", 0, "more boxes than goals"),
        ("#######\n#@$.#$#\n#######", 1, "never reach"),
        ("####\n#@.#\n####", 0, "no box"),
        ("#####\n#@$.#\n# x #\n#####", 2, "'x'"),
        ("#####\n#@$.#\n#   x\n#####", 2, "'x'"),
        ("#######\n#@$.  #\n# oops#\n#######", 2, "'o'"),
        ("x####\n#@$.#\n#####", 0, "'x'"),
        ("#####\n#@$.#\n#####x", 2, "'x'"),
        ("#####\n#@$.#\n#\t#\n#####", 2, "tab"),
        ("#####\n#@$.#\n# 0 #\n#####", 2, "count 0"),
        ("5#|#@$.#|2(3#", 0, "bracket"),
        ("#@$.#", 0, "wall is open"),
        ("256#|#@$.#|256#", 0, "255"),
    ],
)
def test_a_bad_level_is_reported_once_and_the_others_are_kept(saved, board, row, cause):
    path = saved(f"{A}\n\n; bad\n{board}\n\n{B}")
    found = read_collection(path)
    assert [level.board for level in found.levels] == [A, B]
    [problem] = found.problems
    assert (problem.line, cause in problem.message) == (6 + row, True), problem
    with pytest.raises(SokobanError, match=f"lévels.txt, line {6 + row}: level 'bad'"):
        read_levels(path)


def test_decoration_and_an_empty_row_stay_in_one_board(saved):
    [level] = read_levels(saved(f" * *\n-\n{A}"))
    assert (level.board, level.boxes) == (f" * *\n\n{A}", 1)


def test_only_move_lists_that_solve_the_level_are_solutions(saved):
    board = "#" * 16 + "\n#@ $           .#\n" + "#" * 16
    text = f"{board}\nAuthor: me\n\nSolution 13/12\nr1\n2r\n\nSaved game\nrr*l\n"
    [level] = read_levels(saved(text))
    assert level.solutions == ("r" + "R" * 12,)
    assert level.notes == ("Author: me", "Saved game", "rr*l")


def test_writing_keeps_names_credits_and_solutions(saved):
    path = saved("")
    levels = [Level("Intro: easy", f" *\n\n{A}", ("Author: me",), ("R",)), Level("dull", B)]
    write_levels(path, levels, "Copyright: us")
    found = read_collection(path)
    assert (found.levels, found.notes) == (levels, ["Copyright: us"])
    assert (found.levels[0].notes, found.levels[0].solutions) == (("Author: me",), ("R",))


def test_names_cannot_steer_a_terminal(saved):
    assert read_levels(saved(f"; a\x1b[2Jb\n{A}"))[0].name == "a [2Jb"


def test_broken_xml_keeps_the_levels_before_it(saved):
    found = read_collection(saved(slc(("a", A), ("b", B))[:-60]))
    assert ([level.name for level in found.levels], found.notes[1]) == (["a"], "Copyright: Zoë")
    assert "XML is broken" in found.problems[0].message


def test_a_folder_is_read_in_order_without_its_other_files(tmp_path):
    (tmp_path / "sub").mkdir()
    files = {"b.xsb": B, "a.txt": A, "sub/c.sok": A, "README.txt": "Hi", "._a.txt": "\0", "x.md": A}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert [level.name for level in read_levels(tmp_path)] == ["a/1", "b/1", "sub/c/1"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no levels"),
        (A.encode("utf-16"), "UTF-8"),
        ("9" * 5000 + "#|#@$.#", "255"),
        ("999(999(999(999(#))))|#@$.#", "255"),
        ("(" * 50_000 + "#@$.#", "brackets"),
        ("#@$.#\n" * 20_000, "255"),
        ("255#|#@$.250-#|252(#253-#|)255#\n\n" * 1000, "run lengths"),
        (
            slc(("&b;", A), doctype='<!DOCTYPE a [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>'),
            "entities",
        ),
        (slc(("a", "&a;"), doctype='<!DOCTYPE a [<!ENTITY a SYSTEM "other.txt">]>'), "entities"),
        (b'<?xml version="1.0" encoding="nonsense"?><a/>', "encoding"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_hostile_files_are_refused_in_little_memory(saved, content, cause):
    read_levels(saved(A))  # compile first
    tracemalloc.start()
    try:
        with pytest.raises(SokobanError, match=cause):
            read_levels(saved(content))
        assert tracemalloc.get_traced_memory()[1] < 40e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("limit", "cause"), [("MAX_LEVELS", "more than 2"), ("MAX_FILE_BYTES", "limit")]
)
def test_the_stated_limits_hold(saved, monkeypatch, limit, cause):
    monkeypatch.setattr(files, limit, 2)
    with pytest.raises(SokobanError, match=cause):
        read_levels(saved(f"{A}\n\n" * 3))


def test_the_largest_board_is_read(saved):
    assert read_levels(saved("255#|#@$.250-#|252(#253-#|)255#"))[0].grid.shape == (255, 255)


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*"#@+$*. -_|()2;:xWBprR\t\0", *"\n" * 8, A, "Title:", "Comment:"]))
)
def test_any_text_gives_playable_levels_or_problems_on_its_lines(saved, parts):
    text = "".join(parts)
    found = read_collection(saved(text))
    pack(found.levels)
    assert found.levels or found.problems
    assert all(1 <= problem.line <= text.count("\n") + 1 for problem in found.problems)


@settings(max_examples=150)
@given(st.integers(0, 10**6), st.integers(0, 99), st.characters(codec="utf-8"))
def test_one_wrong_character_never_drops_or_splits_a_level(saved, seed, place, mark):
    board = generate_levels(1, size="5-9", boxes=1, seed=seed)[0].board
    place %= len(board)
    if board[place] != "\n" and mark not in "\r\n\0;":
        spoilt = board[:place] + mark + board[place + 1 :]
        found = read_collection(saved(f"{A}\n\n{spoilt}\n\n{B}"))
        assert len(found.levels) + len(found.problems) == 3


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("collections/Microban II.txt", 135),
        ("collections/Sasquatch.txt", 50),
        ("collections/SokEvo.sok", 107),
        ("collections/YASGen.sok", 28),
        ("boxoban/hard", 3332),
    ],
)
def test_public_collections_have_their_counts(public_levels, name, count):
    assert len(read_levels(public_levels / name)) == count


def test_three_formats_of_microban_give_the_same_boards(public_levels):
    files = [
        public_levels / "collections" / name
        for name in ("Microban.txt", "Microban_155.xsb", "microban.slc")
    ]
    [boards] = {tuple(level.board for level in read_levels(file)) for file in files}
    assert len(boards) == 155


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("count", [1, 2, 5])
def test_boxobans_form_is_read_quickly_and_as_any_other_text_is(count, ending):
    boards = ["#####\n#@$.#\n#####", "#####\n#@$ #\n#$ .#\n#####", "####\n#@*#\n####"] * 2
    for tail in ("", "\n"):
        text = "\n".join(f"; {n}\n{board}\n" for n, board in enumerate(boards[:count])) + tail
        text = text.replace("\n", ending)
        assert sources.drafts_in(text, None)[1].__name__ == "_numbered_drafts"
        quick, usual = read_collection(text), read_collection(text + " ")
        assert (quick, len(quick.levels) + len(quick.problems)) == (usual, count)
        assert not any(level.notes for level in quick.levels + usual.levels)
