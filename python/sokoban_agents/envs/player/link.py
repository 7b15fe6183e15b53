"""A `UnityEnvironment` that stays on loopback, owns its player and carries our records."""

import atexit
import logging
import math
import os
import sys
from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn

from mlagents_envs.communicator_objects.unity_input_pb2 import UnityInputProto
from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.side_channel import IncomingMessage, OutgoingMessage, SideChannel
from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel

from sokoban_agents.envs.player import records
from sokoban_agents.envs.player.communicator import LoopbackCommunicator, LostPlayerError
from sokoban_agents.envs.player.direct import DirectLink, DroppedError
from sokoban_agents.envs.player.process import PlayerProcess
from sokoban_agents.errors import PlayerError
from sokoban_agents.game.settings import REWARD_TERMS
from sokoban_agents.unity.players import EDITOR, core_fingerprint, find_executable

BEHAVIOR = "Sokoban?team=0"

_SECONDS_TO_EXIT, _SECONDS_TO_DIE = 5.0, 1.0


class _Channel(SideChannel):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(records.CHANNEL)
        self.replies: dict[int, bytes] = {}

    def on_message_received(self, msg: IncomingMessage) -> None:
        self.replies.setdefault(
            msg.buffer[0], msg.buffer
        )  # of several errors, the first is the cause


