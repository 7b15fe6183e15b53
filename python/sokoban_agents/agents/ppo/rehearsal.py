"""Starting the trainer in a scratch folder first, when a mistake would cost an existing run."""

import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from sokoban_agents.agents.ppo.orders import Orders
from sokoban_agents.agents.ppo.process import LOG, launch
from sokoban_agents.config import overridden, read_yaml
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import write_whole
from sokoban_agents.levels import read_levels
from sokoban_agents.runs import CONFIG_FILE
from sokoban_agents.runs.mlagents import PLAYERS_OWN_MAPS, maps_in, on_a_player
from sokoban_agents.training.resuming import LEVELS_CHANGED, by_dotted_key, check_unchanged
from sokoban_agents.unity.players import values_in, words_in

CHECKPOINTS = "*/checkpoint.pt"

_MAY_CHANGE_ON_RESUMING = re.compile(
    r"(engine|torch|checkpoint)_settings\..*|debug|default_settings.*"
    r"|env_settings\.(?!seed$|num_areas$).*"
    r"|environment_parameters\..*\.seed"  # a sampler's, which follows from the run's
    r"|behaviors\.[^.]*\.(max_steps|summary_freq|threaded|init_path|\w*checkpoint\w*)"
)


def rehearse(config: dict[str, Any], level_files: dict[Path, str], run: Path, resume: bool) -> None:
    """Refuse whatever would stop the trainer before its first step, or would change a resumed run.

    Nothing in `run` is touched. The editor is not waited for twice, so there only the config is
    checked.
    """
    if resume:
        _check_game(config, level_files, run)
    scratch = Path(tempfile.mkdtemp(prefix="sokoban-rehearsal-")) / run.name
    copies = {str(path): scratch / path.relative_to(run) for path in level_files}
    for path, text in level_files.items():
        write_whole(copies[str(path)], text)
    for checkpoint in run.glob(CHECKPOINTS) if resume else ():
        write_whole(scratch / checkpoint.relative_to(run), checkpoint.read_bytes())
    changes: dict[str, Any] = {
        "env_settings.env_args": [str(copies.get(word, word)) for word in words_in(config)],
        "checkpoint_settings.results_dir": str(scratch.parent),
    }
    if first := config["checkpoint_settings"].get("initialize_from"):
        if run.parent / first == run and not resume:
            raise SokobanError("A run cannot replace the one that it is initialised from.")
        changes["checkpoint_settings.initialize_from"] = str(run.parent / first)
    orders = Orders("rehearse" if on_a_player(config) else "parse")
    keeps_logs = False
    try:
        output = launch(overridden(config, changes), scratch, orders, lambda _line: None)
        if resume:
            _check_settings(run, read_yaml(scratch / CONFIG_FILE), output)
    except SokobanError as error:
        keeps_logs = str((scratch / LOG).parent) in str(error)
        raise
    finally:
        if not keeps_logs:
            shutil.rmtree(scratch.parent, ignore_errors=True)


def _check_game(config: dict[str, Any], level_files: dict[Path, str], run: Path) -> None:
    before = read_yaml(run / CONFIG_FILE)

    def arguments(values: dict[str, Any]) -> dict[str, str]:
        return {f"--{name}": one[-1] for name, one in values_in(values).items() if name != "maps"}

    def boards(tiers: list[str]) -> list[list[str]]:
        levels = map(read_levels, tiers or [PLAYERS_OWN_MAPS])
        return [sorted(level.board for level in tier) for tier in levels]

    then, now = arguments(before), arguments(config)
    check_unchanged(dict.fromkeys(now) | then, now, run / CONFIG_FILE)
    tiers = [level_files[Path(copy)] for copy in values_in(config).get("maps", [])]
    if boards(maps_in(before, run)) != boards(tiers):
        raise SokobanError(f"{LEVELS_CHANGED} Its own config names them: {run / CONFIG_FILE}")


def _check_settings(run: Path, config: dict[str, Any], output: str) -> None:
    """`config` is as the trainer recorded it, with every default filled in."""
    before, now = by_dotted_key(read_yaml(run / CONFIG_FILE)), by_dotted_key(config)
    if before.get("env_settings.seed") == -1:  # the bare trainer drew one, and did not record it
        now["env_settings.seed"] = -1
    keys = (key for key in before | now if not _MAY_CHANGE_ON_RESUMING.fullmatch(key))
    check_unchanged({key: before.get(key) for key in keys}, now, run / CONFIG_FILE)
    if "Failed to load for module" in output:  # after which it would start a new network
        raise SokobanError(
            f"The checkpoint in {run} does not fit what this player shows it. Use the player that "
            "it began with, or start a new run."
        )
