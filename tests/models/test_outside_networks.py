"""PyTorch modules, plain ONNX files, and ML-Agents' models with memory."""

import sys

import numpy as np
import onnx
import pytest
import torch
import yaml
from gymnasium.spaces import Box, Discrete
from onnx import TensorProto, helper, numpy_helper
from torch import nn
from torch.distributions import Categorical

import sokoban_agents as sa
from sokoban_agents.models import export
from sokoban_agents.models.export import OPERATORS
from support import command
from training_support import run_onnx

FLOAT, INT = TensorProto.FLOAT, TensorProto.INT64
WEIGHTS = np.random.default_rng(0).normal(size=(100, 4)).astype(np.float32)
BOARDS = sa.make_vec(50, "5x5/train").reset(seed=0)[0]
BEST = (BOARDS.reshape(50, -1) @ WEIGHTS).argmax(axis=1)


def evaluate(model, **options):
    model = sa.load_model(model, "board")
    result = sa.evaluate(model, "5x5/test", env="python", max_steps=6, solver_seconds=0, **options)
    return [level.trace for level in result.levels]


def linear(planes):
    return (planes.reshape(len(planes), -1) @ WEIGHTS).argmax(axis=1)


def dense():
    layer = nn.Linear(100, 4, bias=False)
    layer.weight.data = torch.tensor(WEIGHTS.T)
    return layer


class ActorCritic(nn.Module):
    def __init__(self):
        super().__init__()
        self.dropout, self.actor = nn.Dropout(0.9), dense()

    def forward(self, planes):
        assert planes.dim() == 4
        return self.actor(self.dropout(planes.flatten(1))), planes.sum()


