import csv
import itertools
import json
import math
import shutil
import time

import numpy as np
import pytest
from typer.testing import CliRunner

import sokoban_agents as sa
from custom_games import custom_player
from sokoban_agents.cli.main import app
from sokoban_agents.levels import Level, orient
from sokoban_agents.playtesting.difficulty import features

CORRIDOR = "######|#@$ .#|######"
PACK = """; A pack of four
; Free to share

; Tricky <b>
#######
#     #
# $ . #
#     #
####@##
#. $ ##
#######
; Author: nobody

; Cornered
#####
#$ .#
# @ #
#####

; Corridor
######
#@$ .#
######

; Shaft
###
#.#
# #
#$#
#@#
###
"""


@pytest.fixture
def pack(tmp_path):
    (tmp_path / "pack.txt").write_text(PACK)
    return tmp_path / "pack.txt"


def playtest(*arguments):
    words = ["playtest", "--env", "python", *map(str, arguments)]
    return CliRunner().invoke(app, words, catch_exceptions=False)


def test_each_level_gets_its_row(pack):
    result = playtest(pack, "--json")
    tricky, cornered, corridor, shaft = json.loads(result.stdout)["levels"]
    assert result.exit_code == 1
    assert corridor | {"difficulty": 0} == {
        **{"name": "Corridor", "status": "solvable", "reason": None, "solution": "RR"},
        **{"moves": 2, "pushes": 2, "optimal": True, "difficulty": 0, "same_as": None},
    }
    assert (shaft["same_as"], shaft["difficulty"]) == ("Corridor", corridor["difficulty"])
    assert tricky["difficulty"] > corridor["difficulty"] > 0
    assert sa.replay(sa.read_levels(pack)[0], tricky["solution"]).solved
    assert (cornered["status"], cornered["difficulty"]) == ("unsolvable", None)
    assert "4 levels: 3 solvable, 1 unsolvable, 1 repeat." in playtest(pack).stdout
    assert playtest(CORRIDOR).exit_code == 0


@pytest.mark.parametrize(
    ("board", "reason"),
    [
        ("#####|#$ .#|# @ #|#####", "The box at row 2 column 2 can reach no goal."),
        ("#######|#.$$ .#|#  @  #|#######", "The box at row 2 column 3 is jammed"),
        ("########|#@ $ $.#|#      #|###.####|########", "No box can reach the goal at row 4"),
        ("########|#.@$ #*#|#### # #|#      #|########", "get round the box at row 2 column 4"),
        (
            "##########|#@ $ $ ..#|# ########|# $ .#|######",
            "boxes at row 2 column 4 and row 2 column 6 cannot all reach goals, even with the",
        ),
    ],
)
def test_an_unsolvable_level_is_given_a_cause(board, reason):
    (found,) = sa.playtest(board, env="python").levels
    assert found.status == "unsolvable"
    assert reason in found.reason


def test_a_level_that_the_search_gives_up_on_is_undecided_and_no_failure():
    result = playtest("#######|#     #|#@$ $ #|#  . .#|#######", "--max-seconds", "1e-9")
    assert (result.exit_code, "1 undecided" in result.stdout) == (0, True)


def test_the_careless_players_chance_is_that_worked_out_by_hand():
    # Whichever box goes first, the other is then the only push, so it cannot lose.
    (safe,) = sa.read_levels("#######|#.$@$.#|#######")
    assert features(safe, "LrR") == pytest.approx((math.log1p(0.03), 0))
    # One of two first pushes wins. The other, and the one push after it, lead to lost positions.
    (trap,) = sa.read_levels("########|# @ ####|#.$   ##|########")
    assert features(trap, "rdL") == pytest.approx((math.log1p(math.log(2) + 0.03), 2 / 4))


def test_difficulty_is_the_same_however_a_level_is_turned():
    (level,) = sa.read_levels("7x7/valid")[:1]
    turned = [Level.from_grid(orient(level.grid, k), str(k)) for k in range(8)]
    scores = [one.difficulty for one in sa.playtest(turned, env="python").levels]
    assert max(scores) - min(scores) < 0.5


def test_the_sorted_pack_keeps_titles_and_notes_and_replaces_nothing_unasked(pack, tmp_path):
    out = tmp_path / "sorted.txt"
    playtest(pack, "--sorted", out)
    levels = sa.read_levels(out)
    assert [level.name for level in levels] == ["Corridor", "Shaft", "Tricky <b>", "Cornered"]
    assert (levels[2].notes, "Free to share" in out.read_text()) == (("Author: nobody",), True)
    (tmp_path / "mine.html").write_text("mine")
    for option, file in (("--sorted", pack), ("--report", tmp_path / "mine.html")):
        before = file.read_text()
        with pytest.raises(sa.SokobanError, match=file.name):
            playtest(pack, option, file)
        assert file.read_text() == before


