"""Reading what `mlagents-learn` is given and what it writes. `Run` is the way in for most code."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from sokoban_agents.config import overridden, validated
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import MASKS, REWARD_TERMS, GameSettings
from sokoban_agents.levels import read_levels
from sokoban_agents.runs import MODEL_STEM
from sokoban_agents.unity.players import EDITOR

LOGS = "run_logs"
PLAYERS_OWN_MAPS = "5x5/train"
WITH_DEMONSTRATIONS = "+demo"

VIEW_ARGUMENTS = ("view", "size", "stay")
"""The game's settings that are fixed when a player starts. The others may be parameters too."""
SWITCHES = ("symmetry", "end_on_deadlock", "scale_deadlock")
WEIGHTS = tuple(f"reward_{term}" for term in REWARD_TERMS)

_DEFAULT_MAX_STEPS = 500_000
_IS_NO_VALUE = re.compile(r"-(?![\d.])")  # a dash starts an argument, unless it is a minus sign


def is_config(values: Mapping[str, Any]) -> bool:
    """Whether these are the values of an `mlagents-learn` config."""
    return "behaviors" in values or "default_settings" in values


class Argument(NamedTuple):
    name: str
    """Such as `max_steps` for `--max-steps`; empty for one of Unity's own."""
    value: str
    """`true` for a switch that stands alone."""
    words: list[str]


def arguments_in(config: Mapping[str, Any]) -> list[Argument]:
    """The config's `env_settings.env_args`, in order, as PlayerOptions.cs reads them."""
    settings = config.get("env_settings") or {}
    given = settings.get("env_args") or [] if isinstance(settings, dict) else None
    if not isinstance(given, list):
        raise SokobanError('env_settings.env_args should be a list, such as [--boards, "128"].')
    words, arguments = [str(word) for word in given], []
    while words:
        flag, equals, value = words[0].partition("=")
        name = flag[2:].replace("-", "_") if flag.startswith("--") else ""
        count = 2 if name and not equals and words[1:] and not _IS_NO_VALUE.match(words[1]) else 1
        value = value if equals else words[1] if count == 2 else "true"
        arguments.append(Argument(name, value, words[:count]))
        words = words[count:]
    return arguments


def values_in(config: Mapping[str, Any]) -> dict[str, list[str]]:
    """Every value of each argument. A player takes the last, but all of `maps`."""
    values: dict[str, list[str]] = {}
    for name, value, _ in arguments_in(config):
        if name:
            values.setdefault(name, []).append(value)
    return values


def words_in(config: Mapping[str, Any], without: str | None = None) -> list[str]:
    """The arguments as they are typed, less those of one name."""
    return [word for one in arguments_in(config) if one.name != without for word in one.words]


def on_a_player(config: Mapping[str, Any]) -> bool:
    """If not, it trains in the editor, whose levels and view are the scene's."""
    settings = config.get("env_settings")
    return isinstance(settings, dict) and bool(settings.get("env_path") or settings.get("env_args"))


def behavior_in(config: Mapping[str, Any]) -> dict[str, Any]:
    """The trainer's settings for the Sokoban behaviour, laid over `default_settings`."""
    behaviors = config.get("behaviors")
    own = behaviors.get(MODEL_STEM) if isinstance(behaviors, dict) else None
    merged: dict[str, Any] = {}
    for section in (config.get("default_settings"), own):
        merged = overridden(merged, section) if isinstance(section, dict) else merged
    return merged


def demos_in(config: Mapping[str, Any]) -> list[str]:
    """The demonstrations that behavioural cloning and GAIL read."""

    def found_in(section: Any) -> list[str]:
        if not isinstance(section, dict):
            return []
        own = [str(section["demo_path"])] if section.get("demo_path") else []
        return own + [path for inner in section.values() for path in found_in(inner)]

    return list(dict.fromkeys(found_in(behavior_in(config))))


def agent_in(config: Mapping[str, Any]) -> str:
    """The name of what the config trains, which says if it has demonstrations."""
    trainer = behavior_in(config).get("trainer_type") or "ppo"
    return f"{trainer}{WITH_DEMONSTRATIONS if demos_in(config) else ''}"


