import shutil
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import sokoban_agents as sa
from sokoban_agents.envs.vector import SokobanVectorEnv
from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation import rollouts
from sokoban_agents.evaluation.intervals import interval
from sokoban_agents.evaluation.results import Frames, Result
from sokoban_agents.game.episodes import accuracy, default_reward, is_win
from sokoban_agents.levels import Level, orient
from sokoban_agents.levels.level import room_ids
from sokoban_agents.models.policy import Metadata
from sokoban_agents.models.table import TablePolicy, keys_of
from sokoban_agents.runs.provenance import Provenance
from support import drawn
from training_support import ONE_PUSH, ROUND_THE_BOX, level_file, trained

EASY, HARDER = Level("easy", ONE_PUSH), Level("harder", ROUND_THE_BOX)


def evaluate(model, levels, **options):
    return sa.evaluate(model, levels, **{"env": "python"} | options)


def scripted(level, moves):
    """A table that plays `moves` on `level`, and up everywhere else."""
    env, table = SokobanVectorEnv(1, [level]), {}
    observations, _ = env.reset()
    for action in map("udlr".index, moves):
        table[keys_of(observations)[0]] = np.eye(4)[action].tolist()
        observations = env.step([action])[0]
    return TablePolicy(Metadata(agent="script", view=env.view), table)


def test_pooling_lets_one_quick_win_hide_a_failure():
    result = evaluate(scripted(EASY, "r"), [EASY, HARDER])
    assert [result.mean(name) for name in ("solve_rate", "win_rate", "accuracy")] == [0.5] * 3
    assert result.pooled_win_rate == 1000 / 1005
    assert [level.trace for level in result.levels] == ["R", "u" * 200]


def test_a_detour_costs_accuracy():
    (level,) = evaluate(scripted(HARDER, "uldlu"), [HARDER]).levels
    assert (level.trace, level.optimal, level.accuracy) == ("uLdlU", pytest.approx(10.15), 1)
    (level,) = evaluate(scripted(HARDER, "lluurrdldlu"), [HARDER]).levels
    assert level.accuracy == pytest.approx(10.09 / 10.15)


@pytest.mark.parametrize(("bumps", "wins"), [(5, True), (6, False)])
def test_a_win_is_within_half_a_point(bumps, wins):
    assert is_win(default_reward(1 + bumps, 1, bumps, True), True, 10.09) == wins


def test_accuracy_is_clipped():
    assert [accuracy(reward, True, 10) for reward in (-3, 5, 12)] == [0, 0.5, 1]


def test_levels_that_measure_nothing_are_noted(caplog):
    levels = [EASY, drawn("####|#@*#|####", "done"), drawn("#####|#$@.#|#####", "lost")]
    result = evaluate(scripted(EASY, "r"), levels)
    assert [level.name for level in result.levels] == ["easy", "lost"]
    assert (result.mean("solve_rate"), result.mean("win_rate")) == (0.5, 0.5)
    assert "'done'" in caplog.messages[0]
    assert result.ceiling == 0.5


@pytest.mark.parametrize("boards", [1, 7, 4096])
def test_short_episodes_are_not_favoured_however_the_boards_are_shared(monkeypatch, boards):
    monkeypatch.setattr(rollouts, "_MOST_BOARDS", boards)
    corridor = drawn("#####|#@$.#|#####")
    (level,) = evaluate("random", corridor, episodes=1500, max_steps=3).levels
    assert level.episodes == 1500
    assert level.solve_rate == pytest.approx(1 - 0.75**3, abs=0.04)


def test_more_levels_than_boards_keep_their_order(monkeypatch):
    monkeypatch.setattr(rollouts, "_MOST_BOARDS", 2)
    result = evaluate(scripted(EASY, "r"), [HARDER, HARDER, EASY, HARDER, EASY])
    assert result.table("solve_rate").tolist() == [[0, 0, 1, 0, 1]]


def test_a_player_and_the_mirror_give_the_same_figures(player):
    options = {"seed": 3, "mask": "deadlock", "max_steps": 30}
    on_player = evaluate("random", "5x5/test", env=player, **options)
    assert on_player.levels == evaluate("random", "5x5/test", **options).levels


