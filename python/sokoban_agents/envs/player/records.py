"""Our side channel's records, as in docs/reference/player.md. Core/Bridge.cs is the other end."""

import struct
import uuid
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sokoban_agents.arrays import Bools, Bytes, Floats, Ints, Records
from sokoban_agents.envs.backend import Step
from sokoban_agents.errors import PlayerError
from sokoban_agents.game.eight_squares import read_eight, write_eight
from sokoban_agents.game.episodes import SUMMARY
from sokoban_agents.game.settings import MASKS, GameSettings, View
from sokoban_agents.jit import lean_kernel
from sokoban_agents.levels import Level
from sokoban_agents.serialize import FIRST_TERMS

CHANNEL = uuid.UUID("7b1d5c0e-6a43-4f0b-9c57-50b0ba11a6e7")
VERSION = 1

HELLO, LOAD, LOAD_MORE, PIN, RESET, STEP = (bytes([kind]) for kind in range(6))
GREETING, REPORT, ERROR = range(3)
# The first release's players neither take nor send these.
_SEEDS, _DIRECT = bytes([6]), bytes([7])
_TERMS, _HAS_CALLED = 3, 4

_SPREAD = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(np.uint64)
"""Each byte's bits, as eight bytes."""

_MESSAGE_BYTES = 4 * 2**20 - 4096  # gRPC's limit, less room for the envelope
_CHUNK_BYTES = 2**21
_AGENT_ENTRY_BYTES = 96  # all that ML-Agents wraps around an observation


class Report(NamedTuple):
    """The part of a step that ML-Agents does not carry."""

    endings: Bytes
    levels: Ints
    summaries: Records


def most_boards(view: View, batch: bool) -> int:
    """How many boards fit one message when all end an episode, and so send two observations."""
    observation = _packed_size(view) if batch else 4 * view.inputs + _AGENT_ENTRY_BYTES
    return _MESSAGE_BYTES // (2 * observation + SUMMARY.itemsize + struct.calcsize("<BidB"))


def hello(settings: GameSettings, view: View, boards: int, batch: bool, pace: float) -> bytes:
    shape = (view.kind == "window", view.height, view.width, view.stay)
    switches = (settings.symmetry, settings.end_on_deadlock, settings.scale_deadlock)
    weights = settings.reward.weights
    return (
        HELLO
        + struct.pack("<ii?d", VERSION, boards, batch, pace)
        + struct.pack("<?BB?", *shape)
        + struct.pack("<iB???", settings.max_steps, MASKS.index(settings.mask), *switches)
        + struct.pack(f"<{len(weights)}d", *weights)
    )


def load(levels: Sequence[Level]) -> Iterator[bytes]:
    """The boards in records that each fit a message."""
    separator = b"\n;\n"
    text = separator.join(level.board.encode("ascii", "replace") for level in levels)
    kind, start = LOAD, 0
    while (end := text.find(separator, start + _CHUNK_BYTES)) >= 0:
        yield kind + text[start:end]
        kind, start = LOAD_MORE, end + len(separator)
    yield kind + text[start:]


def pin(levels: Ints) -> bytes:
    return PIN + levels.astype("<i4").tobytes()


def _seeds(seeds: Sequence[int | None]) -> bytes:
    return _SEEDS + b"".join(struct.pack("<?Q", s is not None, (s or 0) % 2**64) for s in seeds)


def _read_terms(record: bytes | None) -> tuple[str, ...]:
    """The reward terms that a player has, in order."""
    if record is None:
        return FIRST_TERMS
    return tuple(
        key.removeprefix("reward_") for key in record[1:].decode("ascii", "replace").split()
    )


def reset(seed: int | None) -> bytes:
    return RESET if seed is None else RESET + struct.pack("<Q", seed)


def step(actions: Ints) -> bytes:
    return STEP + actions.astype(np.uint8).tobytes()


def read_greeting(record: bytes) -> tuple[int, str]:
    """A player's version of these records, and the fingerprint of its Core."""
    return int.from_bytes(record[1:5], "little"), record[5:].decode("ascii", "replace")


def read_report(record: bytes, boards: int) -> Report:
    data = bytearray(record[: 1 + boards * (5 + SUMMARY.itemsize)])  # so that arrays are writable
    endings = np.frombuffer(data, np.uint8, boards, 1)
    levels = np.frombuffer(data, "<i4", boards, 1 + boards).copy()
    summaries = np.frombuffer(data, SUMMARY, np.count_nonzero(endings), 1 + 5 * boards).copy()
    return Report(endings, levels, summaries)


def read_batch(record: bytes | memoryview, boards: int, view: View) -> Step:
    """A report that goes on with rewards, masks, observations and last observations."""
    return _BatchReader(boards, view).read(record)


def _packed_size(view: View) -> int:
    return (view.inputs + 7) // 8


class _BatchReader:
    """With one board, each call into NumPy costs as much as the player's whole step. So one
    compiled call does the copying.
    """

    def __init__(self, boards: int, view: View) -> None:
        self._boards, self._shape, self._actions = boards, view.shape, view.actions
        self._least = 1 + boards * (struct.calcsize("<BidB") + _packed_size(view))
        self._each_ended = SUMMARY.itemsize + _packed_size(view)
        self._none_ended = np.zeros(0, SUMMARY), np.zeros((0, *view.shape), np.uint8)

    def read(self, record: bytes | memoryview) -> Step:
        boards = self._boards
        ended, odd = divmod(len(record) - self._least, self._each_ended)
        if odd or ended < 0:
            raise PlayerError("The player's report has the wrong size. Rebuild it.")
        data = np.frombuffer(record, np.uint8)
        planes = np.empty((boards + ended, *self._shape), np.uint8)
        masks = np.empty((boards, self._actions), np.bool_)
        levels, rewards = np.empty(boards, np.int32), np.empty(boards)
        endings = np.empty(boards, np.uint8)
        _unpack(data, ended * SUMMARY.itemsize, endings, levels, rewards, masks, planes)
        if not ended:
            return Step(planes, masks, levels, rewards, endings, *self._none_ended)
        summaries = np.frombuffer(record, SUMMARY, ended, 1 + 5 * boards).copy()
        return Step(planes[:boards], masks, levels, rewards, endings, summaries, planes[boards:])


@lean_kernel
def _unpack(
    data: Bytes,
    summary_bytes: int,
    endings: Bytes,
    levels: Ints,
    rewards: Floats,
    masks: Bools,
    planes: Bytes,
) -> None:
    boards = len(endings)
    rewards_at = 1 + 5 * boards + summary_bytes
    reward_bits = rewards.view(np.uint64)
    for board in range(boards):
        endings[board] = data[1 + board]
        levels[board] = read_eight(data, 1 + boards + 4 * board)  # of which it keeps four
        reward_bits[board] = read_eight(data, rewards_at + 8 * board)
        for action in range(masks.shape[1]):
            masks[board, action] = data[rewards_at + 8 * boards + board] >> action & 1

    inputs, flat = planes.size // len(planes), planes.reshape(planes.size)
    source = np.uint64(rewards_at + 9 * boards)
    for start in range(0, len(flat), inputs):
        for eight in range(inputs // 8):
            write_eight(flat, start + 8 * eight, _SPREAD[data[source + np.uint64(eight)]])
        source += np.uint64((inputs + 7) // 8)
        for rest in range(inputs % 8):
            flat[start + inputs - inputs % 8 + rest] = data[source - np.uint64(1)] >> rest & 1
