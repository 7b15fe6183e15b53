"""Reading YAML configs into typed sections, with errors that name the key."""

import copy
import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from sokoban_agents.errors import SokobanError

MAX_CONFIG_BYTES = 256 * 1024

_TAG = "tag:yaml.org,2002:"
_NOT_NAMES = {_TAG + kind for kind in ("bool", "int", "float", "null", "timestamp")}
_MAPPING = "give lines of `key: value`"
_IN_YAML_TERMS = {
    "dict_type": _MAPPING,
    "model_type": _MAPPING,
    "tuple_type": "give a list, in [brackets]",
    "too_long": "give fewer values",
    "too_short": "give more values",
    "int_parsing": "give a whole number, in digits only",
    "float_parsing": "give a number such as 0.5 or 1e-3",
}
_HINTS = {
    "'\\t'": "Indent with spaces, not tabs.",
    "'`'": "Remove the ``` lines.",
    "escape": "Put a path with backslashes in 'single quotes'.",
}


class Section(BaseModel):
    """A part of a config. Unknown keys are refused, so a typo never passes for a default."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _read_as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        field = cls.model_fields[info.field_name or ""]
        if value is None and isinstance(field.default, Section):  # a heading with nothing under it
            return field.default
        if isinstance(value, bool) and _is_a_number(field.annotation):
            raise ValueError("give a number, not yes or no")
        return value


S = TypeVar("S", bound=Section)


def _is_a_number(annotation: Any) -> bool:
    """Whether a field takes numbers, perhaps bounded or optional, and not booleans as well."""
    inner = get_args(annotation)
    return annotation in (int, float) or (bool not in inner and any(map(_is_a_number, inner)))


class _Loader(yaml.SafeLoader):
    """YAML with each alias (*name) written out, and no key given twice."""

    def __init__(self, text: str | bytes) -> None:
        super().__init__(text)
        self._size = 0
        self._size_of: dict[yaml.Node | None, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> Any:
        size_before, event = self._size, cast(Any, self).peek_event()
        node = super().compose_node(parent, index)
        if not isinstance(event, yaml.AliasEvent):
            self._size += 1 + len(getattr(event, "value", ""))
            self._size_of[node] = self._size - size_before
            if isinstance(node, yaml.MappingNode):
                _read_keys(node)
            return node
        # A few lines of nested aliases can stand for billions of values, and one that is inside
        # its own anchor for endless ones.
        self._size += self._size_of.get(node, MAX_CONFIG_BYTES)
        if self._size > MAX_CONFIG_BYTES:
            problem = "its aliases (*name) stand for too many values"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=cast(Any, event.start_mark))
        return _copy_of(node)  # so that changing one value leaves its twins alone

    def construct_as_typed(self, node: yaml.ScalarNode) -> int | float | str:
        text = self.construct_scalar(node)
        if re.fullmatch(r"[-+]?0\d+", text):
            return int(text)
        if ":" in text or node.tag.endswith("timestamp"):
            return text
        number: float = yaml.SafeLoader.yaml_constructors[node.tag](self, node)
        return number


def _read_keys(mapping: yaml.MappingNode) -> None:
    seen = set()
    for key, _ in mapping.value:
        if str(key.value) in seen and key.value != "<<":
            problem = f"'{key.value}' is given twice; keep one"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        seen.add(str(key.value))
        if key.tag in _NOT_NAMES:  # a setting may be called `on`, or 0.10
            key.tag = f"{_TAG}str"


def _copy_of(node: Any) -> Any:
    twin = copy.copy(node)
    if isinstance(node, yaml.MappingNode):
        twin.value = [(key, _copy_of(value)) for key, value in node.value]
    elif isinstance(node, yaml.SequenceNode):
        twin.value = [_copy_of(item) for item in node.value]
    return twin


# PyYAML follows YAML 1.1, where 010 is 8, 1:30 is 90, 2026-01-31 is not text and 1e-3 is.
for _kind in ("int", "float", "timestamp"):
    _Loader.add_constructor(_TAG + _kind, _Loader.construct_as_typed)
_Loader.add_implicit_resolver(
    f"{_TAG}float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


def read_yaml(path: Path) -> dict[str, Any]:
    """The keys and values in a YAML file."""
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise SokobanError(f"{path} is too large for a config ({MAX_CONFIG_BYTES:,} bytes).")
    values = _parse_yaml(path.read_bytes(), str(path))
    if not isinstance(values, dict):
        raise SokobanError(f"{path} is not a config: it should hold lines of `key: value`.")
    return values


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`--set` arguments such as `game.max_steps=50`, as values by dotted key."""
    values = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise SokobanError(f"--set {assignment}: write KEY=VALUE, as in game.max_steps=50.")
        values[key.strip()] = _parse_yaml(text, f"--set {key}")
    return values


