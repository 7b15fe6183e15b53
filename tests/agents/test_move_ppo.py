import sys

import numpy as np
import pytest
import torch

import sokoban_agents as sa
from custom_games import custom_player
from sokoban_agents.agents.move_ppo import Turn, plans_of, play_round, returns_of
from sokoban_agents.errors import SokobanError
from sokoban_agents.networks.memory_network import MemoryNetwork
from sokoban_agents.serialize import flattened, inflated
from support import command, drawn
from training_support import finished, opened

SMALL = {
    "env": "python",
    "threads": 1,
    "game.max_steps": 30,
    "training": {"steps": 1500, "boards": 16},
    "hyperparameters": {"channels": 16, "layers": 4, "batch_size": 64},
    "hyperparameters.generated": {"size": 7, "boxes": 2, "exclude": ["7x7/valid"]},
}
UP, DOWN, LEFT, RIGHT = range(4)


def trainer(changes=None):
    return opened("boxoban_moves", SMALL | (changes or {}))


def trained(changes=None):
    one = finished(trainer(changes))
    one.close()
    return one


def assert_alike(*trainers):
    weights = (one.policy().network.state_dict() for one in trainers)
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def turn(boards, **parts):
    given = {name: np.array(part) for name, part in parts.items()}
    return Turn(**dict.fromkeys(Turn._fields) | given | {"boards": np.array(boards)})


def test_a_win_pays_and_a_cut_keeps_the_networks_own_value():
    turns = [
        turn([0, 1], values=[0.5, 0.4], rewards=[0, 0], cut=[False, False]),
        turn([0, 1], values=[0.6, 0.2], rewards=[0, 0], cut=[False, True]),
        turn([0], values=[0.8], rewards=[1], cut=[False]),
    ]
    second = 0.9 * (0.5 * 0.8 + 0.5 * 1)
    expected = [0.9 * (0.5 * 0.6 + 0.5 * second), 0.9 * 0.2, second, 0.2, 1]
    np.testing.assert_allclose(returns_of(turns, 0.9, 0.5), expected, atol=1e-6)


class Scripted(MemoryNetwork):
    def __init__(self, actions):
        super().__init__(4, 8, 2)
        self.actions = iter(actions)

    def judge(self, *arguments):
        logits = 100 * torch.eye(4)[[next(self.actions)]]
        return super().judge(*arguments)._replace(logits=logits)


def test_a_plan_holds_every_box_move_to_come_and_the_walk_to_the_next():
    level = drawn("#######|#@ $ .#|#######")
    env = sa.make_vec(1, [level], env="python")
    network, random = Scripted([UP, RIGHT, RIGHT, RIGHT]), np.random.default_rng(0)
    turns, won = play_round(env, [level], network, 0, random)
    box, player = 1 << RIGHT, 16 << RIGHT
    assert won.tolist() == [True]
    assert plans_of(turns)[:, 9:13].tolist() == [
        [player, player, box, box],
        [player, player, box, box],
        [0, player, box, box],
        [0, 0, player, box],
    ]


def test_it_learns_to_solve_unseen_levels_and_its_export_plays_alike(tmp_path):
    settings = SMALL | {"training": {"steps": 20_000, "boards": 64}, "game.max_steps": 12}
    settings["hyperparameters.generated"] = {"size": 5, "boxes": 1, "exclude": ["5x5/unseen"]}
    run = sa.train("boxoban_moves", settings=settings, results_dir=tmp_path)
    terms = {"maps": "5x5/unseen", "env": "python", "max_steps": 20}
    own, exported, untrained = (
        sa.evaluate(model, solver_seconds=0, **terms)
        for model in (run, run.folder / "Sokoban.onnx", trainer().policy())
    )
    assert (run.notes, own.seen_levels) == ([], 0)
    assert untrained.solve_rate + 0.4 < own.solve_rate
    assert [one.trace for one in own.levels] == [one.trace for one in exported.levels]


