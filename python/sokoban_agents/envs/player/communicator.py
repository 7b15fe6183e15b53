"""The gRPC server that a player calls. ML-Agents' own listens on every interface."""

import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Any

import grpc
from mlagents_envs.communicator_objects.unity_message_pb2 import UnityMessageProto

from sokoban_agents.errors import SokobanError

_HOST = "127.0.0.1"
_CONTINUE, _CLOSE = 200, 400
_GOODBYE: bytes = UnityMessageProto(header={"status": _CLOSE}).SerializeToString()
_POLL_SECONDS = 0.1


class LostPlayerError(Exception):
    """The other end is no longer playing. The message says what it did."""


class LoopbackCommunicator:
    """Stands in for ML-Agents' RpcCommunicator. Port 0 takes any free one."""

    def __init__(self, port: int, timeout: float) -> None:
        self.timeout = timeout
        self.heard_goodbye = False
        self._calls: SimpleQueue[tuple[Any, Any]] = SimpleQueue()
        self._answers: SimpleQueue[bytes] = SimpleQueue()
        self._open_call: Any = None
        _check_free(port)
        service = grpc.method_handlers_generic_handler(
            "communicator_objects.UnityToExternalProto",
            {"Exchange": grpc.unary_unary_rpc_method_handler(self._serve)},
        )
        self._worker = _DaemonWorker()
        self._server = grpc.server(self._worker, [service], options=[("grpc.so_reuseport", 0)])
        self.port: int = self._server.add_insecure_port(f"{_HOST}:{port}")
        self._server.start()

    def initialize(self, inputs: Any, poll_callback: Callable[[], None]) -> Any:
        greeting = self._next_call(poll_callback, hung_up=False)
        self.exchange(inputs, poll_callback)
        return greeting

    def exchange(self, inputs: Any, poll_callback: Callable[[], None]) -> Any:
        """Answer the player's open call with `inputs`, and return what its next call brings."""
        hung_up = not self._open_call.is_active()
        self.answer(inputs)
        return self._next_call(poll_callback, hung_up)

    def answer(self, inputs: Any) -> None:
        """Answer the open call, and do not wait for another."""
        message = UnityMessageProto(unity_input=inputs)
        message.header.status = _CONTINUE
        self._answers.put(message.SerializeToString())

    def close(self) -> None:
        self._answers.put(_GOODBYE)
        self._server.stop(grace=0.2).wait(1)
        self._worker.stop()

    def _serve(self, request: bytes, call: Any) -> bytes:
        """A goodbye is answered here, in gRPC's thread. The editor is frozen until it has that
        answer, and the main thread may be training, or waiting on the direct link.
        """
        message = UnityMessageProto.FromString(request)
        is_goodbye = message.header.status != _CONTINUE
        self.heard_goodbye |= is_goodbye
        self._calls.put((message, call))
        return _GOODBYE if is_goodbye else self._answers.get()

    def _next_call(self, poll_callback: Callable[[], None], hung_up: bool) -> Any:
        # Counting polls, and not the clock, forgives the time for which this job was suspended.
        silence = 0.0
        while silence < self.timeout:
            try:
                message, self._open_call = self._calls.get(timeout=_POLL_SECONDS)
            except Empty:
                poll_callback()
                if hung_up:
                    raise LostPlayerError("dropped the connection") from None
                silence += _POLL_SECONDS
                continue
            if message.header.status != _CONTINUE:
                raise LostPlayerError("stopped playing")
            return message.unity_output
        raise LostPlayerError(f"was silent for {self.timeout:g} seconds")


class _DaemonWorker:
    """One thread for gRPC's handlers.

    A call is open whenever the trainer is thinking, and Python joins a ThreadPoolExecutor's threads
    before any exit handler can answer it. A script that forgot `close` would never end.
    """

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Any] = SimpleQueue()
        threading.Thread(target=self._work, name="player calls", daemon=True).start()

    def submit(self, function: Callable[..., None], *arguments: Any) -> Future[None]:
        future: Future[None] = Future()
        self._jobs.put((future, function, arguments))
        return future

    def stop(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        for future, function, arguments in iter(self._jobs.get, None):
            future.set_result(function(*arguments))


def _check_free(port: int) -> None:
    # gRPC would refuse a busy port too, but with half a screen of its own log.
    try:
        socket.create_server((_HOST, port)).close()
    except OSError:
        raise SokobanError(
            f"Port {port} is in use, probably by another run that waits for the editor. "
            "Stop that run first."
        ) from None
