"""Checks of a player, and of what it needs to reach a trainer."""

import glob
import os
import re
import socket
import sys
from contextlib import closing
from pathlib import Path

from sokoban_agents.doctor.finding import Finding, note, ok, problem
from sokoban_agents.doctor.packages import NOT_NEEDED, installed
from sokoban_agents.envs.player import connect
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import given_path
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.levels import Level
from sokoban_agents.unity.players import find_executable

PORTS = {5004: "the editor", 5005: "mlagents-learn"}
NO_PLAYER = note("not checked, since there is no player")

_LEVEL = Level("corridor", "#####\n#@$.#\n#####")


def check_path(player: Path | None) -> Finding:
    if player is None:
        return note("no player is built", "Run `sokoban build`, or name one with --env.")
    try:
        executable = find_executable(player)
    except SokobanError as error:
        return problem(str(error), "mlagents-learn tries the same path with .x86_64, .exe or .app.")
    folders = str(given_path(player).absolute().parent)
    mangled = re.search(r"\.app|\.exe|\.x86", folders)
    if mangled or glob.has_magic(folders):
        cause = f"deletes '{mangled[0]}' from" if mangled else "reads *, ? and [ as wildcards in"
        return problem(f"mlagents-learn {cause} the path {folders}", "Rename that folder.")
    if sys.platform == "darwin" and ".app/Contents/MacOS/" not in str(executable):
        return problem("mlagents-learn finds only an .app bundle", "Run `sokoban build`.")
    return ok(str(executable))


def check_answer(player: Path | None) -> Finding:
    """Starts the player, and waits for an agent to ask for a decision."""
    if not installed("mlagents"):
        return NOT_NEEDED
    if _executable(player) is None:
        return NO_PLAYER
    try:
        with closing(connect(str(player), [_LEVEL], GameSettings(), 1, batch=False)) as game:
            game.reset(seed=0)
    except SokobanError as error:
        return problem(" ".join(str(error).splitlines()), "Rebuild it with `sokoban build`.")
    except (ImportError, TypeError):  # a protobuf that is too new raises TypeError
        return note("not checked, since ML-Agents cannot be imported")
    return ok("the player starts and asks for a decision")


def check_libraries(player: Path | None) -> Finding:
    executable = _executable(player)
    if executable is None:
        return NO_PLAYER
    names = _file_names(executable)
    if "unityplayer" not in names:
        return ok("the .NET player needs no native gRPC library")
    if "gameassembly" in names:
        return problem("this is an IL2CPP build, which cannot train", "Build it with Mono.")
    if sys.platform == "win32" and not str(executable).isascii():
        remedy = "Move the build to a path with only ASCII letters."
        return problem(f"Unity cannot load gRPC from {executable.parent}", remedy)
    if not any("grpc_csharp_ext" in name for name in names):
        remedy = "Copy the build's whole folder. On Apple silicon, try an Intel build."
        return problem("the build lacks ML-Agents' native gRPC library", remedy)
    return ok("a Mono build with its gRPC library")


def check_display(player: Path | None) -> Finding:
    executable = _executable(player)
    if executable is None:
        return NO_PLAYER
    if "unityplayer" not in _file_names(executable):
        return ok("the .NET player needs none")
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))):
        remedy = "Give mlagents-learn --no-graphics, as our commands and configs do."
        return note("there is none, and a Unity build that wants one times out", remedy)
    return ok("there is one")


def check_ports() -> Finding:
    busy = [f"port {port}, for {user}," for port, user in PORTS.items() if not _is_free(port)]
    if busy:
        remedy = "Stop the other run, or give mlagents-learn another --base-port."
        return problem(f"{' and '.join(busy)} cannot be opened", remedy)
    return ok(f"{' and '.join(map(str, PORTS))} are free")


def check_proxy() -> Finding:
    """gRPC sends even a call to localhost through a proxy, unless told not to."""
    proxy = next(filter(os.environ.get, ("grpc_proxy", "https_proxy", "http_proxy")), None)
    exempt = next(filter(None, map(os.environ.get, ("no_grpc_proxy", "no_proxy"))), "")
    if proxy and "localhost" not in exempt:
        detail = f"{proxy} is set, which can keep Unity from reaching a trainer"
        return note(detail, "Add localhost to no_proxy.")
    return ok("none stands between Unity and localhost")


def _executable(player: Path | None) -> Path | None:
    try:
        return find_executable(player) if player else None
    except SokobanError:
        return None


def _file_names(executable: Path) -> set[str]:
    """The names, in lower case and without suffixes, of the libraries that a build holds."""
    if executable.parent.name == "MacOS":
        files = [*executable.parents[1].rglob("*")]
    else:
        data = executable.with_name(f"{executable.stem}_Data")
        files = [*executable.parent.iterdir(), *data.rglob("*")]
    return {file.name.partition(".")[0].lower() for file in files}


def _is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True
