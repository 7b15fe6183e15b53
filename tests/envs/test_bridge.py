import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from sokoban_agents import make_vec
from sokoban_agents.envs import player as bridge
from sokoban_agents.envs.player import connect, link, records
from sokoban_agents.envs.player.direct import DirectLink
from sokoban_agents.envs.player.relay import RelayedLink
from sokoban_agents.errors import PlayerError, SokobanError
from sokoban_agents.game.episodes import SOLVED
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.unity.players import find_executable
from support import drawn, listens_on_loopback_only

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and scripts")

LEVELS = [drawn("#####|#@$.#|#####")]
SETTINGS = GameSettings(size=5)
RIGHT = np.array([3])


def solves(backend):
    backend.reset(0)
    return backend.step(RIGHT).endings.tolist() == [SOLVED]


def process_of(backend):
    return backend.link.player.process


def script(folder, body):
    path = folder / "Sokoban"
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def test_a_copied_player_runs_from_an_odd_path_with_an_empty_environment(player, tmp_path):
    folder = tmp_path / "mes élèves [1].app, v2"
    shutil.copytree(Path(player).parent, folder)
    wrapper = script(tmp_path, f'exec env -i LC_ALL=de_DE.UTF-8 "{find_executable(folder)}" "$@"')
    for env in (str(folder), wrapper):
        with closing(connect(env, LEVELS, SETTINGS, 1)) as backend:
            assert solves(backend)


def test_closing_lets_the_player_exit_by_itself_and_may_be_repeated(player):
    backend = connect(player, LEVELS, SETTINGS, 1)
    assert os.getsid(process_of(backend).pid) != os.getsid(0)  # out of reach of Ctrl-C
    backend.close()
    backend.close()
    assert process_of(backend).returncode == 0
    with pytest.raises(PlayerError, match="no longer connected"):
        backend.reset(0)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_runs_get_their_own_ports_on_loopback_only(player):
    with closing(connect(player, LEVELS, SETTINGS, 1)) as one:
        with closing(connect(player, LEVELS, SETTINGS, 1)) as other:
            assert solves(other)
        assert listens_on_loopback_only(one.link.server.port)
        assert solves(one)


def test_a_missing_player_is_named(tmp_path):
    with pytest.raises(SokobanError, match=r"no player at .*nowhere.*sokoban build"):
        connect(str(tmp_path / "nowhere"), LEVELS, SETTINGS, 1)


def test_a_file_that_is_no_program_is_refused(tmp_path):
    (tmp_path / "notes").write_text("hello")
    with pytest.raises(SokobanError, match="cannot be run"):
        connect(str(tmp_path / "notes"), LEVELS, SETTINGS, 1)
    (tmp_path / "notes").chmod(0o755)
    with pytest.raises(PlayerError, match="would not start"):
        connect(str(tmp_path / "notes"), LEVELS, SETTINGS, 1)


def test_a_player_that_dies_at_once_has_its_log_quoted(tmp_path):
    env = script(tmp_path, r"printf 'Starting\nError: \033[2Jno libfoo\n' >&2; exit 3")
    with pytest.raises(PlayerError, match=r"status 3\.\nIts log says: Error: \[2Jno libfoo$"):
        connect(env, LEVELS, SETTINGS, 1, timeout=600)


def test_a_silent_player_is_given_up_and_ended(tmp_path):
    with pytest.raises(PlayerError, match=r"silent for 0\.5 seconds") as failure:
        connect(script(tmp_path, "echo $$; exec sleep 600"), LEVELS, SETTINGS, 1, timeout=0.5)
    assert not is_running(int(str(failure.value).split()[-1]))


@pytest.mark.parametrize("batch", [True, False])
def test_a_player_that_is_killed_in_play_raises(player, batch):
    backend = connect(player, LEVELS, SETTINGS, 1, batch=batch, timeout=600)
    backend.reset(0)
    process_of(backend).kill()
    with pytest.raises(PlayerError, match=r"(?s)signal.*Its log says: .*console player"):
        backend.step(RIGHT)


