"""How much of a collection `--optimal none` solves: `python benchmarks/large_levels.py FOLDER`.

Limits and times are CPU seconds on one core. `--only xsokoban` takes the files that start so.
"""

import argparse
import resource
import time
from functools import partial
from pathlib import Path
from statistics import median
from unittest import mock

from sokoban_agents.levels import read_levels
from sokoban_agents.solver.fess.portfolio import compile_kernels, solve_any
from sokoban_agents.solver.solve import solve

SEARCHES = {
    "both": solve_any,
    "advisors": partial(solve_any, learned=False),
    "learned": partial(solve_any, recipes=()),
    "pushes": lambda level, seconds: solve(level, "pushes", seconds),
}


@mock.patch("time.monotonic", time.process_time)  # so that a busy machine changes nothing
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="+", type=Path, help="level files or folders")
    parser.add_argument("--only", default="")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--search", nargs="+", choices=SEARCHES, default=["both"])
    arguments = parser.parse_args()
    files = (sorted(one.glob(f"{arguments.only}*.sok")) or [one] for one in arguments.maps)
    levels = read_levels([file for group in files for file in group])
    compile_kernels()
    for name in arguments.search:
        seconds, expansions, unsolved = [], [], []
        for number, level in enumerate(levels, 1):
            started = time.process_time()
            found = SEARCHES[name](level, arguments.seconds)
            taken = time.process_time() - started
            print(f"  {number}: {found.status}, {found.expansions:,} in {taken:.1f} s", flush=True)
            if found.status == "solved":
                seconds.append(taken)
                expansions.append(found.expansions)
            else:
                unsolved.append(number)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000
        print(
            f"{name}: {len(seconds)} of {len(levels)} solved, {sum(one <= 1 for one in seconds)} "
            f"within a second; median {median(expansions or [0]):,.0f} expansions and "
            f"{median(seconds or [0]):.2f} s; peak {peak} MB; unsolved {unsolved}",
            flush=True,
        )


if __name__ == "__main__":
    main()
