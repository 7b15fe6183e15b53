"""What a user's own agent needs and ours do not: a digest of its code, and its errors explained."""

import ast
import dis
import functools
import hashlib
import inspect
import itertools
import math
import os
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
from sokoban_agents.models.table import TablePolicy
from sokoban_agents.runs.provenance import Provenance
from sokoban_agents.training.agent import Agent

_OURS = Path(__file__).resolve().parents[1]
_INSTALLED = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
_OTHER_SOURCES = {
    *("load", "loads", "load_file", "loadtxt", "fromfile", "read_bytes", "read_csv"),
    *("read", "readline", "readlines", "read_text", "reader", "DictReader"),
    *("safe_load", "load_dataset"),
    *("read_levels", "generate_levels", "make", "make_vec"),
}
_MOST_TYPED_VALUES = 1_000
"""Code that holds more numbers than this before it trains has got them from somewhere."""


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
    except (Exception, SystemExit) as error:
        modules = {one.__module__ for one in _own_classes(learner)}
        for frame, _ in traceback.walk_tb(error.__traceback__):
            if frame.f_globals.get("__name__") in modules:
                where = f"{learner.__name__}.{frame.f_code.co_name}"
                raise UsersCodeError(f"{where} raised {in_brief(error)}.") from error
        raise


def checked_policy(agent: Agent[Any]) -> Policy:
    """What the agent has learned, once that is seen to play. It might else fail only when saved."""
    policy, method = agent.policy(), f"{type(agent).__name__}.policy"
    if not isinstance(policy, Policy):
        raise SokobanError(
            f"{method} returned a {type(policy).__name__}. Return a TablePolicy or a NetworkPolicy."
        )
    if isinstance(policy, TablePolicy) and not all(
        isinstance(key, bytes) and np.shape(row) == (policy.view.actions,)
        for key, row in itertools.islice(policy.table.items(), 100)
    ):
        raise SokobanError(
            f"{method} returned a table of the wrong form. Take its keys from `keys_of`, and give "
            f"each a list of {policy.view.actions} numbers, one for each action."
        )
    try:
        policy.scores(np.zeros((1, *policy.view.shape), np.uint8))
    except SokobanError:
        raise
    except Exception as error:
        raise UsersCodeError(
            f"{method} must turn planes shaped {policy.view.shape} into {policy.view.actions} "
            f"scores, but its model raised {in_brief(error)}."
        ) from error
    return policy


@functools.cache  # a file may be edited later, but this process goes on running what it loaded
def users_code(learner: type) -> "UsersCode | None":
    """None for a class of ours."""
    return UsersCode(learner) if _own_classes(learner) else None


