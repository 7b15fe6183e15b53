"""A PPO run has the guards of any other. These start from the one that a release stored."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import sokoban_agents as sa
from sokoban_agents.runs.mlagents import LOG_FILE
from support import COMMAND
from training_support import ONE_PUSH

WINDOW = ["--boards", "8", "--view", "window", "--size", "5"]
TYPO = {"env_settings.env_args": ["--boards", "8", "--veiw", "window"]}
LONGER = {"behaviors.Sokoban.max_steps": 800}


@pytest.fixture
def release(request):
    """The two releases stored PPO alike, and each of these tests starts a trainer."""
    return getattr(request, "param", "767ffdd")


@pytest.fixture
def train(files, player, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    where = {"run_id": "ppo", "results_dir": files, "env": player}
    return lambda **options: sa.train(files / "ppo.yaml", **where | options)


def contents(run):
    return {path: path.read_bytes() for path in run.rglob("[!.]*") if path.is_file()}


@pytest.mark.parametrize(
    "release", [pytest.param("0b63901", marks=pytest.mark.opt_in), "767ffdd"], indirect=True
)
def test_a_moved_run_resumes_and_its_model_then_carries_its_view(files, player, caplog):
    own = files / "ppo" / "configuration.yaml"
    run = sa.train(
        own, resume=True, env=player, settings=LONGER | {"behaviors.Sokoban.init_path": "gone.pt"}
    )
    assert "Resuming training from step 615" in (run.folder / LOG_FILE).read_text()
    assert run.summary["steps"] >= 800
    assert json.loads((run.folder / "run.json").read_text())["finished"]
    bare = sa.load_model(shutil.copy(run.model, files / "bare.onnx"))
    assert (str(bare.view), caplog.text) == ("5x5 window view with 4 actions", "")
    assert bare.metadata.provenance.seen_levels(sa.read_levels(run.maps)) > 0
    assert sa.evaluate(bare, ONE_PUSH, env="python").solve_rate > 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"force": True, "settings": TYPO}, "no argument --veiw"),
        ({"resume": True, "settings": TYPO}, "began with --size = 5"),
        ({"resume": True, "maps": "5x5/train"}, "levels have changed"),
        ({"resume": True, "settings": {"env_settings.env_args": WINDOW}}, "levels have changed"),
        ({"resume": True, "settings": {"env_settings.env_args": [*WINDOW, "--size=7"]}}, "not 7"),
        ({"resume": True, "seed": 1}, "seed = 0, not 1"),
        ({"resume": True, "settings": {"training.steps": 100}}, "615 steps already"),
        ({}, "in use"),
    ],
)
def test_a_refusal_leaves_the_run_as_it_was(files, train, options, cause):
    before = contents(files / "ppo")
    with pytest.raises(sa.SokobanError, match=cause):
        train(**options)
    assert contents(files / "ppo") == before


def test_force_replaces_a_run_even_with_one_that_starts_from_it(files, train):
    old_levels = sa.read_levels(next((files / "ppo").glob("run_logs/maps-*.txt")))
    run = train(force=True, maps=ONE_PUSH, initialize_from="ppo", settings={"training.steps": 100})
    assert (run.folder, run.summary["stop_reason"]) == (files / "ppo", "reached 100 steps")
    assert run.provenance.seen_levels(old_levels) == len(old_levels)
    for record in ("configuration.yaml", "run_logs/training_status.json"):
        assert "ppo.new" not in (run.folder / record).read_text()


@pytest.mark.opt_in
def test_a_run_that_fails_at_once_keeps_its_logs_and_frees_its_id(files, train):
    with pytest.raises(sa.SokobanError, match="--veiw") as refusal:
        train(run_id="new", settings=TYPO)
    logs = Path(str(refusal.value).rpartition("The logs are in ")[2].rstrip("."))
    assert "--veiw" in (logs / "Player-0.log").read_text()
    assert logs.parent == files / "new"
    sa.train(files / "q_learning.yaml", run_id="new", results_dir=files)


def test_another_agent_replaces_even_a_killed_run_whole(files):
    (files / "ppo" / "run_logs" / "timers.json").unlink()
    (files / "ppo" / "run_logs" / "notes.txt").write_text("mine")
    run = sa.train(files / "q_learning.yaml", run_id="ppo", results_dir=files, force=True)
    assert [path.name for path in run.folder.glob("*/*")] == ["notes.txt"]


@pytest.mark.opt_in
@pytest.mark.skipif(sys.platform != "linux", reason="limits a file's size")
def test_a_full_disk_is_named_and_leaves_the_checkpoint_whole(files, train, monkeypatch):
    checkpoint, popen = files / "ppo" / "Sokoban" / "checkpoint.pt", subprocess.Popen
    before = checkpoint.read_bytes()

    def start_and_limit(command, **options):
        trainer = popen(command, **options)
        if "start_new_session" in options and hasattr(options["stdout"], "name"):
            while b"Resuming training" not in Path(options["stdout"].name).read_bytes():
                time.sleep(0.01)
            popen(["prlimit", f"--pid={trainer.pid}", f"--fsize={len(before) // 2}"]).wait()
        return trainer

    monkeypatch.setattr(subprocess, "Popen", start_and_limit)
    with pytest.raises(OSError, match=os.strerror(errno.EFBIG)):
        train(resume=True, settings={"behaviors.Sokoban.max_steps": 3000})
    assert checkpoint.read_bytes() == before


@pytest.mark.opt_in
@pytest.mark.skipif(sys.platform != "linux", reason="finds children in /proc")
def test_a_run_that_is_killed_with_its_children_resumes_from_its_own_config(files, player):
    run, endless = (
        files / "killed",
        "--set=behaviors.Sokoban={max_steps: 999999, checkpoint_interval: 300}",
    )
    command = [*COMMAND, "train", files / "ppo.yaml", "--run-id=killed", "--results-dir", files]
    with subprocess.Popen([*command, "--env", player, endless]) as parent:
        while not (run / "run_logs" / "training_status.json").exists():
            assert parent.poll() is None
            time.sleep(0.05)
        trainer = int(Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text())
        parent.send_signal(signal.SIGSTOP)
        os.killpg(trainer, signal.SIGKILL)
        parent.kill()
    resumed = sa.train(run / "configuration.yaml", resume=True, settings=LONGER)
    assert "Resuming training from step" in (run / LOG_FILE).read_text()
    assert resumed.summary["finished"]
