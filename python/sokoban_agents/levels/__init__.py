"""Levels: what they are, reading and writing them, and telling them apart."""

from sokoban_agents.levels.grids import BOX, GOAL, MAX_SIDE, PLAYER, WALL, PackedLevels, Tile, Tiles
from sokoban_agents.levels.level import Level, pack
from sokoban_agents.levels.reading import read_levels
from sokoban_agents.levels.symmetry import level_key, orient, room_key
from sokoban_agents.levels.writing import write_levels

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
    "write_levels",
]
