"""`Game`: the one object that answers questions about the rules, whichever they are."""

import os
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from sokoban_agents.arrays import Bytes
from sokoban_agents.envs.backend import Backend
from sokoban_agents.envs.mirror import Mirror
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.deadlocks import is_deadlocked, mark_dead_squares
from sokoban_agents.game.settings import PLANES, GameSettings, View
from sokoban_agents.game.traces import Episode, Moves, play_moves, replay, retraced
from sokoban_agents.levels import BOX, GOAL, Level, pack
from sokoban_agents.levels.grids import board_of
from sokoban_agents.parallel import in_order
from sokoban_agents.progress import OnProgress, silence
from sokoban_agents.unity.players import EDITOR, built_player

if TYPE_CHECKING:
    from sokoban_agents.solver.solve import Solution

MIRROR = "python"
CLASSIC = "classic"

GameSource: TypeAlias = "str | Path | Game | None"
"""`python`, `editor`, a player's path, an open `Game`, or None for the default."""


class Replay(NamedTuple):
    """An episode as it looked."""

    trace: str
    """A letter for each move, with capitals for pushes."""
    grids: list[Bytes]
    """The board at the start and after each move. Bit p of a square is plane p."""
    solved: bool


class Game:
    """The classic game, played by `env`. A custom game overrides what differs."""

    name = CLASSIC
    """`classic`, or the fingerprint of a custom game's rules."""
    tiles: tuple[Any, ...] = ()
    """The tiles that the game has beyond the usual seven."""
    planes = PLANES
    is_classic = True
    is_symmetric = True
    """Whether a level that is turned or mirrored is known to play alike."""

    def __init__(self, env: str = MIRROR) -> None:
        self.env = env

    def __str__(self) -> str:
        """What plays the game, in words."""
        names = {MIRROR: "the Python mirror", EDITOR: "the Unity editor"}
        return names.get(self.env, f"the player {self.env}")

    def require_classic(self, what: str, instead: str) -> None:
        """Refuse `what` in a custom game. `instead` is a sentence that names what works."""
        if not self.is_classic:
            raise SokobanError(
                f"{what} knows only the classic rules, but {self} has custom ones. {instead}"
            )

    def view_for(self, settings: GameSettings, levels: Sequence[Level]) -> View:
        """What an agent sees of `levels`, with this game's planes."""
        return settings.view_for(levels, self.planes)

    def backend(
        self,
        levels: Sequence[Level],
        settings: GameSettings,
        boards: int,
        *,
        batch: bool = True,
        pace: float = 0.0,
    ) -> Backend:
        """Start the mirror or a player. A Gymnasium environment takes the game as its `env`."""
        if self.env == MIRROR:
            return Mirror(levels, settings, boards)
        from sokoban_agents.envs.player import connect

        return connect(self.env, levels, settings, boards, batch=batch, pace=pace)

    def replays(self, levels: Sequence[Level], moves: Sequence[Moves]) -> list[Replay]:
        """Each level with its moves played."""
        found = []
        for level, actions in zip(levels, moves, strict=True):
            trace, grids = "", [level.grid]
            for letter, grid in play_moves(level, actions):
                trace += letter
                grids.append(grid.copy())
            found.append(Replay(trace, grids, not (grids[-1] & (BOX | GOAL) == BOX).any()))
        return found

    def episodes(self, levels: Sequence[Level], actions: Sequence[bytes]) -> Iterator[Episode]:
        """Traces without their grids, which is far quicker for many levels."""
        return retraced(pack(levels), actions)

    def text(self, grid: Bytes) -> str:
        """A grid of this game, as rows of letters."""
        return board_of(grid)

    def is_deadlocked(self, level: Level, after: Moves = "") -> bool:
        """Whether a quick check proves the position lost. False proves nothing."""
        grid = replay(level, after)[-1]
        cells, width = grid.flatten(), grid.shape[1]
        mark_dead_squares(cells, width)
        return is_deadlocked(cells, width, np.empty(len(cells), np.int32))

    def solve(
        self, level: Level, after: Moves = "", optimal: str = "moves", **limits: Any
    ) -> "Solution":
        """Solve a level, or the position that the moves `after` lead to. Threads may share it.

        `optimal` is `moves`, `pushes` or `none`, and `limits` are `max_seconds`, `max_memory` in
        bytes and `max_expansions`. A status of `gave-up` leaves the position undecided.
        """
        from sokoban_agents.solver.solve import solve  # the solvers are slow to load

        if after:
            level = Level.from_grid(replay(level, after)[-1], level.name)
        if optimal == "none":
            from sokoban_agents.solver.fess.portfolio import solve_any

            return solve_any(level, **limits)
        return solve(level, optimal, **limits)  # type: ignore[arg-type]

    def rescue(self, level: Level, after: Moves, seconds: float) -> "Solution":
        """Any solution, and a short one if it can be found in `seconds`."""
        found = self.solve(level, after, "pushes", max_seconds=seconds)
        if found.status == "gave-up":
            return self.solve(level, after, "none", max_seconds=seconds)
        return found

    def fewest_moves(
        self,
        levels: Sequence[Level],
        max_seconds: float,
        on_progress: OnProgress = silence,
        jobs: int = 1,
    ) -> list["Solution"]:
        """Each level's status, moves and pushes. The letters may be left out, which is quicker."""
        found = []
        for one in in_order(lambda level: self._measure(level, max_seconds), levels, jobs):
            found.append(one)
            on_progress(len(found) / len(levels), "finding the best solutions")
        return found

    def _measure(self, level: Level, max_seconds: float) -> "Solution":
        return self.solve(level, max_seconds=max_seconds)

    def generate(self, count: int, **options: Any) -> list[Level]:
        """Levels that can be solved in this game. `options` are those of the generator."""
        from sokoban_agents.generator.generate import generate_levels

        return generate_levels(count, **options)


def open_game(env: GameSource = None) -> Game:
    """The game that an `--env` value plays. A classic player is not started for this.

    The default is the built player if one can be driven, and else the mirror.
    """
    return env if isinstance(env, Game) else Game(choose_env(env))


def choose_env(env: str | Path | None) -> str:
    if not isinstance(env, str | os.PathLike | None):
        raise SokobanError(f"env is python, editor or a player's path, not {env!r:.60}.")
    return str(env or (find_spec("mlagents_envs") and built_player()) or MIRROR)


def describe_env(env: str) -> str:
    return str(Game(env))
