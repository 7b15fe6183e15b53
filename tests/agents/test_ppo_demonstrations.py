"""The configs that learn from the solver, each with the file that its own comment says to write."""

import re
import shlex

import pytest
from mlagents.trainers.demo_loader import load_demonstration
from typer.testing import CliRunner

import sokoban_agents as sa
from sokoban_agents.cli.main import app
from sokoban_agents.config import read_yaml
from sokoban_agents.runs.mlagents import game_in, values_in
from support import ROOT


def write_demonstrations(name):
    """Run the config's command in the current folder, on the small training set."""
    [command] = re.findall(r"sokoban dataset \S+ (.+)", (ROOT / f"configs/{name}.yaml").read_text())
    assert CliRunner().invoke(app, ["dataset", "5x5/train", *shlex.split(command)]).exit_code == 0


@pytest.mark.parametrize("name", ["ppo_demo", "ppo_7x7_demo"])
def test_a_configs_command_writes_the_file_and_shape_that_it_needs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_demonstrations(name)
    config = read_yaml(ROOT / f"configs/{name}.yaml")
    behavior, view = (
        config["behaviors"]["Sokoban"],
        game_in(config, name).view_for(sa.read_levels("5x5/train")),
    )
    path = behavior["behavioral_cloning"]["demo_path"]
    assert behavior["reward_signals"]["gail"]["demo_path"] == path
    [observation] = load_demonstration(path)[0].observation_specs
    is_grid = values_in(config).get("sensor") == ["grid"]
    assert observation.shape == (view.shape if is_grid else (view.inputs,))


@pytest.mark.opt_in
def test_a_missing_or_misshapen_file_is_named_as_the_cause(player, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(sa.SokobanError, match=r"demos/5x5\.demo does not exist"):
        sa.train("ppo_demo", env=player, run_id="missing")
    sa.write_dataset("5x5/test", format="demo", out="demos/5x5.demo", sensor="grid")
    with pytest.raises(sa.SokobanError, match="shows a board view, but the player shows a window"):
        sa.train("ppo_demo", env=player, run_id="board")
    window = {"view": "window", "size": 5, "force": True}
    sa.write_dataset("5x5/test", format="demo", out="demos/5x5.demo", sensor="grid", **window)
    with pytest.raises(sa.SokobanError, match="do not match the policy's"):
        sa.train("ppo_demo", env=player, run_id="misshapen")


@pytest.mark.opt_in
def test_a_convolutional_model_learns_from_them_on_two_players(player, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_demonstrations("ppo_7x7_demo")
    settings = {
        "behaviors.Sokoban.max_steps": 4000,
        "behaviors.Sokoban.hyperparameters.buffer_size": 1024,
        "behaviors.Sokoban.behavioral_cloning": {"batch_size": 32, "num_epoch": 8},
        "env_settings": {"num_envs": 2, "num_areas": 2},
    }
    run = sa.train("ppo_7x7_demo", maps="5x5/train", env=player, settings=settings)

    for worker in (0, 1):
        assert "Playing 256 boards" in (run.folder / f"run_logs/Player-{worker}.log").read_text()
    result = sa.evaluate(run.model, maps="5x5/train", env="python", episodes=2)
    assert "taught by a solver" in result.label
    assert result.seen_levels == 100
    assert result.win_rate > 0.75  # random play wins 0.31