class Link(UnityEnvironment):  # type: ignore[misc]
    """The connection to one player or editor. Any failure closes it."""

    def __init__(self, env: str, timeout: float) -> None:
        executable = None if env == EDITOR else find_executable(env)
        self._name = f"The player {executable}" if executable else "The Unity editor"
        self._player: PlayerProcess | None = None
        self._direct: DirectLink | None = None
        self._channel = _Channel()
        self._statistics = StatsSideChannel()  # only a game with changed scripts sends any
        self._carrier_step = UnityInputProto()
        self._carrier_step.rl_input.agent_actions[BEHAVIOR].value.add(discrete_actions=[0])
        port, timeout = (0, timeout) if executable else (self.DEFAULT_EDITOR_PORT, math.inf)
        self._server, self._patience = LoopbackCommunicator(port, timeout), timeout
        self._open, self._owner = True, os.getpid()

        def start() -> None:
            if executable:
                self._player = PlayerProcess(executable, self._server.port)
            else:
                print("Waiting for the Unity editor: press Play.", file=sys.stderr)
            UnityEnvironment.__init__(self, side_channels=[self._channel, self._statistics])

        self._guarded(start)

    def greet(self, hello: bytes, first_levels: bytes) -> None:
        """Send the first reset, which sets the game up, and check who answers."""
        self._queue(hello, first_levels)
        self._guarded(self.reset)
        if records.GREETING not in self._channel.replies:
            raise self._refusal(
                "is not a Sokoban player. Make one with `sokoban build`."
                if self._player
                else "is playing a scene that only mlagents-learn can drive. "
                "Choose Sokoban > Open Scene."
            )
        version, fingerprint = records.read_greeting(self._channel.replies[records.GREETING])
        if version != records.VERSION:
            raise self._refusal(
                f"speaks version {version} of the bridge, and this package {records.VERSION}. "
                "Rebuild it with `sokoban build`."
            )
        self._is_recent = records._TERMS in self._channel.replies  # not of the first release
        terms = records._read_terms(self._channel.replies.get(records._TERMS))
        if terms != REWARD_TERMS:
            which = ", ".join(sorted(set(terms) ^ set(REWARD_TERMS))) or "their order"
            raise self._refusal(
                f"and this package differ in their reward terms: {which}. Give Core/Rules.cs the "
                "same terms as game/settings.py, and rebuild it with `sokoban build`."
            )
        if core_fingerprint() not in (None, fingerprint):
            _say_stale(self._name)
        self._report()

    def send(self, exchange: Callable[[], None], *messages: bytes) -> bytes:
        """Send records with `reset`, `step` or `carry`, and return the report that comes back."""
        if self._direct:
            return bytes(self._ask(*messages))
        self._queue(*messages)
        self._guarded(exchange)
        return self._report()

    def _go_direct(self) -> None:
        """Offer a batch's player the direct link. If it cannot take it, gRPC carries on."""
        if not self._is_recent:
            return
        self._direct = direct = DirectLink(self._patience, self._poll_process)
        self._queue(records._DIRECT + direct.invitation())
        self._guarded(self.carry)
        has_called = self._channel.replies.get(records._HAS_CALLED, b"")[1:] == b"\1"
        self._report()
        if not has_called:
            direct.close()
            self._direct = None
        elif direct.admit():
            self._server._release(self._carrier_step_with_records())
        else:
            raise self._refusal("did not show the secret of the direct link.")

    def _ask(self, *messages: bytes) -> bytes | memoryview:
        """Send records to a batch. The report that comes back lasts until the next."""
        if not self._direct:
            return self.send(self.carry, *messages)
        try:
            for message in messages:
                reply = self._direct.ask(message)
                if reply and reply[0] == records.ERROR:
                    self._channel.replies[records.ERROR] = bytes(reply)
                    self._report()
        except BaseException as error:
            self._fail(error)
        return reply

    def carry(self) -> None:
        """A `step` for a batch's one carrier agent, whose entry is not worth decoding."""
        output = self._server.exchange(self._carrier_step_with_records(), self._poll_process)
        self._side_channel_manager.process_side_channel_message(output.rl_output.side_channel)

    def _carrier_step_with_records(self) -> Any:
        queued = self._side_channel_manager.generate_side_channel_messages()
        self._carrier_step.rl_input.side_channel = bytes(queued)
        return self._carrier_step

    def close(self) -> None:
        self._close()

    def _close(self, timeout: float | None = None) -> None:
        if self._open and self._owner == os.getpid():  # a forked copy leaves the player alone
            self._open = self._loaded = False
            atexit.unregister(self._close)
            if self._direct:
                self._direct.close()
                self._direct = None
            self._server.close()
            if self._player:
                self._player.stop(_SECONDS_TO_EXIT if timeout is None else timeout)

    def _get_communicator(self, *_: Any) -> LoopbackCommunicator:
        return self._server

    def _poll_process(self) -> None:
        if self._player and (fate := self._player.fate()):
            raise LostPlayerError(fate)

    def _queue(self, *messages: bytes) -> None:
        for message in messages:
            outgoing = OutgoingMessage()
            outgoing.set_raw_bytes(message)
            self._channel.queue_message_to_send(outgoing)

    def _guarded(self, exchange: Callable[[], None]) -> None:
        if not self._open:
            raise PlayerError(f"{self._name} is no longer connected. Make a new environment.")
        try:
            exchange()
        except BaseException as error:
            self._fail(error)

    def _fail(self, error: BaseException) -> NoReturn:
        if not isinstance(error, LostPlayerError):
            self._close(0)  # half an exchange leaves the two ends out of step
            raise error
        if not self._player:
            raise self._refusal(f"{error}. Run this again, then Play.") from None
        fate = self._player.fate(_SECONDS_TO_DIE if isinstance(error, DroppedError) else 0)
        raise self._refusal(f"{fate or error}.\n{self._player.last_words()}") from None

    def _report(self) -> bytes:
        replies, self._channel.replies = self._channel.replies, {}
        self._statistics.stats.clear()
        if records.ERROR in replies:
            cause = replies[records.ERROR][1:].decode("utf-8", "replace")
            raise self._refusal(f"refused the game: {cause}")
        return replies.get(records.REPORT, b"")

    def _refusal(self, what_happened: str) -> PlayerError:
        self._close(0)
        return PlayerError(f"{self._name} {what_happened}")


@cache
def _say_stale(name: str) -> None:
    logging.getLogger(__name__).warning(
        "%s was built from other C# than this checkout's Core. `sokoban build` renews it.", name
    )
