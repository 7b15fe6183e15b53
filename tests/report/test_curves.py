import numpy as np
import pytest

from sokoban_agents.errors import SokobanError
from sokoban_agents.report import curves
from sokoban_agents.report.figures import over_seeds
from sokoban_agents.training.log import COLUMNS


def logged(folder, solved, tail=""):
    (folder / "configuration.yaml").write_text("agent: sarsa\ngame: {max_steps: 1000}\n")
    blank = dict.fromkeys(COLUMNS, 0) | dict.fromkeys(("loss", "win", "accuracy"), "")
    rows = [
        blank
        | {"episode": n, "total_steps": 9 * n, "steps": 9, "solved": won, "reward_solved": won}
        for n, won in enumerate(solved, 1)
    ]
    lines = [",".join(map(str, row)) + "\n" for row in [COLUMNS, *(row.values() for row in rows)]]
    (folder / "episodes.csv").write_text("".join(lines) + tail)
    return curves.read_curve(folder)


def test_a_long_log_shrinks_to_its_means_across_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(curves, "_CHUNK_BYTES", 10_000)
    curve = logged(tmp_path, [0] * 1500 + [1] * 4500, tail="6001,0,1.")
    assert (len(curve.counts), curve.counts.sum()) == (2000, 6000)
    assert curve.coarser("solved", 4).tolist() == [0, 1, 1, 1]
    assert curve.term("solved") == 0.75
    assert not curve.has("accuracy")


def test_an_unsolved_episode_counts_as_the_step_limit(tmp_path):
    assert logged(tmp_path, [0, 1]).columns["steps"].tolist() == [1000, 9]


def test_learning_is_dated_from_the_last_relapse(tmp_path):
    assert logged(tmp_path, ([0] * 300 + [1] * 300) * 2).learned_at() == 901
    assert logged(tmp_path, [1] * 300).learned_at() == 1
    assert logged(tmp_path, [1] * 300 + [0] * 300 + [1] * 5).learned_at() is None


def test_a_curve_is_binned_by_steps_and_ends_where_its_run_did(tmp_path):
    curve = logged(tmp_path, [0, 0, 0, 1, 1, 1])  # episodes of nine steps
    steps, rates = curve.binned("solved", "total_steps", np.array([0, 20, 40, 60, 80, 100]))
    assert (steps.tolist(), rates.tolist()) == ([13.5, 31.5, 49.5], [0, 0.5, 1])


def test_a_band_spans_the_seeds_that_got_so_far():
    steps, *band = over_seeds([([10, 20], [0, 0.5]), ([10, 20, 30], [1, 1, 0.25])])
    assert steps.tolist() == [10, 20, 30]
    assert np.array(band).tolist() == [[0.5, 0.75, 0.25], [0, 0.5, 0.25], [1, 1, 0.25]]


def test_the_validation_curve_is_read_as_a_spreadsheet_saves_it(tmp_path):
    (tmp_path / "validation.csv").write_bytes(b"\xef\xbb\xbfsteps,solve_rate\r\n10,0.5\r\n")
    assert logged(tmp_path, [1]).validation == {10: 0.5}
    (tmp_path / "validation.csv").write_text("steps;solve_rate\n10;0,5\n")
    with pytest.raises(SokobanError, match=r"validation\.csv is damaged"):
        curves.read_curve(tmp_path)
