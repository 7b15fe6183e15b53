"""`SokobanAgents/Boxoban-v0`: the game as the DRC papers play it (Guez et al., 2019)."""

from collections.abc import Mapping
from typing import Any

from sokoban_agents.envs.game import MIRROR
from sokoban_agents.envs.single import SokobanEnv, limit_given_to_make
from sokoban_agents.envs.vector import Maps, SokobanVectorEnv
from sokoban_agents.errors import SokobanError

WHERE_TO_GET_THEM = (
    "The Boxoban levels are DeepMind's, and do not come with this package. Get them with "
    "`git clone https://github.com/google-deepmind/boxoban-levels`"
)

_REWARD = {
    **{"step": -0.1, "blocked": -0.1, "push": 0.0},
    **{"box_on_goal": 1.0, "box_off_goal": -1.0, "solved": 10.0},
}


class BoxobanEnv(SokobanEnv):
    """`SokobanEnv` with other defaults: 10x10 RGB, gym-sokoban's rewards and 120 steps."""

    def __init__(self, maps: Maps | None = None, **settings: Any) -> None:
        settings.setdefault("max_episode_steps", limit_given_to_make(type(self)))
        super().__init__(**_with_protocol(maps, settings))


class BoxobanVectorEnv(SokobanVectorEnv):
    """The same on many boards."""

    def __init__(self, num_envs: int = 1, maps: Maps | None = None, **settings: Any) -> None:
        super().__init__(num_envs, **_with_protocol(maps, settings))


def _with_protocol(maps: Maps | None, given: dict[str, Any]) -> dict[str, Any]:
    if maps is None:
        raise SokobanError(f'{WHERE_TO_GET_THEM}, and give maps="boxoban-levels/unfiltered/train".')
    settings: dict[str, Any] = {
        "maps": maps,
        "env": MIRROR,
        "observation": "rgb",
        "reward": _REWARD,
    }
    if given.get("view") != "window":
        settings["size"] = 10
    if given.get("max_episode_steps") in (None, -1):
        settings["max_steps"] = 120
    if isinstance(reward := given.get("reward"), Mapping):
        every_step = {"blocked": reward["step"]} if "step" in reward else {}
        given = given | {"reward": _REWARD | every_step | dict(reward)}
    return settings | given
