"""The learned guide: a linear value for each direction of search (Shoham and Elidan, 2021).

The backward value leads boxes off the goals. The forward one also sees how much of the backward
search's path a position has retraced.

The search walks down its tree to the best leaf, expands it, and backs the value up. At every
(boxes + 1)th visit a node sends the walk to its next child in turn instead, so that a wrong value
cannot trap it. Like FESS, it drops nothing but repeats and deadlocks.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sokoban_agents.arrays import Floats, Ints
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import BUNDLE
from sokoban_agents.serialize import load_plain
from sokoban_agents.solver.fess.board import Board
from sokoban_agents.solver.fess.explorer import Explorer, Plan, Position, order_only, progress
from sokoban_agents.solver.fess.moves import FROM, PLAYER_AT, REGIONS, TO

DISCOUNT = 0.95
BACKWARD = ("on_goals", "regions", "distance", "near_end", "boxes", "constant")
FORWARD = (*BACKWARD, "in_order", "overlap")

_LARGEST = 1e6


class Weights(NamedTuple):
    """In the order of the names above."""

    backward: tuple[float, ...]
    forward: tuple[float, ...]

    def stored(self) -> dict[str, dict[str, float]]:
        names = {"backward": BACKWARD, "forward": FORWARD}
        return {way: dict(zip(names[way], getattr(self, way), strict=True)) for way in names}

    @staticmethod
    def from_stored(stored: Any, source: Path) -> "Weights":
        try:
            backward = tuple(float(stored["backward"][name]) for name in BACKWARD)
            forward = tuple(float(stored["forward"][name]) for name in FORWARD)
            if np.abs([*backward, *forward]).max() < _LARGEST:
                return Weights(backward, forward)
        except (KeyError, TypeError, ValueError, OverflowError):
            pass
        raise SokobanError(f"{source} is damaged: it lacks a sound weight for some feature.")


@cache
def bundled_weights() -> Weights:
    path = BUNDLE / "models" / "guide.pkl"
    return Weights.from_stored(load_plain(path), path)


class Features:
    """The backward features; with a `plan`, the forward ones. `board` has the goals."""

    def __init__(self, board: Board, plan: Plan | None = None) -> None:
        self._distances = board.distances / max(1, board.distances.max())
        self._is_goal = board.is_target
        self._plan, self._order = plan, plan and order_only(plan)

    def __call__(self, boxes: Ints, moves: Ints) -> Floats:
        """A column for each move."""
        count, box, to = len(boxes), moves[:, FROM], moves[:, TO]
        on_goals = self._is_goal[boxes].sum() - self._is_goal[box] + self._is_goal[to]
        features = np.zeros((len(FORWARD if self._plan else BACKWARD), len(moves)))
        features[0], features[1] = on_goals, moves[:, REGIONS]
        features[2] = self._distances[boxes].sum() - self._distances[box] + self._distances[to]
        if self._plan and self._order:
            features[6] = progress(*self._order, boxes, moves)[0]
            features[7] = progress(*self._plan, boxes, moves)[1]
        features /= count
        features[3] = DISCOUNT ** (count - on_goals if self._plan else on_goals)
        features[4], features[5] = DISCOUNT**count, 1
        return features


# The search that a value guides.


Value = Callable[[Position, Ints], Floats]
"""From a position and its table of moves, to a value for each row."""

_LOST = -np.inf
_NEAR_ENOUGH = 0.1  # to the best value, for a path to end there
_BYTES_A_NODE = 900  # besides its arrays


class _Path(NamedTuple):
    position: Position
    value: float
    before: "_Path | None"


@dataclass(slots=True, eq=False)
class _Node:
    path: _Path
    moves: Ints
    values: Floats
    """The best leaf's under each move. The moves are in the order of their first values."""
    children: dict[int, "_Node"] = field(default_factory=dict)
    visits: int = 0
    turn: int = 0

    def choose(self) -> int:
        self.visits += 1
        if self.visits % len(self.path.position.squares):
            return int(self.values.argmax())
        alive = np.flatnonzero(self.values > _LOST)
        self.turn += 1
        return int(alive[self.turn % len(alive)])


class Descent:
    def __init__(self, explorer: Explorer, value: Value) -> None:
        self._explorer, self._value = explorer, value
        self._seen: set[Position] = set()
        self._best: _Path | None = None
        self.memory = 0
        self.tried: Position | None = None
        """What the last move led to."""

    def steps(self) -> Iterator[None]:
        """Pauses after each move that it tries, and ends if there is none left."""
        roots = []
        for position in self._explorer.roots:
            roots.append(self._open(position, None))
            yield
        if not roots:
            return
        values = np.array([root.values[0] for root in roots])
        top = _Node(roots[0].path, roots[0].moves, values, dict(enumerate(roots)))
        while top.values.max() > _LOST:
            walk = [(node := top, row := top.choose())]
            while row in node.children:
                walk.append((node := node.children[row], row := node.choose()))

            self.tried = position = self._explorer.after(
                node.path.position, *node.moves[row].tolist()
            )
            value = _LOST
            if not (position.is_dead or position in self._seen):
                node.children[row] = leaf = self._open(position, node.path)
                value = leaf.values[0]
            for node, row in reversed(walk):
                if node.values[row] == value:
                    break
                node.values[row] = value
                value = node.values[node.values.argmax()]
            yield

    def best_path(self) -> list[Position]:
        """To the best position, less the end of the way that gained little."""
        steps, step = [], self._best
        while step:
            steps.append(step)
            step = step.before
        while len(steps) > 1 and self._best and steps[1].value > self._best.value - _NEAR_ENOUGH:
            del steps[0]
        return [step.position for step in reversed(steps)]

    def _open(self, position: Position, before: _Path | None) -> _Node:
        self._seen.add(position)
        moves = self._explorer.moves(position)
        values = self._value(position, moves).astype(np.float32)
        path, values[0] = _Path(position, float(values[0]), before), _LOST
        if not self._best or path.value > self._best.value:
            self._best = path
        order = (-values).argsort(kind="stable")
        node = _Node(path, moves[order, FROM : PLAYER_AT + 1].astype(np.uint16), values[order])
        self.memory += _BYTES_A_NODE + node.moves.nbytes + values.nbytes
        return node
