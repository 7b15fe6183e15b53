"""`sokoban rewards`: find flaws in a reward before training on it."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sokoban_agents.cli.console import say
from sokoban_agents.cli.options import EncodingOption, EnvOption, JsonOption, MapsOption
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import find_config, find_study

if TYPE_CHECKING:
    from sokoban_agents.game.settings import GameSettings
    from sokoban_agents.rewards import Survey

app = typer.Typer(
    help="Find flaws in a reward before training.", no_args_is_help=True, rich_markup_mode=None
)


@app.command()
def check(
    config: Annotated[
        str,
        typer.Argument(
            metavar="CONFIG", help="An agent's or PPO's config, or a study: a file or bundled name."
        ),
    ],
    maps: MapsOption,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a key, as in game.reward.push=0."),
    ] = None,
    max_positions: Annotated[
        int, typer.Option(min=1, max=5_000_000, help="Positions to search in each level.")
    ] = 200_000,
    max_seconds: Annotated[
        float, typer.Option(min=0, help="For each reward. No further level is begun after it.")
    ] = 30,
    as_json: JsonOption = False,
    encoding: EncodingOption = None,
    env: EnvOption = None,
) -> None:
    """Look for a loop of moves that pays for ever, or a failure that pays more than solving.

    Shows the moves on the first level that has one, and exits with 1.
    """
    from sokoban_agents.config import parse_assignments, read_yaml
    from sokoban_agents.envs.game import open_game
    from sokoban_agents.levels import read_levels, unsolved_levels
    from sokoban_agents.rewards import survey
    from sokoban_agents.studies.study import variants_in

    path, changes = _find(config), parse_assignments(assignments or [])
    variants = variants_in(path, changes)
    named: set[str | None] = {env} if env else {*_envs_in([read_yaml(path), changes])}
    for one in named or {None}:
        open_game(one, prefer_mirror=True).require_classic(
            "The reward checker", "Compare rewards in a study, or check with --env python."
        )
    levels = unsolved_levels(read_levels(maps, encoding=encoding))
    surveys: dict[GameSettings, Survey] = {}
    for name, game in variants:
        if game not in surveys:
            surveys[game] = survey(levels, game, max_positions, max_seconds)
        if not as_json:
            say("\n  ".join(_lines(name, game, surveys[game], len(levels))))
    flawed = any(found.flaw for found in surveys.values())
    if as_json:
        listed = [_as_json(name, surveys[game]) for name, game in variants]
        say(json.dumps({"flawed": flawed, "variants": listed}))
    if flawed:
        raise typer.Exit(1)


def _find(config: str) -> Path:

    try:
        return find_config(config)
    except SokobanError as no_config:
        try:
            return find_study(config)
        except SokobanError as no_study:
            raise SokobanError(f"{no_config}\n{no_study}") from None


def _envs_in(values: Any) -> Iterator[str]:
    """The players that a config of any kind trains in."""
    if isinstance(values, dict):
        for key, value in values.items():
            if str(key).rpartition(".")[2] in ("env", "env_path") and isinstance(value, str):
                yield value
        values = list(values.values())
    for inner in values if isinstance(values, list) else ():
        yield from _envs_in(inner)


def _lines(name: str, game: "GameSettings", found: "Survey", levels: int) -> list[str]:
    from sokoban_agents.rewards import flaws_in_words, no_loop_can_pay

    if found.flaw:
        level = found.flaw.level
        board = [f"  {row}" for row in level.board.split("\n")]
        return [f"{name}: flawed on level {level.name!r}.", *board, *flaws_in_words(found.flaw)]
    if found.sound == levels:
        lines = [
            f"{name}: passes. Every position was searched, in {levels:,} of {levels:,} levels."
        ]
    else:
        lines = [
            f"{name}: no flaw found, but only {found.sound:,} of {levels:,} levels are cleared."
        ]
    if found.too_large:
        lines.append(f"Too large to search whole: {_some(found.too_large)}. Raise --max-positions.")
    if found.unsolved:
        lines.append(
            f"No loop pays, but there is no solution in {game.max_steps:,} steps to compare "
            f"failures with: {_some(found.unsolved)}."
        )
    if found.not_reached:
        lines.append(f"Not reached in time: the last {found.not_reached:,}. Raise --max-seconds.")
    if no_loop_can_pay(game):
        lines.append("With these weights no loop can pay, on any level.")
    return lines


def _some(names: list[str]) -> str:
    return repr(names[0]) + (f" and {len(names) - 1:,} more" if names[1:] else "")


def _as_json(name: str, found: "Survey") -> dict[str, Any]:
    flaw = found.flaw and {
        "level": found.flaw.level.name,
        "searched_whole": found.flaw.whole,
        "loop": found.flaw.loop and asdict(found.flaw.loop),
        "failure": found.flaw.failure and asdict(found.flaw.failure),
    }
    return {"name": name} | vars(found) | {"flaw": flaw}
