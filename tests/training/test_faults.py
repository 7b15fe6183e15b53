"""Interruptions, crashes and collisions."""

import errno
import json
import os
import random
import signal
import subprocess
import time

import numpy as np
import pytest
import torch

import sokoban_agents as sa
from sokoban_agents.agents.random_play import RandomAgent
from sokoban_agents.envs.mirror import Mirror
from sokoban_agents.errors import PlayerError, SokobanError
from sokoban_agents.runs import folder as run_folder
from sokoban_agents.training import loop
from sokoban_agents.training.train import Interrupted, make_trainer, train_into
from support import COMMAND
from training_support import episodes_of, level_file, trained, trainer_of

OFTEN = {"training.checkpoint_seconds": 0}
CURRICULUM = {"stages": [{"size": 5}, {"size": 6}], "pool": 20, "episodes": 10, "promote_at": 0.1}


class PowerCutError(Exception):
    pass


def outcome(run):
    return (run / "episodes.csv").read_bytes(), (run / "Sokoban.onnx").read_bytes()


def contents(run):
    return {path.name: path.read_bytes() for path in run.iterdir()}


@pytest.fixture
def pauses_often(monkeypatch):
    monkeypatch.setattr(loop, "SECONDS_AT_A_TIME", 0.002)


def past(share, action):
    """A progress callback that acts once `share` of the run is done."""
    return lambda done, _words: action() if done >= share else None


def cut_the_power():
    raise PowerCutError


@pytest.mark.parametrize(
    ("agent", "changes"),
    [
        ("sarsa", {"training": {"schedule": "mastery", "boards": 1}}),
        ("reinforce", {"hyperparameters.baseline": True}),
        ("dqn", {"game": {"symmetry": True, "mask": "deadlock", "reward.distance": 0.1}}),
        ("dqn", {"training": {"schedule": "curriculum", "curriculum": CURRICULUM}}),
    ],
)
@pytest.mark.usefixtures("pauses_often")
def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, agent, changes):
    whole, broken = trained(tmp_path / "whole", agent, changes), tmp_path / "broken"
    with pytest.raises(PowerCutError):
        trained(broken, agent, changes | OFTEN, on_progress=past(0.4, cut_the_power))
    with pytest.raises(PowerCutError):  # this time the log runs on past the checkpoint
        trained(broken, agent, changes, resume=True, on_progress=past(0.7, cut_the_power))
    assert outcome(trained(broken, agent, changes, resume=True)) == outcome(whole)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.usefixtures("pauses_often")
def test_a_request_to_stop_saves_the_model(tmp_path, number):
    before = signal.getsignal(number)
    stop = past(0.3, lambda: signal.raise_signal(number))
    with pytest.raises(Interrupted) as stopped:
        trained(tmp_path, "sarsa", on_progress=stop)
    summary = run_folder.read_summary(tmp_path)
    assert (summary["finished"], stopped.value.exit_status) == (False, 128 + number)
    assert len(episodes_of(tmp_path)) == summary["episodes"] > 0
    assert (tmp_path / "Sokoban.pkl").exists()
    assert signal.getsignal(number) is before


def test_the_command_survives_kill_and_terminate(tmp_path):
    changes = {"training.steps": 20_000, "training.checkpoint_seconds": 0, "env": "python"}
    command = [*COMMAND, "train", "sarsa", "--run-id", "run", "--results-dir", str(tmp_path)]
    command += [f"--set={key}={value}" for key, value in changes.items()]
    checkpoint = tmp_path / "run" / "checkpoint.pkl"

    def stamp():
        return checkpoint.exists() and checkpoint.stat().st_mtime_ns

    for number, more, code in ((signal.SIGKILL, [], -9), (signal.SIGTERM, ["--resume"], 143)):
        before = stamp()
        with subprocess.Popen([*command, *more], stderr=subprocess.PIPE, text=True) as trainer:
            while stamp() == before:
                assert trainer.poll() is None, trainer.stderr.read()
                time.sleep(0.01)
            trainer.send_signal(number)
            message = trainer.communicate()[1]
        assert trainer.returncode == code
    assert "--resume" in message

    config = tmp_path / "run" / "configuration.yaml"
    train_into(make_trainer(config), tmp_path / "run", resume=True)
    train_into(make_trainer(config), tmp_path / "whole")
    assert outcome(tmp_path / "run") == outcome(tmp_path / "whole")


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch):
    run, longer = trained(tmp_path / "run", "sarsa"), {"training.steps": 2000}
    before = (run / "checkpoint.pkl").read_bytes()

    def no_space(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        trained(
            run,
            "sarsa",
            longer,
            resume=True,
            on_progress=past(0, lambda: patch.setattr(os, "fsync", no_space)),
        )
    assert (run / "checkpoint.pkl").read_bytes() == before
    assert not list(run.glob("*.partial"))
    trained(run, "sarsa", longer, resume=True)
    assert outcome(run) == outcome(trained(tmp_path / "whole", "sarsa", longer))


@pytest.mark.usefixtures("pauses_often")
def test_a_player_that_is_killed_is_started_again(tmp_path, player, monkeypatch):
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: started.append(popen(*a, **k)) or started[-1]
    )
    trainer = trainer_of("sarsa", {"env": player})
    summary = train_into(trainer, tmp_path, on_progress=past(0.3, lambda: started[0].kill()))
    assert (summary["finished"], summary["restarts"]) == (True, 1)
    assert [process.poll() is not None for process in started] == [True, True]


