import functools
import logging

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sokoban_agents.envs.mirror import Mirror
from sokoban_agents.game.episodes import DEADLOCKED, OUT_OF_STEPS, RUNNING, SOLVED
from sokoban_agents.game.settings import ACTION_LETTERS, REWARD_TERMS, GameSettings
from sokoban_agents.game.traces import replay
from sokoban_agents.levels import read_levels
from sokoban_agents.rewards import (
    batch_for,
    check_level,
    flaws_in_words,
    no_loop_can_pay,
    warn_of_flawed_reward,
)
from support import drawn

SMALL = drawn("#####|#.  #|# $ #|#  @#|#####")
ROOMY = drawn("######|#    #|#@$  #|#   .#|######")
TWO_BOXES = drawn("######|#@$ .#|# $. #|#    #|######")


def test_a_board_remembers_nothing_that_the_checks_key_leaves_out():
    in_the_key = {"player", "unplaced", "deadlocked"}
    paid_nothing = {"generator", "pin", "level", "steps", "pushes", "blocked", "terms"}
    fields = set(batch_for(SMALL, GameSettings()).boards.dtype.names)
    assert fields == in_the_key | paid_nothing, "Add the new field to the key in rewards.py."


def played(level, game, letters):
    """The rewards and the ending, in the environment itself."""
    mirror, rewards = Mirror([level], game, 1), []
    step = mirror.reset(0)
    for letter in letters.lower():
        action = ACTION_LETTERS.index(letter)
        assert step.endings[0] == RUNNING
        assert step.masks[0, action]
        step = mirror.step(np.array([action]))
        rewards.append(step.rewards[0])
    return rewards, step.endings[0]


def best_totals(level, game):
    """The most that solving and that failing can pay, by playing every sequence of actions."""
    actions, steps = 4 + game.stay, game.max_steps
    mirror, boards = Mirror([level], game, actions**steps), np.arange(actions**steps)
    step, totals = mirror.reset(0), np.zeros(len(boards))
    playing, solving, failing = np.ones(len(boards), bool), [-np.inf], [-np.inf]
    for place in range(steps):
        chosen = boards // actions**place % actions
        playing &= step.masks[boards, chosen]
        step = mirror.step(chosen)
        totals += step.rewards
        solving += [*totals[playing & (step.endings == SOLVED)]]
        failing += [totals[playing & (step.endings > SOLVED)].max(initial=-np.inf)]
        playing &= step.endings == RUNNING
    return max(solving), max(failing)


games = functools.partial(
    st.builds,
    GameSettings,
    reward=st.fixed_dictionaries(dict.fromkeys(REWARD_TERMS, st.sampled_from([-2, -0.3, 0, 0.5]))),
    mask=st.sampled_from(["none", "blocked", "deadlock"]),
    stay=st.booleans(),
    end_on_deadlock=st.booleans(),
    scale_deadlock=st.booleans(),
)


def test_the_thesis_reward_can_be_farmed_once_there_is_room_to_walk_round_a_box():
    assert not check_level(SMALL, GameSettings()).flawed
    loop = check_level(ROOMY, GameSettings()).loop
    assert loop.reward == pytest.approx(2 * 0.1 - 10 * 0.01)
    rewards, ending = played(ROOMY, GameSettings(), loop.approach + 15 * loop.moves)
    assert (sum(rewards[len(loop.approach) :]), ending) == (pytest.approx(1.5), RUNNING)


@pytest.mark.parametrize(("push", "pays"), [(0.05, False), (0.0501, True)])
def test_a_loop_that_only_breaks_even_is_no_flaw(push, pays):
    assert check_level(ROOMY, GameSettings(reward={"push": push})).flawed == pays


@pytest.mark.parametrize(
    ("game", "ending", "reward", "words"),
    [
        ({"end_on_deadlock": True, "reward": {"blocked": -1}}, DEADLOCKED, -2.9, "deadlocks"),
        ({"reward": {"blocked": -0.001}}, OUT_OF_STEPS, -0.2, "runs out of steps"),
    ],
)
def test_failing_that_beats_solving_is_shown_with_its_moves(game, ending, reward, words):
    game = GameSettings(**game | {"reward": game["reward"] | {"step": -1, "solved": 1}})
    verdict = check_level(ROOMY, game)
    failure = verdict.failure
    assert (failure.reward, failure.solution_reward) == pytest.approx((reward, -3.7))
    assert played(ROOMY, game, failure.moves)[1] == ending
    assert played(ROOMY, game, failure.solution)[1] == SOLVED
    assert words in flaws_in_words(verdict)[0]


@settings(max_examples=60)
@given(st.sampled_from([SMALL, TWO_BOXES]), games(max_steps=st.just(6)))
def test_failures_are_found_exactly_when_brute_force_finds_them(level, game):
    solving, failing = best_totals(level, game)
    verdict = check_level(level, game)
    assert (verdict.whole, verdict.solved) == (True, solving > -np.inf)
    assert bool(verdict.failure) == (verdict.solved and failing > solving + 1e-9)
    if failure := verdict.failure:
        assert (failure.reward, failure.solution_reward) == pytest.approx((failing, solving))
        assert sum(played(level, game, failure.moves)[0]) == pytest.approx(failing)


@settings(max_examples=60)
@given(games(max_steps=st.just(100)))
def test_a_loop_comes_back_and_pays_what_is_claimed(game):
    loop = check_level(TWO_BOXES, game).loop
    if game.reward.step + game.reward.time > 0:
        assert loop
    if loop:
        grids = replay(TWO_BOXES, loop.approach + loop.moves)
        rewards, _ = played(TWO_BOXES, game, loop.approach + loop.moves)
        assert (grids[len(loop.approach)] == grids[-1]).all()
        assert sum(rewards[len(loop.approach) :]) == pytest.approx(loop.reward)
        assert loop.reward > 0


def test_the_weights_alone_can_rule_out_loops():
    def ruled_out(**weights):
        return no_loop_can_pay(GameSettings(reward={"push": 0} | weights))

    assert ruled_out(distance=5, box_on_goal=1, box_off_goal=-1, deadlock=3, push=0.01)
    assert not ruled_out(box_on_goal=1, box_off_goal=-0.9)
    assert not ruled_out(push=0.1, box_off_goal=-1)
    assert not ruled_out(step=-1, time=0.2)


def test_a_search_that_was_cut_short_says_so():
    assert not check_level(TWO_BOXES, GameSettings(), most_positions=20).whole
    assert not check_level(SMALL, GameSettings(max_steps=2**24), most_positions=1000).whole


def test_the_solver_supplies_a_solution_that_lies_beyond_the_search():
    game = GameSettings(reward={"solved": -50})
    assert not check_level(TWO_BOXES, game, 5).solved
    verdict = check_level(TWO_BOXES, game, 5, solver_seconds=5)
    assert "the best paid solution found" in flaws_in_words(verdict)[0]


def test_training_warns_once_and_only_of_a_flaw(caplog):
    with caplog.at_level(logging.WARNING):
        warn_of_flawed_reward(read_levels("5x5/train"), GameSettings())
        warn_of_flawed_reward(read_levels("10x10/valid"), GameSettings(reward={"push": 0}))
        assert not caplog.records
        warn_of_flawed_reward([SMALL, ROOMY, ROOMY], GameSettings())
    (message,) = caplog.messages
    assert "loop pays for ever" in message
