"""Opening whatever a user names as MODEL."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeGuard

from sokoban_agents.config import read_yaml, validated
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import BUNDLE, given_path
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.imports import imported, may_need_full_install, names_code
from sokoban_agents.models.forms import Form, Given
from sokoban_agents.models.outside import Function, FunctionPolicy, PredictPolicy, Predicts
from sokoban_agents.models.policy import OWN_WEIGHTS, Policy
from sokoban_agents.models.table import RANDOM, RandomPolicy, TablePolicy
from sokoban_agents.runs import CONFIG_FILE, MODEL_STEM, MODEL_SUFFIXES
from sokoban_agents.runs.mlagents import stock_agent, view_in
from sokoban_agents.serialize import load_plain
from sokoban_agents.unity.players import values_in

DEFAULT = "default"
_BUNDLED = (DEFAULT, "rewards")

ModelSource = str | os.PathLike[str] | Policy | Function | Predicts


@may_need_full_install()
def load_model(
    model: ModelSource,
    view: str | Mapping[str, Any] | None = None,
    *,
    size: int | str | tuple[int, int] | None = None,
    stay: bool = False,
    observation: str | None = None,
    actions: str | None = None,
    tile: int | None = None,
    symbols: Any = None,
) -> Policy:
    """Open a model. No code is run from a file or a folder, but `module:name` runs that module.

    Args:
        model: A run's folder, a `.onnx`, `.pkl` or `.pt` file, `default`, `rewards` or `random`.
            Or a function, an object with `predict` or a PyTorch module; or one's `module:name`.
        view: `board` or `window`, for a model that does not carry its own. It may also be a
            dict of `view` and any of the arguments below.
        size: Such as `7` or `"7x9"`, for such a model or for a convolutional one.
        stay: Whether `random` or a function has the fifth action.
        observation: With `actions`, `tile` and `symbols`, the form that it plays, as for `make`.
    """
    said = dict(view) if isinstance(view, Mapping) else {"view": view}
    more = {"size": size, "observation": observation, "actions": actions, "tile": tile}
    said |= {key: value for key, value in more.items() if value is not None}
    said |= {} if symbols is None else {"symbols": symbols}
    said |= {"stay": stay} if stay else {}
    said = {key: value for key, value in said.items() if value is not None}
    if unknown := said.keys() - {"view", "size", "stay", *Form.model_fields}:
        raise SokobanError(f"A model's view has no key {min(unknown)!r}.")
    form = {key: said.pop(key) for key in Form.model_fields if key in said}
    given = Given(
        validated(GameSettings, said, "The model's view"), validated(Form, form, "The model's form")
    )
    policy = _policy_for(model, given)
    name = str(model_file(model)) if policy.file and _is_path(model) else policy.label
    policy.form.check(policy.view)
    for key in given.form.model_fields_set:
        if getattr(given.form, key) != (its := getattr(policy.form, key)):
            raise SokobanError(f"{name} has {key}={its!r}, which --{key} cannot change.")
    for key in sorted(given.game.model_fields_set, key="size".__eq__):
        if key == "size" and policy.any_size and policy.is_outside and given.game.size:
            policy = policy.resized(*given.game.size)
            policy.any_size = False
        elif getattr(given.game, key) != policy.view.as_settings().get(key):
            if key == "size" and policy.any_size and given.game.size:
                return policy.resized(*given.game.size)
            raise SokobanError(f"{name} has a {policy.view}, which --{key} cannot change.")
    return policy


def _is_path(model: object) -> TypeGuard[str | Path]:
    return isinstance(model, str | os.PathLike) and not names_code(model)


def _policy_for(model: Any, given: Given) -> Policy:
    if isinstance(model, str) and model == RANDOM:
        random = RandomPolicy(given.view(usual_side=5))
        random.form = given.form
        return random
    if _is_path(model):
        policy = _open(path := model_file(model), given)
        policy.file = path.absolute()
        return policy
    name = getattr(model, "__name__", type(model).__name__).strip("<>")
    if isinstance(model, str):
        name, model = Path(model).name, imported(model)
    if isinstance(model, Policy):
        return model
    if isinstance(model, type):
        raise SokobanError(f"{name} is a class. Make an instance of it, and name that.")
    if callable(getattr(model, "predict", None)):
        return PredictPolicy(model, name, given)
    if (torch := sys.modules.get("torch")) and isinstance(model, torch.nn.Module):
        from sokoban_agents.models.torch_modules import ModulePolicy

        return ModulePolicy(model, name, given)
    if callable(model):
        return FunctionPolicy(model, name, given)
    raise SokobanError(
        f"A model is a run's folder, a file, `{DEFAULT}`, `rewards`, `{RANDOM}`, a function or an "
        f"object with `predict`, not {type(model).__name__}."
    )


def is_bundled(model: object) -> bool:
    """A run of the user's that is called `rewards` keeps its name, which it had first."""
    is_run = any(os.path.isfile(f"{model}/{MODEL_STEM}{suffix}") for suffix in MODEL_SUFFIXES)  # noqa: PTH113
    return model == DEFAULT or (model in _BUNDLED and not is_run)


