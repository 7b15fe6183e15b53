"""Saying the same thing to `mlagents-learn` as to our own trainer."""

from collections.abc import Mapping
from typing import Any

from sokoban_agents.config import overridden, validated
from sokoban_agents.game.settings import MASKS, REWARD_TERMS, GameSettings
from sokoban_agents.training.config import TrainConfig
from sokoban_agents.unity.players import values_in, words_in

_FIXED_AT_START = ("view", "size", "stay")
_SWITCHES = ("symmetry", "end_on_deadlock", "scale_deadlock")


def is_ppo(values: Mapping[str, Any]) -> bool:
    """Whether these are the values of an `mlagents-learn` config."""
    return "behaviors" in values


def changed_for_ppo(values: dict[str, Any], changes: Mapping[str, Any], source: str) -> Any:
    """`values` after `changes`, with `game` and `training.steps` put in ML-Agents' terms.

    Our trainer's other keys mean nothing to PPO, so one study can set them for the rest.
    """
    theirs = {key: value for key, value in changes.items() if key not in TrainConfig.model_fields}
    values = overridden(values, theirs)
    game = validated(GameSettings, changes.get("game") or {}, source, "game.")
    given = game.model_dump(exclude_unset=True)
    parameters = {f"reward_{term}": weight for term, weight in given.pop("reward", {}).items()}
    arguments = words_in(values)
    for key, value in given.items():
        if key in _FIXED_AT_START:
            text = "x".join(map(str, value)) if isinstance(value, tuple) else str(value).lower()
            arguments += [f"--{key}", text]
        else:
            parameters[key] = MASKS.index(value) if key == "mask" else int(value)
    ours: dict[str, Any] = {"env_settings.env_args": arguments}
    if parameters:
        ours["environment_parameters"] = parameters
    training = changes.get("training")
    if isinstance(training, dict) and training.get("steps"):
        ours["behaviors.Sokoban.max_steps"] = training["steps"]
    return overridden(values, ours)


def ppo_maps(values: Mapping[str, Any]) -> list[str]:
    """The level files that the config gives its player."""
    return values_in(values).get("maps", [])


def ppo_game(values: Mapping[str, Any], source: str) -> GameSettings:
    """The game that the config plays; of a curriculum, its last lesson."""
    weights = [f"reward_{term}" for term in REWARD_TERMS]
    given: dict[str, Any] = {
        key: found[-1]
        for key, found in values_in(values).items()
        if key in (*_FIXED_AT_START, *_SWITCHES, "max_steps", "mask", *weights)
    }
    parameters = values.get("environment_parameters") or {}
    for key in (*_SWITCHES, "max_steps", "mask", *weights):
        if isinstance(value := _constant(parameters.get(key)), int | float):
            given[key] = value >= 0.5 if key in _SWITCHES else value
    if given.get("mask") in range(len(MASKS)):
        given["mask"] = MASKS[int(given["mask"])]
    reward = {key.removeprefix("reward_"): given.pop(key) for key in weights if key in given}
    return validated(GameSettings, given | {"reward": reward}, source)


def _constant(parameter: Any) -> Any:
    """A parameter's last value. `mlagents-learn` records even a number as a curriculum."""
    if isinstance(parameter, dict) and parameter.get("curriculum"):
        parameter = parameter["curriculum"][-1].get("value")
    if isinstance(parameter, dict):
        return (parameter.get("sampler_parameters") or {}).get("value")
    return parameter
