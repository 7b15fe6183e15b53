"""Putting a model where the Unity scene lists it."""

import json
import re
from pathlib import Path

from sokoban_agents.errors import SokobanError
from sokoban_agents.files import check_free, write_whole
from sokoban_agents.game.settings import PLANES
from sokoban_agents.models.export import exported, would_lose
from sokoban_agents.models.policy import Policy
from sokoban_agents.unity.editor import unity_project
from sokoban_agents.unity.meta import write_meta

SETTINGS_VERSION = 1
MODELS = Path("Assets/Sokoban/Resources/Models")


def export_to_unity(policy: Policy, name: str, force: bool = False) -> Path:
    """Write NAME.onnx and its settings, NAME.json, and return the first one's path.

    Another model of that name is replaced only with `force`.
    """
    policy = policy.for_export()
    content = exported(policy)
    model = place_for(content, name, force)
    settings: dict[str, object] = {
        "version": SETTINGS_VERSION,
        "view": policy.view.kind,
        "height": policy.view.height,
        "width": policy.view.width,
        "stay": policy.view.stay,
        "sampled": policy.sampled,
        "game": policy.metadata.game,
    }
    if policy.view.planes != PLANES:
        settings["planes"] = policy.view.planes
    if policy.sensor != "vector":
        settings["sensor"] = policy.sensor
    settings_text = json.dumps(settings, indent=2) + "\n"
    for asset, data in ((model, content), (model.with_suffix(".json"), settings_text.encode())):
        write_whole(asset, data)
        write_meta(asset, unity_project())
    return model


def place_for(content: bytes, name: str, force: bool) -> Path:
    """Where the model in `content` goes, if it may."""
    # Unity skips files that start with a dot, and a name must stay inside the folder.
    if not re.fullmatch(r"\w([\w .+=,-]{0,98}[\w+=-])?", name):
        raise SokobanError(
            f"{name!r} cannot name a model in Unity. Choose a --name of letters, digits and dashes."
        )
    model = unity_project() / MODELS / f"{name}.onnx"
    settings = model.with_suffix(".json")
    for asset in (model, settings):
        check_free(asset, force=True)
    if not force and (would_lose(model, content) or (settings.exists() and not model.exists())):
        raise SokobanError(
            f"The Unity project already has another model called '{name}'. "
            "Choose a different --name, or pass --force to replace it."
        )
    return model
