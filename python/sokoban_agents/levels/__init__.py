"""Levels: what they are, reading and writing them, and telling them apart."""

from sokoban_agents.levels.files import read_levels, write_levels
from sokoban_agents.levels.grids import BOX, GOAL, MAX_SIDE, PLAYER, WALL, PackedLevels, Tile, Tiles
from sokoban_agents.levels.level import Level, level_key, orient, pack, room_key, unsolved_levels

__all__ = [
    "BOX",
    "GOAL",
    "MAX_SIDE",
    "PLAYER",
    "WALL",
    "Level",
    "PackedLevels",
    "Tile",
    "Tiles",
    "level_key",
    "orient",
    "pack",
    "read_levels",
    "room_key",
    "unsolved_levels",
    "write_levels",
]
