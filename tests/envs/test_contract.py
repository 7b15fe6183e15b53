"""One set of promises, kept by the mirror and by a player on both of its channels."""

import numpy as np
import pytest

from sokoban_agents.envs.observations import grid_of
from sokoban_agents.envs.vector import SokobanVectorEnv
from sokoban_agents.levels.grids import board_of
from support import drawn

UP, DOWN, LEFT, RIGHT, STAY = range(5)

CORRIDOR = drawn("######|#@$ .#|######")
ROOM = drawn("#####|#   #|#@$.#|#   #|#####")


@pytest.fixture(params=["mirror", "batch", "stock"], scope="module")
def make(request):
    """Makes environments. Starting a player is slow, so tests with the same settings share one."""
    made = {}

    def make(levels, boards=1, **settings):
        key = repr((boards, settings))
        if key not in made:
            env = "python" if request.param == "mirror" else request.getfixturevalue("player")
            settings.setdefault("size", (5, 7))
            made[key] = SokobanVectorEnv(
                boards, levels, env, batch=request.param != "stock", **settings
            )
        made[key].first = made[key].reset(seed=0, options={"levels": levels})
        return made[key]

    yield make
    for env in made.values():
        env.close()


SHAPED = {
    "stay": True,
    "max_steps": 3,
    "mask": "deadlock",
    "end_on_deadlock": True,
    "scale_deadlock": True,
    "reward": {"box_on_goal": 1, "box_off_goal": -2, "distance": 0.5, "time": -4, "deadlock": -8},
}


def picture(planes):
    return board_of(grid_of(planes)).replace("\n", "|")


def play(env, *actions):
    """The rewards of the only board, and the last step."""
    steps = [env.step([action]) for action in actions]
    return pytest.approx([step[1][0] for step in steps], rel=1e-6), steps[-1]


def test_the_board_view_is_padded_with_wall_on_the_right_and_below(make):
    observations, info = make([CORRIDOR]).first
    assert observations.shape == (1, 4, 5, 7)
    assert observations.dtype == np.uint8
    assert picture(observations[0]) == "#######|#@$ .##|#######|#######|#######"
    assert observations[0, :, 1, 1:5].tolist() == [
        [0] * 4,
        [0, 0, 0, 1],
        [0, 1, 0, 0],
        [1, 0, 0, 0],
    ]
    assert info["action_mask"].tolist() == [[True] * 4]


def test_what_the_player_cannot_reach_is_wall(make):
    observations, _ = make([drawn("#####|#@$.#.#|#####*|  #")]).first
    assert picture(observations[0]) == "#######|#@$.###|#######|#######|#######"


def test_the_window_follows_the_player(make):
    env = make([CORRIDOR], view="window", size=5, mask="blocked")
    assert picture(env.first[0][0]) == "#####|#####|##@$ |#####|#####"
    assert picture(env.step([RIGHT])[0][0]) == "#####|#####|# @$.|#####|#####"


def test_default_rewards_and_a_solved_episode(make):
    rewards, (observations, _, terminated, truncated, info) = play(
        make([CORRIDOR]), UP, RIGHT, LEFT, RIGHT, RIGHT
    )
    assert rewards == [-0.1, 0.09, -0.01, -0.01, 10.09]
    assert (terminated[0], truncated[0], info["solved"][0]) == (True, False, True)
    assert picture(info["final_obs"][0]).startswith("#######|#  @*##")
    assert picture(observations[0]).startswith("#######|#@$ .##")
    assert (info["final_info"]["steps"][0], info["final_info"]["pushes"][0]) == (5, 2)
    totals = {term: total[0] for term, total in info["reward_terms"].items() if total[0]}
    assert totals == pytest.approx({"step": -0.04, "blocked": -0.1, "push": 0.2, "solved": 10})


def test_a_box_cannot_push_another(make):
    env = make([drawn("#######|#@$$..#|#######")])
    rewards, (observations, *_) = play(env, RIGHT)
    assert rewards == [-0.1]
    assert np.array_equal(observations, env.first[0])


