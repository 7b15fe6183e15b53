"""`train`."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sokoban_agents.agents.ppo.keys import is_ppo
from sokoban_agents.config import overridden
from sokoban_agents.envs.game import MIRROR, choose_env, describe_env
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import find_config, given_path
from sokoban_agents.imports import may_need_full_install, require
from sokoban_agents.levels import Level, read_levels
from sokoban_agents.levels.sources import LevelSource, is_named
from sokoban_agents.levels.writing import plain_text
from sokoban_agents.models.loading import model_file
from sokoban_agents.progress import announce, bar, collected_notes
from sokoban_agents.runs import CONFIG_FILE
from sokoban_agents.runs.mlagents import maps_in
from sokoban_agents.text import Part, Shown, counted
from sokoban_agents.training.agent import Agent
from sokoban_agents.training.config import TrainConfig, read_config_values, resolve_config
from sokoban_agents.training.interruption import Interrupted
from sokoban_agents.training.registry import name_of, plays
from sokoban_agents.unity.players import words_in

Config = str | Path | Mapping[str, Any] | type[Agent[Any]]


@dataclass(frozen=True, repr=False)
class Run(Shown):
    """A finished run."""

    folder: Path
    summary: dict[str, Any]
    """Such as its `steps`, `seconds` and `stop_reason`."""
    notes: list[str] = field(default_factory=list)
    """What the command would have warned of."""

    @property
    def model(self) -> Path:
        """The model's file, which `evaluate` and `load_model` take."""
        return model_file(self.folder)

    def __fspath__(self) -> str:
        return str(self.folder)

    def _parts(self) -> list[Part]:
        return [*outcome_in_words(self.summary), f"Saved in {self.folder}."]


@may_need_full_install()
def train(
    config: Config,
    *,
    maps: LevelSource | None = None,
    env: str | Path | None = None,
    seed: int | None = None,
    run_id: str | None = None,
    results_dir: str | Path = "results",
    resume: bool = False,
    force: bool = False,
    settings: Mapping[str, Any] | None = None,
    device: str | None = None,
    encoding: str | None = None,
    progress: bool = True,
) -> Run:
    """Train an agent, and save it in `results_dir/run_id`.

    Args:
        config: A bundled name such as `dqn` or `ppo`, a YAML file, a dict with a config's keys,
            or a subclass of `Agent`.
        maps: A path, a bundled name, board text, a `Level`, or any iterable of those.
        env: `python`, `editor` or a player's path. By default the built player, if there is one.
        seed: By default the config's, or 0.
        run_id: By default the config's name, numbered if that is taken.
        resume: Carry on from the run's checkpoint.
        force: Replace the run of this id.
        settings: Changes to the config by dotted key, as in `{"training.steps": 20_000}`.
        device: `auto`, `cpu`, `cuda` or `mps`.
        encoding: That of the level files, if it is not UTF-8.
        progress: Show a bar in a terminal or a notebook.

    Ctrl-C saves the run, which `resume` continues, and then raises KeyboardInterrupt.
    """
    require("onnx", "tensorboard")
    from sokoban_agents.runs.folder import named_run, read_summary

    if not isinstance(settings or {}, Mapping):
        raise SokobanError('settings is a dict, such as {"training.steps": 20_000}.')
    name, path, values = _read(config)
    values = _plain(overridden(values, settings or {}))
    source = str(path or name) + (" with its changes" if settings else "")
    maps = values.get("maps") if maps is None else maps
    if maps is None and encoding is not None:
        raise SokobanError("The encoding is that of the maps, so give those too.")
    if maps is not None and (encoding is not None or not is_named(maps)):  # the run keeps a copy
        maps = plain_text(read_levels(maps, encoding=encoding))
    flags = _plain({"maps": maps, "env": env, "seed": seed})
    results, run_id = given_path(results_dir), None if run_id is None else str(run_id)
    if resume and run_id is None and path and path.name == CONFIG_FILE:  # which names its own run
        own = path.parent if path.parent.name.strip(".") else path.resolve().parent
        results, run_id = own.parent, own.name

    fresh = not (resume or force)
    with collected_notes() as notes, named_run(results, run_id, name, fresh) as folder:
        if is_ppo(values):
            from sokoban_agents.agents.ppo.train import train_ppo

            if path and maps is None and (tiers := maps_in(values, path.parent)):
                words = [word for tier in tiers for word in ("--maps", tier)]
                words += words_in(values, without="maps")
                values = overridden(values, {"env_settings.env_args": words})
            if device is not None:
                chosen = None if device == "auto" else device
                values = overridden(values, {"torch_settings.device": chosen})
            with bar("Training with mlagents-learn.", progress) as show:
                flags |= {"run_id": folder.name, "resume": resume, "force": force}
                train_ppo(values, results_dir=results, quiet=True, on_progress=show, **flags)
        else:
            values |= {k: one for k, one in (flags | {"device": device}).items() if one is not None}
            resolved = resolve_config(values, source)
            _check_flags(resolved, env, device)
            train_resolved(resolved, folder, resume, force, progress)
    summary = read_summary(folder) or {}
    return Run(folder, {k: summary[k] for k in summary if k not in ("format", "version")}, notes)


