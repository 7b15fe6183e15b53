"""Putting a model where the Unity scene lists it."""

import json
import re
from pathlib import Path

from sokoban_agents.errors import SokobanError
from sokoban_agents.files import write_whole
from sokoban_agents.models.policy import Policy
from sokoban_agents.unity.editor import unity_project
from sokoban_agents.unity.meta import write_meta

SETTINGS_VERSION = 1
MODELS = Path("Assets/Sokoban/Resources/Models")


def export_to_unity(policy: Policy, name: str, force: bool = False) -> Path:
    """Write NAME.onnx and its view settings, NAME.json, and return the first one's path.

    Another model of that name is replaced only with `force`.
    """
    policy = policy.for_export()
    model, content = place_for(policy, name, force), policy.to_onnx()
    settings: dict[str, object] = {
        "version": SETTINGS_VERSION,
        "view": policy.view.kind,
        "height": policy.view.height,
        "width": policy.view.width,
        "stay": policy.view.stay,
        "sampled": policy.sampled,
        "game": policy.metadata.game,
    }
    if policy.sensor != "vector":
        settings["sensor"] = policy.sensor
    settings_text = json.dumps(settings, indent=2) + "\n"
    for asset, data in ((model, content), (model.with_suffix(".json"), settings_text.encode())):
        write_whole(asset, data)
        write_meta(asset, unity_project())
    return model


def place_for(policy: Policy, name: str, force: bool) -> Path:
    # Unity skips files that start with a dot, and a name must stay inside the folder.
    if not re.fullmatch(r"\w([\w .+=,-]{0,98}[\w+=-])?", name):
        raise SokobanError(
            f"{name!r} cannot name a model in Unity. Choose a --name of letters, digits and dashes."
        )
    model = unity_project() / MODELS / f"{name}.onnx"
    if model.exists() and not force and not policy.is_in(model.read_bytes()):
        raise SokobanError(
            f"The Unity project already has another model called '{name}'. "
            "Choose a different --name, or pass --force to replace it."
        )
    return model
