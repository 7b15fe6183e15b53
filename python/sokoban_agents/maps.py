"""Reading, writing, making and replaying levels as users call them: in the game of `env`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from sokoban_agents.config import validated
from sokoban_agents.envs.game import Game, GameSource, open_game
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import given_path
from sokoban_agents.game.settings import Reward
from sokoban_agents.game.traces import Moves, actions_of
from sokoban_agents.levels import Level, files
from sokoban_agents.levels.sources import LevelSource, OneSource, each_in

if TYPE_CHECKING:
    from sokoban_agents.generator.generate import Span, TileShares


def read_levels(
    source: LevelSource, *, encoding: str | None = None, env: GameSource = None
) -> list[Level]:
    """Read levels, all of which must be playable.

    Args:
        source: A file, a folder, a bundled name such as `5x5/train`, board text, a `Level`, or
            any iterable of those.
        encoding: That of the files, such as `latin-1`, if it is not UTF-8.
        env: The player whose tiles the levels may have. By default the built one, if any.
    """
    sources = list(each_in(source))
    return files.read_levels(sources, encoding=encoding, game=_game_for(sources, env))


def write_levels(
    path: str | Path,
    levels: LevelSource,
    header: str = "",
    *,
    force: bool = False,
    env: GameSource = None,
) -> None:
    """Write levels in the plain form.

    Args:
        levels: A path, a bundled name, board text, a `Level`, or any iterable of those.
        header: Lines to put first, as comments.
        force: Replace the file if it exists.
        env: The player whose tiles the levels may have. By default the built one, if any.
    """
    target, sources = given_path(path), list(each_in(levels))
    files.write_levels(target, sources, header, force=force, game=_game_for(sources, env))


def generate_levels(
    count: int = 100,
    *,
    size: "Span" = 7,
    boxes: "Span" = 2,
    columns: "Span | None" = None,
    min_moves: int = 1,
    max_moves: int | None = None,
    min_pushes: int = 1,
    max_pushes: int | None = None,
    off_goals: bool = False,
    seed: int = 0,
    exclude: LevelSource | Iterable[bytes] = (),
    distinct: Literal["levels", "rooms"] | None = "levels",
    tile: "TileShares" = None,
    env: GameSource = None,
    progress: bool = True,
) -> list[Level]:
    """Make solvable levels. The same arguments give the same levels.

    Args:
        size: With the outer wall: `7`, `"7x9"` for rows by columns, or a range: `"5-10"`. Boards
            are square unless it, or `columns`, gives their width.
        boxes: A number or a range.
        min_moves: No solution is shorter.
        max_moves: The best solution is no longer.
        min_pushes: No solution has fewer pushes.
        max_pushes: Some solution has no more.
        off_goals: No box starts on a goal.
        exclude: Levels, in any form, none of whose rooms is used.
        distinct: What may not come twice, up to rotation and mirroring.
        tile: For a custom game, each added tile's share of the free floor, as in `{"~": 0.2}`.
        env: The player whose rules must solve them. By default the built one, if any.
        progress: Show a bar in a terminal or a notebook, if it takes a while.
    """
    return open_game(env, prefer_mirror=True).generate(
        count,
        size=size,
        boxes=boxes,
        columns=columns,
        min_moves=min_moves,
        max_moves=max_moves,
        min_pushes=min_pushes,
        max_pushes=max_pushes,
        off_goals=off_goals,
        seed=seed,
        exclude=exclude,
        distinct=distinct,
        tile=tile,
        progress=progress,
    )


def _game_for(sources: list[OneSource], env: GameSource) -> Game | None:
    """Levels that came from a custom game know their tiles, whichever player is the default."""
    know_their_game = all(isinstance(one, Level) and one.tiles is not None for one in sources)
    return None if env is None and know_their_game else open_game(env, prefer_mirror=True)


@dataclass(frozen=True)
class ReplayResult:
    solved: bool
    moves: int
    """How many were played, blocked ones included."""
    pushes: int
    reward: float
    trace: str
    """Those moves, with capitals for pushes."""
    frames: list[str] = field(repr=False)
    """The board as text, at the start and after each move."""


def replay(
    level: LevelSource,
    moves: Moves,
    *,
    env: GameSource = None,
    reward: Mapping[str, float] | None = None,
) -> ReplayResult:
    """Play some moves on one level, until they run out or solve it.

    Args:
        level: A `Level`, or its text.
        moves: Letters from `udlr` in either case, with `-` for stay, or action numbers.
        env: As for `make`.
        reward: Weights to use in place of the default ones, such as `{"solved": 1}`.
    """
    weights = validated(Reward, reward or {}, "reward")
    if not isinstance(moves, Iterable):
        raise SokobanError(f"The moves are letters such as 'drr', or numbers, not {moves!r:.60}.")
    actions = actions_of("".join(moves.split()) if isinstance(moves, str) else moves)
    game = open_game(env, prefer_mirror=True)
    levels = files.read_levels(level, game=game)
    if len(levels) > 1:
        raise SokobanError(f"replay takes one level, not {len(levels):,}.")
    rewards = game.rewards(levels[0], actions, weights)
    ((trace, grids, solved),) = game.replays(levels, [actions[: len(rewards)]])
    pushes, frames = sum(map(str.isupper, trace)), [game.text(grid) for grid in grids]
    return ReplayResult(solved, len(trace), pushes, float(sum(rewards)), trace, frames)
