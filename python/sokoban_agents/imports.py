"""Importing: a user's own code, packages that may be missing, and modules that load late."""

import hashlib
import importlib
import importlib.util
import operator
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from sokoban_agents.errors import SokobanError
from sokoban_agents.files import given_path


def after_import(name: str, action: Callable[[ModuleType], None]) -> None:
    """Call `action` with the module: now if it is loaded, and else as soon as it is."""
    if name in sys.modules:
        action(sys.modules[name])
    else:
        _WATCHER.actions[name] = action


class _Watcher:
    def __init__(self) -> None:
        self.actions: dict[str, Callable[[ModuleType], None]] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self.actions:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (one.find_spec(name, path, target) for one in later if hasattr(one, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader, self.actions[name])  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any, action: Callable[[ModuleType], None]) -> None:
        self._loader, self._action = loader, action

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._action(module)


_WATCHER = _Watcher()
sys.meta_path.insert(0, _WATCHER)


LEFT_OUT = {
    *("filelock", "jinja2", "matplotlib", "onnx"),
    *("onnxruntime", "safetensors", "submitit", "tensorboard", "torch"),
}


@contextmanager
def may_need_full_install() -> Iterator[None]:
    """Turn a failure to import one of `LEFT_OUT` into advice. It also decorates functions."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in LEFT_OUT:
            raise
        raise _advice(package) from None


def require(*packages: str) -> None:
    """Refuse now what would otherwise fail after long work."""
    for package in packages:
        if not find_spec(package):
            raise _advice(package)


def _advice(package: str) -> SokobanError:
    return SokobanError(
        f"This needs {package}, which sokoban-agents-slim leaves out. Install the full "
        "sokoban-agents: `pip install .` in a clone."
    )


_NAME = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
_REFERENCE = re.compile(rf"(?:{_NAME}|.+\.py):{_NAME}")
_FILE_SUFFIXES = (".onnx", ".pkl", ".pt", ".zip", ".yaml")
_PACKAGE = str(Path(__file__).parents[1]) + os.sep


class UsersCodeError(SokobanError):
    """A user's own code raised the exception that is this one's cause."""

    def users_traceback(self) -> str:
        """As Python would print it, from the first line that is not ours."""
        error = self.__cause__ or self
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename.startswith(
            (_PACKAGE, "<frozen importlib", importlib.__file__)
        ):
            frames = frames.tb_next
        return "".join(traceback.format_exception(type(error), error, frames))


def in_brief(error: BaseException) -> str:
    """Its kind, and the first line of its message."""
    message = str(error).strip().partition("\n")[0][:200].rstrip(".")
    return type(error).__name__ + (message and f": {message}")


def names_code(model: object) -> bool:
    """Whether it is `module:name` or `file.py:name`. A `Path`, or a file's name, never is."""
    return (
        isinstance(model, str)
        and _REFERENCE.fullmatch(model) is not None
        and not model.lower().endswith(_FILE_SUFFIXES)
        and not os.path.lexists(given_path(model))
    )


def imported(reference: str) -> Any:
    """What `module:name` names. This runs the module."""
    module, name = module_of(reference), reference.rpartition(":")[2]
    try:
        return operator.attrgetter(name)(module)
    except AttributeError:
        where = getattr(module, "__file__", None) or module.__name__
        raise SokobanError(f"{where} defines no '{name}'.") from None


def module_of(reference: str) -> ModuleType:
    """The module in `module:name`, which is looked for in the current folder first."""
    module = reference.rpartition(":")[0]
    file = given_path(module).absolute() if module.endswith(".py") else _hidden_file(module)
    if file and not file.is_file():
        raise SokobanError(f"There is no file at '{module}'.")
    if (folder := str(file.parent if file else Path.cwd())) not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()  # the file may be newer than this process
    try:
        return _run_once(file) if file else importlib.import_module(module)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise SokobanError(
                f"There is no module '{module}' in this folder or among the installed ones. "
                "Name one elsewhere as path/to/file.py:name."
            ) from None
        raise UsersCodeError(f"Importing {module} raised {in_brief(error)}.") from error


def _hidden_file(module: str) -> Path | None:
    """The current folder's `code.py`, say, where importing would find Python's own instead."""
    file = Path.cwd() / f"{module}.py"
    if "." in module or not file.is_file():
        return None
    try:
        spec = importlib.util.find_spec(module)
    except ValueError:  # it is imported already, and has no spec
        return None
    return file if spec and Path(spec.origin or "").resolve() != file.resolve() else None


def _run_once(file: Path) -> ModuleType:
    # Two folders may each hold a policy.py.
    name = f"{file.stem}_{hashlib.sha256(os.fsencode(file)).hexdigest()[:8]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, file)
        assert spec
        assert spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
