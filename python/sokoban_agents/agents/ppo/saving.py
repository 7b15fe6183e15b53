"""How `mlagents-learn` loads and saves a Sokoban run. What it learns is untouched.

Left alone, it unpickles checkpoints, starts afresh from one that does not fit, writes files in
place, saves over a run that it failed to resume, and keeps its config in memory until it ends.
"""

import io
import json
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from mlagents.trainers import learn
from mlagents.trainers.demo_loader import get_demo_files
from mlagents.trainers.model_saver.torch_model_saver import TorchModelSaver
from mlagents.trainers.policy.checkpoint_manager import ModelCheckpointManager
from mlagents.trainers.stats import TensorboardWriter
from mlagents.trainers.trainer.rl_trainer import RLTrainer
from mlagents.trainers.trainer_controller import TrainerController
from mlagents.trainers.training_status import GlobalTrainingStatus, StatusMetaData, StatusType
from pydantic import Field

from sokoban_agents.agents.ppo import REFUSED
from sokoban_agents.agents.ppo.config import (
    check_behavior,
    check_parameters,
    check_same_game,
    game_in_editor,
    view_of,
)
from sokoban_agents.config import Section, by_dotted_key, validated
from sokoban_agents.envs.game import open_game
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import write_whole
from sokoban_agents.game.settings import GameSettings, View
from sokoban_agents.levels import read_levels
from sokoban_agents.levels.level import room_ids
from sokoban_agents.models.export import with_metadata
from sokoban_agents.models.policy import Metadata
from sokoban_agents.runs import MODEL_STEM, mlagents
from sokoban_agents.runs.provenance import Provenance, write_provenance
from sokoban_agents.runs.run import Run
from sokoban_agents.runs.torch_files import read_torch_file

_ORIGIN_KEY = "sokoban-agents"
_DEMO_MARK = b"sokoban-agents/demo "


class Origin(Section):
    """What a checkpoint says of itself, wherever it is copied."""

    view: GameSettings = GameSettings()
    """Only the keys that are set are known."""
    network: dict[str, Any] = Field(default_factory=dict)
    game: str | None = None
    provenance: Provenance = Provenance()


