"""A refused call changes nothing, and none reaches compiled code."""

from contextlib import closing

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

import sokoban_agents as sa
from sokoban_agents.envs.mirror import Mirror
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.game.traces import trace_of
from sokoban_agents.solver.labels import Teacher
from sokoban_agents.solver.solve import run_search

LEVELS = sa.read_levels("5x5/train")
BROKEN, LARGE = sa.Level("open", "#####\n#@$. "), sa.Level("large", "#######\n#@$  .#\n#######")
GAME = {"max_steps": 4, "symmetry": True}
SEEDS = (
    st.none()
    | st.integers(0, 2**65)
    | st.lists(st.none() | st.integers(0, 9), min_size=2, max_size=2)
)
MISTAKES = [
    lambda env: env.reset(seed=5, options={"levels": LEVELS[:2], "level": 5}),
    lambda env: env.reset(seed=[1, 2], options={"levels": [*LEVELS, *LEVELS, BROKEN]}),
    lambda env: env.reset(options={"levels": [LARGE]}),
    lambda env: env.reset(options={"levels": []}),
    lambda env: env.reset(seed=-1, options={"levels": LEVELS[:2]}),
    lambda env: env.reset(seed=[1, 2, 3]),
    lambda env: env.reset(seed=[1, "2"]),
    lambda env: env.reset(seed=3, options={"level": [[0], [1]]}),
    lambda env: env.pin(199),
    lambda env: env.pin([0, -2]),
    lambda env: env.step([0, env.single_action_space.n]),
    lambda env: env.step(np.array([3, -1])),
    lambda env: env.step(np.zeros(3, np.int64)),
    lambda env: env.step([0.0, 1.0]),
    lambda env: env.backend.pin(np.array([0, len(env.levels)])),
    lambda env: env.backend.load([BROKEN]),
    lambda env: env.reset(seed=4, options={"reset_mask": [True]}),
    lambda env: env.reset(seed=4, options={"reset_mask": [1, 0]}),
    lambda env: env.reset(seed=4, options={"reset_mask": [True, False], "levels": LEVELS[:2]}),
    lambda env: env.reset(seed=4, options={"reset_mask": [True, False], "level": 100}),
    lambda env: env.set_state(None),
    lambda env: env.set_state(sa.make_vec(3).saved_states().state()),
]


@pytest.mark.parametrize("backend", ["mirror", "batch", "stock", "late pushes"])
def test_an_environment_that_is_refused_plays_on_as_one_that_was_not(backend, request):
    where = request.getfixturevalue("player") if backend in ("batch", "stock") else "python"
    form = {"actions": "pushes", "autoreset_mode": "NextStep"} if backend == "late pushes" else {}
    tried = sa.make_vec(2, LEVELS, where, batch=backend != "stock", **GAME, **form)
    spared = sa.make_vec(2, LEVELS, **GAME, **form)

    def alike(call):
        *ours, our_info = call(tried)
        *theirs, their_info = call(spared)
        assert all(map(np.allclose, [*ours, our_info["level"]], [*theirs, their_info["level"]]))
        assert tried.levels == spared.levels

    class Calls(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            alike(lambda env: env.reset(seed=0, options={"levels": LEVELS}))

        @rule(seed=SEEDS, count=st.none() | st.integers(1, 5), level=st.sampled_from([None, 0]))
        def reset(self, seed, count, level):
            options = {"level": level} | ({"levels": LEVELS[-count:]} if count else {})
            alike(lambda env: env.reset(seed=seed, options=options))

        @rule(last=st.booleans())
        def pin(self, last):
            for env in (tried, spared):
                env.pin([-1, len(env.levels) - 1 if last else 0])

        @rule(actions=st.tuples(st.integers(0, 3), st.integers(0, 3)))
        def step(self, actions):
            alike(lambda env: env.step(actions))

        @rule(mistake=st.sampled_from(MISTAKES))
        def err(self, mistake):
            with pytest.raises(sa.SokobanError):
                mistake(tried)
            self.step((3, 1))

    with closing(tried):
        run_state_machine_as_test(Calls, settings=settings(max_examples=15, stateful_step_count=30))


def test_a_refused_reset_leaves_one_boards_draws_alone():
    tried, spared = sa.make(), sa.make()
    for env in (tried, spared):
        env.reset(seed=1)
    with pytest.raises(sa.SokobanError):
        tried.reset(seed=2, options={"level": 100})
    assert [tried.reset()[1]["level"] for _ in range(5)] == [
        spared.reset()[1]["level"] for _ in range(5)
    ]


def test_with_a_seed_each_a_board_draws_as_it_would_alone():
    alone = [sa.make().reset(seed=seed)[1]["level"] for seed in (1, 2, 1)]
    assert sa.make_vec(3).reset(seed=[1, 2, 1])[1]["level"].tolist() == alone


def test_the_mirror_refuses_to_step_early_or_to_take_a_damaged_state():
    mirror = Mirror(LEVELS, GameSettings(), 2)
    with pytest.raises(sa.SokobanError, match="reset before step"):
        mirror.step(np.zeros(2, np.int64))
    mirror.reset(0)
    good, before = mirror.state(), mirror.batch.boards.tobytes()
    for damage in (
        {"boards": good["boards"] | {"player": np.array([7, 10**9])}},
        {"boards": good["boards"] | {"pin": np.array([0, 100])}},
        {"cells": good["cells"] & 14},
        {"cells": good["cells"][:, :9]},
    ):
        with pytest.raises(sa.SokobanError, match="damaged"):
            mirror.restore(good | damage)
    assert mirror.batch.boards.tobytes() == before


@pytest.mark.parametrize(
    "call",
    [
        lambda: run_search(LEVELS[0].grid[1:], "moves", 1),
        lambda: Teacher(np.zeros((3, 3), np.uint8)),
        lambda: trace_of(LEVELS[0], [9]),
    ],
)
def test_other_ways_into_compiled_code_are_checked(call):
    with pytest.raises(sa.SokobanError):
        call()
