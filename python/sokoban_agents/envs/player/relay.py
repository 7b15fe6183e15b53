"""A player for a forked process, such as a worker of Gymnasium's `AsyncVectorEnv`.

gRPC cannot be used after a fork from a process that has used it. So a fresh process holds the
connection, and calls and results pass through its standard input and output.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from numpy.typing import ArrayLike

from sokoban_agents.arrays import Ints
from sokoban_agents.envs import player as bridge
from sokoban_agents.envs.backend import Step
from sokoban_agents.errors import PlayerError, SokobanError
from sokoban_agents.levels import Level


class RelayedBackend:
    """It takes the arguments of `connect`."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._relay = subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for its owner
        )
        try:
            self._call("connect", *arguments, **options)
        except BaseException:
            self.close()
            raise

    def load(self, levels: Sequence[Level]) -> None:
        self._call("load", levels)

    def pin(self, levels: Ints) -> None:
        self._call("pin", levels)

    def seed_each(self, seeds: Sequence[int | None]) -> None:
        self._call("seed_each", seeds)

    def reset(self, seed: int | None) -> Step:
        return Step(*self._call("reset", seed))

    def step(self, actions: ArrayLike) -> Step:
        return Step(*self._call("step", actions))

    def close(self) -> None:
        if self._relay.poll() is None:
            self._relay.communicate(pickle.dumps(("close", (), {})))

    def _call(self, method: str, *arguments: Any, **options: Any) -> Any:
        assert self._relay.stdin
        assert self._relay.stdout
        try:
            pickle.dump((method, arguments, options), self._relay.stdin)
            self._relay.stdin.flush()
            result = pickle.load(self._relay.stdout)
        except BaseException as error:
            if self._relay.poll() is None:  # or the next call would get this one's answer
                self._relay.terminate()
                self._relay.communicate()
            if not isinstance(error, EOFError | OSError | ValueError | pickle.UnpicklingError):
                raise
            raise PlayerError(
                "The player is no longer connected. Make a new environment."
            ) from None
        if isinstance(result, SokobanError):
            raise result
        return result


def _serve() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    backend, method = None, ""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Each means that its owner has gone or given up. The player goes at exit.
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        while method != "close":
            method, arguments, options = pickle.load(sys.stdin.buffer)
            result = None
            try:
                if method == "connect":
                    backend = bridge.connect(*arguments, **options)
                elif backend:
                    result = getattr(backend, method)(*arguments)
            except SokobanError as error:
                result = error
            pickle.dump(result, answers)
            answers.flush()


if __name__ == "__main__":
    _serve()
