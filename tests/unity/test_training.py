"""The scene under a trainer, compared with the console player through the real protocol."""

import shutil
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import pytest

from sokoban_agents.errors import PlayerError, SokobanError

pytest.importorskip("mlagents_envs")

from mlagents_envs.base_env import ActionTuple
from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.side_channel.engine_configuration_channel import EngineConfigurationChannel
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel
from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel

from sokoban_agents.envs.player import connect, open_player
from sokoban_agents.envs.player.communicator import LoopbackCommunicator
from sokoban_agents.game.episodes import DEADLOCKED, OUT_OF_STEPS, SOLVED
from sokoban_agents.game.settings import GameSettings
from support import drawn

BOARDS = 6
LEVELS = [
    drawn("#####|#@$.#|#####"),
    drawn("#####|#.  #|#$  #|#@  #|#####"),  # action 0, the spurious one, would solve it
    drawn("######|#    #|# $$ #|#@.. #|######"),
]
EVERYTHING_ON = GameSettings(
    view="window",
    size=5,
    stay=True,
    max_steps=9,
    mask="deadlock",
    symmetry=True,
    end_on_deadlock=True,
    reward={"distance": 0.3, "deadlock": -2},
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        return placeholder.getsockname()[1]


class Trainer(UnityEnvironment):
    """ML-Agents' own environment, as mlagents-learn uses it, but only on loopback."""

    @staticmethod
    def _get_communicator(worker_id, base_port, timeout_wait):
        return LoopbackCommunicator(base_port, timeout_wait)


@pytest.fixture
def waiting():
    """Runs a trainer in the background, and gives the editor's port once that is listening."""
    ports, listen = SimpleQueue(), LoopbackCommunicator.__init__

    def listen_on_any_port(self, port, timeout):
        listen(self, 0, 60)
        ports.put(self.port)

    def start(trainer):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(LoopbackCommunicator, "__init__", listen_on_any_port)
            return thread.submit(trainer), ports.get(timeout=60)

    with ThreadPoolExecutor(1) as thread:
        yield start


def take_two_steps():
    with closing(Trainer()) as env:
        env.reset()
        env.step()
        return env.get_steps("Sokoban?team=0")[0].obs[0].shape


def through_the_bridge(player, settings, batch):
    rng, steps = np.random.default_rng(0), []
    with closing(connect(player, LEVELS, settings, BOARDS, batch=batch)) as game:
        for round_ in range(4):
            if round_ == 2:
                game.pin(np.arange(BOARDS) % 4 - 1)
            if round_ == 3:
                game.load(LEVELS[::-1])
            steps.append(game.reset(7 if round_ == 0 else None))
            for _ in range(25):
                steps.append(game.step(rng.integers(4 + settings.stay, size=BOARDS)))
    return steps


def under_a_stock_trainer(player, arguments, areas=1, learning=True):
    """With `learning`, it configures the engine as mlagents-learn does."""
    rng, seen = np.random.default_rng(0), []
    parameters, stats = EnvironmentParametersChannel(), StatsSideChannel()
    engine = EngineConfigurationChannel()
    if learning:
        engine.set_configuration_parameters(time_scale=20, capture_frame_rate=60)
    options = {"side_channels": [parameters, stats, engine], "additional_args": arguments}
    options |= {"seed": 5, "no_graphics": True, "num_areas": areas}
    with closing(Trainer(player, base_port=free_port() if player else None, **options)) as env:
        for step in range(60):
            if step == 30:
                parameters.set_float_parameter("reward_step", -0.5)
            env.reset() if step % 20 == 0 else env.step()
            ((name, spec),) = env.behavior_specs.items()
            decisions, terminals = env.get_steps(name)
            seen.append([name, spec, vars(decisions), vars(terminals), stats.get_and_reset_stats()])
            env.set_actions(name, ActionTuple(discrete=rng.integers(4, size=(len(decisions), 1))))
    return seen


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize(
    "settings", [pytest.param(GameSettings(max_steps=6), marks=pytest.mark.opt_in), EVERYTHING_ON]
)
def test_the_scene_plays_as_the_console_player_does(scene_player, player, settings, batch):
    ours = through_the_bridge(scene_player, settings, batch)
    np.testing.assert_equal(ours, through_the_bridge(player, settings, batch))
    endings = {ending for step in ours for ending in step.endings}
    assert {SOLVED, OUT_OF_STEPS} <= endings
    assert (DEADLOCKED in endings) == settings.end_on_deadlock


@pytest.mark.parametrize(
    ("sensor", "shape", "learning"), [("vector", (120,), True), ("grid", (4, 5, 6), False)]
)
def test_a_stock_trainer_gets_the_same_from_both(scene_player, player, sensor, shape, learning):
    arguments = f"--boards 4 --max-steps 7 --mask blocked --size 5x6 --sensor {sensor}".split()
    ours = under_a_stock_trainer(scene_player, arguments, 2, learning)
    np.testing.assert_equal(ours, under_a_stock_trainer(player, arguments, 2, learning))
    assert ours[0][2]["obs"][0].shape == (8, *shape)
    assert any("Sokoban/Solve Rate" in step[-1] for step in ours) == learning
    assert -0.5 in ours[-1][2]["reward"]


@pytest.mark.parametrize("learning", [True, False])
def test_training_areas_give_a_trainer_what_the_console_player_does(
    editor, project, player, waiting, learning
):
    maps = project / "one.txt"
    maps.write_text(LEVELS[1].board)  # one level, since each area draws from a seed of its own
    sensor = "Grid" if learning else "Vector"
    settings = {"levels": [str(maps)], "sensor": sensor, "width": 6, "height": 5, "maxSteps": 4}
    settings |= {"mask": "Blocked", "endOnDeadlock": False, "rewards": {"deadlock": -2}}
    trainer, port = waiting(lambda: under_a_stock_trainer(None, [], 2, learning))
    game = editor("-editorPort", port).open_areas().do("duplicate", "TrainingArea", 6)
    game.play(settings=settings, trainingBoards=3)
    assert "Who plays: Python" in game.texts[0]
    assert len(set(game.tiles("Floor", "Wall"))) == len(game.tiles("Floor", "Wall")) == 6 * 25
    assert not game.wait(9).screen["playing"]

    arguments = f"--boards 3 --size 5x6 --max-steps 4 --mask blocked --sensor {sensor}".split()
    arguments += ["--reward-deadlock", "-2", "--maps", str(maps)]
    np.testing.assert_equal(trainer.result(), under_a_stock_trainer(player, arguments, 2, learning))


def test_an_area_of_another_shape_sits_out_and_the_rest_draw_their_own_levels(editor, waiting):
    trainer, port = waiting(take_two_steps)
    game = editor("-editorPort", port).open_areas().do("duplicate", "TrainingArea", 20)
    game.set("TrainingArea(Clone)", settings={"height": 7}).play()
    (error,) = game.take_errors()
    assert "7x7 board view with 4 actions (Vector) differs from the 5x5" in error
    assert len({(x % 6, y % 6) for x, y in game.tiles("Player")}) > 3
    game.wait(1)
    assert trainer.result() == (16, 100)


def test_our_commands_say_which_scene_they_need(editor, waiting):
    trainer, port = waiting(lambda: connect("editor", LEVELS, GameSettings(), 1))
    editor("-editorPort", port).open_areas().play()
    assert "Choose Sokoban > Open Scene" in str(trainer.exception(60))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [([], "No trainer answered"), (["--bords", "2"], "There is no argument --bords")],
)
def test_a_build_that_cannot_train_quits(scene_player, arguments, complaint):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        port = ["--mlagents-port", str(silent.getsockname()[1])]
        result = subprocess.run(
            [scene_player, *port, *arguments], capture_output=True, text=True, timeout=60
        )
    assert result.returncode == 2
    assert f"Error: {complaint}" in result.stderr


