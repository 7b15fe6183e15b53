"""Positions of many rooms, laid end to end as the list of squares that the network judges."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.game.squares import REACH, Marks, can_push, mark_reach
from sokoban_agents.jit import kernel, lean_kernel
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL
from sokoban_agents.networks.orientations import TAPS
from sokoban_agents.networks.push_network import FEATURES, Heads, PushNetwork


class Batch(NamedTuple):
    """One row for each square. Row 0 is the wall, and so are the rows left over at the end."""

    features: Bytes
    taps: Ints
    marks: Marks
    owners: Ints
    """The number of the position that the square belongs to."""


def empty_batch(rows: int) -> Batch:
    return Batch(
        np.zeros((rows, FEATURES), np.uint8),
        np.zeros((rows, TAPS), np.int64),
        np.zeros(rows, np.uint16),
        np.zeros(rows, np.int64),
    )


@lean_kernel
def place(batch: Batch, used: int, owner: int, links: Ints, marks: Marks) -> None:
    """Write a position after the first `used` squares, so that its square 1 is row `used + 1`."""
    for square in range(1, len(marks)):
        row, mark = used + square, marks[square]
        batch.marks[row], batch.owners[row], batch.taps[row, 4] = mark, owner, row
        for column, flag in enumerate((GOAL, BOX, REACH)):
            batch.features[row, 1 + column] = mark & flag != 0
        batch.features[row, 0] = 1
        for direction in range(4):
            neighbour = links[square, direction]
            batch.taps[row, direction] = used + neighbour if neighbour else 0
            batch.features[row, 4 + direction] = can_push(links, marks, square, direction)


def batch_of(rooms: Sequence[Ints], positions: Sequence[Marks]) -> tuple[Batch, Ints]:
    """A batch of these positions, and the rows before each one's first square, less the wall's."""
    offsets = np.cumsum([0, *(len(marks) - 1 for marks in positions)])
    # PyTorch compiles a bfloat16 product for each new shape, so keep to a few shapes.
    grain = 1 << max(2, int(offsets[-1]).bit_length() - 4)
    batch = empty_batch((offsets[-1] // grain + 1) * grain)
    for owner, (links, marks) in enumerate(zip(rooms, positions, strict=True)):
        place(batch, offsets[owner], owner, links, marks)
    return batch, offsets


def batch_of_grids(grids: Bytes) -> tuple[Batch, Ints]:
    """A batch of walled grids, and the row of each of their squares, by grid and square."""
    cells = grids.reshape(len(grids), -1)
    batch = empty_batch(1 + np.count_nonzero(cells & WALL == 0))
    return batch, _place_grids(batch, cells, grids.shape[2])


@kernel
def _place_grids(batch: Batch, cells: Bytes, width: int) -> Ints:
    rows = np.zeros(cells.shape, np.int32)
    links, marks = np.zeros((cells.shape[1], 4), np.int32), np.zeros(cells.shape[1], np.uint16)
    used = 0
    for owner in range(len(cells)):
        count = player = 0
        for square in range(cells.shape[1]):
            if not cells[owner, square] & WALL:
                count += 1
                rows[owner, square], marks[count] = used + count, cells[owner, square]
                player = count if marks[count] & PLAYER else player
        for square in range(cells.shape[1]):
            if rows[owner, square]:
                for direction, step in enumerate((-width, width, -1, 1)):
                    neighbour = max(rows[owner, square + step] - used, 0)
                    links[rows[owner, square] - used, direction] = neighbour
        mark_reach(links, marks[: count + 1], player)
        place(batch, used, owner, links, marks[: count + 1])
        used += count
    return rows


def judged(network: PushNetwork, batch: Batch, precision: torch.dtype) -> Heads:
    device = network.heads.device
    features = torch.from_numpy(batch.features).to(device, precision)
    return network.judge(features, torch.from_numpy(batch.taps).to(device))


def legal_pushes(batch: Batch) -> tuple[Ints, Ints]:
    """The row and direction of each legal push, in the order of the positions."""
    rows, directions = np.nonzero(batch.features[:, 4:])
    return rows, directions


def log_sum_by_owner(scores: Tensor, owners: Tensor, count: int) -> Tensor:
    """log(sum(exp(score))) over the scores of each of `count` positions."""
    top = scores.new_zeros(count)
    top.scatter_reduce_(0, owners, scores.detach(), "amax", include_self=False)
    return top + scores.new_zeros(count).index_add(0, owners, (scores - top[owners]).exp()).log()
