"""`sokoban watch`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from sokoban_agents.cli.options import (
    ActionsOption,
    EncodingOption,
    EnvOption,
    ForceOption,
    GreedyOption,
    MapsOption,
    MaskOption,
    MaxStepsOption,
    ModelArgument,
    ObservationOption,
    SeedOption,
    SizeOption,
    StayOption,
    TileOption,
    ViewOption,
    view_flags,
)
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import check_free
from sokoban_agents.text import counted, printable

if TYPE_CHECKING:
    from sokoban_agents.levels import Level
    from sokoban_agents.models.policy import Policy


class Replay(NamedTuple):
    level: "Level"
    trace: str
    caption: str = ""
    ends_fatally: bool = False


_Shown = Iterator[tuple["Replay", str]]
"""Episodes, each with how it ended."""


def watch(
    model: ModelArgument,
    maps: MapsOption,
    env: EnvOption = None,
    gif: Annotated[Path | None, typer.Option(metavar="OUT", help="Write a GIF instead.")] = None,
    force: ForceOption = False,
    first: Annotated[int, typer.Option(min=1, help="The level to begin at, from 1.")] = 1,
    count: Annotated[int, typer.Option(min=1, help="How many levels to show.")] = 10,
    pace: Annotated[float, typer.Option(min=0, max=60, help="Seconds for each move.")] = 0.2,
    seed: SeedOption = 0,
    max_steps: MaxStepsOption = 200,
    greedy: GreedyOption = False,
    view: ViewOption = None,
    size: SizeOption = None,
    stay: StayOption = False,
    encoding: EncodingOption = None,
    observation: ObservationOption = None,
    actions: ActionsOption = None,
    tile: TileOption = None,
    mask: MaskOption = "none",
    failures: Annotated[
        bool, typer.Option("--failures", help="Show only lost levels, and mark the fatal push.")
    ] = False,
) -> None:
    """Watch a model play: in the terminal, in the Unity editor or as a GIF."""
    from sokoban_agents.cli.console import note, out
    from sokoban_agents.envs.game import choose_env, describe_env
    from sokoban_agents.levels import read_levels
    from sokoban_agents.models.loading import load_model
    from sokoban_agents.render.gif import write_gif
    from sokoban_agents.unity.players import EDITOR

    if gif and gif.suffix.lower() != ".gif":
        raise SokobanError(f"--gif {gif}: give a name that ends in .gif.")
    if gif:
        check_free(gif, force)
    flags = view_flags(view, size, stay, observation=observation, actions=actions, tile=tile)
    policy, levels = load_model(model, flags), read_levels(maps, encoding=encoding)
    if first > len(levels):
        raise SokobanError(f"--first is {first}, but {maps} has {counted(len(levels), 'level')}.")
    env = choose_env(env)
    terms = {"env": env, "seed": seed, "max_steps": max_steps, "greedy": greedy, "mask": mask}
    episodes = _failures if failures else _in_turn
    replays: list[Replay] = []
    for shown, ending in episodes(policy, levels[first - 1 :], count, pace, terms):
        if not replays:
            note(f"{policy.label} is playing on {describe_env(env)}.")
        replays.append(shown)
        if not gif and env != EDITOR:
            _animate(shown, pace)
        out.print(printable(f"{shown.level.name}: {ending}"), soft_wrap=True)
    if not replays:
        unwritten = ", so no GIF was written" * bool(gif)
        out.print(printable(f"{policy.label} solved every level{unwritten}."), soft_wrap=True)
    elif gif:
        from sokoban_agents.game.traces import replay
        from sokoban_agents.render.gif import Replay as Clip

        clips = [Clip(replay(one.level, one.trace), *one[2:]) for one in replays]
        write_gif(gif, clips, seconds_per_move=pace)
        out.print(f"Wrote {gif}", soft_wrap=True)


def _in_turn(
    policy: "Policy", levels: list["Level"], count: int, pace: float, terms: dict[str, Any]
) -> _Shown:
    from sokoban_agents.evaluation.watching import watch_levels

    for level, trace, ending in watch_levels(policy, levels[:count], pace=pace, **terms):
        words = f"{ending} after {counted(len(trace), 'move')}"
        yield Replay(level, trace, f"{policy.label}: {level.name}"), words


def _failures(
    policy: "Policy", levels: list["Level"], count: int, pace: float, terms: dict[str, Any]
) -> _Shown:
    from itertools import islice

    from sokoban_agents.evaluation.watching import lost_levels, show_in_editor
    from sokoban_agents.unity.players import EDITOR

    lost = []
    for level, trace, why in islice(lost_levels(policy, levels, **terms), count):
        shown, is_fatal = trace[: why.moves_to_show(level, trace)], why.fatal_move is not None
        words = why.in_words(level, trace)
        if why.rescue and is_fatal:
            words += f". From just before it, this solves: {why.rescue}"
        lost.append((Replay(level, shown, f"{policy.label}: {level.name}", is_fatal), words))
    if lost and terms["env"] == EDITOR:
        steps = show_in_editor([(one.level, one.trace) for one, _ in lost], pace)
        return (one for _, one in zip(steps, lost, strict=True))
    return iter(lost)


def _animate(shown: "Replay", pace: float) -> None:
    import time

    import numpy as np
    from rich.live import Live

    from sokoban_agents.cli.console import out
    from sokoban_agents.game.traces import replay
    from sokoban_agents.levels import BOX
    from sokoban_agents.render.boards import coloured, text

    grids, trace = replay(shown.level, shown.trace), shown.trace
    if not out.is_terminal:
        trace = f"{trace[:-1]}[{trace[-1]}]" if shown.ends_fatally else trace
        out.print(f"\n{text(grids[0])}\n{trace}", soft_wrap=True)
        return
    with Live(console=out, auto_refresh=False) as live:
        for grid in grids:
            live.update(coloured(grid), refresh=True)
            time.sleep(pace)
        if shown.ends_fatally:
            row, column = np.argwhere(grids[-1] & ~grids[-2] & BOX)[0].tolist()
            live.update(coloured(grids[-1], marked=(row, column)), refresh=True)
    time.sleep(2 * pace)