@pytest.mark.parametrize("ending", ["os.kill(os.getpid(), 9)", "pass  # forgets to close"])
def test_no_player_outlives_its_trainer(player, ending):
    program = f"""
import os
import sokoban_agents as sa
env = sa.make_vec(1, env={player!r})
print(env.backend.link.player.process.pid, flush=True)
{ending}
"""
    trainer = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert trainer.returncode == (0 if "pass" in ending else -signal.SIGKILL), trainer.stderr
    deadline = time.monotonic() + 60
    while is_running(int(trainer.stdout)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("batch", [True, False])
def test_the_most_boards_fit_a_message_and_one_more_is_refused(player, batch):
    settings = GameSettings(size=101, max_steps=1)
    most = records.most_boards(settings.view_for(LEVELS), batch)
    with pytest.raises(SokobanError, match=f"4 MiB.*at most {most}"):
        connect(player, LEVELS, settings, most + 1, batch=batch)
    with closing(connect(player, LEVELS, settings, most, batch=batch)) as backend:
        backend.reset(0)
        assert len(backend.step(np.zeros(most, int)).summaries) == most


@pytest.mark.parametrize("batch", [True, False])
def test_levels_arrive_in_chunks_without_using_random_draws(player, batch, monkeypatch):
    levels = [drawn(f"{'#' * (n + 5)}|#@${' ' * n}.#|{'#' * (n + 5)}") for n in range(12)]
    settings, steps = GameSettings(size=(3, 16)), []
    for chunk_bytes in (2**20, 50):
        monkeypatch.setattr(records, "_CHUNK_BYTES", chunk_bytes)
        with closing(connect(player, levels, settings, 16, batch=batch)) as backend:
            steps.append(backend.reset(None))
    assert len(list(records.load(levels))) > 3
    assert np.array_equal(steps[0].observations, steps[1].observations)


def test_a_level_that_the_player_refuses_gives_its_reason(player):
    with pytest.raises(PlayerError, match="refused the game: there is a second player"):
        connect(player, [drawn("#####|#@$+#|#####")], SETTINGS, 1)


def test_a_player_of_another_version_is_refused(player, monkeypatch):
    monkeypatch.setattr(records, "VERSION", 99)
    with pytest.raises(PlayerError, match=r"version 2 of the bridge.*Rebuild"):
        connect(player, LEVELS, SETTINGS, 1)


def test_a_player_with_other_reward_terms_is_told_to_be_rebuilt(player, monkeypatch):
    monkeypatch.setattr(link, "REWARD_TERMS", (*link.REWARD_TERMS, "bonus"))
    with pytest.raises(PlayerError, match=r"differ in their reward terms: bonus\..*rebuild"):
        connect(player, LEVELS, SETTINGS, 1)


def test_the_direct_link_admits_only_the_caller_with_its_secret(player, monkeypatch):
    invite, strangers = DirectLink.invitation, []

    def invite_after_strangers(self):
        address = self._socket.getsockname()
        strangers.extend(socket.create_connection(address) for _ in range(2))
        strangers[0].sendall(bytes(32))  # and the other says nothing
        return invite(self)

    monkeypatch.setattr(DirectLink, "invitation", invite_after_strangers)
    with closing(connect(player, LEVELS, SETTINGS, 1)) as backend, strangers[0], strangers[1]:
        host, port = strangers[0].getpeername()
        assert (host, backend.is_direct, solves(backend)) == ("127.0.0.1", True, True)
        assert [stranger.recv(1) for stranger in strangers] == [b"", b""]
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection((host, port))


def test_a_player_that_cannot_reach_the_direct_link_plays_over_grpc(player, monkeypatch):
    invite = DirectLink.invitation
    monkeypatch.setattr(DirectLink, "invitation", lambda self: (invite(self), self.close())[0])
    with closing(connect(player, LEVELS, SETTINGS, 1)) as backend:
        assert (backend.is_direct, solves(backend)) == (False, True)


def test_a_player_that_falls_silent_on_the_direct_link_is_given_up_and_ended(player):
    backend = connect(player, LEVELS, SETTINGS, 1)
    backend.reset(0)
    backend.link.direct.timeout = 0.3
    process_of(backend).send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process_of(backend).pid, os.WSTOPPED | os.WNOWAIT)
    with pytest.raises(PlayerError, match=r"silent for 0\.3 seconds"):
        backend.step(RIGHT)
    assert process_of(backend).returncode == -signal.SIGKILL


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not fork their workers")
@pytest.mark.opt_in
def test_forked_workers_get_players_while_another_is_open(player):
    with closing(connect(player, LEVELS, SETTINGS, 1)) as first:
        forked = make_vec(1, LEVELS, player, vectorization_mode="async")
        with closing(forked):
            forked.reset(seed=0)
            assert forked.step(RIGHT)[2].all()
        assert solves(first)


def test_an_interrupted_relay_ends_its_player_and_gives_no_stale_answer(player, monkeypatch):
    def ctrl_c(_):
        raise KeyboardInterrupt

    with closing(RelayedLink(player, 60)) as relayed:
        children = ["pgrep", "-P", str(relayed.relay.pid)]
        pid = int(subprocess.run(children, capture_output=True).stdout)
        with monkeypatch.context() as patch:
            patch.setattr("pickle.load", ctrl_c)
            with pytest.raises(KeyboardInterrupt):
                relayed.ask(records.reset(0))
        with pytest.raises(PlayerError, match="no longer connected"):
            relayed.ask(records.step(RIGHT))
        assert not is_running(pid)


def test_without_mlagents_the_extra_is_named(monkeypatch):
    monkeypatch.setattr(bridge, "find_spec", lambda name: None)
    with pytest.raises(SokobanError, match=r"sokoban-agents\[unity\]"):
        connect("editor", LEVELS, SETTINGS, 1)


def test_the_editor_is_awaited_on_its_port_and_its_leaving_is_noticed(
    player, editor_port, monkeypatch
):
    listening = threading.Event()
    monkeypatch.setattr(link, "print", lambda *_, **__: listening.set(), raising=False)
    command = [find_executable(player), "--mlagents-port", str(editor_port)]

    def press_play():
        assert listening.wait(60)
        return subprocess.Popen(command, stdout=subprocess.DEVNULL)

    with ThreadPoolExecutor() as pool:
        pressed = pool.submit(press_play)
        backend = connect("editor", LEVELS, SETTINGS, 1, batch=False, pace=0.2)
    with pressed.result() as editor, closing(backend):
        assert solves(backend)
        editor.kill()
        while backend.link.server._open_call.is_active():
            time.sleep(0.01)
        with pytest.raises(PlayerError, match="Unity editor dropped the connection"):
            backend.step(RIGHT)


def test_a_busy_editor_port_is_explained(editor_port):
    with socket.create_server(("127.0.0.1", editor_port)):  # noqa: SIM117
        with pytest.raises(SokobanError, match="Port 5004 is in use"):
            connect("editor", LEVELS, SETTINGS, 1)
