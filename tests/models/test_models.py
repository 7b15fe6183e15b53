"""Saving, exporting and opening models, and refusing files that are not what they claim."""

import json
import pickle
import shutil

import numpy as np
import onnx
import pytest
import safetensors.torch
import torch

from sokoban_agents.envs.vector import SokobanVectorEnv
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import View
from sokoban_agents.levels import read_levels
from sokoban_agents.levels.level import room_ids
from sokoban_agents.models.export import OPERATORS
from sokoban_agents.models.loading import load_model, model_file, recorded_loads, save_model
from sokoban_agents.models.policy import Metadata
from sokoban_agents.models.table import TablePolicy, keys_of
from sokoban_agents.runs.provenance import Provenance
from support import ROOT
from training_support import run_onnx, trained

RELEASED = ROOT / "tests" / "released"
CONV = {"hyperparameters.network": {"kind": "conv", "channels": 4, "layers": 1}}
SYMMETRIC = {"hyperparameters.network": {"kind": "symmetric", "channels": 4, "layers": 1}}
RUNS = {
    "random": ("random", {}),
    "table": ("q_learning", {}),
    "window table": ("sarsa", {"game": {"view": "window", "size": 3, "stay": True}}),
    "reinforce": ("reinforce", {"training.steps": 200}),
    "dqn": ("dqn", CONV | {"training.steps": 200}),
    "symmetric": ("dqn", SYMMETRIC | {"training.steps": 200, "game.stay": True}),
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return {name: trained(tmp_path_factory.mktemp("run"), *run) for name, run in RUNS.items()}


def positions(view):
    env = SokobanVectorEnv(300, "5x5/train", **view.as_settings())
    rng = np.random.default_rng(0)
    env.reset(seed=0)
    observations = env.step(rng.integers(4, size=300))[0]
    masks = rng.random((300, view.actions)) < 0.7
    masks[~masks.any(axis=1)] = True
    return observations, masks


@pytest.mark.parametrize("name", RUNS)
def test_the_export_is_what_ml_agents_expects_and_plays_as_the_agent_does(runs, name):
    policy, content = load_model(runs[name]), (runs[name] / "Sokoban.onnx").read_bytes()
    observations, masks = positions(policy.view)
    outputs = run_onnx(content, observations, masks)

    best = np.where(masks, policy.scores(observations), -np.inf).argmax(axis=1)
    assert (outputs["deterministic_discrete_actions"] == best[:, None]).all()
    assert np.take_along_axis(masks, outputs["discrete_actions"], axis=1).all()
    assert (outputs["discrete_actions"] != best[:, None]).any() == policy.sampled
    assert outputs["discrete_actions"].dtype == np.int64
    facts = [
        outputs[key] for key in ("version_number", "memory_size", "discrete_action_output_shape")
    ]
    assert [fact.tolist() for fact in facts] == [[3], [0], [[policy.view.actions]]]
    assert {fact.dtype.name for fact in facts} == {"float32"}
    assert {node.op_type for node in onnx.load_from_string(content).graph.node} <= OPERATORS

    # ML-Agents first runs a model on blank inputs.
    blank = run_onnx(content, observations[:1] * 0, masks[:1] * 0)
    assert 0 <= blank["discrete_actions"].item() < policy.view.actions

    exported = load_model(runs[name] / "Sokoban.onnx")
    assert exported.metadata == policy.metadata or name == "random"
    played = [one.act(observations, masks, np.random.default_rng(1)) for one in (policy, exported)]
    assert (played[0] == played[1]).all()


def test_values_too_close_for_float32_keep_their_order_and_ties_go_to_the_first():
    view = View(kind="board", height=5, width=5)
    observations = np.unique(positions(view)[0], axis=0)[:3]
    rows = [[10, 10 + 1e-12, 0, 0], [-1, 3, 3, 3]]
    table = dict(zip(keys_of(observations), rows, strict=False))
    content = TablePolicy(Metadata(agent="test", view=view), table).to_onnx()
    outputs = run_onnx(content, observations, np.ones((3, 4)))
    assert outputs["discrete_actions"].ravel().tolist() == [1, 1, 0]


@pytest.mark.parametrize("name", ["dqn", "symmetric"])
def test_a_convolutional_model_exports_for_another_size(runs, name):
    policy = load_model(runs[name], {"size": "6x8"})
    observations, masks = positions(policy.view)
    scores = run_onnx(policy.to_onnx(), observations, masks)["scores"]
    assert scores == pytest.approx(policy.scores(observations), abs=1e-5)
    with pytest.raises(SokobanError, match="--size cannot change"):
        load_model(runs["table"], {"size": "7"})


@pytest.fixture
def bare(runs, tmp_path):
    """A file like mlagents-learn's, which does not say what it saw."""
    model = onnx.load(runs["reinforce"] / "Sokoban.onnx")
    del model.metadata_props[:]
    model.graph.output.remove(model.graph.output[2])  # its scores
    onnx.save(model, tmp_path / "Sokoban.onnx")
    return tmp_path / "Sokoban.onnx"


def test_a_bare_file_takes_its_view_from_flags(bare):
    with pytest.raises(SokobanError, match="--view board or --view window"):
        load_model(bare)
    assert load_model(bare, "board").view == View(kind="board", height=5, width=5)
    assert load_model(bare, {"view": "window"}).view.kind == "window"
    with pytest.raises(SokobanError, match="wrong shape: it takes 100 numbers"):
        load_model(bare, {"size": "7"})


def test_a_ppo_run_takes_its_view_from_its_arguments(bare):
    arguments = "behaviors: {Sokoban: {}}\n"
    arguments += "env_settings: {env_args: [--boards, 8, --view=window, --size, 5]}"
    bare.with_name("configuration.yaml").write_text(arguments)
    assert load_model(bare.parent).view == View(kind="window", height=5, width=5)


def test_a_model_that_draws_for_itself_follows_the_seed(bare):
    policy = load_model(bare, "board")
    first, again, other = (
        policy.act(*positions(policy.view), np.random.default_rng(seed)) for seed in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize("file", [".pkl", ".safetensors", ".onnx", ".pt"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99])
def test_a_file_that_was_cut_short_is_refused(runs, tmp_path, file, share):
    run = {".pkl": runs["table"], ".pt": RELEASED / "767ffdd" / "dqn"}.get(file, runs["dqn"])
    content = (run / (name := f"Sokoban{file}")).read_bytes()
    (tmp_path / name).write_bytes(content[: int(len(content) * share)])
    with pytest.raises(SokobanError, match="cut short"):
        load_model(tmp_path / name)


@pytest.mark.parametrize("name", ["model.pkl", "model.pt"])
def test_code_in_a_file_is_not_run(tmp_path, name):
    class Trap:
        def __reduce__(self):
            return shutil.copy, (__file__, str(tmp_path / "ran"))

    with (tmp_path / name).open("wb") as file:
        (pickle.dump if name.endswith("pkl") else torch.save)({"table": Trap()}, file)
    with pytest.raises(SokobanError, match="code"):
        load_model(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_onnx_that_reaches_outside_itself_is_refused(bare):
    model = onnx.load(bare)
    onnx.save(model, bare.with_name("split.onnx"), save_as_external_data=True, location="data")
    with pytest.raises(SokobanError, match="refers to other files"):
        load_model(bare.with_name("split.onnx"))
    model = onnx.load(bare)
    model.graph.node[0].domain = "ai.onnx.contrib"
    onnx.save(model, bare)
    with pytest.raises(SokobanError, match="custom operator"):
        load_model(bare)


@pytest.mark.parametrize(
    ("run", "changes", "message"),
    [
        ("table", {"format": "other"}, "not a model saved by"),
        ("table", {"version": 2}, "version 2.*Upgrade"),
        ("table", {"table": {b"short": [0.0] * 4}}, "does not fit"),
        ("dqn", {"format": None}, "not a model saved by"),
        ("dqn", {"network": {"kind": "mlp", "hidden": [4096] * 8}}, "wrong shape"),
    ],
)
def test_a_foreign_or_altered_file_is_refused(runs, tmp_path, run, changes, message):
    source = model_file(runs[run])
    if run == "table":
        altered = pickle.dumps(pickle.loads(source.read_bytes()) | changes)
    else:
        with safetensors.safe_open(source, "pt") as file:
            stored = json.loads(file.metadata()["sokoban_agents"]) | changes
        weights = safetensors.torch.load_file(source)
        altered = safetensors.torch.save(weights, {"sokoban_agents": json.dumps(stored)})
    (tmp_path / source.name).write_bytes(altered)
    with pytest.raises(SokobanError, match=message):
        load_model(tmp_path / source.name)


@pytest.mark.parametrize(
    ("run", "suffix"), [("table", ".pkl"), ("dqn", ".safetensors"), ("dqn", ".onnx")]
)
def test_a_copied_model_carries_its_game_and_what_it_learned_from(runs, tmp_path, run, suffix):
    provenance = Provenance.of(room_ids(read_levels("5x5/unseen")), taught=True)
    save_model(load_model(runs[run]).with_metadata(game="0a1b", provenance=provenance), tmp_path)
    copy = load_model(shutil.copy(tmp_path / f"Sokoban{suffix}", tmp_path / f"copy{suffix}"))
    (tmp_path / "again.onnx").write_bytes(copy.to_onnx())
    for policy in (copy, load_model(tmp_path / "again.onnx")):
        assert (policy.metadata.game, policy.metadata.provenance) == ("0a1b", provenance)
        assert policy.label.endswith("(taught by a solver)")


def test_saving_a_runs_model_leaves_none_of_another_format(runs, tmp_path):
    shutil.copy(RELEASED / "767ffdd" / "dqn" / "Sokoban.pt", tmp_path)
    for run, suffix in (("table", ".pkl"), ("dqn", ".safetensors")):
        assert save_model(load_model(runs[run]), tmp_path) == []
        assert {path.suffix for path in tmp_path.iterdir()} == {suffix, ".onnx"}
        assert load_model(tmp_path).metadata == load_model(runs[run]).metadata


@pytest.mark.parametrize(
    ("observations", "masks", "cause"),
    [
        ((4, 5, 5), (4,), "takes a batch"),
        ((2, 4, 7, 7), (2, 4), r"shaped \(4, 5, 5\)"),
        ((2, 5, 5, 5), (2, 4), r"shaped \(4, 5, 5\)"),
        ((2, 4, 5, 5), (4,), "masks shaped"),
    ],
)
@pytest.mark.parametrize("file", ["Sokoban.pkl", "Sokoban.onnx"])
def test_act_refuses_what_does_not_fit_the_view(runs, file, observations, masks, cause):
    policy, rng = load_model(runs["table"] / file), np.random.default_rng(0)
    with pytest.raises(SokobanError, match=cause):
        policy.act(np.zeros(observations, np.uint8), np.ones(masks, bool), rng)


def test_the_models_that_a_learner_opens_are_recorded(runs):
    with recorded_loads() as opened:
        table = load_model(runs["table"])
    load_model("random")
    assert opened == [table]


def test_the_bundled_models_say_what_they_learned_from(public_levels):
    trained_on = read_levels(public_levels / "boxoban" / "medium" / "train" / "049.txt")
    rewards, default = (load_model(name).metadata.provenance for name in ("rewards", "default"))
    assert (rewards.seen_levels(trained_on), rewards.taught) == (len(trained_on), False)
    assert (default.seen_levels(trained_on), default.taught) == (None, True)
