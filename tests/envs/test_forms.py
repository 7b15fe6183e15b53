"""Pictures, text, pushes and late resets, on the mirror and on a player."""

import copy
import warnings
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import (
    create_shared_memory,
    read_from_shared_memory,
    write_to_shared_memory,
)
from gymnasium.wrappers import vector as wrappers

import sokoban_agents as sa
from sokoban_agents.envs.observations import grid_of
from sokoban_agents.levels import BOX, PLAYER, WALL

LEVELS = sa.read_levels("7x7/valid")[:20]
EVERY_KIND = ["#######|#@$.* #|#######", "#######|#+$*  #|#######"]
ROOM = "######|#    #|#@#$.#|#    #|######"
BOXOBAN = "SokobanAgents/Boxoban-v0"
UP, DOWN, LEFT, RIGHT = range(4)
STEPS = [(-1, 0), (1, 0), (0, -1), (0, 1)]


def both(**settings):
    return sa.make_vec(2, EVERY_KIND, **settings).reset(options={"level": [0, 1]})[0]


def push(row, column, direction, width=6):
    return (row * width + column) * 4 + direction


@pytest.mark.parametrize("actions", ["moves", "pushes"])
@pytest.mark.parametrize(
    "form",
    [
        {"maps": {"size": "6-7", "boxes": 1}},
        {"observation": "rgb"},
        {"observation": "rgb", "tile": 8},
        {"observation": "text"},
        {"observation": "text", "symbols": "verl-agent"},
    ],
)
def test_gymnasiums_checker_passes_every_form(form, actions):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(sa.make(**{"maps": LEVELS} | form, actions=actions).unwrapped)


def test_a_square_is_one_pixel_in_gym_sokobans_colours():
    wall, floor, goal, placed = [0, 0, 0], [243, 248, 238], [254, 126, 125], [254, 95, 56]
    box, player, on_goal = [142, 121, 56], [160, 212, 56], [219, 212, 56]
    pixels = both(observation="rgb")
    assert (pixels.shape, pixels.dtype) == ((2, 3, 7, 3), np.uint8)
    assert pixels[0, 1].tolist() == [wall, player, box, goal, placed, floor, wall]
    assert pixels[1, 1].tolist() == [wall, on_goal, box, placed, floor, floor, wall]
    assert not pixels[:, [0, 2]].any()
    assert (both(observation="rgb", tile=3) == np.kron(pixels, np.ones((1, 3, 3, 1)))).all()


@pytest.mark.parametrize(
    ("symbols", "rows"),
    [
        (None, ["#@$.* #", "#+$*  #"]),
        ("ragen", ["#PXO√_#", "#SX√__#"]),
        ("gamingagent", ["#@$?* #", "#+$*  #"]),
        ("reasoning-gym", ["+ * @ X $ - + ", "+ % @ $ - - + "]),
        ("0123456", ["0542310", "0643110"]),
        ({kind: str(kind) * kind or "#" for kind in range(7)}, ["#555554444223331#"]),
    ],
)
def test_text_may_use_other_projects_symbols(symbols, rows):
    boards = both(observation="text", symbols=symbols)
    assert [board.split("\n")[1] for board in boards][: len(rows)] == rows


@pytest.mark.parametrize("observation", ["rgb", "text"])
def test_an_episodes_last_observation_has_the_same_form(observation):
    settings = {"maps": "#####|#@$.#|#####", "observation": observation}
    one, many = sa.make(**settings), sa.make_vec(2, **settings)
    first, _ = one.reset(), many.reset()
    shown, *_, info = many.step([UP, RIGHT])
    assert shown in many.observation_space
    assert np.array_equal(shown[1], first[0])
    last, *_, alone = one.step(RIGHT)
    assert np.array_equal(info["final_obs"][1], last)
    assert alone["is_success"] is True
    assert info["is_success"].tolist() == info["final_info"]["is_success"].tolist() == [False, True]


def test_a_push_walks_round_and_is_paid_for_every_move():
    env = sa.make(ROOM, actions="pushes", observation="text")
    mask = env.reset()[1]["action_mask"]
    assert np.flatnonzero(mask).tolist() == [push(2, 3, UP), push(2, 3, DOWN)]
    board, reward, *_, info = env.step(push(2, 3, UP))
    assert (board.split("\n")[1:3], info["moves"]) == (["#  $ #", "# #@.#"], "drrU")
    assert reward == pytest.approx(4 * -0.01 + 0.1)
    assert (env.unwrapped.action_masks() == info["action_mask"]).all()


