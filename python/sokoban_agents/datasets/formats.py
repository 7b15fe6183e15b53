"""Solutions as episodes, and the two formats that hold episodes."""

import json
import re
import struct
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, Discrete

from sokoban_agents.arrays import Bytes
from sokoban_agents.envs.game import MIRROR, Game
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import PARTIAL_SUFFIX, check_folder
from sokoban_agents.game.settings import ACTION_LETTERS, GameSettings, View
from sokoban_agents.levels import Level, orient
from sokoban_agents.levels.writing import plain_text
from sokoban_agents.parallel import in_order
from sokoban_agents.progress import OnProgress
from sokoban_agents.solver.fess.portfolio import compile_kernels, solve_or_any
from sokoban_agents.solver.solve import Solution
from sokoban_agents.unity.players import EDITOR

# What every format is written from: levels with their solutions, and the episodes they make.


_SHARE_FOR_FEWEST_MOVES, _MOST_SECONDS_FOR_FEWEST_MOVES = 0.2, 2.0

# What each bit of an orientation does to a solution, in the order that `orient` applies them.
_TURNS = [
    str.maketrans("lrLR", "rlRL"),
    str.maketrans("udUD", "duDU"),
    str.maketrans("udlrUDLR", "lrudLRUD"),
]


class Demonstration(NamedTuple):
    level: Level
    solution: str
    """LURD, with capitals for pushes."""

    def oriented(self, k: int) -> "Demonstration":
        solution = self.solution
        for bit, turn in enumerate(_TURNS):
            solution = solution.translate(turn) if k >> bit & 1 else solution
        return Demonstration(Level.from_grid(orient(self.level.grid, k), self.level.name), solution)


class Episode(NamedTuple):
    observations: list[Bytes]
    """One before each action, and one of the solved level."""
    actions: list[int]
    rewards: list[float]


def demonstrate(
    game: Game,
    levels: Sequence[Level],
    max_seconds: float,
    show: OnProgress,
    jobs: int,
    optimal: str,
) -> tuple[list[Demonstration], Counter[str]]:
    """A solution for each level, and how many had each other status.

    A level that starts solved is left out as `solved`.
    """
    found: list[Demonstration] = []
    left_out: Counter[str] = Counter()
    if optimal == "none":
        compile_kernels()  # here, since Ctrl-C cannot stop another thread's compiling
    results = in_order(lambda level: _solution(game, level, max_seconds, optimal), levels, jobs)
    for done, (level, result) in enumerate(zip(levels, results, strict=True), 1):
        if result.solution:
            found.append(Demonstration(level, result.solution))
        else:
            left_out[result.status] += 1
        show(done / len(levels), f"{done:,} of {len(levels):,} levels")
    return found, left_out


def _solution(game: Game, level: Level, seconds: float, optimal: str) -> Solution:
    if optimal != "none":
        return game.solve(level, optimal=optimal, max_seconds=seconds)
    trial = min(seconds * _SHARE_FOR_FEWEST_MOVES, _MOST_SECONDS_FOR_FEWEST_MOVES)
    return solve_or_any(level, "moves", trial, seconds - trial)


def in_all_orientations(demonstrations: Sequence[Demonstration], view: View) -> list[Demonstration]:
    """Each one turned and mirrored in every way that `view` can show, as `symmetry` plays it."""
    turned = (one.oriented(k) for one in demonstrations for k in range(8))
    return [
        one
        for one in turned
        if view.kind == "window" or np.less_equal(one.level.shape, view.shape[1:]).all()
    ]


