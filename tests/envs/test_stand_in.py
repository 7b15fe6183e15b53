"""`sokoban_agents.gym_sokoban`. The real gym-sokoban, which some tests play, needs NumPy 1."""

import copy
import random
from importlib import import_module

import gymnasium
import numpy as np
import pytest

import sokoban_agents as sa
from sokoban_agents import gym_sokoban
from sokoban_agents.gym_sokoban.envs import BoxobanEnv, SokobanEnv, room_utils
from sokoban_agents.gym_sokoban.envs.room_utils import generate_room

LETTERS = "# .*$@+"
PUSH_UP, PUSH_DOWN, PUSH_LEFT, PUSH_RIGHT, MOVE_UP, MOVE_DOWN, MOVE_LEFT, MOVE_RIGHT = range(1, 9)


def on_board(base, board, max_steps=50):
    """A subclass as the language-model projects write theirs."""

    class Own(base):
        def reset(self, seed=None):
            kinds = np.array([list(map(LETTERS.index, row)) for row in board.split("\n")])
            self.room_fixed = np.array([0, 1, 2, 2, 1, 1, 2])[kinds]
            self.room_state, self.box_mapping = np.minimum(kinds, 5), {}
            self.player_position = np.argwhere(self.room_state == 5)[0]
            self.num_env_steps, self.reward_last = 0, 0
            self.boxes_on_target, self.seed = board.count("*"), seed

    return Own(num_boxes=board.count("$") + board.count("*"), max_steps=max_steps)


def level_of(fixed, state):
    kinds = np.where((state == 5) & (fixed == 2), 6, state)
    return sa.Level("", "\n".join("".join(LETTERS[kind] for kind in row) for row in kinds))


def test_a_subclass_plays_from_the_arrays_that_it_assigns():
    env = on_board(SokobanEnv, "#######\n#@$.  #\n#  $ .#\n#######")
    start = env.player_position
    actions = [0, MOVE_RIGHT, PUSH_RIGHT, PUSH_RIGHT, MOVE_LEFT, PUSH_DOWN, PUSH_RIGHT, PUSH_RIGHT]
    steps = [env.step(action) for action in actions]
    assert [step[1] for step in steps] == pytest.approx([-0.1, -0.1, 0.9, -1.1, *[-0.1] * 3, 0.9])
    assert [tuple(step[3].values()) for step in steps[:3]] == [
        ("no operation", False, False),
        ("move right", False, False),
        ("push right", True, True),
    ]
    assert (start.tolist(), env.player_position.tolist()) == ([1, 1], [2, 4])
    assert env.room_state[1:3].tolist() == [[0, 1, 1, 2, 4, 1, 0], [0, 1, 1, 1, 5, 3, 0]]

    env.room_state[1, 5], env.room_state[2, 4], env.player_position = 5, 1, (1, 5)
    _, reward, done, info = env.step(np.int64(PUSH_LEFT))
    assert (reward, done, env.boxes_on_target) == (pytest.approx(10.9), True, env.num_boxes)
    assert (info["maxsteps_used"], info["all_boxes_on_target"]) == (False, True)


def test_an_episode_stays_over_past_its_limit_and_a_room_needs_no_wall():
    env = on_board(SokobanEnv, "@$.", max_steps=2)
    assert [env.step(action)[2] for action in (PUSH_LEFT, PUSH_UP, MOVE_DOWN)] == [0, 1, 1]
    assert env.room_state.tolist() == [[5, 4, 2]]


def test_each_mode_draws_the_room(capsys):
    board = "########\n#+$*$. #\n########"
    env = on_board(SokobanEnv, board)
    ours = sa.make(board, observation="rgb", tile=2).reset()[0]
    assert (env.render("tiny_rgb_array", scale=2) == ours).all()
    picture = env.step(0)[0]
    assert (picture.shape, picture.dtype) == ((48, 128, 3), np.uint8)
    assert len({tile.tobytes() for tile in np.split(picture[16:32], 8, axis=1)}) == 6
    raw = env.step(0, observation_mode="raw")[0]
    rows = ["10000001", "01010100", "00111000", "01000000"]
    assert ["".join(map(str, grid[1])) for grid in raw] == rows
    env.render()
    assert capsys.readouterr().out.strip() == board