def test_an_impossible_push_waits_and_the_limit_cuts_a_walk_short():
    env = sa.make(ROOM, actions="pushes", max_steps=4)
    start = env.reset()[0]
    for action in (0, push(2, 3, RIGHT)):
        seen, reward, _, truncated, info = env.step(action)
        assert ((seen == start).all(), reward, truncated, info["moves"]) == (1, -0.01, False, "-")
    *_, truncated, info = env.step(push(2, 3, UP))
    assert (truncated, info["moves"]) == (True, "dr")


def test_the_deadlock_mask_leaves_out_fatal_pushes_and_some_action_is_always_allowed():
    env = sa.make("######|#    #|#@$ .#|#    #|######", actions="pushes", mask="deadlock")
    assert np.flatnonzero(env.reset()[1]["action_mask"]).tolist() == [push(2, 2, RIGHT)]
    env.step(push(2, 2, UP))
    assert np.flatnonzero(env.step(push(1, 2, LEFT))[-1]["action_mask"]).tolist() == [0]


def possible_pushes(grid):
    found, squares = set(), [tuple(np.argwhere(grid & PLAYER)[0])]
    for row, column in squares:
        for direction, (down, right) in enumerate(STEPS):
            ahead = row + down, column + right
            if grid[ahead] & BOX and not grid[row + 2 * down, column + 2 * right] & (WALL | BOX):
                found.add(push(*ahead, direction, grid.shape[1]))
            if not grid[ahead] & (WALL | BOX) and ahead not in squares:
                squares.append(ahead)
    return sorted(found) or [0]


def test_pushes_on_many_boards_are_the_moves_that_they_spell():
    settings = {"max_steps": 14, "reward": {"distance": 0.3}}
    many = sa.make_vec(6, LEVELS, actions="pushes", **settings)
    alone = [sa.make(LEVELS, stay=True, **settings) for _ in range(6)]
    seen, info = many.reset(seed=0)
    many.action_space.seed(0)
    ended = np.ones(6, bool)
    for _ in range(25):
        for board in range(6):
            allowed = np.flatnonzero(info["action_mask"][board]).tolist()
            assert allowed == possible_pushes(grid_of(seen[board]))
            if ended[board]:
                alone[board].reset(options={"level": info["level"][board]})
        actions = many.action_space.sample(mask=info["action_mask"])
        seen, rewards, terminated, truncated, info = many.step(actions)
        ended = terminated | truncated
        for board, moves in enumerate(info["moves"]):
            steps = [alone[board].step("udlr-".index(move)) for move in moves.lower()]
            assert sum(step[1] for step in steps) == rewards[board]
            assert steps[-1][2:4] == (terminated[board], truncated[board])
            assert (steps[-1][0] == (info["final_obs"] if ended[board] else seen)[board]).all()


@pytest.mark.parametrize("actions", ["moves", "pushes"])
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.DISABLED])
def test_late_resets_are_those_of_gymnasiums_own_vector_environment(mode, actions):
    settings = {"maps": LEVELS[:1], "max_steps": 7, "end_on_deadlock": True, "actions": actions}
    ours = sa.make_vec(3, autoreset_mode=mode, **settings)
    theirs = gymnasium.vector.SyncVectorEnv([lambda: sa.make(**settings)] * 3, autoreset_mode=mode)
    assert ours.metadata["autoreset_mode"] is mode
    ours.action_space.seed(0)
    assert (ours.reset()[0] == theirs.reset()[0]).all()
    for turn in range(30):
        chosen = ours.action_space.sample(mask=ours.action_masks())
        *step, info = ours.step(chosen)
        assert all(map(np.array_equal, step, theirs.step(chosen)))
        assert "final_obs" not in info
        mask = step[2] | step[3] | np.array([turn % 4 == 0, False, False])
        if mode is AutoresetMode.DISABLED and mask.any():
            seen = [env.reset(options={"reset_mask": mask})[0] for env in (ours, theirs)]
            assert np.array_equal(*seen)


def test_without_autoreset_an_ended_board_must_be_reset():
    env = sa.make_vec(2, LEVELS, autoreset_mode="Disabled", max_steps=1)
    env.reset(options={"level": [3, 4]})
    env.step([UP, UP])
    env.reset(options={"reset_mask": [True, False], "level": 9})
    with pytest.raises(ResetNeeded, match="Board 1 has ended"):
        env.step([UP, UP])
    assert env.reset(options={"reset_mask": [False, True]})[1]["level"].tolist() == [9, 4]


