import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.levels import read_levels
from sokoban_agents.levels.files import plain_text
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


def stock_run(folder, began, maps=(), behavior=None, **checkpoint_settings):
    """As a trainer without our plug-in leaves it, `began` seconds from now."""
    arguments = [word for one in maps for word in ("--maps", str(one))]
    config = {
        "behaviors": {"Sokoban": behavior or {}},
        "env_settings": {"env_path": "builds/headless/Sokoban", "env_args": arguments},
        "checkpoint_settings": {"results_dir": "results", **checkpoint_settings},
    }
    (folder / "Sokoban").mkdir(parents=True)
    (folder / "configuration.yaml").write_text(yaml.safe_dump(config))
    (folder / f"Sokoban/events.out.tfevents.{int(time.time() + began)}.host").touch()
    os.utime(folder / "configuration.yaml", (time.time() + began + 5,) * 2)
    return folder


@pytest.fixture
def mine(tmp_path):
    levels = read_levels("5x5/unseen")[:10]
    (tmp_path / "mine.txt").write_text(plain_text(levels))
    return levels


def test_an_unrecorded_run_inherits_through_a_chain(tmp_path, mine):
    results = tmp_path / "results"
    stock_run(results / "a", 10, ["mine.txt"])
    stock_run(results / "b", 20, initialize_from="a")
    stock_run(results / "c", 30, behavior={"init_path": "results/b/Sokoban/checkpoint.pt"})
    assert Run(results / "c").provenance.seen_levels(mine) == 10
    assert Run(stock_run(results / "alone", 10)).provenance.seen_levels(mine) == 0


@pytest.mark.parametrize(
    "doubt",
    [
        {"began": -60, "maps": ["mine.txt"]},  # the file has changed since
        {"began": 20, "maps": ["moved.txt"]},
        {"began": 20, "resume": True},  # perhaps on other levels
        {"began": 20, "initialize_from": "deleted"},
        {"began": 5, "initialize_from": "a"},  # which has been replaced since
        {"began": 20, "behavior": {"init_path": "copied.pt"}},
    ],
)
def test_any_doubt_makes_the_rooms_unknown(tmp_path, mine, doubt):
    stock_run(tmp_path / "results/a", 10)
    assert Run(stock_run(tmp_path / "results/b", **doubt)).provenance.seen_levels(mine) is None


def test_an_unrecorded_teacher_is_inherited(tmp_path, mine):
    stock_run(tmp_path / "a", 10, behavior={"behavioral_cloning": {"demo_path": "a.demo"}})
    run = Run(stock_run(tmp_path / "b", 20, initialize_from="a"))
    assert (run.agent, run.provenance.seen_levels(mine)) == ("ppo+demo", None)
