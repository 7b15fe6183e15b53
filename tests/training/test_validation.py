"""The validation curve, the callback, and starting from another run."""

import csv
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import sokoban_agents as sa
from sokoban_agents.config import overridden
from sokoban_agents.training import validation
from sokoban_agents.training.train import Interrupted
from training_support import ROUND_THE_BOX, SMALL_DQN

VALIDATION = {"training.validation": {"maps": "5x5/unseen", "every": 400, "max_steps": 30}}
PUSHES = {"hyperparameters": {"channels": 8, "layers": 2}, "game": None, "training.boards": 1}
SMALL = {
    "dqn": SMALL_DQN,
    "random": {"training.boards": 1},
    "profit_sharing": {"training": {"boards": 1, "steps": None, "episodes": 90}},
    "imitation": PUSHES | {"hyperparameters.generated.share": 0},
    "push_q": PUSHES | {"training.boards": 8, "hyperparameters.round_length": 25},
    "td_guide": {"game": None, "training": {"boards": 1, "steps": 100}},
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def train(agent="q_learning", settings=None, **flags):
    config = {"agent": agent, "env": "python", "maps": "5x5/test", "game": {"max_steps": 20}}
    config |= {"training": {"boards": 4, "steps": 1200}}
    return sa.train(config, settings=overridden(SMALL.get(agent, {}), settings or {}), **flags)


def curve_of(run):
    with (run.folder / "validation.csv").open() as file:
        return {int(row["steps"]): float(row["solve_rate"]) for row in csv.DictReader(file)}


def scores_of(model):
    return sa.load_model(model).scores(sa.make_vec(20, "5x5/test").reset(seed=0)[0])


@pytest.mark.parametrize(
    "agent", ["sarsa", "random", "profit_sharing", "dqn", "push_q", "imitation"]
)
def test_validation_changes_nothing_that_is_learned(agent, monkeypatch):
    plain, rates = train(agent), iter(np.linspace(0, 1, 9).tolist())
    measure = validation.solve_rate
    monkeypatch.setattr(validation, "solve_rate", lambda *given: 0 * measure(*given) + next(rates))
    validated = train(agent, VALIDATION, callback=lambda *_: None)
    assert len(curve_of(validated)) >= 3
    assert validated.summary["best_steps"] == plain.summary["steps"]
    np.testing.assert_array_equal(scores_of(validated), scores_of(plain))
    assert len({(run.folder / "episodes.csv").read_text() for run in (plain, validated)}) == 1


def test_the_curve_is_what_evaluate_gives_and_its_rooms_never_pass_for_unseen():
    run = train("dqn", VALIDATION)
    curve = curve_of(run)
    assert list(curve) == [400, 800, 1200]
    events = EventAccumulator(str(run.folder)).Reload().Scalars(validation.TAG)
    assert {event.step: event.value for event in events} == pytest.approx(curve)
    copy = shutil.copy(run.model, "copy.safetensors")
    result = sa.evaluate(copy, "5x5/unseen", env="python", max_steps=30, solver_seconds=0)
    assert result.solve_rate == pytest.approx(max(curve.values()))
    assert result.seen_levels == len(result.levels)


def test_the_best_model_is_kept_and_the_curve_survives_a_resume(monkeypatch):
    def ctrl_c(steps, *_):
        if steps == 900:
            signal.raise_signal(signal.SIGINT)

    rates = iter([0.2, 0.9, 0.5])
    monkeypatch.setattr(validation, "solve_rate", lambda *_: next(rates))
    with pytest.raises(Interrupted):
        train(settings=VALIDATION, callback=ctrl_c)
    config = "results/q_learning/configuration.yaml"
    with pytest.raises(sa.SokobanError, match="validation levels or their step limit have changed"):
        sa.train(config, resume=True, settings={"training.validation.maps": "5x5/train"})
    with pytest.raises(sa.SokobanError, match=r"began with training\.validation"):
        train(resume=True)
    run = sa.train(config, resume=True)
    assert curve_of(run) == {400: 0.2, 800: 0.9, 1200: 0.5}
    assert (run.summary["best_steps"], run.summary["steps"]) == (800, 1200)
    shorter = train(settings={"training.steps": 800})
    assert sa.load_model(run).table == sa.load_model(shorter).table
    assert (
        sorted(path.name for path in train(run_id="q_learning", force=True).folder.glob("[bv]*"))
        == []
    )


def test_a_share_of_the_rooms_is_held_out_of_training():
    run = train(settings={"training.validation.maps": 0.2}, maps="5x5/train")
    provenance, levels = sa.load_model(run).metadata.provenance, sa.read_levels("5x5/train")
    trained_on = provenance.model_copy(update={"chosen_on": ""}).seen_levels(levels)
    chosen_on = provenance.model_copy(update={"rooms": ""}).known_seen_levels(levels)
    assert trained_on == run.summary["levels"] == len(levels) - chosen_on
    assert 60 < trained_on < 95


@pytest.mark.parametrize(
    ("maps", "cause"),
    [
        (1, "share of the training rooms"),
        (0.001, "cannot hold out"),
        ("7x7/valid", "is fixed"),
        (["5x5/test"], "one level file"),
    ],
)
def test_validation_that_cannot_be_done_is_refused_before_training(maps, cause):
    with pytest.raises(sa.SokobanError, match=cause):
        train(settings={"training.validation.maps": maps})
    assert not Path("results").exists()


def test_a_callback_hears_the_validation_and_false_ends_the_run():
    calls = []

    def until_validated(steps, episodes, rate):
        calls.append((steps, episodes, rate))
        return rate is None

    run = train(settings=VALIDATION, callback=until_validated)
    assert calls[0][::2] == (12, None)
    assert calls[-1] == (400, run.summary["episodes"], curve_of(run)[400])
    assert (run.summary["finished"], run.summary["steps"]) == (True, 400)
    with pytest.raises(sa.SokobanError, match="function of"):
        train(callback=lambda steps: True)


def test_an_error_in_the_callback_saves_the_run_first():
    with pytest.raises(ZeroDivisionError):
        train(callback=lambda steps, *_: 1 / (steps - 600))
    assert sa.train("results/q_learning/configuration.yaml", resume=True).summary["steps"] == 1200


def test_a_new_budget_says_when_it_changes_the_learning_rate():
    for agent, warns in [("dqn", True), ("sarsa", False)]:
        train(agent, {"training.steps": 200})
        notes = train(agent, {"training.steps": 300}, resume=True).notes
        assert any("learning rate" in note for note in notes) == warns


@pytest.mark.parametrize(
    "agent", ["sarsa", "profit_sharing", "reinforce", "dqn", "push_q", "imitation"]
)
def test_a_run_starts_from_anothers_weights_and_inherits_its_rooms(agent):
    first, other = train(agent, run_id="first"), sa.read_levels(ROUND_THE_BOX)
    brief = {"training": {"steps": 4, "episodes": None}}
    if agent in ("push_q", "imitation"):
        brief["hyperparameters.learning_rate"] = 1e-12
    second = train(agent, brief, maps=other, seed=1, initialize_from="first", run_id="second")
    ours, theirs = (sa.load_model(run) for run in (second, first))
    if agent in ("push_q", "imitation"):
        torch.testing.assert_close(ours.network.state_dict(), theirs.network.state_dict())
    else:
        np.testing.assert_allclose(scores_of(second), scores_of(first), atol=0.02)
    shutil.rmtree(first.folder)
    config = second.folder / "configuration.yaml"
    resumed = sa.train(config, resume=True, settings={"training.steps": 800})
    levels = [*sa.read_levels("5x5/test"), *other]
    assert sa.load_model(resumed).metadata.provenance.seen_levels(levels) == len(levels)


def test_a_guide_starts_from_another_and_a_pupil_of_the_solver_passes_that_on():
    first = train("td_guide")
    second = train("td_guide", {"hyperparameters.learning_rate": 1e-300}, initialize_from=first)
    assert np.allclose(sa.load_model(second).weights.forward, sa.load_model(first).weights.forward)
    pupil = train("push_q", {"training.steps": 8}, initialize_from=train("imitation"))
    assert "taught by a solver" in sa.load_model(pupil).label


@pytest.mark.parametrize(
    ("agent", "changes", "cause"),
    [
        ("sarsa", {}, "cannot start from dqn"),
        ("dqn", {"game.view": "window", "game.size": 5}, "same view"),
        ("dqn", {"hyperparameters.network.hidden": [8]}, "whose network has"),
        ("random", {}, "no `initialize_from`"),
    ],
)
def test_weights_that_do_not_fit_are_refused(agent, changes, cause):
    first = train("dqn", {"training.steps": 8}, run_id="first")
    with pytest.raises(sa.SokobanError, match=cause):
        train(agent, changes, initialize_from=first)
    assert [path.name for path in Path("results").iterdir()] == ["first"]


def test_a_start_from_onnx_is_refused_for_its_format():
    first = train("sarsa", {"training.steps": 8}, run_id="first")
    with pytest.raises(sa.SokobanError, match="ONNX file can only be played"):
        train("sarsa", initialize_from=first.folder / "Sokoban.onnx")
