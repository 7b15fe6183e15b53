"""Builds all the C# with warnings as errors, and checks its format. `--fix` formats it instead.

The builds use .NET 10's libraries, so the Unity project's scripts are then compiled once more
against .NET Standard 2.1, which is all that Unity gives them.
"""

import shutil
import subprocess
import sys
import tempfile
import uuid
from functools import cache
from pathlib import Path

from sokoban_agents.errors import SokobanError
from sokoban_agents.files import BUNDLE
from sokoban_agents.unity.building import dotnet, find_dotnet

SOLUTION = BUNDLE / "tests" / "csharp"
SCRIPTS = BUNDLE / "unity" / "SokobanProject" / "Assets" / "Sokoban"
STANDARD = BUNDLE / "builds" / "netstandard2.1.dll"


@cache
def compilers() -> Path:
    return find_dotnet().parent / "sdk" / dotnet("--version").strip() / "Roslyn" / "bincore"


def build(folder: Path) -> None:
    """One compiler serves every project, which halves the time. It is ours alone, and is ended."""
    server = f"sokoban-{uuid.uuid4().hex[:8]}"
    shared = ["-p:UseSharedCompilation=true", f"-p:SharedCompilationId={server}"]
    try:
        dotnet("build", "-m:1", "-nodeReuse:false", *shared, cwd=folder)
    finally:
        dotnet(compilers() / "VBCSCompiler.dll", "-shutdown", f"-pipename:{server}")


def fetch_standard() -> None:
    """SDK 10 would get the reference library from NuGet, but conda-forge's SDK 8 includes it."""
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if conda is None:
        raise SokobanError("Install micromamba, mamba or conda, to fetch .NET Standard 2.1.")
    with tempfile.TemporaryDirectory() as scratch:
        sdk = Path(scratch, "sdk")
        options = ["--yes", "--quiet", "--no-deps", "--override-channels", "-c", "conda-forge"]
        if subprocess.call([conda, "create", *options, "--prefix", sdk, "dotnet-sdk=8"]) != 0:
            raise SokobanError("conda-forge's dotnet-sdk 8 could not be fetched.")
        STANDARD.parent.mkdir(exist_ok=True)
        shutil.move(next(sdk.glob("**/ref/netstandard2.1/netstandard.dll")), STANDARD)


def compile_against_standard() -> None:
    """Only the stand-ins' declarations are compiled, since their bodies may use newer libraries."""
    stand_ins = [*(BUNDLE / "unity" / "HeadlessPlayer" / "Protocol").glob("*.cs")]
    for part in ("Engine", "MLAgents", "Testing"):
        stand_ins += (SOLUTION / "UnityStandIns" / part).glob("*.cs")
    csc = [compilers() / "csc.dll", "-noconfig", "-nostdlib", "-langversion:9", "-target:library"]
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(STANDARD, Path(scratch, "netstandard.dll"))  # csc splits a path at its commas
        csc.append("-reference:netstandard.dll")
        dotnet(*csc, "-refonly", "-out:StandIns.dll", *stand_ins, cwd=Path(scratch))
        options = ["-warnaserror", "-reference:StandIns.dll", "-out:Scripts.dll"]
        dotnet(*csc, *options, *SCRIPTS.rglob("*.cs"), cwd=Path(scratch))


if __name__ == "__main__":
    only_check = [] if "--fix" in sys.argv else ["--verify-no-changes"]
    try:
        if not STANDARD.is_file():
            fetch_standard()
        build(SOLUTION)
        compile_against_standard()
        dotnet("format", "All.slnx", "--no-restore", *only_check, cwd=SOLUTION)
    except SokobanError as error:
        sys.exit(str(error))
    print("The C# builds cleanly, keeps to .NET Standard 2.1 and is formatted.")
