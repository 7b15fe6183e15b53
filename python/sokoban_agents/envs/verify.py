"""Checking that a player and the mirror play alike, on random levels and under random settings."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field

import numpy as np

from sokoban_agents.arrays import Bytes, Ints
from sokoban_agents.envs.backend import Backend, Step
from sokoban_agents.envs.mirror import Mirror
from sokoban_agents.envs.observations import grid_of
from sokoban_agents.envs.player import connect
from sokoban_agents.envs.player.records import most_boards
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.episodes import RUNNING
from sokoban_agents.game.settings import MASKS, REWARD_TERMS, GameSettings
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL, Level, pack
from sokoban_agents.levels.grids import board_of
from sokoban_agents.unity.players import EDITOR


def random_levels(rng: np.random.Generator, count: int = 150) -> list[Level]:
    """Playable but not always solvable: some start deadlocked or solved, or have spare goals."""
    levels: list[Level] = []
    while len(levels) < count:
        level = Level.from_grid(_scattered(rng), f"Random {len(levels) + 1}")
        with suppress(SokobanError):
            pack([level])
            levels.append(level)
    return levels


def random_settings(rng: np.random.Generator, number: int, levels: Sequence[Level]) -> GameSettings:
    """Games 0 to 5 show each view with each mask, and each switch both on and off."""
    settings = GameSettings.model_validate(
        {
            "view": "window" if number % 2 else "board",
            "size": int(rng.choice([3, 5, 7, 9])) if number % 2 else None,
            "mask": MASKS[(2 + number) % 3],
            "stay": number % 4 < 2,
            "symmetry": number % 6 in (0, 3),
            "end_on_deadlock": number % 6 in (0, 1, 4),
            "scale_deadlock": number % 6 < 3,
            "max_steps": int(rng.integers(5, 60)),
            "reward": {term: rng.normal() for term in REWARD_TERMS},
        }
    )
    # Symmetry comes on after the size is fixed, so that some levels are too long to be turned.
    shape = settings.view_for(levels).as_settings()
    return settings.model_copy(update=shape | {"symmetry": number % 6 != 2})


def _scattered(rng: np.random.Generator) -> Bytes:
    height, width = rng.integers(1, 7), rng.integers(3, 9)
    squares = (rng.random(height * width) < 0.12).astype(np.uint8) * WALL
    boxes = rng.integers(1, 2 + min(6, len(squares) // 4))
    places = rng.permutation(len(squares))
    # Boxes and goals are laid along one list of squares. Where they overlap, a box starts placed.
    first_goal, goals = 1 + rng.integers(boxes + 1), boxes + rng.choice([0, 0, 2, 12])
    squares[places[: first_goal + goals]] = 0
    squares[places[1 : 1 + boxes]] |= BOX
    squares[places[first_goal : first_goal + goals]] |= GOAL
    squares[places[0]] |= PLAYER | GOAL * (rng.random() < 0.2)
    return np.pad(squares.reshape(height, width), 1, constant_values=WALL)


Move = tuple[Step, Ints]
"""The step before, and the actions that were then taken."""

_ACTIONS = ("up", "down", "left", "right", "stay")
_ENDINGS = ("running", "solved", "deadlocked", "out of steps")


def describe_difference(mirror: Step, player: Step, move: Move | None) -> str | None:
    """The first board on which two steps differ, or None if they are equal."""
    if all(map(np.array_equal, mirror, player)):
        return None
    for board in range(len(mirror.endings)):
        ours, theirs = dict(_facts(mirror, board)), dict(_facts(player, board))
        lines = [
            f"{fact}: {ours[fact]} in the mirror, {theirs[fact]} in the player"
            for fact in ours
            if fact in theirs and ours[fact] != theirs[fact]
        ]
        left, right, when = _result(mirror, board), _result(player, board), ""
        if not lines and np.array_equal(left, right):
            left, right = mirror.observations[board], player.observations[board]
            when = ", next episode"
            if np.array_equal(left, right):
                continue
        pictures = {f"mirror{when}": left, f"player{when}": right}
        cause = f"the action {_ACTIONS[move[1][board]]}" if move else "a reset"
        before = {"before": move[0].observations[board]} if move else {}
        drawing = _side_by_side(before | pictures)
        return "\n".join(
            [f"Board {board} differs after {cause}:", "", drawing, "", *lines]
        ).rstrip()
    return "The player reports ended episodes in another order than the boards'."


def _facts(step: Step, board: int) -> Iterator[tuple[str, object]]:
    yield "reward", float(step.rewards[board])
    yield "episode", _ENDINGS[step.endings[board]]
    yield "level", int(step.levels[board])
    yield "allowed", "/".join(_ACTIONS[action] for action in np.flatnonzero(step.masks[board]))
    for summary in step.summaries[step.summaries["board"] == board]:
        for name in summary.dtype.names:
            if name != "terms":
                yield f"ended episode's {name}", int(summary[name])
        for term, total in zip(REWARD_TERMS, summary["terms"], strict=True):
            yield f"ended episode's {term} reward", float(total)


def _result(step: Step, board: int) -> Bytes:
    """The board just after its action, even if another episode has since begun."""
    finals = step.final_observations[step.summaries["board"] == board]
    planes: Bytes = finals[0] if len(finals) else step.observations[board]
    return planes


def _side_by_side(pictures: dict[str, Bytes]) -> str:
    columns = [
        [title, *board_of(grid_of(planes)).replace("\0", "?").split("\n")]
        for title, planes in pictures.items()
    ]
    width = 4 + max(len(row) for column in columns for row in column)
    rows = zip(*columns, strict=True)
    return "\n".join("".join(cell.ljust(width) for cell in row).rstrip() for row in rows)


_GAMES_A_CHANNEL = 6  # every pairing of view and mask
_STOCK_SHARE = 0.1  # of the steps, since that channel is so much slower
_MOST_STOCK_STEPS = 500_000
_STEPS_A_BOARD = 240
_MOST_STEPS_A_GAME = 20_000_000  # so that a long run meets many levels and settings


@dataclass
class Verdict:
    """What was played, and the first difference if there was one."""

    steps: Counter[str] = field(default_factory=Counter)
    """By channel: `batch` or `stock`."""
    endings: Counter[int] = field(default_factory=Counter)
    """Episodes, by their code in `game.episodes`."""
    games: int = 0
    difference: str | None = None
    was_direct: bool = False
    """Whether the batches went by the direct link, and not by gRPC."""


def verify(
    env: str,
    steps: int,
    seed: int,
    levels: Sequence[Level] | None = None,
    progress: Callable[[int], None] = lambda played: None,
) -> Verdict:
    """Compare at least `steps` steps, under random settings and on `levels` or random ones."""
    rng = np.random.default_rng(seed)
    verdict = Verdict()
    games = max(_GAMES_A_CHANNEL, steps // _MOST_STEPS_A_GAME)
    games = 1 if env == EDITOR else games  # in the editor, each takes a press of Play
    on_stock = min(steps * _STOCK_SHARE, _MOST_STOCK_STEPS)
    for number in range(games):
        for channel, share in (("batch", steps - on_stock), ("stock", on_stock)):
            played = list(levels or random_levels(rng))
            settings = random_settings(rng, number, played)
            comparison = _Comparison(
                played, settings, channel, int(np.ceil(share / games)), verdict
            )
            batch = channel == "batch"
            with closing(connect(env, played, settings, comparison.boards, batch=batch)) as player:
                comparison.run(player, rng, progress)
                verdict.was_direct |= player.link.is_direct
            if verdict.difference:
                return verdict
    return verdict


class _Comparison:
    """One choice of levels, settings and channel."""

    def __init__(
        self,
        levels: list[Level],
        settings: GameSettings,
        channel: str,
        steps: int,
        verdict: Verdict,
    ) -> None:
        self.levels, self.settings, self.channel, self.verdict = levels, settings, channel, verdict
        self.view = settings.view_for(levels)
        most = min(1024, most_boards(self.view, batch=channel == "batch"))
        self.boards = min(most, max(1, steps // _STEPS_A_BOARD))
        self.rounds = -(-steps // self.boards)

    def run(
        self, player: Backend, rng: np.random.Generator, progress: Callable[[int], None]
    ) -> None:
        sides = (Mirror(self.levels, self.settings, self.boards), player)
        self.verdict.games += 1
        before = None
        for number in range(self.rounds):
            if before is None or number in (self.rounds // 3, 2 * self.rounds // 3):
                before, theirs = self._restart(sides, rng, number)
                if self._differ(before, theirs):
                    return
            actions = rng.integers(self.view.actions, size=self.boards)
            ours, theirs = (side.step(actions) for side in sides)
            if self._differ(ours, theirs, (before, actions)):
                return
            before = ours
            self.verdict.steps[self.channel] += self.boards
            self.verdict.endings.update(ours.endings[ours.endings != RUNNING].tolist())
            progress(self.boards)

    def _restart(
        self, sides: Sequence[Backend], rng: np.random.Generator, number: int
    ) -> list[Step]:
        """First with a seed; later without, after pinning some boards or changing the levels."""
        seed = int(rng.integers(2**64, dtype=np.uint64)) if number == 0 else None
        pins = rng.integers(-len(self.levels), len(self.levels), self.boards).clip(min=-1)
        for side in sides:
            if number > self.rounds // 2:
                side.load(self.levels[::-1])
            elif number > 0:
                side.pin(pins)
        return [side.reset(seed) for side in sides]

    def _differ(self, ours: Step, theirs: Step, move: Move | None = None) -> bool:
        if self.channel == "stock":
            ours = ours._replace(rewards=ours.rewards.astype(np.float32).astype(np.float64))
        if found := describe_difference(ours, theirs, move):
            settings = self.settings.model_dump_json()
            self.verdict.difference = f"{found}\n\nChannel: {self.channel}\nSettings: {settings}"
        return found is not None
