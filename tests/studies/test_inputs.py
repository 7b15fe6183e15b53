"""A stored result is used again only while all that made it is the same."""

import json
import sys

import pytest

import sokoban_agents as sa
from sokoban_agents.report.runs import summary_of
from sokoban_agents.studies.jobs import perform
from sokoban_agents.studies.study import gather
from sokoban_agents.studies.summary import write_summary

AGENT = """
from sokoban_agents.agents.random_play import RandomAgent

class Mine(RandomAgent):
    def learn(self, transition):
        import its_helper
"""
FEW_STEPS = {"training.schedule": "random", "training.steps": 1}


def finished(plan):
    assert [perform(job) for job in plan.jobs] == [None] * len(plan.jobs)
    write_summary(plan.folder / "summary.json", summary := gather(plan))
    return summary


@pytest.mark.parametrize("edited", ["own_agent.py", "its_helper.py"])
def test_an_edit_to_ones_own_agent_trains_again_and_keeps_the_old_run(
    planned, tmp_path, monkeypatch, edited
):
    monkeypatch.syspath_prepend(tmp_path)
    for name, text in {"own_agent": AGENT, "its_helper": ""}.items():
        (tmp_path / f"{name}.py").write_text(text)
        monkeypatch.delitem(sys.modules, name, raising=False)
    agents = {"Mine": {"config": "random", "agent": "own_agent:Mine", **FEW_STEPS}}
    finished(before := planned(agents=agents))
    assert planned(agents=agents).jobs[0].is_done()
    with (tmp_path / edited).open("a") as file:
        file.write("SIGN = -1\n")
    del sys.modules["own_agent"]  # as in a new process
    job = planned(agents=agents).jobs[0]
    assert not job.is_trained()
    assert job.folder != before.jobs[0].folder
    assert before.jobs[0].is_done()


def test_a_changed_input_file_trains_again(planned, tmp_path, monkeypatch):
    (weights := tmp_path / "weights").write_text("first")
    trainer = type(planned().jobs[0].trainer)
    monkeypatch.setattr(trainer, "inputs", [weights])
    finished(planned(FEW_STEPS))
    assert planned(FEW_STEPS).jobs[0].is_done()
    weights.write_text("second")
    assert not planned(FEW_STEPS).jobs[0].is_trained()


def test_a_run_that_was_resumed_by_hand_is_tested_again(planned, tmp_path):
    (tmp_path / "room.txt").write_text("######\n#@ $.#\n######\n")
    (row,) = finished(plan := planned(FEW_STEPS)).rows
    assert row.scores["Own"].solve_rate == 0
    run = plan.jobs[0].folder
    sa.train(run / "configuration.yaml", resume=True, settings={"training.steps": 3000})

    reported = summary_of([plan.folder])
    (row,) = reported.rows
    assert (row.scores["Own"].solve_rate, row.runs[0].steps) == (1, 3000)
    assert "tested again" in reported.notes[-1]
    assert not planned(FEW_STEPS).jobs[0].is_done()
    assert finished(planned(FEW_STEPS)).rows[0].scores["Own"].solve_rate == 1


def test_a_given_file_that_changes_is_tested_again(planned, tmp_path):
    def train(steps):
        maps, settings = tmp_path / "room.txt", FEW_STEPS | {"training.steps": steps}
        where = {"run_id": "given", "results_dir": tmp_path, "force": True}
        sa.train("q_learning", maps=maps, env="python", settings=settings, **where)

    keys = {"agents": {"Given": {"model": "given"}}, "level_sets": {"Room": "room.txt"}}
    (tmp_path / "room.txt").write_text("######\n#@ $.#\n######\n")
    train(1)
    assert finished(plan := planned(**keys)).rows[0].scores["Room"].solve_rate == 0
    assert planned(**keys).jobs[0].is_done()
    train(3000)
    assert not planned(**keys).jobs[0].is_done()
    assert summary_of([plan.folder]).rows[0].scores["Room"].solve_rate == 1


def test_warnings_reach_the_summary(planned, tmp_path):
    (tmp_path / "odd.txt").write_text("; done\n####\n#@*#\n####\n\n; lost\n#####\n#$@.#\n#####\n")
    finished(plan := planned(level_sets={"Odd": "odd.txt", "Room": "room.txt"}))
    left_out, leak = json.loads((plan.folder / "summary.json").read_text())["notes"]
    assert "'done'" in left_out
    assert summary_of([plan.folder]).rows[0].scores["Odd"].ceiling == 0
    assert leak.startswith("Room: Not unseen")
    assert summary_of([plan.folder]).all_notes() == [left_out]


def test_validation_levels_lie_beside_the_study_and_a_change_trains_again(planned, tmp_path):
    (folder := tmp_path / "valid").mkdir()
    changes = {"training.validation": {"maps": "valid", "every": 100}}

    def run_folder(row):
        (folder / "a.txt").write_text(f"#####\n#   #\n{row}\n#   #\n#####\n")
        return planned(changes).jobs[0].folder

    assert run_folder("#@$.#") == run_folder("#@$.#") != run_folder("#.$@#")