def test_restarts_are_bounded_and_the_work_is_saved(tmp_path, monkeypatch):
    step, calls = Mirror.step, iter(range(10**6))

    def dies_from_the_hundredth(self, actions):
        if next(calls) >= 100:
            raise PlayerError("The player crashed.")
        return step(self, actions)

    monkeypatch.setattr(Mirror, "step", dies_from_the_hundredth)
    with pytest.raises(PlayerError, match=r"Gave up after 3 restarts\. The player crashed"):
        trained(tmp_path, "sarsa")
    assert json.loads((tmp_path / "run.json").read_text())["steps"] == 100 * 4


def test_a_run_id_in_use_is_refused_and_untouched(tmp_path):
    before = contents(trained(tmp_path, "sarsa"))
    with pytest.raises(SokobanError, match=r"in use.*--resume.*--force"):
        trained(tmp_path, "q_learning")
    with pytest.raises(SokobanError, match="began with seed = 0, not 1"):
        trained(tmp_path, "sarsa", {"seed": 1}, resume=True)
    with pytest.raises(SokobanError, match="levels have changed"):
        trained(tmp_path, "sarsa", {"maps": "5x5/test"}, resume=True)
    with pytest.raises(SokobanError, match="no player"):
        trained(tmp_path, "sarsa", {"env": "missing"}, force=True)
    with run_folder.locked(tmp_path), pytest.raises(SokobanError, match="Another process"):
        trained(tmp_path, "sarsa", force=True)
    assert contents(tmp_path) == before


def test_force_removes_only_the_runs_own_files(tmp_path):
    trained(tmp_path, "reinforce", {"training.steps": 40})
    mine = level_file(tmp_path)
    trained(tmp_path, "sarsa", {"maps": mine}, force=True)
    assert {"levels.txt", "Sokoban.pkl"} <= contents(tmp_path).keys()
    assert "Sokoban.safetensors" not in contents(tmp_path)
    assert episodes_of(tmp_path)[0]["episode"] == "1"


def test_runs_with_no_id_get_a_folder_each(tmp_path):
    with (
        run_folder.new_run(tmp_path, "dqn") as first,
        run_folder.new_run(tmp_path, "dqn") as second,
    ):
        assert (first.name, second.name) == ("dqn", "dqn-2")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("run_id", ["", ".", "..", "../up", "/top", "a\\b", "two\nlines"])
def test_a_run_id_cannot_lead_out_of_the_results(tmp_path, run_id):
    with pytest.raises(SokobanError, match="cannot be a run id"):
        run_folder.run_path(tmp_path, run_id)


def test_the_seed_and_a_checkpoint_cover_the_global_generators_of_ones_own_agent(tmp_path):
    class Careless(RandomAgent):
        def act(self, observations, masks):
            draws = torch.randint(4, [4]).numpy() + np.random.randint(4, size=4)
            return (draws + random.randrange(4)) % 4

    def run(name, steps, **options):
        values = {"agent": Careless, "env": "python", "game.max_steps": 5, "training.boards": 4}
        where = {"run_id": name, "results_dir": tmp_path}
        return sa.train(values, settings={"training.steps": steps}, **where, **options).folder

    run("broken", 100)
    whole = outcome(run("whole", 200))
    assert outcome(run("broken", 200, resume=True)) == whole != outcome(run("other", 200, seed=1))


def test_a_run_of_0b63901_keeps_its_level_numbers(tmp_path):
    maps = tmp_path / "screens"
    maps.mkdir()
    for number, level in zip((1, 2, 10), sa.read_levels("5x5/train"), strict=False):
        (maps / f"screen.{number}").write_bytes(f"; Café\n{level.board}".encode("latin-1"))
    given, longer = {"maps": str(maps)}, {"training.steps": 2000}
    whole = trained(tmp_path / "whole", "sarsa", given | longer | {"reader": 1})
    config = trained(tmp_path / "old", "sarsa", given | {"reader": 1}) / "configuration.yaml"
    config.write_text(config.read_text().replace("reader: 1\n", ""))
    for steps in (1600, 2000):
        trained(config.parent, "sarsa", given | {"training.steps": steps}, resume=True)
    assert outcome(config.parent) == outcome(whole)
    order = [level.name for level in make_trainer(config).levels]
    assert [name.partition("/")[0] for name in order] == [
        "screen.1",
        "screen.10",
        "screen.2",
    ]


@pytest.mark.parametrize(
    ("config", "flag", "cause"),
    [("imitation", {"env": "editor"}, "no use for env"), ("sarsa", {"device": "gpu"}, "device")],
)
def test_a_flag_that_a_learner_would_pass_over_is_refused(tmp_path, config, flag, cause):
    with pytest.raises(SokobanError, match=cause):
        sa.train(config, results_dir=tmp_path, **flag)
