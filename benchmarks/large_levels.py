"""How much of a collection `--optimal none` solves: `python benchmarks/large_levels.py FOLDER`.

Limits and times are CPU seconds on one core. `--only xsokoban` takes the files that start so.
Where `NAME.sol` lies beside `NAME.sok`, as in Debian's `cavepacker-data`, the moves are compared
with that published solution's, before and after shortening.
"""

import argparse
import re
import resource
import time
from functools import partial
from pathlib import Path
from statistics import mean, median
from unittest import mock

from sokoban_agents.levels import read_levels
from sokoban_agents.solver.fess.portfolio import compile_kernels, solve_any
from sokoban_agents.solver.shortening import shortened
from sokoban_agents.solver.solve import MAX_MEMORY, solve

SEARCHES = {
    "both": solve_any,
    "advisors": partial(solve_any, learned=False),
    "learned": partial(solve_any, recipes=()),
    "pushes": lambda level, seconds: solve(level, "pushes", seconds),
}


def published_moves(file: Path) -> int | None:
    """The length of the solution beside a level. In it, `2(u3l)` stands for `ulllulll`."""
    if not file.with_suffix(".sol").is_file():
        return None
    moves = file.with_suffix(".sol").read_text()
    while "(" in moves:
        moves = re.sub(r"(\d*)\(([^()]*)\)", lambda group: group[2] * int(group[1] or 1), moves)
    return sum(int(count or 1) for count in re.findall(r"(\d*)[udlr]", moves.lower()))


def excess(moves: list[int], published: list[int]) -> str:
    ratios = [ours / theirs - 1 for ours, theirs in zip(moves, published, strict=True)]
    return (
        f"mean {mean(ratios):+.1%}, median {median(ratios):+.1%}, worst {max(ratios):+.1%}; "
        f"{sum(ratio > 0.1 for ratio in ratios)} of {len(ratios)} are more than 10% over"
    )


@mock.patch("time.monotonic", time.process_time)  # so that a busy machine changes nothing
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="+", type=Path, help="level files or folders")
    parser.add_argument("--only", default="")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--search", nargs="+", choices=SEARCHES, default=["both"])
    arguments = parser.parse_args()
    files = (sorted(one.glob(f"{arguments.only}*.sok")) or [one] for one in arguments.maps)
    levels = [(level, file) for group in files for file in group for level in read_levels(file)]
    compile_kernels()
    for name in arguments.search:
        seconds, expansions, unsolved = [], [], []
        shortening, first_moves, last_moves, published = [], [], [], []
        for number, (level, file) in enumerate(levels, 1):
            started = time.process_time()
            found = SEARCHES[name](level, arguments.seconds)
            taken = time.process_time() - started
            print(f"  {number}: {found.status}, {found.expansions:,} in {taken:.1f} s", flush=True)
            if found.status != "solved":
                unsolved.append(number)
                continue
            seconds.append(taken)
            expansions.append(found.expansions)
            short = shortened(level, found, started + arguments.seconds, MAX_MEMORY)
            shortening.append(time.process_time() - started - taken)
            print(f"    {found.moves} moves, and {short.moves} after {shortening[-1]:.2f} s more")
            if known := published_moves(file):
                first_moves.append(found.moves)
                last_moves.append(short.moves)
                published.append(known)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000
        print(
            f"{name}: {len(seconds)} of {len(levels)} solved, {sum(one <= 1 for one in seconds)} "
            f"within a second; median {median(expansions or [0]):,.0f} expansions and "
            f"{median(seconds or [0]):.2f} s; peak {peak} MB; unsolved {unsolved}",
            flush=True,
        )
        print(f"shortening took a median of {median(shortening or [0]):.3f} s")
        if published:
            print("over the published moves, as found:", excess(first_moves, published))
            print("over the published moves, shortened:", excess(last_moves, published))


if __name__ == "__main__":
    main()
