"""An `mlagents-learn` config: our keys put in its terms, and checks of what it asks of the game."""

import difflib
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from sokoban_agents.config import by_dotted_key, overridden, validated
from sokoban_agents.envs.game import CLASSIC, Game
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import CHECKOUT
from sokoban_agents.game.settings import MASKS, GameSettings, View
from sokoban_agents.levels import Level
from sokoban_agents.runs import MODEL_STEM, mlagents
from sokoban_agents.unity.players import has_custom_rules, rules_fingerprint

_MOST_STEPS, _MOST_WEIGHT, _MOST_VARIANTS = 2**24, 10**6, 64
_FLAGS = {
    "run_id": "Leave it out, and give --run-id.",
    "results_dir": "Leave it out, and give --results-dir.",
    "resume": "Leave it out, and give --resume.",
    "load_model": "Leave it out, and give --resume.",
    "force": "Leave it out, and give --force.",
    "inference": "Leave it out. `sokoban evaluate` and `watch` play a model.",
}
_COUNTS = (
    *("time_horizon", "summary_freq", "checkpoint_interval", "network_settings.hidden_units"),
    *(f"hyperparameters.{key}" for key in ("batch_size", "buffer_size", "num_epoch")),
)
_DEVIATIONS = 4
"""A Gaussian has no ends, so it counts as reaching this far from its mean."""


def translated(config: Mapping[str, Any], ours: Mapping[str, Any], source: str) -> dict[str, Any]:
    """`config`, with our `game`, `training.steps` and `initialize_from` in ML-Agents' terms."""
    game = validated(GameSettings, ours.get("game") or {}, source, "game.")
    given = game.model_dump(exclude_unset=True)
    parameters = {f"reward_{term}": weight for term, weight in given.pop("reward", {}).items()}
    arguments = mlagents.words_in(config)
    for key, value in given.items():
        if key not in mlagents.VIEW_ARGUMENTS:
            parameters[key] = MASKS.index(value) if key == "mask" else int(value)
        elif value is not None:
            arguments += [f"--{key}", mlagents.word_for(value)]
        else:  # the player chooses the size
            arguments = mlagents.words_in({"env_settings": {"env_args": arguments}}, without=key)
    changes: dict[str, Any] = {"env_settings.env_args": arguments}
    if parameters:
        changes["environment_parameters"] = parameters
    training = ours.get("training")
    if isinstance(training, dict) and training.get("steps") is not None:
        changes[f"behaviors.{MODEL_STEM}.max_steps"] = training["steps"]
    if start := ours.get("initialize_from"):
        changes[f"behaviors.{MODEL_STEM}.init_path"] = str(_checkpoint_of(Path(start)))
        changes["checkpoint_settings.initialize_from"] = None
    return overridden(config, changes)


def _checkpoint_of(start: Path) -> Path:
    """The weights behind a run's folder or one of its models. The trainer cannot read ONNX."""
    run = start.parent if start.name == f"{MODEL_STEM}.onnx" else start
    for path in (run / mlagents.CHECKPOINT_FILE, start.with_suffix(".pt")):
        if path.is_file():
            return path.absolute()
    raise SokobanError(
        f"PPO cannot start from {start}. Give a run of ML-Agents', or one of its .pt checkpoints."
    )


def view_of(config: Mapping[str, Any], game: Game, levels: Sequence[Level]) -> View:
    """What a player shows of `levels`. Its arguments alone decide that, as it starts."""
    arguments = {"env_settings": config.get("env_settings")}
    return game.view_for(mlagents.game_in(arguments, "env_settings.env_args"), levels)


def game_in_editor() -> str | None:
    """The editor plays the checkout's game. Asking it would take another press of Play."""
    if CHECKOUT is None:
        return None
    return rules_fingerprint() if has_custom_rules() else CLASSIC


def check_same_game(then: str | None, now: str | None, run: Path) -> None:
    """Refuse to resume under other rules. A run that does not name its game played the classic."""
    if now not in (None, then or CLASSIC):
        raise SokobanError(
            f"{run} trained in the game {then or CLASSIC}, but this is {now}. Resume it "
            "with the rules that it began with, or start a new run from it with initialize_from."
        )


