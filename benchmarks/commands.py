"""Whole commands, start-up included: python benchmarks/commands.py [training|compiling]"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from statistics import median
from typing import NamedTuple

from sokoban_agents.unity.building import ensure_dotnet_player

ROUNDS = 3


class Took(NamedTuple):
    clock: float
    cpu: float


def run(*arguments: object, **variables: str) -> Took:
    """`sokoban ARGUMENTS`, in a folder that is then thrown away."""
    command = [sys.executable, "-m", "sokoban_agents", *map(str, arguments)]
    variables = os.environ | variables
    with tempfile.TemporaryDirectory() as folder:
        clock, cpu = time.perf_counter(), _cpu_of_children()
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
        took = Took(time.perf_counter() - clock, _cpu_of_children() - cpu)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    return took


def _cpu_of_children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def show(what: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{what:46}{ours:7.1f} s  {peer:18}{theirs:7.1f} s{ours / theirs:8.2f}x", flush=True)


def training() -> None:
    envs = ensure_dotnet_player(), "python"
    rounds = [
        [run("train", "q_learning", "--env", env).clock for env in envs] for _ in range(1 + ROUNDS)
    ]
    player, mirror = map(median, zip(*rounds[1:], strict=True))  # the first round compiles
    show("train q_learning on the player, by the clock", player, "on the mirror", mirror)


def compiling() -> None:
    """How much longer a command takes the first time, when its kernels are not yet cached."""

    def cold_and_warm(command: str) -> list[float]:
        with tempfile.TemporaryDirectory() as cache:
            return [run(*command.split(), NUMBA_CACHE_DIR=cache).cpu for _ in range(2)]

    for command in ("solve 5x5/test", "evaluate random --maps 5x5/test --env python"):
        rounds = [cold_and_warm(command) for _ in range(ROUNDS)]
        cold, warm = map(median, zip(*rounds, strict=True))
        show(f"The first {command.split()[0]}, CPU", cold, "a later one", warm)


def main(names: list[str]) -> None:
    benchmarks = {one.__name__: one for one in (training, compiling)}
    for name in names or benchmarks:
        benchmarks[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
