"""Functions and objects with `predict`, in Stable-Baselines3's convention."""

import json
import random
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import sokoban_agents as sa
from sokoban_agents.cli.main import main
from sokoban_agents.evaluation import rollouts
from sokoban_agents.models.policy import drawn_actions
from support import command, drawn
from training_support import ONE_PUSH, ROUND_THE_BOX

UP, RIGHT = 0, 3
CORRIDORS = [drawn(f"#{'#' * n}####|#@{' ' * n}$.#|#{'#' * n}####", f"walk {n}") for n in range(3)]
MINE = """
import numpy as np
print("loading")

def right(planes):
    return np.full(len(planes), 3)

def broken(planes):
    return {}["the key"]
"""


def evaluate(policy, maps=CORRIDORS, **options):
    return sa.evaluate(policy, maps, **{"env": "python", "episodes": 2, "max_steps": 9} | options)


def right(planes):
    return np.full(len(planes), RIGHT)


def traces(result):
    return [level.trace for level in result.levels]


class Recurrent:
    """Bumps upwards once in each episode, and then walks right."""

    def __init__(self, shape=(4, 3, 7), actions=4):
        self.observation_space, self.action_space = Box(0, 1, shape), Discrete(actions)
        self.calls = []

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        self.calls.append((observation.shape[1:], deterministic))
        clock = np.where(episode_start, 0, state[0] if state else 99)
        return np.where(clock == 0, UP, RIGHT), (clock + 1,)


class Maskable:
    def predict(self, observation, deterministic=False, action_masks=None):
        return action_masks.argmax(axis=1), None


class Resetting:
    def reset(self, started):
        self.clock = np.where(started, 0, getattr(self, "clock", 99))

    def __call__(self, planes):
        self.clock += 1
        return np.where(self.clock == 1, UP, RIGHT)


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "one.txt").write_text(ONE_PUSH)
    yield
    sys.modules.pop("mine", None)


@pytest.mark.parametrize("boards", [2, 4096])
@pytest.mark.parametrize("kind", [Recurrent, Resetting])
def test_memory_follows_its_board_and_is_cleared_for_each_episode(monkeypatch, kind, boards):
    monkeypatch.setattr(rollouts, "_MOST_BOARDS", boards)
    result = evaluate(kind(), episodes=3)
    assert traces(result) == ["uR", "urR", "urrR"]
    assert [level.moves for level in result.levels] == [(3 * n, 3 * n * n) for n in (2, 3, 4)]


def test_a_player_gives_an_outside_policy_the_same_figures(player):
    assert evaluate(Recurrent(), env=player).levels == evaluate(Recurrent()).levels


def test_a_function_without_memory_is_asked_only_about_the_episodes_that_count():
    asked = []
    evaluate(lambda planes: asked.append(len(planes)) or right(planes), episodes=1)
    assert asked == [3, 2, 1]


@pytest.mark.parametrize(
    ("shape", "actions", "flags", "view", "form"),
    [
        ((4, 3, 7), 5, {}, "3x7 board view with 5", {}),
        ((196,), 4, {"view": "board"}, "7x7 board view with 4", {}),
        ((84,), 4, {"size": "3x7"}, "3x7 board", {}),
        ((4, 5, 5), 4, {"view": "window"}, "5x5 window", {}),
        ((4, 3, 7), 84, {}, "3x7 board", {"actions": "pushes"}),
        ((3, 7, 3), 4, {}, "3x7 board", {"observation": "rgb"}),
        (
            (3, 42, 42),
            4,
            {"tile": 6, "view": "board"},
            "7x7 board",
            {"observation": "rgb", "tile": 6},
        ),
    ],
)
def test_spaces_show_the_view_and_the_form(shape, actions, flags, view, form):
    model = Recurrent(shape, actions)
    policy = sa.load_model(model, **flags)
    assert str(policy.view).startswith(view)
    assert policy.form.model_dump(exclude_defaults=True) == form
    evaluate(policy, greedy=True, max_steps=2)
    assert set(model.calls) == {(shape, True)}


def test_masks_reach_those_that_ask_for_them():
    helped, bare = evaluate(Maskable(), CORRIDORS[0], mask="blocked"), evaluate(Maskable())
    assert (traces(helped), helped.notes) == (["R"], [])
    assert bare.solve_rate == 0
    assert "unless --mask is given" in bare.notes[0]


