"""Grids, pooled models, and what a study says of the differences between its rows."""

import csv
import json
import shutil
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

import sokoban_agents as sa
from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.intervals import difference_interval
from sokoban_agents.report.curves import Curve
from sokoban_agents.report.exports import sheets
from sokoban_agents.report.lead import lead, leads
from sokoban_agents.report.runs import summary_of
from sokoban_agents.studies.jobs import perform
from sokoban_agents.studies.study import gather
from sokoban_agents.studies.summary import Row, RunSummary, Summary, read_summary, write_summary

GRID = {"hyperparameters.alpha": [0.1, 0.5], "game": {"mask": ["none", "deadlock"]}}


def finished(plan):
    assert not any(map(perform, plan.jobs))
    write_summary(plan.folder / "summary.json", gather(plan))
    return json.loads((plan.folder / "summary.json").read_text())


def test_a_grid_trains_every_combination(planned):
    plan = planned({"training.steps": 200}, grid=GRID)
    trainers = [entry.jobs[0].trainer for entry in plan.entries]
    assert [(one.hyperparameters.alpha, one.settings.mask) for one in trainers] == [
        (alpha, mask) for alpha in (0.1, 0.5) for mask in ("none", "deadlock")
    ]
    stored = finished(plan)
    assert stored["rows"][1]["grid"] == {"hyperparameters.alpha": 0.1, "game.mask": "deadlock"}
    assert len(stored["differences"]) == 6
    first = stored["differences"][0]
    assert (first["a"], first["b"]) == ("Q, alpha=0.1, mask=none", "Q, alpha=0.1, mask=deadlock")
    a, b = (row["scores"]["Own"]["solve_rate"] for row in stored["rows"][:2])
    assert first["interval"][0] < first["solve_rate"] == a - b < first["interval"][1]
    assert read_summary(plan.folder).grid_keys == ["hyperparameters.alpha", "game.mask"]

    wider = planned({"training.steps": 200, "grid.hyperparameters.alpha": [0.5, 0.9]}, grid=GRID)
    assert [entry.jobs[0].is_done() for entry in wider.entries] == [True, True, False, False]


def test_a_grid_is_crossed_with_the_settings(planned):
    plan = planned(grid={"game.mask": "blocked"}, settings={"A": {}, "B": {"config": "sarsa"}})
    assert [(one.setting, one.learner) for one in plan.entries] == [
        ("A, mask=blocked", "q_learning"),
        ("B, mask=blocked", "sarsa"),
    ]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"grid": {"hyperparameters.alfa": [0.1]}}, "alpha"),
        ({"grid": {"hyperparameters.alpha": [0.1, 7]}}, "alpha=7"),
        ({"grid": {"hyperparameters.alpha": []}}, "needs a list"),
        ({"grid": {"hyperparameters.alpha": [0.1, 0.10]}}, "each given once"),
        ({"grid": {"seed": [0, 1]}}, "cannot vary"),
        ({"grid": ["game.mask"]}, "give lines"),
        ({"grid": {key: [*range(99)] for key in "abcdefgh"}}, "at most 10,000 runs"),
        ({"grid": {"device": ["cuda"]}}, "no use for device"),
        ({"grid": GRID, "settings": {"A": {"game.mask": "none"}}}, "both the grid and"),
        ({"grid": GRID, "assignments": {"game.mask": "none"}}, "The grid varies"),
        ({"grid": GRID, "agents": {"default": {}}, "level_sets": {"R": "room.txt"}}, "none of"),
        ({"agents": {"R": {"model": ["random"] * 2, "trained_on": "room.txt"}}}, "listed twice"),
    ],
)
def test_mistakes_are_found_before_any_work(planned, keys, cause):
    with pytest.raises(SokobanError, match=cause):
        planned(**keys)


def test_models_are_pooled_as_seeds(planned, tmp_path):
    (tmp_path / "left.txt").write_text("#####\n#.$@#\n#   #\n#   #\n#####\n")
    for name, maps in (("good", "room.txt"), ("bad", "left.txt")):
        config = {"agent": "q_learning", "maps": str(tmp_path / maps), "training": {"steps": 500}}
        sa.train(config | {"env": "python"}, run_id=name, results_dir=tmp_path)
    level_sets = {"Room": {"maps": "room.txt", "greedy": True, "max_steps": 1}}
    plan = planned(agents={"Both": {"model": ["good", "bad"]}}, level_sets=level_sets)
    score = finished(plan)["rows"][0]["scores"]["Room"]
    assert (score["seeds"], score["seen_levels"]) == ([0, 1], 1)

    def rates():
        return summary_of([plan.folder]).rows[0].scores["Room"].table("solve_rate").tolist()

    assert rates() == [[1], [0]]
    shutil.copytree(tmp_path / "good", tmp_path / "bad", dirs_exist_ok=True)
    assert rates() == [[1], [1]]


