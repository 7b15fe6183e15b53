"""Minari's format: a folder whose `data` holds the episodes, written by Minari itself."""

import json
import re
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, Discrete

from sokoban_agents.datasets.demonstrations import Demonstration, episodes
from sokoban_agents.envs.game import MIRROR, Game
from sokoban_agents.errors import SokobanError
from sokoban_agents.files import PARTIAL_SUFFIX, check_folder
from sokoban_agents.game.settings import GameSettings, View
from sokoban_agents.levels import Level
from sokoban_agents.levels.writing import plain_text
from sokoban_agents.unity.players import EDITOR


def check_minari(folder: Path, force: bool) -> None:
    """Refuse a folder whose content would be lost, or the whole format without its packages."""
    check_folder(data := folder / "data")
    if data.exists() and not (data / "metadata.json").is_file():
        raise SokobanError(f"{data} is not a Minari dataset's. Choose another folder.")
    if folder.exists() and any(folder.iterdir()) and not force:
        raise SokobanError(f"{folder} already exists. Choose another name, or add --force.")
    if not (find_spec("minari") and find_spec("h5py")):
        raise SokobanError('--format minari needs Minari: `pip install "minari[hdf5]"`.')


def write_minari(
    folder: Path, game: Game, demonstrations: Sequence[Demonstration], view: View, optimal: str
) -> None:
    """An episode's reset options choose its level in the environment that Minari recovers."""
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage

    buffers = (
        EpisodeBuffer(
            options={"level": level},
            observations=np.array(episode.observations, np.int8),  # it may take uint8 for a photo
            actions=np.array(episode.actions, np.int64),
            rewards=episode.rewards,
            terminations=[False] * (len(episode.actions) - 1) + [True],
            truncations=[False] * len(episode.actions),
            infos={},
        )
        for level, episode in enumerate(episodes(game, demonstrations, view))
    )
    how, what = f"A* search for the fewest {optimal}", "Optimal solutions"
    if optimal == "none":
        how, what = "Search for any solution", "Solutions, which need not be optimal,"
    spaces = Box(0, 1, view.shape, np.int8), Discrete(view.actions)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, dir=folder.parent) as scratch:
        # Minari cannot write to a relative path.
        new, data = Path(scratch, "new").absolute(), folder / "data"
        storage = MinariStorage.new(new, *spaces, _spec(game, demonstrations, view))
        storage.update_metadata(
            {
                "dataset_id": _id_of(folder),
                "minari_version": minari.__version__,
                "algorithm_name": how,
                "description": f"{what} of Sokoban levels, in a {view}.",
            }
        )
        storage.update_episodes(buffers)
        folder.mkdir(exist_ok=True)
        old = Path(scratch, "old")
        try:
            if data.exists():
                data.rename(old)
            new.rename(data)
        finally:
            if old.exists() and not data.exists():
                old.rename(data)


def episodes_in_minari(folder: Path) -> int:
    try:
        return int(json.loads((folder / "data" / "metadata.json").read_bytes())["total_episodes"])
    except (OSError, ValueError, KeyError, TypeError):
        return 0


def _spec(game: Game, demonstrations: Sequence[Demonstration], view: View) -> EnvSpec:
    """It holds the levels themselves, so the dataset can be moved or shared."""
    levels = [Level(one.level.name, one.level.board) for one in demonstrations]
    limit = max(GameSettings().max_steps, *(len(one.solution) for one in demonstrations))
    settings = {"maps": plain_text(levels), "max_steps": limit, **view.as_settings()}
    # Left to its default, the environment would follow whichever game is built when it is read.
    settings["env"] = game.env if game.env in (MIRROR, EDITOR) else str(Path(game.env).absolute())
    entry_point = "sokoban_agents.envs.single:SokobanEnv"
    return EnvSpec("SokobanAgents/Sokoban-v0", entry_point, kwargs=settings)


def _id_of(folder: Path) -> str:
    """The folder's name, as Minari needs it: one word, with a version."""
    name = re.sub(r"[^-\w]", "_", folder.resolve().name)
    return name if re.fullmatch(r".+-v\d+", name) else f"{name}-v0"
