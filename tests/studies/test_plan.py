import re

import pytest

from sokoban_agents.errors import SokobanError
from sokoban_agents.files import find_study
from sokoban_agents.studies.config import load_study
from sokoban_agents.studies.jobs import perform


def folders(plan):
    return [job.folder for job in plan.jobs if job.trainer]


def test_agents_are_crossed_with_settings_and_seeds(planned):
    plan = planned(
        seeds=2,
        agents={"Q": "q_learning", "S": {"config": "sarsa", "seeds": [7]}},
        settings={"plain": None, "masked": {"game.mask": "deadlock"}},
    )
    assert [job.name for job in plan.jobs if job.trainer] == [
        *("Q, plain, seed 0", "Q, masked, seed 0", "S, plain, seed 7", "S, masked, seed 7"),
        *("Q, plain, seed 1", "Q, masked, seed 1"),
    ]
    assert [entry.jobs[0].trainer.settings.mask for entry in plan.entries] == [
        "none",
        "deadlock",
    ] * 2
    assert len(plan.baselines) == 1


def test_later_layers_win(planned):
    def layer(*terms, weight):
        return {f"game.reward.{term}": weight for term in terms}

    plan = planned(
        layer("time", weight=4),
        shared={"env": "python", **layer("step", "push", "solved", "time", weight=1)},
        agents={"sarsa": layer("push", "solved", "time", weight=2)},
        settings={"one": {"game": {"reward": {"solved": 3, "time": 3}}}},
    )
    reward = plan.jobs[0].trainer.settings.reward
    assert (reward.step, reward.push, reward.solved, reward.time) == (1, 2, 3, 4)


def test_a_study_can_be_cut_down(planned):
    agents = {"Q": "q_learning", "S": "sarsa"}
    assignments = {"agents.S.game.max_steps": 9, "level_sets.Own.episodes": 3}
    (entry,) = planned(assignments, most_seeds=2, only=["S"], seeds=5, agents=agents).entries
    assert [job.seed for job in entry.jobs] == [0, 1]
    job = entry.jobs[0]
    assert (job.trainer.agent, job.trainer.settings.max_steps) == ("sarsa", 9)
    assert job.eval_sets[0].options.episodes == 3


def test_a_folder_changes_with_what_the_run_learns_from_and_nothing_else(planned, tmp_path):
    before = folders(planned())
    assert folders(planned({"training.checkpoint_seconds": 1}, title="Other")) == before
    assert folders(planned(level_sets={"Test": "5x5/test"})) == before
    assert folders(planned({"hyperparameters.alpha": 0.5})) != before
    (tmp_path / "room.txt").write_text("#####\n#.$@#\n#####\n")
    assert folders(planned()) != before


def test_names_never_lead_out_of_the_study_or_collide(planned, tmp_path):
    found = folders(planned(agents=dict.fromkeys(["../a", "a", "A", "学", "習"], "sarsa")))
    assert len(set(found)) == 5
    assert {folder.parent for folder in found} == {tmp_path / "out" / "runs"}


def test_own_terms_are_the_runs_and_random_play_gets_them_too(planned):
    plan = planned(
        settings={"plain": None, "hard": {"game": {"mask": "blocked", "max_steps": 7}}},
        level_sets={"Own": {"maps": "own", "mask": "own", "max_steps": "own"}},
    )
    options = [job.eval_sets[0].options for job in plan.baselines.values()]
    assert [(one.mask, one.max_steps) for one in options] == [("none", 200), ("blocked", 7)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"agent": "sarsa"}, "not a study"),
        ({"sedes": 2}, "Did you mean 'seeds'"),
        ({"seeds": 10**9}, "from 1 to 1,000"),
        ({"seeds": "0-2"}, r"or a list such as \[0, 7\]"),
        ({"seeds": [1, 1]}, "listed twice"),
        ({"seeds": 1000, "settings": dict.fromkeys("abcdefghijk")}, "at most 10,000 runs"),
        ({"agents": {"sarsa": {"seed": 3}}}, r"seeds: \[7\]"),
        ({"agents": {"sarsa": None, "B": "nothing"}}, "'B'.*no config at 'nothing'"),
        ({"agents": {"sarsa": {"game.max_step": 5}}}, "Did you mean 'max_steps'"),
        ({"agents": {"sarsa": {"training.schedule": "random"}}}, "Say when to stop"),
        ({"agents": {"sarsa": {"tested_on": "own"}}}, "Did you mean 'Own'"),
        ({"level_sets": {"Big": "7x7/test"}}, "cannot be tested on 'Big'"),
        ({"level_sets": {"Own": {"maps": "own", "mask": "all"}}}, "Own.mask"),
        ({"level_sets": {"Own": {"maps": "own", "max_steps": 0}}}, "Own.max_steps"),
        ({"test_env": "editor"}, "cannot wait for Play"),
        ({"only": ["q"]}, "No agent or setting is named 'q'"),
    ],
)
def test_a_mistake_is_refused_before_any_work(planned, tmp_path, keys, message):
    with pytest.raises(SokobanError, match=message):
        planned(**keys)
    assert not (tmp_path / "out").exists()


def test_the_thesis_study_trains_in_the_mirror_and_tests_on_the_default_player():
    study, _ = load_study(find_study("thesis"))
    assert (study.shared.changes, study.test_env) == ({"env": "python"}, None)
    assert study.agents["REINFORCE"].published.level_sets["Ten test maps"].pooled_win_rate == 0.127


def test_ppo_without_a_player_fails_alone(planned, monkeypatch):
    monkeypatch.setattr("sokoban_agents.unity.players.CHECKOUT", None)
    plan = planned(agents={"PPO": "ppo_thesis", "Q": "q_learning"})
    monkeypatch.chdir(plan.folder.parent)
    ppo, q = (entry.jobs[0] for entry in plan.entries)
    assert re.search("sokoban build|ML-Agents", perform(ppo))
    assert perform(q) is None
