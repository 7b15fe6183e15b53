"""Names in both languages. In a layout, `A` is a board and `|` ends a line."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core_checks import asking_core
from sokoban_agents.levels import Level, read_levels
from sokoban_agents.levels.files import plain_text

BOARD = "#####\n#@$.#\n#####"

NAMED = {
    "Level 1|A|-------||Level 2|A|-------||End of file": "Level 1|Level 2",
    "; One|; by someone|; 2026|A||; Two|; by someone|; 2026|A": "One|Two",
    "; One|; Ann Other|; 2025|A||; Two|; Bo Else|; 2026|A": "One|Two",
    "; 2026-01-02|; One|A||; 3/1/2026|; Two|A": "One|Two",
    "; My set|; One|A||; My set|; Two|A": "One|Two",
    "One|A||Two|A||That is all": "One|Two",
    "One|---|A|||Two|---|A||That is all": "One|Two",
    "; One||A||; Two||A||That is all": "One|Two",
    "/* One */|A||/* Two */|A": "One|Two",
    "=== One ===|A||=== Two ===|A": "One|Two",
    "#######|# One #|#######||A||#######|# Two #|#######||A": "One|Two",
    "A|One|-=-=-||A|Two|-=-=-": "One|Two",
    "My set||A|One||A|Two||Goodbye": "One|Two",
    "One||A|Tricky.||Two||A||Three||A": "One|Two|Three",
    "Room 7||A|Room 8||A|End": "Room 7|Room 8",
    "; 154||A||; 155|'The Dungeon'||A": "154|155 'The Dungeon'",
    "Title: Set||; One|A||; Two|A": "One|Two",
    "; 1|A|Title: One||; 2|A|Title: Two": "One|Two",
    "A||; Two|A||; The end": "1|Two",
    "A||A|Title: Two|Author: me": "1|Two",
    "; March 2026|; One|A||; 2nd Apr, 2026|; Two|A": "One|Two",
    "; 2026-01-02 10:30|; One|A||; 2026-01-03T11:00:00Z|; Two|A": "One|Two",
    "; ann@example.org|; One|A||; www.example.org|; Two|A": "One|Two",
    "Marathon 2000|hard|A||Decoy 2000|easy|A": "Marathon 2000|Decoy 2000",
    "Level 1||A||* * *||Level 2||A||* * *||The end": "Level 1|Level 2",
    "One|A|-------|Two|A|-------|End of file": "One|Two",
    ";;;;;;|; One|;;;;;;|A||;;;;;;|; Two|;;;;;;|A": "One|Two",
    "## One|```|A|```||## Two|```|A|```": "One|Two",
    "; One|A||A": "One|2",
    "; 2025|A||; 2026|A": "2025|2026",
}
DECORATED = [
    "A|\0|A",
    "A||\u3164|A",
    "; \0|A||; \u200b|A",
    "<><><>|A||\u2605 \u2605|A||\u2500\u2500\u2500\u2500",
    "xxxxxxx|A||o-o-o-o-o|A",
    "; Author: me|A||; by you|A",
    "Next puzzle|A||Next puzzle|A",
    "My collection||A||A",
    "A||A||End of file",
]
AMBIGUOUS = [
    "; North||A||; South||A||; West",
    "North|A|South|A|West",
    "; North||A|; South||A",
]
LAYOUTS = NAMED | dict.fromkeys([*DECORATED, *AMBIGUOUS], "1|2")


def text_of(layout):
    return "\n".join(BOARD if line == "A" else line for line in layout.split("|"))


@pytest.fixture(scope="module")
def names_in_core(tmp_path_factory):
    path = tmp_path_factory.mktemp("names") / "levels.txt"

    def names(text):
        path.write_bytes(text.encode())
        return [level["Name"] for level in ask("levels", path)]

    with asking_core() as ask:
        yield names


def names_in(text):
    return [level.name for level in read_levels(text)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_board_gets_its_own_name_or_its_number(layout):
    assert names_in(text_of(layout)) == LAYOUTS[layout].split("|")


def test_core_gives_those_names_too(names_in_core):
    assert {layout: "|".join(names_in_core(text_of(layout))) for layout in LAYOUTS} == LAYOUTS


LINES = [
    *["", "", "", "", "-------", "\0", ":: hidden", "xxxxxx", "One", "; Two", "// Three", "é"],
    *["Level 1", "; Level 2", "; 1", "2", "; 2026", "by me", "Author: me", "; Intro: easy"],
    *["Title: Four", "; Title: Five", "'Six'", "-- Seven --", "rrU", "Solution", "long " * 20],
]


@settings(max_examples=200)
@given(st.lists(st.lists(st.sampled_from(LINES), min_size=1, max_size=4), min_size=2, max_size=5))
def test_both_languages_agree_on_any_layout(names_in_core, gaps):
    separated = [[*gap, ""] if set(gap) == {"-------"} else gap for gap in gaps]
    text = f"\n{BOARD}\n".join("\n".join(gap) for gap in separated)
    assert names_in_core(text) == names_in(text)


@pytest.mark.parametrize(
    "name", ["Microban.txt", "Microban_155.xsb", "Sasquatch.txt", "SokEvo.sok", "YASGen.sok"]
)
def test_public_collections_keep_their_names(public_levels, names_in_core, name):
    text = (public_levels / "collections" / name).read_text(errors="replace")
    ends = {
        "Sasquatch.txt": ["1", "50 'Particle Theory'"],
        "SokEvo.sok": ["Level 1", "Level 107"],
        "YASGen.sok": ["YASGen 1", "Hera"],
    }
    names = names_in(text)
    assert [names[0], names[-1]] == ends.get(name, ["1", "155 'The Dungeon'"])
    assert names_in_core(text) == names


ODD_NAMES = ["a", "7", "2026", "???", "by me", "Title: x", "-- x --", "rrU", "; x", "Intro: easy"]


@settings(max_examples=100)
@given(
    st.lists(
        st.tuples(st.sampled_from(ODD_NAMES), st.sampled_from([(), ("1",), ("Hard", "A: b")])),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from(["", "My set"]),
)
def test_written_names_are_read_back(names_in_core, described, header):
    text = plain_text([Level(name, BOARD, notes) for name, notes in described], header)
    assert [(level.name, level.notes) for level in read_levels(text)] == described
    assert names_in_core(text) == [name for name, _ in described]
