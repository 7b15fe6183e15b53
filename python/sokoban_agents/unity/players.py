"""Where players are, and which rules the checkout's C# has."""

import os
import re
import zlib
from pathlib import Path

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
