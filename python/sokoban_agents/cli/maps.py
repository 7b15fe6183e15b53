"""`sokoban maps`: check, generate, convert, split and compare level files."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sokoban_agents.cli.options import (
    MAPS_HELP,
    EncodingOption,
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
) -> None:
    """List every level that is not well formed. `sokoban solve` says which can be solved."""
    from sokoban_agents.cli.console import out
    from sokoban_agents.levels.reading import read_collection

    found = read_collection(maps, encoding=encoding)
    if as_json:
        levels = [
            {"name": level.name, "board": level.board, "solutions": level.solutions}
            for level in found.levels
        ]
        problems = [problem._asdict() for problem in found.problems]
        print(json.dumps({"levels": levels, "problems": problems}))
    else:
        for problem in found.problems:
            typer.echo(problem, err=True)
        problem_count = counted(len(found.problems), "problem")
        out.print(f"{_summary(found.levels)}; {problem_count}.", soft_wrap=True)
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
) -> None:
    """Write levels in the plain form that the players read, with their names and credits."""
    from sokoban_agents.levels.reading import read_collection

    if out and target and out != target:
        raise SokobanError(f"Two files to write were given, {target} and {out}. Keep one.")
    out = out or target
    if out:
        check_free(out, force)
    found = read_collection(maps, encoding=encoding)
    if not (skip_bad and found.levels):
        found.without_problems()
    for problem in found.problems:
        typer.echo(f"Left out: {problem}", err=True)
    _deliver(found.levels, "\n".join(found.notes), out)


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
    seed: SeedOption = 0,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="F", help="Use none of these levels' rooms. May be repeated."),
    ] = None,
    out: OutOption = None,
    force: ForceOption = False,
    encoding: EncodingOption = None,
) -> None:
    """Make solvable levels, no two alike. The same options give the same levels."""
    from sokoban_agents import generate_levels, read_levels

    if out:
        check_free(out, force)
    levels = generate_levels(
        count,
        size=size,
        boxes=boxes,
        min_moves=min_moves,
        max_moves=max_moves,
        seed=seed,
        exclude=read_levels(exclude, encoding=encoding) if exclude else (),
    )
    options = [f"--count {count} --size {size} --boxes {boxes} --min-moves {min_moves}"]
    options += [f"--max-moves {max_moves}"] if max_moves else []
    options += [f"--seed {seed}", *(f"--exclude {source}" for source in exclude or [])]
    _deliver(levels, f"Made by: sokoban maps generate {' '.join(options)}", out)


@app.command("split")
def _split(
    maps: MapsArgument,
    out: Annotated[
        Path,
        typer.Option("--out", "-o", metavar="FOLDER", help="For train.txt, valid.txt, test.txt."),
    ],
    parts: Annotated[str, typer.Option(help="The percentage of levels in each.")] = "80,10,10",
    seed: SeedOption = 0,
    force: ForceOption = False,
    encoding: EncodingOption = None,
) -> None:
    """Deal levels into train, valid and test sets that share no room."""
    from sokoban_agents.levels.reading import read_collection
    from sokoban_agents.levels.splitting import Split, split_levels
    from sokoban_agents.levels.writing import plain_text

    paths = [given_path(out) / f"{name}.txt" for name in Split._fields]
    for path in paths:
        check_free(path, force)
    found = read_collection(maps, encoding=encoding).without_problems()
    sets = dict(zip(paths, split_levels(found.levels, parts, seed), strict=True))
    with ExitStack() as unfinished:  # no file is replaced until all are whole
        for path, levels in sets.items():
            if levels:
                text = plain_text(levels, "\n".join(found.notes))
                unfinished.enter_context(replacing(path)).write(text.encode())
    for path, levels in sets.items():
        if levels:
            typer.echo(f"Wrote {path}: {_summary(levels)}.", err=True)
        else:
            path.unlink(missing_ok=True)  # one from an earlier split would share rooms with these


@app.command("overlap")
def _overlap(
    first: Annotated[str, typer.Argument(metavar="A", help=f"Trained on. {MAPS_HELP}")],
    second: Annotated[str, typer.Argument(metavar="B", help="Held out.")],
    as_json: JsonOption = False,
    encoding: EncodingOption = None,
) -> None:
    """Count the levels of B that A has too, and those whose room it has, however turned."""
    from sokoban_agents.levels import read_levels
    from sokoban_agents.levels.splitting import count_overlap

    known, asked = (read_levels(one, encoding=encoding) for one in (first, second))
    shared = count_overlap(known, asked)
    typer.echo(
        json.dumps(shared._asdict())
        if as_json
        else f"Of {counted(len(asked), 'level')} in {second}, {first} has {shared.levels:,}, "
        f"and the room of {shared.rooms:,}."
    )


def _deliver(levels: Sequence["Level"], header: str, out: Path | None) -> None:
    from sokoban_agents.levels.writing import plain_text, write_levels

    if out is None:
        typer.echo(plain_text(levels, header).encode(), nl=False)
    else:
        write_levels(out, levels, header, force=True)
        typer.echo(f"Wrote {out}: {_summary(levels)}.", err=True)


def _summary(levels: Sequence["Level"]) -> str:
    count = counted(len(levels), "level")
    if not levels:
        return count
    shapes = sorted({level.shape for level in levels}, key=lambda shape: shape[0] * shape[1])
    sizes = dict.fromkeys(f"{rows}x{columns}" for rows, columns in (shapes[0], shapes[-1]))
    solved = sum(level.starts_solved for level in levels)
    return f"{count}, {' to '.join(sizes)}" + (f", {solved:,} already solved" if solved else "")
