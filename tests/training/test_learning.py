import json

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import sokoban_agents as sa
from sokoban_agents.agents.fast_forward import FastForwardTrainer
from sokoban_agents.errors import SokobanError
from sokoban_agents.generator.generate import generate_levels
from sokoban_agents.levels import read_levels
from sokoban_agents.models.loading import load_model
from sokoban_agents.training.config import Plateau
from sokoban_agents.training.loop import AgentTrainer
from sokoban_agents.training.schedules import PlateauWatch
from sokoban_agents.training.train import make_trainer, train_into
from support import ROOT
from training_support import (
    ONE_PUSH,
    ROUND_THE_BOX,
    episodes_of,
    level_file,
    trained,
)

MASTERY = {"training": {"schedule": "mastery", "boards": 1, "steps": None}, "game.max_steps": 200}


def summary_of(run):
    return json.loads((run / "run.json").read_text())


@pytest.mark.parametrize(
    ("agent", "changes"),
    [
        ("sarsa", {}),
        ("q_learning", {}),
        ("reinforce", {"learning_rate": 0.003}),
        ("reinforce", {"learning_rate": 0.003, "baseline": True}),
        ("dqn", {"learning_rate": 0.01, "steps_per_update": 8, "symmetries": False}),
    ],
)
def test_each_agent_learns_a_level_that_random_play_rarely_wins(tmp_path, agent, changes):
    maps = level_file(tmp_path, "#####\n# $.#\n#  ##\n#@ ##\n#####")
    settings = {"maps": maps, "training.steps": 5000, "game.max_steps": 10}
    run = trained(tmp_path / "run", agent, settings | {"hyperparameters": changes})
    result = sa.evaluate(run, maps, env="python", max_steps=5, episodes=50)
    assert result.win_rate >= 0.7 > 0.2 >= result.random.win_rate


