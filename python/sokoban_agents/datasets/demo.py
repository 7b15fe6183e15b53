"""ML-Agents' `.demo` file: a summary, the behaviour's actions, and a record for each step.

Each is a protobuf message after its length. The fields are numbered as in
mlagents_envs.communicator_objects, which is not imported because it installs on one Python only.
"""

import json
import re
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from sokoban_agents.datasets.demonstrations import Episode
from sokoban_agents.game.settings import View

# Also the demonstration's name, which must leave the summary within 32 bytes.
_BEHAVIOR = b"Sokoban"
_API_VERSION = 1
_AFTER_SUMMARY = 33
_OUR_FIELD = 100  # which ML-Agents does not know, and so skips
_PLAIN, _TRANSLATIONAL = 1, 2  # the properties of a dimension


def write_demo(
    file: BinaryIO, episodes: Iterable[Episode], view: View, grid: bool, rooms: Iterable[str]
) -> None:
    """Write `episodes` as the player would send them, with the grid sensor or the vector one.

    The file also records its view and `rooms`, so that a run taught from it knows what it has seen.
    """
    file.seek(_AFTER_SUMMARY)
    action_spec = _number(2, 1) + _number(3, view.actions)
    about = json.dumps({"view": view.kind, "rooms": sorted(set(rooms))})
    ours = _bytes(_OUR_FIELD, f"sokoban-agents/demo {about}\n".encode())
    file.write(_sized(_bytes(7, _BEHAVIOR) + _bytes(9, action_spec) + ours))

    observation_spec = _observation_spec(view.shape if grid else (view.inputs,))
    records, played, reward = 0, 0, 0.0
    for episode in episodes:
        file.writelines(map(_sized, _records(episode, observation_spec)))
        records += len(episode.observations)
        played += 1
        reward += sum(episode.rewards)

    file.seek(0)
    counts = _number(3, records) + _number(4, played) + _float(5, reward / played)
    file.write(_sized(_number(1, _API_VERSION) + _bytes(2, _BEHAVIOR) + counts))


def episodes_in_demo(path: Path) -> int:
    """How many a file of ours holds, by its summary; 0 for any other file."""
    with path.open("rb") as file:
        summary = file.read(_AFTER_SUMMARY)
    varint = rb"[\x80-\xff]*[\0-\x7f]"
    found = re.search(_BEHAVIOR + rb"\x18" + varint + rb"\x20(" + varint + rb")", summary)
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(found[1])) if found else 0


def _observation_spec(shape: tuple[int, ...]) -> bytes:
    return b"".join(
        _number(1, side) + _number(6, _TRANSLATIONAL if dimension else _PLAIN)
        for dimension, side in enumerate(shape)
    )


def _records(episode: Episode, observation_spec: bytes) -> Iterator[bytes]:
    """Each holds an observation, the action taken there, and the reward for the action before."""
    # ML-Agents trains on the closing record too. A step back from the last push can do no harm.
    actions = [*episode.actions, episode.actions[-1] ^ 1]
    steps = zip(episode.observations, actions, [0.0, *episode.rewards], strict=True)
    for step, (planes, action, reward) in enumerate(steps):
        observation = observation_spec + _bytes(4, _bytes(1, planes.astype("<f4").tobytes()))
        done = step == len(episode.actions)
        agent_info = _float(7, reward) + _number(8, done) + _bytes(13, observation)
        yield _bytes(1, agent_info) + _bytes(2, _number(7, action))


def _number(field: int, value: int) -> bytes:
    return _varint(field << 3) + _varint(value)


def _bytes(field: int, value: bytes) -> bytes:
    return _varint(field << 3 | 2) + _sized(value)


def _float(field: int, value: float) -> bytes:
    return _varint(field << 3 | 5) + struct.pack("<f", value)


def _sized(message: bytes) -> bytes:
    return _varint(len(message)) + message


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
