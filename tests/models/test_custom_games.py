"""Models in a game whose tiles add planes."""

import json

import numpy as np
import pytest
from torch import nn

from sokoban_agents.envs.game import Game
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import View
from sokoban_agents.levels import read_levels
from sokoban_agents.models import export
from sokoban_agents.models.loading import load_model, save_model
from sokoban_agents.models.network_policy import NetworkPolicy
from sokoban_agents.models.policy import Metadata
from sokoban_agents.models.table import TablePolicy, keys_of
from sokoban_agents.networks.devices import seeded_weights
from sokoban_agents.networks.move_network import NetworkSettings, build_network

LEVELS = read_levels("5x5/test")
VIEW = View(kind="board", height=5, width=5, planes=5)
METADATA = Metadata(agent="test", view=VIEW, game="0a1b")


class Sliding(Game):
    name, is_classic, is_symmetric = "0a1b", False, False


class Icy(Sliding):
    planes = 5


def with_and_without_ice():
    boards = np.zeros((2, *VIEW.shape), np.uint8)
    boards[:, 3, 2, 2] = boards[1, 4, 2, 3] = 1
    return boards


def model_of(kind):
    if kind == "table":
        return TablePolicy(METADATA, {keys_of(with_and_without_ice())[1]: [0.0, 0, 1, 0]})
    settings = NetworkSettings(kind=kind, channels=8, layers=1)
    with seeded_weights(0):
        return NetworkPolicy(METADATA, build_network(settings, VIEW), settings)


@pytest.mark.parametrize("kind", ["table", "mlp", "conv", "symmetric"])
def test_a_model_and_its_export_read_the_added_plane(kind, tmp_path):
    save_model(model_of(kind), tmp_path)
    own, exported = load_model(tmp_path), load_model(tmp_path / "Sokoban.onnx")
    scores = own.scores(with_and_without_ice())
    assert not np.allclose(*scores)
    assert (exported.scores(with_and_without_ice()).argmax(1) == scores.argmax(1)).all()
    for policy in (own, exported):
        assert policy.view_of(LEVELS, Icy()) == VIEW
        with pytest.raises(SokobanError, match="takes 5 planes of 5x5, but this game has 4"):
            policy.view_of(LEVELS, Game())


def test_unity_is_told_the_game_and_its_planes(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "unity_project", lambda: tmp_path)
    path = export.export_to_unity(model_of("table"), "ice")
    settings = json.loads(path.with_suffix(".json").read_text())
    assert (settings["game"], settings["planes"]) == ("0a1b", 5)


@pytest.mark.parametrize(
    "model",
    [
        "random",
        lambda planes: planes[:, 4, 0, 0],
        nn.Linear(125, 4),
        nn.Sequential(nn.Conv2d(5, 4, 5), nn.Flatten()),
    ],
)
def test_an_outside_policy_takes_the_games_planes(model):
    policy = load_model(model, "board")
    assert policy.view_of(LEVELS, Icy()) == VIEW
    actions = policy.act(with_and_without_ice(), np.ones((2, 4), bool), np.random.default_rng(0))
    assert actions.shape == (2,)


def test_a_push_network_refuses_other_rules():
    with pytest.raises(SokobanError, match="knows only the classic rules"):
        load_model("rewards").view_of(LEVELS, Sliding())
