import pytest

import sokoban_agents as sa
from sokoban_agents.agents.td_guide import td_target
from sokoban_agents.errors import SokobanError
from sokoban_agents.serialize import flattened, inflated, load_plain, save_plain
from sokoban_agents.solver.fess.portfolio import solve_any
from sokoban_agents.solver.fess.values import Weights
from support import command
from training_support import finished, opened


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    settings, results = {"training.steps": 3000}, tmp_path_factory.mktemp("results")
    return sa.train("solver_guide", maps="tiers/3", settings=settings, results_dir=results)


def test_the_target_joins_the_best_moves_value_and_what_came_of_it():
    assert td_target(0.6, 0.2, trace=0) == pytest.approx(0.57)
    assert td_target(0.6, 0.2, trace=0.25) == pytest.approx(0.475)
    assert td_target(7, 0, trace=0) == pytest.approx(0.95)


def test_what_it_learns_saves_expansions_on_other_levels(run):
    def expansions(weights):
        levels = sa.read_levels("10x10/valid")[:20]
        return sum(solve_any(one, 60, weights=weights, recipes=()).expansions for one in levels)

    assert expansions(sa.load_model(run).weights) < expansions(Weights((0,) * 6, (0,) * 8)) / 2


def test_its_model_guides_solve_and_says_that_it_cannot_play(run):
    assert "Solved 1 of 1" in command("solve", "thesis/one_box", "--model", run.folder).stdout
    with pytest.raises(SokobanError, match="cannot play alone"):
        sa.evaluate(run.model, "5x5/test", env="python")
    with pytest.raises(SokobanError, match="need not be optimal"):
        sa.solve("thesis/one_box", "moves", model=run.model)


@pytest.mark.parametrize("forward", [None, {}, {"overlap": float("nan")}])
def test_a_damaged_model_is_refused(run, tmp_path, forward):
    stored = load_plain(run.model)
    save_plain(tmp_path / "bad.pkl", stored | {"forward": forward and stored["forward"] | forward})
    with pytest.raises(SokobanError, match="damaged"):
        sa.load_model(tmp_path / "bad.pkl")


def test_a_resumed_run_ends_with_the_same_weights():
    whole, resumed = (opened("solver_guide", {"training.steps": 300}) for _ in range(2))
    resumed.restore(inflated(flattened(finished(whole, steps=150).state())))
    assert finished(whole).policy().weights == finished(resumed).policy().weights