def episodes(game: Game, demonstrations: Sequence[Demonstration], view: View) -> Iterator[Episode]:
    """Each solution as the game plays it, with the default rewards."""
    longest = max(len(one.solution) for one in demonstrations)
    settings = GameSettings(**view.as_settings(), max_steps=longest)
    levels = [one.level for one in demonstrations]
    with closing(game.backend(levels, settings, boards=1)) as board:
        for index, (_, solution) in enumerate(demonstrations):
            board.pin(np.array([index], np.int64))
            actions = [ACTION_LETTERS.index(letter) for letter in solution.lower()]
            steps = [board.reset(None), *(board.step(np.array([one], np.int64)) for one in actions)]
            seen = [step.observations[0] for step in steps[:-1]] + [steps[-1].final_observations[0]]
            yield Episode(seen, actions, [float(step.rewards[0]) for step in steps[1:]])


# ML-Agents' `.demo` file: a summary, the behaviour's actions, and a record for each step.
#
# Each is a protobuf message after its length. The fields are numbered as in
# mlagents_envs.communicator_objects, which is not imported because it installs on one Python only.


# Also the demonstration's name, which must leave the summary within 32 bytes.
_BEHAVIOR = b"Sokoban"
_API_VERSION = 1
_AFTER_SUMMARY = 33
_OUR_FIELD = 100  # which ML-Agents does not know, and so skips
_PLAIN, _TRANSLATIONAL = 1, 2  # the properties of a dimension


def write_demo(
    file: BinaryIO, episodes: Iterable[Episode], view: View, grid: bool, rooms: Iterable[str]
) -> None:
    """Write `episodes` as the player would send them, with the grid sensor or the vector one.

    The file also records its view and `rooms`, so that a run taught from it knows what it has seen.
    """
    file.seek(_AFTER_SUMMARY)
    action_spec = _number(2, 1) + _number(3, view.actions)
    about = json.dumps({"view": view.kind, "rooms": sorted(set(rooms))})
    ours = _bytes(_OUR_FIELD, f"sokoban-agents/demo {about}\n".encode())
    file.write(_sized(_bytes(7, _BEHAVIOR) + _bytes(9, action_spec) + ours))

    observation_spec = _observation_spec(view.shape if grid else (view.inputs,))
    records, played, reward = 0, 0, 0.0
    for episode in episodes:
        file.writelines(map(_sized, _records(episode, observation_spec)))
        records += len(episode.observations)
        played += 1
        reward += sum(episode.rewards)

    file.seek(0)
    counts = _number(3, records) + _number(4, played) + _float(5, reward / played)
    file.write(_sized(_number(1, _API_VERSION) + _bytes(2, _BEHAVIOR) + counts))


def episodes_in_demo(path: Path) -> int:
    """How many a file of ours holds, by its summary; 0 for any other file."""
    with path.open("rb") as file:
        summary = file.read(_AFTER_SUMMARY)
    varint = rb"[\x80-\xff]*[\0-\x7f]"
    found = re.search(_BEHAVIOR + rb"\x18" + varint + rb"\x20(" + varint + rb")", summary)
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(found[1])) if found else 0


def _observation_spec(shape: tuple[int, ...]) -> bytes:
    return b"".join(
        _number(1, side) + _number(6, _TRANSLATIONAL if dimension else _PLAIN)
        for dimension, side in enumerate(shape)
    )


def _records(episode: Episode, observation_spec: bytes) -> Iterator[bytes]:
    """Each holds an observation, the action taken there, and the reward for the action before."""
    # ML-Agents trains on the closing record too. A step back from the last push can do no harm.
    actions = [*episode.actions, episode.actions[-1] ^ 1]
    steps = zip(episode.observations, actions, [0.0, *episode.rewards], strict=True)
    for step, (planes, action, reward) in enumerate(steps):
        observation = observation_spec + _bytes(4, _bytes(1, planes.astype("<f4").tobytes()))
        done = step == len(episode.actions)
        agent_info = _float(7, reward) + _number(8, done) + _bytes(13, observation)
        yield _bytes(1, agent_info) + _bytes(2, _number(7, action))


def _number(field: int, value: int) -> bytes:
    return _varint(field << 3) + _varint(value)


