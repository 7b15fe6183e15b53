"""`Game`: the one object that answers questions about the rules, whichever they are."""

import logging
import math
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from sokoban_agents.arrays import Bytes
from sokoban_agents.envs.backend import Backend
from sokoban_agents.envs.mirror import Mirror
from sokoban_agents.envs.player import (
    MAX_STATES,
    Description,
    PlayerPool,
    connect,
    require_mlagents,
)
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.rules import PUSHED, is_deadlocked, mark_dead_squares
from sokoban_agents.game.settings import ACTION_LETTERS, PLANES, GameSettings, Reward, View
from sokoban_agents.game.traces import Episode, Moves, actions_of, play_moves, replay, retraced
from sokoban_agents.levels import BOX, GOAL, Level, Tile, pack
from sokoban_agents.levels.grids import board_of
from sokoban_agents.parallel import is_abandoned
from sokoban_agents.unity.building import built_host, is_from_present_core, require_present_core
from sokoban_agents.unity.players import (
    EDITOR,
    built_player,
    find_executable,
    has_custom_rules,
    rules_fingerprint,
)

if TYPE_CHECKING:  # the solvers and the generator are slow to load
    from sokoban_agents.generator.generate import Endless
    from sokoban_agents.solver.solve import Measure, Optimal, Solution

MIRROR = "python"
CLASSIC = "classic"

_SHARE_FOR_THE_FEWEST = 0.3  # of a level's time; any solution will then do
_SHARE_FOR_ANY = 1.5  # over 1, since `expansions_for` allows about half of what fits
_FEWEST_FESS_EXPANSIONS = 1_000  # fewer seldom succeed, and are not worth compiling it for

# Core's search takes its budget in states.
_FIRST_STATES = 100_000  # enough for most small levels, and it shows how fast the player is
_STATES_FOR_A_CANDIDATE = 1_000_000  # and not seconds, so that a seed always gives the same levels
_STATES_A_SECOND = 1_000_000
_BYTES_A_STATE = 40
_REPLAYS_AT_ONCE = 256

GameSource: TypeAlias = "str | Path | Game | None"
"""`python`, `editor`, a player's path, an open `Game`, or None for the default."""


class Replay(NamedTuple):
    """An episode as it looked."""

    trace: str
    """A letter for each move, with capitals for pushes."""
    grids: list[Bytes]
    """The board at the start and after each move. Bit p of a square is plane p."""
    solved: bool


