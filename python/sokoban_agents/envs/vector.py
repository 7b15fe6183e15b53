"""Many boards as a Gymnasium `VectorEnv`, whichever backend plays them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete, MultiDiscrete
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, DTypeLike

from sokoban_agents.arrays import Bools, Floats, Ints
from sokoban_agents.config import validated
from sokoban_agents.envs.autoreset import Autoreset, GeneratedLevels, PlayerMirror, State
from sokoban_agents.envs.backend import Backend, Step, checked_pins, checked_seeds
from sokoban_agents.envs.game import MIRROR, GameSource, open_game
from sokoban_agents.envs.mirror import Mirror
from sokoban_agents.envs.observations import RENDER_MODES, Shapes, form_of, render_observation
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.episodes import DEADLOCKED, OUT_OF_STEPS, SOLVED
from sokoban_agents.game.settings import REWARD_TERMS, GameSettings
from sokoban_agents.levels import Level, read_levels
from sokoban_agents.levels.files import MAX_LEVELS
from sokoban_agents.levels.sources import LevelSource, each_in
from sokoban_agents.render.boards import Symbols

Maps: TypeAlias = LevelSource | Mapping[str, Any]
"""Levels in any form, or the generator's settings."""

Seeds = int | Sequence[int | None] | None
"""One for all the boards, or one for each, where None leaves a board's generator running."""

ENV_ID = "SokobanAgents/Sokoban-v0"
MAX_OBSERVATION_BYTES = 2**30
_FOR_MINARI = "minari_autoseed"  # an option of its wrapper, which passes it on
CHOOSE_BY_SEED = "These levels are generated, so choose one with reset's seed."

# NumPy takes longer to convert a plain int than to compare a few boards with it.
_SOLVED, _DEADLOCKED, _OUT_OF_STEPS = np.array([[SOLVED], [DEADLOCKED], [OUT_OF_STEPS]], np.uint8)


class Options(NamedTuple):
    """Those of a reset. None keeps the levels, keeps the pins, and resets every board."""

    levels: list[Level] | None
    pins: Ints | None
    boards: Bools | None


class Action(Discrete[np.int64]):
    """Samples under a boolean mask too. Gymnasium's own takes only int8."""

    def sample(self, mask: Any = None, probability: Any = None) -> np.int64:
        return super().sample(_as_int8(mask), probability)


class Actions(MultiDiscrete):
    """The same for many boards."""

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        return super().sample(None if mask is None else tuple(map(_as_int8, mask)), probability)


def _as_int8(mask: Any) -> Any:
    return mask.view(np.int8) if isinstance(mask, np.ndarray) and mask.dtype == bool else mask


