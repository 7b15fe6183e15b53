"""The conventional scene without a trainer: its Inspector, its models and its keys."""

import json

import onnx
import pytest

from sokoban_agents.levels import read_levels
from sokoban_agents.models.export import MODELS
from support import ROOT

CORRIDOR = "######|#@$ .#|######"


@pytest.fixture
def corridor(project):
    (project / "my levels.txt").write_text(CORRIDOR.replace("|", "\n"))
    return {"levels": ["my levels.txt"]}


@pytest.fixture
def shipped_as_grid(project):
    """The shipped model behind a grid input. It plays well only if the planes come in order."""
    model = onnx.load(project / MODELS / "dqn-5x5.onnx")
    for node in model.graph.node:
        node.input[:] = ["flat" if name == "obs_0" else name for name in node.input]
    model.graph.node.insert(0, onnx.helper.make_node("Flatten", ["obs_0"], ["flat"]))
    grid = onnx.helper.make_tensor_value_info("obs_0", onnx.TensorProto.FLOAT, ["batch", 4, 5, 5])
    model.graph.input[0].CopyFrom(grid)
    onnx.save(model, project / "Assets/grid.onnx")
    return project / "Assets/grid.onnx"


def shows_first_of(unity, name):
    first = read_levels(ROOT / f"maps/5x5/{name}.txt")[0]
    return pieces_of(unity.board()) == pieces_of(first.board)


def pieces_of(board):
    """Where each piece is, from the first. Walls that touch no floor are not drawn."""
    rows = board.replace("|", "\n").splitlines()
    pieces = [(y, x, row[x]) for y, row in enumerate(rows) for x in range(len(row))]
    pieces = [piece for piece in pieces if piece[2] not in "# "]
    return [(y - pieces[0][0], x - pieces[0][1], mark) for y, x, mark in pieces]


def score(caption):
    solved, _, played = caption.split("Solved: ")[1].split()[:3]
    return int(solved), int(played)


def test_both_scenes_show_their_level_before_play_and_follow_the_inspector(editor, corridor):
    unity = editor().wait(0)
    assert (shows_first_of(unity, "unseen"), unity.screen["playing"]) == (True, False)
    assert unity.screen["camera"]["size"] == pytest.approx(3)
    assert shows_first_of(unity.set(firstLevels="5x5-test"), "test")
    assert unity.set(boxPrefab="Barrel").tiles("Box") == []
    assert shows_first_of(unity.open_areas(), "train")
    assert unity.set(settings=corridor).board() == CORRIDOR
    assert unity.do("duplicate", "TrainingArea", 10).tiles("Player") == [(-1.5, 0), (8.5, 0)]
    assert len(unity.play(m_BehaviorType="HeuristicOnly").tiles("Player")) == 2


def test_a_preview_follows_its_file(editor, project, corridor):
    unity = editor().open_areas().set(settings=corridor)
    (project / "my levels.txt").write_text("#####\n#.$@#\n#####")
    assert unity.wait(0).board() == "#####|#.$@#|#####"


def test_the_inspector_names_each_mistake_before_play(editor):
    unity = editor()
    assert "no levels called 'x'" in unity.set(training={"levels": ["x"]}).do("inspect").texts[0]
    assert unity.open_areas().do("inspect").texts == ["Info: The settings can be played."]
    for settings, complaint in [
        ({"stay": True}, "Sensor to Vector and Stay off"),
        ({"stay": False, "view": "Window", "height": 5}, "learned with a 5x5 board view"),
        ({"height": 4}, "one odd number"),
        ({"view": "Board"}, "but the board view is 4x4"),
        ({"levels": [""]}, "5x5-test, 5x5-train, 5x5-unseen"),
        ({"levels": []}, "Levels is empty"),
    ]:
        (said,) = unity.set(settings=settings).do("inspect").texts
        assert (said.startswith("Warning"), complaint in said) == (True, True), said
    assert unity.play().texts == ["No area is playing.", f"TrainingArea: {said[9:]}"]
    assert len(unity.do("compile").take_errors()) == 1


def test_heuristic_only_waits_for_each_key_and_shows_the_ending(editor, corridor):
    game = editor().open_areas().play(m_BehaviorType="HeuristicOnly", settings=corridor).wait(1)
    assert (game.board(), game.texts[0][:14]) == (CORRIDOR, "Who plays: You")
    assert game.press("D").wait(0.2).board() == "######|# @$.#|######"
    assert game.press("N").wait(0.2).board() == CORRIDOR
    assert game.press("D RightArrow D").wait(0.5).board() == "######|#  @*#|######"
    assert (game.wait(1).board(), score(game.texts[0])) == (CORRIDOR, (1, 1))
    assert game.decisions == []


def test_the_prefabs_model_plays_at_a_pace_that_can_be_followed(editor):
    game = editor().open_areas().play().wait(10)
    assert "Who plays: dqn-5x5" in game.texts[0]
    assert score(game.texts[0])[0] >= 2
    assert 10 < len(game.decisions) <= 40


def test_a_dragged_model_is_refused_with_the_fields_to_set_and_then_plays(editor, shipped_as_grid):
    game = editor().open_areas().play().set(m_Model=str(shipped_as_grid))  # during Play
    (error,) = game.take_errors()
    assert "it takes a 4x5x5 grid and has 4 actions" in error
    assert "Set Height to 5, Width to 5, Sensor to Grid and Stay off." in game.texts[1]
    assert "Who plays: You" in game.texts[0]

    fields = {"m_Model": str(shipped_as_grid), "settings": {"sensor": "Grid"}, "secondsPerMove": 0}
    game = editor().open_areas().play(**fields).wait(4)
    solved, played = score(game.texts[0])
    assert solved > 0.8 * played > 8


def test_an_exported_grid_model_plays_in_the_first_scene(editor, project, shipped_as_grid):
    settings = json.loads((project / MODELS / "dqn-5x5.json").read_text()) | {"sensor": "grid"}
    (project / MODELS / "grid.json").write_text(json.dumps(settings))
    shipped_as_grid.rename(project / MODELS / "grid.onnx")
    game = editor().play(firstModel="grid").press("Equals " * 5).wait(0.2)
    solved, _, played, _ = game.figure("Solved").split()
    assert int(solved) > 0.8 * int(played) > 8
    assert game.decisions[-1]["shape"] == [4, 5, 5]


def test_a_model_of_another_game_and_inference_without_one_are_refused(editor, shipped_as_grid):
    model = onnx.load(shipped_as_grid)
    model.graph.input.add().CopyFrom(onnx.helper.make_tensor_value_info("obs_1", 1, ["batch", 8]))
    onnx.save(model, shipped_as_grid)
    unity = editor().open_areas().set(m_Model=str(shipped_as_grid))
    assert "grid lacks the inputs or outputs of a Sokoban model" in unity.do("inspect").texts[0]
    unity.play(m_Model={"fileID": "0"}, m_BehaviorType="InferenceOnly")
    assert ["Model is empty" in error for error in unity.take_errors()] == [True]


def test_prefab_mode_shows_the_board(editor):
    unity = editor().open_areas()
    board = unity.board()
    assert unity.do("prefab", "TrainingArea").board() == board