class Game:
    """The classic game, played by `env`. A custom game overrides what differs."""

    name = CLASSIC
    """`classic`, or the fingerprint of a custom game's rules."""
    tiles: tuple[Tile, ...] = ()
    """The tiles that the game has beyond the usual seven."""
    planes = PLANES
    is_classic = True
    is_symmetric = True
    """Whether a level that is turned or mirrored is known to play alike."""

    def __init__(self, env: str = MIRROR) -> None:
        self.env = env

    def __str__(self) -> str:
        """What plays the game, in words."""
        names = {MIRROR: "the Python mirror", EDITOR: "the Unity editor"}
        return names.get(self.env, f"the player {self.env}")

    def require_classic(self, what: str, instead: str) -> None:
        """Refuse `what` in a custom game. `instead` is a sentence that names what works."""
        if not self.is_classic:
            raise SokobanError(
                f"{what} knows only the classic rules, but {self} has custom ones. {instead}"
            )

    def view_for(self, settings: GameSettings, levels: Sequence[Level]) -> View:
        """What an agent sees of `levels`, with this game's planes."""
        return settings.view_for(levels, self.planes)

    def backend(
        self,
        levels: Sequence[Level],
        settings: GameSettings,
        boards: int,
        *,
        batch: bool = True,
        pace: float = 0.0,
    ) -> Backend:
        """Start the mirror or a player. A Gymnasium environment takes the game as its `env`."""
        if self.env == MIRROR:
            return Mirror(levels, settings, boards)
        backend = connect(self.env, levels, settings, boards, batch=batch, pace=pace)
        if (name := _name_of(backend.description)) != self.name:
            backend.close()
            raise SokobanError(
                f"The game was {self.name}, but {self} plays the game {name}. If its rules have "
                "just changed, start again. Run an editor's commands from that editor's clone."
            )
        return backend

    def replays(self, levels: Sequence[Level], moves: Sequence[Moves]) -> list[Replay]:
        """Each level with its moves played. A custom game plays none after the level is solved."""
        found = []
        for level, actions in zip(levels, moves, strict=True):
            trace, grids = "", [level.grid]
            for letter, grid in play_moves(level, actions):
                trace += letter
                grids.append(grid.copy())
            found.append(Replay(trace, grids, not (grids[-1] & (BOX | GOAL) == BOX).any()))
        return found

    def rewards(self, level: Level, moves: Moves, weights: Reward) -> list[float]:
        """What each move pays, up to the one that solves the level."""
        mirror = Mirror([level], GameSettings(stay=True, max_steps=2**24, reward=weights), 1)
        mirror.reset(0)
        rewards = []
        for action in actions_of(moves):
            step = mirror.step(np.array([action], np.int64))
            rewards.append(step.rewards.item())
            if step.endings.item():
                break
        return rewards

    def episodes(self, levels: Sequence[Level], actions: Sequence[bytes]) -> Iterator[Episode]:
        """Traces without their grids, which is far quicker for many levels."""
        return retraced(pack(levels), actions)

    def text(self, grid: Bytes) -> str:
        """A grid of this game, as rows of letters."""
        return board_of(grid, self.tiles)

    def is_deadlocked(self, level: Level, after: Moves = "") -> bool:
        """Whether a quick check proves the position lost. False proves nothing."""
        grid = replay(level, after)[-1]
        cells, width = grid.flatten(), grid.shape[1]
        mark_dead_squares(cells, width)
        return is_deadlocked(cells, width, np.empty(len(cells), np.int32))

    def solve(
        self, level: Level, after: Moves = "", optimal: str = "moves", **limits: Any
    ) -> "Solution":
        """Solve a level, or the position that the moves `after` lead to. Threads may share it.

        `optimal` is `moves`, `pushes` or `none`, and `limits` are `max_seconds`, `max_memory` in
        bytes and `max_expansions`. A status of `gave-up` leaves the position undecided.
        """
        from sokoban_agents.solver.solve import solve

        level = _position(level, after)
        if optimal == "none":
            from sokoban_agents.solver.fess.portfolio import solve_short

            return solve_short(level, **limits)
        return solve(level, optimal, **limits)  # type: ignore[arg-type]

    def rescue(self, level: Level, after: Moves, seconds: float) -> "Solution":
        """Any solution, and a short one if it can, from as many positions as `seconds` usually
        allow. It reads no clock, so it gives the same answer on any machine.
        """
        level = _position(level, after)
        return _solve_or_any(level, "pushes", seconds / 2, seconds / 2, _FEWEST_FESS_EXPANSIONS)

    def short_solution(self, level: Level, after: Moves, seconds: float) -> "Solution":
        """The fewest moves if they can be found, or else a shortened solution, with no clock."""
        level = _position(level, after)
        found = _solve_or_any(
            level, "moves", seconds * _SHARE_FOR_THE_FEWEST, seconds * _SHARE_FOR_ANY
        )
        if found.optimal or not found.solution:
            return found
        from sokoban_agents.solver.shortening import shortened
        from sokoban_agents.solver.solve import MAX_MEMORY

        return shortened(level, found, math.inf, MAX_MEMORY, seconds / 2)

    def measure(self, level: Level, seconds: float, spelt: bool = False) -> "Measure":
        """The fewest moves, with no clock either. Unless `spelt`, their letters may be left out."""
        from sokoban_agents.solver.solve import measure

        return measure(level, seconds, spelt)

    def generate(self, count: int, **options: Any) -> list[Level]:
        """Levels that can be solved in this game. `options` are those of the generator."""
        from sokoban_agents.generator.generate import generate_levels

        return generate_levels(count, **options, **self._for_the_generator())

    def endless(self, settings: Mapping[str, Any]) -> "Endless":
        """A source of such levels, one at a time."""
        from sokoban_agents.generator.generate import Endless

        return Endless(settings, **self._for_the_generator())

    def _for_the_generator(self) -> dict[str, Any]:
        return {}


