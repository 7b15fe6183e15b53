"""Where players are, and which rules the checkout's C# has."""

import os
import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from sokoban_agents.errors import SokobanError
from sokoban_agents.files import CHECKOUT, given_path

PLAYER = Path("builds/headless/Sokoban")
"""The built player in a checkout, named as ML-Agents takes it on every system."""

CORE = Path("unity/SokobanProject/Assets/Sokoban/Core")

EDITOR = "editor"
"""In place of a player's path: wait for Play in the Unity editor."""


def built_player() -> Path | None:
    """The player that `sokoban build` made, if there is one."""
    if CHECKOUT and _executable_at(CHECKOUT / PLAYER):
        return CHECKOUT / PLAYER
    return None


def find_executable(player: str | Path) -> Path:
    """The program to run for a player's path, with or without its suffix, or for its folder."""
    path = given_path(player).absolute()
    executable = _executable_at(path) or _executable_at(path / PLAYER.name)
    if executable is None:
        raise SokobanError(
            f"There is no player at '{player}'. Make one with `sokoban build`, "
            "or choose --env python or --env editor."
        )
    if not os.access(executable, os.X_OK):
        raise SokobanError(f"{executable} cannot be run. If it is a player, give it `chmod +x`.")
    return executable


def core_sources() -> list[Path]:
    """The checkout's C# game. An installed wheel has none."""
    return sorted((CHECKOUT / CORE).rglob("*.cs")) if CHECKOUT else []


def rules_fingerprint() -> str:
    """What a player built from this checkout reports. Core's Fingerprint.cs has the same sum."""
    assert CHECKOUT is not None
    sources = {path.relative_to(CHECKOUT / CORE).as_posix(): path for path in core_sources()}
    not_rules = re.findall(r'"([\w/]+\.cs)"', _fingerprint_source())
    names = sorted(sources.keys() - not_rules)
    text = "".join(f"{name}\n{sources[name].read_text('utf-8-sig', 'replace')}\n" for name in names)
    return f"{zlib.crc32(text.encode()):08x}"


def has_custom_rules() -> bool:
    """Whether the checkout's rules differ from those that the mirror was proved against."""
    return (
        bool(core_sources()) and f'Classic = "{rules_fingerprint()}"' not in _fingerprint_source()
    )


def _fingerprint_source() -> str:
    assert CHECKOUT is not None
    source = CHECKOUT / CORE / "Fingerprint.cs"
    return source.read_text("utf-8", "replace") if source.is_file() else ""


def _executable_at(path: Path) -> Path | None:
    bundle = path if path.suffix == ".app" else Path(f"{path}.app")
    candidates = [path, Path(f"{path}.x86_64"), Path(f"{path}.exe")]
    candidates += [bundle / "Contents" / "MacOS" / bundle.stem]
    candidates += sorted(bundle.glob("Contents/MacOS/*"))  # Unity names it after the product
    return next((candidate for candidate in candidates if candidate.is_file()), None)


_IS_NO_VALUE = re.compile(r"-(?![\d.])")  # a dash starts an argument, unless it is a minus sign


class Argument(NamedTuple):
    name: str
    """Such as `max_steps` for `--max-steps`; empty for one of Unity's own."""
    value: str
    """`true` for a switch that stands alone."""
    words: list[str]


def arguments_in(config: Mapping[str, Any]) -> list[Argument]:
    """The config's `env_settings.env_args`, in order."""
    settings = config.get("env_settings") or {}
    given = settings.get("env_args") or [] if isinstance(settings, dict) else None
    if not isinstance(given, list):
        raise SokobanError('env_settings.env_args should be a list, such as [--boards, "128"].')
    words, arguments = [str(word) for word in given], []
    while words:
        flag, equals, value = words[0].partition("=")
        name = flag[2:].replace("-", "_") if flag.startswith("--") else ""
        count = 2 if name and not equals and words[1:] and not _IS_NO_VALUE.match(words[1]) else 1
        value = value if equals else words[1] if count == 2 else "true"
        arguments.append(Argument(name, value, words[:count]))
        words = words[count:]
    return arguments


def values_in(config: Mapping[str, Any]) -> dict[str, list[str]]:
    """Every value of each argument. A player takes the last, but all of `maps`."""
    values: dict[str, list[str]] = {}
    for name, value, _ in arguments_in(config):
        if name:
            values.setdefault(name, []).append(value)
    return values


def words_in(config: Mapping[str, Any], without: str | None = None) -> list[str]:
    """The arguments as they are typed, less those of one name."""
    return [word for one in arguments_in(config) if one.name != without for word in one.words]
