"""A network with memory: as it is, as ONNX, and everywhere that a model plays."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from torch import nn

import sokoban_agents as sa
from sokoban_agents.envs.game import Game
from sokoban_agents.game.settings import View
from sokoban_agents.models.export import exported
from sokoban_agents.models.network_policy import NetworkPolicy
from sokoban_agents.models.policy import Metadata
from sokoban_agents.training.validation import solve_rate
from support import command, drawn

VIEW = View(kind="board", height=3, width=7)
NEAR, FAR, BEHIND = "#####|#@$.#|#####", "#######|#@ $ .#|#######", "#####|#.$@#|#####"
LEVELS = [drawn(board) for board in (NEAR, FAR, BEHIND)]
UP, RIGHT = 0, 3


class Patient(nn.Module):
    """It counts its moves: six go up into the wall, and all the others right."""

    memory_channels = 2

    def forward(self, planes, memory):
        waited = (memory[:, :1] * planes[:, 3:4]).sum((2, 3))
        return waited * torch.tensor([0, 0, 0, 1.0]) + torch.tensor([5.5, 0, 0, 0]), memory + 1


def patient(sampled=False):
    return NetworkPolicy(Metadata(agent="patient", view=VIEW, sampled=sampled), Patient())


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "patient.onnx").write_bytes(exported(patient()))
    return path


@pytest.fixture(params=["network", "onnx"])
def policy(request, file):
    return patient() if request.param == "network" else sa.load_model(file)


def test_a_position_that_comes_back_is_no_loop(policy):
    near, far, behind = sa.evaluate(policy, LEVELS, env="python", max_steps=20).levels
    assert (near.trace, far.trace) == ("uuuuuuR", "uuuuuurRR")
    assert behind.failure == "timeout"


def test_each_batch_of_levels_starts_with_no_memory(policy, monkeypatch):
    monkeypatch.setattr("sokoban_agents.evaluation.rollouts._MOST_BOARDS", 2)
    result = sa.evaluate(policy, LEVELS[::-1], env="python", max_steps=20)
    assert result.levels[-1].trace == "uuuuuuR"


def test_validation_waits_for_it(policy):
    assert solve_rate(policy, LEVELS, Game(), max_steps=9) == 2 / 3
    assert solve_rate(policy, LEVELS, Game(), max_steps=8) == 1 / 3


def test_watching_forgets_between_levels_and_cuts_nothing_short(file, tmp_path):
    (maps := tmp_path / "maps.txt").write_text(f"{NEAR}\n\n{FAR}\n".replace("|", "\n"))
    shown = command("watch", file, "--maps", maps, "--env", "python", "--pace", "0").output
    assert "solved after 7 moves" in shown
    assert "solved after 9 moves" in shown


def test_act_carries_memory_on_until_a_board_starts_again(policy, caplog):
    planes, masks, rng = np.zeros((2, *VIEW.shape)), np.ones((2, 4)), np.random.default_rng(0)
    planes[:, 3, 1, 1] = 1
    for step in range(7):
        actions = policy.act(planes, masks, rng, started=[step == 0, step in (0, 3)])
    assert actions.tolist() == [RIGHT, UP]
    assert not caplog.text
    assert policy.with_metadata().act(planes, masks, rng).tolist() == [UP, UP]
    assert "has memory" in caplog.text


def test_its_export_draws_as_it_does(tmp_path):
    (path := tmp_path / "drawn.onnx").write_bytes(exported(own := patient(sampled=True)))
    first, second = (sa.evaluate(one, LEVELS, env="python", episodes=5) for one in (own, path))
    assert first.levels == second.levels


def test_its_export_has_the_memory_that_ml_agents_feeds(file):
    session, size = onnxruntime.InferenceSession(file), 2 * 3 * 7
    shapes = {one.name: one.shape for one in [*session.get_inputs(), *session.get_outputs()]}
    assert shapes["recurrent_in"] == shapes["recurrent_out"] == ["batch", 1, size]
    blank = {one.name: np.zeros((5, *one.shape[1:]), "f") for one in session.get_inputs()}
    said, memory = session.run(["memory_size", "recurrent_out"], blank)
    assert said.tolist() == [size]
    assert (memory == np.ones((5, 1, size))).all()
    assert "Shape" not in {node.op_type for node in onnx.load(file).graph.node}