def is_recorded(config: Mapping[str, Any]) -> bool:
    """Whether a trainer wrote it, with every key, to record a run."""
    return "debug" in config and "train_model" in (config.get("checkpoint_settings") or {})


def check_nothing_is_passed_over(
    config: Mapping[str, Any], changes: Mapping[str, Any], in_editor: bool
) -> None:
    """Refuse keys that ML-Agents' parser takes, but that would have no effect."""
    chosen = changes if is_recorded(config) else config
    for key, value in (chosen.get("checkpoint_settings") or {}).items():
        if value and key in _FLAGS:
            raise SokobanError(f"checkpoint_settings.{key} is for mlagents-learn. {_FLAGS[key]}")
    names = list(config.get("behaviors") or ())
    has_ours = MODEL_STEM in names or config.get("default_settings") is not None
    for name in names:
        if name != MODEL_STEM and not (in_editor and has_ours):  # a scene may have other agents
            raise SokobanError(
                f"behaviors.{name} would have no effect: the game's one behavior is {MODEL_STEM}. "
                "Rename it, or leave it out."
            )
    own = by_dotted_key((config.get("behaviors") or {}).get(MODEL_STEM) or {})
    for key in by_dotted_key(changes.get("default_settings") or {}).keys() & own.keys():
        raise SokobanError(f"Set behaviors.{MODEL_STEM}.{key}, which overrides its default.")
    for name, parameter in (config.get("environment_parameters") or {}).items():
        lessons = parameter.get("curriculum") if isinstance(parameter, dict) else None
        if lessons and lessons[-1].get("completion_criteria") and not is_recorded(config):
            raise SokobanError(
                f"environment_parameters.{name}: the last lesson never ends, so leave out its "
                "completion_criteria."
            )


def check_behavior(config: Mapping[str, Any]) -> None:
    """Refuse settings with which ML-Agents would crash, or learn nothing and not say so."""
    values = by_dotted_key(mlagents.behavior_in(config))
    for key, value in values.items():
        name = f"behaviors.{MODEL_STEM}.{key}"
        if key in _COUNTS and value < 1:
            raise SokobanError(f"{name} is a whole number from 1, not {value}.")
        if key.endswith((".gamma", ".lambd")) and not 0 <= value <= 1:
            raise SokobanError(f"{name} is a number from 0 to 1, not {value}.")
    batch, buffer = (values.get(f"hyperparameters.{key}_size", 0) for key in ("batch", "buffer"))
    if batch > buffer:
        raise SokobanError(
            f"A buffer_size of {buffer:,} holds no batch of {batch:,}. Make it the larger."
        )


def check_parameters(config: Mapping[str, Any]) -> None:
    """Refuse an environment parameter, lesson or sampler that the game could not honour."""
    parameters = config.get("environment_parameters") or {}
    if not isinstance(parameters, dict):
        raise SokobanError("environment_parameters should hold lines of `key: value`.")
    tiers = len(mlagents.values_in(config).get("maps", [mlagents.PLAYERS_OWN_MAPS]))
    whole = {
        "max_steps": (1, _MOST_STEPS),
        "mask": (0, len(MASKS) - 1),
        "tier": (0, tiers - 1 if mlagents.on_a_player(config) else _MOST_STEPS),
    }
    limits = whole | dict.fromkeys(mlagents.SWITCHES, (0, 1))
    limits |= dict.fromkeys(mlagents.WEIGHTS, (-_MOST_WEIGHT, _MOST_WEIGHT))
    for name, parameter in parameters.items():
        key = f"environment_parameters.{name}"
        ranges = list(_ranges_of(parameter, key, _DEVIATIONS))
        if name not in limits:  # the player judges it, since the user's C# may have added it
            for meant in difflib.get_close_matches(str(name).lower(), limits, n=1, cutoff=0.8):
                raise SokobanError(f"Unknown key '{key}'. Did you mean '{meant}'?")
            continue
        (least, most), is_whole = limits[name], name not in mlagents.WEIGHTS
        for low, high in ranges:
            if low == high:
                fits = least <= low <= most and (low == int(low) or not is_whole)
            else:  # a draw is rounded down, so one from 0 to 3 gives 0, 1 or 2
                fits = least <= low < high <= most + (name in whole)
            if not fits:
                given = f"{low:g}" if low == high else f"draws from {low:g} to {high:g}"
                why = " Each --maps argument is one tier." if name == "tier" else ""
                kind = "a whole number" if is_whole else "a number"
                raise SokobanError(f"{key} is {kind} from {least:,} to {most:,}, not {given}.{why}")


