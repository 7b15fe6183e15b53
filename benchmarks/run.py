"""Our speed beside the peers', in one run: `make bench`. docs/results/speed.md has the figures."""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median

import commands
import cores
import gymnasium
import numpy as np
import player
from peers import BOARDS, LEVELS, SECONDS, levels_a_second

from sokoban_agents.gym_sokoban.envs import SokobanEnv
from sokoban_agents.unity.building import ensure_dotnet_player

ID = "sokoban_agents:SokobanAgents/Sokoban-v0"
GAME = {"maps": "10x10/test", "max_steps": 120}  # as long as the peers' episodes
ROUNDS = 3


def speed(work: Callable[[], int]) -> float:
    """Steps a second, after one call that pays for any compiling."""
    work()
    steps, started = 0, time.perf_counter()
    while time.perf_counter() - started < SECONDS:
        steps += work()
    return steps / (time.perf_counter() - started)


def many_boards(where: str = "python") -> float:
    actions = np.random.default_rng(0).integers(4, size=(120, BOARDS))
    with closing(gymnasium.make_vec(ID, BOARDS, env=where, **GAME)) as env:
        env.reset(seed=0)
        return speed(lambda: sum(len(env.step(row)[0]) for row in actions))


def one_board() -> float:
    env = gymnasium.make(ID, **GAME)
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(4, size=10_000).tolist()

    def work() -> int:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)

    return speed(work)


def peer(python: str, name: str) -> float:
    command = [python, str(Path(__file__).with_name("peers.py")), name]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{name} failed:\n{result.stderr}")
    return float(result.stdout.splitlines()[-1])


def seconds_to_run(*arguments: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


def show(path: str, ours: float, peer_name: str, theirs: float) -> None:
    print(f"{path:34}{ours:12,.0f}  {peer_name:18}{theirs:10,.0f}{ours / theirs:8.1f}x", flush=True)


def making_levels(peer_python: str) -> None:
    SokobanEnv()  # compile
    ours, theirs = levels_a_second(SokobanEnv, LEVELS), peer(peer_python, "levels")
    print(
        f"A new 10x10 level with four boxes takes the stand-in {1000 / ours:.0f} ms, and "
        f"gym-sokoban {1 / theirs:.1f} s: {ours / theirs:,.0f}x"
    )


def main(peer_python: str) -> None:
    built = str(ensure_dotnet_player())
    print(f"{'Steps a second':34}{'ours':>12}  peer")
    for path, ours, name in [
        (f"Mirror, {BOARDS:,} boards", many_boards, "jumanji"),
        (f"Mirror, {BOARDS:,} boards", many_boards, "envpool"),
        ("Mirror, one board", one_board, "gym-sokoban"),
        (f"Player, {BOARDS:,} boards, 10x10", lambda: many_boards(built), "jumanji"),
    ]:
        rounds = [(ours(), peer(peer_python, name)) for _ in range(ROUNDS)]
        show(path, median(row[0] for row in rounds), name, median(row[1] for row in rounds))

    speeds = player.measure()
    for path, key in [
        (f"Player, batch, {player.BATCH_BOARDS:,} boards", "batch"),
        (f"Player, batch, {player.STOCK_BOARDS} boards", "batch_256"),
        (f"Player, stock, {player.STOCK_BOARDS} boards", "stock"),
    ]:
        show(path, speeds[key], "UnityEnvironment", speeds["bare"])

    making_levels(peer_python)
    ours = median(seconds_to_run("-m", "sokoban_agents", "--help") for _ in range(9))
    theirs = median(seconds_to_run("-c", "import gymnasium") for _ in range(9))
    print(f"sokoban --help takes {ours:.2f} s; importing Gymnasium alone takes {theirs:.2f} s")
    cores.main()
    commands.main([])


if __name__ == "__main__":
    main(sys.argv[1])
