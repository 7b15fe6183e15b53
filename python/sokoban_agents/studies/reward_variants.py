"""Every game that a config has an agent play, for `sokoban rewards check`."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from sokoban_agents.config import read_yaml
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import find_config
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.studies.config import (
    found_beside,
    label_of,
    layers_of,
    load_study,
    models_named,
)
from sokoban_agents.training.train import make_trainer

Variant = tuple[str, GameSettings]


def variants_in(path: Path, changes: Mapping[str, Any]) -> list[Variant]:
    """The named games of an agent's config or of a study, after `changes`."""
    if "agents" not in read_yaml(path):
        return _variants(path.stem, path, changes)
    study, last = load_study(path, changes)
    variants: list[Variant] = []
    for (agent, setting), layer in layers_of(study, last, ()).items():
        name, config = label_of(agent, setting), layer.config or agent
        try:
            if not models_named(config, study.agents[agent], partial(found_beside, path)):
                found = find_config(found_beside(path, config, may_be_folder=False))
                variants += _variants(name, found, layer.changes)
        except SokobanError as error:
            raise SokobanError(f"{path}, {name!r}: {error}") from None
    return variants


def _variants(name: str, config: Path, changes: Mapping[str, Any]) -> list[Variant]:
    trainer = make_trainer(config, {**changes, "maps": None})  # the check is given its own
    return [(f"{name}, {label}" if label else name, one) for label, one in trainer.variants()]
