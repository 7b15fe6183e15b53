"""Saved states, and levels that are generated for each episode."""

import copy
import pickle

import numpy as np
import pytest
from gymnasium.error import ResetNeeded

import sokoban_agents as sa
from sokoban_agents.envs.observations import grid_of
from sokoban_agents.levels import room_key

LEVELS = sa.read_levels("7x7/valid")[:20]
FRESH = {"size": "5-7", "boxes": "1-2"}
GAME = {"max_steps": 6, "symmetry": True, "scale_deadlock": True, "mask": "deadlock"}
GAME |= {"reward": {"distance": 0.5, "deadlock": -1}}


def play(env, steps=15):
    env.action_space.seed(0)
    return [env.step(env.action_space.sample(mask=env.action_masks())) for _ in range(steps)]


@pytest.mark.parametrize("maps", [LEVELS, FRESH])
@pytest.mark.parametrize("form", [{}, {"actions": "pushes", "autoreset_mode": "NextStep"}])
def test_a_pickled_state_plays_on_alike_here_and_in_another_environment(maps, form):
    env, other = (sa.make_vec(3, maps, **GAME, **form) for _ in range(2))
    env.reset(seed=1)
    seen = play(env, 4)[-1][0]
    state, levels = env.get_state(), [*env.levels]
    expected = play(env)
    for one, its in ((env, state), (env, state), (other, pickle.loads(pickle.dumps(state)))):
        assert (one.set_state(its) == seen).all()
        assert (one.get_state(), one.levels) == (state, levels)
        np.testing.assert_equal(play(one), expected)


def test_one_board_goes_back_from_the_end_of_an_episode_and_to_it():
    env = sa.make("######|#@$ .#|######", render_mode="ansi", observation="text").unwrapped
    with pytest.raises(ResetNeeded):
        env.get_state()
    env.reset()
    env.step(3)
    before, last, after = env.get_state(), env.step(3), env.get_state()
    assert env.set_state(before) == env.render() == "######\n# @$.#\n######"
    np.testing.assert_equal(copy.deepcopy(env).step(3), last)
    np.testing.assert_equal(env.step(3), last)
    env.reset()
    assert env.set_state(after) == last[0]
    with pytest.raises(ResetNeeded):
        env.step(0)


@pytest.mark.parametrize(("actions", "action"), [("moves", 3), ("pushes", 31)])
def test_an_ended_board_begins_again_at_once_where_that_is_the_mode(actions, action):
    late, prompt = (
        sa.make_vec(1, "#####|#@$.#|#####", actions=actions, autoreset_mode=mode)
        for mode in ("NextStep", "SameStep")
    )
    first = late.reset()[0]
    assert late.step([action])[2].all()
    assert (prompt.set_state(late.get_state()) == first).all()
    assert not prompt.step([0])[2].any()


def with_byte(data, at, byte):
    return data[:at] + bytes([byte]) + data[at + 1 :]


def with_field(env, state, name, value):
    boards = np.frombuffer(state.boards, env.backend.batch.boards.dtype).copy()
    boards[name][-1] = value
    return state._replace(boards=boards.tobytes())


@pytest.mark.parametrize("maps", [LEVELS, FRESH])
def test_a_damaged_or_foreign_state_is_refused_and_changes_nothing(maps):
    env, foreign = sa.make_vec(2, maps), sa.make_vec(2, LEVELS[::-1])
    env.reset(seed=0), foreign.reset(seed=0)
    old = env.get_state()
    env.reset(seed=1)
    now = env.get_state()
    fields = {"player": 10**9, "level": 20, "pin": -2, "unplaced": 9}
    for state in (
        *(with_field(env, old, *field) for field in fields.items()),
        with_field(env, old, "player", -1),
        old._replace(cells=bytes(cell & 14 for cell in old.cells)),
        *(old._replace(cells=with_byte(old.cells, at, 0)) for at in (3, 14, 20, 45)),  # the edges
        old._replace(cells=with_byte(old.cells, old.cells.index(0), 32)),
        old._replace(cells=old.cells[:-1]),
        old._replace(distances=None),
        old._replace(ended=b""),
        old._replace(levels=(sa.read_levels("10x10/valid")[0],) * 2),
        old._replace(levels=(sa.Level("open", "#@$."),) * 2),
        old._replace(levels=("text", "text")),
        foreign.get_state(),
        tuple(old),
    ):
        with pytest.raises(sa.SokobanError):
            env.set_state(state)
        assert env.get_state() == now