def test_text_and_pictures_are_passed_on():
    seen = []
    for form in ({"observation": "text"}, {"observation": "rgb", "tile": 2}):
        evaluate(lambda boards: seen.append(boards[0]) or right(boards), ONE_PUSH, **form)
    assert (seen[0], seen[1].shape) == (ONE_PUSH, (10, 10, 3))


def test_pushes_are_spelt_out_as_moves_and_random_play_pushes_too():
    result = evaluate(lambda _, action_masks: action_masks.argmax(axis=1), actions="pushes")
    assert traces(result) == traces(result.random) == ["R", "rR", "rrR"]
    assert "by pushes" in result.title


def test_the_seed_reaches_the_shared_generators_and_leaves_them_as_they_were():
    def wander(planes):
        return (np.random.randint(4, size=len(planes)) + random.randrange(4)) % 4

    before = random.getstate(), np.random.get_state()[1].tolist()
    first, again, other = (traces(evaluate(wander, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other
    assert before == (random.getstate(), np.random.get_state()[1].tolist())


def test_random_play_draws_as_any_policy_with_equal_scores_would():
    masks = np.random.default_rng(0).random((2000, 4)) < 0.7
    ours = sa.load_model("random").act(
        np.zeros((2000, 4, 5, 5), np.uint8), masks, np.random.default_rng(1)
    )
    assert (ours == drawn_actions(np.zeros(masks.shape), masks, np.random.default_rng(1))).all()


@pytest.mark.parametrize(("mask", "stay"), [("none", False), ("none", True), ("deadlock", False)])
def test_random_play_beside_a_function_is_that_of_the_environment(monkeypatch, mask, stay):
    monkeypatch.setattr(rollouts, "_STEPS_AT_ONCE", 9 * 700)  # so that levels span batches
    terms = {"episodes": 1500, "mask": mask, "stay": stay, "solver_seconds": 0}
    quick = evaluate(lambda _, action_masks: action_masks.argmax(axis=1), **terms).random
    usual = evaluate("random", **terms)
    assert quick.table("solve_rate") == pytest.approx(usual.table("solve_rate"), abs=0.06)
    assert quick.blocked_share == pytest.approx(usual.blocked_share, abs=0.02)
    for level in quick.levels:
        assert level.episodes == 1500
        assert level.trace.endswith("R") if level.ending != "failed" else len(level.trace) == 9


def test_a_lone_level_has_an_interval_over_its_episodes():
    result = evaluate("random", CORRIDORS[2], episodes=100, max_steps=20)
    for name, (low, high) in result.intervals.items():
        assert low + 0.04 < result.mean(name) < high - 0.04


def test_compare_gives_each_set_of_actions_its_own_random_play():
    pusher = sa.load_model(lambda _, action_masks: action_masks.argmax(axis=1), actions="pushes")
    both = sa.compare({"A": pusher, "B": right}, CORRIDORS, env="python", max_steps=3)
    by_pushes, by_moves = (one.random for one in both.results)
    assert by_moves.solve_rate < 0.5 < by_pushes.solve_rate == 1
    assert "random, by pushes 100.0%" in " ".join(repr(both).split())


@pytest.mark.parametrize("count", [2, 3])
def test_predict_may_give_its_actions_as_a_tuple(count):
    model = SimpleNamespace(predict=lambda planes: (RIGHT,) * len(planes))
    assert evaluate(model, CORRIDORS[:count], episodes=1).solve_rate == 1


@pytest.mark.usefixtures("mine")
def test_a_module_in_this_folder_comes_before_one_of_pythons(tmp_path):
    (tmp_path / "code.py").write_text(MINE)
    assert evaluate("code:right").solve_rate == 1


def test_trained_on_finds_seen_rooms():
    result = evaluate(right, [ONE_PUSH, CORRIDORS[0]], trained_on=[ROUND_THE_BOX])
    assert (result.seen_levels, evaluate(right).seen_levels) == (1, None)
    assert result.notes[0].startswith("Not unseen: 1 of these 2 levels")


def test_a_policy_that_raises_is_traced_to_its_level_and_step():
    def fussy(planes):
        if planes[:, 3, 1, 3].any():  # only the longest walk gets so far
            raise KeyError("too far")
        return right(planes)

    with pytest.raises(sa.SokobanError, match="fussy failed at step 3 of level 'walk 2': ") as info:
        evaluate(fussy)
    assert isinstance(info.value.__cause__, KeyError)


@pytest.mark.parametrize(
    ("policy", "options", "cause"),
    [
        (lambda _: None, {}, r"each of 6 boards, .* returned None at step 1 of level 'walk 0'"),
        (lambda _: 3, {}, "many boards at once"),
        (lambda p: np.zeros((len(p), 4)), {}, r"float64 shaped \(6, 4\) at step 1"),
        (lambda p: [3, 3, 7] * 2, {}, "chose 7 at step 1 of level 'walk 2', but .* 0 to 3"),
        (lambda p, action_masks: [UP] * len(p), {"mask": "blocked"}, "against its mask"),
        (right, {"greedy": True}, "`deterministic`"),
        (right, {"mask": "blocked"}, "cannot obey --mask"),
        (right, {"tile": 4}, "tile is for pictures"),
        (right, {"actions": "pushes", "view": "window"}, "whole board"),
        (Recurrent(), {"mask": "deadlock"}, "cannot obey --mask"),
        (SimpleNamespace(predict=right), {"greedy": True}, "cannot obey --greedy"),
        (Recurrent(), {"observation": "text"}, "--observation cannot change"),
        (Recurrent(), {"stay": True}, "--stay cannot change"),
        (Recurrent(), {"size": 9}, "--size cannot change"),
        (Recurrent((4, 3, 5)), {}, "'walk 1' is 3x6"),
        (Recurrent((3, 40, 40)), {}, "--tile N"),
        (Recurrent((10,)), {}, "wrong shape"),
        (Recurrent(actions=9), {}, "9 actions"),
        (Recurrent, {}, "is a class"),
        ("random", {"report": "out.txt"}, r"ends in \.html"),
    ],
)
def test_what_cannot_be_honoured_is_refused(policy, options, cause):
    with pytest.raises(sa.SokobanError, match=cause):
        evaluate(policy, **options)


@pytest.mark.usefixtures("mine")
@pytest.mark.parametrize("name", ["mine:right", "mine.py:right"])
def test_the_commands_take_a_name_in_a_module(name):
    terms = (name, "--maps", "one.txt", "--env", "python")
    result = json.loads(command("evaluate", *terms, "--json", "--trained-on", "one.txt").stdout)
    assert (result["model"], result["solve_rate"], result["seen_levels"]) == (name, 1, 1)
    assert "solved after 1 move" in command("watch", *terms).stdout
    assert "runs that Python module" in " ".join(command("evaluate", "--help").stdout.split())


@pytest.mark.usefixtures("mine")
def test_the_command_prints_the_users_own_traceback(monkeypatch, capsys):
    monkeypatch.setattr(
        sys, "argv", ["", "evaluate", "mine:broken", "--maps=one.txt", "--env=python"]
    )
    with pytest.raises(SystemExit, match="mine:broken failed at step 1"):
        main()
    printed = capsys.readouterr().err
    assert 'return {}["the key"]' in printed
    assert printed.count("File ") == 1


@pytest.mark.usefixtures("mine")
def test_only_a_name_in_a_module_runs_code(tmp_path, capsys):
    (tmp_path / "ppo.zip").write_bytes(b"pickles")
    (tmp_path / "needy.py").write_text("import absent_package")
    (tmp_path / "my-agent.py").write_text(MINE)
    for model, cause in [
        ("my-agent:right", "Did you mean my-agent.py:right"),
        ("ppo.zip", r"import PPO\n    model = PPO.load\('ppo.zip'\)"),
        ("ppo", "hold pickles"),
        ("mine.py", "as in mine.py:policy"),
        ("mine:right.onnx", "no model at"),
        (tmp_path / "mine.py:right", "no model at"),
        ("absent:policy", "no module 'absent'"),
        ("needy:policy", "Importing needy raised ModuleNotFoundError"),
    ]:
        with pytest.raises(sa.SokobanError, match=cause):
            sa.load_model(model)
    assert "loading" not in capsys.readouterr().out
    with pytest.raises(sa.SokobanError, match="defines no 'left'"):
        sa.load_model("mine:left")
