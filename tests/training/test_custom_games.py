"""Training in a game whose rules only its player knows."""

from pathlib import Path

import pytest

import sokoban_agents as sa
from custom_games import custom_player
from sokoban_agents.envs.game import open_game
from training_support import episodes_of

SLIDES_HOME = "#######\n#@$  .#\n#######"  # one push where boxes slide, and three where they do not
ON_ICE = "#######\n#@$~~.#\n#     #\n#######"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def ice():
    return custom_player("ice")


@pytest.mark.parametrize(
    "config", ["q_learning", pytest.param("sarsa", marks=pytest.mark.opt_in), "reinforce", "dqn"]
)
def test_the_bundled_configs_train_on_an_added_tile_and_record_the_game(ice, config):
    settings = {"training.steps": 256, "game.max_steps": 8}
    settings |= {"hyperparameters.warm_up_steps": 128} if config == "dqn" else {}
    run = sa.train(config, maps=ON_ICE, env=ice, settings=settings)
    name = open_game(ice).name
    for model in map(sa.load_model, (run.model, run.folder / "Sokoban.onnx")):
        assert (model.view.planes, model.metadata.game, run.summary["game"]) == (5, name, name)
    if config == "dqn":
        model = sa.load_model(run)
        assert (model.architecture.kind, model.averaged) == ("conv", False)
        assert any("may not be symmetric" in note for note in run.notes)


def test_mastery_counts_wins_by_the_games_own_best_solution_and_resuming_needs_that_game():
    slide, settings = custom_player("slide"), {"game.max_steps": 8}
    run = sa.train("q_learning", maps=SLIDES_HOME, env=slide, settings=settings)
    best = [row["accuracy"] for row in episodes_of(run.folder) if row["steps"] == "1"]
    assert (run.summary["mastered"], set(best)) == (1, {"1"})
    with pytest.raises(sa.SokobanError, match=r"began in the game .* plays classic"):
        sa.train(run.folder / "configuration.yaml", env="python", resume=True)
    with pytest.raises(sa.SokobanError, match="no solution"):
        sa.train("q_learning", maps="#######\n#@$ . #\n#######", env=slide)


def test_a_curriculum_scatters_tiles_and_is_validated_in_its_game(ice):
    Path("valid.txt").write_text(ON_ICE)
    training = {"steps": 256, "curriculum.pool": 10, "validation.maps": "valid.txt"}
    run = sa.train("dqn_ice", env=ice, settings={"training": training})
    assert (run.summary["best_steps"], sa.load_model(run).view.planes) == (256, 5)
    assert sa.load_model(run).averaged  # its config vouches for the symmetry of ice
    with pytest.raises(sa.SokobanError, match="no added tile '~'"):
        sa.train("dqn_ice", env="python")


@pytest.mark.parametrize("config", ["imitation", "boxoban", "solver_guide"])
def test_a_learner_that_knows_the_classic_rules_refuses_another_game(ice, config):
    with pytest.raises(sa.SokobanError, match=r"only the classic rules.*Train dqn or ppo"):
        sa.train(config, env=ice)
    assert not Path("results").exists()
