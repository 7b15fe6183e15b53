"""Stored data: pickles of plain values, which open without running code, and format headers."""

import pickle
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from sokoban_agents.arrays import Records
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import replacing


def fields_of(records: Records) -> dict[str, Any]:
    return {name: records[name] for name in records.dtype.names or ()}


def fill_fields(records: Records, stored: Mapping[str, Any]) -> None:
    """Undo `fields_of`. A field that was not stored keeps its value."""
    for name, field in fields_of(records).items():
        field[...] = stored.get(name, field)


_ARRAY, _RECORDS, _TENSOR = "__array__", "__records__", "__tensor__"


class _PlainPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> NoReturn:
        # Pickle asks this only about objects that are not plain values.
        raise SokobanError(
            f"A {type(value).__name__} cannot be saved. Use numbers, text, lists, dicts, "
            "arrays and tensors."
        )


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise SokobanError(f"it refers to code ({module!r}, {name!r}), so it was not opened")


def save_plain(path: Path, value: Any) -> None:
    """Replace `path` with a pickle of `value`."""
    with replacing(path) as file:
        _PlainPickler(file, protocol=4).dump(value)


def load_plain(path: Path) -> Any:
    """The plain values in a pickle. One that names any class or function is refused."""
    with path.open("rb") as file:
        try:
            return _PlainUnpickler(file).load()
        except SokobanError as error:
            raise SokobanError(f"{path}: {error}. Ours hold plain values only.") from None
        except Exception as error:  # damage can surface as almost any error
            raise SokobanError(f"{path} is cut short, damaged or not a pickle.") from error


def flattened(value: Any) -> Any:
    """`value` with every array and tensor in it turned into plain values."""
    torch = sys.modules.get("torch")  # without it there are no tensors, and importing it is slow
    if torch and isinstance(value, torch.Tensor):
        return {_TENSOR: flattened(value.detach().cpu().numpy())}
    if isinstance(value, np.ndarray) and value.dtype.names:
        return {_RECORDS: (value.shape, flattened(fields_of(value)))}
    if isinstance(value, np.ndarray):
        return {_ARRAY: (value.dtype.str, value.shape, value.tobytes())}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, dict):
        return {flattened(key): flattened(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [flattened(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def inflated(value: Any) -> Any:
    """The reverse of `flattened`."""
    if isinstance(value, list | tuple):
        return type(value)(inflated(item) for item in value)
    if not isinstance(value, dict):
        return value
    if _ARRAY in value:
        kind, shape, content = value[_ARRAY]
        return np.frombuffer(content, kind).reshape(shape).copy()
    if _RECORDS in value:
        shape, fields = inflated(value[_RECORDS])
        kinds = [(name, field.dtype, field.shape[len(shape) :]) for name, field in fields.items()]
        records = np.zeros(shape, kinds)
        fill_fields(records, fields)
        return records
    if _TENSOR in value:
        import torch

        return torch.from_numpy(inflated(value[_TENSOR]))
    return {key: inflated(item) for key, item in value.items()}


def check_format(stored: Any, kind: str, version: int, source: object) -> dict[str, Any]:
    """`stored`, if it is one of our `kind` files and this release can read its version."""
    if not isinstance(stored, dict) or stored.get("format") != f"sokoban-agents/{kind}":
        raise SokobanError(f"{source} is not a {kind} saved by sokoban-agents.")
    if stored.get("version") not in range(1, version + 1):
        raise SokobanError(
            f"{source} has format version {stored.get('version')!r:.20}, and this release reads "
            f"up to {version}. Upgrade sokoban-agents."
        )
    return stored


def format_header(kind: str, version: int) -> dict[str, Any]:
    """The keys that `check_format` looks for."""
    return {"format": f"sokoban-agents/{kind}", "version": version}
