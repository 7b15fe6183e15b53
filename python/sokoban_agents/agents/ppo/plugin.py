"""The plug-in that `mlagents-learn` loads, by the entry point in pyproject.toml.

It keeps a Sokoban run to loopback, and has `saving.py` check and record it. Every project's runs
load this module, so it imports little until it knows that a run is ours.
"""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

from sokoban_agents.agents.ppo import REFUSED
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import CHECKOUT
from sokoban_agents.runs import MODEL_STEM

_OUR_ASSEMBLIES = (
    "Sokoban.runtimeconfig.json",  # the .NET player
    "*/Managed/Sokoban.Core.dll",  # Unity's
    "*.app/Contents/MacOS/Sokoban.runtimeconfig.json",
    "*.app/Contents/Resources/Data/Managed/Sokoban.Core.dll",
    "build.json",
)
_changes = ExitStack()


def plug_in(options: Any, any_player: bool = False) -> list[Any]:
    """Is called with each run's options, before its workers start. Returns no stats writers.

    ML-Agents hides whatever a plug-in raises here, so the work waits until the workers are made.
    """
    from mlagents.trainers.subprocess_env_manager import SubprocessEnvManager

    _changes.close()  # those for an earlier run in this process
    player = options.env_settings.env_path
    is_named = MODEL_STEM in options.behaviors
    is_ours = any_player or (_is_our_player(Path(player)) if player else is_named)
    # A config need not name its behaviour, and the editor says what it plays only once connected.
    may_be_ours = is_named or (not player and CHECKOUT in (Path.cwd(), *Path.cwd().parents))
    if not (is_ours or may_be_ours):
        return []
    start_workers = SubprocessEnvManager.__init__

    def start_safely(manager: Any, make_env: Any, *arguments: Any) -> None:
        if is_ours:
            _check_and_record(options)
        start_workers(manager, _OnLoopback(make_env), *arguments)

    _changes.enter_context(patch.object(SubprocessEnvManager, "__init__", start_safely))
    return []


def _is_our_player(path: Path) -> bool:
    """Another project's player may have a behaviour called Sokoban too."""
    return path.stem == MODEL_STEM and any(any(path.parent.glob(one)) for one in _OUR_ASSEMBLIES)


def _check_and_record(options: Any) -> None:
    from sokoban_agents.agents.ppo.saving import Recorder

    try:
        Recorder(options).attach(_changes)
    except SokobanError as error:
        logs = Path(options.checkpoint_settings.run_logs_dir)
        with suppress(OSError):  # if they were only just made, the run's id is free again
            logs.rmdir()
            logs.parent.rmdir()
        raise SystemExit(f"{REFUSED}{error}") from None


class _OnLoopback:
    """Makes a worker's environment. It is pickled for the worker, be that forked or spawned."""

    def __init__(self, make_env: Callable[..., Any]) -> None:
        self.make_env = make_env

    def __call__(self, *arguments: Any) -> Any:
        import grpc

        make_server = grpc.server

        def loopback_server(*given: Any, **options: Any) -> Any:
            # ML-Agents asks for `[::]`, which is every interface, and has no option for less.
            server = make_server(*given, **options)
            listen = server.add_insecure_port
            server.add_insecure_port = lambda to: listen(f"127.0.0.1:{to.rpartition(':')[2]}")
            return server

        with patch.object(grpc, "server", loopback_server):
            return self.make_env(*arguments)
