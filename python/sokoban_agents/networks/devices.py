"""Where and how PyTorch runs."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from sokoban_agents.errors import SokobanError


def choose_device(name: str, threads: int) -> torch.device:
    """The device of that name, or for `auto` the best there is. Also sets the CPU's threads."""
    torch.set_num_threads(threads)
    for kind in (np.float32, np.float64):
        np.finfo(kind)  # NumPy keeps this, and warns if it first works it out after the next line
    torch.set_flush_denormal(True)  # an optimiser's fading averages would slow a CPU manyfold
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).cpu().new_zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise SokobanError(
            f"PyTorch cannot use the device '{name}'. Use cpu, or see docs/start/install.md."
        ) from None


def gains_by_bfloat16(device: torch.device) -> bool:
    """Whether the device multiplies bfloat16 natively; emulating it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


@contextmanager
def seeded_weights(seed: int) -> Iterator[None]:
    """Seed the networks that are built inside, leaving PyTorch's own generator as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
