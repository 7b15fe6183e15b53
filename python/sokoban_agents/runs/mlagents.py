"""What the config of an `mlagents-learn` run says of its trainer, its levels and its view."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sokoban_agents.config import validated
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.levels import read_levels
from sokoban_agents.models.policy import WITH_DEMONSTRATIONS
from sokoban_agents.unity.players import values_in

LOGS = "run_logs"
PLAYERS_OWN_MAPS = "5x5/train"


def on_a_player(config: Mapping[str, Any]) -> bool:
    """If not, it trained in the editor, whose levels and view are the scene's."""
    settings = config.get("env_settings")
    return isinstance(settings, dict) and bool(settings.get("env_path") or settings.get("env_args"))


def maps_in(config: Mapping[str, Any], run: Path) -> list[str]:
    """Its tiers. The copies that a run keeps are found though the run has moved."""
    tiers = values_in(config).get("maps", [])
    copies = [run / LOGS / maps.replace("\\", "/").rpartition("/")[2] for maps in tiers]
    return [str(copy) if copy.is_file() else maps for maps, copy in zip(tiers, copies, strict=True)]


def view_in(config: Mapping[str, Any], run: Path, flags: GameSettings) -> GameSettings:
    """As much of its view as is known, under `flags`. Only the keys that are set are sure."""
    arguments = {key: values[-1].lower() for key, values in values_in(config).items()}
    given: dict[str, Any] = {"view": "board"} if on_a_player(config) else {}
    given |= {key: arguments[key] for key in ("view", "size", "stay") if key in arguments}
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


def stock_agent(config: Mapping[str, Any]) -> str:
    """The name of what an `mlagents-learn` config trains, which says if it has demonstrations."""

    def has_demonstrations(section: Any) -> bool:  # under behavioral_cloning or gail
        return isinstance(section, dict) and (
            bool(section.get("demo_path")) or any(map(has_demonstrations, section.values()))
        )

    taught = any(has_demonstrations(config.get(key)) for key in ("behaviors", "default_settings"))
    trainer = "ppo"
    for section in (config.get("default_settings"), (config.get("behaviors") or {}).get("Sokoban")):
        trainer = (section or {}).get("trainer_type") or trainer
    return str(trainer) + (WITH_DEMONSTRATIONS if taught else "")
