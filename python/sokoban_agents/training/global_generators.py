"""The global random generators, which an agent of one's own may draw from."""

import random
from typing import Any

import numpy as np
import torch


def seed(number: int) -> None:
    random.seed(number)
    np.random.seed(number)
    torch.manual_seed(number)


def state() -> dict[str, Any]:
    gpus = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
    return {
        "python": random.getstate(),
        "numpy": np.random.get_state(),
        "torch": torch.get_rng_state(),
        "gpus": gpus,
    }


def restore(saved: dict[str, Any]) -> None:
    random.setstate(saved["python"])
    np.random.set_state(saved["numpy"])
    torch.set_rng_state(saved["torch"])
    if len(saved["gpus"]) == torch.cuda.device_count():
        torch.cuda.set_rng_state_all(saved["gpus"])
