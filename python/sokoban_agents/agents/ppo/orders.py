"""What `train_ppo` and its launcher tell each other, through the folder of the config."""

import json
from pathlib import Path
from typing import Any, Literal, NamedTuple

LIFELINE = "lifeline.lock"
FULL_DISK = 128
"""The launcher exits with this plus the error's number."""

_FILE = "orders.json"


class Orders(NamedTuple):
    task: Literal["train", "rehearse", "parse"] = "train"
    metadata: dict[str, Any] | None = None
    """For each exported model to carry, if its view is known."""

    def write(self, folder: Path) -> None:
        (folder / _FILE).write_text(json.dumps(self))

    @staticmethod
    def read(folder: Path) -> "Orders | None":
        """None if the launcher was started by hand."""
        file = folder / _FILE
        return Orders(*json.loads(file.read_bytes())) if file.exists() else None
