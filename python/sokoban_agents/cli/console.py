"""Printing, above the progress bar if there is one."""

import sys


def say(line: str) -> None:
    """Print a result on standard output."""
    from tqdm import tqdm  # which `--help` need not wait for

    tqdm.write(line, file=sys.stdout)
    sys.stdout.flush()


def note(message: str) -> None:
    """Tell the user something without disturbing the results on standard output."""
    from tqdm import tqdm

    tqdm.write(message, file=sys.stderr)
