"""`replay`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sokoban_agents.config import validated
from sokoban_agents.envs.game import GameSource, open_game
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import Reward
from sokoban_agents.game.traces import Moves, actions_of
from sokoban_agents.levels import read_levels
from sokoban_agents.levels.sources import LevelSource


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
    actions = actions_of("".join(moves.split()) if isinstance(moves, str) else moves)
    game = open_game(env, prefer_mirror=True)
    levels = read_levels(level, game=game)
    if len(levels) > 1:
        raise SokobanError(f"replay takes one level, not {len(levels):,}.")
    rewards = game.rewards(levels[0], actions, weights)
    ((trace, grids, solved),) = game.replays(levels, [actions[: len(rewards)]])
    pushes, frames = sum(map(str.isupper, trace)), [game.text(grid) for grid in grids]
    return ReplayResult(solved, len(trace), pushes, float(sum(rewards)), trace, frames)