def model_file(model: str | Path) -> Path:
    """The file that `model` stands for. A run's own format comes before its ONNX export."""
    path = BUNDLE / "models" / f"{model}.pt" if is_bundled(model) else given_path(model)
    if path.is_dir():
        for suffix in MODEL_SUFFIXES:
            if (path / (MODEL_STEM + suffix)).is_file():
                return path / (MODEL_STEM + suffix)
        raise SokobanError(
            f"{path} holds no {MODEL_STEM}.onnx, .pkl or .pt. Name one run's folder, and if its "
            "training was cut off, finish it with --resume."
        )
    if not path.exists() and (zipped := Path(f"{path}.zip")).is_file():  # as its own `load` allows
        return zipped
    module, _, name = str(model).rpartition(":")
    if not path.exists() and name.isidentifier() and Path(f"{module}.py").is_file():
        raise SokobanError(f"There is no model at '{model}'. Did you mean {module}.py:{name}?")
    if not path.exists():
        raise SokobanError(
            f"There is no model at '{model}'. Give a run folder, a .onnx, .pkl or .pt file, "
            f"module:name, `{DEFAULT}`, `rewards` or `{RANDOM}`."
        )
    return path


def run_of(model: str | Path) -> Path | None:
    """The run folder that a model lies in, if any. `mlagents-learn` keeps some a folder down."""
    if model == RANDOM or names_code(model):
        return None
    path = model_file(model).resolve()
    folder = path.parents[1] if path.parent.name == MODEL_STEM else path.parent
    belongs = path.name.startswith(MODEL_STEM) and (folder / CONFIG_FILE).is_file()
    return folder if belongs else None


def player_arguments(run: Path) -> dict[str, list[str]]:
    """The values of each argument that an `mlagents-learn` run gave its player."""
    return values_in(read_yaml(run / CONFIG_FILE))


def _open(path: Path, given: Given) -> Policy:
    suffix = path.suffix.lower()
    if suffix == ".pkl":
        stored = load_plain(path)
        if isinstance(stored, dict) and "backward" in stored:
            from sokoban_agents.models.guides import SolverGuide

            return SolverGuide.from_stored(stored, path)
        table = TablePolicy._from_stored(stored, path)
        return RandomPolicy(table.view) if table.metadata.agent == RANDOM else table
    if suffix == ".pt":
        from sokoban_agents.models.network_policy import NetworkPolicy

        return NetworkPolicy.load(path)
    if suffix == ".onnx":
        from sokoban_agents.models.onnx_policy import OnnxPolicy
        from sokoban_agents.models.plain_onnx import PlainOnnxPolicy, is_plain

        if is_plain(path):
            return PlainOnnxPolicy(path, given)
        if run := run_of(path):
            config = read_yaml(run / CONFIG_FILE)
            return OnnxPolicy(path, view_in(config, run, given.game), stock_agent(config))
        return OnnxPolicy(path, given.game, "ml-agents")  # the file does not say which trainer
    if suffix == ".zip":
        raise SokobanError(
            f"{path} was not opened: Stable-Baselines3's files hold pickles, which can run code. "
            "If you trust it, put these lines, with its algorithm, in mine.py, and name mine:model."
            f"\n    from stable_baselines3 import PPO\n    model = PPO.load({str(path)!r})"
        )
    if suffix == ".py":
        raise SokobanError(f"Say what in {path} is to play, as in {path}:policy. That runs it.")
    raise SokobanError(f"{path} is not a model. Those end in .onnx, .pkl or .pt. {OWN_WEIGHTS}")