def test_the_example_agent_trains_from_its_config(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    changes = {"env": "python", "training.steps": 30_000}
    train_into(make_trainer(ROOT / "examples/monte_carlo.yaml", changes), tmp_path)
    result = sa.evaluate(tmp_path / "Sokoban.onnx", "5x5/train", env="python")
    assert result.win_rate > 0.55  # random play wins a third


@pytest.mark.parametrize("agent", ["sarsa", "reinforce", "dqn"])
def test_the_seed_decides_the_run(tmp_path, agent):
    runs = [
        trained(tmp_path / name, agent, {"seed": seed, "training.steps": 400})
        for name, seed in (("first", 1), ("again", 1), ("other", 2))
    ]
    first, again, other = ((episodes_of(run), (run / "Sokoban.onnx").read_bytes()) for run in runs)
    assert first == again
    assert first[0] != other[0]


@pytest.mark.parametrize(
    ("agent", "changes"),
    [("sarsa", MASTERY), ("q_learning", {"game": {"symmetry": True, "mask": "deadlock"}})],
)
def test_a_table_is_the_same_on_both_backends(tmp_path, player, agent, changes):
    changes = changes | {"maps": level_file(tmp_path)}
    mirror = trained(tmp_path / "mirror", agent, changes)
    built = trained(tmp_path / "built", agent, changes | {"env": player})
    assert load_model(mirror).table == load_model(built).table
    assert episodes_of(mirror) == episodes_of(built)
    assert summary_of(built)["env"] == player


def test_mastery_moves_on_at_the_tenth_win_in_a_row(tmp_path):
    run = trained(tmp_path / "run", "q_learning", MASTERY | {"maps": level_file(tmp_path)})
    episodes = episodes_of(run)
    assert [row["level"] for row in episodes] == sorted(row["level"] for row in episodes)
    for level in "01":
        streaks = [int(row["streak"]) for row in episodes if row["level"] == level]
        assert streaks[-10:] == list(range(1, 11))
        assert streaks.count(10) == 1
    assert summary_of(run)["mastered"] == 2


def test_mastery_gives_up_on_a_level_when_its_steps_are_spent(tmp_path):
    changes = {
        "maps": level_file(tmp_path, ROUND_THE_BOX, ONE_PUSH),
        "training.steps_per_level": 500,
    }
    first, _ = summary_of(trained(tmp_path / "run", "random", MASTERY | changes))["mastery"]
    assert not first["mastered"]
    assert 500 <= first["steps"] < 700


def test_wins_are_judged_by_the_default_reward(tmp_path):
    changes = {"maps": level_file(tmp_path), "game.max_steps": 60}
    usual = episodes_of(trained(tmp_path / "usual", "random", changes))
    odd = changes | {"game.reward": {"solved": -3, "blocked": 0}}
    other = episodes_of(trained(tmp_path / "other", "random", odd))
    assert [row["win"] for row in usual] == [row["win"] for row in other]
    assert {(row["solved"], row["win"]) for row in other} == {("0", "0"), ("1", "0"), ("1", "1")}


def test_mastery_refuses_a_level_that_cannot_be_won(tmp_path):
    maps = level_file(tmp_path, "#####\n#$@.#\n#####")
    with pytest.raises(SokobanError, match="no solution to '1'"):
        trained(tmp_path / "run", "sarsa", MASTERY | {"maps": maps})
    assert not (tmp_path / "run").exists()


def test_tensorboard_can_read_the_curves(tmp_path):
    run = trained(tmp_path, "sarsa", {"training.steps": 12_000, "training.log_every": 10})
    events = EventAccumulator(str(run)).Reload()
    assert len(events.Scalars("Environment/Cumulative Reward")) == 3
    assert 0.2 < events.Scalars("Sokoban/Solve Rate")[-1].value < 1
    assert events.Scalars("Reward/step")[-1].value < 0
    assert [row["episode"] for row in episodes_of(run)[:2]] == ["10", "20"]


@pytest.mark.parametrize(("promote_at", "stage"), [(0.05, 2), (1, 1)])
def test_a_curriculum_follows_the_solve_rate_and_avoids_test_rooms(tmp_path, promote_at, stage):
    kept_out = generate_levels(40, size=5, boxes=1, max_moves=3)
    stages = [{"size": 5, "moves": "1-3"}, {"size": "5-6", "boxes": "1-2"}]
    curriculum = {"stages": stages, "pool": 50, "episodes": 20, "promote_at": promote_at}
    curriculum["exclude"] = [level_file(tmp_path, *(level.board for level in kept_out))]
    changes = {"training": {"schedule": "curriculum", "curriculum": curriculum}}
    run = trained(tmp_path / "run", "sarsa", changes | {"hyperparameters.epsilon": 1})
    assert summary_of(run)["stage"] == stage
    assert load_model(run).view.height == 6
    assert load_model(run).metadata.provenance.seen_levels(kept_out) == 0
    assert load_model(run).metadata.provenance.seen_levels(read_levels("5x5/unseen")) > 0


def test_a_plateau_is_counted_for_each_board_after_the_warm_up():
    watch, plateau = PlateauWatch(), Plateau(warm_up=10, window=5, patience=20, tolerance=0.5)
    while not watch.flat:
        rise = min(max(watch.episodes - 20, 0), 40)  # flat for the warm-up, then for good from 60
        watch.record(rise + watch.episodes / 1000, plateau, boards=2)
    assert watch.episodes == 70 + 2 * 20


def test_a_run_says_that_it_stopped_on_a_plateau(tmp_path):
    plateau = {"warm_up": 5, "window": 5, "patience": 10}
    run = trained(tmp_path, "random", {"training": {"steps": 10**6, "plateau": plateau}})
    assert summary_of(run)["stop_reason"].startswith("plateau")


@pytest.mark.parametrize(
    ("agent", "changes"),
    [
        ("random", {"game.max_steps": 450}),
        ("reinforce", {"training.schedule": "mastery", "training.steps_per_level": 200}),
        ("reinforce", {"game": {"mask": "deadlock", "view": "window", "stay": True}}),
    ],
)
def test_the_fast_forward_changes_nothing(tmp_path, monkeypatch, agent, changes):
    changes = changes | {"training.boards": 1, "training.steps": 1001}
    fast = trained(tmp_path / "fast", agent, changes)
    monkeypatch.setattr(FastForwardTrainer, "_play_one_step", AgentTrainer._play_one_step)
    plain = trained(tmp_path / "plain", agent, changes)
    assert len(episodes_of(fast)) > 3
    for name in ("episodes.csv", "Sokoban.onnx"):
        assert (fast / name).read_bytes() == (plain / name).read_bytes()


@pytest.mark.parametrize("game", [{}, {"mask": "blocked", "stay": True}])
def test_reinforce_learns_the_same_without_autograd(tmp_path, monkeypatch, game):
    changes = {"training.boards": 1, "training.steps": 600, "game": game | {"max_steps": 30}}
    changes["hyperparameters"] = {"entropy": 0.5, "learning_rate": 0.002}
    by_hand = trained(tmp_path / "by hand", "reinforce", changes)
    monkeypatch.setattr("sokoban_agents.agents.reinforce.is_small_and_dense", lambda _: False)
    autograd = trained(tmp_path / "autograd", "reinforce", changes)
    losses = [[float(row["loss"]) for row in episodes_of(run)] for run in (by_hand, autograd)]
    assert len(losses[0]) >= 20
    assert losses[0] == pytest.approx(losses[1], rel=1e-3, abs=1e-3)
    ours, theirs = (load_model(run / "Sokoban.safetensors").network for run in (by_hand, autograd))
    for one, other in zip(ours.parameters(), theirs.parameters(), strict=True):
        assert (one - other).abs().max() < 1e-4
