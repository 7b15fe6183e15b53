"""Figures and pictures follow the rules of the player that was given."""

import json

import numpy as np
import pytest
import yaml

import sokoban_agents as sa
from custom_games import custom_player
from sokoban_agents.report.runs import summary_of
from sokoban_agents.studies.config import load_study
from sokoban_agents.studies.jobs import perform
from sokoban_agents.studies.study import gather, plan_study
from sokoban_agents.studies.summary import write_summary
from support import command, drawn

SLIDES_HOME = drawn("########|#@$   .#|########", "slides home")
OVERSHOOTS = drawn("########|#@$ .  #|########", "overshoots")
NEEDS_UP = drawn("#######|# .   #|#     #|#@$   #|#     #|#######", "needs up")
LEVELS = [SLIDES_HOME, OVERSHOOTS, NEEDS_UP]


def right(planes):
    return np.full(len(planes), 3)


right.deterministic = True


@pytest.fixture(scope="module")
def slide():
    return str(custom_player("slide"))


def test_fewest_moves_failures_frames_and_random_play_are_the_players(slide):
    result = sa.evaluate(right, LEVELS, env=slide, max_steps=3, episodes=200)
    home, overshoots, _ = result.levels
    assert (home.best_moves, home.trace) == (1, "R")
    assert home.frames == ["########\n#@$   .#\n########", "########\n# @   *#\n########"]
    assert (overshoots.failure, overshoots.rescue) == ("impossible", None)
    assert result.ceiling == pytest.approx(2 / 3)
    assert result.to_dict()["game"] == result.random.game != "classic"
    in_three_moves = [one.solve_rate for one in result.random.levels[:2]]
    assert in_three_moves == [pytest.approx(1 - 0.75**3, abs=0.1), 0]


def test_a_rescue_solves_the_level_in_that_game(slide):
    lost = sa.evaluate(right, NEEDS_UP, env=slide, max_steps=9).levels[0]
    assert (lost.failure, lost.fatal_move, lost.rescue) == ("deadlock", 0, "drU")
    assert lost.rescue_frames[-1].split("\n")[1] == "# *   #"


def test_a_step_may_be_fatal(monkeypatch):
    monkeypatch.setenv("SOKOBAN_TEST_RULE", "pull")
    level = drawn("#######|#. $@ #|#######")
    lost = sa.evaluate(right, level, env=custom_player("other"), max_steps=9).levels[0]
    assert (lost.failure, lost.fatal_move) in [("deadlock", 0), ("loop", None)]


def test_watch_and_the_page_show_an_added_tile(tmp_path):
    ice, maps = custom_player("ice"), tmp_path / "ice.txt"
    maps.write_text("#######\n#@$~~.#\n#######\n")
    printed = command(
        "watch", f"{__file__}:right", "--maps", maps, "--env", ice, "--pace", 0
    ).stdout
    assert "#@$~~.#\n#######\nR\n" in printed
    assert "solved after 1 move" in printed
    sa.evaluate(right, maps, env=ice, report=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert r'"changes":"9 10@13*\n"' in page
    assert '"~":{"colours":["#' in page
    assert "</svg>ice</li>" in page.lower()  # in the key


def test_a_study_knows_both_games(slide, tmp_path):
    sa.write_levels(tmp_path / "levels.txt", SLIDES_HOME)

    def planned(env, test_env):
        shared = {"env": env, "maps": "levels.txt", "training": {"schedule": "random", "steps": 9}}
        keys = {"agents": {"Q": "q_learning"}, "level_sets": {"Own": "own"}, "shared": shared}
        (path := tmp_path / "study.yaml").write_text(yaml.safe_dump(keys | {"test_env": test_env}))
        return plan_study(load_study(path)[0], path, tmp_path / "out")

    plan = planned("python", slide)
    assert [perform(job) for job in plan.jobs] == [None, None]
    write_summary(plan.folder / "summary.json", gather(plan))
    stored = json.loads((plan.folder / "summary.json").read_text())
    assert stored["rows"][0]["scores"]["Own"]["game"] == plan.game.name != "classic"
    assert "trained in another game (classic)" in stored["notes"][0]
    (row,) = summary_of([plan.folder]).rows
    assert row.label == "Q, trained in another game"
    assert "# @   *#" in row.scores["Own"].random.levels[0].frames[-1]
    assert not planned("python", "python").jobs[0].is_done()
    assert not planned(slide, slide).jobs[0].is_trained()
