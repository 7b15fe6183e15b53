"""Reading a `.pt` file without PyTorch's unpickler, so that opening one cannot run code.

Such a file is a zip. Its `data.pkl` describes tensors, whose numbers lie in `data/KEY`. The
pickle may name only the few things in `_Reader.find_class`, and each is a function of ours.
"""

import collections
import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from sokoban_agents.errors import SokobanError

_STORAGE_TYPES = {
    "FloatStorage": torch.float32,
    "DoubleStorage": torch.float64,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ShortStorage": torch.int16,
    "CharStorage": torch.int8,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}


class HoldsCodeError(SokobanError):
    """A `.pt` file holds more than tensors and plain values."""


def read_torch_file(path: Path) -> Any:
    """The tensors and plain values that `torch.save` wrote. The tensors are on the CPU."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _Reader(archive).load()
        except HoldsCodeError:
            raise HoldsCodeError(
                f"{path} holds code or objects as well as weights, so it was not opened."
            ) from None
        except Exception as error:  # damage can surface as almost any error
            raise SokobanError(f"{path} is cut short, damaged or not a PyTorch file.") from error


class _Reader(pickle.Unpickler):
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._folder = archive.namelist()[0].partition("/")[0]
        self._storages: dict[str, torch.Tensor] = {}
        super().__init__(archive.open(f"{self._folder}/data.pkl"))

    def find_class(self, module: str, name: str) -> Any:
        # A pickle can set attributes of whatever it is given, so each function is made afresh.
        match module, name:
            case "collections", "OrderedDict":
                return lambda: collections.OrderedDict()
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda *arguments: _Slot(_tensor(*arguments[:4]))
            case "torch._utils", "_rebuild_parameter":
                return lambda slot, *_: slot
            case "torch", _ if name in _STORAGE_TYPES:
                return name
        raise HoldsCodeError

    def persistent_load(self, identifier: Any) -> "_Slot":
        _, kind, key, _, _ = identifier
        if key not in self._storages:
            content = self._archive.read(f"{self._folder}/data/{key}")
            numbers = torch.tensor(np.frombuffer(content, np.uint8))
            dtype = _STORAGE_TYPES[kind]
            self._storages[key] = numbers.view(dtype) if content else torch.empty(0, dtype=dtype)
        return _Slot(self._storages[key])

    def load(self) -> Any:
        return _unwrapped(super().load())


class _Slot:
    """Stands for a tensor while the pickle runs, which could otherwise call its methods."""

    __slots__ = ("tensor",)

    def __init__(self, tensor: torch.Tensor) -> None:
        self.tensor = tensor

    def __setstate__(self, state: Any) -> None:
        raise HoldsCodeError


def _tensor(storage: _Slot, offset: int, shape: Any, strides: Any) -> torch.Tensor:
    tensor = storage.tensor.as_strided(shape, strides, offset)  # checks that it is in bounds
    if tensor.numel() > storage.tensor.numel():  # a few bytes could else ask for any memory
        raise ValueError("a tensor is larger than its storage")
    return tensor.clone()


def _unwrapped(value: Any) -> Any:
    if isinstance(value, _Slot):
        return value.tensor
    if isinstance(value, dict):
        return {key: _unwrapped(item) for key, item in dict.items(value)}
    if isinstance(value, list | tuple):
        return type(value)(_unwrapped(item) for item in value)
    return value