class SokobanVectorEnv(VectorEnv[Any, Any, Any]):
    """Sokoban on `num_envs` boards. See docs/guides/gymnasium.md.

    Args:
        maps: Anything that `read_levels` takes, or a dict of the generator's settings.
        env: `python`, `editor` or a player's path. The default is the mirror, or the built player
            if the checkout's game is custom.
        observation: `planes`; `rgb`, with `tile` pixels a square; or `text`, in `symbols`.
        dtype: That of the planes, if not `uint8`.
        actions: `moves`, or `pushes`: `(row * width + column) * 4 + direction`.
        autoreset_mode: When a board that has ended begins again.
        batch: Whether a player is driven over the batch channel.
        pace: The editor's seconds for each move.
        settings: The game's.
    """

    metadata = {  # noqa: RUF012
        "autoreset_mode": AutoresetMode.SAME_STEP,
        "render_modes": RENDER_MODES,
        "render_fps": 6,
    }

    def __init__(
        self,
        num_envs: int = 1,
        maps: Maps = "5x5/train",
        env: GameSource = None,
        *,
        observation: str = "planes",
        tile: int = 1,
        symbols: Symbols | None = None,
        dtype: DTypeLike = None,
        actions: str = "moves",
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        render_mode: str | None = None,
        batch: bool = True,
        pace: float = 0.0,
        **settings: Any,
    ) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise SokobanError(f"render_mode is one of {RENDER_MODES}, not {render_mode!r}.")
        given = validated(GameSettings, _with_step_limit(settings), "Sokoban settings")
        mode, pushes = _checked_mode(autoreset_mode), plays_pushes(actions, given)
        self.game = game = open_game(env, prefer_mirror=True)
        if pushes:
            game.require_classic('actions="pushes"', "Use moves instead.")
        if mode is not AutoresetMode.SAME_STEP or isinstance(maps, Mapping):
            what = "Generating levels" if isinstance(maps, Mapping) else f"{mode.value} autoreset"
            game.require_classic(f"{what} in a batch", 'Give make_vec vectorization_mode="sync".')
        self._generated = GeneratedLevels(game, maps) if isinstance(maps, Mapping) else None
        self.levels = [self._generated.largest] if self._generated else read_levels(maps, game=game)
        self.view = self.game.view_for(given, self.levels)
        self.settings = given.model_copy(update=self.view.as_settings())
        self.form = form_of(self.view, observation, tile, symbols, game.tiles, dtype)
        self.dtype = dtype
        # Pushes are numbered by the view's width, so their text must show it.
        self._is_unpadded = observation == "text" and given.view == "board" and not pushes
        self._cuts_text = self._has_padding_to_cut()
        most = MAX_OBSERVATION_BYTES // max(self.form.size, self.view.inputs)
        if not (isinstance(num_envs, Integral) and 1 <= num_envs <= most):
            raise SokobanError(f"Use 1 to {most:,} boards at this size, not {num_envs!r}.")
        if not (isinstance(pace, Real) and 0 <= pace < math.inf):
            raise SokobanError(f"pace is the seconds for each move, not {pace!r}.")
        if pace and self.game.env == MIRROR:
            raise SokobanError('The mirror shows nothing. Leave out pace, or use env="editor".')

        self.num_envs = num_envs
        self.render_mode = render_mode
        self.metadata = self.metadata | {"autoreset_mode": mode}
        choices = 4 * self.view.height * self.view.width if pushes else self.view.actions
        self.single_observation_space = self.form.space
        self.single_action_space = Action(choices)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = Actions(np.full(num_envs, choices))
        if self._generated:
            self.levels = self._generated.levels = self.levels * num_envs

        self._on_mirror: bool = self.game.env == MIRROR
        self._resets_at_once: bool = mode is AutoresetMode.SAME_STEP
        self._in_step: bool = self._resets_at_once and not (pushes or self._generated)
        start = self.game.backend
        if not (self._in_step or self._on_mirror):
            start = partial(PlayerMirror, self.game)
        played = self.settings.model_copy(update={"stay": True}) if pushes else self.settings
        self.backend: Backend = start(self.levels, played, num_envs, batch=batch, pace=pace)
        self.autoreset: Autoreset | None = None
        if isinstance(self.backend, Mirror):
            self.autoreset = Autoreset(self.backend, mode, pushes, self._generated)
        self._last: Step | None = None

    def pin(self, levels: ArrayLike | None) -> None:
        """Choose the level of later episodes: one index, or one a board. None or -1 is random."""
        if (pins := self.read_options({"level": levels}).pins) is not None:
            self.backend.pin(pins)

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin new episodes. With a seed for each board, each draws its levels as it would alone.

        Option `level` pins as `pin` does, `levels` replaces the levels, and `reset_mask` chooses
        the boards to reset.
        """
        seed, checked = checked_seeds(seed, self.num_envs), self.read_options(options)
        step = self.begin(seed, checked)
        super().reset(seed=seed[0] if isinstance(seed, list) else seed)
        return self.observations(step), {"level": step.levels, "action_mask": step.masks}

    def begin(self, seed: int | list[int | None] | None, options: Options) -> Step:
        """The work of `reset`, once its arguments are checked."""
        levels, pins, boards = options
        if isinstance(seed, list):
            if self._last is None:  # so that no board is left with the same draws each time
                drawn = np.random.default_rng().integers(2**63, size=len(seed)).tolist()
                seed = [new if one is None else one for one, new in zip(seed, drawn, strict=True)]
            if boards is not None:
                seed = [one if chosen else None for one, chosen in zip(seed, boards, strict=True)]
            self.backend.seed_each(seed)
            seed = None
        elif seed is None and self._last is None:
            seed = int(self.np_random.integers(2**63))
        seed = None if seed is None else seed % 2**64
        if levels is not None:
            (self.autoreset or self.backend).load(levels)
            self.levels = levels
            self._cuts_text = self._has_padding_to_cut()
        if self.autoreset and not (self._in_step and boards is None):
            self._last = self.autoreset.reset(seed, pins, boards)
        else:
            assert pins is not None
            self.backend.pin(pins)
            self._last = self.backend.reset(seed)
        return self._last

    def read_options(self, options: dict[str, Any] | None) -> Options:
        """A reset's options. Nothing is changed until all of them have passed."""
        options = options or {}
        if not isinstance(options, Mapping):
            raise SokobanError('The options of reset are a dict, such as {"level": 3}.')
        if unknown := options.keys() - {"level", "levels", "reset_mask", _FOR_MINARI}:
            raise SokobanError(
                f"reset takes the options level, levels and reset_mask, not {unknown.pop()}."
            )
        boards = self._checked_mask(options) if "reset_mask" in options else None
        if self._generated:
            if "levels" in options or options.get("level") is not None:
                raise SokobanError(CHOOSE_BY_SEED)
            return Options(None, None, boards)
        levels = read_levels(options["levels"], game=self.game) if "levels" in options else None
        if levels:
            self.settings.view_for(levels)
        if boards is not None and "level" not in options:
            return Options(None, None, boards)
        pins = checked_pins(options.get("level"), self.num_envs, len(levels or self.levels))
        return Options(levels, pins, boards)

    def _checked_mask(self, options: Mapping[str, Any]) -> Bools | None:
        boards = _checked_reset_mask(options["reset_mask"], self.num_envs)
        if boards.all() and (self._last is None or not self.autoreset or "levels" in options):
            return None
        if "levels" in options:
            raise SokobanError("New levels need every board to be reset. Leave out reset_mask.")
        if not self.autoreset:
            self.game.require_classic("reset_mask", 'Give make_vec vectorization_mode="sync".')
            raise SokobanError('On a player, reset_mask needs autoreset_mode="Disabled".')
        self._present()
        return boards

    def step(self, actions: ArrayLike) -> tuple[Any, Floats, Bools, Bools, dict[str, Any]]:
        """Take one action on each board. By default, one that ends begins again at once."""
        if self._last is None:
            raise ResetNeeded("Call reset before step.")
        autoreset = None if self._in_step else self.autoreset
        # Taken first, since a generated level goes when its episode ends.
        shapes = self._shapes(self._last) if self._cuts_text else None
        self._last = step = (autoreset or self.backend).step(actions)
        solved, terminated, truncated = _flags_of(step)
        info: dict[str, Any] = {
            "level": step.levels,
            "action_mask": step.masks,
            "solved": solved,
            "is_success": solved,
        }
        if autoreset and autoreset.moves is not None:
            info["moves"] = autoreset.moves
        if len(step.summaries):
            info |= self._ended_episodes(step, shapes)
        return self.observations(step), step.rewards, terminated, truncated, info

    def observations(self, step: Step) -> Any:
        """What the agent is shown of a backend's step."""
        return self.form(step.observations, self._shapes(step) if self._cuts_text else None)

    def _has_padding_to_cut(self) -> bool:
        whole = self.view.height, self.view.width
        is_smaller = (level.shape != whole for level in self.levels)
        return self._is_unpadded and (self._generated is not None or any(is_smaller))

    def _shapes(self, step: Step) -> Shapes:
        return [self.levels[level].shape for level in step.levels.tolist()]

    def _ended_episodes(self, step: Step, shapes: Shapes) -> dict[str, Any]:
        """Gymnasium's layout: a row for every board, and under `_key` which rows hold a value."""
        ended, boards = step.endings != 0, step.summaries["board"]
        summaries = np.zeros(len(ended), step.summaries.dtype)
        summaries[boards] = step.summaries
        terms = dict(zip(REWARD_TERMS, summaries["terms"].T, strict=True))
        info = {"reward_terms": terms, "_reward_terms": ended}
        if not self._resets_at_once:
            return info
        final_info = {name: summaries[name] for name in ("level", "steps", "pushes", "blocked")}
        final_info["solved"] = final_info["is_success"] = step.endings == _SOLVED
        return info | {
            "final_obs": self.form.placed(step.final_observations, boards, len(ended), shapes),
            "_final_obs": ended,
            "final_info": final_info,
            "_final_info": ended,
        }

    def action_masks(self) -> Bools:
        """A row for each board: true where an action is allowed."""
        return self._present().masks.copy()

    def get_state(self) -> State:
        """Every board's episode and its random draws, for `set_state`. Only on the mirror."""
        self._present()
        return self.saved_states().state()

    def set_state(self, state: State) -> Any:
        """Go back to a state of this or a like environment, and return its observations."""
        states = self.saved_states()
        states.restore(state)
        if self._resets_at_once and states.ended.any():  # it was saved in another mode
            states.reset(None, None, states.ended.copy())
        self._last = step = states.observe()
        return self.observations(step)

    def saved_states(self) -> Autoreset:
        """What saves and restores the boards, if anything can."""
        if not (self._on_mirror and self.autoreset):
            self.game.require_classic("Saving a state", "Reset, and play the same actions again.")
            raise SokobanError('Only the mirror saves and restores states. Use env="python".')
        return self.autoreset

    def __getstate__(self) -> dict[str, Any]:
        if not self._on_mirror:
            raise SokobanError('Only the mirror can be copied or pickled. Use env="python".')
        return vars(self)

    def _present(self) -> Step:
        if self._last is None:
            raise ResetNeeded("No episode is under way. Call reset first.")
        return self._last

    def render(self) -> tuple[Any, ...] | None:
        """Each board, as `render_mode` asks."""
        if self.render_mode is None or self._last is None:
            return None
        mode, tiles = self.render_mode, self.game.tiles
        return tuple(render_observation(one, mode, tiles) for one in self._last.observations)

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "backend"):  # Gymnasium also closes an env whose arguments were refused
            self.backend.close()


