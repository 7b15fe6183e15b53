"""Plain `mlagents-learn`, with our package installed beside it."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
import yaml
from mlagents.trainers import learn
from mlagents.trainers.subprocess_env_manager import SubprocessEnvManager

import sokoban_agents as sa
from sokoban_agents.agents.ppo.plugin import plug_in
from sokoban_agents.config import overridden
from sokoban_agents.runs.run import Run
from support import ROOT, listens_on_loopback_only

TINY = {
    "trainer_type": "ppo",
    "max_steps": 300,
    "hyperparameters": {"batch_size": 32, "buffer_size": 128},
    "network_settings": {"hidden_units": 8, "num_layers": 1},
}
WINDOW = ["--boards", "8", "--view", "window", "--size", "5"]
SPAWNING = "import multiprocessing; multiprocessing.set_start_method('spawn'); "


def arguments(folder, player, run_id, changes=None):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    config = {
        "behaviors": {"Sokoban": TINY},
        "env_settings": {"env_path": player, "env_args": WINDOW, "base_port": port},
        "checkpoint_settings": {"run_id": run_id, "results_dir": str(folder)},
    }
    path = folder / f"{run_id}.yaml"
    path.write_text(yaml.safe_dump(overridden(config, changes or {})))
    return [str(path)], port


def stock(folder, player, run_id, changes=None, flags=(), prelude=""):
    """Run the stock trainer to its end. Returns its output, and whether it kept to loopback."""
    words, port = arguments(folder, player, run_id, changes)
    program = f"{prelude}from mlagents.trainers.learn import main; main()"
    with (folder / "output.txt").open("w+") as output:
        command = [sys.executable, "-c", program, *words, *flags]
        trainer = subprocess.Popen(command, stdout=output, stderr=output)
        on_loopback = False
        while trainer.poll() is None:
            on_loopback = on_loopback or sys.platform != "linux" or listens_on_loopback_only(port)
            time.sleep(0.1)
        output.seek(0)
        return output.read(), on_loopback


def on(maps):
    return {"env_settings.env_args": [*WINDOW, "--maps", str(ROOT / f"maps/{maps}.txt")]}


@pytest.fixture(scope="module")
def taught(player, tmp_path_factory):
    """A run on the player's own maps, with demonstrations of others, in a forked worker."""
    folder = tmp_path_factory.mktemp("stock")
    demo = folder / "tier.demo"
    sa.write_dataset(sa.read_levels("tiers/0")[:5], format="demo", out=demo, view="window", size=5)
    cloning = {"behaviors.Sokoban.behavioral_cloning": {"demo_path": str(demo)}}
    output, on_loopback = stock(folder, player, "taught", cloning)
    assert on_loopback, output
    return folder / "taught"


def test_a_copied_model_knows_its_view_its_game_and_its_rooms(taught, tmp_path):
    copy = sa.load_model(shutil.copy(taught / "Sokoban.onnx", tmp_path / "copy.onnx"))
    assert (str(copy.view), copy.metadata.game) == ("5x5 window view with 4 actions", "classic")
    seen = copy.metadata.provenance.seen_levels
    assert seen(sa.read_levels("5x5/train")) == 100
    assert seen(sa.read_levels("tiers/0")[:5]) == 5
    assert seen(sa.read_levels("5x5/unseen")) == 0


def test_a_copied_checkpoint_hands_on_all_that_it_learned_from(taught, player, tmp_path):
    start = shutil.copy(taught / "Sokoban/checkpoint.pt", tmp_path / "start.pt")
    changes = on("7x7/valid") | {"behaviors.Sokoban.init_path": str(start)}
    output, on_loopback = stock(tmp_path, player, "child", changes, prelude=SPAWNING)
    assert on_loopback, output

    model = sa.load_model(shutil.copy(tmp_path / "child/Sokoban.onnx", tmp_path / "copy.onnx"))
    assert model.label == "ppo+demo (taught by a solver)"
    assert Run(tmp_path / "child").agent == "ppo+demo"
    for maps in ("5x5/train", "7x7/valid"):
        levels = sa.read_levels(maps)
        assert model.metadata.provenance.seen_levels(levels) == len(levels)


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"behaviors.Sokoban.network_settings.hidden_units": 9}, "hidden_units was 8, not 9"),
        ({"env_settings.env_args": ["--boards", "8", "--size", "5"]}, "with --view window"),
        pytest.param(
            {
                "env_settings.env_args": [*WINDOW, "--sensor", "grid"],
                "behaviors.Sokoban.network_settings.vis_encode_type": "match3",
            },
            "--sensor was vector, not grid",
            marks=pytest.mark.opt_in,
        ),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_kept(taught, player, tmp_path, changes, cause):
    def saved():
        files = (path for path in (tmp_path / "run").rglob("*") if path.suffix != ".log")
        return {path: path.read_bytes() for path in files if path.is_file()}

    shutil.copytree(taught, tmp_path / "run")
    before = saved()
    output, _ = stock(tmp_path, player, "run", changes, ["--resume"])
    assert cause in output
    assert "Traceback" not in output
    assert saved() == before


def test_a_checkpoint_runs_no_code(player, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")  # so PyTorch would run it
    torch.save({"Policy": Payload(tmp_path / "ran")}, tmp_path / "start.pt")
    settings = {"behaviors.Sokoban.init_path": str(tmp_path / "start.pt")}
    with pytest.raises(sa.SokobanError, match=r"start\.pt"):
        sa.train("ppo", results_dir=tmp_path, settings=settings)
    assert not (tmp_path / "ran").exists()


def test_a_bad_parameter_stops_it_and_frees_the_id(player, tmp_path):
    words, _ = arguments(tmp_path, player, "run", {"environment_parameters.max_steps": 0})
    options = learn.parse_command_line(words)
    with pytest.raises(SystemExit, match="max_steps is a whole number from 1"):
        learn.run_training(0, options, 1)
    assert not (tmp_path / "run").exists()


@pytest.mark.opt_in
def test_an_encoder_with_no_grid_to_read_is_refused(player, tmp_path):
    settings = {"behaviors.Sokoban.network_settings.vis_encode_type": "resnet"}
    with pytest.raises(sa.SokobanError, match="resnet would have no effect on the vector sensor"):
        sa.train("ppo", results_dir=tmp_path, settings=settings)


def test_a_run_in_the_editor_that_names_no_behaviour_is_known_by_its_folder(tmp_path, monkeypatch):
    (tmp_path / "any.yaml").write_text(yaml.safe_dump({"default_settings": TINY}))
    for folder, is_guarded in [(ROOT / "configs", True), (tmp_path, False)]:
        monkeypatch.chdir(folder)
        plug_in(learn.parse_command_line([str(tmp_path / "any.yaml")]))
        assert (SubprocessEnvManager.__init__.__name__ == "start_safely") == is_guarded


def test_another_projects_run_is_left_as_it_is(tmp_path):
    config = {"behaviors": {"3DBall": TINY}, "env_settings": {"env_path": "builds/3DBall"}}
    (tmp_path / "ball.yaml").write_text(yaml.safe_dump(config))
    assert plug_in(learn.parse_command_line([str(tmp_path / "ball.yaml")])) == []
    assert Path(SubprocessEnvManager.__init__.__code__.co_filename).stem == "subprocess_env_manager"