class Recorder:
    """Checks a run before its workers start, and keeps its records from its first step on."""

    def __init__(self, options: Any) -> None:
        self.options, self.folder = options, Path(options.checkpoint_settings.write_path)
        self.has_started = False
        self._put_off: list[Callable[[], None]] = []
        self.view: View | None = None
        self.game = game_in_editor()
        self.provenance = Provenance()  # the editor's levels are the scene's

        _settle_first_weights(options)
        config = options.as_dict()
        check_parameters(config)
        check_behavior(config)
        if player := options.env_settings.env_path:
            # gRPC must not have run in this process when its workers are forked.
            with ProcessPoolExecutor(1) as other_process:
                game = other_process.submit(open_game, player).result()
            maps = mlagents.values_in(config).get("maps") or mlagents.PLAYERS_OWN_MAPS
            levels = read_levels(maps, game=game)
            self.view, self.game = view_of(config, game, levels), game.name
            self.provenance = Provenance.of(room_ids(levels))
        for path in mlagents.demos_in(config):
            self.provenance |= _demonstrated(path, self.view)

    def attach(self, changes: ExitStack) -> None:
        """Take the place of the trainer's own loading and saving, until `changes` is closed."""
        save_models = TrainerController._save_models
        add_checkpoint = ModelCheckpointManager.add_checkpoint
        add_property = TensorboardWriter.add_property

        def add_property_later(*arguments: Any) -> None:  # it would begin, or clear, the events
            self._put_off.append(partial(add_property, *arguments))

        def add_with_status(*arguments: Any) -> None:
            add_checkpoint(*arguments)
            self.write_status()

        def make_saver(settings: Any, path: str, load: bool) -> Any:
            if Path(path).name != MODEL_STEM:  # another agent in the user's scene
                return TorchModelSaver(settings, path, load)
            return _Saver(self, settings, path, load)

        main = sys.modules["__main__"]  # under `python -m`, the trainer is that copy of its module
        running = main if getattr(main.__spec__, "name", None) == learn.__name__ else learn
        for owner, name, ours in [
            (RLTrainer, "create_model_saver", staticmethod(make_saver)),
            (TrainerController, "_save_models", self._once_started(save_models)),
            (TensorboardWriter, "add_property", add_property_later),
            (ModelCheckpointManager, "add_checkpoint", add_with_status),
            (ModelCheckpointManager, "remove_checkpoint", self._remove_checkpoint),
            (running, "write_run_options", lambda *_: None),
            (running, "write_training_status", self._once_started(self.write_status)),
            (running, "write_timing_tree", self._once_started(running.write_timing_tree)),
        ]:
            changes.enter_context(patch.object(owner, name, ours))

    def inherit(self, path: Path, origin: Origin, resuming: bool) -> None:
        """Take on what a checkpoint learned from, unless it saw or played something else."""
        for key in sorted(origin.view.model_fields_set) if self.view else ():
            if self.view and (then := getattr(origin.view, key)) != self.view.as_settings()[key]:
                raise SokobanError(
                    f"{path} was trained with --{key} {mlagents.word_for(then)}, so its weights "
                    f"mean nothing in a {self.view}. Give the same view, or start without it."
                )
        if resuming:
            check_same_game(origin.game, self.game, self.folder)
            if mlagents.recorded_game(self.folder):  # it may also have been chosen on some rooms
                self.provenance |= mlagents.provenance_of(self.folder)
        self.provenance |= origin.provenance

    def start(self) -> None:
        """Record the run, now that nothing stands in its way."""
        settings = self.options.checkpoint_settings
        self.has_started = not (settings.inference and settings.resume)  # that only watches
        if self.has_started:
            write_provenance(self.folder, self.provenance)
            mlagents.write_config(self.folder, self.options.as_dict(), self.game)
        while self._put_off:
            self._put_off.pop()()

    def origin(self) -> Origin:
        view = GameSettings(**self.view.as_settings()) if self.view else GameSettings()
        network = _network_in(self.options.as_dict())
        return Origin(view=view, network=network, game=self.game, provenance=self.provenance)

    def metadata(self) -> Metadata | None:
        """For each exported model to carry, if its view is known."""
        if self.view is None:
            return None
        agent = mlagents.agent_in(self.options.as_dict(), self.provenance.taught)
        return Metadata(
            agent=agent, view=self.view, sampled=True, game=self.game, provenance=self.provenance
        )

    def write_status(self, *_: object) -> None:
        """The checkpoints so far, and the curriculum's lesson."""
        status = {StatusType.STATS_METADATA.value: StatusMetaData().to_dict()}
        text = json.dumps(GlobalTrainingStatus.saved_state | status, indent=4)
        write_whole(self.folder / mlagents.STATUS_FILE, text)

    def _once_started(self, write: Callable[..., None]) -> Callable[..., None]:
        return lambda *arguments: write(*arguments) if self.has_started else None

    def _remove_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        # Its paths are absolute, so in a copied run they lead to the original's files.
        for path in map(Path, [checkpoint["file_path"], *checkpoint["auxillary_file_paths"]]):
            (self.folder / path.parent.name / path.name).unlink(missing_ok=True)


class _Saver(TorchModelSaver):  # type: ignore[misc]
    def __init__(self, recorder: Recorder, settings: Any, model_path: str, load: bool) -> None:
        super().__init__(settings, model_path, load)
        self.recorder = recorder
        if load:  # the stock saver would load these again, over what has been learned since
            self.initialize_path = None

    def initialize_or_load(self, policy: Any = None) -> None:
        shapes = [spec.shape for spec in self.policy.behavior_spec.observation_specs]
        if (view := self.recorder.view) and list(map(math.prod, shapes)) != [view.inputs]:
            self.recorder.view = None  # the user's C# has sensors of its own
        try:
            encoder = self.policy.network_settings.vis_encode_type.value
            if encoder != "simple" and not self.load and all(len(one) < 3 for one in shapes):
                raise SokobanError(
                    f"vis_encode_type: {encoder} would have no effect on the vector sensor. Leave "
                    "it out, or add [--sensor, grid] to env_settings.env_args."
                )
            super().initialize_or_load(policy)
        except SokobanError as error:
            raise SystemExit(f"{REFUSED}{error}") from None
        self.recorder.start()

    def _load_model(self, load_path: str, *arguments: Any, **options: Any) -> None:
        path = Path(load_path)
        if not path.is_file():
            raise SokobanError(f"There is no checkpoint at {path}.")
        stored = read_torch_file(path)
        if not (isinstance(stored, dict) and isinstance(stored.get("Policy"), dict)):
            raise SokobanError(f"{path} is not a checkpoint of mlagents-learn's.")
        origin = _origin_of(path, stored)
        self.recorder.inherit(path, origin, resuming=self.load)
        if misfit := next(_misfits(self.modules, stored), None):
            now = self.recorder.origin().network
            changed = [
                f"{key} was {then}, not {now.get(key)}"
                for key, then in origin.network.items()
                if then != now.get(key)
            ]
            raise SokobanError(
                f"{path} does not fit this network: {'; '.join(changed) or misfit}. Give it the "
                "player, the sensor and the network_settings that it was trained with."
            )
        with patch.object(torch, "load", lambda _path: stored):
            super()._load_model(load_path, *arguments, **options)

    def save_checkpoint(self, behavior_name: str, step: int) -> tuple[str, list[str]]:
        state = {name: module.state_dict() for name, module in self.modules.items()}
        state[_ORIGIN_KEY] = self.recorder.origin().model_dump_json(exclude_unset=True)
        content, stem = io.BytesIO(), Path(self.model_path, f"{behavior_name}-{step}")
        torch.save(state, content)
        write_whole(stem.with_suffix(".pt"), content.getvalue())
        write_whole(stem.with_name("checkpoint.pt"), content.getvalue())
        self.export(str(stem), behavior_name)
        return f"{stem}.onnx", [f"{stem}.pt"]

    def export(self, output_filepath: str, behavior_name: str) -> None:
        super().export(output_filepath, behavior_name)
        if metadata := self.recorder.metadata():
            model = Path(f"{output_filepath}.onnx")
            write_whole(model, with_metadata(model.read_bytes(), metadata))

    def copy_final_model(self, source_nn_path: str) -> None:
        write_whole(Path(f"{self.model_path}.onnx"), Path(source_nn_path).read_bytes())


