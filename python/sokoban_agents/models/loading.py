"""Opening whatever a user names as MODEL, and saving a run's model."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeGuard

from sokoban_agents.config import validated
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import BUNDLE, given_path, write_whole
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.imports import imported, may_need_full_install, names_code
from sokoban_agents.models import outside
from sokoban_agents.models.forms import Form, Given, fitted
from sokoban_agents.models.policy import OWN_WEIGHTS, Metadata, Policy
from sokoban_agents.models.table import RANDOM, RandomPolicy, TablePolicy
from sokoban_agents.runs import MODEL_STEM, MODEL_SUFFIXES
from sokoban_agents.runs.run import Run
from sokoban_agents.serialize import load_plain

DEFAULT = "default"
_BUNDLED = (DEFAULT, "rewards", "moves")
_FILES = ".safetensors, .onnx, .pkl or .pt"
_RECORDS: ContextVar[tuple[list[Policy], ...]] = ContextVar("recorded_loads", default=())

ModelSource = str | os.PathLike[str] | Policy | outside.Function | outside.Predicts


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
    sample: bool = False,
) -> Policy:
    """Open a model. No code is run from a file or a folder, but `module:name` runs that module.

    Args:
        model: A run's folder, a model's file, `default`, `rewards`, `moves` or `random`.
            Or a function, an object with `predict` or a PyTorch module; or one's `module:name`.
        view: `board` or `window`, for a model that does not carry its own. It may also be a
            dict of `view` and any of the arguments below.
        size: Such as `7` or `"7x9"`, for such a model or for a convolutional one.
        stay: Whether `random` or a function has the fifth action.
        observation: With `actions`, `tile` and `symbols`, the form that it plays, as for `make`.
        sample: Draw actions from the logits or probabilities that a PyTorch module or a plain
            `.onnx` file gives, in place of taking the best.
    """
    said = dict(view) if isinstance(view, Mapping) else {"view": view}
    more = {"size": size, "stay": stay or None, "observation": observation, "actions": actions}
    more |= {"tile": tile, "symbols": symbols, "sample": sample or None}
    given = _given(said | {key: value for key, value in more.items() if value is not None})
    policy = _policy_for(model, given)
    policy.form.check(policy.view)
    name = str(model_file(model)) if policy.file and _is_path(model) else policy.label
    policy = _as_given(policy, given, name)
    for record in _RECORDS.get():
        record.append(policy)
    return policy


@contextmanager
def recorded_loads() -> Iterator[list[Policy]]:
    """A list that gains each model that is opened meanwhile, since a learner may learn from it."""
    record: list[Policy] = []
    token = _RECORDS.set((*_RECORDS.get(), record))
    try:
        yield record
    finally:
        _RECORDS.reset(token)


def save_model(policy: Policy, folder: Path) -> list[str]:
    """Make `policy` the model of the run in `folder`, and return any warnings.

    It is written in its own format and as ONNX. Any other format holds an older model, and goes.
    """
    stem, notes = folder / MODEL_STEM, []
    own = policy.save(stem)
    written = [own]
    try:
        write_whole(onnx := stem.with_suffix(".onnx"), policy.to_onnx())
        written.append(onnx)
    except SokobanError as error:
        if own is None:
            raise
        notes.append(str(error))
    for suffix in MODEL_SUFFIXES:
        if stem.with_suffix(suffix) not in written:
            stem.with_suffix(suffix).unlink(missing_ok=True)
    return notes


def _given(keywords: Mapping[str, Any]) -> Given:
    said = {key: value for key, value in keywords.items() if value is not None}
    if unknown := said.keys() - {"view", "size", "stay", "sample", *Form.model_fields}:
        raise SokobanError(f"A model's view has no key {min(unknown)!r}.")
    form = {key: said.pop(key) for key in Form.model_fields if key in said}
    if not isinstance(sample := said.pop("sample", False), bool):
        raise SokobanError(f"sample is true or false, not {sample!r:.60}.")
    game = validated(GameSettings, said, "The model's view")
    return Given(game, validated(Form, form, "The model's form"), sample=sample)


def _as_given(policy: Policy, given: Given, name: str) -> Policy:
    """`policy` at the size that is given, if it has a choice. All else must agree with it."""
    for key in given.form.model_fields_set:
        if getattr(given.form, key) != (its := getattr(policy.form, key)):
            raise SokobanError(f"{name} has {key}={its!r}, which --{key} cannot change.")
    if given.sample and not policy.sampled:
        raise SokobanError(
            f"{name} takes its best action, which --sample cannot change. That flag is for a "
            "PyTorch module or a plain .onnx file that gives logits or probabilities."
        )
    if given.game.size and policy.any_size:
        policy = policy.resized(*given.game.size)
        policy.any_size = not policy.is_outside  # other people's code may rely on that size
    for key in sorted(given.game.model_fields_set):
        if getattr(given.game, key) != policy.view.as_settings()[key]:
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
        policy = _with_its_runs_record(_open(path := model_file(model), given), path)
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
        return outside.from_predictor(model, name, given)
    if (torch := sys.modules.get("torch")) and isinstance(model, torch.nn.Module):
        return outside.from_module(model, name, given)
    if callable(model):
        return outside.from_function(model, name, given)
    raise SokobanError(
        f"A model is a run's folder, a file, `{DEFAULT}`, `rewards`, `moves`, `{RANDOM}`, a "
        f"function or an object with `predict`, not {type(model).__name__}."
    )


def is_bundled(model: object) -> bool:
    """A run of the user's that is called `rewards` or `moves` keeps its name."""
    is_run = any(os.path.isfile(f"{model}/{MODEL_STEM}{suffix}") for suffix in MODEL_SUFFIXES)  # noqa: PTH113
    return model == DEFAULT or (model in _BUNDLED and not is_run)


