"""Checking a request for a dataset, solving its levels, and handing them to a format."""

import json
from dataclasses import dataclass
from numbers import Real
from pathlib import Path

from sokoban_agents.config import validated
from sokoban_agents.datasets.formats import (
    check_minari,
    demonstrate,
    episodes,
    episodes_in_demo,
    episodes_in_minari,
    in_all_orientations,
    write_demo,
    write_minari,
)
from sokoban_agents.envs.game import Game, GameSource, open_game
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import check_free, given_path, replacing, write_whole
from sokoban_agents.game.settings import GameSettings, View
from sokoban_agents.levels import read_levels
from sokoban_agents.levels.sources import LevelSource, each_in, is_file_among
from sokoban_agents.levels.symmetry import room_ids
from sokoban_agents.parallel import check_jobs
from sokoban_agents.progress import bar
from sokoban_agents.solver.solve import MAX_SECONDS
from sokoban_agents.text import counted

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
