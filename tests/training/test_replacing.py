"""Which run a command means, and what --force and --resume may do to it."""

import shutil
import signal
from pathlib import Path

import pytest

import sokoban_agents as sa
from sokoban_agents.runs import folder as run_folder
from sokoban_agents.training.loop import AgentTrainer
from sokoban_agents.training.train import Interrupted, make_trainer
from training_support import ONE_PUSH

CONFIG = "agent: q_learning\nenv: python\nmaps: 5x5/test\ntraining: {boards: 4, steps: 400}\n"


@pytest.fixture(autouse=True)
def _with_a_config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("q.yaml").write_text(CONFIG)


def contents(folder):
    files = (path for path in Path(folder).rglob("[!.]*") if path.is_file())
    return {str(path): path.read_bytes() for path in files}


def seeds():
    return {run.name: run_folder.read_summary(run)["seed"] for run in Path("results").iterdir()}


def ctrl_c(steps, *_):
    if steps == 200:
        signal.raise_signal(signal.SIGINT)


def test_force_replaces_the_run_that_the_same_command_made():
    sa.train("q.yaml")
    sa.train("q.yaml", seed=5)
    first = contents("results/q")
    run = sa.train("q.yaml", seed=5, force=True, settings={"training.steps": 800})
    assert (run.folder.name, run.summary["steps"], seeds()) == ("q-2", 800, {"q": 0, "q-2": 5})
    assert contents("results/q") == first


@pytest.mark.parametrize("name", ["configuration.yaml", "Sokoban.pkl", "summary.json"])
def test_force_spares_a_folder_that_is_not_a_run(name):
    Path("results/paper").mkdir(parents=True)
    Path("results/paper", name).write_text("mine")
    with pytest.raises(sa.SokobanError, match="replaces only a run"):
        sa.train("q.yaml", run_id="paper", force=True)
    assert [path.read_text() for path in Path("results/paper").iterdir()] == ["mine"]


def test_force_refuses_to_guess():
    sa.train("q.yaml")
    sa.train("q.yaml")
    Path("other").mkdir()
    shutil.copy("q.yaml", "other")
    before = contents("results")
    for config, flags in [("q.yaml", {}), ("q.yaml", {"seed": 1}), ("other/q.yaml", {})]:
        with pytest.raises(sa.SokobanError, match="Add --run-id with one of: q, q-2"):
            sa.train(config, force=True, **flags)
    assert contents("results") == before


def test_a_runs_own_config_names_its_run_and_a_users_file_of_that_name_does_not():
    sa.train("q.yaml", maps=ONE_PUSH, run_id="A")
    Path("results/A/notes.md").write_text("mine")
    sa.train("results/A/configuration.yaml", force=True, seed=3)
    sa.train("results/A/configuration.yaml", seed=4)
    assert sa.train("results/A/configuration.yaml", resume=True).summary["levels"] == 1
    assert Path("results/A/notes.md").read_text() == "mine"
    shutil.copy("q.yaml", "configuration.yaml")
    sa.train("configuration.yaml", force=True)
    assert Path("configuration.yaml").read_text() == CONFIG
    assert seeds() == {"A": 3, "A-2": 4, "configuration": 0}


@pytest.mark.parametrize("config", ["q.yaml", "results/q.new/configuration.yaml"])
def test_an_interrupted_replacement_leaves_both_runs_and_takes_over_once_it_is_finished(config):
    old = contents(sa.train("q.yaml").folder)
    with pytest.raises(Interrupted, match=r"q\.new/configuration\.yaml"):
        sa.train("q.yaml", run_id="q", seed=1, force=True, callback=ctrl_c)
    assert contents("results/q") == old
    assert run_folder.read_summary(Path("results/q.new"))["steps"] == 200
    run = sa.train(config, seed=1, resume=True, run_id="q" if config == "q.yaml" else None)
    assert (run.folder.name, seeds()) == ("q", {"q": 1})
    assert run.model.read_bytes() == sa.train("q.yaml", seed=1).model.read_bytes()


def test_a_replacement_spares_a_run_that_has_taken_the_name_since():
    sa.train("q.yaml")
    with pytest.raises(Interrupted):
        sa.train("q.yaml", run_id="q", seed=1, force=True, callback=ctrl_c)
    shutil.rmtree("results/q")
    sa.train("q.yaml", seed=2)
    sa.train("results/q.new/configuration.yaml", resume=True)
    assert seeds() == {"q": 2, "q.new": 1}


