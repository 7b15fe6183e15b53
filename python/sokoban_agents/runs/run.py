"""What a run's folder says about it, whether we wrote it or `mlagents-learn` did."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

from sokoban_agents.agents import GENERATE_LEVELS
from sokoban_agents.agents.ppo.keys import is_ppo, ppo_game, ppo_maps
from sokoban_agents.agents.ppo.summary import summary_of
from sokoban_agents.config import read_yaml, validated
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.runs import CONFIG_FILE
from sokoban_agents.runs.folder import SUMMARY_FILE, read_summary
from sokoban_agents.runs.mlagents import PLAYERS_OWN_MAPS
from sokoban_agents.training.config import DEFAULT_MAPS

PPO = "ppo"


class RunFacts(BaseModel):
    """How one run went."""

    folder: Path
    agent: str
    seed: int
    env: str = ""
    finished: bool = False
    stop_reason: str = "not finished"
    steps: int = 0
    episodes: int | None = None
    solved_episodes: int | None = None
    seconds: float = 0
    levels: int | None = None
    mastered: int | None = None
    error: str | None = None


class Events(NamedTuple):
    """A run's TensorBoard curves, as a value by step for each tag, and the time that they span."""

    curves: dict[str, dict[int, float]]
    seconds: float


def read_run(folder: Path) -> RunFacts | None:
    """The facts of the run in `folder`; None if no run has been saved there."""
    if (folder / CONFIG_FILE).is_file() and is_ppo(values := read_yaml(folder / CONFIG_FILE)):
        return _read_ppo_run(folder, values)  # the bare trainer may have carried on since run.json
    try:
        if summary := read_summary(folder):
            return RunFacts(**summary | {"folder": folder})
    except ValidationError:
        raise SokobanError(f"{folder / SUMMARY_FILE} is damaged. Resume the run.") from None
    return None


def game_of(values: Mapping[str, Any], source: str) -> GameSettings:
    """The game in either kind of config."""
    if is_ppo(values):
        return ppo_game(values, source)
    return validated(GameSettings, values.get("game") or {}, source, "game.")


def maps_of(values: Mapping[str, Any]) -> list[str]:
    """The level files that either kind of config trains on; none if it generates its levels."""
    if is_ppo(values):
        return ppo_maps(values) or [PLAYERS_OWN_MAPS]
    if values.get("maps"):
        return [values["maps"]]
    schedule = (values.get("training") or {}).get("schedule")
    generates = schedule == "curriculum" or values.get("agent") in GENERATE_LEVELS
    return [] if generates else [DEFAULT_MAPS]


def read_events(folder: Path) -> Events:
    """Every scalar that a run logged. What a resumed run logged again replaces the earlier."""
    curves: dict[str, dict[int, float]] = defaultdict(dict)
    seconds = 0.0
    for path in sorted(folder.rglob("events.out.tfevents.*")):
        times = []
        for event in LegacyEventFileLoader(str(path)).Load():
            times.append(event.wall_time)
            for value in event.summary.value:
                if value.HasField("simple_value"):
                    curves[value.tag][event.step] = value.simple_value
        seconds += times[-1] - times[0] if times else 0
    return Events(dict(curves), seconds)


def _read_ppo_run(folder: Path, values: dict[str, Any]) -> RunFacts:
    summary = summary_of(folder, values)
    # The events cover every stretch of training, but leave out its start and end.
    summary["seconds"] = round(max(summary["seconds"], read_events(folder).seconds), 2)
    return RunFacts(folder=folder, **summary)
