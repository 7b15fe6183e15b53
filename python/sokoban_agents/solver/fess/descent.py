"""The search that a value guides: walk down the tree to the best leaf, expand it, and back up.

At every (boxes + 1)th visit a node sends the walk to its next child in turn instead, so that a
wrong value cannot trap it. Like FESS, it drops nothing but repeats and deadlocks.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sokoban_agents.arrays import Floats, Ints
from sokoban_agents.solver.fess.explorer import Explorer, Position
from sokoban_agents.solver.fess.moves import FROM, PLAYER_AT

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