def test_gymnasiums_observation_wrappers_work_with_next_step_resets():
    env = sa.make_vec(2, LEVELS, autoreset_mode="NextStep", observation="rgb", max_steps=2)
    env = wrappers.NormalizeObservation(wrappers.FlattenObservation(env))
    env = wrappers.RecordEpisodeStatistics(env)
    env.reset(seed=0)
    steps = [env.step(np.array([UP, DOWN])) for _ in range(5)]
    assert steps[-1][0].shape == (2, 7 * 7 * 3)
    assert steps[-1][-1]["episode"]["l"].tolist() == [2, 2]


@pytest.mark.parametrize(
    "settings",
    [
        {"maps": LEVELS, "actions": "pushes", "mask": "deadlock", "observation": "text"},
        {"maps": {"size": "5-7", "boxes": 1}, "autoreset_mode": "NextStep", "view": "window"},
    ],
)
def test_a_player_plays_every_form_as_the_mirror_does(player, settings):
    rewards = {"distance": 0.3, "deadlock": -2, "time": -0.05}
    settings |= {"max_steps": 9, "symmetry": True, "scale_deadlock": True, "reward": rewards}
    mirror = sa.make_vec(5, **settings)
    mirror.action_space.seed(0)
    with closing(sa.make_vec(5, env=player, **settings)) as real:
        assert data_equivalence(mirror.reset(seed=1), real.reset(seed=1), exact=True)
        for _ in range(25):
            actions = mirror.action_space.sample(mask=mirror.action_masks())
            np.testing.assert_equal(mirror.step(actions), real.step(actions))
        with pytest.raises(sa.SokobanError, match="Only the mirror"):
            real.get_state()


def test_boxoban_has_the_protocol_of_the_papers():
    env = gymnasium.make(BOXOBAN, maps="#######|#@$. .#|#######")
    assert (env.observation_space.shape, env.action_space.n) == ((10, 10, 3), 4)
    env.reset()
    rewards = [env.step(action)[1] for action in (UP, RIGHT)]
    assert rewards == pytest.approx([-0.1, 10.9])
    for reward, paid in (({"step": -0.01}, -0.01), ({"step": -0.01, "blocked": -1}, -1)):
        env = gymnasium.make(BOXOBAN, maps="#####|#@$.#|#####", reward=reward)
        env.reset()
        assert env.step(UP)[1] == paid
    for given, limit in (({}, 120), ({"max_episode_steps": 130}, 130), ({"max_steps": 9}, 9)):
        one = gymnasium.make(BOXOBAN, maps=ROOM, **given)
        for env, left in (
            (one, LEFT),
            (gymnasium.make_vec(BOXOBAN, 1, maps=ROOM, **given), [LEFT]),
        ):
            env.reset()
            assert next(step for step in range(1, 999) if env.step(left)[3]) == limit


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_boxoban_says_where_its_levels_are(make):
    with pytest.raises(sa.SokobanError, match="google-deepmind/boxoban-levels"):
        make(BOXOBAN)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"observation": "pixels"}, "planes, rgb or text"),
        ({"tile": 8}, "tile is for pictures"),
        ({"observation": "rgb", "tile": 0.5}, "tile is 1 to 64"),
        ({"observation": "rgb", "tile": 64, "num_envs": 4096}, "Use 1 to 3,495 boards"),
        ({"symbols": "ragen"}, "symbols is for text"),
        ({"observation": "text", "symbols": "#_O"}, "one of ragen"),
        ({"observation": "text", "symbols": "WFGXBPQ"}, "letters alone in a list"),
        ({"actions": "push"}, "moves or pushes"),
        ({"actions": "pushes", "view": "window"}, "whole board"),
        ({"autoreset_mode": "never"}, "SameStep, NextStep or Disabled"),
        ({"dtype": "text"}, "a type of number"),
        ({"dtype": "float32", "observation": "rgb"}, "dtype is for planes"),
        ({"pace": 0.2}, "Leave out pace"),
        ({"size": "5-7"}, "one size"),
        ({"maps": {"box": 2}}, "Did you mean 'boxes'"),
        ({"maps": {"seed": 2}}, "Give it to reset"),
        ({"maps": {"size": 3}}, "A side must be"),
    ],
)
def test_a_form_that_cannot_be_given_is_refused(settings, message):
    with pytest.raises(sa.SokobanError, match=message):
        sa.make_vec(**settings)