def model_file(model: str | Path) -> Path:
    """The file that `model` stands for. A run's own format comes before its ONNX export."""
    path = BUNDLE / "models" / f"{model}.safetensors" if is_bundled(model) else given_path(model)
    if path.is_dir():
        return Run(path).model
    if not path.exists() and (zipped := Path(f"{path}.zip")).is_file():  # as its own `load` allows
        return zipped
    module, _, name = str(model).rpartition(":")
    if not path.exists() and name.isidentifier() and Path(f"{module}.py").is_file():
        raise SokobanError(f"There is no model at '{model}'. Did you mean {module}.py:{name}?")
    if not path.exists() and path.suffix and (other := path.with_suffix(".safetensors")).is_file():
        raise SokobanError(f"There is no model at '{model}'. Did you mean {other}?")
    if not path.exists():
        raise SokobanError(
            f"There is no model at '{model}'. Give a run folder, a {_FILES} file, "
            f"module:name, `{DEFAULT}`, `rewards`, `moves` or `{RANDOM}`."
        )
    return path


def _with_its_runs_record(policy: Policy, path: Path) -> Policy:
    """A file that does not say what it learned from takes that from the run that it lies in."""
    if policy.is_outside or "provenance" in policy.metadata.model_fields_set:
        return policy
    if (run := Run.holding(path)) is None:
        return policy
    return policy.with_metadata(provenance=run.provenance, game=run.game or policy.metadata.game)


def _open(path: Path, given: Given) -> Policy:
    suffix = path.suffix.lower()
    if suffix == ".pkl":
        stored = load_plain(path)
        if isinstance(stored, dict) and "backward" in stored:
            from sokoban_agents.models.guides import SolverGuide

            return SolverGuide.from_stored(stored, path)
        table = TablePolicy.from_stored(stored, path)
        return RandomPolicy(table.view) if table.metadata.agent == RANDOM else table
    if suffix in (".safetensors", ".pt"):
        from sokoban_agents.models.network_policy import NetworkPolicy

        return NetworkPolicy.load(path)
    if suffix == ".onnx":
        return _open_onnx(path, given)
    if suffix == ".zip":
        raise SokobanError(
            f"{path} was not opened: Stable-Baselines3's files hold pickles, which can run code. "
            "If you trust it, put these lines, with its algorithm, in mine.py, and name mine:model."
            f"\n    from stable_baselines3 import PPO\n    model = PPO.load({str(path)!r})"
        )
    if suffix == ".py":
        raise SokobanError(f"Say what in {path} is to play, as in {path}:policy. That runs it.")
    raise SokobanError(f"{path} is not a model. Those end in {_FILES}. {OWN_WEIGHTS}")


def _open_onnx(path: Path, given: Given) -> Policy:
    from sokoban_agents.models.onnx_policy import OnnxFile, OnnxPolicy, shapes_of

    file = OnnxFile(path, path.read_bytes())
    if len(file.inputs) == 1:  # a model for ML-Agents also takes masks
        return outside.from_onnx(file, given)
    if file.metadata:
        return OnnxPolicy(file.metadata, file)

    # mlagents-learn's files say nothing of themselves, not even which trainer made them.
    run = Run.holding(path)
    known = Given(run.view(given.game) if run else given.game, Form())
    view = fitted(str(path), *shapes_of(file), known).view(usual_side=0)
    agent = run.agent if run else "ml-agents"
    return OnnxPolicy(Metadata(agent=agent, view=view, sampled=True, game=None), file)