def _bytes(field: int, value: bytes) -> bytes:
    return _varint(field << 3 | 2) + _sized(value)


def _float(field: int, value: float) -> bytes:
    return _varint(field << 3 | 5) + struct.pack("<f", value)


def _sized(message: bytes) -> bytes:
    return _varint(len(message)) + message


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


# Minari's format: a folder whose `data` holds the episodes, written by Minari itself.


def check_minari(folder: Path, force: bool) -> None:
    """Refuse a folder whose content would be lost, or the whole format without its packages."""
    check_folder(data := folder / "data")
    if data.exists() and not (data / "metadata.json").is_file():
        raise SokobanError(f"{data} is not a Minari dataset's. Choose another folder.")
    if folder.exists() and any(folder.iterdir()) and not force:
        raise SokobanError(f"{folder} already exists. Choose another name, or add --force.")
    if not (find_spec("minari") and find_spec("h5py")):
        raise SokobanError('--format minari needs Minari: `pip install "minari[hdf5]"`.')


def write_minari(
    folder: Path, game: Game, demonstrations: Sequence[Demonstration], view: View, optimal: str
) -> None:
    """An episode's reset options choose its level in the environment that Minari recovers."""
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage

    buffers = (
        EpisodeBuffer(
            options={"level": level},
            observations=np.array(episode.observations, np.int8),  # it may take uint8 for a photo
            actions=np.array(episode.actions, np.int64),
            rewards=episode.rewards,
            terminations=[False] * (len(episode.actions) - 1) + [True],
            truncations=[False] * len(episode.actions),
            infos={},
        )
        for level, episode in enumerate(episodes(game, demonstrations, view))
    )
    how, what = f"A* search for the fewest {optimal}", "Optimal solutions"
    if optimal == "none":
        how, what = "Search for any solution", "Solutions, which need not be optimal,"
    spaces = Box(0, 1, view.shape, np.int8), Discrete(view.actions)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, dir=folder.parent) as scratch:
        # Minari cannot write to a relative path.
        new, data = Path(scratch, "new").absolute(), folder / "data"
        storage = MinariStorage.new(new, *spaces, _spec(game, demonstrations, view))
        storage.update_metadata(
            {
                "dataset_id": _id_of(folder),
                "minari_version": minari.__version__,
                "algorithm_name": how,
                "description": f"{what} of Sokoban levels, in a {view}.",
            }
        )
        storage.update_episodes(buffers)
        folder.mkdir(exist_ok=True)
        old = Path(scratch, "old")
        try:
            if data.exists():
                data.rename(old)
            new.rename(data)
        finally:
            if old.exists() and not data.exists():
                old.rename(data)


def episodes_in_minari(folder: Path) -> int:
    try:
        return int(json.loads((folder / "data" / "metadata.json").read_bytes())["total_episodes"])
    except (OSError, ValueError, KeyError, TypeError):
        return 0


def _spec(game: Game, demonstrations: Sequence[Demonstration], view: View) -> EnvSpec:
    """It holds the levels themselves, so the dataset can be moved or shared."""
    levels = [Level(one.level.name, one.level.board) for one in demonstrations]
    limit = max(GameSettings().max_steps, *(len(one.solution) for one in demonstrations))
    settings = {"maps": plain_text(levels), "max_steps": limit, **view.as_settings()}
    # Left to its default, the environment would follow whichever game is built when it is read.
    settings["env"] = game.env if game.env in (MIRROR, EDITOR) else str(Path(game.env).absolute())
    entry_point = "sokoban_agents.envs.single:SokobanEnv"
    return EnvSpec("SokobanAgents/Sokoban-v0", entry_point, kwargs=settings)


def _id_of(folder: Path) -> str:
    """The folder's name, as Minari needs it: one word, with a version."""
    name = re.sub(r"[^-\w]", "_", folder.resolve().name)
    return name if re.fullmatch(r".+-v\d+", name) else f"{name}-v0"