def overridden(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of `values` with `changes` merged in. Their keys may be dotted, nested or both."""
    result = copy.deepcopy(dict(values))
    for dotted, change in changes.items():
        key, _, rest = str(dotted).partition(".")
        if rest or isinstance(change, Mapping):
            inner = result.get(key)
            inner = inner if isinstance(inner, dict) else {}
            result[key] = overridden(inner, {rest: change} if rest else change)
        else:
            result[key] = change
    return result


def by_dotted_key(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested values as flat ones. Sections in a list are numbered."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, list) and value and isinstance(value[0], Mapping):
            flat[f"the length of {prefix}{key}"], value = len(value), dict(enumerate(value))
        is_section = isinstance(value, Mapping)
        flat |= by_dotted_key(value, f"{prefix}{key}.") if is_section else {f"{prefix}{key}": value}
    return flat


def validated(section: type[S], values: Any, source: str, prefix: str = "") -> S:
    """`values` as a `section`. Errors name `source`, and give keys after `prefix`."""
    try:
        return section.model_validate(values)
    except ValidationError as error:
        # A misspelt key also makes the right one go missing; the misspelling is the cause.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    location = [str(part) for part in first["loc"]]
    if location and first["type"] != "missing" and isinstance(first["loc"][-1], int):
        location.pop()  # the value is quoted, and `7x9` was not typed as a list
    key = prefix + ".".join(location)
    if first["type"] == "extra_forbidden":
        word, choices = location[-1], _keys_at(section, location[:-1])
        is_typo = difflib.get_close_matches(word, choices, cutoff=0.8)
        home = None if is_typo else _home_of(word.rpartition(".")[2], section)
        hint = f"It goes under '{prefix}{home}'." if home else did_you_mean(word, choices)
        raise SokobanError(f"{source}: unknown key {key!r}. {hint}")
    if first["type"] == "missing":
        raise SokobanError(f"{source}: '{key}' is missing.")
    reason = _IN_YAML_TERMS.get(first["type"], first["msg"].removeprefix("Value error, "))
    if first["type"] != "value_error":
        reason = f"{reason[0].lower()}{reason[1:]}, not {first['input']!r:.60}"
    raise SokobanError(f"{source}: {key}: {reason}." if location else f"{source}: {reason}.")


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or all of them when none is near."""
    choices = list(choices)
    nearest = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(choices)}."


def _keys_at(section: type[Section], location: list[str]) -> list[str]:
    for part in location:
        section = dict(_subsections(section)).get(part, section)
    return list(section.model_fields)


def _home_of(key: str, section: type[Section]) -> str | None:
    """The first section within `section` that has this key, as a dotted name."""
    for name, inner in _subsections(section):
        if key in inner.model_fields:
            return name
        if deeper := _home_of(key, inner):
            return f"{name}.{deeper}"
    return None


def _subsections(section: type[Section]) -> Iterator[tuple[str, type[Section]]]:
    for name, field in section.model_fields.items():
        for kind in (field.annotation, *get_args(field.annotation)):
            if hasattr(kind, "model_fields"):
                yield name, cast(type[Section], kind)


def _parse_yaml(text: str | bytes, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        raise SokobanError(f"{source}{_fault_in(error)}") from None
    except yaml.YAMLError:
        raise SokobanError(f"{source} is not readable text. Save it as UTF-8.") from None
    except RecursionError:
        raise SokobanError(f"{source} is nested too deeply for a config.") from None
    except ValueError as error:
        raise SokobanError(f"{source}: {error}. Put text in quotes.") from None


def _fault_in(error: yaml.MarkedYAMLError) -> str:
    mark, problem = error.problem_mark, str(error.problem)
    if mark is None:
        return f": {problem}."
    # YAML takes a no-break space for text, and may stumble only on a later line.
    for number, line in enumerate((mark.buffer or "").splitlines()[: mark.line + 1], 1):
        if re.match(r"[\w .]+:\N{NO-BREAK SPACE}", line):
            return f", line {number}: a no-break space follows the key. Retype it."
    hints = [hint for sign, hint in _HINTS.items() if sign in problem]
    return " ".join([f", line {mark.line + 1}: {problem}.", *hints])
