import numpy as np
import pytest
import torch

import sokoban_agents as sa
from sokoban_agents.agents.imitation import attempt, corrections
from sokoban_agents.errors import SokobanError
from sokoban_agents.levels import read_levels
from sokoban_agents.levels.level import room_ids
from sokoban_agents.models.loading import load_model
from sokoban_agents.networks.push_network import PushNetwork
from sokoban_agents.runs.provenance import read_provenance
from sokoban_agents.serialize import flattened, inflated
from sokoban_agents.solver.labels import BEST
from sokoban_agents.training.train import make_trainer, train_into
from support import drawn
from training_support import finished, opened

SMALL = {
    "training.steps": 600,
    "hyperparameters": {"channels": 16, "layers": 4, "batch_squares": 512, "play_every": 8},
    "hyperparameters.generated.kinds": [{"size": "6-7", "boxes": 2, "moves": "6-40"}],
    "hyperparameters.generated.exclude": ["7x7/valid"],
}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def trainer_of(changes=None):
    return opened("imitation", SMALL | (changes or {}))


def test_it_learns_from_generated_levels_to_solve_unseen_ones(tmp_path):
    summary = train_into(
        make_trainer("imitation", SMALL | {"training.steps": 5000}), tmp_path / "run"
    )
    unseen = read_levels("7x7/valid")
    assert summary["finished"]
    provenance = read_provenance(tmp_path / "run")
    assert (provenance.seen_levels(unseen), provenance.taught) == (0, True)
    terms = {"maps": unseen[:60], "env": "python", "solver_seconds": 0}
    assert sa.evaluate(load_model(tmp_path / "run"), **terms).solve_rate > 0.7
    assert sa.evaluate(trainer_of().policy(), **terms).solve_rate < 0.3


def test_a_resumed_run_ends_with_the_same_weights():
    settings = {"hyperparameters.mistake_share": 0.3}
    whole = finished(trainer_of(settings))
    state = inflated(flattened(finished(trainer_of(settings), steps=300).state()))
    assert len(state["mistakes"]["pushes_left"])
    resumed = trainer_of(settings)
    resumed.restore(state)
    weights = (trainer.policy().network.state_dict() for trainer in (whole, finished(resumed)))
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_maps_are_trained_on_beside_generated_levels_and_may_not_change(tmp_path):
    maps = tmp_path / "own.txt"
    maps.write_text("#######\n#@$  .#\n#######\n")
    settings = {"maps": str(maps), "hyperparameters.generated.share": 0.75}
    trainer = finished(trainer_of(settings))
    assert trainer.results()["levels"] == 4
    assert set(room_ids(read_levels(maps))) < trainer.rooms()
    maps.write_text("#######\n#@ $ .#\n#######\n")
    with pytest.raises(SokobanError, match="levels have changed"):
        trainer_of(settings).restore(trainer.state())


def test_levels_with_nothing_to_teach_are_refused(tmp_path):
    maps = tmp_path / "hopeless.txt"
    maps.write_text("#####\n#.@$#\n#####\n")
    with pytest.raises(SokobanError, match="no push that leads to a solution"):
        finished(trainer_of({"maps": str(maps)}))


def test_a_lost_game_is_corrected_where_it_could_still_be_won():
    # An untrained network ties every push and takes the first, up, which is fatal here.
    level = drawn("#######|#     #|#@$ . #|#     #|#######")
    [game] = attempt(PushNetwork(8, 2), [level], torch.float32)
    assert not game.solved
    assert len(game.positions) > 1
    _, [marks], [pushes_left] = corrections(level, game, np.random.default_rng(0))
    assert (pushes_left, np.count_nonzero(marks & BEST << 3)) == (2, 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"game.view": "window"}, "whole board"),
        ({"training.episodes": 5}, "training.steps"),
        ({"hyperparameters.layers": 5}, "multiple of 2"),
        ({"hyperparameters.generated.kinds": [{"size": 5, "boxes": 30}]}, "boxes"),
    ],
)
def test_settings_that_it_cannot_follow_are_refused(change, message):
    with pytest.raises(SokobanError, match=message):
        (trainer_of(change))
