"""One direction of search: the positions that it has met, and the plan that their path makes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sokoban_agents.arrays import Bools, Ints
from sokoban_agents.jit import kernel
from sokoban_agents.solver.fess.board import Board
from sokoban_agents.solver.fess.deadlocks import Deadlocks
from sokoban_agents.solver.fess.moves import FROM, TO

_BYTES_A_POSITION = 450  # besides its squares


@dataclass(slots=True, eq=False)
class Position:
    squares: Ints
    """The player's and then the boxes', as `lay_out` leaves them."""
    is_open: Bools
    """Which targets have not been used as sinks."""
    before: "Position | None" = None
    move: tuple[int, int] = (0, 0)
    """Where a box came from, and where it went."""
    is_dead: bool = False


Known = dict[bytes, Position]


class Explorer:
    """`known` is for its own positions, and `twins` has those of the other direction."""

    def __init__(self, board: Board, known: Known, twins: Known, max_memory: int) -> None:
        self.board, self.deadlocks = board, Deadlocks(board, max_memory)
        self._known, self._twins = known, twins
        self.roots: list[Position] = []
        self.found: tuple[Position, Position | None] | None = None
        """A position that is solved, or that the other direction has met too, and its twin."""
        self.expansions = 0
        self._laid_out: Position | None = None
        self._all_open = np.ones(len(board.targets), np.bool_)

    @property
    def memory(self) -> int:
        each = _BYTES_A_POSITION + 9 * len(self.board.targets)
        return len(self._known) * each + self.deadlocks.memory + self.board.memory

    def start_from(self, player: int, boxes: Ints) -> None:
        squares = np.insert(boxes, 0, player).astype(np.int32)
        root = self._met(Position(squares, self._all_open))
        self.roots += [] if root.is_dead else [root]

    def after(
        self, before: Position, box: int, to: int, player: int, sinks: bool = False
    ) -> Position:
        """The position that a move leads to. With `sinks`, the box then leaves the board."""
        squares, is_open = before.squares.copy(), before.is_open
        squares[0], index = player, 1 + squares[1:].searchsorted(box)
        squares[index] = to
        if sinks:
            squares, is_open = np.delete(squares, index), is_open & (self.board.targets != to)
        return self._met(Position(squares, is_open, before, (box, to)))

    def moves(self, position: Position) -> Ints:
        """Its table of moves, which the next call overwrites."""
        if self._laid_out is not position:
            self.board.lay_out(position.squares)
        self._laid_out, squares = position, position.squares
        self.expansions += 1
        fence = self.board.fence(squares)
        return self.board.moves(int(squares[0]), squares[1:] if fence is None else fence)

    def _met(self, new: Position) -> Position:
        board, squares = self.board, new.squares
        board.lay_out(squares)
        key = squares.tobytes()
        is_whole = new.is_open is self._all_open
        self._laid_out = self._known.setdefault(
            key if is_whole else key + new.is_open.tobytes(), new
        )
        if self._laid_out is new:
            twin = self._twins.get(key) if is_whole else None
            if twin or (is_whole and not board.pulls and board.is_target[squares[1:]].all()):
                self.found = new, twin
            else:
                new.is_dead = bool(self.deadlocks.rule_against(squares, new.move[1], new.is_open))
        return self._laid_out


# A packing plan, and how much of it a position has carried out.


class Plan(NamedTuple):
    holds: Bools
    """By square and stage: whether it has a box. Stage 0 is filled in any order."""
    sizes: Ints
    """The boxes of each stage."""


def plan_from(path: Sequence[Position], squares: int) -> Plan:
    """From the path of a search in the other direction, which began where this one ends."""
    holds = np.zeros((squares, len(path)), np.bool_)
    for stage, position in enumerate(reversed(path)):
        holds[position.squares[1:], stage] = True
    return Plan(holds, holds.sum(axis=0, dtype=np.int64))


def settled(plan: Plan) -> Bools:
    """Like `holds`, for the boxes that have come to stay."""
    return np.logical_and.accumulate(plan.holds[:, ::-1], axis=1)[:, ::-1]


def order_only(plan: Plan) -> Plan:
    """Without its parking: only the order in which the targets are filled for good."""
    holds = settled(plan)
    sizes, stages = np.unique(holds.sum(axis=0, dtype=np.int64), return_index=True)
    return Plan(np.ascontiguousarray(holds[:, stages]), sizes)


@kernel
def progress(holds: Bools, sizes: Ints, boxes: Ints, moves: Ints) -> Ints:
    """Two rows, with a column for each move.

    *Packed* counts the boxes of stage 0 and then the stages, up to the last that is whole.
    *Overlap* is the most boxes shared with any stage.
    """
    shared = np.zeros(len(sizes), np.int64)
    for box in boxes:
        for stage in range(len(sizes)):
            shared[stage] += holds[box, stage]
    result = np.zeros((2, len(moves)), np.int64)
    for row in range(len(moves)):
        left, arrived = holds[moves[row, FROM]], holds[moves[row, TO]]
        packed = overlap = shared[0] - left[0] + arrived[0]
        for stage in range(1, len(sizes)):
            now = shared[stage] - left[stage] + arrived[stage]
            overlap = max(overlap, now)
            if now == sizes[stage]:
                packed = sizes[0] + stage
        result[0, row], result[1, row] = packed, overlap
    return result
