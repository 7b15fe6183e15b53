"""`sokoban maps`: check, generate, convert, split and compare level files."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sokoban_agents.cli.console import note, say
from sokoban_agents.cli.options import (
    MAPS_HELP,
    EncodingOption,
    EnvOption,
    ForceOption,
    JsonOption,
    MapsArgument,
    SeedOption,
)
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import check_free, given_path, replacing
from sokoban_agents.text import counted

if TYPE_CHECKING:
    from sokoban_agents.levels import Level
    from sokoban_agents.levels.files import Collection

app = typer.Typer(
    help="Check, generate, convert, split and compare level files.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

OutOption = Annotated[
    Path | None,
    typer.Option("--out", "--output", "-o", help="The file to write. Default: standard output."),
]


@app.command()
def check(
    maps: MapsArgument,
    as_json: JsonOption = False,
    encoding: EncodingOption = None,
    env: EnvOption = None,
) -> None:
    """List every level that is not well formed. `sokoban solve` says which can be solved."""

    found = _read(maps, encoding, env)
    if as_json:
        levels = [
            {"name": level.name, "board": level.board, "solutions": level.solutions}
            for level in found.levels
        ]
        problems = [problem._asdict() for problem in found.problems]
        say(json.dumps({"levels": levels, "problems": problems}))
    else:
        for problem in found.problems:
            note(str(problem))
        problem_count = counted(len(found.problems), "problem")
        say(f"{_summary(found.levels)}; {problem_count}.")
    if found.problems:
        raise typer.Exit(1)


@app.command()
def convert(
    maps: MapsArgument,
    target: Annotated[Path | None, typer.Argument(metavar="[OUT]", help="As --out.")] = None,
    out: OutOption = None,
    skip_bad: Annotated[bool, typer.Option("--skip-bad", help="Leave out bad levels.")] = False,
    force: ForceOption = False,
    encoding: EncodingOption = None,
    env: EnvOption = None,
) -> None:
    """Write levels in the plain form that the players read, with their names and credits."""
    from sokoban_agents.levels.sources import is_file_among

    if out and target and out != target:
        raise SokobanError(f"Two files to write were given, {target} and {out}. Keep one.")
    out = _free(out or target, force)
    found = _read(maps, encoding, env)
    if not (skip_bad and found.levels):
        found.without_problems()
    if found.problems and out and is_file_among(out, [maps]):
        raise SokobanError(f"That would delete the bad levels from {out}. Write to another file.")
    for problem in found.problems:
        note(f"Left out: {problem}")
    _deliver(found.levels, "\n".join(found.notes), out, force)


@app.command()
def generate(
    count: Annotated[int, typer.Option(min=1, max=2_000_000, help="How many levels.")] = 100,
    size: Annotated[
        str, typer.Option(help="With the outer wall: 7, or 7x9 (rows by columns), or 5-10.")
    ] = "7",
    boxes: Annotated[str, typer.Option(help="A number, or a range such as 1-4.")] = "2",
    min_moves: Annotated[int, typer.Option(min=1, help="No solution is shorter.")] = 1,
    max_moves: Annotated[
        int | None, typer.Option(min=1, help="The best solution is no longer.")
    ] = None,
    min_pushes: Annotated[int, typer.Option(min=1, help="No solution has fewer pushes.")] = 1,
    max_pushes: Annotated[
        int | None, typer.Option(min=1, help="Some solution has no more pushes.")
    ] = None,
    off_goals: Annotated[
        bool, typer.Option("--off-goals", help="No box starts on a goal.")
    ] = False,
    tile: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LETTER=SHARE",
            help='An added tile and its share of the free floor, as in "~=0.2". May be repeated.',
        ),
    ] = None,
    seed: SeedOption = 0,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="F", help="Use none of these levels' rooms. May be repeated."),
    ] = None,
    out: OutOption = None,
    force: ForceOption = False,
    encoding: EncodingOption = None,
    env: EnvOption = None,
) -> None:
    """Make solvable levels, no two alike. The same options give the same levels."""
    from sokoban_agents.maps import generate_levels, read_levels

    out = _free(out, force)
    levels = generate_levels(
        count,
        size=size,
        boxes=boxes,
        min_moves=min_moves,
        max_moves=max_moves,
        min_pushes=min_pushes,
        max_pushes=max_pushes,
        off_goals=off_goals,
        seed=seed,
        exclude=read_levels(exclude, encoding=encoding, env=env) if exclude else (),
        tile=tile,
        env=env,
    )
    options = [f"--count {count} --size {size} --boxes {boxes} --min-moves {min_moves}"]
    options += [f"--max-moves {max_moves}"] if max_moves else []
    options += [f"--min-pushes {min_pushes}"] if min_pushes > 1 else []
    options += [f"--max-pushes {max_pushes}"] if max_pushes else []
    options += ["--off-goals"] if off_goals else []
    options += [f'--tile "{share}"' for share in tile or []]
    options += [f"--seed {seed}", *(f"--exclude {source}" for source in exclude or [])]
    _deliver(levels, f"Made by: sokoban maps generate {' '.join(options)}", out, force)
    if out and (at_home := sum(map(_has_box_on_goal, levels))):
        note(f"In {at_home:,}, a box starts on a goal. --off-goals allows none.")


def _has_box_on_goal(level: "Level") -> bool:
    letters = {"*", *(tile.letters[3] for tile in level.tiles or ())}
    return not letters.isdisjoint(level.board)


@app.command()
def split(
    maps: MapsArgument,
    out: Annotated[
        Path,
        typer.Option("--out", "-o", metavar="FOLDER", help="For train.txt, valid.txt, test.txt."),
    ],
    parts: Annotated[str, typer.Option(help="The percentage of levels in each.")] = "80,10,10",
    seed: SeedOption = 0,
    force: ForceOption = False,
    encoding: EncodingOption = None,
    env: EnvOption = None,
) -> None:
    """Deal levels into train, valid and test sets that share no room."""
    from sokoban_agents.levels.files import plain_text
    from sokoban_agents.levels.sources import is_file_among
    from sokoban_agents.levels.splitting import Split, split_levels

    paths = [given_path(out) / f"{name}.txt" for name in Split._fields]
    for path in paths:
        check_free(path, force)
        if is_file_among(path, [maps]):
            raise SokobanError(f"A part of {path} would replace it. Choose another folder.")
    found = _read(maps, encoding, env).without_problems()
    sets = dict(zip(paths, split_levels(found.levels, parts, seed), strict=True))
    unused = [path for path, levels in sets.items() if not levels and path.exists()]
    stale = [path for path in unused if _is_stale(path, found.levels, env)]
    with ExitStack() as unfinished:  # no file is replaced until all are whole
        for path, levels in sets.items():
            if levels:
                text = plain_text(levels, "\n".join(found.notes))
                unfinished.enter_context(replacing(path)).write(text.encode())
    for path, levels in sets.items():
        if levels:
            note(f"Wrote {path}: {_summary(levels)}.")
    for path in stale:
        path.unlink()
        note(f"Removed {path}, whose levels are all in the new parts.")


def _is_stale(path: Path, levels: list["Level"], env: str | None) -> bool:
    """Whether the file of an empty part holds only levels that the other parts are to have."""
    from sokoban_agents.levels.splitting import count_overlap

    there = _read(str(path), None, env)
    if not there.levels or not count_overlap(levels, there.levels).rooms:
        return False
    if there.problems or not {one.board for one in there.levels} <= {one.board for one in levels}:
        raise SokobanError(
            f"{path} would share rooms with the new parts, but has other levels too. "
            "Move it, or choose another folder."
        )
    return True


@app.command()
def overlap(
    first: Annotated[str, typer.Argument(metavar="A", help=f"Trained on. {MAPS_HELP}")],
    second: Annotated[str, typer.Argument(metavar="B", help="Held out.")],
    as_json: JsonOption = False,
    encoding: EncodingOption = None,
    env: EnvOption = None,
) -> None:
    """Count the levels of B that A has too, and those whose room it has, however turned."""
    from sokoban_agents.levels.splitting import count_overlap
    from sokoban_agents.maps import read_levels

    known, asked = (read_levels(one, encoding=encoding, env=env) for one in (first, second))
    shared = count_overlap(known, asked)
    say(
        json.dumps(shared._asdict())
        if as_json
        else f"Of {counted(len(asked), 'level')} in {second}, {first} has {shared.levels:,}, "
        f"and the room of {shared.rooms:,}."
    )


def _read(maps: str, encoding: str | None, env: str | None) -> "Collection":
    from sokoban_agents.envs.game import open_game
    from sokoban_agents.levels.files import read_collection

    return read_collection(maps, encoding=encoding, game=open_game(env, prefer_mirror=True))


def _free(out: Path | None, force: bool) -> Path | None:
    """Refuse a file that may not be written, before any work is done for it."""
    if out:
        check_free(out := given_path(out), force)
    return out


def _deliver(levels: Sequence["Level"], header: str, out: Path | None, force: bool) -> None:
    from sokoban_agents.levels.files import plain_text, write_levels

    if out is None:
        typer.echo(plain_text(levels, header).encode(), nl=False)
    else:
        write_levels(out, levels, header, force=force)
        note(f"Wrote {out}: {_summary(levels)}.")


def _summary(levels: Sequence["Level"]) -> str:
    count = counted(len(levels), "level")
    if not levels:
        return count
    shapes = sorted({level.shape for level in levels}, key=lambda shape: shape[0] * shape[1])
    sizes = dict.fromkeys(f"{rows}x{columns}" for rows, columns in (shapes[0], shapes[-1]))
    solved = sum(level.starts_solved for level in levels)
    return f"{count}, {' to '.join(sizes)}" + (f", {solved:,} already solved" if solved else "")
