"""PPO: stock `mlagents-learn`, run against a player in a run folder like any other."""

import json
import re
import socket
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from sokoban_agents.agents.ppo.config import (
    check_behavior,
    check_nothing_is_passed_over,
    check_parameters,
    check_same_game,
    game_in_editor,
    is_recorded,
    translated,
    variants_of,
    view_of,
)
from sokoban_agents.agents.ppo.launcher import Launcher, with_defaults
from sokoban_agents.config import by_dotted_key, overridden, read_yaml
from sokoban_agents.envs.game import MIRROR, Game, open_game
from sokoban_agents.envs.player import require_mlagents
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import write_whole
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.levels import Level, read_levels
from sokoban_agents.levels.files import plain_text
from sokoban_agents.models.loading import load_model
from sokoban_agents.models.policy import Policy
from sokoban_agents.models.table import RandomPolicy
from sokoban_agents.progress import announce
from sokoban_agents.runs import CONFIG_FILE, LOGS, MODEL_STEM, mlagents
from sokoban_agents.runs.folder import copy_name
from sokoban_agents.runs.run import Run
from sokoban_agents.training.config import TrainConfig, validation_in
from sokoban_agents.training.trainer import (
    LEVELS_CHANGED,
    Config,
    Trainer,
    check_budget,
    check_unchanged,
)
from sokoban_agents.unity.players import EDITOR, PLAYER, built_player, find_executable

_MOST_WORKERS, _DEFAULT_PORT = 256, 5005
_TRANSLATED = re.compile(
    r"seed|maps|env|device|game\..*|initialize_from|training\.(steps|validation.*)"
)
_MAY_CHANGE_ON_RESUMING = re.compile(
    r"(engine|torch|checkpoint)_settings\..*|debug|default_settings.*"
    r"|env_settings\.(?!seed$|num_areas$).*"
    r"|environment_parameters\..*\.seed"  # a sampler's, which follows from the run's
    r"|behaviors\.[^.]*\.(max_steps|summary_freq|threaded|init_path|\w*checkpoint\w*|.*demo_path)"
)
# A constant parameter is logged as a lesson of its own name, which is no news.
_NEWS = re.compile(r"\[INFO\] (.*(?:Step: \d|Play button|'(\w+)' is in lesson '(?!\2')).*)")
_PART_OF = "The training levels of "