def make_vec(
    num_envs: int = 1,
    maps: Maps = "5x5/train",
    env: GameSource = None,
    **settings: Any,
) -> VectorEnv[Any, Any, Any]:
    """`num_envs` boards that step in one call. The other arguments are those of `make`."""
    return gymnasium.make_vec(ENV_ID, num_envs, maps=reusable(maps), env=env, **settings)


def reusable(maps: Maps) -> Maps:
    """Gymnasium keeps its arguments to make more environments, and an iterator runs out."""
    if isinstance(maps, Mapping):
        return {key: list(one) if isinstance(one, Iterator) else one for key, one in maps.items()}
    return maps if isinstance(maps, str | Path) else list(islice(each_in(maps), MAX_LEVELS + 1))


def plays_pushes(actions: str, settings: GameSettings) -> bool:
    if actions not in ("moves", "pushes"):
        raise SokobanError(f"actions is moves or pushes, not {actions!r:.60}.")
    if actions == "pushes" and (settings.view != "board" or settings.stay):
        raise SokobanError("Pushes name squares of the whole board. Leave out `view` and `stay`.")
    return actions == "pushes"


def _with_step_limit(settings: dict[str, Any]) -> dict[str, Any]:
    """`settings`, with Gymnasium's `max_episode_steps` as the game's own limit. If both are
    given, the lower one ends an episode.
    """
    settings = dict(settings)
    if (limit := settings.pop("max_episode_steps", None)) not in (None, -1):
        own = settings.get("max_steps", limit)
        both_are_numbers = all(isinstance(one, int | np.integer) for one in (own, limit))
        settings["max_steps"] = min(own, limit) if both_are_numbers else own
    return settings


def _checked_mode(given: Any) -> AutoresetMode:
    for mode in AutoresetMode:
        if given is mode or str(given).lower().replace("-", "_") in (
            mode.name.lower(),
            mode.value.lower(),
        ):
            return mode
    raise SokobanError(f"autoreset_mode is SameStep, NextStep or Disabled, not {given!r:.60}.")


def _checked_reset_mask(given: Any, boards: int) -> Bools:
    mask = np.array(given if isinstance(given, np.ndarray | list | tuple) else None, object)
    if mask.shape != (boards,) or not all(isinstance(one, bool | np.bool_) for one in mask):
        raise SokobanError(f"reset_mask is {boards} of True or False: one for each board.")
    return mask.astype(np.bool_)


def _flags_of(step: Step) -> tuple[Bools, Bools, Bools]:
    """Which boards were solved, terminated and truncated."""
    if not len(step.summaries):  # on most steps, and quicker than comparing
        boards = len(step.endings)
        return np.zeros(boards, np.bool_), np.zeros(boards, np.bool_), np.zeros(boards, np.bool_)
    solved = step.endings == _SOLVED
    return solved, solved | (step.endings == _DEADLOCKED), step.endings == _OUT_OF_STEPS
