"""A model that carries a memory from move to move, in both scenes."""

import onnx
import pytest
import torch
from torch import nn

from sokoban_agents.game.settings import View
from sokoban_agents.models.export import export_to_unity
from sokoban_agents.models.network_policy import NetworkPolicy
from sokoban_agents.models.policy import Metadata

CORRIDOR = "######\n#@$ .#\n######"


class Hesitant(nn.Module):
    """Every square of its memory counts the moves. The first goes up, and the others right."""

    memory_channels = 2

    def forward(self, planes, memory):
        moves = (memory[:, :1] * planes[:, 3:4]).sum((2, 3))
        return moves * torch.tensor([0, 0, 0, 1.0]) + torch.tensor([0.5, 0, 0, 0]), memory + 1


@pytest.fixture
def model(project):
    (project / "Assets/StreamingAssets/Levels/corridor.txt").write_text(CORRIDOR)
    metadata = Metadata(agent="test", view=View(kind="board", height=3, width=6))
    return export_to_unity(NetworkPolicy(metadata, Hesitant()), "mine")


def remembered(game):
    """The count of moves that the model was given at each decision."""
    return [max(decision["memory"] or [0]) for decision in game.decisions]


def test_it_may_come_back_to_a_position_and_forgets_with_each_episode(editor, model):
    game = editor().play(firstModel="mine", firstLevels="corridor").press("Period " * 3)
    assert game.figure("Solved") == "1 of 1 (100%)"
    game.press("Period Period Period N Period")  # show the level, move twice, skip it, move
    assert remembered(game) == [0, 1, 2, 0, 1, 0]


def test_a_training_area_forgets_although_it_pauses_between_episodes(editor, model):
    game = editor().open_areas().play(m_Model=str(model), settings={"levels": ["corridor"]})
    game.wait(4)
    assert remembered(game)[:6] == [0, 1, 2, 0, 1, 2]
    assert game.decisions[3] == game.decisions[0]  # the new board, and not the one that ended


def test_memory_that_ml_agents_would_never_read_back_is_refused(editor, model):
    broken = onnx.load(model)
    broken.graph.output.remove(next(o for o in broken.graph.output if o.name == "memory_size"))
    onnx.save(broken, model)
    game = editor().play(firstModel="mine", firstLevels="corridor")
    assert "mine lacks the inputs or outputs" in game.texts[-1]
