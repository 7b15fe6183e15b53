import pytest

import sokoban_agents as sa
from sokoban_agents.agents import profit_sharing
from sokoban_agents.models.loading import load_model
from sokoban_agents.training.loop import AgentTrainer
from sokoban_agents.training.train import make_trainer, train_into
from training_support import ONE_PUSH, ROUND_THE_BOX, episodes_of, level_file

TWO_BOXES = "######\n#@   #\n# $$ #\n# .. #\n######"


@pytest.fixture
def run(tmp_path):
    maps = level_file(tmp_path, ONE_PUSH, ROUND_THE_BOX, TWO_BOXES)

    def run(name, changes=None, **options):
        short = {"maps": maps, "game.max_steps": 30, "training.episodes": 120}
        changes = short | {"training.log_every": 1} | (changes or {})
        summary = train_into(make_trainer("profit_sharing", changes), tmp_path / name, **options)
        table = load_model(tmp_path / name).table
        assert table
        return table, episodes_of(tmp_path / name), summary["steps"], summary["solved_episodes"]

    return run


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"game.mask": "deadlock", "game.symmetry": True, "training.log_every": 7},
        {"game": {"view": "board", "size": None, "stay": False, "end_on_deadlock": False}},
        {"game.size": 3, "hyperparameters.ratio": 0.1},  # look-alike positions, vanishing credit
    ],
)
def test_the_compiled_loop_learns_and_logs_what_the_ordinary_one_does(run, monkeypatch, changes):
    with monkeypatch.context() as patched:
        patched.setattr(profit_sharing, "_EPISODES_AT_A_TIME", 25)
        patched.delattr(AgentTrainer, "_play_one_step")
        compiled = run("compiled", changes)
    monkeypatch.setattr(profit_sharing.ProfitSharingTrainer, "work", AgentTrainer.work)
    assert run("ordinary", changes) == compiled


def test_a_player_teaches_the_same(run, player):
    few = {"training.episodes": 20}
    assert run("player", few | {"env": player}) == run("mirror", few)


def test_cutting_deadlocked_episodes_short_changes_no_weight(run):
    table, _, steps, solved = run("cut")
    uncut_table, _, uncut_steps, uncut_solved = run("uncut", {"game.end_on_deadlock": False})
    assert (table, solved) == (uncut_table, uncut_solved)
    assert steps < uncut_steps


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"training.episodes": 50}, {}),
        ({"training.episodes": 50}, {"training.steps": 10**6}),  # into the ordinary loop
        ({"training.steps": 333}, {}),  # out of it, in the middle of an episode
    ],
)
def test_it_resumes_exactly(run, first, second):
    run("resumed", first)
    assert run("resumed", second, resume=True) == run("straight")


def test_the_bundled_config_learns_its_level_and_exports_the_same_policy(tmp_path):
    train_into(make_trainer("profit_sharing", {"training.episodes": 10_000}), tmp_path)
    for model in ("Sokoban.pkl", "Sokoban.onnx"):
        policy = load_model(tmp_path / model)
        assert policy.sampled
        assert sa.evaluate(policy, "deadlock/type1", env="python", max_steps=40).solve_rate >= 0.9