def test_it_sees_only_observations_rewards_and_endings():
    called = set()

    def watch(frame, event, _argument):
        if event == "call" and frame.f_code.co_name != "<module>":
            called.add((frame.f_globals.get("__name__", ""), frame.f_code.co_name))

    one = trainer({"maps": "7x7/valid"})
    step = one.boards.step

    def blinkered(actions):
        *rest, info = step(actions)
        return *rest, {key: info[key] for key in info.keys() & {"solved", "final_obs"}}

    one.boards.step = blinkered
    one.work()
    sys.setprofile(watch)
    try:
        one._learn(one._play(one.levels[:16], one._network)[0])
    finally:
        sys.setprofile(None)
    assert ("sokoban_agents.envs.vector", "step") in called
    assert not {name for _, name in called} & {"get_state", "set_state", "action_masks"}
    assert not [module for module, _ in called if module.startswith("sokoban_agents.solver")]
    assert (one.boards.settings.mask, one.boards.settings.end_on_deadlock) == ("none", False)


def test_resuming_a_second_thread_and_the_player_change_nothing_that_it_learns(player):
    whole, resumed = trained(), trainer()
    resumed.restore(inflated(flattened(finished(trainer(), steps=700).state())))
    for other in (finished(resumed), trained({"threads": 2}), trained({"env": player})):
        assert_alike(other, whole)
        assert other.rooms() == whole.rooms()


def is_symmetric(one):
    network = one.policy().network
    planes = torch.rand(5, one.view.planes, 6, 6, generator=torch.Generator().manual_seed(0)) < 0.3
    memory = torch.zeros(5, network.memory_channels, 6, 6)
    logits, mirrored = (network(side.float(), memory)[0] for side in (planes, planes.flip(3)))
    return torch.allclose(logits[:, [UP, DOWN, RIGHT, LEFT]], mirrored, atol=1e-4)


def test_it_trains_on_an_added_tile_and_assumes_no_symmetry_there_unless_told():
    ice = {"env": custom_player("ice"), "hyperparameters.generated.tile": {"~": 0.3}}
    ice |= {"training": {"steps": 200, "boards": 4}}
    on_ice = trained(ice)
    assert on_ice._waiting.planes[:, 4].any()
    assert not is_symmetric(on_ice)
    assert is_symmetric(trained(ice | {"hyperparameters.assume_symmetry": True}))
    assert is_symmetric(trained())


def test_it_is_fine_tuned_on_another_size_and_validated(tmp_path):
    first = sa.train("boxoban_moves", settings=SMALL, results_dir=tmp_path)
    validation = {"maps": "5x5/unseen", "every": 10**6, "max_steps": 10}
    settings = {key: SMALL[key] for key in SMALL.keys() - {"hyperparameters.generated"}}
    settings |= {"training": {"steps": 1, "boards": 4, "validation": validation}}
    second = sa.train(
        "boxoban_moves", maps="5x5/test", settings=settings, initialize_from=first,
        results_dir=tmp_path,
    )  # fmt: skip
    assert second.summary["best_steps"] == second.summary["steps"]
    torch.testing.assert_close(*(sa.load_model(run).network.trunk for run in (first, second)))


def test_the_bundled_model_plays_any_size_by_its_memory_and_exports(tmp_path):
    levels = sa.read_levels("10x10/valid")[:10] + sa.read_levels("7x7/valid")[:10]
    terms = {"env": "python", "solver_seconds": 0, "max_steps": 60}
    own = sa.evaluate("moves", levels, **terms)
    assert own.solve_rate > 0.8
    assert (own.seen_levels, own.taught, own.by_pushes) == (0, False, False)
    command("export", "moves", "--output", tmp_path / "moves.onnx")
    exported = sa.evaluate(tmp_path / "moves.onnx", levels, **terms)
    assert [one.trace for one in own.levels] == [one.trace for one in exported.levels]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"game.stay": True}, "whole board"),
        ({"game.mask": "deadlock"}, "all legal moves"),
        ({"game.reward.solved": 0}, "positive"),
        ({"game.size": 255, "game.max_steps": 200}, "max_steps is at most 1,032"),
    ],
)
def test_settings_that_it_cannot_follow_are_refused(change, message):
    with pytest.raises(SokobanError, match=message):
        trainer(change)