def maps_in(config: Mapping[str, Any], run: Path) -> list[str]:
    """Its tiers. The copies that a run keeps are found though the run has moved."""
    tiers = values_in(config).get("maps", [])
    copies = [run / LOGS / maps.replace("\\", "/").rpartition("/")[2] for maps in tiers]
    return [str(copy) if copy.is_file() else maps for maps, copy in zip(tiers, copies, strict=True)]


def game_in(config: Mapping[str, Any], source: str) -> GameSettings:
    """The game that the config plays; of a curriculum, its last lesson."""
    changeable = (*SWITCHES, "max_steps", "mask", *WEIGHTS)
    given: dict[str, Any] = {
        key: found[-1].lower()
        for key, found in values_in(config).items()
        if key in (*VIEW_ARGUMENTS, *changeable)
    }
    parameters = config.get("environment_parameters") or {}
    for key in changeable:
        if isinstance(value := _last_constant(parameters.get(key)), int | float):
            given[key] = value >= 0.5 if key in SWITCHES else value
    if given.get("mask") in range(len(MASKS)):
        given["mask"] = MASKS[int(given["mask"])]
    reward = {key.removeprefix("reward_"): given.pop(key) for key in WEIGHTS if key in given}
    return validated(GameSettings, given | {"reward": reward}, source)


def _last_constant(parameter: Any) -> Any:
    """`mlagents-learn` records even a plain number as a curriculum of one lesson."""
    if isinstance(parameter, dict) and parameter.get("curriculum"):
        parameter = parameter["curriculum"][-1].get("value")
    if isinstance(parameter, dict):
        return (parameter.get("sampler_parameters") or {}).get("value")
    return parameter


def view_in(config: Mapping[str, Any], run: Path, flags: GameSettings) -> GameSettings:
    """As much of its view as is known, under `flags`. Only the keys that are set are sure."""
    arguments = {key: values[-1].lower() for key, values in values_in(config).items()}
    given: dict[str, Any] = {"view": "board"} if on_a_player(config) else {}
    given |= {key: arguments[key] for key in VIEW_ARGUMENTS if key in arguments}
    settings = validated(GameSettings, given | flags.model_dump(exclude_unset=True), str(run))
    if settings.size or settings.view == "window" or not on_a_player(config):
        return settings
    try:  # a board is as large as the largest level, and square if it is to be turned
        levels = read_levels(maps_in(config, run) or PLAYERS_OWN_MAPS)
    except SokobanError:
        return settings
    turned = arguments.get("symmetry") in ("true", "1")
    view = settings.model_copy(update={"symmetry": turned}).view_for(levels)
    return GameSettings(**view.as_settings())


def budget_in(config: Mapping[str, Any]) -> int:
    """The steps that it trains for."""
    return int(float(behavior_in(config).get("max_steps", _DEFAULT_MAX_STEPS)))


def summary_of(run: Path, config: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a `run.json`, from the trainer's own records.

    Its `seconds` cover only the latest stretch of training.
    """
    status = read_log(run, "training_status.json").get(MODEL_STEM, {})
    steps, budget = status.get("final_checkpoint", {}).get("steps", 0), budget_in(config)
    finished = 0 < budget <= steps and (run / f"{MODEL_STEM}.onnx").is_file()
    settings = config.get("env_settings") or {}
    return {
        "agent": agent_in(config),
        "seed": settings.get("seed", -1),
        "env": settings.get("env_path") or EDITOR,
        "finished": finished,
        "stop_reason": f"reached {budget:,} steps" if finished else "interrupted",
        "steps": steps,
        "episodes": None,
        "seconds": round(read_log(run, "timers.json").get("total", 0), 2),
    }


def read_log(run: Path, name: str) -> Any:
    """One of the JSON files in a run's logs, or an empty dict."""
    try:
        return json.loads((run / LOGS / name).read_bytes())
    except (OSError, ValueError):  # the trainer was killed before or while writing it
        return {}


stock_agent = agent_in  # until its importers have moved to Run
