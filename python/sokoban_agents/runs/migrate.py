"""Turning what earlier releases stored into today's forms.

Each function takes stored data of any age. The constants describe old files, so they never change.
"""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sokoban_agents.files import find_maps
from sokoban_agents.levels import Level
from sokoban_agents.levels.files import read_texts
from sokoban_agents.levels.sources import texts_in
from sokoban_agents.serialize import fields_of

# Configs


def config(values: Mapping[str, Any]) -> dict[str, Any]:
    """A config's values. Only one that a run recorded, with every key, can be of an old form."""
    values = copy.deepcopy(dict(values))
    if values.keys() >= {"version", "agent", "threads", "training", "hyperparameters"}:
        _spell_ranges(values["training"])
        if values["agent"] in _GENERATED_THEIR_LEVELS:
            _spell_ranges(values["hyperparameters"])
    return values


def _spell_ranges(section: Any) -> None:
    """A range of sizes was recorded as `[5, 7]`, which could also be read as 5x7."""
    if isinstance(section, dict):
        if "boxes" in section and isinstance(section.get("size"), list):
            section["size"] = "-".join(map(str, dict.fromkeys(section["size"])))
        section = list(section.values())
    for inner in section if isinstance(section, list) else ():
        _spell_ranges(inner)


def level_reader(recorded_config: Mapping[str, Any]) -> int:
    """How a run numbers the levels in a folder. Reader 1 put `screen.10` before `screen.2`."""
    return int(recorded_config.get("reader", 1))


def read_as_version_1(maps: str) -> list[Level]:
    """Levels in the order of reader 1, which also took any bytes that were not UTF-8."""
    texts = texts_in(find_maps(maps), None, errors="replace")
    return read_texts(maps, sorted(texts, key=lambda text: Path(text.file).as_posix()))


# Summaries

_GENERATED_THEIR_LEVELS = ("imitation", "push_q")


def summary(stored: Mapping[str, Any], recorded_config: Mapping[str, Any]) -> dict[str, Any]:
    """A `run.json`, with the keys that have been added since."""
    schedule = (recorded_config.get("training") or {}).get("schedule")
    generates = schedule == "curriculum" or recorded_config.get("agent") in _GENERATED_THEIR_LEVELS
    generated = generates and not recorded_config.get("maps")
    return dict(stored) | {"generated": stored.get("generated", generated)}


# Checkpoints

_FIRST_TERMS = (
    *("step", "blocked", "push", "solved", "box_on_goal"),
    *("box_off_goal", "distance", "time", "deadlock"),
)
_FIRST_TAGS = (
    *("Environment/Cumulative Reward", "Environment/Episode Length", "Sokoban/Solve Rate"),
    *(f"Reward/{term}" for term in _FIRST_TERMS),
)
_FIRST_BOARD = np.dtype(
    [("generator", "u8"), ("deadlocked", "?")]
    + [(name, "i8") for name in ("pin", "level", "player", "unplaced")]
    + [(name, "i8") for name in ("steps", "pushes", "blocked")]
    + [("terms", "f8", len(_FIRST_TERMS))],
    align=True,
)


def checkpoint(stored: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint. Version 1 held records as raw bytes, where version 2 holds fields by name.

    The trainer's own state lies under the key `course`.
    """
    stored = {"game": "classic", "code": None, "borrowed": {"complete": True}} | stored
    if stored["version"] == 1:
        log, trainer = stored["log"], stored["course"]
        log["sums"] = dict(zip(_FIRST_TAGS, log["sums"], strict=True))
        if trainer.get("boards"):
            trainer["boards"] = _mirror(trainer["boards"])
        agent = trainer.get("agent")
        if isinstance(agent, dict) and agent.keys() >= {"replay", "target", "optimiser"}:  # DQN's
            agent["replay"]["steps"] = _replay_steps(agent["replay"]["steps"], *trainer["seen"])
    return stored


def _mirror(state: dict[str, Any]) -> dict[str, Any]:
    fields = fields_of(state["boards"].view(_FIRST_BOARD))
    terms = dict(zip(_FIRST_TERMS, fields.pop("terms").T, strict=True))
    return state | {"boards": fields, "terms": terms}


def _replay_steps(raw: Any, observations: Any, masks: Any) -> dict[str, Any]:
    bits, mask = ("u1", ((observations[0].size + 7) // 8,)), ("?", masks[0].shape)
    step = [("seen", *bits), ("mask", *mask), ("next_seen", *bits), ("next_mask", *mask)]
    outcome = [("action", "u1"), ("reward", "f4"), ("terminated", "?"), ("goes_on", "?")]
    return fields_of(raw.view([*step, *outcome]))


# Studies


def measurement(stored: dict[str, Any]) -> dict[str, Any]:
    """A study's result file, from any version.

    Version 1 was always of the classic game. What only its model can say, such as why a level was
    lost in 0b63901's files, is added by `studies.summary`.
    """
    if stored["version"] > 1:
        return stored
    options = stored["trial"]

    def upgraded(old: dict[str, Any]) -> dict[str, Any]:
        level = Level(old["name"], old["board"])
        rate, solved = old["solve_rate"], old["solved_episodes"]
        new = {"optimal": None, "best_moves": None, "blocked_share": None} | old
        new |= {"size": level.shape, "boxes": level.boxes}
        new["episodes"] = round(solved / rate) if solved else options["episodes"]
        if (new["best_moves"] or 0) > options["max_steps"]:
            return new | {"failure": "impossible", "fatal_move": None, "rescue": None}
        return new | {"undecided": old.get("failure") in ("loop", "timeout") and not old["rescue"]}

    unknown = {"label": "", "maps": "", "by_pushes": False, "taught": False, "trained_in": None}
    added = {"options": options, "game": "classic", "tiles": [], "notes": [], "sampled": True}
    return stored | unknown | added | {"levels": [*map(upgraded, stored["levels"])]}
