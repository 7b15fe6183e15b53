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

from sokoban_agents.arrays import Ints
from sokoban_agents.envs.player.link import AgentsStep, Link
from sokoban_agents.envs.player.records import Description
from sokoban_agents.errors import PlayerError, SokobanError


class RelayedLink:
    """A `Link` in another process."""

    description: Description
    is_direct: bool

    def __init__(self, env: str, timeout: float, agents: Sequence[bytes] = ()) -> None:
        self.relay = subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for its owner
        )
        self._owner = os.getpid()
        try:
            self.description, self.is_direct = self._call("open", env, timeout, agents)
        except BaseException:
            self.close()
            raise

    @property
    def is_open(self) -> bool:
        return self.relay.poll() is None and bool(self._call("is_open"))

    def ask(self, *messages: bytes) -> bytes:
        return bytes(self._call("ask", *messages))

    def query(self, message: bytes, seconds: float) -> bytes:
        return bytes(self._call("query", message, seconds))

    def reset_agents(self, *messages: bytes) -> AgentsStep:
        return AgentsStep(*self._call("reset_agents", *messages))

    def step_agents(self, actions: Ints, *messages: bytes) -> AgentsStep:
        return AgentsStep(*self._call("step_agents", actions, *messages))

    def close(self) -> None:
        if self._owner == os.getpid() and self.relay.poll() is None:
            self.relay.communicate(pickle.dumps(("close", ())))

    def _call(self, method: str, *arguments: Any) -> Any:
        assert self.relay.stdin
        assert self.relay.stdout
        try:
            pickle.dump((method, arguments), self.relay.stdin)
            self.relay.stdin.flush()
            result = pickle.load(self.relay.stdout)
        except BaseException as error:
            if self.relay.poll() is None:  # or the next call would get this one's answer
                self.relay.terminate()
                self.relay.communicate()
            if not isinstance(error, EOFError | OSError | ValueError | pickle.UnpicklingError):
                raise
            raise PlayerError(
                "The player is no longer connected. Make a new environment."
            ) from None
        if isinstance(result, SokobanError):
            raise result
        return result


AnyLink = Link | RelayedLink


def _serve() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    link, method = None, ""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Each means that its owner has gone or given up. The player goes at exit.
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        while method != "close":
            method, arguments = pickle.load(sys.stdin.buffer)
            result: Any = None
            try:
                if method == "open":
                    link = Link(*arguments)
                    result = link.description, link.is_direct
                elif link and method == "is_open":
                    result = link.is_open
                elif link:
                    result = getattr(link, method)(*arguments)
            except SokobanError as error:
                result = error
            pickle.dump(bytes(result) if isinstance(result, memoryview) else result, answers)
            answers.flush()


if __name__ == "__main__":
    _serve()
