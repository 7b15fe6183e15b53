import sys

import numpy as np
import pytest
import torch

import sokoban_agents as sa
from sokoban_agents.agents.easier_copies import Generated, LevelSampler
from sokoban_agents.agents.push_q import LOST, UNTRIED, WON, backed_up, boxes_of, plans_of
from sokoban_agents.envs.game import open_game
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import BUNDLE
from sokoban_agents.generator import generate
from sokoban_agents.levels import GOAL, WALL
from sokoban_agents.models.loading import model_file
from sokoban_agents.networks.floor_network import density_loss
from sokoban_agents.runs.provenance import read_provenance
from sokoban_agents.serialize import flattened, inflated
from support import command, drawn
from training_support import finished, opened, run_onnx

SMALL = {
    "training": {"steps": 1500, "boards": 16},
    "hyperparameters": {"channels": 16, "layers": 4, "round_length": 24, "batch_size": 64},
    "hyperparameters.generated": {"size": 7, "boxes": 2, "exclude": ["7x7/valid"]},
}


def trainer(changes=None):
    return opened("boxoban", SMALL | (changes or {}))


def assert_alike(*trainers):
    weights = (one.policy().network.state_dict() for one in trainers)
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_targets_flow_back_through_every_try_and_a_circle_vouches_for_nothing():
    values = np.float32([[0.8, 0.4, 0.2], [0.5, 0.5, 0], [0.9, 0, 0], [0.9, 0, 0]])
    led_to = np.int32([[2, 1, UNTRIED], [LOST, WON, UNTRIED], [3, -1, -1], [2, -1, -1]])
    rewards = np.zeros((4, 3), np.float32)
    rewards[1, 1] = 1
    rho = (0.5 * 0.9 + 0.5 * 0.8) / (0.5 * 1.2 + 0.5 * 0.8)
    expected = [[0, 0.9, rho * 0.2], [0, 1, 0], [0, 0, 0], [0, 0, 0]]
    np.testing.assert_allclose(backed_up(values, led_to, rewards, 0.9, 0.5), expected, atol=1e-6)


def test_a_try_that_was_cut_short_keeps_the_networks_hopes():
    values, led_to = np.float32([[0.1], [0.5]]), np.int32([[1], [UNTRIED]])
    targets = backed_up(values, led_to, np.zeros((2, 1), np.float32), 0.9, 0.5)
    np.testing.assert_allclose(targets, [[0.45], [0.5]], atol=1e-6)


def test_a_plan_is_the_shortest_way_that_won():
    actions = np.int32([[4, 5], [8, 9], [14, 15]])
    led_to = np.int32([[1, 2], [2, LOST], [LOST, WON]])
    assert plans_of(actions, led_to, 4).tolist() == [
        [0, 2, 0, 8],
        [0, 0, 1, 8],
        [0, 0, 0, 8],
    ]


def test_copies_get_more_boxes_as_fewer_are_mastered_and_keep_their_room():
    level = drawn("#######|#@$  .#|# $  .#|# *   #|#######")
    sampler, random = (
        LevelSampler(open_game("python"), [level], Generated(), easier=True),
        np.random.default_rng(0),
    )
    for boxes in (1, 2, 3):
        levels, allowed, whole = sampler.sample(200, random)
        assert np.bincount(allowed).argmax() == boxes
        assert [one.boxes for one in levels] == allowed.tolist()
        assert whole.tolist() == (allowed == 3).tolist()
        assert not any(one.starts_solved for one in levels)
        assert all(
            np.array_equal(one.grid & (WALL | GOAL), level.grid & (WALL | GOAL)) for one in levels
        )
        sampler.record([], np.full(1000, boxes), np.ones(1000, bool))


def test_it_learns_to_solve_unseen_levels_and_its_export_plays_alike(tmp_path):
    settings = SMALL | {"training": {"steps": 20_000, "boards": 32}}
    run = sa.train("boxoban", settings=settings, results_dir=tmp_path)
    unseen = sa.read_levels("7x7/valid")[:100]
    assert (run.summary["steps"], run.notes) == (20_000, [])
    assert read_provenance(run.folder).seen_levels(unseen) == 0
    terms = {"maps": unseen, "env": "python", "solver_seconds": 0, "max_steps": 60}
    assert sa.evaluate(run.model, **terms).solve_rate > 0.7
    assert sa.evaluate(trainer().policy(), **terms).solve_rate < 0.3

    observations, info = sa.make_vec(50, unseen).reset(seed=0)
    exported = run_onnx(
        (run.folder / "Sokoban.onnx").read_bytes(), observations, info["action_mask"]
    )
    np.testing.assert_allclose(exported["scores"], sa.load_model(run).scores(observations))
    assert sa.solve(unseen[0], model=run.folder).status == "solved"


