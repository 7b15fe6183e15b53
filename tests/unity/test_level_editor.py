"""The level editor's window. Its logic has tests of its own, in the project's Tests/EditMode."""

import pytest

from custom_games import change_game
from sokoban_agents.levels import read_levels

MARKS = {"Floor": " ", "Wall": "#", "Goal": ".", "Box": "$", "BoxOnGoal": "*", "Player": "@"}
MARKS["Ice"] = "~"


class Window:
    def __init__(self, unity):
        self.unity = unity.do("menu", "Sokoban/Level Editor")

    @property
    def status(self):
        while "Searching" in self.unity.texts[-1]:
            self.unity.wait(0.02)
        return self.unity.texts[-1]

    def rows(self):
        """Each square's topmost tile."""
        rows = {}
        for image in self.unity.screen["images"]:
            rows.setdefault(image["y"], {})[image["x"]] = MARKS[image["name"]]
        return "|".join("".join(row.values()) for row in rows.values())

    def paint(self, brush, *squares, button=0):
        corner = self.unity.click(brush).screen["images"][0]
        for row, column in squares:
            x, y = (
                corner[axis] + (n + 0.5) * corner["side"] for axis, n in [("x", column), ("y", row)]
            )
            self.unity.do("paint", [x, y], button)
        return self

    def use_file(self, button, path):
        self.unity.do("choose", str(path)).click(button)
        return self


@pytest.fixture
def window(editor):
    return Window(editor())


def test_a_level_is_painted_checked_played_and_saved(window, tmp_path):
    unity, file = window.unity, tmp_path / "é.txt"
    unity.do("type", "Height", 3).do("type", "Width", 6).do("type", "Name", "Corridor")
    assert (window.rows(), window.status) == (
        "######|#    #|######",
        "Warning: There is no player (@).",
    )
    assert "was not saved" in window.use_file("Save As", file).status
    assert not file.exists()

    window.paint("Player", (1, 3), (1, 1), (-1, 0)).paint("Box", (1, 2)).paint("Goal", (1, 4))
    assert window.rows() == "######|#@$ .#|######"
    assert window.status == "Info: Solvable in 2 moves."
    assert "open, in row 2" in window.paint("Box", (1, 5), button=1).status
    unity.do("undo")
    assert window.status == "Info: Solvable in 2 moves."

    unity.click("Play", -1).press("W D")
    assert (window.rows(), window.status[:14]) == ("######|# @$.#|######", "Info: 1 moves.")
    assert "Solved in 2 moves and 2 pushes" in unity.press("A Z RightArrow A").texts[-1]
    assert "Saved" in window.use_file("Save As", file).status
    (level,) = read_levels(file)
    assert (level.name, level.board) == ("Corridor", "######\n#@$ .#\n######")
    assert unity.press("R").texts[-1].startswith("Info: 0 moves.")


def test_a_collection_is_browsed_and_added_to(window, project):
    file = project / "Assets/StreamingAssets/Levels/5x5-test.txt"
    before = read_levels(file)
    window.use_file("Open", file).unity.click("Previous")
    assert window.status == f"Info: Level {len(before)} of {len(before)} in 5x5-test.txt."
    assert window.rows() == before[-1].board.replace("\n", "|").replace("+", "@")
    assert "would be lost" in window.use_file("Save As", file).status

    # An island of wall above an empty row must not be read back as a board of its own.
    window.unity.click("New")
    window.paint("Floor", *((1, column) for column in (0, 6)))
    window.paint("Wall", *((2, column) for column in range(7))).paint("Player", (3, 1))
    window.paint("Box", (5, 5)).paint("Goal", (3, 3))
    assert "stuck from the start" in window.status
    window.use_file("Add to File", "").use_file("Add to File", file)
    *old, new = read_levels(file)
    assert (old, new.board.count("$"), len(new.board.splitlines())) == ([*before], 1, 7)
    assert (
        "holds no plain levels"
        in window.use_file("Open", project / "Packages/manifest.json").status
    )


def test_a_level_is_searched_and_its_solution_shown(window, tmp_path):
    def verdict_on(rows):
        (tmp_path / "level.txt").write_text(rows.replace("|", "\n"))
        window.use_file("Open", tmp_path / "level.txt").unity.click("Goal").click("Wall")
        return window.status

    assert verdict_on("########|#@ $ $.#|#####.##|########").startswith("Warning: Unsolvable")
    assert verdict_on("########|#@$ $..#|########").startswith("Warning: Unsolvable: every")
    hall = ["#" * 14, "#@" + " " * 11 + "#", *["# $ $ $ . . .#", "#" + " " * 12 + "#"] * 3]
    assert verdict_on("|".join([*hall, "#" * 14])).startswith("Info: Too large to tell")
    assert "Show Solution" not in window.unity.texts

    assert verdict_on("#######|#@$  .#|#######") == "Info: Solvable in 3 moves."
    window.unity.click("Show Solution").wait(0.3)
    assert window.rows() == "#######|# @$ .#|#######"
    assert "Solved in 3 moves" in window.unity.wait(1).texts[-1]


@pytest.mark.opt_in
def test_an_added_tile_is_painted_saved_and_searched(editor, stand_in_with_ice, project, tmp_path):
    change_game(project.parents[1], "ice")
    window = Window(editor(program=stand_in_with_ice))
    window.unity.do("type", "Height", 3)
    window.paint("Player", (1, 1)).paint("Box", (1, 2)).paint("Goal", (1, 5))
    assert window.status == "Info: Solvable in 3 moves."
    window.paint("Ice", (1, 2), (1, 3), (1, 4))
    assert (window.rows(), window.status) == (
        "#######|#@$~~.#|#######",
        "Info: Solvable in 1 move.",
    )
    window.use_file("Save As", tmp_path / "ice.txt")
    assert "#@%~~.#" in (tmp_path / "ice.txt").read_text()
