"""The console player as stock ML-Agents sees it, with nothing of our bridge but its server."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from mlagents_envs.base_env import ActionTuple
from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.exception import UnityEnvironmentException
from mlagents_envs.side_channel.engine_configuration_channel import EngineConfigurationChannel
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel
from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel

from sokoban_agents.envs.player.communicator import LoopbackCommunicator
from sokoban_agents.levels import read_levels
from sokoban_agents.unity.players import find_executable
from support import ROOT

NAME = "Sokoban?team=0"
UP, RIGHT = 0, 3


class OnLoopback(UnityEnvironment):
    def _get_communicator(self, *_):
        server = LoopbackCommunicator(0, timeout=60)
        self._port = server.port
        return server


@contextmanager
def started(player, *arguments, **options):
    parameters, statistics = EnvironmentParametersChannel(), StatsSideChannel()
    engine = EngineConfigurationChannel()
    words, channels = [*map(str, arguments)], [parameters, statistics, engine]
    env = OnLoopback(
        player, no_graphics=True, additional_args=words, side_channels=channels, **options
    )
    env.parameters, env.statistics, env.engine = parameters, statistics, engine
    try:
        yield env
    finally:
        env.close()


def act(env, action):
    boards = len(env.get_steps(NAME)[0])
    env.set_actions(NAME, ActionTuple(discrete=np.full((boards, 1), action)))
    env.step()
    return env.get_steps(NAME)


def first_observations(env):
    env.reset()
    return env.get_steps(NAME)[0].obs[0]


@pytest.fixture
def corridors(tmp_path):
    """Two files, each of one level that is solved by going right."""
    short, long = tmp_path / "très court.txt", tmp_path / "long.txt"
    short.write_bytes(b"\xef\xbb\xbf#####\r\n#@$.#\r\n#####\r\n")
    long.write_text("######\n#@$ .#\n######\n")
    return short, long


def test_by_default_it_plays_the_training_maps_and_follows_the_seed(player):
    known = {level.grid.tobytes() for level in read_levels("5x5/train")}
    with started(player) as env:
        assert first_observations(env).shape == (1, 100)
        assert env.behavior_specs[NAME].action_spec.discrete_branches == (4,)
    seen = []
    for seed in (1, 1, 2):
        with started(player, "--boards", 32, seed=seed) as env:
            grids = np.tensordot([1, 2, 4, 8], first_observations(env).reshape(32, 4, 25), (0, 1))
            seen.append([grid.astype(np.uint8).tobytes() for grid in grids])
    assert seen[0] == seen[1] != seen[2]
    assert set(seen[0]) <= known


def test_an_ending_comes_with_the_next_decision_and_statistics(player, corridors, tmp_path):
    arguments = ["--maps", corridors[0], "--boards=2", "--mask", "blocked", "--reward-time", "-1.5"]
    with started(player, *arguments, "--stay", log_folder=str(tmp_path / "logs")) as env:
        env.engine.set_configuration_parameters(time_scale=20)  # as mlagents-learn does
        env.reset()
        assert env.get_steps(NAME)[0].action_mask[0][0].tolist() == [True, True, True, False, False]
        decisions, terminals = act(env, RIGHT)
        assert terminals.agent_id.tolist() == decisions.agent_id.tolist() == [0, 1]
        assert terminals.reward.tolist() == pytest.approx([8.59, 8.59])
        assert decisions.reward.tolist() == [0, 0]
        statistics = env.statistics.get_and_reset_stats()
    assert [value for value, _ in statistics["Sokoban/Solve Rate"]] == [1, 1]
    assert statistics["Reward/time"][0][0] == -1.5
    assert "2 boards with a 3x5 board view" in (tmp_path / "logs" / "Player-0.log").read_text()


@pytest.mark.parametrize(
    ("arguments", "configured", "sent"),
    [("", False, False), ("--statistics", False, True), ("--statistics false", True, False)],
)
def test_statistics_go_only_to_those_who_listen(player, corridors, arguments, configured, sent):
    with started(player, "--maps", corridors[0], *arguments.split()) as env:
        if configured:
            env.engine.set_configuration_parameters(time_scale=20)
        env.reset()
        assert act(env, RIGHT)[1]
        assert bool(env.statistics.get_and_reset_stats()) == sent


def test_the_grid_sensor_sends_planes_and_areas_multiply_the_boards(player, corridors):
    arguments = ["--maps", corridors[1], "--sensor", "grid", "--boards", 2]
    with started(player, *arguments, num_areas=3) as env:
        planes = first_observations(env)
        (spec,) = env.behavior_specs[NAME].observation_specs
    assert planes.shape == (6, 4, 3, 6)
    assert [dimension.value for dimension in spec.dimension_property] == [1, 2, 2]
    grids = np.tensordot([1, 2, 4, 8], planes, (0, 1))
    assert (grids == read_levels(corridors[1])[0].grid).all()


def test_parameters_are_read_when_an_episode_begins(player, corridors):
    with started(player, "--maps", corridors[0], "--maps", corridors[1]) as env:
        env.reset()
        for key, value in {"tier": 1, "max_steps": 1, "reward_push": 2}.items():
            env.parameters.set_float_parameter(key, value)
        assert not act(env, UP)[1]
        assert act(env, RIGHT)[1].reward.tolist() == pytest.approx([10.09])
        terminals = act(env, RIGHT)[1]
        assert terminals.interrupted.tolist() == [True]
        assert terminals.reward.tolist() == pytest.approx([1.99])


def test_samplers_draw_for_each_episode(player, corridors):
    with started(player, "--maps", corridors[1], "--boards", 400, "--max-steps", 1) as env:

        def draws():
            env.reset()
            return act(env, UP)[1].reward

        env.parameters.set_uniform_sampler_parameters("reward_blocked", 2, 4, seed=1)
        assert np.percentile(draws(), [0, 50, 100]) == pytest.approx([2, 3, 4], abs=0.2)
        env.parameters.set_gaussian_sampler_parameters("reward_blocked", 5, 2, seed=1)
        normal = draws()
        assert (normal.mean(), normal.std()) == pytest.approx((5, 2), abs=0.3)
        ranges = [(0, 1), (10, 13)]
        env.parameters.set_multirangeuniform_sampler_parameters("reward_blocked", ranges, seed=1)
        split = draws()
        assert ((split <= 1) | (split >= 10)).all()
        assert (split >= 10).mean() == pytest.approx(0.75, abs=0.1)


def test_whole_numbers_and_switches_can_be_sampled(player, corridors):
    with started(player, "--maps", corridors[0], "--maps", corridors[1], "--boards", 400) as env:
        env.parameters.set_uniform_sampler_parameters("tier", 0, 2, seed=1)
        _, counts = np.unique(first_observations(env), axis=0, return_counts=True)
        assert counts == pytest.approx([200, 200], abs=40)
        env.parameters.set_uniform_sampler_parameters("max_steps", 1, 3, seed=2)
        env.parameters.set_uniform_sampler_parameters("end_on_deadlock", 0, 1, seed=3)
        env.reset()
        assert len(act(env, UP)[1]) == pytest.approx(200, abs=40)


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("max_steps", 0, "max_steps needs a whole number from 1 to 16777216, not 0."),
        ("max_steps", 2.5, "not 2.5."),
        ("tier", 1, "tier needs a whole number from 0 to 0"),
        ("mask", 3, "mask needs a whole number from 0 to 2, not 3."),
        ("symmetry", 2, "symmetry needs 0 or 1, not 2."),
        ("reward_push", np.nan, "reward_push needs a number of at most a million, not NaN."),
        ("max_step", 50, "There is no environment parameter max_step."),
    ],
)
def test_a_parameter_that_cannot_be_honoured_stops_the_player(player, tmp_path, key, value, cause):
    with started(player, log_folder=str(tmp_path)) as env:
        env.parameters.set_float_parameter(key, value)
        with pytest.raises(UnityEnvironmentException, match="return code 2"):
            env.reset()
    assert cause in (tmp_path / "Player-0.log").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--board 4", "no argument --board"),
        ("--boards many", "--boards needs a whole number"),
        ("--boards 5000", "4 MiB"),
        ("--sensor camera", "--sensor needs vector or grid"),
        ("--view window --size 6", "one odd number"),
        ("--size 4", "is 5x5, but the board view is 4x4"),
        ("--tier 1", "There is no tier 1"),
        ("--max-steps 0", "--max-steps needs a whole number from 1"),
        ("--reward-step NaN", "a number such as -0.5"),
        ("--reward-step -0,5", "a number such as -0.5"),
        ("--maps a.txt b.txt", "takes one value"),
        ("--maps nowhere.txt", "no level file"),
        ("--maps LICENSE", "holds no plain levels"),
        ("-batchmode", "--mlagents-port needs"),
    ],
)
def test_a_bad_argument_is_refused_in_one_line_that_is_also_logged(
    player, tmp_path, arguments, cause
):
    command = [find_executable(player), "-logFile", tmp_path / "log", *arguments.split()]
    result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, timeout=60)
    assert result.returncode == 2
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1
    assert (tmp_path / "log").read_text() == result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="ML-Agents forks its workers only there")
def test_it_exits_when_a_killed_trainers_worker_keeps_the_connection_open(player):
    like_mlagents_learn = f"""
import os, socket, subprocess, time
if os.fork():
    time.sleep(600)
server = socket.create_server(("127.0.0.1", 0))
port = str(server.getsockname()[1])
player = subprocess.Popen([{player!r}, "--mlagents-port", port], stdout=subprocess.DEVNULL)
connection = server.accept()
os.kill(os.getppid(), 9)
print(player.wait(60))
"""
    trainer = subprocess.run([sys.executable, "-c", like_mlagents_learn], capture_output=True)
    assert trainer.stdout == b"0\n", trainer.stderr
