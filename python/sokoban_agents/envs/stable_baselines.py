"""Our batched stepping as Stable-Baselines3's `VecEnv`. It needs that package installed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode, VectorEnv
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from sokoban_agents.arrays import Bools, Floats, Ints
from sokoban_agents.envs.observations import Planes, form_of
from sokoban_agents.envs.vector import SokobanVectorEnv
from sokoban_agents.errors import SokobanError

__all__ = ["SokobanVecEnv"]


class SokobanVecEnv(VecEnv):  # type: ignore[misc, unused-ignore]
    """`SokobanVecEnv(sa.make_vec(64, ...))` goes wherever a `DummyVecEnv` does.

    Its planes are `float32`, unless `make_vec` was given a `dtype`.
    """

    def __init__(self, boards: VectorEnv[Any, Any, Any]) -> None:
        if not isinstance(boards, SokobanVectorEnv):
            raise SokobanError("SokobanVecEnv takes what make_vec gives, with no wrapper.")
        if boards.metadata["autoreset_mode"] is not AutoresetMode.SAME_STEP:
            raise SokobanError("Stable-Baselines3 resets at once. Leave out autoreset_mode.")
        self._boards = boards
        self._actions: Ints | None = None
        # A model is saved with its spaces, and with plain ones it loads without this package.
        actions: Discrete[np.int64] = Discrete(int(boards.single_action_space.n))  # type: ignore[attr-defined]
        # SB3 stores observations in the space's type, which must hold what `VecNormalize` makes.
        self._as_floats = type(boards.form) is Planes and boards.dtype is None
        space = boards.single_observation_space
        if self._as_floats:
            space = form_of(boards.view, "planes", 1, None, dtype=np.float32).space
        super().__init__(boards.num_envs, space, actions)

    def reset(self) -> Any:
        """`set_options` may give each board a `level`, which it keeps until the next reset."""
        if unknown := {key for options in self._options for key in options} - {"level"}:
            raise SokobanError(f"set_options takes only level, not {unknown.pop()}.")
        pins = [options.get("level", -1) for options in self._options]
        seeds = self._seeds if any(seed is not None for seed in self._seeds) else None
        options = {"level": pins} if any(self._options) else None
        observations, info = self._boards.reset(seed=seeds, options=options)
        self.reset_infos = [{"level": level} for level in info["level"].tolist()]
        self._reset_seeds()
        self._reset_options()
        return self._cast(observations)

    def step_async(self, actions: Ints) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, Floats, Bools, list[dict[str, Any]]]:
        assert self._actions is not None, "step_async comes first"
        observations, rewards, terminated, truncated, info = self._boards.step(self._actions)
        dones = terminated | truncated
        infos: list[dict[str, Any]] = [
            {"level": level, "is_success": solved, "TimeLimit.truncated": cut}
            for level, solved, cut in zip(
                info["level"].tolist(), info["solved"].tolist(), truncated.tolist(), strict=True
            )
        ]
        for board, moves in enumerate(info.get("moves", ())):
            infos[board]["moves"] = moves
        for board in np.flatnonzero(dones):
            self.reset_infos[board] = {"level": infos[board]["level"]}
            infos[board] |= {
                "level": int(info["final_info"]["level"][board]),
                "terminal_observation": self._cast(info["final_obs"][board]),
            }
        return self._cast(observations), rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        self._boards.close()

    def get_images(self) -> Sequence[Any]:
        return self._boards.render() or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """The boards share their attributes, and the spaces are those of one board."""
        if attr_name in ("observation_space", "action_space"):
            return [getattr(self, attr_name) for _ in self._get_indices(indices)]
        return [getattr(self._boards, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._require_all(indices)
        setattr(self._boards, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """`action_masks` gives a row a board. Any other method is called once, for them all."""
        if method_name == "action_masks":
            return list(self._boards.action_masks()[list(self._get_indices(indices))])
        self._require_all(indices)
        return [getattr(self._boards, method_name)(*args, **kwargs)] * int(self.num_envs)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _cast(self, observations: Any) -> Any:
        return observations.astype(np.float32) if self._as_floats else observations

    def _require_all(self, indices: VecEnvIndices) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise SokobanError("The boards are one environment. Leave out `indices`.")