def _settle_first_weights(options: Any) -> None:
    """The trainer passes over `initialize_from` beside an `init_path`, or with no `behaviors`."""
    behavior, source = options.behaviors[MODEL_STEM], options.checkpoint_settings.maybe_init_path
    if source is None or options.checkpoint_settings.resume:
        return
    behavior.init_path = behavior.init_path or str(Path(source, mlagents.CHECKPOINT_FILE))
    if not Path(behavior.init_path).resolve().is_relative_to(Path(source).resolve()):
        raise SokobanError(
            f"initialize_from names {source}, but init_path is {behavior.init_path}. Give one."
        )


def _origin_of(path: Path, stored: Mapping[str, Any]) -> Origin:
    """A checkpoint's own record, or else that of the run which it lies in."""
    if isinstance(text := stored.get(_ORIGIN_KEY), str):
        with suppress(ValueError):
            return validated(Origin, json.loads(text), str(path))
    if run := Run.holding(path):
        view, network = run.view(GameSettings()), _network_in(run.config)
        return Origin(view=view, network=network, game=run.game, provenance=run.provenance)
    return Origin()


def _network_in(config: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that shape the policy's network."""
    behavior = mlagents.behavior_in(config)
    return by_dotted_key(behavior.get("network_settings") or {}) | {
        "--sensor": mlagents.values_in(config).get("sensor", ["vector"])[-1],
        "shared_critic": (behavior.get("hyperparameters") or {}).get("shared_critic"),
        "trainer_type": behavior.get("trainer_type"),
    }


def _misfits(modules: Mapping[str, Any], stored: Mapping[str, Any]) -> Iterator[str]:
    """The weights that could not be loaded. A reward signal and its value head may come and go."""
    for name, module in modules.items():
        if not isinstance(module, torch.nn.Module) or not isinstance(stored.get(name), dict):
            continue
        now, then = module.state_dict(), stored[name]
        for key in sorted(now.keys() | then.keys()):
            if key in now and key in then:
                if (shape := tuple(getattr(then[key], "shape", ()))) != now[key].shape:
                    yield f"{key} has the shape {shape}, not {tuple(now[key].shape)}"
            elif name == "Policy" and "value_heads" not in key:
                yield f"only one of them has {key}"


def _demonstrated(path: str, view: View | None) -> Provenance:
    """The rooms in a `.demo` file or a folder of them. `sokoban dataset` lists them at its head."""
    try:
        files = get_demo_files(path)
    except (OSError, ValueError) as error:
        raise SokobanError(f"demo_path {path}: {error} `sokoban dataset` writes one.") from None
    found = Provenance.of(taught=True)
    for name in files:
        with Path(name).open("rb") as file:
            _, is_marked, start = file.read(256).partition(_DEMO_MARK)
            line = (start + file.readline()).partition(b"\n")[0] if is_marked else b""
        try:
            record = json.loads(line)
            rooms, kind = Provenance.of(record["rooms"]), record["view"]
        except (ValueError, LookupError, TypeError):  # recorded in Unity, for one
            found |= Provenance()
            continue
        if view and kind != view.kind:
            raise SokobanError(
                f"{name} shows a {kind} view, but the player shows a {view.kind}. "
                f"Write it again with --view {view.kind}."
            )
        found |= rooms
    return found