def test_a_crash_in_the_replacement_leaves_the_old_run_and_nothing_else(monkeypatch):
    sa.train("q.yaml")
    before = contents("results")
    monkeypatch.setattr(AgentTrainer, "work", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        sa.train("q.yaml", force=True)
    assert (contents("results"), seeds()) == (before, {"q": 0})


def test_a_crash_while_the_new_run_is_put_in_place_loses_nothing(monkeypatch):
    sa.train("q.yaml")
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfileobj", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            sa.train("q.yaml", run_id="q", seed=1, force=True)
    sa.train("results/q.new/configuration.yaml", resume=True)
    assert seeds() == {"q": 1}


@pytest.mark.parametrize("has_summary", [True, False])
@pytest.mark.parametrize("budget", [{"training.steps": 100}, {"training.episodes": 1}])
def test_a_budget_below_what_was_done_is_refused_and_changes_nothing(budget, has_summary):
    sa.train("q.yaml", settings={"training.steps": 401})
    assert sa.train("results/q/configuration.yaml", resume=True).summary["steps"] == 404
    if not has_summary:
        Path("results/q/run.json").unlink()
    before = contents("results")
    with pytest.raises(sa.SokobanError, match="cannot be resumed with a budget"):
        sa.train("results/q/configuration.yaml", resume=True, settings=budget)
    assert contents("results") == before


@pytest.mark.parametrize(
    ("config", "changes", "unused"),
    [
        (
            "imitation",
            {"training.boards": 8, "game.mask": "deadlock"},
            "game.mask, training.boards",
        ),
        ("solver_guide", {"training.validation.maps": "5x5/test"}, "training.validation"),
        ("boxoban", {"training.plateau": {}}, "training.plateau"),
        ("boxoban", {"maps": "5x5/test", "hyperparameters.generated.size": 7}, "hyper"),
        ("q.yaml", {"training.wins_in_a_row": 3}, "training.wins_in_a_row"),
        ("q.yaml", {"training.curriculum.stages": [{"size": 5}]}, "training.curriculum"),
        ("q.yaml", {"threads": 2}, "threads"),
        ("reinforce", {"hyperparameters.network.layers": 2}, "hyperparameters.network.layers"),
        ("dqn", {"hyperparameters.symmetries": False}, "hyperparameters.symmetries"),
    ],
)
def test_a_key_that_the_learner_would_pass_over_is_refused(config, changes, unused):
    with pytest.raises(sa.SokobanError, match=f"has no use for {unused}"):
        sa.train(config, settings=changes)
    assert not Path("results").exists()


def test_a_flag_may_leave_a_files_own_keys_idle():
    changes = {"training.schedule": "random", "maps": "5x5/test"}
    assert make_trainer("dqn_7x7", changes).unused_keys() == []
    assert make_trainer("boxoban", {"maps": "5x5/test"}).unused_keys() == []
    assert make_trainer("dqn", {"hyperparameters.network.kind": "mlp"}).unused_keys() == []


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"hyperparameters.replay_size": 100}, "Raise it to 128"),
        ({"game.size": 255, "hyperparameters.batch_size": 2**16}, "not enough memory: DQN needs"),
    ],
)
def test_what_dqn_cannot_hold_is_refused_before_it_starts(changes, cause):
    with pytest.raises(sa.SokobanError, match=cause):
        sa.train("dqn", env="python", device="cpu", settings=changes)


def test_pytorch_running_out_of_memory_is_one_line(monkeypatch):
    import torch

    monkeypatch.setattr(AgentTrainer, "work", lambda _: torch.empty(2**55))
    with pytest.raises(sa.SokobanError, match=r"not enough memory.*game\.view=window"):
        sa.train("q.yaml")


def test_a_curriculum_takes_rows_by_columns_and_refuses_a_pair():
    def train(size, steps=100, **flags):
        curriculum = {"stages": [{"size": size}], "pool": 5}
        training = {"schedule": "curriculum", "curriculum": curriculum, "steps": steps}
        return sa.train({"agent": "sarsa", "env": "python", "training": training}, **flags)

    assert sa.load_model(train("7x9")).view.shape == (4, 7, 9)
    assert train("7x9", 200, resume=True).summary["steps"] == 200
    with pytest.raises(sa.SokobanError, match='"6x8" for rows by columns'):
        train([6, 8])