def test_a_build_draws_nothing_in_batch_mode_and_leaves_with_its_trainer(scene_player, waiting):
    trainer, port = waiting(take_two_steps)
    command = [scene_player, "-batchmode", "--mlagents-port", str(port)]
    build = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert trainer.result() == (1, 100)
    assert (build.returncode, build.stderr) == (0, "0 drawings were made.\n")


def test_a_build_of_the_training_areas_takes_a_players_arguments(scene_player, tmp_path, waiting):
    build = shutil.copytree(Path(scene_player).parent, tmp_path / "build")
    (build / "Sokoban_Data/scene").write_text("Assets/Sokoban/Scenes/TrainingAreas.unity")

    def run(*arguments):
        command = [build / "Sokoban", "-batchmode", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=60)

    trainer, port = waiting(take_two_steps)
    trained = run("--mlagents-port", port, "--boards", 2, "--sensor", "grid")
    assert trainer.result() == (2, 4, 5, 5)
    assert (trained.returncode, trained.stderr) == (0, "0 drawings were made.\n")
    alone = run()
    assert (alone.returncode, "No trainer answered" in alone.stderr) == (2, True)


def test_the_editor_takes_the_inspectors_fields_and_lays_arguments_over_them(
    editor, project, waiting
):
    (project / "my maps.txt").write_text(LEVELS[0].board)
    trainer, port = waiting(take_two_steps)
    arguments = f'--boards 3 --maps "{project / "my maps.txt"}"'
    game = editor("-editorPort", port).play(training={"sensor": "Grid"}, trainerArguments=arguments)
    assert trainer.result() == (3, 4, 3, 5)
    assert not game.screen["playing"]


def test_a_wrong_argument_in_the_editor_is_shown_and_frees_the_trainer(editor, waiting):
    trainer, port = waiting(take_two_steps)
    game = editor("-editorPort", port).play(trainerArguments="--boards none")
    assert "--boards needs a whole number" in game.texts[-1]
    assert len(game.take_errors()) == 1
    assert "stop" in str(trainer.exception(60))


