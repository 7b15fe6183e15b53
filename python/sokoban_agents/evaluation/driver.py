"""Stepping an environment with any policy, and checking the answers of a user's own."""

import random
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from sokoban_agents.arrays import Bools, Ints, Records
from sokoban_agents.envs.game import Game
from sokoban_agents.envs.vector import SokobanVectorEnv
from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.record import Answer, Record, Turn
from sokoban_agents.evaluation.results import Options
from sokoban_agents.game.settings import ACTION_LETTERS, STAY, GameSettings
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
    """Steps an environment with a policy, and keeps the policy's memory in step with the boards."""

    def __init__(self, policy: Policy, env: SokobanVectorEnv, seed: int, greedy: bool) -> None:
        self.policy, self.env = policy, env
        self._choose = policy.chooser(np.random.default_rng(seed), greedy)
        self._everyone = np.arange(env.num_envs)

    def begin(self, levels: Ints, first_episodes: Ints | int = 0, stride: int = 1) -> None:
        """Start an episode on each board, which plays that level from then on.

        Boards may share a level. Each numbers its episodes from `first_episodes`, by `stride`.
        """
        self.observations, info = self.env.reset(seed=0, options={"level": levels})
        self._levels, self._masks = levels, info["action_mask"]
        self._started = np.ones(len(levels), bool)
        self._episodes, self._stride = np.zeros(len(levels), int) + first_episodes, stride
        self._clock, self._began = 0, np.zeros(len(levels), int)
        self._asked: slice | Ints = slice(None)

    def ask_only(self, busy: Bools) -> None:
        """Spare the policy the other boards, unless it tells boards apart by their rows."""
        if not self.policy.needs_every_row:
            boards = np.flatnonzero(busy)
            self._asked = slice(len(boards)) if busy[: len(boards)].all() else boards

    def step(self) -> Step:
        actions = self._actions()
        self.observations, _, terminated, truncated, info = self.env.step(actions)
        self._masks, self._started = info["action_mask"], terminated | truncated
        self._clock += 1
        if "final_info" in info:
            self._end_episodes()
        return Step(actions, terminated, self._started, info)

    def _actions(self) -> Ints:
        actions = np.zeros(self.env.num_envs, np.int64)
        actions[self._asked] = self._call(self._asked)
        return actions

    def _call(self, boards: slice | Ints) -> Any:
        seen = self.observations
        if isinstance(seen, tuple):  # text
            shown: Any = tuple(seen[board] for board in self._everyone[boards])
        else:
            shown = seen[boards]
        ids = {"env_ids": self._everyone[boards].copy()} if self.policy.wants_env_ids else {}
        return self._choose(shown, self._masks[boards], self._started[boards], **ids)

    def _end_episodes(self) -> None:
        self._began[self._started] = self._clock
        self._episodes[self._started] += self._stride


