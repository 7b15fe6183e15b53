"""An agent that a study only tests, since it has finished learning."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from sokoban_agents.config import Section, validated
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import find_config, given_path
from sokoban_agents.imports import module_of, names_code
from sokoban_agents.models.loading import DEFAULT, is_bundled, load_model
from sokoban_agents.models.policy import Policy
from sokoban_agents.models.table import RANDOM
from sokoban_agents.runs import MODEL_SUFFIXES
from sokoban_agents.studies.config import Layer, as_list

OUTSIDE = "outside"
"""In place of a learner's name, for a policy that says nothing of how it learned."""


class GivenModel(Section):
    """What `load_model` needs, in a form that can be sent to another process."""

    model: str
    trained_on: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    view: str | None = None
    size: int | str | tuple[int, int] | None = None
    stay: bool = False
    observation: str | None = None
    actions: str | None = None
    tile: int | None = None

    def load(self) -> Policy:
        view = self.model_dump(exclude={"model", "trained_on"}, exclude_defaults=True)
        return load_model(self.model, view)

    def identity(self, policy: Policy) -> list[Any]:
        """What changes when the model does: its file's content, or that of its module."""
        is_code = names_code(self.model)
        file = getattr(module_of(self.model), "__file__", None) if is_code else policy.file
        content = Path(file).read_bytes() if file else b""
        terms = self.model_dump(exclude={"model", "trained_on"}, exclude_defaults=True)
        return [hashlib.sha256(content).hexdigest(), self.model.rpartition(":")[2] * is_code, terms]


def given_model(source: str, layer: Layer, beside: Callable[[str], str]) -> GivenModel | None:
    """The model that an agent's own layer names; or `source`, if that is no config but a model."""
    name = layer.model or source
    if layer.model and layer.config:
        raise SokobanError("Give a `config` to train or a `model` to test, not both.")
    if not layer.model and not _is_a_model(name, beside):
        return None
    given = validated(GivenModel, layer.changes | {"model": name}, "A model is not trained")
    found = {"model": _found(name, beside), "trained_on": tuple(map(beside, given.trained_on))}
    return given.model_copy(update=found)


def _is_a_model(name: str, beside: Callable[[str], str]) -> bool:
    if name.lower().endswith((*MODEL_SUFFIXES, ".zip")):
        return True
    for place in (name, beside(name)):
        with suppress(SokobanError):
            if find_config(place).is_file():
                return False
    return is_bundled(name) or names_code(name) or given_path(beside(name)).is_dir()


def _found(name: str, beside: Callable[[str], str]) -> str:
    """A file or a module that lies beside the study is found from any folder."""
    if not names_code(name):
        is_named = name in (DEFAULT, RANDOM) or is_bundled(beside(name))
        return name if is_named else str(given_path(beside(name)).absolute())
    module, _, attribute = name.rpartition(":")
    file = module if module.endswith(".py") else f"{module}.py"
    place = given_path(beside(file))
    return f"{place.absolute()}:{attribute}" if place.is_file() else name
