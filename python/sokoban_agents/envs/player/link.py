"""The connection to a player: its process, ML-Agents' handshake, and our records."""

import atexit
import math
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from mlagents_envs.base_env import ActionTuple, DecisionSteps, TerminalSteps
from mlagents_envs.communicator_objects.unity_input_pb2 import UnityInputProto
from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.side_channel import IncomingMessage, OutgoingMessage, SideChannel
from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel

from sokoban_agents.arrays import Ints
from sokoban_agents.envs.player import records
from sokoban_agents.envs.player.communicator import LoopbackCommunicator, LostPlayerError
from sokoban_agents.envs.player.direct import DirectLink, DroppedError
from sokoban_agents.errors import PlayerError
from sokoban_agents.game.settings import REWARD_TERMS
from sokoban_agents.unity.players import EDITOR, find_executable

BEHAVIOR = "Sokoban?team=0"

_SECONDS_TO_EXIT, _SECONDS_TO_DIE = 5.0, 1.0
_QUOTED_CHARACTERS = 400


class AgentsStep(NamedTuple):
    """Our report, and ML-Agents' entries in the order of the boards."""

    report: bytes
    decisions: DecisionSteps
    terminals: TerminalSteps


class Link(UnityEnvironment):  # type: ignore[misc]
    """A `UnityEnvironment` that stays on loopback and owns its player. Losing that closes it.

    `agents` are the records that set up a game with one ML-Agents agent for each board. Without
    them the player plays batches, which `ask` and `query` talk to.
    """

    def __init__(self, env: str, timeout: float, agents: Sequence[bytes] = ()) -> None:
        executable = None if env == EDITOR else find_executable(env)
        self._name = f"The player {executable}" if executable else "The Unity editor"
        self.player: PlayerProcess | None = None
        self.direct: DirectLink | None = None
        self._channel = _Channel()
        self._statistics = StatsSideChannel()  # only a game with changed scripts sends any
        self._carrier_step = UnityInputProto()
        self._carrier_step.rl_input.agent_actions[BEHAVIOR].value.add(discrete_actions=[0])
        port, timeout = (0, timeout) if executable else (self.DEFAULT_EDITOR_PORT, math.inf)
        self.server = LoopbackCommunicator(port, timeout)
        self.is_open, self._owner = True, os.getpid()

        def start() -> None:
            if executable:
                self.player = PlayerProcess(executable, self.server.port)
            else:
                print("Waiting for the Unity editor: press Play.", file=sys.stderr)
            UnityEnvironment.__init__(self, side_channels=[self._channel, self._statistics])

        self._guarded(start)
        self.description = self._greet(agents)
        if not agents:
            self._offer_direct_link()

    @property
    def is_direct(self) -> bool:
        return self.direct is not None

    def ask(self, *messages: bytes) -> bytes | memoryview:
        """Send records to a batch, and return the last one's reply. It lasts until the next."""
        reply: bytes | memoryview = b""
        for message in messages:
            if self.direct:
                try:
                    reply = self.direct.ask(message)
                except BaseException as error:
                    self._fail(error)
            else:
                reply = self._exchange(self._carry, message)
            if reply and reply[0] == records.ERROR:
                raise self._refusal(reply)
        return reply

    def query(self, message: bytes, seconds: float) -> bytes:
        """Ask something whose answer may take `seconds` longer than a step."""
        transport = self.direct or self.server
        usual = transport.timeout
        transport.timeout += seconds
        try:
            return bytes(self.ask(message))
        finally:
            transport.timeout = usual

    def reset_agents(self, *messages: bytes) -> AgentsStep:
        return self._agents_step(self._exchange(self.reset, *messages))

    def step_agents(self, actions: Ints, *messages: bytes) -> AgentsStep:
        self.set_actions(BEHAVIOR, ActionTuple(discrete=actions.reshape(-1, 1)))
        return self._agents_step(self._exchange(self.step, *messages))

    def close(self) -> None:
        self._close()

    # UnityEnvironment calls these three.

    def _close(self, timeout: float | None = None) -> None:
        if self.is_open and self._owner == os.getpid():  # a forked copy leaves the player alone
            self.is_open = self._loaded = False
            atexit.unregister(self._close)
            if self.direct:
                self.direct.close()
                self.direct = None
            self.server.close()
            if self.player:
                self.player.stop(_SECONDS_TO_EXIT if timeout is None else timeout)

    def _get_communicator(self, *_: Any) -> LoopbackCommunicator:
        return self.server

    def _poll_process(self) -> None:
        if self.player and (fate := self.player.fate()):
            raise LostPlayerError(fate)

    def _greet(self, agents: Sequence[bytes]) -> records.Description:
        """Send the first reset, and check who answers."""
        reply = self._exchange(self.reset, records.hello(batch=not agents), *agents)
        greeting = self._channel.replies.get(records.GREETING)
        if greeting is None:
            self._give_up(
                "is not a Sokoban player. Make one with `sokoban build`."
                if self.player
                else "is playing a scene that only mlagents-learn can drive. "
                "Choose Sokoban > Open Scene."
            )
        if (version := records.read_version(greeting)) != records.VERSION:
            self._give_up(
                f"speaks version {version} of the bridge, and this package {records.VERSION}. "
                "Rebuild it with `sokoban build`."
            )
        description = records.read_description(greeting)
        if description.reward_terms != REWARD_TERMS:
            differing = set(description.reward_terms) ^ set(REWARD_TERMS)
            self._give_up(
                "and this package differ in their reward terms: "
                f"{', '.join(sorted(differing)) or 'their order'}. Give Core/Rules.cs the same "
                "terms as game/settings.py, and rebuild it with `sokoban build`."
            )
        self._stop_if_refused(reply)
        return description

    def _offer_direct_link(self) -> None:
        """If the player cannot take it, gRPC carries on."""
        self.direct = direct = DirectLink(self.server.timeout, self._poll_direct)
        self._exchange(self._carry, records.DIRECT + direct.invitation())
        if self._channel.replies.get(records.HAS_CALLED, b"")[1:] != b"\1":
            direct.close()
            self.direct = None
        elif direct.admit():
            self.server.answer(self._carrier_input())
        else:
            self._give_up("did not show the secret of the direct link.")

    def _poll_direct(self) -> None:
        self._poll_process()
        if self.server.heard_goodbye:
            raise LostPlayerError("stopped playing")

    def _exchange(self, exchange: Callable[[], None], *messages: bytes) -> bytes:
        """Send records over gRPC. Of those that come back, return the one that matters most."""
        replies = self._channel.replies
        replies.clear()
        for message in messages:
            outgoing = OutgoingMessage()
            outgoing.set_raw_bytes(message)
            self._channel.queue_message_to_send(outgoing)
        self._guarded(exchange)
        self._statistics.stats.clear()
        kinds = (records.ERROR, records.ANSWER, records.REPORT)
        return next((replies[kind] for kind in kinds if kind in replies), b"")

    def _carry(self) -> None:
        """A `step` for a batch's one carrier agent, whose entry is not worth decoding."""
        output = self.server.exchange(self._carrier_input(), self._poll_process)
        self._side_channel_manager.process_side_channel_message(output.rl_output.side_channel)

    def _carrier_input(self) -> Any:
        queued = self._side_channel_manager.generate_side_channel_messages()
        self._carrier_step.rl_input.side_channel = bytes(queued)
        return self._carrier_step

    def _agents_step(self, reply: bytes) -> AgentsStep:
        self._stop_if_refused(reply)
        return AgentsStep(reply, *self.get_steps(BEHAVIOR))

    def _stop_if_refused(self, reply: bytes) -> None:
        if reply and reply[0] == records.ERROR:
            self._close(0)
            raise self._refusal(reply)

    def _refusal(self, error: bytes | memoryview) -> PlayerError:
        cause = bytes(error[1:]).decode("utf-8", "replace")
        return PlayerError(f"{self._name} refused the game: {cause}")

    def _guarded(self, exchange: Callable[[], None]) -> None:
        if not self.is_open:
            raise PlayerError(f"{self._name} is no longer connected. Make a new environment.")
        try:
            exchange()
        except BaseException as error:
            self._fail(error)

    def _fail(self, error: BaseException) -> NoReturn:
        if not isinstance(error, LostPlayerError):
            self._close(0)  # half an exchange leaves the two ends out of step
            raise error
        if not self.player:
            what = "stopped playing" if self.server.heard_goodbye else error
            self._give_up(f"{what}. If it failed, its Console says why. Run this again, then Play.")
        fate = self.player.fate(_SECONDS_TO_DIE if isinstance(error, DroppedError) else 0)
        self._give_up(f"{fate or error}.\n{self.player.last_words()}")

    def _give_up(self, what_happened: str) -> NoReturn:
        self._close(0)
        raise PlayerError(f"{self._name} {what_happened}") from None