class CustomGame(Game):
    """Any other game. Its player answers every question, so no rule is known here."""

    is_classic = is_symmetric = False

    def __init__(self, players: PlayerPool) -> None:
        super().__init__(players.env)
        self.players = players
        self.name = players.description.fingerprint
        self.planes = len(players.description.tiles)
        self.tiles = players.description.tiles[PLANES:]

    def backend(
        self,
        levels: Sequence[Level],
        settings: GameSettings,
        boards: int,
        *,
        batch: bool = True,
        pace: float = 0.0,
    ) -> Backend:
        if self.env == EDITOR and batch:  # it is playing already
            with self.players.borrow() as editor:
                return connect(editor, levels, settings, boards, pace=pace)
        if self.env == EDITOR:
            self.players.close()
        return super().backend(levels, settings, boards, batch=batch, pace=pace)

    def replays(self, levels: Sequence[Level], moves: Sequence[Moves]) -> list[Replay]:
        actions = [actions_of(one) for one in moves]
        with self.players.borrow() as player:
            playbacks = player.replay([level.board for level in levels], actions)
        found = []
        for taken, playback in zip(actions, playbacks, strict=True):
            trace = "".join(
                ACTION_LETTERS[action].upper() if outcome == PUSHED else ACTION_LETTERS[action]
                for action, outcome in zip(taken, playback.moves.tolist(), strict=False)
            )
            found.append(Replay(trace, list(playback.frames), playback.solved))
        return found

    def rewards(self, level: Level, moves: Moves, weights: Reward) -> list[float]:
        settings = GameSettings(reward=weights)
        with self.players.borrow() as player:
            return list(player.replay([level.board], [actions_of(moves)], settings)[0].rewards)

    def episodes(self, levels: Sequence[Level], actions: Sequence[bytes]) -> Iterator[Episode]:
        for first in range(0, len(levels), _REPLAYS_AT_ONCE):
            part = slice(first, first + _REPLAYS_AT_ONCE)
            for trace, grids, _ in self.replays(levels[part], actions[part]):
                came_back = len({grid.tobytes() for grid in grids}) < len(grids)
                yield Episode(trace, None, came_back)

    def is_deadlocked(self, level: Level, after: Moves = "") -> bool:
        return self._search(level, after, _FIRST_STATES).status == "unsolvable"

    def solve(
        self, level: Level, after: Moves = "", optimal: str = "moves", **limits: Any
    ) -> "Solution":
        if optimal not in ("moves", "none"):
            self.require_classic(
                f"The search for the fewest {optimal}", "Ask for the fewest moves."
            )
        return self._search_within(level, actions_of(after), **limits)

    def rescue(self, level: Level, after: Moves, seconds: float) -> "Solution":
        return self._search(level, after, math.ceil(min(seconds * _STATES_A_SECOND, MAX_STATES)))

    short_solution = rescue

    def measure(self, level: Level, seconds: float, spelt: bool = False) -> "Measure":
        from sokoban_agents.solver.solve import Measure

        found = self.rescue(level, "", seconds)
        return Measure(found.status, found.solution, found.moves, found.pushes, found.moves or 0)

    def _for_the_generator(self) -> dict[str, Any]:
        def solve(level: Level) -> "Solution":
            return self._search(level, "", _STATES_FOR_A_CANDIDATE)

        return {"solve": solve, "tiles": self.tiles}

    def _search_within(
        self,
        level: Level,
        after: Moves,
        max_seconds: float = 10.0,
        max_memory: int = MAX_STATES * _BYTES_A_STATE,
        max_expansions: int | None = None,
    ) -> "Solution":
        """Core has no clock. So try a small budget, and then one that the time left can pay for."""
        most = min(MAX_STATES, max_memory // _BYTES_A_STATE)
        most = max(1, most if max_expansions is None else min(most, max_expansions))
        states, seconds_left = min(most, _FIRST_STATES), max_seconds
        while True:
            found, seconds = self._timed_search(level, after, states)
            seconds_left -= seconds
            # Larger tables are slower, so the rate is trusted only for ten times as many states.
            more = min(most, 10 * states, states * seconds_left / seconds)
            if found.status != "gave-up" or more <= states or is_abandoned():
                return found
            states = math.ceil(more)

    def _search(self, level: Level, after: Moves, states: int) -> "Solution":
        return self._timed_search(level, after, states)[0]

    def _timed_search(self, level: Level, after: Moves, states: int) -> tuple["Solution", float]:
        from sokoban_agents.solver.solve import Solution

        with self.players.borrow() as player:
            start = time.perf_counter()
            (found,) = player.search([level.board], [actions_of(after)], states)
            seconds = time.perf_counter() - start
        if (letters := found.solution) is None:
            status: Any = "gave-up" if found.status == "undecided" else found.status
            return Solution(status, None, None, None, found.states), seconds
        pushes = sum(map(str.isupper, letters))
        return Solution("solved", letters, len(letters), pushes, found.states, True), seconds


_checkout_games: dict[str, CustomGame] = {}
"""By `env`. They are kept, since a start takes a moment, or in the editor a press of Play."""


def open_game(env: GameSource = None, *, prefer_mirror: bool = False) -> Game:
    """The game that an `--env` value plays. The built player is not started if it is classic.

    The default is the checkout's game: on the built player if one can be driven, and otherwise on
    the mirror. With `prefer_mirror`, the player is the default only for a custom game.
    """
    if isinstance(env, Game):
        return env
    if not isinstance(env, str | os.PathLike | None):
        raise SokobanError(f"env is python, editor or a player's path, not {env!r:.60}.")
    env = str(env or _default_env(prefer_mirror))
    if env == MIRROR:
        _warn_once_if_the_checkout_is_custom()
        return Game(MIRROR)
    if env == EDITOR:
        return _checkout_game(EDITOR) if has_custom_rules() else Game(EDITOR)
    if not _is_the_built_player(env):
        return _ask_player(env)
    if not is_from_present_core():
        _forget(env)
        require_present_core()
    return _checkout_game(env) if has_custom_rules() or built_host() == "unknown" else Game(env)


def _default_env(prefer_mirror: bool) -> str | Path:
    player = built_player() if find_spec("mlagents_envs") else None
    if not has_custom_rules():
        return MIRROR if prefer_mirror or not player else player
    if not player:
        require_mlagents("This checkout's custom game")
        raise SokobanError(
            "This checkout's rules are custom, and no player is built. Run `sokoban build`, or "
            "choose --env python for the classic game."
        )
    return player


@cache
def _warn_once_if_the_checkout_is_custom() -> None:
    if has_custom_rules():
        message = "The Python mirror plays the classic game, and not this checkout's custom one."
        logging.getLogger(__name__).warning(message)


def _is_the_built_player(env: str) -> bool:
    executable, built = find_executable(env), built_player()
    return built is not None and executable.resolve().is_relative_to(built.parent.resolve())


def _checkout_game(env: str) -> Game:
    if env in _checkout_games and _checkout_games[env].name == rules_fingerprint():
        return _checkout_games[env]
    _forget(env)
    game = _ask_player(env)
    if isinstance(game, CustomGame):
        _checkout_games[env] = game
    return game


def _forget(env: str) -> None:
    if game := _checkout_games.pop(env, None):
        game.players.close()


def _ask_player(env: str) -> Game:
    players = PlayerPool(env)
    if not players.description.classic:
        return CustomGame(players)
    players.close()
    return Game(env)


def _name_of(description: Description) -> str:
    return CLASSIC if description.classic else description.fingerprint


def _solve_or_any(
    level: Level, optimal: "Optimal", seconds: float, more: float, fewest: int = 1
) -> "Solution":
    """An optimal solution if `seconds` usually allow it, and otherwise any that `more` do.

    The second search is left out if it would get under `fewest` expansions.
    """
    from sokoban_agents.solver.solve import expansions_for, memory_for, solve

    found = solve(level, optimal, math.inf, memory_for(level, seconds))
    expansions = expansions_for(level, more)
    if found.status != "gave-up" or expansions < fewest:
        return found
    from sokoban_agents.solver.fess.portfolio import solve_any

    return solve_any(level, math.inf, max_expansions=expansions)


def _position(level: Level, after: Moves) -> Level:
    """In the classic game, the squares are the whole of a position."""
    actions = actions_of(after)
    return Level.from_grid(replay(level, actions)[-1], level.name) if actions else level
