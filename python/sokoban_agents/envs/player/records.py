"""Our side channel's records, as in docs/reference/player.md. Core/Bridge.cs is the other end."""

import math
import struct
import uuid
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from sokoban_agents.arrays import Bools, Bytes, Floats, Ints, Records
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.episodes import SUMMARY
from sokoban_agents.game.settings import MASKS, STAY, GameSettings, View
from sokoban_agents.levels import Level, Tile

CHANNEL = uuid.UUID("7b1d5c0e-6a43-4f0b-9c57-50b0ba11a6e7")
VERSION = 2

# The first byte of a record to the player, and of one from it.
HELLO, LOAD, LOAD_MORE, PIN, RESET, STEP, SEEDS, DIRECT, SETUP, SEARCH, REPLAY = (
    bytes([kind]) for kind in range(11)
)
GREETING, REPORT, ERROR, ANSWER, HAS_CALLED = range(5)

_MESSAGE_BYTES = 4 * 2**20 - 4096  # gRPC's limit, less room for the envelope
_AGENT_ENTRY_BYTES = 96  # all that ML-Agents wraps around an observation
BOARD_BYTES = struct.calcsize("<BidB")  # in a report: its ending, level, reward and mask

_CHUNK_BYTES = 2**21
_MOST_QUESTIONS = 512
_MOST_ACTIONS = 2**21
_MOST_FRAME_BYTES = 2**30


Status = Literal["solved", "unsolvable", "undecided"]
_STATUSES: tuple[Status, ...] = ("solved", "unsolvable", "undecided")


class Description(NamedTuple):
    """What a player says of its game."""

    classic: bool
    fingerprint: str
    tiles: tuple[Tile, ...]
    """One for each plane, the classic four first. Those have one letter each."""
    reward_terms: tuple[str, ...]


class SearchResult(NamedTuple):
    status: Status
    solution: str | None
    """The fewest moves, in `udlr`, with capitals for those that move a box."""
    states: int


class Playback(NamedTuple):
    """What each move of a replay did."""

    frames: Bytes
    """(moves + 1, height, width): the bits of each square, at the start and after each move."""
    moves: Bytes
    """0 if blocked, 2 if it moved a box, and otherwise 1."""
    rewards: Floats
    deadlocked: Bools
    """Whether the level is known to be lost after the move."""
    solved: bool


class Question(NamedTuple):
    record: bytes
    weight: int
    """About the bytes that it takes, with its answer."""


def most_boards(view: View, batch: bool, planes: int = 4) -> int:
    """How many boards fit one message when all end an episode, and so send two observations."""
    inputs = planes * view.height * view.width
    observation = math.ceil(inputs / 8) if batch else 4 * inputs + _AGENT_ENTRY_BYTES
    return _MESSAGE_BYTES // (2 * observation + SUMMARY.itemsize + BOARD_BYTES)


def check_boards(boards: int, view: View, batch: bool, planes: int = 4) -> None:
    most = most_boards(view, batch, planes)
    if boards > most:
        raise SokobanError(
            f"{boards:,} boards with a {view} would not fit ML-Agents' 4 MiB messages. "
            f"Use at most {most:,}, or --env python."
        )


def hello(batch: bool) -> bytes:
    return HELLO + struct.pack("<i?", VERSION, batch)


def setup(settings: GameSettings, view: View, boards: int, pace: float) -> bytes:
    shape = (view.kind == "window", view.height, view.width, view.stay)
    return SETUP + struct.pack("<id?BB?", boards, pace, *shape) + _rules(settings)


def load(levels: Sequence[Level]) -> Iterator[bytes]:
    """The boards in records that each fit a message."""
    separator = b"\n;\n"
    text = separator.join(level.board.encode() for level in levels)
    kind, start = LOAD, 0
    while (end := text.find(separator, start + _CHUNK_BYTES)) >= 0:
        yield kind + text[start:end]
        kind, start = LOAD_MORE, end + len(separator)
    yield kind + text[start:]


def pin(levels: Ints) -> bytes:
    return PIN + levels.astype("<i4").tobytes()


