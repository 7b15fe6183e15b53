"""Finding levels whose rooms a model has trained on."""

from pathlib import Path

from sokoban_agents.config import read_yaml
from sokoban_agents.errors import SokobanError
from sokoban_agents.levels import read_levels
from sokoban_agents.levels.sources import LevelSource
from sokoban_agents.levels.symmetry import room_ids
from sokoban_agents.models.loading import run_of
from sokoban_agents.runs import CONFIG_FILE
from sokoban_agents.runs.mlagents import PLAYERS_OWN_MAPS, maps_in, on_a_player
from sokoban_agents.runs.provenance import ROOMS_FILE, read_rooms


def seen_levels(
    model: str | Path | None, levels: LevelSource, trained_on: LevelSource | None = None
) -> int | None:
    """How many of `levels` share a room with the model's training; None if that is unknown.

    `trained_on` adds to whatever the model's run records.
    """
    run = run_of(model) if model else None
    rooms = _training_rooms(run) if run else None
    if trained_on is not None:
        rooms = {*(rooms or ()), *room_ids(read_levels(trained_on))}
    return None if rooms is None else sum(room in rooms for room in room_ids(read_levels(levels)))


def _training_rooms(run: Path) -> set[str] | None:
    if (run / ROOMS_FILE).exists():
        return read_rooms(run)
    try:
        config = read_yaml(run / CONFIG_FILE)
        if not on_a_player(config):  # the editor's, or ours and copied without its rooms
            return None
        return set(room_ids(read_levels(maps_in(config, run) or PLAYERS_OWN_MAPS)))
    except SokobanError:  # the files have moved since
        return None
