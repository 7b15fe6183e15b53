import numpy as np
import pytest
import torch

from sokoban_agents.agents.imitation.play import attempt, corrections
from sokoban_agents.agents.imitation.trainer import ImitationTrainer
from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.result import Benchmark
from sokoban_agents.files import find_config
from sokoban_agents.levels import read_levels
from sokoban_agents.levels.symmetry import room_ids
from sokoban_agents.models.loading import load_model
from sokoban_agents.networks.push_network import PushNetwork
from sokoban_agents.runs.provenance import read_rooms
from sokoban_agents.serialize import flattened, inflated
from sokoban_agents.solver.labels import BEST
from sokoban_agents.training.config import load_config
from sokoban_agents.training.running import train
from support import drawn

SMALL = {
    "training.steps": 600,
    "hyperparameters": {"channels": 16, "layers": 4, "batch_squares": 512, "play_every": 8},
    "hyperparameters.generated.kinds": [{"size": "6-7", "boxes": 2, "moves": "6-40"}],
    "hyperparameters.generated.exclude": ["7x7/valid"],
}


class NoLog:
    def scalars(self, step, values):
        pass


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def config(changes=None):
    return load_config(find_config("imitation"), SMALL | (changes or {}))


def finished(trainer, steps=None):
    while not trainer.stop_reason and (steps is None or trainer.steps < steps):
        trainer.advance(NoLog())
    return trainer


def test_it_learns_from_generated_levels_to_solve_unseen_ones(tmp_path):
    summary = train(config({"training.steps": 5000}), tmp_path / "run")
    unseen = read_levels("7x7/valid")
    assert summary["finished"]
    assert not read_rooms(tmp_path / "run") & set(room_ids(unseen))
    benchmark = Benchmark(unseen[:60])
    assert benchmark.evaluate(load_model(tmp_path / "run")).mean("solve_rate") > 0.7
    assert benchmark.evaluate(ImitationTrainer(config()).policy()).mean("solve_rate") < 0.3


def test_a_resumed_run_ends_with_the_same_weights():
    settings = config({"hyperparameters.mistake_share": 0.3})
    whole = finished(ImitationTrainer(settings))
    state = inflated(flattened(finished(ImitationTrainer(settings), steps=300).state()))
    assert len(state["mistakes"]["pushes_left"])
    resumed = ImitationTrainer(settings)
    resumed.restore(state)
    weights = (trainer.policy().network.state_dict() for trainer in (whole, finished(resumed)))
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_maps_are_trained_on_beside_generated_levels_and_may_not_change(tmp_path):
    maps = tmp_path / "own.txt"
    maps.write_text("#######\n#@$  .#\n#######\n")
    settings = config({"maps": str(maps), "hyperparameters.generated.share": 0.75})
    trainer = finished(ImitationTrainer(settings))
    assert trainer.results()["levels"] == 4
    assert set(room_ids(read_levels(maps))) < trainer.rooms()
    maps.write_text("#######\n#@ $ .#\n#######\n")
    with pytest.raises(SokobanError, match="levels have changed"):
        ImitationTrainer(settings).restore(trainer.state())


def test_levels_with_nothing_to_teach_are_refused(tmp_path):
    maps = tmp_path / "hopeless.txt"
    maps.write_text("#####\n#.@$#\n#####\n")
    with pytest.raises(SokobanError, match="no push that leads to a solution"):
        finished(ImitationTrainer(config({"maps": str(maps)})))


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
        ImitationTrainer(config(change))
