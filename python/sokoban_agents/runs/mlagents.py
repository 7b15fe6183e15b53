"""Reading what `mlagents-learn` is given and what it writes. `Run` is the way in for most code."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from sokoban_agents.config import overridden, read_yaml, validated
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import BUNDLE, write_whole
from sokoban_agents.game.settings import MASKS, REWARD_TERMS, GameSettings
from sokoban_agents.levels import read_levels
from sokoban_agents.levels.level import room_ids
from sokoban_agents.runs import CONFIG_FILE, LOGS, MODEL_STEM
from sokoban_agents.runs.folder import copy_name
from sokoban_agents.runs.provenance import ROOMS_FILE, Provenance, read_provenance
from sokoban_agents.unity.players import EDITOR

LOG_FILE = f"{LOGS}/mlagents-learn.log"
STATUS_FILE = f"{LOGS}/training_status.json"
CHECKPOINT_FILE = f"{MODEL_STEM}/checkpoint.pt"
PLAYERS_OWN_MAPS = "5x5/train"
WITH_DEMONSTRATIONS = "+demo"

VIEW_ARGUMENTS = ("view", "size", "stay")
"""The game's settings that are fixed when a player starts. The others may be parameters too."""
SWITCHES = ("symmetry", "end_on_deadlock", "scale_deadlock")
WEIGHTS = tuple(f"reward_{term}" for term in REWARD_TERMS)

_DEFAULT_MAX_STEPS = 500_000
_OTHER_SECTIONS = {"environment_parameters"} | {
    f"{name}_settings" for name in ("env", "engine", "checkpoint", "torch")
}
# Our plug-in's first line in a run's config. A trainer without the plug-in writes over it, which
# shows that the run's record of its rooms is out of date.
_HEADER, _UNKNOWN = "# Recorded by sokoban-agents. The game: ", "unknown"
_IS_NO_VALUE = re.compile(r"-(?![\d.])")  # a dash starts an argument, unless it is a minus sign


def is_config(values: Mapping[str, Any]) -> bool:
    """Whether these are the values of an `mlagents-learn` config."""
    if "behaviors" in values or "default_settings" in values:
        return True
    return bool(values) and values.keys() <= _OTHER_SECTIONS  # it trains with every default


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


def word_for(value: Any) -> str:
    """A setting's value as a player's argument."""
    return "x".join(map(str, value)) if isinstance(value, tuple) else str(value).lower()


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


def agent_in(config: Mapping[str, Any], taught: bool = False) -> str:
    """The name of what the config trains. It says if there were demonstrations, even inherited."""
    trainer = behavior_in(config).get("trainer_type") or "ppo"
    return f"{trainer}{WITH_DEMONSTRATIONS if taught or demos_in(config) else ''}"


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
    given = behavior_in(config).get("max_steps", _DEFAULT_MAX_STEPS)
    with suppress(TypeError, ValueError, OverflowError):
        if float(given) >= 1:
            return int(float(given))
    raise SokobanError(f"The trainer's max_steps is a number from 1, not {given!r:.60}.")


