"""What was stored with a release opens whole."""

import json
import os
import pickle
import shutil

import numpy as np
import pytest
import yaml

import sokoban_agents as sa
from sokoban_agents.errors import SokobanError
from sokoban_agents.models.loading import load_model
from sokoban_agents.runs.run import Run
from sokoban_agents.training.train import make_trainer
from support import PACKAGE, ROOT, command, sokoban

TABLES = ["random", "sarsa", "q_learning", "profit_sharing"]
NETWORKS = ["reinforce", "dqn", "dqn_curriculum", "imitation", "push_q"]
OWN = ["monte_carlo", "own_levels"]


def run(*arguments):
    result = command(*arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def resume(folder, change="training.steps=400"):
    run("train", folder / "configuration.yaml", "--resume", "--set", change)


@pytest.fixture
def folder(files, name):
    if not (files / name).exists():
        pytest.skip("This learner came with a later release.")
    return files / name


@pytest.mark.parametrize("name", [*TABLES, *NETWORKS, *OWN, "ppo"])
def test_each_model_plays_as_it_did(files, folder, name):
    expected = json.loads((files / "traces.json").read_text())[name]
    terms = {"env": "python", "greedy": True, "max_steps": 12, "solver_seconds": 0}
    # An export of random play has a best action, which random play has not.
    for model in [folder, *[folder / "Sokoban.onnx"] * (name != "random")]:
        traces = [level.trace for level in sa.evaluate(model, "5x5/test", **terms).levels]
        assert traces == expected


@pytest.mark.parametrize("name", TABLES)
def test_a_table_resumes_to_the_same_episodes_as_in_its_release(files, name):
    resume(files / name)
    expected = (files / f"{name}-400-steps.csv").read_text()
    assert (files / name / "episodes.csv").read_text() == expected


@pytest.mark.parametrize("name", [*NETWORKS, *OWN, "td_guide"])
def test_any_other_learner_resumes(folder, monkeypatch):
    monkeypatch.chdir(ROOT)  # where the example agent is found
    episodes, model = (folder / "episodes.csv").read_text(), Run(folder).model.read_bytes()
    rooms = Run(folder).provenance.room_ids()
    resume(folder)
    resumed = Run(folder)
    assert resumed.summary["steps"] >= 400
    assert (folder / "episodes.csv").read_text().startswith(episodes)
    assert resumed.model.read_bytes() != model
    assert not (folder / "Sokoban.pt").exists()
    provenance = load_model(folder).metadata.provenance
    assert provenance.complete
    assert set(provenance.room_ids()) >= set(rooms) > set()


@pytest.mark.parametrize("name", ["monte_carlo", "own_levels", "td_guide"])
def test_a_runs_own_config_trains_what_it_did_in_its_release(folder, monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    again = sa.train(folder / "configuration.yaml", results_dir=tmp_path)
    assert (again.folder / "episodes.csv").read_text() == (folder / "episodes.csv").read_text()
    for key in ("steps", "episodes"):
        assert again.summary[key] == Run(folder).summary[key]


@pytest.mark.parametrize("name", ["td_guide"])
def test_a_guide_still_guides_the_solver(folder):
    assert sa.solve("thesis/one_box", "none", model=folder)[0].status == "solved"


@pytest.mark.parametrize("name", ["dqn_curriculum"])
def test_a_recorded_range_of_sizes_is_still_a_range(folder):
    config = folder / "configuration.yaml"
    values = yaml.safe_load(config.read_text())
    values["training"]["curriculum"]["stages"][1]["size"] = [5, 7]
    config.write_text(yaml.safe_dump(values))
    assert make_trainer(config).config.training.curriculum.stages[1].size == ((5, 7), None)


@pytest.mark.opt_in
def test_checkpoints_and_logs_outlive_a_new_reward_term_and_field(files, tmp_path):
    later = shutil.copytree(PACKAGE, tmp_path / "python" / PACKAGE.name)
    (tmp_path / "maps").symlink_to(PACKAGE.parents[1] / "maps")
    for file, old, new in [
        ("game/settings.py", "    step: Weight", "    bonus: Weight = 0.0\n    step: Weight"),
        ("game/episodes.py", "_STEP, _BLOCKED, _PUSH,", "_BONUS, _STEP, _BLOCKED, _PUSH,"),
        ("game/episodes.py", '("generator", "u8"),', '("age", "i8"), ("generator", "u8"),'),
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
