"""Datasets of the solver's solutions: JSON Lines, ML-Agents' `.demo` and Minari."""

import json
import re
import struct
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec
from numbers import Real
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, Discrete

from sokoban_agents.arrays import Bytes
from sokoban_agents.config import validated
from sokoban_agents.envs.game import MIRROR, Game, GameSource, open_game
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import (
    PARTIAL_SUFFIX,
    check_folder,
    check_free,
    given_path,
    replacing,
    write_whole,
)
from sokoban_agents.game.settings import ACTION_LETTERS, GameSettings, View
from sokoban_agents.levels import Level, orient, read_levels
from sokoban_agents.levels.files import plain_text
from sokoban_agents.levels.level import room_ids
from sokoban_agents.levels.sources import LevelSource, each_in, is_file_among
from sokoban_agents.parallel import check_jobs, in_order
from sokoban_agents.progress import OnProgress, bar
from sokoban_agents.solver.fess.portfolio import compile_kernels
from sokoban_agents.solver.solve import MAX_SECONDS, Solution
from sokoban_agents.text import counted
from sokoban_agents.unity.players import EDITOR

FORMATS = ("jsonl", "minari", "demo")
SENSORS = ("vector", "grid")
_OPTIMAL = ("moves", "pushes", "none")


@dataclass(frozen=True)
class DatasetSummary:
    """What was written, and how many levels were left out for each reason."""

    path: Path
    view: View
    episodes: int
    moves: int
    gave_up: int
    unsolvable: int
    already_solved: int


def write_dataset(
    maps: LevelSource,
    *,
    format: str,
    out: str | Path,
    view: str = "board",
    size: int | str | tuple[int, int] | None = None,
    sensor: str = "vector",
    stay: bool = False,
    symmetry: bool = False,
    optimal: str = "moves",
    max_seconds: float = MAX_SECONDS,
    env: GameSource = None,
    jobs: int = 1,
    force: bool = False,
    encoding: str | None = None,
    progress: bool = True,
) -> DatasetSummary:
    """Write a solution for each level that the solver finishes.

    Args:
        maps: A path, a bundled name, board text, a `Level`, or any iterable of those.
        format: `jsonl`, `minari`, or `demo` for ML-Agents' behavioural cloning and GAIL.
        out: The file to write, or Minari's folder.
        view: `board` or `window`. This and the next three must be those of the player.
        size: Such as `7` or `"7x9"`. By default the largest level, or 7 for a window.
        sensor: `vector` or `grid`.
        stay: Whether the game has the fifth action.
        symmetry: Write each level in all the orientations that fit the view.
        optimal: The fewest `moves` or `pushes`; or `none`, to take any solution where the fewest
            moves are not found quickly.
        max_seconds: For solving each level.
        env: The player whose rules to solve and play by. By default the built one, if any.
        jobs: Levels to solve at once, each on a core.
        force: Replace the file or the dataset if it exists.
        encoding: That of the level files, if it is not UTF-8.
        progress: Show a bar in a terminal or a notebook, if it takes a while.

    Returns:
        The counts of `episodes` and `moves`, and of the levels left out: `gave_up`, `unsolvable`
        and `already_solved`.
    """
    asked_for = {"format": format, "sensor": sensor, "optimal": optimal}
    for name, choices in (("format", FORMATS), ("sensor", SENSORS), ("optimal", _OPTIMAL)):
        value = asked_for[name]
        if value not in choices:
            raise SokobanError(f"--{name} needs {' or '.join(choices)}, not {value!r}.")
    if not (isinstance(max_seconds, Real) and max_seconds > 0):
        raise SokobanError(f"--max-seconds must be more than 0, not {max_seconds!r:.60}.")
    check_jobs(jobs)
    path = given_path(out)
    if format == "demo" and path.suffix != ".demo":
        raise SokobanError(f"--out {out}: ML-Agents reads only names that end in .demo.")
    if format != "demo" and sensor != "vector":
        raise SokobanError(f"--sensor is for --format demo. Leave it out for {format}.")
    if format == "jsonl" and (view != "board" or size is not None or stay):
        raise SokobanError(
            "A jsonl line holds the whole board. Leave out --view, --size and --stay."
        )
    check = check_minari if format == "minari" else check_free
    check(path, force)
    asked = {"view": view, "size": size, "stay": stay, "symmetry": symmetry}
    settings = validated(GameSettings, asked, "The dataset's view")
    sources = list(each_in(maps))
    if is_file_among(path, sources):
        raise SokobanError(f"{path} holds the levels. Write the dataset to another file.")
    game = _game_for(env, optimal, symmetry)
    levels = read_levels(sources, encoding=encoding, game=game)
    shown = game.view_for(settings, levels)

    with bar("Solving.", progress) as show:
        found, left_out = demonstrate(game, levels, max_seconds, show, jobs, optimal)
    reasons = left_out["gave-up"], left_out["unsolvable"], left_out["solved"]
    if not found:
        raise SokobanError(f"There is no solution to write. {describe_left_out(*reasons)}")
    if symmetry:
        found = in_all_orientations(found, shown)

    check(path, force)  # again, since solving can take long
    if left_out["gave-up"] and (stored := _episodes_in(path, format)) > len(found):
        raise SokobanError(
            f"The solver gave up on {counted(left_out['gave-up'], 'level')}, so {len(found):,} "
            f"would replace the {stored:,} in {path}. Raise --max-seconds, or choose another --out."
        )
    if format == "minari":
        write_minari(path, game, found, shown, optimal)
    elif format == "demo":
        with replacing(path) as file:
            rooms = room_ids([one.level for one in found])
            write_demo(file, episodes(game, found, shown), shown, sensor == "grid", rooms)
    else:
        lines = ({"name": one.name, "board": one.board, "solution": lurd} for one, lurd in found)
        write_whole(path, "".join(f"{json.dumps(line)}\n" for line in lines))
    moves = sum(len(one.solution) for one in found)
    return DatasetSummary(path, shown, len(found), moves, *reasons)


def _game_for(env: GameSource, optimal: str, symmetry: bool) -> Game:
    game = open_game(env, prefer_mirror=True)
    if optimal != "moves":
        instead = "Leave out --optimal, and Core's own search finds the fewest moves."
        game.require_classic(f"The search of --optimal {optimal}", instead)
    if symmetry:
        instead = "Those may have a direction, so leave it out and generate more levels."
        game.require_classic("--symmetry", instead)
    return Game() if game.is_classic else game  # the mirror plays a classic player's episodes


def _episodes_in(path: Path, format: str) -> int:
    """How many the dataset that is there already has."""
    if format == "minari":
        return episodes_in_minari(path)
    if not path.exists():
        return 0
    return episodes_in_demo(path) if format == "demo" else path.read_bytes().count(b"\n")


def describe_left_out(gave_up: int, unsolvable: int, already_solved: int) -> str:
    """A sentence on the levels that were left out, or nothing if none was."""
    reasons = {
        "that the solver gave up on (raise --max-seconds, or use --optimal none)": gave_up,
        "with no solution": unsolvable,
        "solved from the start": already_solved,
    }
    parts = [f"{counted(count, 'level')} {why}" for why, count in reasons.items() if count]
    return f"Left out {', '.join(parts)}." if parts else ""


# What every format is written from: levels with their solutions, and the episodes they make.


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
    return game.short_solution(level, "", seconds)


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
