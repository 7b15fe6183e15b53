"""gym-sokoban's `SokobanEnv`.

Subclasses assign the room's arrays themselves, at any time. So each step reads them afresh, in
plain Python, and no step reaches compiled code.
"""

import random
from contextlib import suppress
from types import ModuleType
from typing import Any

import gymnasium
import numpy as np

from sokoban_agents.arrays import Ints
from sokoban_agents.envs.backend import checked_seeds
from sokoban_agents.errors import SokobanError
from sokoban_agents.gym_sokoban.envs import room_utils
from sokoban_agents.gym_sokoban.envs.render_utils import (
    TILE,
    room_to_rgb,
    room_to_tiny_world_rgb,
)
from sokoban_agents.gym_sokoban.envs.room_utils import (
    BOX,
    CHANGE_COORDINATES,
    FLOOR,
    GOAL,
    PLACED_BOX,
    PLAYER,
    WALL,
    WAYS,
    Generators,
    NoRoomError,
    generate_room,
    kinds_of,
    one_player,
    sides_of,
)
from sokoban_agents.render.boards import USUAL

__all__ = [
    "ACTION_LOOKUP",
    "CHANGE_COORDINATES",
    "RENDERING_MODES",
    "SokobanEnv",
    "generate_room",
    "np",
    "room_to_rgb",
    "room_to_tiny_world_rgb",
]

ACTION_LOOKUP = dict(enumerate(["no operation", *room_utils.ACTION_LOOKUP.values()]))
RENDERING_MODES = ["rgb_array", "human", "tiny_rgb_array", "tiny_human", "raw"]

_OBSERVATION_MODES = ["rgb_array", "tiny_rgb_array", "raw"]
_RETRIES = 1000  # about as many as gym-sokoban makes before its recursion overflows


