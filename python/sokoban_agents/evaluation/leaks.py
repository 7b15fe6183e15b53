"""Only until its importers have moved to `Provenance`."""

from typing import Any

from sokoban_agents.models.loading import load_model


def seen_levels(model: Any, levels: Any) -> int | None:
    return load_model(model).metadata.provenance.seen_levels(levels)