def variants_of(config: Mapping[str, Any], source: str) -> list[tuple[str, GameSettings]]:
    """The rewards that it may play under, from each lesson, a sampler's ends or a Gaussian's mean.

    Each has a label that names the parameters which vary.
    """
    choices = {}
    for name, parameter in (config.get("environment_parameters") or {}).items():
        ends = {end for ends in _ranges_of(parameter, name, deviations=0) for end in ends}
        if name in ("mask", "max_steps"):  # as the player rounds a draw
            most = len(MASKS) - 1 if name == "mask" else _MOST_STEPS
            ends = {min(int(end), most) for end in ends}
        if name not in ("tier", "symmetry"):
            choices[name] = sorted(ends)
    if math.prod(map(len, choices.values())) > _MOST_VARIANTS:
        raise SokobanError(
            f"{source}: its parameters combine in over {_MOST_VARIANTS} ways. Fix some with --set."
        )
    variants = []
    for combination in itertools.product(*choices.values()):
        chosen = dict(zip(choices, combination, strict=True))
        varying = [f"{name} {value:g}" for name, value in chosen.items() if len(choices[name]) > 1]
        game = mlagents.game_in({**config, "environment_parameters": chosen}, source)
        variants.append((", ".join(varying), game))
    return variants


def _ranges_of(parameter: Any, key: str, deviations: int) -> Iterator[tuple[float, float]]:
    """The least and the greatest value of a number, a sampler, or each lesson of a curriculum."""

    def number(value: Any) -> float:
        if isinstance(value, int | float) and abs(value) < math.inf:
            return value
        hint = " Write it without quotes." if re.fullmatch(r"[-+.\deE]+", str(value)) else ""
        if value in MASKS:
            hint = f" Write {MASKS.index(value)} for that mask."
        raise SokobanError(f"{key} takes numbers, not {value!r:.60}.{hint}")

    match parameter:
        case {"curriculum": [_, *_] as lessons} if all(isinstance(one, dict) for one in lessons):
            for lesson in lessons:
                _check_criteria(lesson.get("completion_criteria"), key)
                yield from _ranges_of(lesson.get("value"), key, deviations)
        case {"sampler_type": "constant", "sampler_parameters": {**sampler}}:
            yield number(sampler.get("value", 0)), number(sampler.get("value", 0))
        case {"sampler_type": "uniform", "sampler_parameters": {**sampler}}:
            yield number(sampler.get("min_value", 0)), number(sampler.get("max_value", 1))
        case {"sampler_type": "gaussian", "sampler_parameters": {**sampler}}:
            mean, deviation = number(sampler.get("mean", 1)), abs(number(sampler.get("st_dev", 1)))
            yield mean - deviations * deviation, mean + deviations * deviation
        case {
            "sampler_type": "multirangeuniform",
            "sampler_parameters": {"intervals": [_, *_] as intervals},
        } if all(isinstance(one, list | tuple) and len(one) == 2 for one in intervals):
            yield from ((number(low), number(high)) for low, high in intervals)
        case dict() | list():
            raise SokobanError(f"{key} is not a number, a sampler or a curriculum of lessons.")
        case _:
            yield number(parameter), number(parameter)


def _check_criteria(criteria: Any, key: str) -> None:
    if isinstance(criteria, dict) and criteria.get("behavior", MODEL_STEM) != MODEL_STEM:
        raise SokobanError(
            f"{key}: a lesson waits for the behavior {criteria['behavior']!r}, so it would never "
            f"end. Ours is called {MODEL_STEM}."
        )