class PpoTrainer(Trainer):
    """Takes an ML-Agents config, and our own keys where they have a counterpart there."""

    needs_player = True

    def __init__(self, config: Config, changes: dict[str, Any]) -> None:
        source, merged = str(config.path or config.name), overridden(config.values, changes)
        ours = {key: merged.pop(key) for key in TrainConfig.model_fields if key in merged}
        self._values = translated(merged, ours, source)
        self.validation = validation_in(ours, source)
        self._unused = [key for key in by_dotted_key(ours) if not _TRANSLATED.fullmatch(key)]
        self._changes, self._device = changes, ours.get("device")
        self._beside = config.path.parent if config.path else Path()
        self._launcher: Launcher | None = None

        env_settings = self._values["env_settings"]
        self.agent = mlagents.agent_in(self._values)
        self.seed = env_settings.get("seed", 0) if ours.get("seed") is None else ours["seed"]
        self.env = ours.get("env") or _configured_player(env_settings)
        self.budget = mlagents.budget_in(self._values)
        maps = ours.get("maps")
        self._tiers = [maps] if maps else mlagents.maps_in(self._values, self._beside)
        if self.validation and not isinstance(self.validation.maps, str):
            self._tiers = [_whole(tier) for tier in self._tiers] or [mlagents.PLAYERS_OWN_MAPS]
        self.maps = self._tiers or [mlagents.PLAYERS_OWN_MAPS]
        if type(self.seed) is not int or not -1 <= self.seed < 2**31:
            raise SokobanError(f"The seed is a whole number from 0, not {self.seed!r:.60}.")
        check_parameters(self._playing(self._tiers))
        self.settings = mlagents.game_in(self._values, source)

    @cached_property
    def game(self) -> Game:
        if self.env == EDITOR:  # `open_game` might wait for Play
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
        named = [Path(start)] if start else []
        for demos in mlagents.demos_in(self._values):
            named.append(Path(demos) if Path(demos).exists() else self._beside / demos)
        return [file for path in named for file in (path, *path.glob("*.demo")) if file.is_file()]

    def variants(self) -> list[tuple[str, GameSettings]]:
        return variants_of(self._values, self.agent)

    def unused_keys(self) -> list[str]:
        return self._unused

    def identity(
        self, read: Callable[[str], list[Level]], folder: Path | None = None
    ) -> dict[str, Any]:
        return self._values | (
            {"validation": self.validation.model_dump()} if self.validation else {}
        )

    def check(self) -> Policy | None:
        require_mlagents("PPO")
        if self.env == EDITOR and self.validation:
            raise SokobanError(
                "PPO cannot be validated in the editor, where the view is the scene's. "
                "Train on a player, or leave out training.validation."
            )
        if self.env == EDITOR and (self._tiers or mlagents.words_in(self._values)):
            raise SokobanError(
                "mlagents-learn cannot pass maps or arguments to the editor. "
                "Use the config ppo_editor, and set them in the scene's Inspector."
            )
        view = view_of(self._values, self.game, read_levels(self.maps, game=self.game))
        check_behavior(self._with_defaults)  # ML-Agents' parser judges the rest
        check_nothing_is_passed_over(self._values, self._changes, self.env == EDITOR)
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
        check_same_game(
            run.game, game_in_editor() if self.env == EDITOR else self.game.name, folder
        )
        if self.budget != mlagents.budget_in(run.config):  # a run ends a little past its budget
            check_budget(self.budget, run.summary["steps"])

        then, now = _arguments(run.config), _arguments(self._values)
        check_unchanged(dict.fromkeys(now) | then, now, own_config)
        played = [read_levels(tier, game=self.game) for tier in run.maps]
        tiers = [self._training_levels(tier) for tier in self.maps if self.env != EDITOR]
        if _boards(played) != _boards(tiers):
            raise SokobanError(f"{LEVELS_CHANGED} Its own config names them: {own_config}")

        then, now = by_dotted_key(run.config), by_dotted_key(self._with_defaults)
        if run.seed == -1:  # the stock trainer drew one, and did not record it
            now["env_settings.seed"] = -1
        keys = (key for key in then | now if not _MAY_CHANGE_ON_RESUMING.fullmatch(key))
        check_unchanged({key: then.get(key) for key in keys}, now, own_config)

    def start(self, folder: Path, resume: bool) -> None:
        self._folder = folder = folder.absolute()
        resume = resume and (folder / mlagents.CHECKPOINT_FILE).is_file()
        self._seconds = Run(folder).summary["seconds"] if resume else 0
        changes = {
            "env_settings.base_port": self._first_port(),
            "checkpoint_settings.run_id": folder.name,
            "checkpoint_settings.results_dir": str(folder.parent),
            "checkpoint_settings.resume": resume,
            "checkpoint_settings.force": not resume,  # it would refuse any folder that exists
        }
        if resume:
            changes["checkpoint_settings.initialize_from"] = None
        config = overridden(self._resolved(list(map(self._copied, self._tiers))), changes)
        recorded = _demo_paths(Run(folder).config) if resume else {}
        for key, path in _demo_paths(config).items():
            config = overridden(config, {key: self._found(path, recorded.get(key, path), folder)})
        if not resume:  # the plug-in soon writes it again, with its defaults
            write_whole(folder / CONFIG_FILE, yaml.safe_dump(config, sort_keys=False))
        every = self.validation.every if self.validation else 0
        self._launcher = Launcher(config, folder / mlagents.LOG_FILE, every)

    @property
    def stop_reason(self) -> str | None:
        if self._launcher and self._launcher.has_ended and self._summary()["finished"]:
            return f"reached {self.budget:,} steps"
        return None

    def advance(self) -> None:
        assert self._launcher
        started = time.monotonic()
        self._launcher.run_until(max(self.pause_at, self.steps + 1), seconds=0.5)
        self._seconds += time.monotonic() - started
        self.steps = self._launcher.steps
        for line in self._launcher.new_lines():
            if news := _NEWS.search(line):
                announce(news[1].strip())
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

    def snapshot(self, steps: int) -> tuple[int, Policy] | None:
        assert self._launcher
        files = self._launcher.snapshots()
        first = min((taken for taken in files if steps <= taken <= self.steps), default=None)
        return None if first is None else (first, load_model(files[first]))

    def save(self) -> dict[str, Any]:
        assert self._launcher
        self._launcher.stop()
        if (self._folder / mlagents.STATUS_FILE).is_file():  # or it was stopped as it started
            self._launcher.raise_any_failure()
        summary = self._summary()
        self.steps, self.agent = summary["steps"], summary["agent"]
        return {"game": summary["game"], "seconds": round(self._seconds, 2)}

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
            self._launcher.close()

    def _playing(self, tiers: list[str]) -> dict[str, Any]:
        """The config, with these level files."""
        words = [word for tier in tiers for word in ("--maps", tier)]
        words += mlagents.words_in(self._values, without="maps")
        player = None if self.env == EDITOR else str(PLAYER)
        return overridden(self._values, {"env_settings": {"env_args": words, "env_path": player}})

    def _resolved(self, tiers: list[str]) -> dict[str, Any]:
        """The config as `mlagents-learn` needs it."""
        changes: dict[str, Any] = {
            "env_settings.env_path": None if self.env == EDITOR else _findable(self.game.env),
            "env_settings.seed": self.seed,
            f"behaviors.{MODEL_STEM}": {},  # there may be only `default_settings`
        }
        if self._device is not None:
            changes["torch_settings.device"] = None if self._device == "auto" else self._device
        return overridden(self._playing(tiers), changes)

    def _found(self, demos: str, recorded: str, run: Path) -> str:
        """Demonstrations lie in this folder, beside the config, or where the run first had them."""
        places = [Path(demos), self._beside / demos, run.parent.parent / recorded]
        return str(next(filter(Path.exists, places), places[0]).absolute())

    def _first_port(self) -> int:
        """A free one, unless the user chose another than ML-Agents' default."""
        chosen = self._changes if is_recorded(self._values) else self._values
        port: int = (chosen.get("env_settings") or {}).get("base_port", _DEFAULT_PORT)
        workers = self._values["env_settings"].get("num_envs", 1)
        return _free_ports(workers) if port == _DEFAULT_PORT else port

    @cached_property
    def _with_defaults(self) -> dict[str, Any]:
        return with_defaults(self._resolved([]))

    def _summary(self) -> dict[str, Any]:
        return mlagents.summary_of(self._folder, read_yaml(self._folder / CONFIG_FILE))

    def _training_levels(self, tier: str) -> list[Level]:
        if levels := self.without_held_out(read_levels(tier, game=self.game)):
            return levels
        raise SokobanError(f"training.validation holds out all of {tier}. Give a smaller share.")

    def _copied(self, tier: str) -> str:
        """A plain copy in the run: players read no other format and know no bundled names."""

        def copy(text: str) -> Path:
            write_whole(path := self._folder / LOGS / copy_name(text), text)
            return path

        whole = copy(plain_text(read_levels(tier, game=self.game)))
        if not self.held_out:
            return str(whole)
        return str(copy(plain_text(self._training_levels(tier), f"{_PART_OF}{whole.name}")))


def _whole(tier: str) -> str:
    """A run's config names its copy without the held-out rooms, and that names the whole."""
    with suppress(OSError, ValueError), Path(tier).open(encoding="utf-8") as file:
        if name := file.readline().partition(_PART_OF)[2].strip():
            return str(Path(tier).with_name(name))
    return tier


def _boards(tiers: list[list[Level]]) -> list[list[str]]:
    return [sorted(level.board for level in tier) for tier in tiers]


def _arguments(config: Mapping[str, Any]) -> dict[str, Any]:
    given = mlagents.values_in(config)
    return {f"--{name}": values[-1] for name, values in given.items() if name != "maps"}


def _demo_paths(config: Mapping[str, Any]) -> dict[str, str]:
    paths = by_dotted_key(config).items()
    return {key: str(path) for key, path in paths if key.endswith(".demo_path") and path}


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
