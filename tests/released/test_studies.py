"""The studies and reports of each release open whole, with no training and no testing."""

import json

from sokoban_agents.agents.dqn import Dqn, DqnSettings
from sokoban_agents.report.curves import read_curve
from sokoban_agents.report.runs import summary_of
from sokoban_agents.studies.config import load_study
from sokoban_agents.studies.study import plan_study
from support import command


def planned(files, assignments=None):
    study, last = load_study(files / "study.yaml", assignments)
    return plan_study(study, files / "study.yaml", files / "study", last).jobs


def holds(new, old):
    """Whether `new` has all that `old` has, to within rounding."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return abs(new - old) < 1e-9 if isinstance(old, float) else new == old


def test_runs_and_a_study_are_reported_on(files):
    folders = [files / name for name in ("sarsa", "ppo", "study")]
    rows = summary_of(folders, env="python").rows[:5]
    assert [row.learner for row in rows] == ["sarsa", "ppo", "q_learning", "dqn", "ppo"]
    assert all(row.scores and row.runs[0].finished for row in rows)
    assert all(read_curve(row.runs[0].folder).has("reward") for row in rows)
    lost = [one for row in rows[2:] for one in row.scores["Test"].levels if one.ending == "failed"]
    assert lost
    assert all(one.failure and (one.rescue or one.failure == "impossible") for one in lost)


def test_a_study_stays_finished_with_the_same_summary(files):
    folder = files / "study"
    before = json.loads((folder / "summary.json").read_text())
    before["rows"][-1].pop("model", None)  # its path is that of this copy
    runs = {file: file.stat().st_mtime_ns for file in folder.glob("runs/**/*")}
    for _ in range(2):
        printed = command("study", files / "study.yaml", "--results-dir", files).stdout
        assert f"skipping {len(before['rows'])} already finished" in printed
    assert runs == {file: file.stat().st_mtime_ns for file in folder.glob("runs/**/*")}
    assert holds(json.loads((folder / "summary.json").read_text()), before)
    assert "Released" in (folder / "report.html").read_text("utf-8")


def test_a_study_stays_finished_when_an_agent_gains_a_key(files, monkeypatch):
    class Later(DqnSettings):
        noisy: bool = False

    monkeypatch.setattr(Dqn, "Hyperparameters", Later)
    assert all(job.is_done() for job in planned(files))
    for key, value in [("hyperparameters.noisy", True), ("maps", "5x5/train")]:
        jobs = planned(files, {f"agents.DQN.{key}": value})
        assert [job.name for job in jobs if not job.is_done()] == ["DQN, seed 0"]
