"""What was stored with a release opens whole."""

import json
import os
import pickle
import re
import shutil

import numpy as np
import pytest

from sokoban_agents.agents.dqn import Dqn, DqnSettings
from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.leaks import seen_levels
from sokoban_agents.evaluation.result import Benchmark, Trial
from sokoban_agents.levels import read_levels
from sokoban_agents.models.loading import load_model
from sokoban_agents.report import curves
from sokoban_agents.report.curves import read_curve
from sokoban_agents.report.from_runs import results_of
from sokoban_agents.runs.run import read_run
from sokoban_agents.studies.config import load_study
from sokoban_agents.studies.plan import plan_study
from support import PACKAGE, command, sokoban

TABLES = ["random", "sarsa", "q_learning", "profit_sharing"]
NETWORKS = ["reinforce", "dqn", "dqn_curriculum", "imitation"]


def run(*arguments):
    result = command(*arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def resume(folder, change="training.steps=400"):
    run("train", folder / "configuration.yaml", "--resume", "--set", change)


def planned(files, assignments=None):
    study, last = load_study(files / "study.yaml", assignments)
    return plan_study(study, files / "study.yaml", files / "study", last).jobs


@pytest.mark.parametrize("name", [*TABLES, *NETWORKS, "ppo"])
def test_each_model_plays_as_it_did(files, name):
    expected = json.loads((files / "traces.json").read_text())[name]
    benchmark, trial = Benchmark(read_levels("5x5/test")), Trial(greedy=True, max_steps=12)
    # An export of random play has a best action, which random play has not.
    for model in [files / name, *[files / name / "Sokoban.onnx"] * (name != "random")]:
        played = benchmark.evaluate(load_model(model), trial)
        assert [level.trace for level in played.levels] == expected


@pytest.mark.parametrize("name", TABLES)
def test_a_table_resumes_to_the_same_episodes_as_in_its_release(files, name):
    resume(files / name)
    expected = (files / f"{name}-400-steps.csv").read_text()
    assert (files / name / "episodes.csv").read_text() == expected


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_resumes(files, name):
    before = (files / name / "episodes.csv").read_text(), (files / name / "Sokoban.pt").read_bytes()
    resume(files / name)
    assert read_run(files / name).steps >= 400
    assert (files / name / "episodes.csv").read_text().startswith(before[0])
    assert (files / name / "Sokoban.pt").read_bytes() != before[1]


def test_runs_and_a_study_are_reported_on(files):
    folders = [files / name for name in ("sarsa", "ppo", "study")]
    rows = results_of(folders, env="python").rows
    assert [row.learner for row in rows] == ["sarsa", "ppo", "q_learning", "dqn", "ppo"]
    assert all(row.scores and row.runs[0].finished for row in rows)
    assert all(read_curve(row.runs[0].folder).has("reward") for row in rows)
    assert seen_levels(files / "sarsa", read_levels("5x5/test")) == 10


def test_a_study_stays_finished(files):
    before = sorted((files / "study" / "runs").iterdir())
    printed = run("study", files / "study.yaml", "--results-dir", files)
    assert "3 runs, skipping 3 already finished" in printed
    assert sorted((files / "study" / "runs").iterdir()) == before
    assert "Released" in (files / "study" / "report.html").read_text()


def test_a_study_stays_finished_when_an_agent_gains_a_key(files, monkeypatch):
    class Later(DqnSettings):
        noisy: bool = False

    monkeypatch.setattr(Dqn, "Hyperparameters", Later)
    assert all(job.is_done() for job in planned(files))
    for key, value in [("hyperparameters.noisy", True), ("maps", "5x5/train")]:
        jobs = planned(files, {f"agents.DQN.{key}": value})
        assert [job.name for job in jobs if not job.is_done()] == ["DQN, seed 0"]


def test_checkpoints_and_logs_outlive_a_new_reward_term_and_field(files, tmp_path):
    later = shutil.copytree(PACKAGE, tmp_path / "python" / PACKAGE.name)
    (tmp_path / "maps").symlink_to(PACKAGE.parents[1] / "maps")
    for file, old, new in [
        ("game/settings.py", "    step: Weight", "    bonus: Weight = 0.0\n    step: Weight"),
        ("game/episodes.py", "_STEP, _BLOCKED, _PUSH,", "_BONUS, _STEP, _BLOCKED, _PUSH,"),
        ("game/state.py", '("generator", "u8"),', '("age", "i8"), ("generator", "u8"),'),
    ]:
        assert old in (later / file).read_text()
        (later / file).write_text((later / file).read_text().replace(old, new, 1))
    resume(files / "q_learning", "training.steps=300")  # so that it has today's version

    environment = os.environ | {"PYTHONPATH": str(later.parent), "NUMBA_OPT": "0"}
    for name in ("sarsa", "q_learning"):
        config = files / name / "configuration.yaml"
        result = sokoban("train", config, "--resume", "--set=training.steps=400", env=environment)
        assert result.returncode == 0, result.stderr
        expected = (files / f"{name}-400-steps.csv").read_text()
        assert (files / name / "episodes.csv").read_text() == expected


def test_an_older_log_is_read_after_a_reward_term_is_added(files, monkeypatch):
    monkeypatch.setattr(curves, "_TERMS", [*curves._TERMS, "reward_bonus"])
    curve = read_curve(files / "sarsa")
    assert (curve.term("bonus"), curve.term("blocked") < 0) == (None, True)


def test_a_bare_stock_model_says_which_view_it_assumes_and_an_export_carries_its_own(files, caplog):
    bare = shutil.copy(files / "ppo" / "Sokoban.onnx", files / "bare.onnx")
    assert load_model(bare).view.kind == "board"
    assert re.search("Assuming a 5x5 board view.*--view window", caplog.text)
    caplog.clear()
    run("export", files / "ppo", "--output", files / "copy.onnx")
    run("export", files / "ppo")
    for policy in (load_model(bare, "window"), load_model(files / "copy.onnx")):
        assert str(policy.view) == "5x5 window view with 4 actions"
    assert not caplog.text
    assert seen_levels(files / "ppo", read_levels("5x5/test")) == 10  # though it has moved


def test_a_refused_export_writes_neither_file(files):
    with pytest.raises(SokobanError, match="cannot name a model"):
        run("export", files / "sarsa", "-o", files / "new.onnx", "--to-unity", "--name", "a/b")
    assert not (files / "new.onnx").exists()


@pytest.mark.parametrize("name", ["sarsa", "sarsa/Sokoban.onnx", "dqn", "imitation", "ppo"])
def test_a_pickled_model_acts_alike_on_a_batch_and_refuses_a_lone_board(files, name):
    model = load_model(files / name)
    planes = np.random.default_rng(0).integers(2, size=(8, *model.view.shape), dtype=np.uint8)
    masks, rng = np.ones((8, model.view.actions), bool), np.random.default_rng(0)
    twin = pickle.loads(pickle.dumps(model))
    expected = model.act(planes, masks, rng, greedy=True)
    assert (twin.act(planes.astype(np.float32), masks, rng, greedy=True) == expected).all()
    with pytest.raises(SokobanError, match="takes a batch"):
        model.act(planes[0], masks[0], rng)
