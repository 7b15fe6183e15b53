"""Boards in a terminal: the keys and screen of `play`, and the animation of `watch`."""

import os
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import typer
from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from sokoban_agents.arrays import Bytes
from sokoban_agents.cli.console import say
from sokoban_agents.envs.game import Game
from sokoban_agents.levels import BOX, PLAYER, Level
from sokoban_agents.render.boards import coloured
from sokoban_agents.solver.solve import Solution

if TYPE_CHECKING:
    from sokoban_agents.evaluation.watch import Watched

HELP = "arrows/wasd move  u undo  r restart  h hint  n/p next/previous  q quit"

_DIRECTIONS = ("up", "down", "left", "right")
_MOVE_KEYS = {
    prefix + letter: action
    for prefix, letters in [
        ("", "wsad"),
        ("\x1b[", "ABDC"),
        ("\x1bO", "ABDC"),
        ("\xe0", "HPKM"),  # Windows: the arrows, and then the number pad
        ("\x00", "HPKM"),
    ]
    for action, letter in enumerate(letters)
}
_KEY = re.compile(r"\x1b\[[0-9;]*.|\x1bO.|[\xe0\x00].|.", re.DOTALL)
_LINES_OF_TEXT = 5
_SECONDS_FOR_A_HINT = 3.0

_console = Console(markup=False, emoji=False, highlight=False)


class Play:
    """A person's place in some levels: which is open, and the moves made in it."""

    def __init__(self, game: Game, levels: Sequence[Level], index: int = 0) -> None:
        self.game, self.levels = game, levels
        self.open(index)

    def open(self, index: int) -> None:
        """Start a level afresh. The list wraps round."""
        self.index = index % len(self.levels)
        self.level = self.levels[self.index]
        self._plan = ""
        self._go_to("")

    def move(self, action: int) -> None:
        if not self.is_solved:
            letter = "udlr"[action]
            self._plan = self._plan[1:] if self._plan[:1].lower() == letter else ""
            self._go_to(self._trace + letter)

    def undo(self) -> None:
        if self._changes:
            self._plan = ""
            self._go_to(self._trace[: self._changes[-1]])

    def hint(self) -> Solution:
        """A solution from here. It stays the same while it is followed, so hints never circle."""
        if self._plan:
            return Solution("solved", self._plan, len(self._plan), None, 0)
        found = self.game.short_solution(self.level, self._trace, _SECONDS_FOR_A_HINT)
        self._plan = found.solution or ""
        return found

    def _go_to(self, moves: str) -> None:
        """Replay from the start, since a custom rule may keep state that no square shows."""
        [replay] = self.game.replays([self.level], [moves])
        self._trace, self.grid, self.is_solved = replay.trace, replay.grids[-1], replay.solved
        pairs = enumerate(pairwise(replay.grids))
        self._changes = [move for move, (before, after) in pairs if (before != after).any()]
        self.moves, self.pushes = len(self._changes), sum(map(str.isupper, replay.trace))
        self.is_deadlocked = not replay.solved and self.game.is_deadlocked(self.level, moves)


def run(play: Play) -> None:
    """Play until the player quits."""
    message = ""
    with (
        _typing() as bursts,
        Live(_screen(play, message), console=_console, auto_refresh=False) as live,
        suppress(EOFError, KeyboardInterrupt),
    ):
        for key in (key for burst in bursts for key in _KEY.findall(burst)):
            key = key.lower() if len(key) == 1 else key
            if key in ("q", "\x1b"):
                break
            if key in ("h", "?"):
                live.update(_screen(play, "Thinking..."), refresh=True)
            message = _press(play, key)
            live.update(_screen(play, message), refresh=True)
    if not _console.is_terminal:
        _console.line()


def _press(play: Play, key: str) -> str:
    """Carry out a key, and return anything that there is to say about it."""
    if key in _MOVE_KEYS:
        play.move(_MOVE_KEYS[key])
    elif key in ("u", "z", "\x7f", "\b"):
        play.undo()
    elif key == "r":
        play.open(play.index)
    elif key in ("n", "p") or (key in ("\r", "\n", " ") and play.is_solved):
        play.open(play.index + (-1 if key == "p" else 1))
    elif key in ("h", "?") and not play.is_solved:
        return _hint(play)
    return ""


def _hint(play: Play) -> str:
    found = play.hint()
    if found.solution:
        direction = _DIRECTIONS["udlr".index(found.solution[0].lower())]
        return f"Hint: go {direction}. {found.moves} to go."
    if found.status == "unsolvable":
        return "Hint: there is no solution from here. Undo or restart."
    return "No hint: this position is too hard to solve in a few seconds."


def _screen(play: Play, message: str) -> Group:
    title = f"{play.level.name} ({play.index + 1} of {len(play.levels)})"
    status = Text(message, "cyan")
    if play.is_solved:
        status = Text("Solved! Press n for the next level.", "bold green")
    elif play.is_deadlocked and not message:
        status = Text("Deadlock: a box can never reach a goal. Undo or restart.", "bold red")
    return Group(
        Text(title, "bold", no_wrap=True),
        coloured(_part_that_fits(play.grid), tiles=play.game.tiles),
        Text(f"Moves {play.moves}  Pushes {play.pushes}"),
        status,
        Text(HELP, "dim"),
    )


def _part_that_fits(grid: Bytes) -> Bytes:
    """A board larger than the terminal scrolls with the player."""
    space = np.maximum([_console.height - _LINES_OF_TEXT, _console.width // 2], 3)
    player = np.array(divmod(int(np.argmax(grid & PLAYER)), grid.shape[1]))
    top, left = np.maximum(np.minimum(player - space // 2, grid.shape - space), 0)
    return grid[top : top + space[0], left : left + space[1]]


@contextmanager
def _typing() -> Iterator[Iterable[str]]:
    """Bursts of keys as they are pressed, or the lines of standard input if it is no terminal."""
    if not sys.stdin.isatty():
        yield (line.strip() for line in sys.stdin)
    elif sys.platform == "win32":
        yield iter(typer.getchar, None)
    else:
        import termios
        import tty

        # `getchar` would drop the keys that arrive between its calls.
        terminal = sys.stdin.fileno()
        before = termios.tcgetattr(terminal)
        tty.setcbreak(terminal)
        try:
            presses = iter(lambda: os.read(terminal, 1024), b"")
            yield (burst.decode("ascii", "ignore") for burst in presses)
        finally:
            termios.tcsetattr(terminal, termios.TCSADRAIN, before)


def animate(shown: "Watched", game: Game, pace: float) -> None:
    """Show an episode move by move, or as text where there is no terminal."""
    trace, grids, _ = shown.replay
    if not _console.is_terminal:
        trace = f"{trace[:-1]}[{trace[-1]}]" if shown.ends_fatally else trace
        say(f"\n{game.text(grids[0])}\n{trace}")
        return
    with Live(console=_console, auto_refresh=False) as live:
        for grid in grids:
            live.update(coloured(grid, None, game.tiles), refresh=True)
            time.sleep(pace)
        if shown.ends_fatally:  # on the box that moved, or else on the player
            squares = [*np.argwhere(grids[-1] & ~grids[-2] & BOX), *np.argwhere(grids[-1] & PLAYER)]
            marked = tuple(squares[0].tolist()) if squares else None
            live.update(coloured(grids[-1], marked, game.tiles), refresh=True)
    time.sleep(2 * pace)
