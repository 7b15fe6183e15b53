"""Changes to how mlagents-learn saves, made inside the launcher. What it learns is untouched."""

import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import yaml
from mlagents.trainers import learn
from mlagents.trainers.model_saver.torch_model_saver import TorchModelSaver
from mlagents.trainers.policy.checkpoint_manager import ModelCheckpointManager
from mlagents.trainers.training_status import GlobalTrainingStatus, StatusMetaData, StatusType

from sokoban_agents.files import write_whole
from sokoban_agents.models.export import with_metadata
from sokoban_agents.models.policy import Metadata
from sokoban_agents.runs import CONFIG_FILE


def make_safe(options: Any, metadata: dict[str, Any] | None) -> None:
    """Have every file replace its last version only once it is whole, and record the config now.

    The stock trainer writes in place, hides a failure to copy its model, and keeps its config and
    its curriculum's lesson in memory until it ends.
    """
    run = Path(options.checkpoint_settings.write_path)
    save, export = torch.save, torch.onnx.export
    add_checkpoint = ModelCheckpointManager.add_checkpoint

    def export_with_card(model: Any, inputs: Any, path: str, **settings: Any) -> None:
        content = _written_by(lambda file: export(model, inputs, file, **settings))
        write_whole(
            Path(path), with_metadata(content, Metadata(**metadata)) if metadata else content
        )

    def write_config(*_: object) -> None:
        write_whole(run / CONFIG_FILE, yaml.dump(options.as_dict(), sort_keys=False))

    def write_status(*_: object) -> None:
        status = {StatusType.STATS_METADATA.value: StatusMetaData().to_dict()}
        text = json.dumps(GlobalTrainingStatus.saved_state | status, indent=4)
        write_whole(run / "run_logs" / learn.TRAINING_STATUS_FILE_NAME, text)

    def add_with_status(*arguments: Any) -> None:
        add_checkpoint(*arguments)
        write_status()

    def remove_from_this_run(checkpoint: dict[str, Any]) -> None:
        # Its paths are absolute, so in a copied run they lead to the original's files.
        for path in map(Path, [checkpoint["file_path"], *checkpoint["auxillary_file_paths"]]):
            for own in run.glob(f"*/{path.name}"):
                own.unlink()

    def copy_final_model(saver: Any, source: str) -> None:
        write_whole(Path(f"{saver.model_path}.onnx"), Path(source).read_bytes())

    def save_whole(state: Any, path: str) -> None:
        write_whole(Path(path), _written_by(lambda file: save(state, file)))

    torch.save, torch.onnx.export = save_whole, export_with_card  # type: ignore[assignment]
    learn.write_run_options, learn.write_training_status = write_config, write_status
    ModelCheckpointManager.add_checkpoint = add_with_status
    ModelCheckpointManager.remove_checkpoint = remove_from_this_run
    TorchModelSaver.copy_final_model = copy_final_model
    write_config()


def _written_by(write: Callable[[Any], object]) -> bytes:
    content = io.BytesIO()
    write(content)
    return content.getvalue()