def train_resolved(
    config: TrainConfig, folder: Path, resume: bool, force: bool, progress: bool = True
) -> dict[str, Any]:
    """Train one of our own learners behind a bar, and return its summary."""
    from sokoban_agents.training.running import train

    where = describe_env(choose_env(config.env)) if plays(config.agent) else "the solver"
    announce(f"Training {config.agent} with {where}, seed {config.seed}.")
    with bar("Training.", progress) as show:
        summary = train(config, folder, resume=resume, force=force, on_progress=show)
    if not summary["finished"]:
        raise Interrupted(folder, summary["signal"], summary["steps"])
    return summary


def outcome_in_words(summary: Mapping[str, Any]) -> list[str]:
    counts = counted(summary["steps"], "step")
    if summary["episodes"] is not None:
        counts += f" and {counted(summary['episodes'], 'episode')}"
    lines = [f"Stopped: {summary['stop_reason']}. {counts} in {summary['seconds']:.0f} s."]
    if summary.get("mastered") is not None:
        lines.append(f"Mastered {summary['mastered']} of {summary['levels']} levels.")
    return lines


def _check_flags(config: TrainConfig, env: str | Path | None, device: str | None) -> None:
    """Refuse what this learner would pass over."""
    if env not in (None, MIRROR) and not plays(config.agent):
        raise SokobanError(f"{config.agent} plays on no player, so leave out --env.")
    if device not in (None, "auto", "cpu"):
        from sokoban_agents.networks.devices import choose_device

        choose_device(config.device, config.threads)


def _read(config: Config) -> tuple[str, Path | None, Mapping[str, Any]]:
    """A config's name, its file if it has one, and its values."""
    if isinstance(config, str | os.PathLike):
        path = find_config(config)
        return path.stem, path, read_config_values(path)
    values = {"agent": config} if isinstance(config, type) else config
    if not isinstance(values, Mapping):
        raise SokobanError(
            "Give a bundled config's name such as dqn, a YAML file, a dict, or a subclass of "
            f"Agent, not {type(config).__name__}."
        )
    values = _plain(overridden({}, values))
    name = "ppo" if is_ppo(values) else str(values.get("agent"))
    return name.rpartition(":")[2].rpartition(".")[2], None, values


def _plain(values: dict[str, Any]) -> dict[str, Any]:
    """As a YAML file would hold them: without classes, paths, levels or NumPy's numbers."""

    def written(value: Any) -> Any:
        if isinstance(value, type):
            return name_of(value)
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if hasattr(value, "tolist"):
            return value.tolist()
        if isinstance(value, Level):
            return plain_text([value])
        raise SokobanError(f"A config holds numbers, text, lists and dicts, not {value!r:.60}.")

    plain: dict[str, Any] = json.loads(json.dumps(values, default=written))
    return plain
