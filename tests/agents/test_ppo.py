import csv
import errno
import re
import shutil
import subprocess
import sys
import time

import pytest

import sokoban_agents as sa
from custom_games import custom_player
from sokoban_agents.agents.ppo import launcher
from sokoban_agents.config import overridden, read_yaml
from sokoban_agents.levels import read_levels, room_key
from sokoban_agents.runs.torch_files import read_torch_file
from sokoban_agents.training.train import make_trainer
from support import COMMAND, ROOT, command, listens_on_loopback_only


def config(name="ppo", **changes):
    return overridden(read_yaml(ROOT / "configs" / f"{name}.yaml"), changes)


def sampler(kind, **parameters):
    return {"sampler_type": kind, "sampler_parameters": parameters}


def lessons(first, last, behavior="Sokoban"):
    criteria = {"measure": "progress", "behavior": behavior, "threshold": 0.5}
    easy = {"name": "easy", "value": first, "completion_criteria": criteria}
    return {"curriculum": [easy, {"name": "hard", "value": last}]}


@pytest.mark.opt_in
def test_it_follows_a_curriculum_under_our_own_keys(player, tmp_path, caplog):
    brief = config("ppo_curriculum", **{"behaviors.Sokoban.summary_freq": 1000})
    first_lesson = brief["environment_parameters"]["tier"]["curriculum"][0]
    first_lesson["completion_criteria"] |= {"min_lesson_length": 10, "threshold": -5}
    settings = {"training.steps": 5000, "game.size": 7, "game.reward.blocked": -0.5}

    with caplog.at_level("INFO", "sokoban_agents"):
        run = sa.train(brief, run_id="à l'essai", results_dir=tmp_path, seed=3, settings=settings)

    assert "'tier' is in lesson 'OneBox'" in caplog.text
    assert str(sa.load_model(run).view) == "7x7 window view with 4 actions"
    assert (run.seed, run.game, run.settings.reward.blocked) == (3, "classic", -0.5)
    assert run.summary["stop_reason"] == "reached 5,000 steps"
    assert 0 < max(run.events.curves["Sokoban/Solve Rate"].values()) < 1
    assert min(run.events.curves["Reward/blocked"].values()) < -0.5
    assert run.provenance.seen_levels(read_levels("tiers/3")) == 500


TINY = {
    "default_settings": {
        "trainer_type": "ppo",
        "hyperparameters": {"batch_size": 32, "buffer_size": 128},
        "network_settings": {"hidden_units": 8, "num_layers": 1},
        "time_horizon": 8,
        "max_steps": 1200,
    },
    "env_settings": {"env_args": ["--boards", "8", "--view", "window", "--size", "5"]},
}


def weights(run):
    policy = read_torch_file(run.folder / "Sokoban/checkpoint.pt")["Policy"]
    return {key: value.tolist() for key, value in policy.items()}


@pytest.fixture(scope="module")
def stopped(player, tmp_path_factory):
    """A validated run that its callback stopped, and what the callback was told."""
    calls, results = [], tmp_path_factory.mktemp("results")
    settings = {"training.validation": {"maps": 0.25, "every": 300, "max_steps": 10}}

    def callback(steps, episodes, validation):
        calls.append((steps, validation))
        return steps < 600

    return sa.train(TINY, results_dir=results, settings=settings, callback=callback), calls


def test_a_validated_run_stops_for_its_callback(stopped):
    first, calls = stopped
    assert 600 <= calls[-1][0] == first.summary["steps"] < 700
    assert calls[0][1] is None
    assert 0 <= calls[-1][1] <= 1
    assert first.summary["finished"]


