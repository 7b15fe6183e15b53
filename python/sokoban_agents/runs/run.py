"""A run's folder, whether our trainer wrote it or `mlagents-learn` did."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from sokoban_agents.config import read_yaml, validated
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import GameSettings
from sokoban_agents.runs import (
    CONFIG_FILE,
    EPISODES_FILE,
    MODEL_STEM,
    MODEL_SUFFIXES,
    VALIDATION_EVENTS_FILE,
    mlagents,
)
from sokoban_agents.runs import folder as run_folder
from sokoban_agents.runs.provenance import Provenance, read_provenance
from sokoban_agents.text import Part, Shown, counted


class Events(NamedTuple):
    """A run's TensorBoard curves, as a value by step for each tag, and the time that they span."""

    curves: dict[str, dict[int, float]]
    seconds: float


@dataclass(frozen=True, repr=False)
class Run(Shown):
    """A training run. Each of its files is read once, when it is first needed."""

    folder: Path
    notes: list[str] = field(default_factory=list, compare=False)
    """What `sokoban train` would have warned of."""

    @staticmethod
    def at(folder: Path) -> "Run | None":
        """The run in `folder`, if one has begun there."""
        return Run(folder) if (folder / CONFIG_FILE).is_file() else None

    @staticmethod
    def holding(model: Path) -> "Run | None":
        """The run that a model file lies in, if any. `mlagents-learn` keeps some a folder down."""
        path = model.resolve()
        folder = path.parents[1] if path.parent.name == MODEL_STEM else path.parent
        is_saved_by_a_run = path.name.startswith(MODEL_STEM) or path.name == "checkpoint.pt"
        return Run.at(folder) if is_saved_by_a_run else None

    @cached_property
    def config(self) -> dict[str, Any]:
        """The values in its `configuration.yaml`."""
        return read_yaml(self.folder / CONFIG_FILE)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Such as its `steps`, `seconds` and `stop_reason`. Empty if it has saved no model yet."""
        if not self._is_mlagents:
            return run_folder.read_summary(self.folder) or {}
        # mlagents-learn writes no run.json, and may have carried on since we wrote one.
        stored = run_folder.read_summary(self.folder, damaged_is_missing=True) or {}
        summary = mlagents.summary_of(self.folder, self.config)
        if "game" in stored and all(stored.get(key) == summary[key] for key in ("agent", "steps")):
            return stored
        # The events cover every stretch of training, but leave out its start and end.
        return summary | {"seconds": round(max(summary["seconds"], self.events.seconds), 2)}

    @property
    def model(self) -> Path:
        """The model's file, which `evaluate` and `load_model` take.

        A learner's own format comes before its ONNX export.
        """
        for suffix in [".onnx"] if self._is_mlagents else MODEL_SUFFIXES:
            if (path := self.folder / f"{MODEL_STEM}{suffix}").is_file():
                return path
        raise SokobanError(
            f"{self.folder} holds no {MODEL_STEM}.onnx or other model. Name one run's folder, and "
            "if its training was cut off, finish it with --resume."
        )

    @property
    def agent(self) -> str:
        """Such as `dqn`, `ppo` or `mine:Agent`."""
        if self._is_mlagents:
            return mlagents.agent_in(self.config, self.provenance.taught)
        return str(self.config.get("agent"))

    @property
    def seed(self) -> int:
        """-1 if `mlagents-learn` drew one, which it does not record."""
        if self._is_mlagents:
            return int((self.config.get("env_settings") or {}).get("seed", -1))
        return int(self.config.get("seed", 0))

    @property
    def settings(self) -> GameSettings:
        """The game's settings in training; of a curriculum of ML-Agents', its last lesson's."""
        source = str(self.folder / CONFIG_FILE)
        if self._is_mlagents:
            return mlagents.game_in(self.config, source)
        return validated(GameSettings, self.config.get("game") or {}, source, "game.")

    def view(self, given: GameSettings) -> GameSettings:
        """The view of a model that does not carry its own, with what the user has `given` over it.

        Only the keys that are set are sure: the editor's view is the scene's, and is not recorded.
        """
        return mlagents.view_in(self.config, self.folder, given) if self._is_mlagents else given

    @property
    def maps(self) -> list[str]:
        """The level files that it trained on; none if they were generated, or the scene's."""
        if self._is_mlagents:
            if not mlagents.on_a_player(self.config):
                return []
            return mlagents.maps_in(self.config, self.folder) or [mlagents.PLAYERS_OWN_MAPS]
        return run_folder.maps_of(self.folder)

    @cached_property
    def provenance(self) -> Provenance:
        """What it learned from, with all that it inherited from other runs."""
        if self._is_mlagents:
            return mlagents.provenance_of(self.folder)
        taught = Provenance.of(taught=self.agent == "imitation")  # older records do not say
        return (read_provenance(self.folder) or Provenance()) | taught

    @property
    def game(self) -> str | None:
        """`classic`, a custom game's fingerprint, or None if the run does not say."""
        if self._is_mlagents:
            return mlagents.recorded_game(self.folder)
        return self.summary.get("game")

    @property
    def episode_log(self) -> Path | None:
        """The CSV file with a row for each episode, if it kept one. Every run has `events`."""
        path = self.folder / EPISODES_FILE
        return path if path.is_file() else None

    @cached_property
    def events(self) -> Events:
        """Its learning curves. What a resumed run logged again replaces the earlier."""
        from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

        curves: dict[str, dict[int, float]] = defaultdict(dict)
        seconds = 0.0
        for path in sorted(self.folder.rglob("events.out.tfevents.*")):
            times = []
            for event in LegacyEventFileLoader(str(path)).Load():
                times.append(event.wall_time)
                for value in event.summary.value:
                    if value.HasField("simple_value"):
                        curves[value.tag][event.step] = value.simple_value
            if times and path != self.folder / VALIDATION_EVENTS_FILE:  # which spans the others
                seconds += times[-1] - times[0]
        return Events(dict(curves), seconds)

    def outcome(self) -> list[str]:
        """How it ended, in a sentence or two."""
        if not (summary := self.summary):
            return ["It has saved no model yet."]
        counts = counted(summary["steps"], "step")
        if summary["episodes"] is not None:
            counts += f" and {counted(summary['episodes'], 'episode')}"
        lines = [f"Stopped: {summary['stop_reason']}. {counts} in {summary['seconds']:.0f} s."]
        if summary.get("mastered") is not None:
            lines.append(f"Mastered {summary['mastered']} of {summary['levels']} levels.")
        return lines

    def __fspath__(self) -> str:
        return str(self.folder)

    def _parts(self) -> list[Part]:
        return [*self.outcome(), f"Saved in {self.folder}."]

    @property
    def _is_mlagents(self) -> bool:
        return (self.folder / CONFIG_FILE).is_file() and mlagents.is_config(self.config)
