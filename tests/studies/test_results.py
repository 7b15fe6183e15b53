import pytest

from sokoban_agents.evaluation.result import Trial
from sokoban_agents.studies.measuring import Exam, LevelMeasures, Measurement
from sokoban_agents.studies.results import score_of

EXAM = Exam("Test", "test", (), Trial(episodes=100), False, "python")


def level(rate, wins=0, episodes=5, moves=(), **more):
    sums = (sum(moves), sum(count**2 for count in moves))
    rates = {"solve_rate": rate, "win_rate": rate, "accuracy": rate} | more
    pooled = {"pooled_wins": wins, "pooled_episodes": episodes}
    solved = {"solved_episodes": len(moves), "moves": sums, "pushes": sums}
    return LevelMeasures(name="", board="", trace="", ending="failed", **rates, **pooled, **solved)


def seed(*levels):
    return Measurement(env="python", trial=Trial(), seen_levels=0, levels=list(levels))


def test_every_level_weighs_the_same_except_when_pooled():
    score = score_of(EXAM, [seed(level(1, 495, 495), level(0)), seed(level(0), level(0))])
    assert score.win_rate == 0.25
    assert score.pooled_win_rate == pytest.approx(0.99 / 2)


def test_moves_are_spread_over_the_solved_episodes_of_all_seeds():
    score = score_of(EXAM, [seed(level(1, moves=[2, 4, 4, 4])), seed(level(1, moves=[5, 5, 7, 9]))])
    assert score.moves == (5, 2)


def test_a_level_with_no_known_optimum_counts_only_as_solved():
    score = score_of(EXAM, [seed(level(0), level(1, episodes=0, win_rate=None, accuracy=None))])
    assert (score.solve_rate, score.win_rate) == (0.5, 0)


def test_on_one_level_the_interval_is_over_episodes():
    low, high = score_of(EXAM, [seed(level(0.9))]).intervals["solve_rate"]
    assert (low, high) == pytest.approx((0.84, 0.96), abs=0.015)