@pytest.mark.opt_in
def test_a_validated_run_resumes(stopped):
    first, levels = stopped[0], read_levels("5x5/train")
    run = sa.train(first.folder / "configuration.yaml", resume=True)
    with (run.folder / "validation.csv").open() as file:
        curve = {int(row["steps"]): float(row["solve_rate"]) for row in csv.DictReader(file)}
    assert [steps // 300 for steps in curve] == [1, 2, 3, 4]
    assert curve[run.summary["best_steps"]] == max(curve.values())
    provenance = sa.load_model(run).metadata.provenance
    assert (len(provenance.room_ids()), provenance.seen_levels(levels)) == (18, 100)


@pytest.mark.opt_in
def test_validation_leaves_the_training_as_it_was(player, tmp_path):
    validation = {"training.validation": {"maps": "5x5/test", "every": 300, "max_steps": 10}}
    plain, validated = (sa.train(TINY, results_dir=tmp_path, settings=s) for s in ({}, validation))
    assert weights(plain) == weights(validated)


def test_it_trains_in_a_custom_game_and_resumes_in_no_other(tmp_path):
    ice, levels = custom_player("ice"), "#######\n#@$~~.#\n#######"
    settings = {"training.steps": 300, "game.reward.blocked": -0.5}
    where = {"run_id": "à l'essai", "results_dir": tmp_path}
    run = sa.train(TINY, maps=levels, env=ice, seed=3, settings=settings, **where)
    assert (run.seed, run.settings.reward.blocked) == (3, -0.5)
    assert run.summary["stop_reason"] == "reached 300 steps"
    model = sa.load_model(shutil.copy(run.model, tmp_path / "copy.onnx"))
    assert model.view.planes == 5
    assert run.game == run.summary["game"] == model.metadata.game != "classic"
    result = sa.evaluate(model, levels, env=ice, episodes=4)
    assert (result.solve_rate, result.seen_levels) == (1, 1)
    assert command("export", run.folder, "-o", tmp_path / "out.onnx").exit_code == 0
    with pytest.raises(sa.SokobanError, match=f"trained in the game {run.game}"):
        sa.train(run.folder / "configuration.yaml", resume=True, env=custom_player("slide"))


@pytest.mark.skipif(sys.platform == "win32", reason="lists processes with ps")
def test_killing_the_command_saves_the_run_and_leaves_no_player(player, tmp_path):
    def survivors():
        commands = subprocess.check_output(
            ["ps", "-Aww", "-o", "args="], text=True, errors="replace"
        )
        return [line for line in commands.splitlines() if str(tmp_path) in line]

    words = [*COMMAND, "train", "ppo", "--set", "behaviors.Sokoban.summary_freq=200"]
    with subprocess.Popen(words, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as train:
        assert any("Step: " in line for line in train.stderr)
        [port] = set(re.findall(r"--mlagents-port (\d+)", " ".join(survivors())))
        assert sys.platform != "linux" or listens_on_loopback_only(int(port))
        train.kill()
    deadline = time.monotonic() + 120
    while survivors() or not (tmp_path / "results" / "ppo" / "Sokoban.onnx").exists():
        assert time.monotonic() < deadline
        time.sleep(0.2)
    assert sa.load_model(tmp_path / "results" / "ppo").view.kind == "window"


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ({}, {"env": "python"}, "cannot train in the mirror"),
        ({}, {"env": "editor"}, "ppo_editor"),
        ({}, {"env": "nowhere"}, "no player at 'nowhere'"),
        ({}, {"maps": "5x5/trian"}, "no level file"),
        ({}, {"resume": True}, "no run"),
        ({}, {"seed": "one"}, "seed"),
        ({"env_settings.env_args": "--boards 4"}, {}, "should be a list"),
        ({"training.steps": 0}, {}, "from 1, not 0"),
        ({"training.boards": 4}, {}, "training.boards"),
        ({"hyperparameters.alpha": 0.1}, {}, "hyperparameters.alpha"),
        ({"checkpoint_settings.run_id": "other"}, {}, "checkpoint_settings.run_id"),
        ({"behaviors.sokoban.max_steps": 9}, {}, "behaviors.sokoban would have no effect"),
        ({}, {"initialize_from": ROOT / "tests/released/767ffdd/dqn"}, "cannot start from"),
        ({"game.max_steps": 0}, {}, "game.max_steps"),
        ({"game.view": "board"}, {"maps": "7x7/test"}, "board view is 5x5"),
        ({"behaviors.Sokoban.hyperparameters.bta": 1}, {}, "option bta"),
        ({"behaviors.Sokoban.hyperparameters.buffer_size": 64}, {}, "holds no batch of 512"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(player, tmp_path, changes, options, cause):
    with pytest.raises(sa.SokobanError, match=cause):
        sa.train("ppo", run_id="run", results_dir=tmp_path, settings=changes, **options)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("max_step", 5, "Did you mean 'max_steps'"),
        ("max_steps", 0, "from 1 to 16,777,216, not 0"),
        ("max_steps", 2.5, "whole number"),
        ("max_steps", "30", "max_steps takes numbers, not '30'. Write it without quotes"),
        ("mask", "deadlock", "Write 2 for that mask"),
        ("max_steps", lessons(30, 0), "not 0"),
        ("max_steps", lessons(30, 40, "3DBall"), "3DBall"),
        ("max_steps", lessons(30, sampler("uniform", max_value=9)), "draws from 0 to 9"),
        ("max_steps", sampler("gaussian", mean=10, st_dev=5), "draws from -10 to 30"),
        ("max_steps", sampler("multirangeuniform", intervals=[[5, 9], [-2, 3]]), "-2 to 3"),
        ("max_steps", sampler("constant"), "not 0"),
        ("max_steps", {"curriculum": []}, "not a number, a sampler or a curriculum"),
        ("mask", 3, "from 0 to 2"),
        ("symmetry", 0.5, "from 0 to 1"),
        ("tier", 1, "Each --maps argument is one tier"),
        ("tier", sampler("uniform", max_value=2), "from 0 to 0"),
        ("reward_step", float("nan"), "takes numbers"),
        ("reward_step", 1e9, "to 1,000,000"),
    ],
)
def test_a_parameter_that_the_game_cannot_honour_is_refused(name, value, cause):
    with pytest.raises(sa.SokobanError, match=cause):
        make_trainer("ppo", {f"environment_parameters.{name}": value})


def test_samplers_in_range_and_a_users_own_parameters_are_taken():
    parameters = {
        "tier": sampler("uniform", min_value=0, max_value=5),
        "max_steps": sampler("gaussian", mean=50, st_dev=5),
        "reward_step": lessons(-1, 0),
        "wind": -3.5,
    }
    values = config("ppo_curriculum")
    values["environment_parameters"] = parameters
    games = dict(make_trainer(values).variants())
    assert [*games] == ["reward_step -1", "reward_step 0"]
    assert (games["reward_step -1"].reward.step, games["reward_step 0"].max_steps) == (-1, 50)


def test_a_config_that_is_meant_for_mlagents_is_known_as_one():
    assert make_trainer({"environment_parameters": {"max_steps": 30}}).agent == "ppo"
    with pytest.raises(sa.SokobanError, match="Did you mean 'behaviors'"):
        make_trainer({"behaviours": {"Sokoban": {"max_steps": 500}}})
    with pytest.raises(sa.SokobanError, match="upgrade_config"):
        make_trainer({"default": {"trainer": "ppo"}})


def test_only_a_null_env_path_means_the_editor():
    assert make_trainer("ppo_editor").env == "editor"
    assert make_trainer({"default_settings": {"max_steps": 500}}).env is None
    assert make_trainer("ppo", {"maps": "5x5/test"}).maps == ["5x5/test"]


@pytest.mark.parametrize(
    ("status", "cause"),
    [(3221225477, "crashed with status 0xC0000005"), (-11, "signal 11"), (139, "status 139")],
)
def test_a_crash_is_not_taken_for_an_error_number(tmp_path, status, cause):
    error = launcher.failure(status, "", tmp_path)
    assert isinstance(error, sa.SokobanError)
    assert cause in str(error)
    assert launcher.failure(101, "", tmp_path).errno == errno.ENOSPC


def test_the_cpu_device_hides_every_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    visible = [
        launcher.environment_for({"torch_settings": {"device": device}})["CUDA_VISIBLE_DEVICES"]
        for device in ("cpu", None)
    ]
    assert visible in (["", "0"], ["-1", "0"])


def test_no_training_level_has_a_room_that_agents_are_measured_on():
    trained = {room_key(level) for name in ("tiers", "ppo") for level in read_levels(name)}
    measured = [
        "5x5/unseen",
        *(f"{size}/{use}" for size in ("7x7", "mixed") for use in ("test", "valid")),
    ]
    assert not trained & {room_key(level) for name in measured for level in read_levels(name)}


def test_the_editors_config_learns_as_the_players_does():
    for key in ("behaviors", "environment_parameters"):
        assert config("ppo_editor")[key] == config("ppo")[key]
