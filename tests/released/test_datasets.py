"""A Minari dataset that 767ffdd wrote."""

import shutil
from pathlib import Path

import numpy as np
import pytest


def test_minari_opens_it_and_its_environment_plays_its_episode(tmp_path):
    minari = pytest.importorskip("minari")
    folder = shutil.copytree(
        Path(__file__).parent / "767ffdd" / "solved-v0", tmp_path / "solved-v0"
    )
    dataset = minari.MinariDataset(folder / "data")
    [episode], env = dataset.iterate_episodes(), dataset.recover_environment()
    first = env.reset(options={"level": 0})[0]
    seen, rewards, ended, _, _ = zip(*map(env.step, episode.actions), strict=True)
    env.close()
    np.testing.assert_equal(episode.observations, [first, *seen])
    np.testing.assert_equal(episode.rewards, rewards)
    assert ended == (False, False, False, False, True)