@pytest.mark.parametrize(
    ("assigned", "arguments"),
    [
        ({}, (9,)),
        ({}, (PUSH_RIGHT, "text")),
        ({"player_position": np.array([1, 10**6])}, (PUSH_RIGHT,)),
        ({"player_position": np.array([-2, 1])}, (PUSH_RIGHT,)),
        ({"player_position": None}, (PUSH_RIGHT,)),
        ({"room_fixed": np.ones((2, 2), int)}, (PUSH_RIGHT,)),
        ({"room_state": np.full((3, 5), 7)}, (PUSH_RIGHT,)),
        ({"room_state": np.full((3, 5), -1)}, (PUSH_RIGHT,)),
        ({"room_state": np.ones(15)}, (PUSH_RIGHT,)),
        ({"room_state": None}, (PUSH_RIGHT,)),
    ],
)
def test_a_refused_step_changes_nothing(assigned, arguments):
    env = on_board(SokobanEnv, "#####\n#@$.#\n#####")
    vars(env).update(assigned)
    before = repr(vars(env))
    with pytest.raises(sa.SokobanError):
        env.step(*arguments)
    assert repr(vars(env)) == before


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda env: env.render("raw"), "Call reset"),
        (lambda env: env.get_image("rgb_array"), "Call reset"),
        (lambda env: env.seed([1, 2]), "A seed is"),
        (lambda env: (env.reset(), env.render("tiny_rgb_array", scale=0)), "scale is"),
        (lambda env: SokobanEnv(dim_room=6), "rows and columns"),
        (lambda env: generate_room(dim=(6, 6, 3)), "rows and columns"),
        (lambda env: generate_room(dim=(2, 6)), "3 to 255"),
        (lambda env: generate_room(p_change_directions=35), "from 0 to 1"),
        (lambda env: generate_room(tries=0), "tries is"),
        (lambda env: SokobanEnv(num_gen_steps=2.5), "number of steps"),
        (lambda env: SokobanEnv((5, 5), num_boxes=7), "fewer boxes"),
        (lambda env: room_utils.reverse_playing([[5, 4, 2]], [[1, 1, 2]]), "a box for each goal"),
        (lambda env: room_utils.reverse_playing([[5, 4, 1]], [[1, 2, 0]]), "different walls"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(sa.SokobanError, match=message):
        mistake(SokobanEnv((6, 6), num_boxes=1, reset=False))


def seeded(seed, make, *arguments, **settings):
    random.seed(seed), np.random.seed(seed)
    try:
        return make(*arguments, **settings)
    except (RuntimeError, RuntimeWarning):
        return None


def test_rooms_are_solvable_and_a_seed_acts_as_the_global_ones_do():
    env = SokobanEnv((7, 9), num_boxes=3, reset=False)
    for seed in range(8):
        env.reset(seed=seed)
        fixed, state, mapping = env.room_fixed, env.room_state, env.box_mapping
        assert (state.shape, set(fixed.flat), (state == 4).sum()) == ((7, 9), {0, 1, 2}, 3)
        assert [(fixed[goal], state[box]) for goal, box in mapping.items()] == [(2, 4)] * 3
        assert sa.solve(level_of(fixed, state)).status == "solved"
        assert (seeded(seed, SokobanEnv, (7, 9), num_boxes=3).room_state == state).all()
    for caught in (RuntimeError, RuntimeWarning):
        with pytest.raises(caught, match="too few"):
            generate_room(dim=(5, 5), num_boxes=9)


def test_the_search_pulls_a_box_as_far_as_its_depth_allows():
    state, fixed = np.array([[4, 5, 1, 1, 1]]), np.array([[2, 1, 1, 1, 1]])
    for depth, row, score in [(300, [2, 1, 1, 3, 5], 9), (4, [2, 1, 3, 5, 1], 4)]:
        found = room_utils.reverse_playing(state, fixed, depth)
        assert (found[0].tolist(), *found[1:]) == ([row], score, {(0, 0): (0, row.index(3))})


@pytest.mark.parametrize(
    ("count", "settings"),
    [
        (40, {"dim": (6, 6), "num_boxes": 1, "num_steps": 20}),
        (20, {"dim": (5, 8), "num_boxes": 2, "num_steps": 9, "tries": 1}),
        (6, {"dim": (7, 7), "num_boxes": 2, "p_change_directions": 0.8}),
        (2, {"dim": (12, 12), "num_boxes": 1, "num_steps": 40}),  # as deep as the search goes
    ],
)
def test_the_same_seeds_give_the_levels_of_the_real_gym_sokoban(count, settings):
    real = pytest.importorskip("gym_sokoban.envs").room_utils
    ours, theirs = (
        [seeded(seed, module.generate_room, **settings) for seed in range(count)]
        for module in (room_utils, real)
    )
    assert any(ours)
    np.testing.assert_equal(ours, theirs)


def test_other_seeds_give_the_real_shares_of_moves_pushes_and_turns():
    def shares(kind, seed, count):
        env, rows = seeded(seed, kind, (6, 6), num_boxes=1), []
        env.render = lambda mode: None
        for _ in range(count):
            env.reset()
            best = sa.solve(level_of(env.room_fixed, env.room_state), env="python")
            turns = len(set(filter(str.isupper, best.solution))) > 1
            rows.append([best.moves <= 2, best.moves > 5, best.pushes == 1, best.pushes > 2, turns])
        return np.mean(rows, axis=0)

    real = pytest.importorskip("gym_sokoban.envs").SokobanEnv
    assert shares(SokobanEnv, 1, 600) == pytest.approx(shares(real, 2, 300), abs=0.08)


def test_the_real_names_are_there_and_a_reverse_move_is_the_real_one():
    real = pytest.importorskip("gym_sokoban.envs")
    assert set(dir(room_utils)) >= {name for name in dir(real.room_utils) if name != "marshal"}
    for module in ("room_utils", "render_utils", "sokoban_env"):
        ours, theirs = (getattr(envs, module) for envs in (gym_sokoban.envs, real))
        for name in {"ACTION_LOOKUP", "CHANGE_COORDINATES", "TYPE_LOOKUP"} & set(dir(theirs)):
            assert name in ours.__all__
            assert getattr(ours, name) == getattr(theirs, name)

    env = seeded(0, SokobanEnv, (7, 7), num_boxes=2)
    ours = env.room_state, env.box_mapping, (-1, -1)
    theirs = copy.deepcopy(ours)
    for action in np.random.default_rng(0).integers(8, size=200):
        ours = room_utils.reverse_move(ours[0], env.room_fixed, *ours[1:], action)
        theirs = real.room_utils.reverse_move(theirs[0], env.room_fixed, *theirs[1:], action)
        np.testing.assert_equal(ours, theirs)
    assert ours[2] != (-1, -1)
    score = real.room_utils.box_displacement_score(ours[1])
    assert room_utils.box_displacement_score(ours[1]) == score


def test_num_gen_steps_reaches_the_generator():
    def floor(steps):
        env = seeded(0, SokobanEnv, (10, 10), num_boxes=1, num_gen_steps=steps)
        return np.count_nonzero(env.room_fixed)

    assert floor(4) <= 16 < 40 < floor(200)


@pytest.mark.filterwarnings("error")
def test_an_id_makes_an_environment_whose_seed_fixes_its_levels():
    one, other = gym_sokoban.make("Sokoban-small-v1"), gymnasium.make("Sokoban-small-v1")
    assert (one.dim_room, one.num_boxes, one.max_steps) == ((7, 7), 3, 200)
    one.seed(4)
    first = one.reset()
    assert first in one.observation_space
    assert (first == other.reset(seed=4)).all()
    assert (first != one.reset()).any()
    with pytest.raises(sa.SokobanError, match="no 'PushAndPull"):
        gym_sokoban.make("PushAndPull-Sokoban-v0")


@pytest.mark.filterwarnings("ignore:.*out of date")
def test_gym_makes_the_ids_with_its_own_spaces():
    gym = pytest.importorskip("gym")
    env = gym.make("Sokoban-small-v0")
    assert isinstance(env.action_space, gym.spaces.Discrete)
    assert env.reset().shape == (112, 112, 3)
    assert len(env.step(env.action_space.sample())) == 4


def test_boxoban_reads_gym_sokobans_download_or_says_where_to_get_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(sa.SokobanError, match="google-deepmind/boxoban-levels"):
        gym_sokoban.make("Boxoban-Val-v1")
    levels, folder = sa.read_levels("10x10/valid")[:3], ".sokoban_cache/boxoban-levels-master"
    sa.write_levels(f"{folder}/medium/valid/000.txt", levels)
    env, boards = gym_sokoban.make("Boxoban-Val-v1"), set()
    for seed in range(12):
        env.reset(seed=seed)
        boards.add(level_of(env.room_fixed, env.room_state).board)
    assert boards == {level.board for level in levels}
    (tmp_path / folder).rename("mine")
    assert BoxobanEnv(9, "medium", "valid", folder="mine").step(0)[1] == -0.1


@pytest.mark.parametrize("maps", ["5x5/train", "7x7/valid", "10x10/valid"])
def test_every_step_is_that_of_the_real_gym_sokoban(maps):
    real = pytest.importorskip("gym_sokoban.envs").SokobanEnv
    rng = np.random.default_rng(0)
    for level in sa.read_levels(maps)[:4]:
        solution = ["udlr".index(move) + 1 for move in sa.solve(level).solution.lower()]
        for actions in (solution, [*solution[:-1], *rng.integers(9, size=100)][:100]):
            pair = [on_board(kind, level.board, max_steps=100) for kind in (SokobanEnv, real)]
            for action in actions:
                ours, theirs = (env.step(action, "tiny_rgb_array") for env in pair)
                np.testing.assert_equal(ours, theirs)
                for name in (
                    *("room_state", "room_fixed", "player_position", "num_env_steps"),
                    *("reward_last", "boxes_on_target", "new_box_position", "old_box_position"),
                ):
                    np.testing.assert_equal(*(getattr(env, name) for env in pair))
                if ours[2]:
                    break
            assert ours[2]


def test_every_id_has_the_real_settings(monkeypatch):
    real = pytest.importorskip("gym_sokoban.envs")
    for kind in (real.SokobanEnv, real.BoxobanEnv, SokobanEnv):
        monkeypatch.setattr(kind, "reset", lambda self: None)
    registry = import_module("gym").envs.registry
    for id, kind in gym_sokoban.CLASSES.items():
        assert registry[id].entry_point == f"gym_sokoban.envs:{kind.__name__}"
        ours, theirs = vars(kind()), vars(getattr(real, kind.__name__)())
        assert {key: str(ours[key]) for key in theirs} == {k: str(v) for k, v in theirs.items()}