class SokobanEnv(gymnasium.Env[Any, Any]):
    """Action 0 waits, 1 to 4 walk or push up, down, left and right, and 5 to 8 only walk."""

    metadata = {  # noqa: RUF012
        "render.modes": RENDERING_MODES,
        "render_modes": RENDERING_MODES,
    }
    room_fixed: Ints
    room_state: Ints
    player_position: Ints
    _rng: Generators | None = None  # until `seed` is called, the global generators serve

    def __init__(
        self,
        dim_room: tuple[int, int] = (10, 10),
        max_steps: int = 120,
        num_boxes: int = 4,
        num_gen_steps: int | None = None,
        reset: bool = True,
    ) -> None:
        self.dim_room, self.max_steps, self.num_boxes = dim_room, max_steps, num_boxes
        usual_steps = int(1.7 * sum(sides_of(dim_room)))
        self.num_gen_steps = usual_steps if num_gen_steps is None else num_gen_steps
        self.penalty_for_step, self.penalty_box_off_target = -0.1, -1
        self.reward_box_on_target, self.reward_finished = 1, 10
        self.reward_last: float = 0
        self.boxes_on_target = self.num_env_steps = 0
        self.viewer = None
        self.use_spaces_of(gymnasium.spaces)
        if reset:
            self.reset()

    def use_spaces_of(self, spaces: ModuleType) -> None:
        rows, columns = self.dim_room
        self.action_space = spaces.Discrete(len(ACTION_LOOKUP))
        self.observation_space = spaces.Box(0, 255, (rows * TILE, columns * TILE, 3), np.uint8)

    def seed(self, seed: int | None = None) -> list[int]:
        """Fix the levels of the resets that follow, as seeding `random` and `np.random` would."""
        checked = checked_seeds(seed, 1)
        seed = checked[0] if isinstance(checked, list) else checked
        seed = random.SystemRandom().getrandbits(63) if seed is None else seed
        self._rng = Generators(random.Random(seed), np.random.RandomState(seed % 2**32))
        self.np_random = np.random.default_rng(seed)
        return [seed]

    def reset(  # type: ignore[override]
        self,
        second_player: bool = False,
        render_mode: str = "rgb_array",
        *,
        seed: int | None = None,
    ) -> Any:
        """Begin on a new level, and return its observation alone."""
        one_player(second_player)
        _check_mode(render_mode, RENDERING_MODES)
        if seed is not None:
            SokobanEnv.seed(self, seed)  # subclasses use that name for a number
        self._choose_room()
        self.player_position = np.argwhere(self.room_state == PLAYER)[0]
        self.num_env_steps = self.reward_last = 0
        self.boxes_on_target = self.num_boxes - self._open_goals()
        return self.render(render_mode)

    def _choose_room(self) -> None:
        settings: dict[str, Any] = {"num_steps": self.num_gen_steps, "num_boxes": self.num_boxes}
        settings |= {"rng": self._rng} if self._rng else {}
        for _ in range(_RETRIES):
            with suppress(NoRoomError):
                room = generate_room(dim=self.dim_room, **settings)
                self.room_fixed, self.room_state, self.box_mapping = room
                return
        raise NoRoomError(
            f"Found no level with {self.num_boxes} boxes in a room of {self.dim_room}. Ask for "
            "fewer boxes, a larger room or more num_gen_steps."
        )

    def step(  # type: ignore[override]
        self, action: int, observation_mode: str = "rgb_array"
    ) -> tuple[Any, float, bool, dict[str, Any]]:
        """Returns the observation, the reward, whether the episode is over, and what moved."""
        _check_mode(observation_mode, _OBSERVATION_MODES)
        action = _checked_action(action)
        self._check_room()
        self.num_env_steps += 1
        self.old_box_position: tuple[int, int] | None = None
        self.new_box_position: tuple[int, int] | None = None
        if 1 <= action <= len(WAYS):
            moved_player, moved_box = self._push(action)
        else:
            moved_player, moved_box = action > 0 and self._move(action), False
        self._calc_reward()
        info: dict[str, Any] = {
            "action.name": ACTION_LOOKUP[action],
            "action.moved_player": moved_player,
            "action.moved_box": moved_box,
        }
        if done := self._check_if_done():
            info["maxsteps_used"] = self._check_if_maxsteps()
            info["all_boxes_on_target"] = self._check_if_all_boxes_on_target()
        return self.render(mode=observation_mode), self.reward_last, done, info

    def _checked_arrays(self) -> tuple[Ints, Ints]:
        try:
            return self.room_state, self.room_fixed
        except AttributeError:
            raise SokobanError("There is no room yet. Call reset first.") from None

    def _check_room(self) -> None:
        rows, columns = kinds_of(*self._checked_arrays()).shape
        if not all(isinstance(one, np.ndarray) for one in (self.room_state, self.room_fixed)):
            raise SokobanError("room_state and room_fixed are NumPy arrays.")
        at = np.asarray(self.player_position)
        if not (
            at.shape == (2,)
            and at.dtype.kind in "iu"
            and 0 <= at[0] < rows
            and 0 <= at[1] < columns
        ):
            raise SokobanError(f"player_position is a row and column of the room, not {at!s:.60}.")

    def _ahead(self, action: int, distance: int) -> tuple[tuple[int, int], int]:
        """A square in the action's direction, and what it holds. Outside the room is wall."""
        down, right = CHANGE_COORDINATES[(action - 1) % len(WAYS)]
        row, column = map(int, self.player_position)
        row, column = row + distance * down, column + distance * right
        inside = 0 <= row < self.room_state.shape[0] and 0 <= column < self.room_state.shape[1]
        return (row, column), self.room_state[row, column] if inside else WALL

    # From here to `render`, the names are those that programs override or call.

    def _push(self, action: int) -> tuple[bool, bool]:
        (near, near_kind), (far, far_kind) = self._ahead(action, 1), self._ahead(action, 2)
        pushes = near_kind in (BOX, PLACED_BOX) and far_kind in (FLOOR, GOAL)
        if pushes:
            self.room_state[near] = FLOOR
            self.room_state[far] = PLACED_BOX if self.room_fixed[far] == GOAL else BOX
            self.old_box_position, self.new_box_position = near, far
        return self._move(action), pushes

    def _move(self, action: int) -> bool:
        (here, _), (there, kind) = self._ahead(action, 0), self._ahead(action, 1)
        if kind not in (FLOOR, GOAL):
            return False
        self.room_state[here], self.room_state[there] = self.room_fixed[here], PLAYER
        self.player_position = np.array(there)  # a new array: callers compare it with the old one
        return True

    def _calc_reward(self) -> None:
        before, open_goals = self.boxes_on_target, self._open_goals()
        self.boxes_on_target = self.num_boxes - open_goals
        self.reward_last = self.penalty_for_step
        if self.boxes_on_target != before:
            gained = self.boxes_on_target > before
            self.reward_last += self.reward_box_on_target if gained else self.penalty_box_off_target
        if self._check_if_all_boxes_on_target():
            self.reward_last += self.reward_finished

    def _check_if_done(self) -> bool:
        return self._check_if_all_boxes_on_target() or self._check_if_maxsteps()

    def _check_if_all_boxes_on_target(self) -> bool:
        return not self._open_goals()

    def _check_if_maxsteps(self) -> bool:
        return self.num_env_steps >= self.max_steps

    def render(self, mode: str = "human", close: Any = None, scale: int = 1) -> Any:
        """A picture; for `raw`, grids of the walls, goals, boxes and player; `human` prints."""
        _check_mode(mode, RENDERING_MODES)
        if mode.endswith("rgb_array"):
            return self.get_image(mode, scale)
        kinds = kinds_of(*self._checked_arrays())
        if mode == "raw":
            fixed, boxes = self.room_fixed, (kinds == BOX) | (kinds == PLACED_BOX)
            grids = (fixed == WALL, fixed == GOAL, boxes, kinds >= PLAYER)
            return tuple(grid.astype(np.int8) for grid in grids)
        print(*("".join(USUAL[kind] for kind in row) for row in kinds), "", sep="\n")
        return True  # gym-sokoban's answer while its window is open

    def get_image(self, mode: str, scale: int = 1) -> Any:
        """Only the tiny modes have a `scale`."""
        if mode.startswith("tiny_"):
            return room_to_tiny_world_rgb(*self._checked_arrays(), scale)
        return room_to_rgb(*self._checked_arrays())

    def set_maxsteps(self, num_steps: int) -> None:
        self.max_steps = num_steps

    def get_action_lookup(self) -> dict[int, str]:
        return ACTION_LOOKUP

    get_action_meanings = get_action_lookup

    def _open_goals(self) -> int:
        under = self.room_state[self.room_fixed == GOAL].tolist()
        return sum(kind not in (BOX, PLACED_BOX) for kind in under)


def _check_mode(mode: str, choices: list[str]) -> None:
    if mode not in choices:
        raise SokobanError(f"The mode is one of {', '.join(choices)}, not {mode!r:.60}.")


def _checked_action(action: Any) -> int:
    try:
        return list(ACTION_LOOKUP).index(action)  # NumPy's numbers and whole floats will do
    except ValueError:
        raise SokobanError(f"Actions are numbered 0 to 8, not {action!r:.60}.") from None
