"""Printing. Names from users' files are text, never Rich markup."""

import sys

from rich.console import Console
from tqdm import tqdm

out = Console(markup=False, emoji=False, highlight=False)


def say(line: str) -> None:
    """Print a result on standard output, above the progress bar if there is one."""
    tqdm.write(line, file=sys.stdout)
    sys.stdout.flush()


def note(message: str) -> None:
    """Tell the user something without disturbing the results on standard output."""
    tqdm.write(message, file=sys.stderr)