def test_a_level_too_large_for_the_model_is_named():
    with pytest.raises(SokobanError, match=r"'wide' is 3x7, but .* 5x5 board"):
        evaluate(scripted(EASY, "r"), [drawn("#######|#@$  .#|#######", "wide")])


def test_a_turned_room_with_its_box_elsewhere_is_still_seen(tmp_path):
    run = trained(tmp_path / "run", "sarsa", {"maps": level_file(tmp_path, ROUND_THE_BOX)})
    moved = drawn("#####|#.$@#|#   #|#   #|#####")
    levels = [Level.from_grid(orient(moved.grid, 5), "turned"), drawn("#####|#@$.#|#####")]
    copied = shutil.copy(run / "Sokoban.onnx", tmp_path / "copy.onnx")
    assert [evaluate(one, levels).seen_levels for one in (run, copied, "random")] == [1, 1, 0]


def test_a_model_whose_training_is_partly_unknown_is_never_called_unseen():
    partly = Provenance.of(room_ids([EASY]), complete=False)
    policy = scripted(EASY, "r").with_metadata(provenance=partly)
    result = evaluate(policy, [EASY, drawn("#####|#@$.#|#####")])
    assert result.to_dict()["seen_levels"] is None
    assert "are unknown, and may be these" in repr(result)
    assert result.to_dict()["notes"][0].startswith("Not unseen: at least 1 of these 2")


def test_frames_are_the_first_episodes_boards():
    (level,) = evaluate(scripted(EASY, "r"), drawn("#####|#@$.#|#####"), max_steps=1).levels
    assert level.frames == ["#####\n#@$.#\n#####"] * 2
    assert level.rescue_frames == ["#####\n#@$.#\n#####", "#####\n# @*#\n#####"]
    assert Frames.of(level.rescue_frames * 2).boards() == level.rescue_frames * 2


def test_pass_at_k_is_the_share_of_sets_of_k_episodes_with_a_solved_one():
    result = evaluate("random", [EASY, HARDER], episodes=6, max_steps=5)
    episodes = [[n < level.solved_episodes for n in range(6)] for level in result.levels]
    assert 0 < result.pass_at(1) == pytest.approx(result.solve_rate)
    assert result.pass_at(3) == pytest.approx(
        np.mean([any(some) for one in episodes for some in combinations(one, 3)])
    )
    assert evaluate(scripted(EASY, "r"), [EASY, HARDER]).pass_at(99) == 0.5
    with pytest.raises(SokobanError, match="from 1 to the episodes"):
        result.pass_at(7)


def test_seeds_join_into_one_result():
    first, second = (evaluate("random", [EASY, HARDER], seed=seed, max_steps=9) for seed in (0, 1))
    both = Result.joined([first, second])
    assert both.table("solve_rate").shape == (2, 2)
    assert both.solve_rate == pytest.approx((first.solve_rate + second.solve_rate) / 2)
    pooled = (first.pooled_win_rate + second.pooled_win_rate) / 2
    assert both.pooled_win_rate == pytest.approx(pooled)
    assert Result.joined([first, replace(second, seen_levels=None)]).seen_levels is None


def test_moves_are_spread_over_the_solved_episodes_of_all_seeds():
    short, long = (evaluate(scripted(HARDER, moves), HARDER) for moves in ("uldlu", "lluurrdldlu"))
    both = Result.joined([short, replace(long, by_seed={1: long.levels})])
    assert both.spread("moves") == (8, 3)


def test_intervals_narrow_with_levels_and_widen_with_disagreeing_seeds():
    assert interval([0, 1] * 50) == pytest.approx((0.4, 0.6), abs=0.015)
    assert interval([0, 1] * 5000) == pytest.approx((0.49, 0.51), abs=0.002)
    assert interval([[0] * 100, [1] * 100]) == (0, 1)
    assert interval([1] * 10) == pytest.approx((0.722, 1), abs=0.001)


def test_the_move_ratio_is_over_the_solved_levels():
    result = evaluate(scripted(HARDER, "lluurrdldlu"), [HARDER, EASY])
    assert [level.move_ratio for level in result.levels] == [11 / 5, None]
    assert (result.solve_rate, result.move_ratio) == (0.5, 11 / 5)
