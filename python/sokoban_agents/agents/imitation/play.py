"""The network's own play, and the solver's corrections to the games that it loses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from sokoban_agents.game.squares import Marks, mark_reach, room_of
from sokoban_agents.levels import BOX, GOAL, Level
from sokoban_agents.networks.push_batches import batch_of, judged
from sokoban_agents.networks.push_network import PushNetwork
from sokoban_agents.solver.labels import Labels, Teacher

MAX_PUSHES = 60
_LAST_POSITIONS = 3


class Attempt(NamedTuple):
    """The positions that the network pushed from, in order."""

    positions: list[Marks]
    solved: bool


@torch.no_grad()
def attempt(network: PushNetwork, levels: Sequence[Level], precision: torch.dtype) -> list[Attempt]:
    """Make the best-scored push in each level until it is solved, stuck or going in circles."""
    rooms, starts = zip(*(room_of(level.grid) for level in levels), strict=True)
    paths, solved = [[start] for start in starts], [False] * len(levels)
    seen = [{start.tobytes()} for start in starts]
    playing = list(range(len(levels)))
    while playing:
        batch, offsets = batch_of([rooms[i] for i in playing], [paths[i][-1] for i in playing])
        scores = judged(network, batch, precision).push.cpu().numpy()
        scores[batch.features[:, 4:] == 0] = -np.inf
        still_playing = []
        for index, first, last in zip(playing, offsets[:-1] + 1, offsets[1:] + 1, strict=True):
            row, direction = divmod(int(scores[first:last].argmax()), 4)
            if scores[first + row, direction] == -np.inf:
                continue
            box, marks = row + 1, paths[index][-1].copy()
            marks[[box, rooms[index][box, direction]]] ^= BOX
            mark_reach(rooms[index], marks, box)
            solved[index] = not np.any(marks & (BOX | GOAL) == BOX)
            over = solved[index] or len(paths[index]) == MAX_PUSHES
            if not over and marks.tobytes() not in seen[index]:
                seen[index].add(marks.tobytes())
                paths[index].append(marks)
                still_playing.append(index)
        playing = still_playing
    return [Attempt(*game) for game in zip(paths, solved, strict=True)]


def corrections(level: Level, lost: Attempt, random: np.random.Generator) -> Labels:
    """Labels for the last positions of a lost game from which it could still have been won."""
    links, marks, pushes_left = Teacher(level.grid).label(np.array(lost.positions), random)
    return Labels(links, marks[-_LAST_POSITIONS:], pushes_left[-_LAST_POSITIONS:])
