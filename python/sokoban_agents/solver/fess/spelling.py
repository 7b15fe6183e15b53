"""From the positions where the two searches met, to a tidy solution in LURD."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from sokoban_agents.arrays import Ints
from sokoban_agents.levels import BOX
from sokoban_agents.solver.fess import cuts as _cuts
from sokoban_agents.solver.fess import trails as _trails
from sokoban_agents.solver.fess.board import Board
from sokoban_agents.solver.fess.explorer import Position


class Move(NamedTuple):
    box: int
    to: int
    after: Ints
    """The squares of the position that it leads to."""


def moves_through(ahead: Position, behind: Position | None) -> list[Move]:
    """From the start to a position of the forward search, and on from its twin in the backward."""
    moves = []
    while ahead.before:
        moves.append(Move(*ahead.move, ahead.squares))
        ahead = ahead.before
    moves.reverse()
    while behind and behind.before:
        moves.append(Move(*behind.move[::-1], behind.before.squares))
        behind = behind.before
    return moves


def joined(moves: list[Move]) -> list[Move]:
    """With each run of moves of one box made into one, which can then take the shortest way."""
    result: list[Move] = []
    for move in moves:
        is_same = result and result[-1].to == move.box
        result.append(move._replace(box=result.pop().box) if is_same else move)
    return result


def pushes_of(board: Board, start: Ints, moves: list[Move]) -> Iterator[tuple[int, int]]:
    """The square and direction of each push."""
    width, cuts, trail = board.width, board.cuts, board.trail
    for (before, after), move in zip(
        pairwise([start, *(one.after for one in moves)]), moves, strict=True
    ):
        board.lay_out(before)
        cells = board.cells
        cells[move.box] ^= BOX
        _cuts.find_cuts(cells, width, move.box, cuts, board.queue)
        count = _trails.follow(
            cells, width, False, cuts, move.box, int(before[0]), board.seen, trail
        )
        sides = _cuts.sides_in_reach(cuts, width, move.to, int(after[0]))
        arrives = (trail[:count, _trails.SQUARE] == move.to) & (
            trail[:count, _trails.SIDES] == sides
        )
        row, backwards = int(arrives.argmax()), []
        while row:
            side, row = trail[row, [_trails.SIDE, _trails.BEFORE]].tolist()
            backwards.append((int(trail[row, _trails.SQUARE]), side ^ 1))
        yield from reversed(backwards)
