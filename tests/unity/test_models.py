"""Exporting a model to the project, and watching it play there."""

import json

import numpy as np
import onnx
import pytest

from custom_games import change_game
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import View
from sokoban_agents.levels import read_levels
from sokoban_agents.models.export import MODELS, export_to_unity, lookup_graph, with_actions
from sokoban_agents.models.policy import Metadata, Policy
from support import ROOT

RIGHT = 3
LEVELS = "######|#@$ .#|######||######|#. $@#|######||#######|#@$  .#|#######"


class Always(Policy):
    """Takes one action whatever it sees."""

    def __init__(self, action=RIGHT, sampled=False, **view):
        view = View(**{"kind": "board", "height": 3, "width": 6} | view)
        super().__init__(Metadata(agent="test", view=view, sampled=sampled))
        self._scores = 50 * np.eye(view.actions)[[action, action]]

    def scores(self, observations):
        return self._scores[[0] * len(observations)]

    def to_onnx(self):
        known = np.zeros((1, self.view.inputs), np.uint8)
        return with_actions(lookup_graph(known, self._scores), self.metadata)


@pytest.fixture
def watch(editor, project):
    (project / "Assets/StreamingAssets/Levels/rows.txt").write_text(LEVELS.replace("|", "\n"))
    return lambda: editor().play(firstModel="mine", firstLevels="rows")


def test_the_first_play_shows_the_shipped_model_solving_unseen_levels(editor):
    unseen = read_levels(ROOT / "maps/5x5/unseen.txt")
    game = editor().play()
    assert game.figure("Who plays (M)") == "dqn-5x5"
    assert game.figure("Level") == f"1 of {len(unseen)}"
    assert unseen[0].name in game.texts
    assert game.wait(20).figure("Solved").split()[0] != "0"
    game.press("Equals " * 5)
    while int(game.figure("Solved").split()[2]) < len(unseen):
        game.wait(0.5)
    solved, _, played, _ = game.figure("Solved").split()
    assert int(solved) > 0.75 * int(played)


def test_pause_single_step_and_speed(watch):
    export_to_unity(Always(kind="window", height=5, width=5), "mine")
    game = watch().click("Pause").wait(5)
    assert (game.figure("Moves"), game.figure("Speed")) == ("0", "4 a second")
    assert game.click("Step").wait(5).board() == "######|# @$.#|######"
    assert game.press("Period").wait(5).board() == "######|#  @*#|######"
    assert game.press("Period").figure("Level") == "2 of 3"
    assert game.click("Slower").figure("Speed") == "2 a second"
    game.press("N").click("Play")
    assert [game.wait(0.55).figure("Moves") for _ in range(3)] == ["1", "2", "3"]
    assert game.press("Equals " * 6).figure("Speed") == "flat out"
    before = len(game.decisions)
    assert len(game.wait(0.01).decisions) > before + 20


def test_a_greedy_model_in_a_loop_loses_at_once_and_large_levels_are_passed_over(watch):
    export_to_unity(Always(), "mine")
    game = watch()
    assert "up to 3x6, so it plays 2 of these 3 levels" in game.texts[-1]
    assert "Stuck in a loop" in game.press("Period Period Period Period").texts
    assert game.figure("Solved") == "1 of 2 (50%)"
    assert all(decision["deterministic"] for decision in game.decisions)


def test_a_sampling_model_draws_its_actions_and_may_stay(watch):
    export_to_unity(Always(action=4, sampled=True, stay=True), "mine")
    game = watch().press("Period Period Period")
    assert (game.figure("Moves"), game.figure("Solved")) == ("3", "0 of 0")
    assert not any(decision["deterministic"] for decision in game.decisions)


def test_the_overlay_swaps_players_on_the_same_level(watch):
    export_to_unity(Always(), "mine")
    game = watch().press("N").click(">")
    assert (game.figure("Who plays (M)"), game.figure("Level")) == ("You", "2 of 3")
    assert game.press("A A").figure("Solved") == "1 of 1 (100%)"
    assert game.click("<").figure("Who plays (M)") == "mine"
    assert game.wait(0.4).decisions


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"width": 7}, "takes 72 numbers and has 4 actions, but a 3x7 board view"),
        ({"stay": True}, "wrong shape"),
        ({"version": 2}, "from another version"),
        ("{", "damaged"),
        (None, "no view settings"),
    ],
)
def test_a_model_that_cannot_play_says_why(watch, settings, complaint):
    file = export_to_unity(Always(), "mine").with_suffix(".json")
    if isinstance(settings, dict):
        settings = json.dumps(json.loads(file.read_text()) | settings)
    file.write_text(settings) if settings else file.unlink()
    game = watch().wait(1)
    assert complaint in game.texts[-1]
    assert "sokoban export" in game.texts[-1]
    assert (game.decisions, game.press("D").figure("Pushes")) == ([], "1")


def test_a_model_that_ml_agents_refuses_leaves_only_the_cause_in_the_console(watch):
    file = export_to_unity(Always(), "mine")
    model = onnx.load(file)
    (version,) = (one for one in model.graph.initializer if one.name == "version_number_value")
    version.raw_data = np.float32(9).tobytes()
    onnx.save(model, file)
    game = watch().wait(1)
    assert "ML-Agents cannot run mine" in game.texts[-1]
    (error,) = game.take_errors()
    assert "version is not supported" in error
    assert game.press("D").figure("Pushes") == "1"


def test_another_model_is_replaced_only_when_asked(project):
    path = export_to_unity(Always(), "run 1.é")
    assert path == project / MODELS / "run 1.é.onnx"
    assert len([*path.parent.glob("run 1.é.*.meta")]) == 2
    export_to_unity(Always(), "run 1.é")
    with pytest.raises(SokobanError, match="already has another model"):
        export_to_unity(Always(width=7), "run 1.é")
    assert path.read_bytes() == Always().to_onnx()
    export_to_unity(Always(width=7), "run 1.é", force=True)
    assert json.loads(path.with_suffix(".json").read_text())["width"] == 7


@pytest.mark.parametrize("name", ["", "../up", "a/b", "a\\b", ".hidden", "backup~", "a\n"])
def test_a_name_that_unity_would_not_list_is_refused(project, name):
    with pytest.raises(SokobanError, match="cannot name a model"):
        export_to_unity(Always(), name)


@pytest.mark.opt_in
def test_a_model_with_an_added_plane_plays_its_own_game_only(editor, stand_in_with_ice, project):
    change_game(project.parents[1], "ice")
    (project / "Assets/StreamingAssets/Levels/ice.txt").write_text("#######\n#@%~~.#\n#######")
    export_to_unity(Always(width=7, planes=5), "mine")
    game = editor(program=stand_in_with_ice).play(firstModel="mine", firstLevels="ice")
    assert game.board() == "#######|#@$~~.#|#######"
    assert game.wait(0.6).board() == "#######|# @~~*#|#######"
    assert game.figure("Solved").startswith("1 of 1")
    planes = np.reshape(game.decisions[0]["observation"], (5, 3, 7))
    assert planes[4, 1].tolist() == [0, 0, 1, 1, 1, 0, 0]
    assert "dqn-5x5 sees 4 kinds of tile, but this game has 5" in game.press("M M").texts[-1]
