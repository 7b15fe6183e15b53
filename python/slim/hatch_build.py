"""Gives the slim distribution the very files of the full one, which lie outside this folder."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SameFiles(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        here = Path(self.root)
        if version == "editable":
            raise ValueError("For an editable install, use `pip install --editable .` at the root.")
        if (here / "sokoban_agents").is_dir():  # an unpacked source archive, which has them all
            files = {here / "sokoban_agents": "sokoban_agents"}
        else:
            root = here.parents[1]
            files = {here.parent / "sokoban_agents": "sokoban_agents"}
            for name in ("configs", "maps", "models", "LICENSE"):
                files[root / name] = f"sokoban_agents/bundled/{name}"
        build_data["force_include"] |= {str(path): name for path, name in files.items()}
