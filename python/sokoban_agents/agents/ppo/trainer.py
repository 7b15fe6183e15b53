"""PPO: stock `mlagents-learn`, run against a player in a run folder like any other."""

import json
import re
import socket
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from sokoban_agents.agents.ppo.config import (
    check_parameters,
    check_same_game,
    translated,
    variants_of,
    view_of,
)
from sokoban_agents.agents.ppo.launcher import Launcher, with_defaults
from sokoban_agents.config import overridden, read_yaml
from sokoban_agents.envs.game import MIRROR, Game, open_game
from sokoban_agents.envs.player import require_mlagents
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import write_whole
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.levels import Level, read_levels
from sokoban_agents.levels.writing import plain_text
from sokoban_agents.models.loading import load_model
from sokoban_agents.models.policy import Policy
from sokoban_agents.models.table import RandomPolicy
from sokoban_agents.progress import announce
from sokoban_agents.runs import CONFIG_FILE, LOGS, MODEL_STEM, mlagents
from sokoban_agents.runs.run import Run
from sokoban_agents.training.config import TrainConfig
from sokoban_agents.training.trainer import (
    LEVELS_CHANGED,
    Config,
    Trainer,
    by_dotted_key,
    check_budget,
    check_unchanged,
)
from sokoban_agents.unity.players import EDITOR, PLAYER, built_player, find_executable

_MOST_WORKERS = 256
_TRANSLATED = re.compile(r"seed|maps|env|device|game\..*|training\.steps")
_SET_BY_FLAGS = re.compile(r"checkpoint_settings\.(run_id|results_dir|resume|force|load_model)")
_MAY_CHANGE_ON_RESUMING = re.compile(
    r"(engine|torch|checkpoint)_settings\..*|debug|default_settings.*"
    r"|env_settings\.(?!seed$|num_areas$).*"
    r"|environment_parameters\..*\.seed"  # a sampler's, which follows from the run's
    r"|behaviors\.[^.]*\.(max_steps|summary_freq|threaded|init_path|\w*checkpoint\w*|.*demo_path)"
)
# A constant parameter is logged as a lesson of its own name, which is no news.
_NEWS = re.compile(r"\[INFO\] (.*(?:Step: \d|Play button|'(\w+)' is in lesson '(?!\2')).*)")
_STEP = re.compile(r"(?:Step:|from step) (\d+)")