class _Channel(SideChannel):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(records.CHANNEL)
        self.replies: dict[int, bytes] = {}

    def on_message_received(self, msg: IncomingMessage) -> None:
        # Of several errors, the first is the cause.
        self.replies.setdefault(msg.buffer[0], bytes(msg.buffer))


class PlayerProcess:
    """A running player. All that it prints, its log included, goes to a nameless file."""

    def __init__(self, executable: Path, port: int) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        arguments = ["-nographics", "-batchmode", "--mlagents-port", str(port), "-logFile", "-"]
        # Ctrl-C must reach only the trainer, which still needs the player while it saves.
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NEW_PROCESS_GROUP
        try:
            self.process = subprocess.Popen(
                [executable, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                creationflags=flags,
            )
        except OSError as error:
            self._log.close()
            raise PlayerError(
                f"{executable} would not start: {error.strerror}. Is it a player for this system?"
            ) from None

    def fate(self, patience: float = 0) -> str | None:
        """How the player ended, in words; None if it still runs after `patience` seconds."""
        try:
            status = self.process.wait(patience)
        except subprocess.TimeoutExpired:
            return None
        if status < 0:
            return f"was stopped by a signal ({signal.strsignal(-status)})"
        return f"exited with status {status}"

    def last_words(self) -> str:
        """One line that quotes the log: from its last complaint, or else its end."""
        self._log.seek(max(0, self._log.seek(0, 2) - 2**16))
        lines = self._log.read().decode("utf-8", "replace").splitlines()
        lines = ["".join(filter(str.isprintable, line)).strip() for line in lines if line.strip()]
        complaints = [i for i, line in enumerate(lines) if "Error" in line or "Exception" in line]
        start = complaints[-1] if complaints else max(0, len(lines) - 3)
        quote = " | ".join(lines[start : start + 3])[:_QUOTED_CHARACTERS]
        return f"Its log says: {quote}" if quote else "Its log is empty."

    def stop(self, patience: float) -> None:
        """Give the player `patience` seconds to exit, and then end it."""
        try:
            self.process.wait(patience)
        except subprocess.TimeoutExpired:
            pass
        finally:
            self.process.kill()
            self.process.wait()
            self._log.close()
