"""The direct link: a plain loopback socket for batch records. Core/DirectLink.cs is its far end.

A gRPC exchange takes some forty times as long as a round trip on it.
"""

import hmac
import secrets
import socket
import struct
import time
from collections.abc import Callable
from contextlib import suppress

from sokoban_agents.envs.player.communicator import LostPlayerError

_LENGTH = struct.Struct("<I")
_POLL_SECONDS = 0.1
_SECRET_BYTES = 32
_EAGER_SECONDS = 200e-6
_MOST_MISSES, _MISSES_BETWEEN_TRIES = 3, 64


class DirectLink:
    """Listens until `admit`. `poll` raises if the player has died; `timeout` is for silence."""

    def __init__(self, timeout: float, poll: Callable[[], None]) -> None:
        self.timeout, self._poll = timeout, poll
        self._secret = secrets.token_bytes(_SECRET_BYTES)
        self._socket = socket.create_server(("127.0.0.1", 0))
        self._socket.settimeout(_POLL_SECONDS)
        self._buffer = memoryview(bytearray(4096))
        self._misses = 0

    def invitation(self) -> bytes:
        """Its port and its secret, for the player to hear over the link that it already has."""
        return struct.pack("<H", self._socket.getsockname()[1]) + self._secret

    def admit(self) -> bool:
        """Once the player says that it has called: keep the caller with the secret, if any."""
        with self._socket as listener, suppress(TimeoutError):
            while True:
                caller, _ = listener.accept()
                caller.settimeout(_POLL_SECONDS)  # the player has already spoken
                with suppress(OSError):
                    if hmac.compare_digest(caller.recv(_SECRET_BYTES), self._secret):
                        caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                        caller.setblocking(False)
                        self._socket = caller
                        return True
                caller.close()
        return False

    def ask(self, request: bytes) -> memoryview:
        """Send one record and return the reply, which lasts until the next."""
        unsent = memoryview(_LENGTH.pack(len(request)) + request)
        while unsent:
            unsent = unsent[self._patiently(self._socket.send, unsent) :]
        received, end = 0, _LENGTH.size
        while received < end:
            received += self._patiently(self._socket.recv_into, self._buffer[received:])
            if received >= _LENGTH.size:
                end = _LENGTH.size + _LENGTH.unpack_from(self._buffer)[0]
            if end > len(self._buffer):
                self._buffer = memoryview(bytearray(self._buffer).ljust(2 * end))
        return self._buffer[_LENGTH.size : end]

    def close(self) -> None:
        with self._socket, suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # even if a forked process has a copy

    def _patiently(self, transfer: Callable[[memoryview], int], data: memoryview) -> int:
        try:
            count = self._eagerly(transfer, data) or self._sleeping(transfer, data)
        except ConnectionError:
            count = 0
        if not count:
            raise DroppedError("dropped the connection")
        return count

    def _eagerly(self, transfer: Callable[[memoryview], int], data: memoryview) -> int:
        """Being woken costs more than a board's step, so this tries for a moment before sleeping.

        After a few misses in a row the player is busy, or shares this core, and it seldom does.
        """
        try:
            return transfer(data)
        except BlockingIOError:
            self._misses += 1
        if self._misses <= _MOST_MISSES or self._misses % _MISSES_BETWEEN_TRIES == 0:
            until = time.perf_counter() + _EAGER_SECONDS
            while time.perf_counter() < until:
                try:
                    count = transfer(data)
                except BlockingIOError:
                    continue
                self._misses = 0
                return count
        return 0

    def _sleeping(self, transfer: Callable[[memoryview], int], data: memoryview) -> int:
        # Counting polls, and not the clock, forgives the time for which this job was suspended.
        silence = 0.0
        self._socket.settimeout(_POLL_SECONDS)
        while silence < self.timeout:
            try:
                count = transfer(data)
            except TimeoutError:
                self._poll()
                silence += _POLL_SECONDS
            else:
                self._socket.setblocking(False)
                return count
        raise LostPlayerError(f"was silent for {self.timeout:g} seconds")


class DroppedError(LostPlayerError):
    """The socket has closed. If the player is dying, its fate says more."""