class OutsideDriver(Driver):
    """For a user's own policy, which may be slow, fail, answer wrongly or give several moves."""

    def __init__(
        self,
        policy: Policy,
        env: SokobanVectorEnv,
        seed: int,
        greedy: bool,
        workers: int | None,
        record: Record | None,
    ) -> None:
        super().__init__(policy, env, seed, greedy)
        self._workers, self._record = workers, record
        self._queued: dict[int, list[int]] = {}
        """For each board, the moves of its last answer that are still to be played."""

    def begin(self, levels: Ints, first_episodes: Ints | int = 0, stride: int = 1) -> None:
        super().begin(levels, first_episodes, stride)
        self._queued.clear()

    def _end_episodes(self) -> None:
        for board in self._everyone[self._asked][self._started[self._asked]].tolist():
            self._queued.pop(board, None)
            if self._record:
                self._record.end_episode(*self._turn(board)[:2])
        super()._end_episodes()

    def _actions(self) -> Ints:
        """The next move of an earlier answer, or of a recorded one, or else of a new one."""
        actions = np.zeros(self.env.num_envs, np.int64)
        boards = self._everyone[self._asked]
        self._queued = {
            board: moves for board, moves in self._queued.items() if self._may_play(board, moves)
        }
        if self._record:
            self._recall(self._record, self._with_no_moves(boards))
        if len(waiting := self._with_no_moves(boards)):
            self._announce_starts(waiting)
            if self._workers or self._record:
                self._ask_each(waiting)
            else:
                actions[waiting] = self._ask(waiting)
        for board, moves in self._queued.items():
            actions[board] = moves.pop(0)
        return actions

    def _may_play(self, board: int, moves: list[int]) -> bool:
        """A masked move voids the rest of its answer."""
        return bool(moves) and (self.env.settings.mask == "none" or self._masks[board, moves[0]])

    def _with_no_moves(self, boards: Ints) -> Ints:
        return boards[~np.isin(boards, list(self._queued))] if self._queued else boards

    def _recall(self, record: Record, boards: Ints) -> None:
        for board in boards.tolist():
            if (answer := record.answer(self._turn(board))) is not None:
                self._queued[board] = self._moves_in(answer, board)

    def _announce_starts(self, boards: Ints) -> None:
        started = np.zeros(self.env.num_envs, bool)
        started[boards] = self._started[boards]
        try:
            self.policy.reset(started)
        except (Exception, SystemExit) as error:
            raise self._failure(boards, error) from error

    def _ask(self, boards: Ints) -> Ints | int:
        """One call for all of `boards`. Plain actions are returned, and strings are queued."""
        answers = self._answers(boards)
        if isinstance(answers, np.ndarray):
            self._check_actions(answers, boards)
            return answers
        for board, answer in zip(boards.tolist(), answers, strict=True):
            self._queued[board] = moves = self._moves_in(answer, board)
            if len(moves) > 1 and self.policy.needs_every_row and self.env.num_envs > 1:
                raise SokobanError(
                    f"{self.policy.label} has memory and gave several moves, so it cannot be shown "
                    "every board at every step. Give it a parameter `env_ids`, or use --workers 1."
                )
        return 0

    def _ask_each(self, boards: Ints) -> None:
        """A call for each board, so that each answer can be kept as soon as it comes.

        After a failure or Ctrl-C no call begins, and those under way are waited for.
        """
        stop = threading.Event()

        def ask(board: int) -> None:
            if stop.is_set():
                return
            try:
                (answer,) = self._answers(np.array([board]))
                answer = str(answer) if isinstance(answer, str) else int(answer)
                self._queued[board] = self._moves_in(answer, board)
                if self._record:
                    self._record.keep(self._turn(board), answer)
            except BaseException:
                stop.set()
                raise

        if (self._workers or 1) == 1:  # in the caller's thread, which some libraries need
            for board in boards.tolist():
                ask(board)
            return
        with ThreadPoolExecutor(self._workers) as pool:
            try:
                list(pool.map(ask, boards.tolist()))
            finally:
                stop.set()

    def _answers(self, boards: Ints) -> Ints | list[Answer]:
        """What the policy says: an array if it is all actions, and otherwise a list."""
        try:
            answer = self._call(boards)
        except (Exception, SystemExit) as error:
            raise self._failure(self._culprits(boards, error), error) from error
        actions = _as_array(answer)
        if actions.shape in (boards.shape, (*boards.shape, 1)):
            if actions.dtype.kind in "iu":
                return actions.ravel()
            mixed = np.array(answer, object).ravel().tolist() if actions.dtype.kind in "UO" else []
            if mixed and all(isinstance(one, str | Integral) for one in mixed):
                return list(mixed)
        what = f"{actions.dtype} shaped {actions.shape}"
        is_bare = isinstance(answer, str | Integral)
        raise SokobanError(
            f"{self.policy.label} should return a whole number for each of "
            f"{counted(len(boards), 'board')}, or moves such as 'drr', but returned "
            f"{f'{answer!r:.60}' if actions.dtype.kind in 'UO' else what} {self._where(boards)}."
            + " It is shown many boards at once, or a list of one, so return a list."
            * is_bare
        )

    def _moves_in(self, answer: Any, board: int) -> list[int]:
        """One board's answer as actions, if the first of them may be played."""
        boards, name = np.array([board]), self.policy.label
        if isinstance(answer, Integral):
            moves = [int(answer)]
        elif self.policy.form.actions == "pushes":
            raise SokobanError(
                f"{name} chooses pushes, but gave {answer!r:.60} {self._where(boards)}."
            )
        else:
            letters = ACTION_LETTERS[: self._masks.shape[1]]
            said = "".join(str(answer).lower().split()) or ACTION_LETTERS[STAY]
            if not set(said) <= set(letters):
                raise SokobanError(
                    f"{name} gave {answer!r:.60} {self._where(boards)}, but moves are the letters "
                    "u, d, l and r. With --stay, `-` or an empty answer passes a step."
                )
            moves = [letters.index(letter) for letter in said]
        self._check_actions(np.array(moves[:1]), boards)
        return moves

    def _check_actions(self, actions: Ints, boards: Ints) -> None:
        name, last = self.policy.label, self._masks.shape[1] - 1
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

    def _culprits(self, boards: Ints, error: BaseException) -> Ints:
        """Halve the batch for as long as one half fails in the same way.

        A policy that reads text is likely to pay for each call, and is not asked again.
        """

        def fails(some: Ints) -> bool:
            try:
                self._call(some)
            except (Exception, SystemExit) as again:
                return _origin(again) == _origin(error)
            return False

        may_repeat = not self.policy.remembers and self.policy.form.observation != "text"
        while len(boards) > 1 and may_repeat:
            if (half := next(filter(fails, np.array_split(boards, 2)), None)) is None:
                break
            boards = half
        return boards

    def _failure(self, boards: Ints, error: BaseException) -> UsersCodeError:
        message = f"{self.policy.label} failed {self._where(boards)}: {in_brief(error)}."
        if self._record:
            message += f" The same call carries on from the answers in {self._record.path}."
        elif self.policy.form.observation == "text":
            message += " With `evaluate --record FILE`, its answers would be kept."
        return UsersCodeError(message)

    def _turn(self, board: int) -> Turn:
        step = self._clock - self._began[board]
        return Turn(int(self._levels[board]), int(self._episodes[board]), int(step))

    def _where(self, boards: Ints) -> str:
        turn = self._turn(boards[0])
        others = len(np.unique(self._levels[boards])) - 1
        among = f" (in one batch with {counted(others, 'other level')})" if others else ""
        return f"at step {turn.step + 1} of level {self.env.levels[turn.level].name!r}{among}"


def check_calls(policy: Policy, options: Options) -> None:
    """Refuse `workers` or a `record` that a policy cannot be played with."""
    if (options.workers or options.record) and not policy.is_callable:
        raise SokobanError(
            f"--workers and --record are for a function or an object with `predict`, and "
            f"{policy.label} is neither. Leave them out."
        )
    if (options.workers or 1) > 1 and policy.needs_every_row:
        raise SokobanError(
            f"{policy.label} remembers each board by its row, so its calls cannot overlap. Make it "
            "a function with a parameter `env_ids`, which says which boards it is shown, or use "
            "--workers 1."
        )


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
    workers: int | None = None,
    record: Record | None = None,
    **backend: Any,
) -> Iterator[Driver]:
    """Open `boards` boards in the form that `policy` plays. `backend` goes to the environment."""
    policy.check_terms(greedy, settings.mask)
    keywords = backend | settings.model_dump() | policy.form.model_dump(exclude_defaults=True)
    with closing(SokobanVectorEnv(boards, levels, game, **keywords)) as env, ExitStack() as seeded:
        if policy.is_outside:
            _seed_shared_generators(seed, seeded)
            yield OutsideDriver(policy, env, seed, greedy, workers, record)
        else:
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