class PpoTrainer(Trainer):
    """Takes an ML-Agents config, and our own keys where they have a counterpart there."""

    needs_player = True

    def __init__(self, config: Config, changes: dict[str, Any]) -> None:
        source, merged = str(config.path or config.name), overridden(config.values, changes)
        ours = {key: merged.pop(key) for key in TrainConfig.model_fields if key in merged}
        self._values = translated(merged, ours, source)
        self._unused = [key for key in by_dotted_key(ours) if not _TRANSLATED.fullmatch(key)]
        self._unused += [key for key in by_dotted_key(changes) if _SET_BY_FLAGS.fullmatch(key)]
        self._device = ours.get("device")
        self._port = (changes.get("env_settings") or {}).get("base_port")
        self._launcher: Launcher | None = None

        env_settings = self._values["env_settings"]
        self.agent = mlagents.agent_in(self._values)
        self.seed = env_settings.get("seed", 0) if ours.get("seed") is None else ours["seed"]
        self.env = ours.get("env") or _configured_player(env_settings)
        self.budget = mlagents.budget_in(self._values)
        beside = config.path.parent if config.path else Path()
        self._tiers = [ours["maps"]] if ours.get("maps") else mlagents.maps_in(self._values, beside)
        self.maps = self._tiers or [mlagents.PLAYERS_OWN_MAPS]
        if type(self.seed) is not int or not -1 <= self.seed < 2**31:
            raise SokobanError(f"The seed is a whole number from 0, not {self.seed!r:.60}.")
        check_parameters(self._playing(self._tiers))
        self.settings = mlagents.game_in(self._values, source)

    @cached_property
    def game(self) -> Game:
        if self.env == EDITOR:  # it cannot be asked without another press of Play
            return Game(EDITOR)
        if self.env == MIRROR or not (self.env or built_player()):
            raise SokobanError(
                "PPO cannot train in the mirror. Run `sokoban build`, and drop any --env python."
            )
        return open_game(self.env)

    @property
    def inputs(self) -> list[Path]:
        """Its demonstrations, and the checkpoint that it starts from."""
        start = mlagents.behavior_in(self._values).get("init_path")
        if run := (self._values.get("checkpoint_settings") or {}).get("initialize_from"):
            start = Path(run, MODEL_STEM, start or Path(mlagents.CHECKPOINT_FILE).name)
        named = [Path(path) for path in (*mlagents.demos_in(self._values), start) if path]
        return [file for path in named for file in (path, *path.glob("*.demo")) if file.is_file()]

    def variants(self) -> list[tuple[str, GameSettings]]:
        return variants_of(self._values, self.agent)

    def unused_keys(self) -> list[str]:
        return self._unused

    def identity(
        self, read: Callable[[str], list[Level]], folder: Path | None = None
    ) -> dict[str, Any]:
        return self._values

    def check(self) -> Policy | None:
        require_mlagents("PPO")
        if self.env == EDITOR and (self._tiers or mlagents.words_in(self._values)):
            raise SokobanError(
                "mlagents-learn cannot pass maps or arguments to the editor. "
                "Use the config ppo_editor, and set them in the scene's Inspector."
            )
        view = view_of(self._values, self.game, read_levels(self.maps, game=self.game))
        _ = self._with_defaults  # ML-Agents' parser judges the rest
        untrained = RandomPolicy(view)
        untrained.any_size = False
        return untrained

    def check_resumable(self, folder: Path) -> None:
        require_mlagents("PPO")
        run, own_config = Run(folder), folder / CONFIG_FILE
        if not mlagents.is_config(run.config):
            raise SokobanError(
                f"{folder} is a run of {run.agent}, so it cannot be resumed with this config."
            )
        if not (folder / mlagents.CHECKPOINT_FILE).is_file():
            if any(folder.rglob(f"{MODEL_STEM}*.onnx")):
                raise SokobanError(
                    f"{folder} holds no PPO checkpoint to resume. Use --force to start again."
                )
            return  # it was killed before it saved anything, and starts again
        check_same_game(run.game, None if self.env == EDITOR else self.game.name, folder)
        if self.budget != mlagents.budget_in(run.config):  # a run ends a little past its budget
            check_budget(self.budget, run.summary["steps"])

        then, now = _arguments(run.config), _arguments(self._values)
        check_unchanged(dict.fromkeys(now) | then, now, own_config)
        if self._boards(run.maps) != self._boards(self.maps if self.env != EDITOR else []):
            raise SokobanError(f"{LEVELS_CHANGED} Its own config names them: {own_config}")

        then, now = by_dotted_key(run.config), by_dotted_key(self._with_defaults)
        if run.seed == -1:  # the stock trainer drew one, and did not record it
            now["env_settings.seed"] = -1
        keys = (key for key in then | now if not _MAY_CHANGE_ON_RESUMING.fullmatch(key))
        check_unchanged({key: then.get(key) for key in keys}, now, own_config)

    def start(self, folder: Path, resume: bool) -> None:
        self._folder = folder = folder.absolute()
        resume = resume and (folder / mlagents.CHECKPOINT_FILE).is_file()
        # The run keeps plain copies: players read no other format and know no bundled names.
        texts = [plain_text(read_levels(tier, game=self.game)) for tier in self._tiers]
        copies = [folder / LOGS / mlagents.copy_name(text) for text in texts]
        workers = self._values["env_settings"].get("num_envs", 1)
        changes = {
            "env_settings.base_port": self._port or _free_ports(workers),
            "checkpoint_settings.run_id": folder.name,
            "checkpoint_settings.results_dir": str(folder.parent),
            "checkpoint_settings.resume": resume,
            "checkpoint_settings.force": not resume,  # it would refuse any folder that exists
        }
        if resume:
            changes["checkpoint_settings.initialize_from"] = None
        config = overridden(self._resolved([str(copy) for copy in copies]), changes)
        for copy, text in zip(copies, texts, strict=True):
            write_whole(copy, text)
        if not resume:  # the plug-in soon writes it again, with its defaults
            write_whole(folder / CONFIG_FILE, yaml.safe_dump(config, sort_keys=False))
        self._launcher = Launcher(config, folder / mlagents.LOG_FILE)

    @property
    def stop_reason(self) -> str | None:
        if self._launcher and self._launcher.has_ended and Run(self._folder).summary["finished"]:
            return f"reached {self.budget:,} steps"
        return None

    def advance(self) -> None:
        assert self._launcher
        for line in self._launcher.read(seconds=0.5):
            if news := _NEWS.search(line):
                announce(news[1].strip())
            if step := _STEP.search(line):
                self.steps = int(step[1])
        if self._launcher.has_ended:
            self._launcher.raise_any_failure()
            if not self.stop_reason:  # as when Stop is pressed in the editor
                raise SokobanError(
                    f"Training stopped early. {self._folder} is saved, and --resume carries on."
                )

    def progress(self) -> tuple[float, str]:
        return min(1, self.steps / (self.budget or 1)), f"step {self.steps:,}"

    def policy(self) -> Policy:
        """The model of its latest checkpoint."""
        status = mlagents.read_json(self._folder / mlagents.STATUS_FILE)
        if not (checkpoints := status.get(MODEL_STEM, {}).get("checkpoints")):
            raise SokobanError("PPO has reached no checkpoint yet. Lower its checkpoint_interval.")
        return load_model(self._folder / MODEL_STEM / Path(checkpoints[-1]["file_path"]).name)

    def save(self) -> dict[str, Any]:
        assert self._launcher
        self._launcher.stop()
        if (self._folder / mlagents.STATUS_FILE).is_file():  # or it was stopped as it started
            self._launcher.raise_any_failure()
        summary = Run(self._folder).summary
        return {key: summary[key] for key in ("agent", "env", "game", "steps")}

    def moved(self, folder: Path) -> None:
        def mended(values: Any) -> Any:
            old, new = (json.dumps(str(path))[1:-1] for path in (self._folder, folder.absolute()))
            return json.loads(json.dumps(values).replace(old, new))

        config = mended(read_yaml(folder / CONFIG_FILE))
        config["checkpoint_settings"]["run_id"] = folder.name
        mlagents.write_config(folder, config, mlagents.recorded_game(folder))
        status = folder / mlagents.STATUS_FILE
        write_whole(status, json.dumps(mended(mlagents.read_json(status)), indent=4))

    def close(self) -> None:
        if self._launcher:
            self._launcher.stop()

    def _playing(self, tiers: list[str]) -> dict[str, Any]:
        """The config, with these level files."""
        words = [word for tier in tiers for word in ("--maps", tier)]
        words += mlagents.words_in(self._values, without="maps")
        player = None if self.env == EDITOR else str(PLAYER)
        return overridden(self._values, {"env_settings": {"env_args": words, "env_path": player}})

    def _resolved(self, tiers: list[str]) -> dict[str, Any]:
        """The config as `mlagents-learn` needs it, to work from any folder."""
        changes: dict[str, Any] = {
            "env_settings.env_path": None if self.env == EDITOR else _findable(self.game.env),
            "env_settings.seed": self.seed,
            f"behaviors.{MODEL_STEM}": {},  # there may be only `default_settings`
        }
        if self._device is not None:
            changes["torch_settings.device"] = None if self._device == "auto" else self._device
        for key, value in by_dotted_key(self._values).items():
            if key.endswith(".demo_path") and isinstance(value, str):
                changes[key] = str(Path(value).absolute())
        return overridden(self._playing(tiers), changes)

    @cached_property
    def _with_defaults(self) -> dict[str, Any]:
        return with_defaults(self._resolved([]))

    def _boards(self, tiers: list[str]) -> list[list[str]]:
        return [sorted(one.board for one in read_levels(tier, game=self.game)) for tier in tiers]