class Applies(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def pooled(layer):
    """A network for 5x5 boards, whose first step is `layer`."""
    inputs = layer(torch.zeros(1, 4, 5, 5)).numel()
    return nn.Sequential(nn.Conv2d(4, 4, 1, bias=False), layer, nn.Flatten(), nn.Linear(inputs, 4))


class LikePpo:
    """With the parts of Stable-Baselines3's policy that an export reads."""

    observation_space, action_space = Box(0, 1, (4, 5, 5)), Discrete(4)

    def __init__(self, predict=linear):
        self.pi_features_extractor, self.action_net = nn.Flatten(), dense()
        self.mlp_extractor = nn.ModuleDict({"policy_net": nn.Identity()})
        self.predict = lambda planes, deterministic=False: (predict(planes), None)


def saved(path, nodes, inputs, outputs, **constants):
    graph = helper.make_graph(
        [helper.make_node(*node[:3], **dict(node[3:])) for node in nodes],
        "test",
        *([helper.make_tensor_value_info(*one) for one in side] for side in (inputs, outputs)),
        [numpy_helper.from_array(np.float32(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
    onnx.save(model, path)
    return path


def plain(
    folder, shape, kind=FLOAT, last=("Identity", ["scores"], ["y"]), output=(FLOAT, ["n", 4])
):
    nodes = [("Cast", ["x"], ["floats"], ("to", FLOAT)), ("Flatten", ["floats"], ["flat"])]
    nodes += [("MatMul", ["flat", "weights"], ["scores"]), last]
    inputs, outputs = [("x", kind, shape)], [("y", *output)]
    return saved(folder / "plain.onnx", nodes, inputs, outputs, weights=WEIGHTS)


ARGMAX = {
    "last": ("ArgMax", ["scores"], ["y"], ("axis", 1), ("keepdims", 0)),
    "output": (INT, ["n"]),
}
DRAWN = {"last": ("Multinomial", ["scores"], ["y"], ("dtype", INT)), "output": (INT, ["n", 1])}


@pytest.mark.parametrize(
    ("shape", "more"),
    [
        (["n", 100], {}),
        (["n", 4, 5, 5], {"kind": TensorProto.UINT8}),
        (["n", 4, "h", "w"], {}),
        ([1, 100], {}),
        ([3, 4, 5, 5], ARGMAX),
    ],
)
def test_a_plain_file_plays_as_its_function_does(tmp_path, shape, more):
    policy = sa.load_model(plain(tmp_path, shape, **more), "board")
    assert (policy.label, policy.sampled) == ("plain", False)
    assert evaluate(policy, greedy=True) == evaluate(linear)


def test_a_plain_file_keeps_only_the_terms_that_it_can(tmp_path):
    file = plain(tmp_path, ["n", 100])
    masked = sa.evaluate(file, "5x5/test", env="python", view="board", mask="blocked")
    assert masked.blocked_share == 0
    file = plain(tmp_path, ["n", 100], **DRAWN)
    assert evaluate(file, seed=1) == evaluate(file, seed=1) != evaluate(file, seed=2)
    for options, cause in [({"mask": "blocked"}, "not scores"), ({"greedy": True}, "for itself")]:
        with pytest.raises(sa.SokobanError, match=cause):
            evaluate(file, **options)


@pytest.mark.parametrize("trainer", ["ppo", "sac", "poca"])
def test_a_run_with_memory_remembers_for_one_episode_and_has_its_trainers_name(tmp_path, trainer):
    actions = ["discrete_actions", "deterministic_discrete_actions"]
    nodes = [("Add", ["recurrent_in", "one"], ["recurrent_out"])]  # it counts 0, 1, 2, 3, 3, 3
    nodes += [("Min", ["recurrent_in", "three"], ["count"]), ("Flatten", ["count"], ["flat"])]
    nodes += [("Cast", ["flat"], [name], ("to", INT)) for name in actions]
    inputs = [("obs_0", FLOAT, ["n", 60]), ("action_masks", FLOAT, ["n", 4])]
    inputs += [("recurrent_in", FLOAT, ["n", 1, 1])]
    outputs = [*((name, INT, ["n", 1]) for name in actions), ("recurrent_out", FLOAT, ["n", 1, 1])]
    saved(tmp_path / "Sokoban.onnx", nodes, inputs, outputs, one=1, three=3)
    config = {"behaviors": {"Sokoban": {"trainer_type": trainer}}}
    config["env_settings"] = {"env_args": ["--size", "3x5"]}
    (tmp_path / "configuration.yaml").write_text(yaml.safe_dump(config))
    result = sa.evaluate(tmp_path, "#####|#@$.#|#####", env="python")
    assert (result.label, result.levels[0].trace) == (trainer, "udlR")
    assert result.pooled_win_rate == 1
    assert result.levels[0].pooled_episodes == 250  # so every one took four steps


@pytest.mark.parametrize(
    "make", [dense, ActorCritic, lambda: nn.Sequential(nn.Flatten(), dense()), LikePpo]
)
def test_a_network_plays_and_is_exported_for_unity(make, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(export, "unity_project", lambda: tmp_path)
    monkeypatch.setattr(sys.modules["__main__"], "net", net := make(), raising=False)
    assert evaluate(net) == evaluate(linear)
    command("export", "__main__:net", "--view", "board")
    command("export", "__main__:net", "--view", "board", "--to-unity")
    content = (tmp_path / "__main__-net.onnx").read_bytes()
    assert content == (tmp_path / export.MODELS / "__main__-net.onnx").read_bytes()
    outputs = run_onnx(content, BOARDS, np.ones((50, 4)))
    assert (outputs["deterministic_discrete_actions"].ravel() == BEST).all()
    assert {node.op_type for node in onnx.load_from_string(content).graph.node} <= OPERATORS
    assert sa.load_model("__main__-net.onnx").sampled == (make is LikePpo)
    assert getattr(net, "training", True)


@pytest.mark.parametrize(
    ("model", "flags", "cause"),
    [
        (linear, {}, "is a function"),
        (pooled(nn.MaxPool2d(2, ceil_mode=True)), {"size": 5}, "MaxPool with ceil_mode=1"),
        (pooled(nn.AvgPool2d(2, ceil_mode=True)), {"size": 5}, "AveragePool with ceil_mode=1"),
        (pooled(nn.MaxPool2d(2, dilation=2)), {"size": 5}, "MaxPool with dilations"),
        (pooled(nn.Upsample(scale_factor=2, mode="bicubic")), {"size": 5}, "mode='cubic'"),
        (pooled(Applies(lambda x: x @ torch.eye(x.shape[-1]))), {"size": 5}, "EyeLike"),
        (pooled(Applies(lambda x: x if x.any() else 1 - x)), {"size": 5}, "must not branch"),
        (nn.Conv2d(4, 4, 5), {}, "--size"),
        (nn.Conv2d(4, 4, 5), {"size": 5}, r"shaped \(16, 4, 1, 1\)"),
        (nn.Conv2d(3, 4, 5), {"observation": "rgb"}, "shows planes"),
        (LikePpo(lambda planes: (linear(planes) + 1) % 4), {}, "would play differently"),
    ],
)
def test_what_unity_could_not_play_is_not_exported(model, flags, cause):
    with pytest.raises(sa.SokobanError, match=cause):
        sa.load_model(model, "board", **flags).to_onnx()


@pytest.mark.parametrize(("name", "whole"), [("a.pt", False), ("a.pt", True), ("a.pth", False)])
def test_a_users_saved_weights_are_refused_with_the_way_to_play_them(tmp_path, name, whole):
    torch.save(dense() if whole else dense().state_dict(), tmp_path / name)
    with pytest.raises(sa.SokobanError, match="name it as mine:model"):
        sa.load_model(tmp_path / name)


def test_a_plain_file_with_no_batch_is_told_so(tmp_path):
    ends = [[helper.make_tensor_value_info(name, FLOAT, [100])] for name in "xy"]
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "plain", *ends)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    onnx.save(model, tmp_path / "one.onnx")
    with pytest.raises(sa.SokobanError, match="takes no batch"):
        sa.load_model(tmp_path / "one.onnx")


@pytest.mark.parametrize(
    "layer", [nn.AvgPool2d(3, 1, 1), nn.AvgPool2d(2), nn.AvgPool2d(3, 2, (1, 0))]
)
def test_an_average_is_exported_in_a_form_that_unity_plays_alike(layer):
    policy = sa.load_model(pooled(layer), "board", size=5)
    content = policy.to_onnx()
    (pool,) = (n for n in onnx.load_from_string(content).graph.node if n.op_type == "AveragePool")
    assert not {"count_include_pad", "pads"} & {
        one.name for one in pool.attribute if one.i or any(one.ints)
    }
    scores = run_onnx(content, BOARDS, np.ones((50, 4)))["scores"]
    assert scores == pytest.approx(policy.scores(BOARDS), abs=1e-5)


@pytest.mark.parametrize(
    "make",
    [
        lambda _: dense(),
        lambda _: pooled(nn.ReLU()),
        lambda _: LikePpo(),
        lambda folder: plain(folder, ["n", 100]),
        lambda folder: plain(folder, ["n", 4, 5, 5]),
    ],
)
def test_a_shape_that_could_be_a_board_or_a_window_is_not_guessed(make, tmp_path):
    with pytest.raises(sa.SokobanError, match="--view board or --view window"):
        sa.load_model(make(tmp_path))
    assert sa.load_model(make(tmp_path), "window", size=5).view.kind == "window"


def test_a_flat_input_that_fits_several_boards_is_not_guessed():
    network = nn.Linear(4 * 36, 4)
    with pytest.raises(sa.SokobanError, match="Give --size"):
        sa.load_model(network)
    assert sa.load_model(network, size="4x9").view.shape == (4, 4, 9)


def test_a_network_for_any_size_is_given_boards():
    network = nn.Sequential(nn.Conv2d(4, 4, 3), nn.AdaptiveMaxPool2d(1), nn.Flatten())
    assert sa.load_model(network).view_of(sa.read_levels("7x7/test")).shape == (4, 7, 7)


def test_of_a_plain_files_outputs_the_first_is_played(tmp_path):
    nodes = [("MatMul", ["x", "weights"], ["scores"]), ("ReduceMax", ["x"], ["value"])]
    outputs = [("scores", FLOAT, ["n", 4]), ("value", FLOAT, [1, 1])]
    file = saved(tmp_path / "two.onnx", nodes, [("x", FLOAT, ["n", 100])], outputs, weights=WEIGHTS)
    assert evaluate(file) == evaluate(linear)


CHANCES = [0.7, 0.2, 0.1, 0.0]


@pytest.mark.parametrize(
    "last",
    [
        lambda logits: logits,
        lambda logits: logits.softmax(dim=1),
        lambda logits: (Categorical(logits=logits, validate_args=False), logits.sum()),
    ],
    ids=["logits", "probabilities", "distribution"],
)
def test_a_module_and_its_export_draw_actions_with_the_modules_own_chances(last, tmp_path):
    layer = nn.Linear(100, 4)
    layer.weight.data, layer.bias.data = torch.zeros(4, 100), (torch.tensor(CHANCES) + 1e-9).log()
    module, boards = nn.Sequential(layer, Applies(last)), np.zeros((4000, 4, 5, 5), np.uint8)
    sampling = sa.load_model(module, "board", sample=True)
    (tmp_path / "a.onnx").write_bytes(sampling.to_onnx())

    def shares(policy, **options):
        actions = policy.act(boards, np.ones((4000, 4), bool), np.random.default_rng(0), **options)
        return np.bincount(actions, minlength=4) / 4000

    for policy in (sampling, sa.load_model(tmp_path / "a.onnx")):
        assert shares(policy) == pytest.approx(CHANCES, abs=0.03)
        assert shares(policy, greedy=True)[0] == 1
    assert shares(sa.load_model(module, "board"))[0] == 1


def test_only_scores_can_be_sampled_from(tmp_path):
    policy = sa.load_model(plain(tmp_path, ["n", 100]), "board", sample=True)
    assert evaluate(policy, greedy=True) == evaluate(linear) != evaluate(policy)
    for model in ("rewards", plain(tmp_path, ["n", 100], **ARGMAX)):
        with pytest.raises(sa.SokobanError, match="--sample cannot change"):
            sa.load_model(model, "board", sample=True)
