"""The remedy for builds that fail with CS0400: a mended copy of Unity's inference package.

That package and ML-Agents both ship Google.Protobuf_Packed.dll, and Unity keeps one file of a
name. The inference package's is for the editor alone, but is marked for players too, so it hides
the one that a build needs. Unity prefers a package in Packages/ to its read-only cache.
"""

import json
import re
import shutil
from pathlib import Path

PACKAGE = "com.unity.ai.inference"

_LIBRARY_SETTINGS = "Editor/ONNX/Google.Protobuf_Packed.dll.meta"
_OUR_MARK = ".copied-by-sokoban-build"


def copy_in(project: Path) -> Path | None:
    """Our copy, if the project has one. A copy that the user embedded is not ours to change."""
    folder = project / "Packages" / PACKAGE
    return folder if (folder / _OUR_MARK).is_file() else None


def is_outdated(project: Path) -> bool:
    """Whether our copy hides another version, which the manifest now asks for."""
    copy = copy_in(project)
    return copy is not None and not _is_wanted(copy, project)


def remove_if_outdated(project: Path) -> None:
    if is_outdated(project):
        shutil.rmtree(project / "Packages" / PACKAGE)


def make(project: Path) -> bool:
    """Copy the package out of the cache and mend it. False if that cannot be, or has been, done."""
    folder = project / "Packages" / PACKAGE
    cached = sorted((project / "Library" / "PackageCache").glob(f"{PACKAGE}*/{_LIBRARY_SETTINGS}"))
    source = next((one.parents[2] for one in cached if _is_wanted(one.parents[2], project)), None)
    if source is None or folder.exists():
        return False

    # Unity would import half a copy, so it is made elsewhere and then moved.
    fresh = project / "Library" / f"{PACKAGE}.new"
    shutil.rmtree(fresh, ignore_errors=True)
    for file in source.rglob("*"):
        if file.is_file():  # one by one, since copytree would keep the cache's read-only modes
            copied = fresh / file.relative_to(source)
            copied.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copied)
    settings = fresh / _LIBRARY_SETTINGS
    settings.write_text(_for_the_editor_alone(settings.read_text("utf-8")), "utf-8")
    (fresh / _OUR_MARK).touch()
    fresh.rename(folder)
    return True


def _for_the_editor_alone(settings: str) -> str:
    """Switch off every platform but the editor, in either of the forms that Unity writes."""
    platform, lines = "", []
    for line in settings.splitlines():
        if heading := re.fullmatch(
            r"\s+:? ?(Any|Editor|Standalone|Linux64|OSX\w*|Win\w*)\b.*", line
        ):
            platform = heading[1]
        if platform not in ("", "Editor"):
            line = re.sub(r"(enabled): 1", r"\1: 0", line)
            line = re.sub(r"(Exclude (?!Editor)[\w ]+): 0", r"\1: 1", line)
        lines.append(line)
    return "\n".join(lines) + "\n"


def _is_wanted(package: Path, project: Path) -> bool:
    try:
        wanted = json.loads((project / "Packages" / "manifest.json").read_bytes())["dependencies"]
        version = json.loads((package / "package.json").read_bytes())["version"]
    except (OSError, ValueError, LookupError):
        return True  # the editor says what is wrong with those files
    return bool(wanted.get(PACKAGE, version) == version)
