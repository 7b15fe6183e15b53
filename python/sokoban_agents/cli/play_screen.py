"""The keys and the screen of `sokoban play`."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import numpy as np
import typer
from rich.console import Group
from rich.live import Live
from rich.text import Text

from sokoban_agents.arrays import Bytes
from sokoban_agents.cli.console import out
from sokoban_agents.levels import PLAYER
from sokoban_agents.render.boards import coloured
from sokoban_agents.solver.playing import Play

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


def run(play: Play) -> None:
    """Play until the player quits."""
    message = ""
    with (
        _typing() as bursts,
        Live(_screen(play, message), console=out, auto_refresh=False) as live,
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
    if not out.is_terminal:
        out.line()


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
        coloured(_part_that_fits(play.grid)),
        Text(f"Moves {play.moves}  Pushes {play.pushes}"),
        status,
        Text(HELP, "dim"),
    )


def _part_that_fits(grid: Bytes) -> Bytes:
    """A board larger than the terminal scrolls with the player."""
    space = np.maximum([out.height - _LINES_OF_TEXT, out.width // 2], 3)
    player = np.argwhere(grid & PLAYER)[0]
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