def test_the_editor_shows_pythons_moves_at_its_pace(editor, waiting):
    def watch():
        level = drawn("#######|#@$  .#|#######")
        with closing(connect("editor", [level], GameSettings(), 1, batch=False, pace=1)) as env:
            env.reset(0)
            return [env.step(np.array([3])).endings[0] for _ in range(3)]

    trainer, port = waiting(watch)
    game = editor("-editorPort", port).play()
    assert (game.figure("Who plays"), game.figure("Speed")) == ("Python", "1 a second")
    assert game.wait(0.5).board() == "#######|#@$  .#|#######"
    assert game.wait(1).board() == "#######|# @$ .#|#######"
    assert game.press("Space").wait(9).figure("Moves") == "1"
    assert game.press("Period Period").wait(9).board() == "#######|#   @*#|#######"
    assert not game.press("Space").wait(9).screen["playing"]
    assert trainer.result() == [0, 0, SOLVED]


def test_training_runs_flat_out_with_boards_side_by_side(editor, waiting):
    steps = []

    def train():
        with closing(connect("editor", LEVELS, GameSettings(max_steps=5), 40)) as env:
            env.reset(0)
            steps.extend(env.step(np.full(40, step % 4)) for step in range(150))

    trainer, port = waiting(train)
    game = editor("-editorPort", port).play()
    assert len(steps) > 50  # in one frame
    assert (game.figure("Boards"), game.figure("Speed")) == ("40", "flat out")
    assert len(set(game.tiles("Player"))) == 16
    assert len(set(game.tiles("Floor", "Wall"))) == len(game.tiles("Floor", "Wall"))
    assert game.figure("Solved").split()[0] != "0"
    assert not game.wait(1).screen["playing"]
    trainer.result()


def test_on_the_direct_link_the_editor_answers_while_python_thinks_and_can_pause(editor, waiting):
    thought, moved = threading.Event(), []

    def train():
        with closing(connect("editor", [drawn("######|#@$ .#|######")], GameSettings(), 1)) as env:
            env.reset(0)
            assert thought.wait(60)
            while True:
                moved.append((env.is_direct, env.step(np.array([0]))))

    trainer, port = waiting(train)
    game = editor("-editorPort", port).play().wait(0.2).press("Space")
    thought.set()
    assert (game.wait(1).screen["playing"], moved) == (True, [])
    game.press("Space").wait(0.1)
    assert moved[0][0]
    game.process.kill()
    with pytest.raises(PlayerError, match="Unity editor dropped the connection"):
        trainer.result(60)


@pytest.mark.parametrize("python_is_waiting", [True, False])
def test_stop_ends_play_at_once_and_tells_python(editor, waiting, python_is_waiting):
    stopped = threading.Event()

    def train():
        with closing(connect("editor", LEVELS, GameSettings(), 1)) as env:
            env.reset(0)
            assert python_is_waiting or stopped.wait(60)
            while True:
                env.step(np.array([0]))

    trainer, port = waiting(train)
    game = editor("-editorPort", port).play().wait(0.2).press("Space")
    with game.killed_if_frozen():
        assert game.do("stop").screen["playing"] is False
    stopped.set()
    with pytest.raises(PlayerError, match="Unity editor stopped playing"):
        trainer.result(60)


def test_one_play_serves_questions_and_one_batch_after_another(editor, waiting):
    def work():
        with open_player("editor") as player:
            solution = player.search([LEVELS[1].board])[0].solution
            with closing(connect(player, LEVELS, GameSettings(), 5)) as first:
                first.reset(0)
                with pytest.raises(SokobanError, match="already plays a batch"):
                    connect(player, LEVELS, GameSettings(), 1)
            level = drawn("#######|#@$  .#|#######")
            second = connect(player, [level], GameSettings(), 1, pace=1)
            second.reset(0)
            with pytest.raises(PlayerError, match="no longer connected"):
                first.reset(0)
            endings = [second.step(np.array([3])).endings[0] for _ in range(3)]
            return player.description.classic, solution, endings

    trainer, port = waiting(work)
    game = editor("-editorPort", port).play()
    while game.wait(0.02).screen["playing"] and game.figure("Speed") != "1 a second":
        pass
    assert game.board() == "#######|#@$  .#|#######"
    while game.wait(1).screen["playing"]:
        pass
    assert trainer.result() == (True, "U", [0, 0, SOLVED])


@pytest.mark.parametrize(("scene", "good_steps"), [("main", 0), ("areas", 0), ("areas", 2)])
def test_a_parameter_that_cannot_be_honoured_stops_the_scene(editor, waiting, scene, good_steps):
    def train():
        parameters = EnvironmentParametersChannel()
        with closing(Trainer(side_channels=[parameters])) as env:
            for step in range(300):
                parameters.set_float_parameter("max_steps", 1 if step < good_steps else 0)
                env.step()

    trainer, port = waiting(train)
    game = editor("-editorPort", port)
    (game.open_areas() if scene == "areas" else game).play().wait(1)
    assert "stopped playing" in str(trainer.exception(60))
    errors = game.take_errors()
    assert errors
    assert all("max_steps needs a whole number from 1 to" in error for error in errors)
