"""The models that each release wrote open whole, and know what their runs know."""

import shutil
from pathlib import Path

import pytest
import torch
from typer.testing import CliRunner

from sokoban_agents.cli.main import app
from sokoban_agents.models.loading import load_model
from sokoban_agents.runs.torch_files import read_torch_file

RELEASED = Path(__file__).parent


@pytest.mark.parametrize(
    "path", sorted(RELEASED.glob("*/*/Sokoban.pt")), ids=lambda p: p.parent.name
)
def test_our_reader_finds_what_pytorchs_does(path):
    ours, theirs = read_torch_file(path), torch.load(path, weights_only=True)
    torch.testing.assert_close(ours.pop("weights"), dict(theirs.pop("weights")), rtol=0, atol=0)
    assert ours == theirs


@pytest.mark.parametrize("release", ["0b63901", "767ffdd"])
@pytest.mark.parametrize("name", ["Sokoban.pt", "Sokoban.onnx"])
def test_a_model_takes_its_rooms_from_its_run_and_an_export_keeps_them(release, name, tmp_path):
    run = shutil.copytree(RELEASED / release / "reinforce", tmp_path / "run")
    provenance = load_model(run / name).metadata.provenance
    assert provenance.complete
    assert provenance.room_ids() == (run / "rooms.txt").read_text().splitlines()[1:]
    assert not load_model(shutil.copy(run / name, tmp_path)).metadata.provenance.complete

    output = tmp_path / "exported.onnx"
    assert CliRunner().invoke(app, ["export", str(run / name), "-o", str(output)]).exit_code == 0
    assert load_model(output).metadata.provenance == provenance
    assert CliRunner().invoke(app, ["export", str(run)]).exit_code == 0  # beside its older export
