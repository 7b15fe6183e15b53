"""Models as mlagents-learn leaves them: with the grid sensor, or trained on demonstrations."""

import json
import shutil

import numpy as np
import onnx
import pytest
import yaml
from onnx import TensorProto, helper, numpy_helper
from typer.testing import CliRunner

from sokoban_agents.cli.main import app
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import View
from sokoban_agents.models import export
from sokoban_agents.models.loading import load_model

CLONING = {"behavioral_cloning": {"demo_path": "a.demo"}}
GAIL = {"reward_signals": {"gail": {"demo_path": "a.demo"}}}


def stock_run(folder, shape, arguments=(), **behavior):
    """A run whose model takes the action that is the number of the last input lit, modulo 4."""
    inputs = np.prod(shape)
    weights = np.eye(4, dtype=np.float32)[np.arange(inputs) % 4] * 2.0 ** np.c_[:inputs]
    outputs = ["discrete_actions", "deterministic_discrete_actions"]
    nodes = [
        helper.make_node("Flatten", ["obs_0"], ["flat"]),
        helper.make_node("MatMul", ["flat", "weights"], ["logits"]),
        *(helper.make_node("ArgMax", ["logits"], [name], axis=1) for name in outputs),
    ]
    graph = helper.make_graph(
        nodes,
        "stock",
        [
            helper.make_tensor_value_info("obs_0", TensorProto.FLOAT, ["batch", *shape]),
            helper.make_tensor_value_info("action_masks", TensorProto.FLOAT, ["batch", 4]),
        ],
        [helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", 1]) for name in outputs],
        [numpy_helper.from_array(weights.astype(np.float32), "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 9)], ir_version=4)
    (folder / "run_logs").mkdir(parents=True)
    onnx.save(model, folder / "Sokoban.onnx")
    player = {"env_path": "player", "env_args": list(arguments)}
    config = {"behaviors": {"Sokoban": behavior}, "env_settings": player}
    (folder / "configuration.yaml").write_text(yaml.safe_dump(config))
    return folder


def test_a_grid_model_shows_its_own_size_and_gets_planes_in_order(tmp_path):
    policy = load_model(stock_run(tmp_path, (4, 3, 7), ["--sensor", "grid"]))
    assert policy.view == View(kind="board", height=3, width=7)
    one_lit = np.eye(84, dtype=np.uint8).reshape(84, 4, 3, 7)
    actions = policy.act(one_lit, np.ones((84, 4), bool), np.random.default_rng(0))
    assert actions.tolist() == [0, 1, 2, 3] * 21


@pytest.mark.parametrize(
    ("shape", "flags", "cause"),
    [
        ((3, 5, 5), {}, "flat or as 4 planes or more"),
        ((4, 25), {}, "flat or as 4 planes or more"),
        ((4, 3, 7), {"size": "7x3"}, "--size cannot change"),
        ((4, 3, 7), {"view": "window"}, "one odd number"),
        ((64,), {"view": "window"}, "one odd number"),
    ],
)
def test_a_shape_that_no_player_sends_is_refused(tmp_path, shape, flags, cause):
    with pytest.raises(SokobanError, match=cause):
        load_model(stock_run(tmp_path, shape), flags)


@pytest.mark.parametrize(("shape", "sensor"), [((4, 5, 5), "grid"), ((100,), None)])
def test_unity_is_told_of_the_grid_sensor(tmp_path, monkeypatch, shape, sensor):
    monkeypatch.setattr(export, "unity_project", lambda: tmp_path)
    run = stock_run(tmp_path / "run", shape, ["--view", "window"])
    exported = export.export_to_unity(load_model(run), "mine")
    settings = json.loads(exported.with_suffix(".json").read_text())
    assert (settings["view"], settings["width"], settings.get("sensor")) == ("window", 5, sensor)
    assert onnx.load(exported).graph == onnx.load(run / "Sokoban.onnx").graph


@pytest.mark.parametrize(
    ("behavior", "label"),
    [
        ({"behavioral_cloning": None}, "ppo"),
        (CLONING, "ppo+demo (taught by a solver)"),
        (GAIL, "ppo+demo (taught by a solver)"),
    ],
)
def test_demonstrations_are_owned_up_to_by_a_run_and_its_copy(tmp_path, behavior, label):
    run = stock_run(tmp_path / "run", (4, 5, 5), **behavior)
    original = (run / "Sokoban.onnx").read_bytes()
    for output in ([], ["-o", str(tmp_path / "copy.onnx")]):
        assert label in CliRunner().invoke(app, ["export", str(run), *output]).output
    assert (run / "Sokoban.onnx").read_bytes() == original
    copy = load_model(tmp_path / "copy.onnx")
    assert copy.label == load_model(run).label == label
    assert copy.act(np.ones((1, 4, 5, 5)), np.ones((1, 4)), np.random.default_rng(0)) == [3]


def test_a_file_that_is_copied_out_of_its_run_needs_its_view_and_knows_no_rooms(tmp_path):
    run = stock_run(tmp_path / "run", (100,), ["--view", "window", "--size", "5"])
    assert load_model(run).metadata.provenance.complete
    copy = shutil.copy(run / "Sokoban.onnx", tmp_path)
    with pytest.raises(SokobanError, match="--view board or --view window"):
        load_model(copy)
    policy = load_model(copy, "window")
    assert (policy.view, policy.metadata.provenance.complete) == (load_model(run).view, False)


def run_export(*arguments):
    return CliRunner().invoke(app, ["export", *map(str, arguments)])


def test_an_export_replaces_only_what_it_is_told_to(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "unity_project", lambda: tmp_path)
    run, models = stock_run(tmp_path / "run", (100,)), tmp_path / export.MODELS
    models.mkdir(parents=True)
    (models / "run.json").write_text("mine")
    assert run_export(run, "-o", tmp_path / "a.onnx", "--to-unity").exit_code
    assert (models / "run.json").read_text() == "mine"
    assert not (tmp_path / "a.onnx").exists()

    assert (
        run_export(run, "--to-unity", "--force").exit_code
        == run_export(run, "--to-unity").exit_code
        == 0
    )
    final, settings = (models / "run.onnx").read_bytes(), (models / "run.json").read_text()
    assert json.loads(settings)["view"] == "board"
    (run / "Sokoban").mkdir()
    checkpoint = shutil.copy(run / "Sokoban.onnx", run / "Sokoban" / "Sokoban-500.onnx")
    assert run_export(checkpoint, "--to-unity", "--force").exit_code == 0
    assert (models / "run-500.onnx").is_file()

    # The same graph, but with no record of what it learned from.
    copy = shutil.copy(run / "Sokoban.onnx", tmp_path / "run.onnx")
    assert run_export(copy, "--view", "board", "--to-unity").exit_code
    assert (models / "run.onnx").read_bytes() == final
