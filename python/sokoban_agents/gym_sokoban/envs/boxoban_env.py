"""gym-sokoban's `BoxobanEnv`, on the user's own copy of the levels."""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sokoban_agents.arrays import Ints
from sokoban_agents.envs.boxoban import WHERE_TO_GET_THEM
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import given_path
from sokoban_agents.gym_sokoban.envs.room_utils import PLAYER, arrays_of
from sokoban_agents.gym_sokoban.envs.sokoban_env import SokobanEnv
from sokoban_agents.levels import Level, read_levels
from sokoban_agents.render.boards import USUAL

__all__ = ["BoxobanEnv"]

_THEIR_DOWNLOAD = ".sokoban_cache/boxoban-levels-master"


class BoxobanEnv(SokobanEnv):
    """A random level of `folder/difficulty/split` in each episode.

    `folder` is by default where gym-sokoban keeps its download. The hard levels have no split.
    """

    num_boxes = 4
    dim_room = (10, 10)

    def __init__(
        self,
        max_steps: int = 120,
        difficulty: str = "unfiltered",
        split: str = "train",
        *,
        folder: str | Path = _THEIR_DOWNLOAD,
    ) -> None:
        self.difficulty, self.split, self._folder = difficulty, split, given_path(folder)
        self.verbose = False
        super().__init__(self.dim_room, max_steps, self.num_boxes)

    def _choose_room(self) -> None:
        self.select_room()

    def select_room(self) -> None:
        """Lay out a random level of a random file."""
        folder = self._folder / self.difficulty / ("" if self.difficulty == "hard" else self.split)
        if not (files := sorted(folder.glob("[!.]*.txt"))):
            raise SokobanError(
                f"There are no levels in {folder}. {WHERE_TO_GET_THEM}, and move the clone to "
                f'{_THEIR_DOWNLOAD} or give folder="boxoban-levels".'
            )
        draws = self._rng.python if self._rng else random
        level: Level = draws.choice(read_levels(draws.choice(files)))
        room = self.generate_room([row.ljust(level.shape[1]) for row in level.board.split("\n")])
        self.room_fixed, self.room_state, self.box_mapping = room

    def generate_room(
        self, select_map: Sequence[str]
    ) -> tuple[Ints, Ints, dict[tuple[int, int], tuple[int, int]]]:
        """The arrays for some rows of text. It also puts `player_position` there."""
        squares = "".join(select_map)
        players = squares.count("@") + squares.count("+")
        if set(squares) - set(USUAL) or len(set(map(len, select_map))) != 1 or players != 1:
            raise SokobanError(f"Give rows of one length, in {USUAL!r}, with one player.")
        fixed, state = arrays_of(np.array([list(map(USUAL.index, row)) for row in select_map]))
        self.player_position = np.argwhere(state == PLAYER)[0]
        return fixed, state, {}