def test_neither_training_nor_play_calls_the_solver_or_any_search(monkeypatch):
    judges, called = [], set()
    new_positions = generate.new_positions

    def judge(*arguments):  # compiled code cannot be watched, but a search would count in these
        judges.append(new_positions(*arguments))
        return judges[-1]

    def watch(frame, event, _argument):
        if event == "call" and frame.f_code.co_name != "<module>":
            called.add((frame.f_globals.get("__name__", ""), frame.f_code.co_name))

    monkeypatch.setattr(generate, "new_positions", judge)
    observations, _ = sa.make_vec(4, "7x7/valid").reset(seed=0)
    finished(trainer({"training.steps": 400})).policy().scores(observations)  # compiles
    sys.setprofile(watch)
    try:
        for maps in (None, "7x7/valid"):
            finished(trainer({"maps": maps})).policy().scores(observations)
    finally:
        sys.setprofile(None)

    assert ("sokoban_agents.envs.vector", "step") in called
    assert not {name for _, name in called} & {"get_state", "set_state"}
    searching = ("sokoban_agents.solver", "sokoban_agents.rewards")
    making_room = {"new_room", "new_positions", "bytes_per_position"}
    assert {name for module, name in called if module.startswith(searching)} <= making_room
    assert judges
    assert not any(one.counts.any() for one in judges)


def test_it_learns_whatever_the_game_pays_for():
    level = drawn("#########|#. $@$ .#|#########")
    for cost in (0, 0.15):  # of each of its four pushes
        changes = {"maps": level.board, "training.steps": 12_000, "game.reward.push": -cost}
        changes |= {"hyperparameters": SMALL["hyperparameters"] | {"reuse": 40, "batch_size": 8}}
        learner = finished(trainer(changes))._learner
        value = learner.values_of(level.grid[None].copy(), np.array([[12, 14]]))[0, 2]
        assert value == pytest.approx(0.96**3 - cost * sum(0.96**n for n in range(4)), abs=0.1)


def test_a_resumed_run_ends_with_the_same_weights_and_its_levels_may_not_change():
    state = inflated(flattened(finished(trainer(), steps=700).state()))
    resumed, whole = trainer(), finished(trainer())
    resumed.restore(state)
    assert_alike(finished(resumed), whole)
    assert resumed.rooms() == whole.rooms()
    with pytest.raises(SokobanError, match="levels have changed"):
        trainer({"maps": "7x7/valid"}).restore(state)


def test_the_player_teaches_exactly_what_the_mirror_does(player):
    trainers = [
        finished(trainer({"env": env, "training.steps": 600})) for env in ("python", player)
    ]
    for one in trainers:
        one.close()
    assert_alike(*trainers)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"game.view": "window"}, "whole board"),
        ({"game.mask": "deadlock"}, "all legal pushes"),
        ({"game.reward.solved": 0}, "positive"),
        ({"training.episodes": 5}, "training.steps"),
        ({"game.size": 255}, "training.boards can be at most 8"),
        ({"hyperparameters.generated.boxes": 30}, "boxes"),
    ],
)
def test_settings_that_it_cannot_follow_are_refused(change, message):
    with pytest.raises(SokobanError, match=message):
        trainer(change)


def test_the_bundled_model_plays_guides_and_exports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    levels = sa.read_levels("10x10/valid")[:40]
    result = sa.evaluate("rewards", levels, env="python", solver_seconds=0, max_steps=120)
    assert result.solve_rate > 0.8
    assert "solver" not in sa.load_model("rewards").label
    guided = sa.solve(levels, model="rewards", max_expansions=2000, max_seconds=60)
    assert all(found.status == "solved" for found in guided)
    assert "taught" not in command("solve", "thesis/one_box", "--model", "rewards").stdout
    command("export", "rewards")
    assert (tmp_path / "rewards.onnx").is_file()


def test_a_run_called_rewards_keeps_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rewards").mkdir()
    assert model_file("rewards") == BUNDLE / "models" / "rewards.safetensors"
    (tmp_path / "rewards" / "Sokoban.pkl").touch()
    assert model_file("rewards").resolve() == tmp_path / "rewards" / "Sokoban.pkl"


def test_busy_and_large_channels_are_pressed_down_and_rare_ones_lifted():
    densities = torch.tensor([0.0, 0.01, 0.08, 0.1, 0.4, 0.01])
    outputs = (densities * torch.tensor([1, 1, 1, 1, 1, 3])).requires_grad_()
    activity = torch.stack([outputs, densities])[None]
    (penalties,) = torch.autograd.grad(density_loss(activity, 0.1), outputs)
    assert penalties.tolist() == pytest.approx([-1, -1, -0.25, 0, 0.75, 1], abs=1e-4)


def test_training_draws_the_channels_towards_the_density_that_is_asked_for():
    grids = np.stack([level.grid for level in sa.read_levels("7x7/valid")[:50]])

    def reached(density, weight):
        changes = {"density": density, "density_weight": weight, "reuse": 8}
        trained = finished(trainer({f"hyperparameters.{key}": one for key, one in changes.items()}))
        return trained._learner._forward(grids, boxes_of(grids, 2))[0].activity[:, 1].mean().item()

    assert reached(0.1, 1) + 0.1 < reached(0.1, 0) < reached(0.8, 1) - 0.1
