"""Stepping an environment with any policy, and checking the answers of a user's own."""

import random
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any, NamedTuple

import numpy as np

from sokoban_agents.arrays import Bools, Ints, Records
from sokoban_agents.envs.game import Game
from sokoban_agents.envs.vector import SokobanVectorEnv
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import ACTION_LETTERS, GameSettings
from sokoban_agents.imports import UsersCodeError, in_brief
from sokoban_agents.levels import Level
from sokoban_agents.models.policy import Policy
from sokoban_agents.text import counted

_NUMBER_OF_LETTER = bytes.maketrans(ACTION_LETTERS.encode(), bytes(range(len(ACTION_LETTERS))))


class Step(NamedTuple):
    """One action on every board."""

    actions: Ints
    terminated: Bools
    ended: Bools
    info: dict[str, Any]

    def moves(self, boards: int) -> Any:
        """What the first `boards` boards did, in a form that `moves_in` reads."""
        spelt = self.info.get("moves")
        return self.actions[:boards].astype(np.uint8) if spelt is None else spelt[:boards]


def moves_in(turns: Sequence[Any]) -> list[bytes]:
    """Each board's moves as action numbers, from `Step.moves` in turn. A push is several."""
    table = np.array(turns).T.copy()
    if table.dtype == np.uint8:
        return [row.tobytes() for row in table]
    return ["".join(row).lower().encode().translate(_NUMBER_OF_LETTER) for row in table]


class Driver:
    """Keeps a policy's memory in step with the boards, and says where it went wrong."""

    def __init__(self, policy: Policy, env: SokobanVectorEnv, seed: int, greedy: bool) -> None:
        self.policy, self.env = policy, env
        self._choose = policy.chooser(np.random.default_rng(seed), greedy)
        self._everyone = np.arange(env.num_envs)

    def begin(self, levels: Ints) -> None:
        """Start an episode on each board, which plays that level from then on."""
        self.observations, info = self.env.reset(seed=0, options={"level": levels})
        self._levels, self._masks = levels, info["action_mask"]
        self._started = np.ones(len(levels), bool)
        self._clock, self._began = 0, np.zeros(len(levels), int)
        self._asked: slice | Ints = slice(None)

    def ask_only(self, busy: Bools) -> None:
        """Spare the policy the other boards, unless it tells boards apart by their rows."""
        if not self.policy.remembers:
            boards = np.flatnonzero(busy)
            self._asked = slice(len(boards)) if busy[: len(boards)].all() else boards

    def step(self) -> Step:
        actions = np.zeros(self.env.num_envs, np.int64)
        outside = self.policy.is_outside
        actions[self._asked] = self._checked_answer() if outside else self._answer(self._asked)
        self.observations, _, terminated, truncated, info = self.env.step(actions)
        self._masks, self._started = info["action_mask"], terminated | truncated
        self._clock += 1
        if "final_info" in info:
            self._began[self._started] = self._clock
        return Step(actions, terminated, self._started, info)

    def _answer(self, boards: slice | Ints) -> Any:
        seen = self.observations
        if isinstance(seen, tuple):  # text
            shown: Any = tuple(seen[board] for board in self._everyone[boards])
        else:
            shown = seen[boards]
        return self._choose(shown, self._masks[boards], self._started[boards])

    def _checked_answer(self) -> Ints:
        boards, name = self._everyone[self._asked], self.policy.label
        try:
            answer = self._answer(self._asked)
        except (Exception, SystemExit) as error:
            where = self._where(self._culprits(boards, error))
            raise UsersCodeError(f"{name} failed {where}: {in_brief(error)}.") from error

        actions, last = _as_array(answer), self._masks.shape[1] - 1
        if (
            actions.shape not in (boards.shape, (*boards.shape, 1))
            or actions.dtype.kind not in "iu"
        ):
            what = f"{actions.dtype} shaped {actions.shape}"
            hint = " It is shown many boards at once." * isinstance(answer, int | np.integer)
            raise SokobanError(
                f"{name} should return a whole number for each of {counted(len(boards), 'board')}, "
                f"but returned {f'{answer!r:.60}' if actions.dtype == object else what} "
                f"{self._where(boards)}.{hint}"
            )
        actions = actions.ravel()
        if actions.min() < 0 or actions.max() > last:
            row = np.flatnonzero((actions < 0) | (actions > last))[:1]
            raise SokobanError(
                f"{name} chose {actions[row[0]]} {self._where(boards[row])}, but actions are "
                f"numbered 0 to {last}."
            )
        if self.env.settings.mask != "none":
            row = np.flatnonzero(~self._masks[boards, actions])[:1]
            if len(row):
                where = self._where(boards[row])
                raise SokobanError(f"{name} chose {actions[row[0]]} {where}, against its mask.")
        return actions

    def _culprits(self, boards: Ints, error: BaseException) -> Ints:
        """Halve the batch for as long as one half fails in the same way."""

        def fails(some: Ints) -> bool:
            try:
                self._answer(some)
            except (Exception, SystemExit) as again:
                return _origin(again) == _origin(error)
            return False

        while len(boards) > 1 and not self.policy.remembers:
            if (half := next(filter(fails, np.array_split(boards, 2)), None)) is None:
                break
            boards = half
        return boards

    def _where(self, boards: Ints) -> str:
        level = self.env.levels[self._levels[boards[0]]]
        others = len(np.unique(self._levels[boards])) - 1
        among = f" (in one batch with {counted(others, 'other level')})" if others else ""
        return f"at step {self._clock - self._began[boards[0]] + 1} of level {level.name!r}{among}"


@contextmanager
def driving(
    policy: Policy,
    game: Game,
    levels: Sequence[Level],
    settings: GameSettings,
    boards: int,
    *,
    seed: int,
    greedy: bool,
    **backend: Any,
) -> Iterator[Driver]:
    """Open `boards` boards in the form that `policy` plays. `backend` goes to the environment."""
    policy.check_terms(greedy, settings.mask)
    keywords = backend | settings.model_dump() | policy.form.model_dump(exclude_defaults=True)
    with closing(SokobanVectorEnv(boards, levels, game, **keywords)) as env, ExitStack() as seeded:
        if policy.is_outside:
            _seed_shared_generators(seed, seeded)
        yield Driver(policy, env, seed, greedy)


def _seed_shared_generators(seed: int, until: ExitStack) -> None:
    """Those that other people's code draws from. Each is put back as it was afterwards."""
    until.callback(random.setstate, random.getstate())
    until.callback(np.random.set_state, np.random.get_state())
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if sys.modules.get("torch"):
        from sokoban_agents.networks.devices import seeded_weights

        until.enter_context(seeded_weights(seed % 2**64))


def _as_array(answer: Any) -> Records:
    try:
        return np.asarray(answer.cpu() if hasattr(answer, "cpu") else answer)
    except (ValueError, TypeError, RuntimeError):  # ragged, or a tensor with a gradient
        return np.array(None)


def _origin(error: BaseException) -> tuple[type, Any, int]:
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    return type(error), frame.f_code, line