def seeds(each: Sequence[int | None]) -> bytes:
    return SEEDS + b"".join(struct.pack("<?Q", s is not None, (s or 0) % 2**64) for s in each)


def reset(seed: int | None) -> bytes:
    return RESET if seed is None else RESET + struct.pack("<Q", seed)


def step(actions: Ints) -> bytes:
    return STEP + actions.astype(np.uint8).tobytes()


def search(max_states: int) -> bytes:
    """The opening of a record, which questions follow."""
    return SEARCH + struct.pack("<i", max_states)


def replay(settings: GameSettings) -> bytes:
    """The opening of a record, which questions follow."""
    return REPLAY + _rules(settings)


def questions(boards: Sequence[str], actions: Sequence[Sequence[int]]) -> list[Question]:
    """One for each board, with the actions to play on it."""
    if isinstance(boards, str) or len(boards) != len(actions):
        raise SokobanError("Give a list of boards, and one list of actions for each.")
    return [_question(board, own) for board, own in zip(boards, actions, strict=True)]


def some_of(asked: list[Question], start: int) -> bytes:
    """As many questions from `start` on as suit one record."""
    parts: list[bytes] = []
    weight = 0
    for question in asked[start : start + _MOST_QUESTIONS]:
        weight += question.weight
        if parts and weight > _CHUNK_BYTES:
            break
        parts.append(question.record)
    return b"".join(parts)


def read_version(greeting: bytes) -> int:
    return int.from_bytes(greeting[1:5], "little")


def read_description(greeting: bytes) -> Description:
    rules, terms, *rows = (line.split() for line in greeting[5:].decode().splitlines())
    tiles = tuple(
        Tile(name.lower(), letters, colour, plane)
        for plane, (name, letters, colour) in enumerate(rows)
    )
    reward_terms = tuple(key.removeprefix("reward_") for key in terms)
    return Description(rules[0] == "classic", rules[1], tiles, reward_terms)


def read_searches(answer: bytes) -> list[SearchResult]:
    head = struct.Struct("<Bii")
    results, at = [], 1
    while at < len(answer):
        status, states, length = head.unpack_from(answer, at)
        at += head.size + length
        solution = answer[at - length : at].decode() if _STATUSES[status] == "solved" else None
        results.append(SearchResult(_STATUSES[status], solution, states))
    return results


def read_replays(answer: bytes) -> list[Playback]:
    head = struct.Struct("<BBi")
    playbacks, at = [], 1
    while at < len(answer):
        height, width, moves = head.unpack_from(answer, at)
        fields = [("reward", "<f8"), ("move", "u1"), ("deadlocked", "?")]
        frame = np.dtype([*fields, ("squares", "u1", (height, width))])
        frames: Records = np.frombuffer(answer, frame, moves + 1, at + head.size)
        at += head.size + frames.nbytes + 1
        playbacks.append(
            Playback(
                frames=frames["squares"].copy(),
                moves=frames["move"][1:].copy(),
                rewards=frames["reward"][1:].copy(),
                deadlocked=frames["deadlocked"][1:].copy(),
                solved=bool(answer[at - 1]),
            )
        )
    return playbacks


def _rules(settings: GameSettings) -> bytes:
    switches = (settings.symmetry, settings.end_on_deadlock, settings.scale_deadlock)
    weights = settings.reward.weights
    mask = MASKS.index(settings.mask)
    return struct.pack(f"<iB???{len(weights)}d", settings.max_steps, mask, *switches, *weights)


def _question(board: str, actions: Sequence[int]) -> Question:
    if len(actions) > _MOST_ACTIONS or len(actions) * len(board) > _MOST_FRAME_BYTES:
        raise SokobanError(f"{len(actions):,} moves are too many to replay on this board.")
    if not set(actions) <= set(range(STAY + 1)):
        raise SokobanError(f"Actions are whole numbers from 0 to {STAY}.")
    parts = (board.encode(), bytes(map(int, actions)))
    record = b"".join(struct.pack("<i", len(part)) + part for part in parts)
    return Question(record, (len(actions) + 2) * (len(board) + 10))
