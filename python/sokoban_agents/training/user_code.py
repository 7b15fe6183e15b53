"""What a user's own agent needs and ours do not: a digest of its code, and its errors explained."""

import ast
import functools
import hashlib
import inspect
import random
import site
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from sokoban_agents.errors import SokobanError
from sokoban_agents.imports import UsersCodeError, in_brief
from sokoban_agents.models.policy import Policy
from sokoban_agents.runs.provenance import Provenance

_OURS = Path(__file__).resolve().parents[1]
_INSTALLED = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
_OTHER_SOURCES = {
    *("load", "loads", "load_file", "loadtxt", "fromfile", "read_bytes", "read_csv"),
    *("read", "readlines", "read_text", "load_dataset"),
    *("read_levels", "generate_levels", "make", "make_vec"),
}


def _own_classes(learner: type) -> list[type]:
    theirs = ("sokoban_agents", *sys.stdlib_module_names)
    return [one for one in learner.__mro__ if one.__module__.partition(".")[0] not in theirs]


@contextmanager
def errors_explained(learner: type) -> Iterator[None]:
    """Turn what a user's own class raises into one line, which keeps their traceback."""
    try:
        yield
    except (SokobanError, MemoryError):
        raise
    except Exception as error:
        modules = {one.__module__ for one in _own_classes(learner)}
        for frame, _ in traceback.walk_tb(error.__traceback__):
            if frame.f_globals.get("__name__") in modules:
                where = f"{learner.__name__}.{frame.f_code.co_name}"
                raise UsersCodeError(f"{where} raised {in_brief(error)}.") from error
        raise


def outside_provenance(learner: type) -> Provenance:
    """What a class may learn from besides the run's own play, as far as its methods show.

    That is the models that they use. If they read files or make levels, it is not known.
    """
    found: list[Any] = []
    names: set[str] = set()
    for member in (member for one in _own_classes(learner) for member in vars(one).values()):
        found.append(member)
        if isinstance(function := getattr(member, "__func__", member), FunctionType):
            used = {name for block in _blocks_of(function) for name in block.co_names}
            found += [function.__globals__.get(name) for name in used]
            names |= used
    provenance = Provenance(complete=not names & _OTHER_SOURCES)
    for policy in found:
        if isinstance(policy, Policy):
            provenance |= policy.metadata.provenance
    return provenance


@functools.cache  # a file may be edited later, but this process goes on running what it loaded
def code_digest(learner: type) -> str | None:
    """Changes with a class's code, and with the user's other modules that it imports.

    Comments and layout do not count. It is None for a class of ours.
    """
    seen: set[Any] = set()
    parts = [part for one in _own_classes(learner) for part in _code_of(one, seen)]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest() if parts else None


def _code_of(value: Any, seen: set[Any], installed_too: bool = True) -> Iterator[str]:
    """The text of a module, class or function, and of all the user's code that it uses."""
    module = inspect.getmodule(value)
    file = getattr(module, "__file__", None)
    # A script also holds the call that trains, which is edited to resume. A notebook has no file.
    if module and module.__name__ != "__main__" and file and file.endswith(".py"):
        if installed_too or _is_users(Path(file)):
            yield from _code_in_file(Path(file).resolve(), seen)
    elif value not in seen and (module is None or module.__name__ == "__main__"):
        seen.add(value)
        if isinstance(value, FunctionType):
            yield from _code_of_function(value, seen)
        elif isinstance(value, type):
            fields = getattr(value, "model_fields", None)  # a `Section`'s values are in the config
            for name, member in vars(value).items() if fields is None else ():
                yield from _code_of_value(name, member, seen)


def _blocks_of(function: FunctionType) -> list[CodeType]:
    """Its code, and that of the functions and comprehensions inside it."""
    blocks = [function.__code__]
    for block in blocks:
        blocks.extend(one for one in block.co_consts if isinstance(one, CodeType))
    return blocks


def _code_of_function(function: FunctionType, seen: set[Any]) -> Iterator[str]:
    yield from _code_of_value("defaults", function.__defaults__, seen)
    for block in _blocks_of(function):
        values = [one for one in block.co_consts if not isinstance(one, CodeType)]
        values = [sorted(map(repr, one)) if isinstance(one, frozenset) else one for one in values]
        yield repr((block.co_code, block.co_names, values))
        for name in block.co_names:
            if name in function.__globals__:
                yield from _code_of_value(name, function.__globals__[name], seen)


def _code_of_value(name: str, value: Any, seen: set[Any]) -> Iterator[str]:
    value = getattr(value, "__func__", value.fget if isinstance(value, property) else value)
    if isinstance(value, ModuleType | type | FunctionType):
        yield from _code_of(value, seen, installed_too=False)
    elif isinstance(value, int | float | str | tuple | list | dict) and not name.startswith("__"):
        with suppress(ValueError, SyntaxError):  # other objects' text may hold their address
            yield f"{name} = {ast.literal_eval(repr(value))!r}"


def _code_in_file(file: Path, seen: set[Any]) -> Iterator[str]:
    if file in seen:
        return
    seen.add(file)
    try:
        tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError):  # it has been removed or broken since, or is never imported
        return
    yield ast.dump(tree)
    folders = [folder for folder in map(Path, sys.path) if _is_users(folder)]
    folders = [folder for folder in folders if not any(folder.glob("*.dist-info"))]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names, roots = [alias.name for alias in node.names], [file.parent, *folders]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module or ''}.{alias.name}" for alias in node.names]
            roots = [file.parents[node.level - 1]] if node.level else [file.parent, *folders]
        else:
            continue
        for name in names:
            if name.partition(".")[0] == _OURS.name:
                continue
            for imported in _files_imported_as(name, roots):
                yield from _code_in_file(imported, seen)


def _files_imported_as(name: str, roots: list[Path]) -> Iterator[Path]:
    """For `a.b`: `a.py`, or `a/__init__.py` and `a/b.py`, under any of the roots."""
    for path in roots:
        for part in filter(None, name.split(".")):
            path /= part
            for file in (path.with_name(f"{part}.py"), path / "__init__.py"):
                if file.is_file():
                    yield file.resolve()


def _is_users(path: Path) -> bool:
    others = [_OURS, *(Path(one).resolve() for one in _INSTALLED)]
    return not any(map(path.resolve().is_relative_to, others))


class GlobalGenerators:
    """Python's, NumPy's and PyTorch's, which a user's agent may draw from. Ours have their own."""

    def __init__(self) -> None:
        import torch  # here, so that our tables never wait for it

        self._torch = torch

    def seed(self, number: int) -> None:
        random.seed(number)
        np.random.seed(number)
        self._torch.manual_seed(number)

    def state(self) -> dict[str, Any]:
        cuda = self._torch.cuda
        return {
            "python": random.getstate(),
            "numpy": np.random.get_state(),
            "torch": self._torch.get_rng_state(),
            "gpus": cuda.get_rng_state_all() if cuda.is_initialized() else [],
        }

    def restore(self, saved: dict[str, Any]) -> None:
        random.setstate(saved["python"])
        np.random.set_state(saved["numpy"])
        self._torch.set_rng_state(saved["torch"])
        if len(saved["gpus"]) == self._torch.cuda.device_count():
            self._torch.cuda.set_rng_state_all(saved["gpus"])