def test_spare_goals_may_stay_empty(make):
    assert make([drawn("######|#@$..#|######")]).step([RIGHT])[4]["solved"][0]


def test_the_step_limit_truncates_and_staying_costs_a_step(make):
    rewards, (_, _, terminated, truncated, info) = play(make([ROOM], **SHAPED), STAY, UP, RIGHT)
    assert rewards == [-4.01] * 3
    assert (terminated[0], truncated[0]) == (False, True)
    assert picture(info["final_obs"][0]).startswith("#######|# @ ###")


def test_solving_on_the_last_step_terminates(make):
    _, (_, _, terminated, truncated, _) = play(make([ROOM], **SHAPED), STAY, STAY, RIGHT)
    assert (terminated[0], truncated[0]) == (True, False)


def test_shaping_terms(make):
    env = make([drawn("#######|#@*. .#|#   $ #|#     #|#######")], **SHAPED)
    rewards, _ = play(env, RIGHT, RIGHT)
    assert rewards == [0.09 + 1 - 2 - 4, 0.09 - 2 - 0.5 - 4]


def test_freezing_two_boxes_is_masked_charged_and_ends_the_episode(make):
    env = make([drawn("#######|#. * .#|#   $ #|#   @ #|#######")], **SHAPED)
    assert env.first[1]["action_mask"].tolist() == [[False, False, True, True, True]]
    rewards, (_, _, terminated, _, info) = play(env, UP)
    assert rewards == [0.09 + 0.5 - 4 - 8 / 2]  # one box of the two is off its goal
    assert (terminated[0], info["solved"][0]) == (True, False)


def test_a_mask_always_allows_a_move(make):
    only_a_bad_push = drawn("######|#+$ ##|######")
    assert make([only_a_bad_push], **SHAPED).first[1]["action_mask"][0, :4].tolist() == [0, 0, 0, 1]
    boxed_in = make([drawn("#######|#@$$..#|#######")], view="window", size=5, mask="blocked")
    assert boxed_in.first[1]["action_mask"].all()


def test_a_reset_begins_afresh_with_no_stray_move(make):
    env = make([ROOM])
    env.step([DOWN])
    assert np.array_equal(env.reset()[0], env.first[0])
    assert play(env, RIGHT)[0] == [10.09]


def test_a_seed_draws_known_levels_and_orientations(make):
    env = make([ROOM, CORRIDOR, drawn("#####|#@$.#|#  ##|#####")], 64, symmetry=True, max_steps=1)
    assert env.first[1]["level"][:8].tolist() == [1, 0, 2, 0, 0, 0, 1, 2]
    assert len({picture(planes) for planes in env.reset(options={"level": 2})[0]}) == 8
    assert len({picture(planes) for planes in env.reset(options={"level": 1})[0]}) == 2  # too long
    assert np.array_equal(env.reset(seed=0)[0], env.first[0])
    assert not np.array_equal(env.reset(seed=1)[0], env.first[0])


def test_a_pin_applies_from_the_next_episode_until_it_is_changed(make):
    env = make([ROOM, CORRIDOR], 64, symmetry=True, max_steps=1)
    pins = np.arange(64) % 2
    env.pin(pins)
    info = env.step(np.zeros(64, int))[4]
    assert np.array_equal(info["final_info"]["level"], env.first[1]["level"])
    assert np.array_equal(info["level"], pins)
    assert np.array_equal(env.step(np.zeros(64, int))[4]["level"], pins)
    env.pin(None)
    assert not np.array_equal(env.step(np.zeros(64, int))[4]["level"], pins)


def test_arrays_are_the_callers_to_keep(make):
    env = make([CORRIDOR])
    observations, rewards, *_ = env.step([RIGHT])
    kept = observations.copy(), rewards.copy()
    env.step([LEFT])
    assert np.array_equal(observations, kept[0])
    assert np.array_equal(rewards, kept[1])
    assert observations.flags.writeable
    assert rewards.flags.writeable
