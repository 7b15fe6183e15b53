"""The deadlock tests that are too dear for every move, and so are kept for the chosen ones."""

import numpy as np

from sokoban_agents.arrays import Bools, Bytes, Ints
from sokoban_agents.solver.fess.board import Board, players_in
from sokoban_agents.solver.fess.corral_search import (
    IS_DEAD,
    IS_UNKNOWN,
    boxes_near,
    search_corral,
)
from sokoban_agents.solver.fess.frozen import keep_frozen
from sokoban_agents.solver.fess.routes import UNMATCHED, Routes, match, routes_in, walls_of
from sokoban_agents.solver.key_table import new_key_table

_CORRAL_BOXES = (6, 14)
_CORRAL_POSITIONS = {1: 50, 8: 400, 64: 2000}  # by how often it has been asked about
_CORRAL_SQUARES = 2_000_000  # that one search may look at, so that it is soon over
_MOST_ENDINGS = 16
_SHARE_FOR_ROUTES = 8  # of the memory


class Deadlocks:
    def __init__(self, board: Board, max_memory: int) -> None:
        self._board = board
        squares, targets = len(board.room), len(board.targets)
        self._cells, self._labels = np.empty(squares, np.uint8), np.empty(squares, np.int32)
        self._matching = np.empty((5, targets + 1), np.int32)
        self._walled: dict[bytes, tuple[Routes, list[set[int]]]] = {}
        self._corrals: dict[bytes, int] = {}
        self._walled_bytes = squares * (targets + 32) + 2000
        self._most_walled = max(1, max_memory // _SHARE_FOR_ROUTES // self._walled_bytes)

    @property
    def memory(self) -> int:
        return len(self._walled) * self._walled_bytes + len(self._corrals) * 200

    def rule_against(self, squares: Ints, moved: int, is_open: Bools) -> str | None:
        """The first test to prove the laid-out position dead. A box has just come to `moved`."""
        board, frozen = self._board, squares.copy()
        frozen = frozen[: self._keep_frozen(board.room, board.pulls, frozen)]
        if len(frozen) > 1 and not board.is_target[frozen[1:]].all():
            return "frozen"
        routes, needs = self._with_walls(frozen)
        if not match(routes.cuts, routes.sides, board.width, squares, is_open, self._matching):
            return "matching"
        if needs and len(squares) > len(board.targets):
            boxes = set(squares[1:].tolist())
            if not any(need <= boxes for need in needs):
                return "unfillable"
        if moved and not board.pulls and self._has_dead_corral(squares[0], moved):
            return "corral"
        return None

    def matched_targets(self, squares: Ints) -> Ints:
        """A target for each box of the position that was last found not to be dead."""
        owners = self._matching[0, :-1]
        frozen = np.delete(squares, [0, *owners[owners != UNMATCHED]])
        return np.union1d(self._board.targets[owners != UNMATCHED], frozen)

    def _keep_frozen(self, room: Bytes, pulls: bool, squares: Ints) -> int:
        board = self._board
        return keep_frozen(
            room, board.width, pulls, squares, self._cells, self._labels, board.queue
        )

    def _with_walls(self, frozen: Ints) -> tuple[Routes, list[set[int]]]:
        key = frozen.tobytes()
        if key not in self._walled:
            if len(self._walled) == self._most_walled:
                self._walled.clear()
            board = self._board
            walls = walls_of(board.room, frozen[1:])
            routes = routes_in(walls, board.width, board.pulls, int(frozen[0]), board.targets)
            self._walled[key] = routes, self._unfillable(walls)
        return self._walled[key]

    def _unfillable(self, walls: Bytes) -> list[set[int]]:
        """For each way to end, the targets that no box can come to, and so must hold one already.

        Played the other way from that ending, their boxes never move. Empty if one needs nothing.
        """
        board = self._board
        boxes = board.targets[walls[board.targets] == 0]
        players = players_in(walls, board.width, boxes)
        needs = []
        for player in players[:_MOST_ENDINGS]:
            squares = np.insert(boxes, 0, player)
            needs.append(
                set(squares[1 : self._keep_frozen(walls, not board.pulls, squares)].tolist())
            )
        return needs if all(needs) and len(players) <= _MOST_ENDINGS else []

    def _has_dead_corral(self, player: int, moved: int) -> bool:
        board = self._board
        for most in _CORRAL_BOXES:
            squares = np.full(1 + most, player, np.int32)
            count = boxes_near(
                board.cells, board.width, board.labels, moved, board.seen, board.queue, squares
            )
            if count and self._is_dead_corral(squares[:count]):
                return True
            if count <= most:
                break
        return False

    def _is_dead_corral(self, squares: Ints) -> bool:
        board = self._board
        squares[1:].sort()
        key = squares.tobytes()
        verdict = self._corrals.get(key, IS_UNKNOWN)
        if verdict >= IS_UNKNOWN:  # it goes on to count the times that it has been asked
            asked = verdict - IS_UNKNOWN + 1
            if asked in _CORRAL_POSITIONS:
                most = min(_CORRAL_POSITIONS[asked], _CORRAL_SQUARES // len(board.room))
                table = new_key_table(most, len(squares), np.int32)
                verdict = search_corral(board.room, board.width, squares, *table)
            self._corrals[key] = verdict = IS_UNKNOWN + asked if verdict >= IS_UNKNOWN else verdict
        return verdict == IS_DEAD
