import shutil
from pathlib import Path

import pytest


@pytest.fixture(params=["0b63901", "767ffdd"])
def release(request):
    """The commit of each release. `freeze.py` wrote the folder of that name."""
    return request.param


@pytest.fixture
def files(release, tmp_path):
    """A copy of what a release stored."""
    return shutil.copytree(Path(__file__).parent / release, tmp_path / "files")
