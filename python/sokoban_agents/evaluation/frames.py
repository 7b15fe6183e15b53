"""What an episode looked like: its boards as text, and a short form that keeps only the changes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sokoban_agents.envs.game import Game
from sokoban_agents.levels import Level


def frames_of(game: Game, levels: Sequence[Level], moves: Sequence[str]) -> list[list[str]]:
    """For each level, its board at the start and after each of its moves, as `game` plays them."""
    return [list(map(game.text, replay.grids)) for replay in game.replays(levels, moves)]


class Frames(NamedTuple):
    """An episode's boards, as result files and the report's page hold them."""

    start: str
    changes: str
    """A line for each move, such as `8 9@10$`: places in the text, and their new letters."""

    @staticmethod
    def of(boards: Sequence[str]) -> "Frames":
        letters = np.array(boards).view("U1").reshape(len(boards), -1)
        lines = [""] * (len(boards) - 1)
        for move, place in np.argwhere(letters[1:] != letters[:-1]).tolist():
            lines[move] += f"{place}{boards[move + 1][place]}"
        return Frames(boards[0], "".join(f"{line}\n" for line in lines))

    def boards(self) -> list[str]:
        letters, boards = list(self.start), [self.start]
        for line in self.changes.split("\n")[:-1]:
            for place, letter in re.findall(r"(\d+)(\D)", line):
                letters[int(place)] = letter
            boards.append("".join(letters))
        return boards