class UsersCode:
    """A user's class, with all of their other code and the values that it uses."""

    def __init__(self, learner: type) -> None:
        self._modules = {one.__module__ for one in _own_classes(learner)}
        self._seen: set[Any] = set()
        self._text: list[str] = []
        self._names: set[str] = set()
        """Those that its functions mention, and those that its files call as they are loaded."""
        self._values: list[Any] = []
        """The globals and class attributes that they use."""
        self._strings: set[str] = set()
        self._folders = {Path.cwd()}
        self._follow(learner)

        self.digest = hashlib.sha256("\n".join(self._text).encode()).hexdigest()
        """It changes with the code, but not with its comments or layout."""
        self.provenance = self._learned_elsewhere()
        """What it may learn from besides the run's own play."""

    def files(self) -> list[Path]:
        """The files that its code names, if it reads any."""
        if not self._names & _OTHER_SOURCES:
            return []
        paths = (folder / name for folder in self._folders for name in self._strings)
        return sorted({path for path in paths if os.path.isfile(path) and path.suffix != ".py"})  # noqa: PTH113

    def variables(self) -> dict[str, str]:
        """The environment variables that its code names, if it reads any."""
        if not any("'environ'" in text or "'getenv'" in text for text in self._text):
            return {}
        return {name: os.environ[name] for name in sorted(self._strings & set(os.environ))}

    def _learned_elsewhere(self) -> Provenance:
        """The models that it holds. If it reads files or holds data, the rest is unknown."""
        found = Provenance(complete=not self._names & _OTHER_SOURCES, taught="solve" in self._names)
        values, count = list(self._values), 0
        for value in values:
            if isinstance(value, Policy):
                found |= value.metadata.provenance
            elif isinstance(value, dict | list | tuple | set):
                values += value.values() if isinstance(value, dict) else value
            shape = getattr(value, "shape", ())
            count += math.prod(shape) if isinstance(shape, tuple) else 1
            if count > _MOST_TYPED_VALUES or hasattr(value, "state_dict"):
                return found | Provenance()
        return found

    def _follow(self, code: ModuleType | type | FunctionType) -> None:
        if code in self._seen:
            return
        self._seen.add(code)
        module = inspect.getmodule(code)
        # A script also holds the call that trains, which is edited to resume, and a notebook has
        # no file. So of those, only what the class uses counts.
        in_script = module is None or module.__name__ == "__main__"
        if module and not in_script:
            file = _file_of(module)
            if file.suffix != ".py" or not (module.__name__ in self._modules or _is_users(file)):
                return
            self._read(file)
        if isinstance(code, FunctionType):
            self._follow_function(code, in_script)
        elif isinstance(code, type):
            for base in code.__bases__:
                self._follow(base)
            if not hasattr(code, "model_fields"):  # a `Section`'s values are in the config
                for name, member in vars(code).items():
                    self._take(name, member, in_script)

    def _follow_function(self, function: FunctionType, in_script: bool) -> None:
        self._take("defaults", function.__defaults__, in_script)
        blocks = [function.__code__]  # and those of the functions and comprehensions inside it
        for block in blocks:
            blocks += [one for one in block.co_consts if isinstance(one, CodeType)]
            constants = [one for one in block.co_consts if not isinstance(one, CodeType)]
            self._names.update(block.co_names)
            self._strings.update(one for one in constants if isinstance(one, str))
            if in_script:
                self._text.append(repr((block.co_code, block.co_names, *map(_ordered, constants))))
            for step in dis.get_instructions(block):
                if step.opname == "LOAD_GLOBAL" and step.argval in function.__globals__:
                    self._take(step.argval, value := function.__globals__[step.argval], in_script)
                    if isinstance(value, ModuleType) and _file_of(value) in self._seen:
                        for name in sorted(vars(value).keys() & block.co_names):
                            self._take(name, vars(value)[name], in_script=False)

    def _take(self, name: str, value: Any, in_script: bool) -> None:
        for wrapper in ("fget", "func", "__func__", "__wrapped__"):  # such as a property or a cache
            if isinstance(inner := getattr(value, wrapper, None), FunctionType):
                self._take(name, inner, in_script)
        if isinstance(value, ModuleType | type | FunctionType):
            self._follow(value)
        elif not name.startswith("__"):
            self._values.append(value)
            if in_script and isinstance(value, int | float | str | tuple | list | dict):
                with suppress(ValueError, SyntaxError):  # other objects' text may hold an address
                    self._text.append(f"{name} = {ast.literal_eval(repr(value))!r}")

    def _read(self, file: Path) -> None:
        """Take in a file, and the user's other files that it imports."""
        if file in self._seen:
            return
        self._seen.add(file)
        try:
            tree = ast.parse(file.read_bytes())
        except (OSError, SyntaxError):  # it has been removed or broken since, or is never imported
            return
        self._text.append(ast.dump(tree))
        self._folders.add(file.parent)
        for statement in tree.body:
            if isinstance(statement, ast.Assign | ast.AnnAssign | ast.With | ast.Try):
                calls = (one.func for one in ast.walk(statement) if isinstance(one, ast.Call))
                self._names.update(ast.unparse(call).rpartition(".")[2] for call in calls)
        folders = [folder for folder in map(Path, sys.path) if _is_users(folder)]
        folders = [folder for folder in folders if not any(folder.glob("*.dist-info"))]
        for node in ast.walk(tree):
            names, roots = [], [file.parent, *folders]
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                self._strings.add(node.value)
            elif isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                names = [f"{node.module or ''}.{alias.name}" for alias in node.names]
                roots = [file.parents[node.level - 1]] if node.level else roots
            for name in names:
                if name.partition(".")[0] != _OURS.name:
                    for imported in _files_imported_as(name, roots):
                        self._read(imported)


def _ordered(constant: Any) -> Any:
    """A set's order differs from one process to the next."""
    return sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant


def _file_of(module: ModuleType) -> Path:
    return Path(getattr(module, "__file__", None) or "").resolve()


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
