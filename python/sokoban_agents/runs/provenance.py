"""The record of which rooms a run trained on, by which `evaluate` finds leaks."""

from pathlib import Path

from sokoban_agents.files import write_whole

ROOMS_FILE = "rooms.txt"
_HEADER = "# sokoban-agents/rooms 1"


def write_rooms(folder: Path, rooms: set[str]) -> None:
    """Record a run's rooms, one to a line."""
    write_whole(folder / ROOMS_FILE, "\n".join([_HEADER, *sorted(rooms), ""]))


def read_rooms(folder: Path) -> set[str]:
    """The rooms that `write_rooms` recorded."""
    return set((folder / ROOMS_FILE).read_text("ascii", "replace").splitlines()[1:])
