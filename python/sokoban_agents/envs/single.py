"""One board as a Gymnasium `Env`."""

import inspect
import operator
from collections.abc import Mapping
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium import Env
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete, Space

from sokoban_agents.arrays import Bools
from sokoban_agents.envs.autoreset import GeneratedLevels, State
from sokoban_agents.envs.backend import Step, checked_seeds
from sokoban_agents.envs.game import GameSource, open_game
from sokoban_agents.envs.mirror import WAIT, Mirror, SingleBoard
from sokoban_agents.envs.observations import RENDER_MODES, Planes, render_observation
from sokoban_agents.envs.vector import CHOOSE_BY_SEED, ENV_ID, Maps, SokobanVectorEnv, reusable
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.episodes import OUT_OF_STEPS, RUNNING, SOLVED
from sokoban_agents.game.settings import REWARD_TERMS
from sokoban_agents.levels import Level

_NO_TERMS = dict.fromkeys(REWARD_TERMS, 0.0)


class SokobanEnv(Env[Any, int]):
    """Sokoban on one board. It takes `SokobanVectorEnv`'s arguments."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 6}  # noqa: RUF012

    def __init__(
        self,
        maps: Maps = "5x5/train",
        env: GameSource = None,
        *,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        if "autoreset_mode" in settings:
            raise SokobanError(
                "One board never resets itself. autoreset_mode is for make_vec, and goes in "
                "vector_kwargs if you choose a vectorization_mode."
            )
        settings.setdefault("max_episode_steps", limit_given_to_make(type(self)))
        self.game = open_game(env, prefer_mirror=True)
        self._generated = None
        if isinstance(maps, Mapping) and not self.game.is_classic:
            # A player cannot generate its next level, so each reset sends it one.
            self._generated = GeneratedLevels(self.game, maps)
            maps = self._generated.largest
        boards = SokobanVectorEnv(1, maps, self.game, render_mode=render_mode, **settings)
        self._boards, self.levels, self.render_mode = boards, boards.levels, render_mode
        # Straight to the move: a batch's bookkeeping costs more than one board's move does.
        self._step = boards.autoreset.advance if boards.autoreset else boards.backend.step
        self._pushes = boards.autoreset.pushes if boards.autoreset else None
        self._show = None if type(boards.form) is Planes else boards.observations
        self._choices = int(cast(Discrete[np.int64], boards.single_action_space).n)
        self.observation_space = boards.single_observation_space
        self.action_space = cast(Space[int], Discrete(self._choices))
        self._actions = dict(enumerate(np.arange(self._choices, dtype=np.int64).reshape(-1, 1)))
        self._mirror = (
            boards.backend if type(boards.backend) is Mirror and not self._pushes else None
        )
        self._single: SingleBoard | None = None
        self._last: Step | None = None
        self._playing = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin an episode, on `options["level"]` or else on a random level."""
        checked, chosen = checked_seeds(seed, 1), self._boards.read_options(options)
        if options and "reset_mask" in options:
            raise SokobanError("reset_mask is for make_vec.")
        if self._generated and options and (chosen.levels or options.get("level") is not None):
            raise SokobanError(CHOOSE_BY_SEED)
        seed = checked[0] if isinstance(checked, list) else checked
        super().reset(seed=seed)
        if seed is None:
            seed = int(self.np_random.integers(2**63))
        if self._generated:
            level = Level.from_grid(self._generated.grid_for(seed), "generated", self.game.tiles)
            chosen = chosen._replace(levels=[level])
        self._last = step = self._boards.begin(seed, chosen)
        self.levels, self._playing = self._boards.levels, True
        info = {"level": step.levels.item(), "action_mask": step.masks[0].view(np.int8)}
        # Recorders such as Minari's need the same keys every time.
        info |= {"solved": False, "is_success": False, "reward_terms": _NO_TERMS.copy()}
        if self._pushes:
            info["moves"] = ""
        return self._boards.observations(step)[0], info

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Take one action."""
        if not self._playing:
            raise ResetNeeded("No episode is under way. Call reset first.")
        try:
            actions = self._actions[action := operator.index(action)]
        except (KeyError, TypeError):
            last = self._choices - 1
            raise SokobanError(f"Actions are numbered 0 to {last}, not {action!r}.") from None

        if self._mirror:
            if not self._single or self._single.batch is not self._mirror.batch:
                self._single = SingleBoard(self._mirror)
            self._last = step = self._single.move(action)
            seen, mask = self._single.planes, self._single.mask
        else:
            self._last = step = self._step(actions)
            seen, mask = step.observations[0], step.masks[0].view(np.int8)
        _, _, levels, rewards, endings, summaries, finals = step
        ending = endings.item()
        info: dict[str, Any] = {
            "level": levels.item(),
            "action_mask": mask.copy(),  # int8 is the type that Discrete.sample takes
            "solved": False,
            "is_success": False,
            "reward_terms": _NO_TERMS.copy(),
        }
        if self._pushes:
            info["moves"] = self._pushes.spelled()[0]
        if ending == RUNNING:
            observation = self._show(step)[0] if self._show else seen.copy()
            return observation, rewards.item(), False, False, info

        finals = finals.copy()
        self._last = step._replace(observations=finals, levels=summaries["level"].copy())
        self._playing = False
        info |= {
            "level": int(summaries["level"][0]),
            "action_mask": self.action_masks().view(np.int8),
            "solved": ending == SOLVED,
            "is_success": ending == SOLVED,
            "reward_terms": dict(zip(REWARD_TERMS, summaries["terms"][0].tolist(), strict=True)),
        }
        observation = self._boards.observations(self._last)[0]
        return observation, rewards.item(), ending != OUT_OF_STEPS, ending == OUT_OF_STEPS, info

    def action_masks(self) -> Bools:
        """True where an action is allowed, as `info["action_mask"]` last said."""
        mask: Bools = self._present().masks[0]
        return mask.copy() if self._playing else np.ones_like(mask)

    def get_state(self) -> State:
        """The episode as it stands, for `set_state`. Only on the mirror."""
        self._present()
        states = self._boards.saved_states()
        states.ended[0] = not self._playing
        return states.state()

    def set_state(self, state: State) -> Any:
        """Go back to a state of this or a like environment, and return its observation."""
        states = self._boards.saved_states()
        states.restore(state)
        single = (
            self._single if self._single and self._single.batch is states.mirror.batch else None
        )
        self._last = step = single.move(WAIT) if single else states.observe()
        self._playing = not states.ended[0]
        return self._show(step)[0] if self._show else step.observations[0].copy()

    def __getstate__(self) -> dict[str, Any]:
        # A copy of its views would no longer follow the board.
        return vars(self) | {"_single": None}

    def _present(self) -> Step:
        if self._last is None:
            raise ResetNeeded("No episode is under way. Call reset first.")
        return self._last

    def render(self) -> Any:
        """The board, as `render_mode` asks."""
        if self.render_mode is None or self._last is None:
            return None
        return render_observation(self._last.observations[0], self.render_mode, self.game.tiles)

    def close(self) -> None:
        self._boards.close()


def make(maps: Maps = "5x5/train", env: GameSource = None, **settings: Any) -> Env[Any, int]:
    """One board as a Gymnasium environment.

    Args:
        maps: A path, a bundled name, board text, a `Level`, or any iterable of those. Or a dict
            such as `{"size": 10, "boxes": 4}`, for a newly generated level in every episode.
        env: `python` for the mirror, `editor`, or a player's path. The default is the mirror, or
            the built player if the checkout's game is custom.
        settings: `observation="rgb"` or `"text"`, `actions="pushes"`, the game's own, such as
            `max_steps=50`, and those of `gymnasium.make`. See docs/guides/gymnasium.md.
    """
    return gymnasium.make(ENV_ID, maps=reusable(maps), env=env, **settings)


def limit_given_to_make(kind: type) -> int | None:
    """The `max_episode_steps` with which `gymnasium.make` is now making a `kind`, if it is.

    It keeps that for a wrapper, which can shorten an episode but not lengthen it, and it tells the
    environment nothing.
    """
    frame = inspect.currentframe()
    while frame and frame.f_code is not gymnasium.make.__code__:
        frame = frame.f_back
    if frame is None or frame.f_locals.get("env_creator") is not kind:
        return None
    limit: int | None = frame.f_locals["max_episode_steps"]
    return limit or frame.f_locals["env_spec"].max_episode_steps