def test_a_seed_gives_the_level_that_the_generator_gives_for_it():
    one, many = sa.make(FRESH), sa.make_vec(3, FRESH)
    many.reset(seed=[7, 2, 7])
    for board, seed in enumerate([7, 2, 7]):
        expected = sa.generate_levels(1, seed=seed, **FRESH)[0]
        seen, info = one.reset(seed=seed)
        assert (
            one.unwrapped.levels[info["level"]].board == many.levels[board].board == expected.board
        )
        rows, columns = expected.shape
        assert (grid_of(seen)[:rows, :columns] == expected.grid).all()


def test_every_episode_has_a_new_level_and_none_has_an_excluded_room():
    small = {"size": 5, "boxes": 1}

    def rooms(**settings):
        env, found = sa.make_vec(20, small | settings, max_steps=1), []
        env.reset(seed=0)
        for _ in range(10):
            env.step(np.zeros(20, int))
            found += map(room_key, env.levels)
        return set(found)

    held_out = sa.read_levels("5x5/unseen")
    assert rooms() & set(map(room_key, held_out))
    kept = rooms(exclude=iter(held_out))
    assert len(kept) > 20
    assert not kept & set(map(room_key, held_out))


def test_a_generated_level_plays_as_the_same_level_from_a_list():
    fresh = sa.make_vec(1, FRESH, **GAME | {"symmetry": False, "max_steps": 40})
    for seed in range(5):
        fresh.reset(seed=seed)
        listed = sa.make_vec(1, fresh.levels, size=7, **GAME | {"symmetry": False, "max_steps": 40})
        listed.reset()
        for ours, theirs in zip(play(fresh), play(listed), strict=True):
            assert ours[1:4] == theirs[1:4]
            if ours[2]:
                break


@pytest.mark.parametrize("options", [{"level": 0}, {"levels": LEVELS}])
def test_generated_levels_cannot_be_chosen(options):
    with pytest.raises(sa.SokobanError, match="choose one with reset's seed"):
        sa.make(FRESH).reset(options=options)


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("maps", [LEVELS, FRESH])
@pytest.mark.parametrize(
    "form", [{"mask": "blocked"}, {"observation": "rgb"}, {"actions": "pushes"}]
)
@pytest.mark.parametrize("boards", [None, 3])
def test_a_copy_of_an_environment_plays_on_alike_and_apart(copied, maps, form, boards):
    env = sa.make_vec(boards, maps, **form) if boards else sa.make(maps, **form)
    env.reset(seed=1)

    def played(one, steps):
        random, seen = np.random.default_rng(steps), []
        for _ in range(steps):
            masks = one.unwrapped.action_masks()
            seen.append(one.step((masks * random.random(masks.shape)).argmax(axis=-1)))
            if not boards and any(seen[-1][2:4]):
                seen.append(one.reset())
        return seen

    played(env, 1)
    twin = copied(env)
    np.testing.assert_equal(played(twin, 30), played(env, 30))
    np.testing.assert_equal(
        *(one.unwrapped.set_state(env.unwrapped.get_state()) for one in (twin, env))
    )


def test_an_environment_on_a_player_refuses_to_be_copied(player):
    with sa.make(env=player) as env, pytest.raises(sa.SokobanError, match="Only the mirror"):
        copy.deepcopy(env)