def test_the_sorted_pack_is_not_given_another_formats_name(pack, tmp_path):
    with pytest.raises(sa.SokobanError, match="plain text"):
        playtest(pack, "--sorted", tmp_path / "pack.slc")
    assert not (tmp_path / "pack.slc").exists()


def test_a_board_that_cannot_be_played_keeps_its_place_and_hides_no_other(pack, tmp_path):
    pack.write_text(PACK.replace("; Corridor", "; Crowded\n######\n#@$$.#\n######\n\n; Corridor"))
    out, page = tmp_path / "sorted.txt", tmp_path / "pack.html"
    levels = json.loads(playtest(pack, "--json", "--sorted", out, "--report", page).stdout)[
        "levels"
    ]
    assert [one["name"] for one in levels[1:4]] == ["Cornered", "Crowded", "Corridor"]
    assert levels[2]["status"] == "unsolvable"
    assert "more boxes than goals" in levels[2]["reason"]
    assert "#@$$.#" in out.read_text()
    assert "#@$$.#" in page.read_text()
    pack.write_text(PACK.replace("#$ .#", "#$ ?#"))
    with pytest.raises(sa.SokobanError, match="stray character"):
        playtest(pack)


def test_a_custom_game_is_played_by_its_own_rules(tmp_path):
    boards = ["########|#@$   .#|########", "########|#.   $@#|########", "#######|#@$ . #|#######"]
    found = sa.playtest(boards, env=custom_player("slide"))
    assert [(one.status, one.solution, one.same_as) for one in found.levels] == [
        ("solvable", "R", None),
        ("solvable", "L", None),
        ("unsolvable", None, None),
    ]
    assert "length alone" in found.to_dict()["notes"][0]


def test_a_levels_name_stays_text_in_the_page(pack, tmp_path):
    playtest(pack, "--report", page := tmp_path / "pack.html")
    assert "Tricky &lt;b&gt;" in page.read_text()


@pytest.mark.opt_in
def test_the_page_steps_through_a_solution_in_a_browser(pack, tmp_path):
    playtest(pack, "--report", page := tmp_path / "pack.html")
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program)
        tab = browser.new_page(viewport={"width": 360, "height": 740}, offline=True)
        tab.goto(page.as_uri())
        assert tab.locator(".curve circle").count() == tab.locator(".pane svg").count() == 4
        assert tab.locator("#level-3 .box.placed").count() == 0
        tab.locator("#level-3 input").fill("2")
        assert tab.locator("#level-3 .box.placed").count() == 1
        assert tab.locator("#level-2 .blamed").get_attribute("x") == "1"
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_difficulty_agrees_with_people_better_than_length_does(public_levels):
    with (public_levels / "human/plays.csv").open(encoding="utf-8") as file:
        plays = {row["name"]: row for row in csv.DictReader(file)}
    levels = sa.read_levels(public_levels / "human/plays.txt")[::3]
    tested = sa.playtest(levels, env="python").levels
    failed = [1 - int(plays[one.name]["solved"]) / int(plays[one.name]["played"]) for one in tested]
    columns = [failed, [one.difficulty for one in tested], [one.moves for one in tested]]
    _, ours, length = np.corrcoef(np.argsort(np.argsort(columns)))[0]
    assert ours > max(0.5, length)


def test_a_slow_machine_gives_the_same_table(monkeypatch):
    (large,) = sa.generate_levels(1, size=10, boxes=5, seed=1)
    levels = [large, "#######|#@$ . #|# ### #|# $  .#|#######"]
    usual = [sa.playtest(levels, env="python", max_seconds=s).to_dict() for s in (0.05, 10)]
    monkeypatch.setattr(time, "monotonic", itertools.count(step=100).__next__)
    assert [sa.playtest(levels, env="python", max_seconds=s).to_dict() for s in (0.05, 10)] == usual


def test_the_sorted_pack_keeps_the_spacing_of_titles_and_notes(pack, tmp_path):
    pack.write_text("; Free.  Share it.\n\n; Level  1\n#####\n#@$.#\n#####\n; Par:  1\n")
    playtest(pack, "--sorted", tmp_path / "sorted.txt")
    assert (tmp_path / "sorted.txt").read_text() == pack.read_text()


def test_a_level_of_many_boxes_gets_the_search_for_any_solution_however_short():
    rows = ["#" * 123, "#@".ljust(122) + "#", "#" + " $" * 60 + " #", "#" + " ." * 60 + " #"]
    (found,) = sa.playtest("\n".join([*rows, rows[0]]), env="python", max_seconds=0.5).levels
    assert found.status == "solvable"