@pytest.mark.parametrize("context", [None, "spawn"])
def test_text_from_other_processes_is_the_boards(context):
    def played(mode, **options):
        form = {"observation": "text", "vectorization_mode": mode, "vector_kwargs": options}
        with closing(
            gymnasium.make_vec("sokoban_agents:SokobanAgents/Sokoban-v0", 2, **form)
        ) as env:
            return [env.reset(seed=0)[0], *(env.step([move, DOWN])[0] for move in range(4))]

    assert played("async", context=context) == played("sync")


def test_shared_texts_are_read_a_row_at_a_time():
    space = sa.make(observation="text", symbols="vagen").observation_space
    texts = both(observation="text", symbols="vagen")[0][:20], " P "
    memory = create_shared_memory(space, 2)
    shared = read_from_shared_memory(space, memory, 2)
    write_to_shared_memory(space, 0, texts[0], memory)
    np.frombuffer(memory.get_obj(), np.int32)[-1] = 10**6  # reading this row would fail
    assert shared[0] == texts[0]
    write_to_shared_memory(space, 1, texts[1], memory)
    assert copy.deepcopy(shared) == shared[:] == texts


@pytest.mark.parametrize("symmetry", [False, True])
@pytest.mark.parametrize("maps", [[ROOM, "#####|#@$.#|#####|#####", *LEVELS[:1]], {"size": "5-7"}])
def test_text_is_the_level_at_its_own_size(maps, symmetry):
    def is_shown_whole(text, level):
        rows = text.split("\n")
        if not symmetry:
            return (len(rows), len(rows[0])) == level.shape
        is_walled = set(rows[-1]) == {row[-1] for row in rows} == {"#"}
        return is_walled and sorted((len(rows), len(rows[0]))) == sorted(level.shape)

    settings = {"observation": "text", "max_steps": 1, "symmetry": symmetry}
    many, one = sa.make_vec(8, maps, **settings), sa.make(maps, **settings).unwrapped
    seen, info = many.reset(seed=0)
    for seed in range(6):
        levels = [many.levels[level] for level in info["level"]]
        assert all(map(is_shown_whole, seen, levels))
        assert seen in many.observation_space
        seen, *_, info = many.step([UP] * 8)
        assert all(map(is_shown_whole, info["final_obs"], levels))
        first, start = one.reset(seed=seed)
        assert is_shown_whole(first, one.levels[start["level"]])
        assert is_shown_whole(one.step(UP)[0], one.levels[start["level"]])


def test_text_keeps_the_views_width_where_pushes_count_in_it():
    assert sa.make(ROOM, observation="text", actions="pushes", size=8).reset()[0].index("\n") == 8


@pytest.mark.parametrize("dtype", ["float32", np.int8])
def test_planes_may_have_another_type(dtype):
    many = sa.make_vec(2, ROOM, dtype=dtype, max_steps=1)
    first, (seen, *_, info) = many.reset()[0], many.step([UP, UP])
    assert first.dtype == seen.dtype == info["final_obs"].dtype == np.dtype(dtype)
    assert (first[0] == sa.make(ROOM).reset()[0]).all()
    check_env(sa.make(ROOM, dtype=dtype).unwrapped)


@pytest.mark.parametrize("actions", ["moves", "pushes"])
def test_one_boards_info_always_has_the_same_keys(actions):
    env = sa.make(ROOM, actions=actions, max_steps=2)
    infos = [env.reset(options={"minari_autoseed": False})[1], env.step(0)[-1], env.step(0)[-1]]
    assert infos[0].keys() == infos[1].keys() == infos[2].keys()
    assert [any(info["reward_terms"].values()) for info in infos] == [False, False, True]


def test_minari_records_planes_with_their_infos(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    pytest.importorskip("jax")  # which its collector needs
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = minari.DataCollector(sa.make("######|#@$ .#|######", dtype="float32"), record_infos=True)
    seen = [env.reset(seed=0)[0], env.step(3)[0], env.step(3)[0]]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it asks for an author, a description and so on
        (episode,) = env.create_dataset("corridor-v0").iterate_episodes()
    assert np.array_equal(episode.observations, seen)
    assert episode.infos["solved"].tolist() == [False, False, True]
