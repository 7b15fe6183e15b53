"""Every game that a config has an agent play, for `sokoban rewards check`."""

import itertools
import math
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from sokoban_agents.agents.ppo.config import check_parameters
from sokoban_agents.agents.ppo.keys import changed_for_ppo, is_ppo, ppo_game
from sokoban_agents.config import overridden, read_yaml
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import find_config
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.studies.config import load_study
from sokoban_agents.studies.given import given_model
from sokoban_agents.studies.plan import found_beside, label_of, layers_of
from sokoban_agents.training.config import resolve_config

MAX_COMBINATIONS = 64

_NOT_ABOUT_REWARD = ("tier", "symmetry")

Variant = tuple[str, GameSettings]


def variants_in(path: Path, changes: Mapping[str, Any]) -> list[Variant]:
    """The named games of an agent's config, a PPO config or a study, after `changes`."""
    if "agents" not in read_yaml(path):
        return list(_games(path.stem, path, overridden({}, changes)))
    study, last = load_study(path, changes)
    variants: list[Variant] = []
    for (agent, setting), layer in layers_of(study, last, ()).items():
        name, config = label_of(agent, setting), layer.config or agent
        try:
            if not given_model(config, study.agents[agent], partial(found_beside, path)):
                found = find_config(found_beside(path, config, may_be_folder=False))
                variants += _games(name, found, layer.changes)
        except SokobanError as error:
            raise SokobanError(f"{path}, {name!r}: {error}") from None
    return variants


def _games(name: str, path: Path, changes: Mapping[str, Any]) -> Iterator[Variant]:
    values = read_yaml(path)
    if not is_ppo(values):
        values = overridden(values, changes) | {"maps": None}  # the check is given its own
        yield name, resolve_config(values, str(path)).game
        return
    try:
        values = changed_for_ppo(values, changes, str(path))
        parameters = values.get("environment_parameters") or {}
        choices = {
            key: sorted(set(_values_taken(parameter)))
            for key, parameter in parameters.items()
            if key not in _NOT_ABOUT_REWARD
        }
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        raise SokobanError(
            f"{path}: env_settings or environment_parameters is not in mlagents-learn's form. "
            "A parameter is a number, a sampler or a curriculum."
        ) from None
    check_parameters(parameters)
    if math.prod(map(len, choices.values())) > MAX_COMBINATIONS:
        raise SokobanError(
            f"{path}: its parameters combine in over {MAX_COMBINATIONS} ways. Fix some with --set."
        )
    for combination in itertools.product(*choices.values()):
        chosen = dict(zip(choices, combination, strict=True))
        varying = [f"{key} {value:g}" for key, value in chosen.items() if len(choices[key]) > 1]
        game = ppo_game(values | {"environment_parameters": chosen}, str(path))
        yield ", ".join([name, *varying]), game


def _values_taken(parameter: Any) -> list[float]:
    """A number, each lesson's value, the ends of a sampler's ranges, or a Gaussian's mean."""
    if not isinstance(parameter, dict):
        return [float(parameter)]
    if "curriculum" in parameter:
        first, *later = parameter["curriculum"]
        return [value for lesson in (first, *later) for value in _values_taken(lesson["value"])]
    sampler = parameter["sampler_parameters"]
    if "intervals" in sampler:
        return [float(end) for interval in sampler["intervals"] for end in interval]
    if "min_value" in sampler or "max_value" in sampler:
        return [float(sampler.get("min_value", 0)), float(sampler.get("max_value", 1))]
    return [float(sampler.get("value", sampler.get("mean", 0)))]
