"""Players of changed games, built from copies of the checkout and kept until its C# changes."""

import hashlib
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from filelock import FileLock

from sokoban_agents.unity.building import SOURCES, build_with_dotnet
from sokoban_agents.unity.players import CORE, PLAYER
from support import ROOT

OTHER_RULES = ROOT / "tests/csharp/OtherRules/GridManager.cs"
OTHER_TILES = """        [Tile("o", "#202020")] Hole = 16,
        [Tile("k", "#ffd700")] Key = 32,
        [Tile("D", "#804000")] Door = 64,
        [Tile("q<>", "#c040ff")] Teleport = 128,
"""


@cache
def custom_player(game):
    """The path of a player of `slide` or `ice`, the two examples, or of `other`."""
    folder = ROOT / "builds/custom" / game
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory() as scratch:
        checkout = Path(scratch)
        copy_sources(checkout)
        change_game(checkout, game)
        files = sorted(filter(Path.is_file, checkout.rglob("*")))
        digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
        stamp = folder / "sources.txt"
        if not stamp.is_file() or stamp.read_text() != digest:
            shutil.rmtree(folder, ignore_errors=True)
            build_with_dotnet(checkout, folder)
            stamp.write_text(digest)
    return folder / PLAYER.name


def copy_sources(checkout):
    """All that the .NET player is built from."""
    for source in (path for pattern in SOURCES["dotnet"] for path in ROOT.glob(pattern)):
        copy = checkout / source.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)


def change_game(checkout, game):
    if game == "other":
        shutil.copy(OTHER_RULES, checkout / CORE)
        table = checkout / CORE / "Square.cs"
        table.write_text(table.read_text().replace("Player = 8,\n", f"Player = 8,\n{OTHER_TILES}"))
    else:
        # Under another repository's folder, git would pass over the patch in silence.
        git = ["git", "--git-dir", "none", "apply", ROOT / f"examples/{game}.patch"]
        subprocess.run(git, cwd=checkout, check=True)
