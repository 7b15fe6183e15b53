import json
import os
import signal
import subprocess
import sys
import time

import pytest
from typer.testing import CliRunner

from sokoban_agents.cli.main import app
from sokoban_agents.report.curves import read_curve
from sokoban_agents.studies.jobs import perform
from sokoban_agents.studies.study import claimed_for_study, gather
from sokoban_agents.studies.summary import read_summary, write_summary
from support import COMMAND
from training_support import episodes_of

FAULTY_AGENTS = """
import os
from sokoban_agents.agents.random_play import RandomAgent

class Raises(RandomAgent):
    def learn(self, transition):
        raise ZeroDivisionError("a bug")

class Dies(RandomAgent):
    def learn(self, transition):
        os._exit(9)
"""


def study(path, *flags):
    arguments = ["study", str(path), "--results-dir", str(path.parent / "results"), *flags]
    return CliRunner().invoke(app, arguments)


def finished(plan):
    assert [perform(job) for job in plan.jobs] == [None] * len(plan.jobs)
    return gather(plan)


def test_failed_and_killed_runs_lose_no_others_and_a_repeat_skips(study_file, monkeypatch):
    agents = {"Q": "q_learning"} | {
        name: {"config": "random", "agent": f"faulty_agents:{name}"} for name in ("Raises", "Dies")
    }
    path = study_file(agents=agents | {"S": "sarsa"})
    (path.parent / "faulty_agents.py").write_text(FAULTY_AGENTS)
    monkeypatch.syspath_prepend(path.parent)
    folder = path.parent / "results" / "study"

    assert "2 of 5 jobs failed" in str(study(path, "--jobs", "1").exception)
    summary = json.loads((folder / "summary.json").read_text())
    assert (summary["format"], summary["version"]) == ("sokoban-agents/study", 1)
    q, raises, dies, s = summary["rows"]
    assert q["scores"]["Own"]["win_rate"] == s["scores"]["Own"]["win_rate"] == 1
    assert 0 < q["scores"]["Own"]["random"]["solve_rate"] < 1
    assert "ZeroDivisionError: a bug" in raises["runs"][0]["error"]
    assert "status 9" in dies["runs"][0]["error"]
    assert "2 runs failed" in (folder / "report.html").read_text("utf-8")

    written = {file: file.stat().st_mtime_ns for file in folder.glob("runs/**/*")}
    again = study(path, "--only", "Q", "--only", "S")
    assert "2 runs, skipping 2 already finished" in again.output
    assert again.exit_code == 0
    assert written == {file: file.stat().st_mtime_ns for file in folder.glob("runs/**/*")}


def test_a_part_never_replaces_the_record_of_the_whole(planned, study_file, tmp_path):
    keys = {"seeds": 2, "agents": {"Q": "q_learning", "S": "sarsa"}}
    finished(planned(**keys))
    path, folder = study_file(**keys), tmp_path / "results" / "study"
    folder.parent.mkdir()
    (tmp_path / "out").rename(folder)
    (folder / ".study").touch()

    def record():
        return [(folder / name).read_bytes() for name in ("summary.json", "report.html")]

    assert study(path, "--only", "Q").exit_code == 0  # there is nothing to lose yet
    first = record()
    assert study(path).exit_code == 0
    whole = record()
    assert whole != first
    for flags in (["--only", "Q"], ["--set", "seeds=1"], ["--seeds", "1"]):
        assert "only a part" in study(path, *flags).output
        assert record() == whole
    rows = json.loads((folder / "part-summary.json").read_text())["rows"]
    assert [row["scores"]["Own"]["seeds"] for row in rows] == [[0], [0]]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal to a process group")
@pytest.mark.opt_in
def test_ctrl_c_saves_the_run_under_way(study_file):
    path = study_file(agents={"sarsa": {"training": {"schedule": "random", "steps": 10**9}}})
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_IGN)  # as under `&`
    with subprocess.Popen([*COMMAND, "study", path, "--jobs=1"], cwd=path.parent, **options) as run:
        try:
            while not any(episodes_of(log.parent) for log in path.parent.rglob("episodes.csv")):
                assert run.poll() is None, run.stderr.read()
                time.sleep(0.05)
            os.killpg(run.pid, signal.SIGINT)
            _, said = run.communicate(timeout=120)
        finally:
            run.kill()
    assert (run.returncode, said) == (130, "Interrupted, and saved. The same command carries on.\n")
    saved = json.loads(next(path.parent.rglob("run.json")).read_text())
    assert saved["stop_reason"] == "interrupted"
    assert saved["steps"] > 0


def test_an_interrupted_run_resumes_where_it_was(planned, monkeypatch):
    monkeypatch.setattr("sokoban_agents.training.loop.SECONDS_AT_A_TIME", 0.002)
    job = planned({"training.schedule": "random", "training.steps": 3000}).jobs[0]
    before, after = [], []

    def stop_halfway(share, _words):
        before.append(share)
        if share > 0.5:
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(KeyboardInterrupt):
        perform(job, stop_halfway)
    assert not job.is_trained()
    assert perform(job, lambda share, _: after.append(share)) is None
    assert job.is_done()
    assert before[-1] <= after[0]


def test_a_new_level_set_needs_no_new_training(planned):
    finished(planned())
    plan = planned(level_sets={"Test": "5x5/test"})
    assert plan.jobs[0].is_trained()
    assert not plan.jobs[0].is_done()


def test_results_say_what_leaks_and_survive_a_move(planned, tmp_path):
    plan = planned(seeds=2, level_sets={"Own": "own", "Test": "5x5/test"})
    write_summary(plan.folder / "summary.json", finished(plan))
    (row,) = read_summary(plan.folder.rename(tmp_path / "moved")).rows
    own, test = row.scores["Own"], row.scores["Test"]
    assert (own.seen_levels, list(own.by_seed), own.spread("moves")) == (1, [0, 1], (1, 0))
    assert own.by_seed[1][0].trace == "R"
    assert (len(test.levels), len(test.random.levels)) == (10, 10)
    assert row.mean("mastered") == 1
    assert all(run.folder.is_dir() for run in row.runs)


def test_a_folder_in_other_use_is_left_alone(study_file):
    path = study_file()
    notes = path.parent / "results" / "study" / "notes.txt"
    with claimed_for_study(path.parent / "results" / "busy"):
        assert "already running" in str(study(path, "--run-id", "busy").exception)
    notes.parent.mkdir()
    notes.write_text("mine")
    assert "something other than a study" in str(study(path).exception)
    assert list(notes.parent.iterdir()) == [notes]


@pytest.mark.usefixtures("player")
@pytest.mark.opt_in
def test_ppo_takes_part_with_its_curve_steps_and_time(planned):
    pytest.importorskip("mlagents")
    ppo = {"config": "ppo_thesis", "training.steps": 600, "behaviors.Sokoban.summary_freq": 200}
    plan = planned(agents={"PPO": ppo | {"game": {"max_steps": 5, "reward": {"time": -0.25}}}})
    (row,) = finished(plan).rows
    (run,) = row.runs
    assert (run.finished, run.stop_reason, run.seed) == (True, "reached 600 steps", 0)
    assert run.steps >= 600
    assert run.seconds > 0
    assert row.scores["Own"].seen_levels == 1
    assert plan.jobs[0].is_done()
    curve = read_curve(run.folder)
    assert (curve.settings.max_steps, curve.settings.reward.time) == (5, -0.25)
    assert curve.has("solved")
    assert -1.25 <= curve.term("time") <= -0.25
