"""Studies that test models which have finished learning."""

import sys

import pytest

from sokoban_agents.errors import SokobanError
from sokoban_agents.report.page import write_report
from sokoban_agents.report.runs import summary_of
from sokoban_agents.studies.jobs import perform
from sokoban_agents.studies.study import gather
from sokoban_agents.studies.summary import write_summary

POLICIES = """
def right(planes):
    return [3] * len(planes)

def broken(planes):
    raise KeyError("a bug")
"""
LEVEL_SETS = {"Room": "room.txt", "Own": "own"}


@pytest.fixture(autouse=True)
def _policies(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "policies.py").write_text(POLICIES)


def test_they_are_tested_once_beside_those_that_train(planned, caplog):
    agents = {"Q": "q_learning", "default": None, "Broken": "policies:broken"}
    agents["Mine"] = {"model": "policies:right", "trained_on": "room.txt"}
    agents["Pushes"] = {"model": "random", "actions": "pushes", "seeds": 1}
    plan = planned(agents=agents, settings={"A": {}, "B": {}}, seeds=2, level_sets=LEVEL_SETS)
    errors = {job.folder: error for job in plan.jobs if (error := perform(job))}
    write_summary(plan.folder / "summary.json", results := gather(plan, errors))

    *trained, default, broken, mine, pushes = results.rows
    assert [row.setting for row in trained] == ["A", "B"]
    assert (list(default.scores), list(default.scores["Room"].by_seed)) == (["Room"], [0])
    assert (list(mine.scores["Own"].by_seed), mine.scores["Room"].seen_levels) == ([0, 1], 1)
    assert default.scores["Room"].solve_rate == mine.scores["Room"].solve_rate == 1
    assert pushes.scores["Room"].random.spread("moves") == (1, 0)
    assert "failed at step 1 of level 'room'" in broken.runs[0].error
    assert 'raise KeyError("a bug")' in next(plan.folder.glob("runs/broken-*.log")).read_text()
    write_report(summary_of([plan.folder]), plan.folder / "report.html")
    page = (plan.folder / "report.html").read_text("utf-8")
    assert "default (taught by a solver)" in page

    again = summary_of([plan.folder], [str(plan.folder.parent / "room.txt")], "python")
    assert [row.agent for row in again.rows if row.scores] == ["Q", "Q", "default", "Pushes"]
    assert "Mine is code" in caplog.text


def test_code_is_tested_each_time_since_it_may_load_anything(planned):
    keys = {"agents": {"Mine": "policies:right"}, "level_sets": LEVEL_SETS}
    perform(job := planned(**keys).jobs[0])
    assert job.is_done()
    assert not planned(**keys).jobs[0].is_done()


def test_an_agent_that_is_only_called_default_still_trains(planned):
    assert planned(agents={"default": {}}, shared={"config": "sarsa"}).jobs[0].trainer


@pytest.mark.parametrize(
    ("agent", "level_set", "cause"),
    [
        ({"model": "random", "training.steps": 5}, "room.txt", "not trained.*training"),
        ({"model": "random", "config": "dqn"}, "room.txt", "not both"),
        ("absent.onnx", "room.txt", "no model at"),
        ("policies:right", "own", "trained_on"),
        ("policies:right", {"maps": "room.txt", "mask": "blocked"}, "cannot obey"),
    ],
)
def test_mistakes_are_found_before_any_work(planned, agent, level_set, cause):
    with pytest.raises(SokobanError, match=cause):
        planned(agents={"Mine": agent}, level_sets={"Test": level_set})
