import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.runs.run import Run

RELEASED = Path(__file__).parents[1] / "released"


@pytest.mark.parametrize("release", ["0b63901", "767ffdd"])
@pytest.mark.parametrize("agent", ["q_learning", "ppo"])
def test_both_kinds_of_run_answer_the_same_questions(release, agent):
    run = Run.at(RELEASED / release / agent)
    assert (run.agent, run.summary["agent"], run.seed) == (agent, agent, 0)
    assert run.summary["finished"]
    assert Run.holding(run.model) == run
    assert "Environment/Cumulative Reward" in run.events.curves
    assert len(run.maps) == 1
    assert "reached" in repr(run)


def test_a_moved_ppo_run_knows_its_game(tmp_path):
    run = Run(shutil.copytree(RELEASED / "0b63901/ppo", tmp_path / "moved"))
    view = run.view(GameSettings())
    assert (view.view, view.size, run.settings.max_steps) == ("window", (5, 5), 12)
    assert Path(run.maps[0]).parent == run.folder / "run_logs"
    assert Run.holding(run.folder / "Sokoban/checkpoint.pt") == run


def test_a_folder_with_no_run(tmp_path):
    assert Run.at(tmp_path) is None
    assert Run.holding(tmp_path / "Sokoban.onnx") is None
    with pytest.raises(SokobanError, match="holds no Sokoban"):
        _ = Run(tmp_path).model


def test_reading_a_run_needs_only_the_slim_install():
    heavy = "{'torch', 'filelock', 'tensorboard', 'mlagents'}"
    program = f"import sys, sokoban_agents.runs.run; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
