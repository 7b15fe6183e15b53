"""What a model learned from, by which `evaluate` tells unseen levels from seen ones."""

import base64
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

from sokoban_agents.config import Section, validated
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import write_whole
from sokoban_agents.levels import Level
from sokoban_agents.levels.level import room_ids

ROOMS_FILE = "rooms.txt"

_ID = np.dtype(">u8")  # a room's id is 16 hexadecimal digits
_FLAGS, _CHOSEN_ON = "# flags: ", "# chosen on\n"


class Provenance(Section):
    """The rooms that shaped a model. `Provenance()` says that nothing is known.

    A set of rooms is kept as its sorted ids in base64, which is 11 bytes a room and fits in the
    metadata of any format. `a | b` is the provenance of a model that learned from both.
    """

    rooms: str = Field("", repr=False)
    """Those that it trained on."""
    chosen_on: str = Field("", repr=False)
    """Those on which it was picked from among other checkpoints."""
    complete: bool = False
    """Whether there are known to be no others."""
    taught: bool = False
    """Whether a solver's answers were among what it learned from."""

    @field_validator("rooms", "chosen_on")
    @classmethod
    def _holds_ids(cls, packed: str) -> str:
        _unpacked(packed)  # raises a ValueError if it does not
        return packed

    @staticmethod
    def of(
        rooms: Iterable[str] = (),
        *,
        chosen_on: Iterable[str] = (),
        complete: bool = True,
        taught: bool = False,
    ) -> "Provenance":
        """From rooms' ids, as `room_ids` gives them."""
        return Provenance(
            rooms=_packed(_numbers(rooms)),
            chosen_on=_packed(_numbers(chosen_on)),
            complete=complete,
            taught=taught,
        )

    def __or__(self, other: "Provenance") -> "Provenance":
        return Provenance(
            rooms=_union(self.rooms, other.rooms),
            chosen_on=_union(self.chosen_on, other.chosen_on),
            complete=self.complete and other.complete,
            taught=self.taught or other.taught,
        )

    def room_ids(self) -> list[str]:
        """The ids of the rooms that it trained on, in order."""
        return _ids(self.rooms)

    def seen_levels(self, levels: Sequence[Level]) -> int | None:
        """How many of `levels` have a room that it trained or was chosen on; None if unknown."""
        return self.known_seen_levels(levels) if self.complete else None

    def known_seen_levels(self, levels: Sequence[Level]) -> int:
        """The same count among the recorded rooms, which is a lower bound if some are missing."""
        return _count(levels, _union(self.rooms, self.chosen_on))


def write_provenance(folder: Path, provenance: Provenance) -> None:
    """Record it in a run's folder, one room to a line."""
    flags = provenance.model_dump(include={"complete", "taught"})
    text = f"# sokoban-agents/rooms 2\n{_FLAGS}{json.dumps(flags)}\n" + _lines(provenance.rooms)
    if provenance.chosen_on:
        text += _CHOSEN_ON + _lines(provenance.chosen_on)
    write_whole(folder / ROOMS_FILE, text)


def read_provenance(folder: Path) -> Provenance | None:
    """What a run's folder records, if anything.

    Version 1 of the file has no flags. It lists all of the run's own rooms, and says nothing of
    a solver or of a run that it was initialized from.
    """
    path = folder / ROOMS_FILE
    if not path.is_file():
        return None
    trained, _, chosen = path.read_text("ascii", "replace").partition(_CHOSEN_ON)
    lines = trained.splitlines()[1:]
    try:
        flags = {"complete": True}
        if lines and lines[0].startswith(_FLAGS):
            flags = json.loads(lines.pop(0).removeprefix(_FLAGS))
        rooms = Provenance.of(lines, chosen_on=chosen.split())
        return validated(Provenance, rooms.model_dump() | flags, str(path))
    except (ValueError, TypeError):
        raise SokobanError(f"{path} is damaged: it should list one room's id to a line.") from None


def _numbers(ids: Iterable[str]) -> NDArray[np.uint64]:
    return np.frombuffer(bytes.fromhex("".join(ids)), _ID).astype(np.uint64)


def _packed(numbers: NDArray[np.uint64]) -> str:
    return base64.b64encode(np.unique(numbers).astype(_ID).tobytes()).decode()


def _unpacked(packed: str) -> NDArray[np.uint64]:
    return np.frombuffer(base64.b64decode(packed, validate=True), _ID).astype(np.uint64)


def _union(one: str, other: str) -> str:
    if not (one and other):
        return one or other
    return _packed(np.concatenate([_unpacked(one), _unpacked(other)]))


def _ids(packed: str) -> list[str]:
    return base64.b64decode(packed).hex(" ", _ID.itemsize).split()


def _lines(packed: str) -> str:
    return "".join(f"{room}\n" for room in _ids(packed))


def _count(levels: Sequence[Level], packed: str) -> int:
    return int(np.isin(_numbers(room_ids(levels)), _unpacked(packed)).sum()) if packed else 0
