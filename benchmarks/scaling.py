"""How time and memory grow at ten times the work: python benchmarks/scaling.py"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import sokoban_agents as sa


def random_play(folder: Path, maps: str, **training: int) -> None:
    values = {"agent": "random", "env": "python", "maps": maps, "training": training}
    sa.train(values, results_dir=folder, progress=False)


def levels(folder: Path, count: int) -> None:
    many = sa.read_levels("10x10/valid") * (count // 500 + 1)
    sa.write_levels(folder / f"{count}.txt", many[:count])
    random_play(folder, str(folder / f"{count}.txt"), steps=1)


def boards(folder: Path, count: int) -> None:
    random_play(folder, "5x5/train", boards=count, steps=100 * count)


def episodes(folder: Path, count: int) -> None:
    random_play(folder, "5x5/train", boards=256, episodes=count)


def evaluated_levels(_folder: Path, count: int) -> None:
    many = sa.read_levels("5x5/train") * (count // 100 + 1)
    sa.evaluate("random", many[:count], env="python", episodes=5, diagnose=False, progress=False)


USUAL = {levels: 20_000, boards: 4_096, episodes: 20_000, evaluated_levels: 1_000}


def measure(name: str, count: int) -> None:
    """Print CPU seconds and the peak memory of this process, in MB as Linux counts it."""
    with tempfile.TemporaryDirectory() as folder:
        globals()[name](Path(folder), 1)
        started = time.process_time()
        globals()[name](Path(folder), count)
    print(time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


def main() -> None:
    for work, usual in USUAL.items():
        commands = ([sys.executable, __file__, work.__name__, str(n)] for n in (usual, 10 * usual))
        (seconds, memory), (more_seconds, more_memory) = (
            map(float, subprocess.check_output(command).split()) for command in commands
        )
        print(
            f"{work.__name__:17}{usual:7,} to {10 * usual:7,}: {more_seconds / seconds:4.1f}x the "
            f"time ({seconds:.2f} s), {more_memory / memory:.1f}x the memory ({memory:.0f} MB)"
        )


if __name__ == "__main__":
    measure(sys.argv[1], int(sys.argv[2])) if sys.argv[1:] else main()