@pytest.mark.parametrize(("seeds", "levels", "spread"), [(2, 150, 0.5), (3, 500, 1), (5, 20, 0.3)])
def test_an_interval_covers_the_truth_with_few_seeds(seeds, levels, spread):
    rng = np.random.default_rng(0)

    def covers_zero():
        ease = rng.normal(0, 1.5, levels)
        a, b = (
            rng.logistic(size=(seeds, levels)) < ease + rng.normal(0, spread, (seeds, 1))
            for _ in "ab"
        )
        low, high = difference_interval(a, b)
        return low <= 0 <= high

    assert np.mean([covers_zero() for _ in range(400)]) > 0.93


@pytest.fixture(scope="module")
def summary():
    """Of rows whose seeds each solve the first so many of 100 levels. Random play solves 30."""
    base = sa.evaluate("random", "#####\n#@$.#\n#####", env="python")

    def result(counts, **changes):
        by_seed = {
            seed: [replace(base.levels[0], solve_rate=float(n < count)) for n in range(100)]
            for seed, count in enumerate(counts)
        }
        return replace(base, by_seed=by_seed, **changes)

    def made(rows, seen_levels=0):
        def scores(sets):
            return {
                name: result(counts, baseline=result([30]), seen_levels=seen_levels)
                for name, counts in zip(("Unseen", "Other"), sets, strict=False)
            }

        rows = [Row(agent=k, learner="dqn", runs=[], scores=scores(v)) for k, v in rows.items()]
        return Summary(title="", level_sets=list(rows[0].scores), rows=rows)

    return made


@pytest.mark.parametrize(
    ("a", "b", "verdict", "words"),
    [
        (
            [50, 52, 51],
            [80, 82, 81],
            "ahead",
            "B is ahead. It solves 81.0%, 30.0 points more than A",
        ),
        ([50, 52, 51], [60, 99, 84], "tie", "B and A tie"),
        ([60, 60], [60, 60], "tie", "0.0 points more than B"),
        ([5, 5], [5, 5], "random", "no agent beats random play, which solves 30.0%"),
        ([5, 5], [31, 32], "random", "no agent is shown to beat random play"),
        ([50], [80], "ahead", "over levels). Random play solves 30.0%. One seed cannot show"),
    ],
)
def test_the_lead_claims_only_what_is_shown(summary, a, b, verdict, words):
    found = lead(summary({"A": [a], "B": [b]}), "Unseen")
    assert found.verdict == verdict
    assert words in found.sentence


def test_other_level_sets_lead_only_if_they_say_something_else(summary):
    assert len(leads(summary({"A": [[50], [60]], "B": [[80], [90]]}))) == 1
    assert len(leads(summary({"A": [[50], [90]], "B": [[80], [60]]}))) == 2


@pytest.mark.parametrize("seen_levels", [None, 3])
def test_the_lead_says_unseen_only_if_that_is_known(summary, seen_levels):
    assert "unseen" not in lead(summary({"A": [[80]]}, seen_levels), "Unseen").sentence.lower()


def test_the_lead_owns_up_to_failed_runs(summary, tmp_path):
    found = summary({"A": [[80]]})
    found.rows[0].runs.append(RunSummary(folder=tmp_path, agent="dqn", seed=1, error="killed"))
    assert "1 run failed" in lead(found, "Unseen").sentence


def test_the_thesis_measures_are_shown_only_if_asked_for_or_published(planned):
    published = {"Q": {"config": "q_learning", "published": {"Own": {"win_rate": 0.5}}}}
    studies = ({}, {"measures": ["move_ratio", "accuracy"]}, {"agents": published})
    assert [gather(planned(**keys)).measures for keys in studies] == [
        [],
        ["accuracy"],
        ["win_rate"],
    ]


def test_a_grid_key_does_not_lose_its_column_to_one_of_that_name(planned, tmp_path):
    (tmp_path / "left.txt").write_text("#####\n#.$@#\n#   #\n#   #\n#####\n")
    grid = {"maps": ["room.txt", "left.txt"], "agent": ["sarsa"]}
    plan = planned({"training.steps": 50}, grid=grid, level_sets={"Room": "room.txt"})
    finished(plan)
    summary = read_summary(plan.folder)
    text = sheets(summary, defaultdict(Curve))["results"].decode()
    line = list(csv.DictReader(text.splitlines()))[1]
    assert (line["agent"], line["grid.agent"]) == ("Q", "sarsa")
    assert (line["maps"], line["grid.maps"]) == ("room.txt", "left.txt")


def test_own_levels_leave_out_those_held_out_for_validation(planned):
    shared = {"env": "python", "maps": "5x5/train", "training.validation.maps": 0.5}
    (job,) = planned(shared=shared).entries[0].jobs
    assert list(job.eval_sets[0].levels) == job.trainer.levels


def test_pooled_results_own_up_to_any_model_from_another_game():
    first = sa.evaluate("random", "#####|#@$.#|#####", env="python")
    assert first.joined([first, replace(first, trained_in="ice")]).trained_in == "ice"


def test_a_report_in_another_game_does_not_show_the_stored_results(planned):
    finished(plan := planned({"training.steps": 50}))
    for file in plan.folder.glob("runs/*/tests/*.json"):
        file.write_text(json.dumps(json.loads(file.read_text()) | {"game": "ice"}))
    for env, game in ((None, "ice"), ("python", "classic")):
        assert summary_of([plan.folder], env=env).rows[0].scores["Own"].game == game
