"""PPO: stock mlagents-learn, run against a player in a run folder like any other."""

import logging
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from sokoban_agents.agents.ppo.config import resolved
from sokoban_agents.agents.ppo.keys import is_ppo
from sokoban_agents.agents.ppo.orders import Orders
from sokoban_agents.agents.ppo.process import launch
from sokoban_agents.agents.ppo.rehearsal import CHECKPOINTS, rehearse
from sokoban_agents.config import overridden, read_yaml
from sokoban_agents.envs.player import require_mlagents
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import write_whole
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.levels import read_levels
from sokoban_agents.levels.symmetry import room_ids
from sokoban_agents.models.policy import Metadata
from sokoban_agents.parallel import on_stop_request
from sokoban_agents.progress import OnProgress, silence
from sokoban_agents.runs import CONFIG_FILE, MODEL_STEM
from sokoban_agents.runs import folder as run_folder
from sokoban_agents.runs.mlagents import (
    PLAYERS_OWN_MAPS,
    maps_in,
    on_a_player,
    stock_agent,
    summary_of,
    view_in,
)
from sokoban_agents.runs.provenance import write_rooms
from sokoban_agents.training.interruption import Interrupted

# A constant parameter is logged as a lesson of its own name, which is no news.
_NEWS = re.compile(r"\[INFO\] (.*(?:Step: \d|Play button|'(\w+)' is in lesson '(?!\2')).*)")
_STEP = re.compile(r"Step: (\d+)")
_STOCK_BUDGET = 500_000
_logger = logging.getLogger(__name__)


def train_ppo(
    config: dict[str, Any],
    *,
    run_id: str,
    results_dir: Path,
    seed: int | None = None,
    maps: str | Path | None = None,
    env: str | None = None,
    resume: bool = False,
    force: bool = False,
    quiet: bool = False,
    on_progress: OnProgress = silence,
) -> Path:
    """Train with an mlagents-learn config, and return the run's folder.

    `seed`, `maps` and `env` replace the config's own. Ctrl-C and SIGTERM save the run, and are then
    raised as KeyboardInterrupt.
    """
    require_mlagents("PPO")
    run = run_folder.run_path(Path(results_dir), run_id).absolute()
    run_folder.check_available(run, resume, force)
    carries_on = resume and _has_a_checkpoint(run)
    config, level_files = resolved(config, run, seed, maps, env)
    # The trainer would refuse any folder that exists, but this one has been checked.
    config = overridden(
        config, {"checkpoint_settings": {"resume": carries_on, "force": not carries_on}}
    )

    if carries_on:  # the stock trainer would load these weights again, over what it has learned
        named = config.get("behaviors") or ()
        starts = [f"behaviors.{name}.init_path" for name in named]
        config = overridden(config, dict.fromkeys([*starts, "checkpoint_settings.initialize_from"]))

    def stop(number: int, _frame: object) -> None:
        raise Interrupted(run, number)

    with run_folder.claimed(run):
        run_folder.check_available(run, resume, force)  # another run may just have taken it
        if run_folder._is_in_use(run):
            rehearse(config, level_files, run, carries_on)
        if not carries_on:
            run_folder.clear(run)
        try:
            with on_stop_request(stop):
                metadata = _prepare(run, config, level_files)
                output = launch(
                    config, run, Orders(metadata=metadata), _hearer(config, quiet, on_progress)
                )
        except (SokobanError, OSError):
            if not any(run.glob(CHECKPOINTS)):  # so that the id is free again
                run_folder._clear(run, spared=run_folder._is_a_log)
            raise
        finally:
            if (run / f"{MODEL_STEM}.onnx").exists():
                with suppress(OSError):  # a full disk is already being reported
                    run_folder.write_summary(run, summary_of(run, read_yaml(run / CONFIG_FILE)))
    if "Learning was interrupted" in output:
        raise SokobanError(f"Training stopped early. {run} is saved, and --resume carries on.")
    return run


def _has_a_checkpoint(run: Path) -> bool:
    """Whether there is work to resume. A run that was killed before it saved any starts again."""
    if not run_folder._is_in_use(run):
        return False
    if not ((run / CONFIG_FILE).is_file() and is_ppo(read_yaml(run / CONFIG_FILE))):
        raise SokobanError(
            f"{run} holds no config of mlagents-learn's, so it cannot be resumed with this one."
        )
    if not any(run.glob(CHECKPOINTS)) and any(run.rglob(f"{MODEL_STEM}*.onnx")):
        raise SokobanError(f"{run} holds no PPO checkpoint to resume. Use --force to start again.")
    return any(run.glob(CHECKPOINTS))


def _prepare(run: Path, config: dict[str, Any], level_files: dict[Path, str]) -> Any:
    """Write what a run holds from its start, and return the card for its models."""
    for path, text in level_files.items():
        write_whole(path, text)
    if not (run / CONFIG_FILE).exists():  # the launcher soon fills in its defaults
        write_whole(run / CONFIG_FILE, yaml.safe_dump(config, sort_keys=False))
    if not on_a_player(config):
        return None
    levels = read_levels(maps_in(config, run) or PLAYERS_OWN_MAPS)
    write_rooms(run, set(room_ids(levels)))
    view = view_in(config, run, GameSettings()).view_for(levels)
    return Metadata(agent=stock_agent(config), view=view, sampled=True).model_dump()


def _hearer(config: dict[str, Any], quiet: bool, on_progress: OnProgress) -> Callable[[str], None]:
    """Passes on what is news in the trainer's output."""
    budget = _STOCK_BUDGET
    with suppress(LookupError, TypeError, ValueError):  # the trainer will say what is wrong
        budget = max(1, int(float(config["behaviors"][MODEL_STEM]["max_steps"])))

    def hear(line: str) -> None:
        if news := _NEWS.search(line):
            if quiet:
                _logger.info("%s", news[1].strip())
            else:
                print(news[1].strip(), file=sys.stderr)
        if step := _STEP.search(line):
            on_progress(min(1, int(step[1]) / budget), f"step {int(step[1]):,}")

    return hear