def summary_of(run: Path, config: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a `run.json`, from the trainer's own records.

    Its `seconds` cover only the latest stretch of training.
    """
    status = read_json(run / STATUS_FILE).get(MODEL_STEM, {})
    final, budget = status.get("final_checkpoint", {}).get("steps", 0), budget_in(config)
    finished = 0 < budget <= final and (run / f"{MODEL_STEM}.onnx").is_file()
    settings = config.get("env_settings") or {}
    return {
        "agent": agent_in(config, provenance_of(run).taught),
        "seed": settings.get("seed", -1),
        "env": settings.get("env_path") or EDITOR,
        "game": recorded_game(run),
        "finished": finished,
        "stop_reason": f"reached {budget:,} steps" if finished else "interrupted",
        "steps": max([final, *(one["steps"] for one in status.get("checkpoints", ()))]),
        "episodes": None,
        "seconds": round(read_json(run / LOGS / "timers.json").get("total", 0), 2),
    }


def read_json(path: Path) -> Any:
    """One of the trainer's records, or an empty dict."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):  # the trainer was killed before or while writing it
        return {}


def write_config(run: Path, config: Mapping[str, Any], game: str | None) -> None:
    """Record a run's config and game, once its provenance has been written."""
    text = yaml.safe_dump(json.loads(json.dumps(config)), sort_keys=False)  # with no aliases
    write_whole(run / CONFIG_FILE, f"{_HEADER}{game or _UNKNOWN}\n{text}")


def recorded_game(run: Path) -> str | None:
    """`classic`, a custom game's fingerprint, or None if the run does not say."""
    game = _header_of(run)
    return None if game == _UNKNOWN else game


def _header_of(run: Path) -> str | None:
    with (run / CONFIG_FILE).open(encoding="utf-8-sig", errors="replace") as file:
        line = file.readline()
    return line.removeprefix(_HEADER).strip() if line.startswith(_HEADER) else None


def provenance_of(run: Path) -> Provenance:
    """What a run learned from: as our plug-in recorded it, or else as far as its files prove."""
    if _header_of(run) and (recorded := read_provenance(run)):
        return recorded
    config = read_yaml(run / CONFIG_FILE)
    found = _rooms_played(run, config)
    if demos_in(config):
        found |= Provenance(taught=True)
    if (config.get("checkpoint_settings") or {}).get("resume"):
        # The config tells only of the last stretch. `sokoban train` keeps a run's levels the same,
        # and logs every stretch.
        log = run / LOG_FILE
        is_ours = log.is_file() and (run / ROOMS_FILE).is_file()
        if not is_ours or b"Initializing from" in log.read_bytes():
            found |= Provenance()
    elif start := behavior_in(config).get("init_path"):
        found |= _inherited(run, config, Path(start))
    elif (config.get("checkpoint_settings") or {}).get("initialize_from"):
        found |= _inherited(run, config, Path(CHECKPOINT_FILE))
    return found


def _rooms_played(run: Path, config: Mapping[str, Any]) -> Provenance:
    if not on_a_player(config):
        return Provenance()
    files = [_found(run, config, maps) for maps in maps_in(config, run.absolute())]
    with suppress(OSError, SokobanError):
        if all(_is_as_it_was(run, file) for file in files):
            return Provenance.of(room_ids(read_levels(files or PLAYERS_OWN_MAPS)))
    return Provenance()


def _inherited(run: Path, config: Mapping[str, Any], checkpoint: Path) -> Provenance:
    """From the run that a checkpoint lies in, unless another has taken its place since."""
    name = (config.get("checkpoint_settings") or {}).get("initialize_from")
    source = run.parent / name if name else _found(run, config, str(checkpoint)).parent.parent
    if (source / CONFIG_FILE).is_file() and _start_of(source) < _start_of(run):
        return provenance_of(source)
    return Provenance()


def _found(run: Path, config: Mapping[str, Any], name: str) -> Path:
    """A path in a config, which is relative to the folder where the trainer was started."""
    results = Path((config.get("checkpoint_settings") or {}).get("results_dir", "results"))
    above = run.resolve().parent
    if above.parts[len(above.parts) - len(results.parts) :] != results.parts or results.anchor:
        return BUNDLE / name  # the bundled configs are run from the checkout's root
    return above.joinpath(*[".."] * len(results.parts)).resolve() / name


def _is_as_it_was(run: Path, maps: Path) -> bool:
    """Whether a level file, or a folder of them, is known not to have changed since a run began."""
    if maps.is_file() and maps.name == copy_name(maps.read_text("utf-8", "replace")):
        return True
    times = [path.stat() for path in (maps, *maps.rglob("*"))]
    return all(max(one.st_mtime, one.st_ctime) < _start_of(run) for one in times)


def _start_of(run: Path) -> float:
    """When it began. An event file has that in its name, which copying leaves alone."""
    names = " ".join(path.name for path in run.glob(f"{MODEL_STEM}/events.out.*"))
    times = [int(time) for time in re.findall(r"tfevents\.(\d+)", names)]
    return min([*times, (run / CONFIG_FILE).stat().st_mtime])