def _arguments(config: Mapping[str, Any]) -> dict[str, Any]:
    given = mlagents.values_in(config)
    return {f"--{name}": values[-1] for name, values in given.items() if name != "maps"}


def _configured_player(env_settings: Mapping[str, Any]) -> str | None:
    """The player that a config names. None is the built one, and `env_path: null` the editor."""
    if "env_path" not in env_settings:
        return None
    if not env_settings["env_path"]:
        return EDITOR
    path = Path(str(env_settings["env_path"]))
    has_moved = path.match(str(PLAYER)) and not path.parent.exists()  # with its checkout
    return None if path == PLAYER or has_moved else str(path)


def _findable(player: str) -> str:
    """The path by which ML-Agents finds a player."""
    from mlagents_envs.env_utils import validate_environment_path

    executable = find_executable(player)
    path = str(executable.parents[2] if executable.parent.name == "MacOS" else executable)
    if validate_environment_path(path) is None:
        raise SokobanError(
            f"ML-Agents cannot find {path}: it drops .app, .exe and .x86 from folders' names, and "
            "reads [ ] as a pattern. Copy the player's folder to a plainer path."
        )
    return path


def _free_ports(count: object) -> int:
    """The first of `count` free ports in a row, one for each of mlagents-learn's workers."""
    if not isinstance(count, int) or not 1 <= count <= _MOST_WORKERS:
        raise SokobanError(f"env_settings.num_envs is from 1 to {_MOST_WORKERS}, not {count!r}.")
    for _ in range(100):
        with suppress(OSError, OverflowError), ExitStack() as held:
            first: int = held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for port in range(first + 1, first + count):
                held.enter_context(socket.create_server(("127.0.0.1", port)))
            return first
    raise SokobanError(f"There are not {count} free ports in a row. Lower env_settings.num_envs.")
