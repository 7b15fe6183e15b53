import numpy as np
import pytest

from sokoban_agents.envs.vector import SokobanVectorEnv
from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation import playing
from sokoban_agents.evaluation.intervals import interval
from sokoban_agents.evaluation.leaks import seen_levels
from sokoban_agents.evaluation.result import Benchmark, Trial
from sokoban_agents.game.measures import accuracy, default_reward, is_win
from sokoban_agents.levels import Level, orient, read_levels
from sokoban_agents.models.loading import load_model
from sokoban_agents.models.policy import Metadata
from sokoban_agents.models.table import TablePolicy, keys_of
from support import drawn
from training_support import ONE_PUSH, ROUND_THE_BOX, level_file, trained

EASY, HARDER = Level("easy", ONE_PUSH), Level("harder", ROUND_THE_BOX)


def scripted(level, moves):
    """A table that plays `moves` on `level`, and up everywhere else."""
    env, table = SokobanVectorEnv(1, [level]), {}
    observations, _ = env.reset()
    for action in map("udlr".index, moves):
        table[keys_of(observations)[0]] = np.eye(4)[action].tolist()
        observations = env.step([action])[0]
    return TablePolicy(Metadata(agent="script", view=env.view), table)


def test_pooling_lets_one_quick_win_hide_a_failure():
    result = Benchmark([EASY, HARDER]).evaluate(scripted(EASY, "r"))
    assert [result.mean(name) for name in ("solve_rate", "win_rate", "accuracy")] == [0.5] * 3
    assert result.pooled_win_rate == 1000 / 1005
    assert [level.trace for level in result.levels] == ["R", "u" * 200]


def test_a_detour_costs_accuracy():
    (level,) = Benchmark([HARDER]).evaluate(scripted(HARDER, "uldlu")).levels
    assert (level.trace, level.optimal, level.accuracy) == ("uLdlU", pytest.approx(10.15), 1)
    (level,) = Benchmark([HARDER]).evaluate(scripted(HARDER, "lluurrdldlu")).levels
    assert level.accuracy == pytest.approx(10.09 / 10.15)


@pytest.mark.parametrize(("bumps", "wins"), [(5, True), (6, False)])
def test_a_win_is_within_half_a_point(bumps, wins):
    assert is_win(default_reward(1 + bumps, 1, bumps, True), True, 10.09) == wins


def test_accuracy_is_clipped():
    assert [accuracy(reward, True, 10) for reward in (-3, 5, 12)] == [0, 0.5, 1]


def test_levels_that_measure_nothing_are_noted(caplog):
    levels = [EASY, drawn("####|#@*#|####", "done"), drawn("#####|#$@.#|#####", "lost")]
    result = Benchmark(levels).evaluate(scripted(EASY, "r"))
    assert [level.name for level in result.levels] == ["easy", "lost"]
    assert (result.mean("solve_rate"), result.mean("win_rate")) == (0.5, 1)
    assert "'done'" in caplog.messages[0]
    assert "'lost'" in caplog.messages[1]


@pytest.mark.parametrize("boards", [1, 7, 4096])
def test_short_episodes_are_not_favoured_however_the_boards_are_shared(monkeypatch, boards):
    monkeypatch.setattr(playing, "_MOST_BOARDS", boards)
    corridor = drawn("#####|#@$.#|#####")
    trial = Trial(episodes=1500, max_steps=3)
    (level,) = Benchmark([corridor]).evaluate(load_model("random"), trial).levels
    assert len(level.outcomes) == 1500
    assert level.solve_rate == pytest.approx(1 - 0.75**3, abs=0.04)
    assert len(level.trace) == level.outcomes[0].steps


def test_more_levels_than_boards_keep_their_order(monkeypatch):
    monkeypatch.setattr(playing, "_MOST_BOARDS", 2)
    result = Benchmark([HARDER, HARDER, EASY, HARDER, EASY]).evaluate(scripted(EASY, "r"))
    assert result.rates("solve_rate") == [0, 0, 1, 0, 1]


def test_a_player_and_the_mirror_give_the_same_figures(player):
    benchmark, policy = Benchmark(read_levels("5x5/test")), load_model("random")
    trial = Trial(seed=3, mask="deadlock", max_steps=30)
    assert benchmark.evaluate(policy, trial, player) == benchmark.evaluate(policy, trial)


def test_a_level_too_large_for_the_model_is_named():
    with pytest.raises(SokobanError, match=r"'wide' is 3x7, but .* 5x5 board"):
        Benchmark([drawn("#######|#@$  .#|#######", "wide")]).evaluate(scripted(EASY, "r"))


def test_a_turned_room_with_its_box_elsewhere_is_still_seen(tmp_path):
    run = trained(tmp_path / "run", "sarsa", {"maps": level_file(tmp_path, ROUND_THE_BOX)})
    moved = drawn("#####|#.$@#|#   #|#   #|#####")
    levels = [Level.from_grid(orient(moved.grid, 5), "turned"), drawn("#####|#@$.#|#####")]
    assert seen_levels(run, levels) == seen_levels(run / "Sokoban.onnx", levels) == 1
    assert seen_levels("random", levels) is None


def test_intervals_narrow_with_levels_and_widen_with_disagreeing_seeds():
    assert interval([0, 1] * 50) == pytest.approx((0.4, 0.6), abs=0.015)
    assert interval([0, 1] * 5000) == pytest.approx((0.49, 0.51), abs=0.002)
    assert interval([[0] * 100, [1] * 100]) == (0, 1)
    assert interval([1] * 10) == pytest.approx((0.722, 1), abs=0.001)
