"""Finding, before any training, what would make a run or its tests fail."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from sokoban_agents.agents.ppo.config import resolved
from sokoban_agents.envs.game import MIRROR, choose_env
from sokoban_agents.errors import SokobanError
from sokoban_agents.game.settings import GameSettings, View
from sokoban_agents.levels import Level
from sokoban_agents.models import guides as _solver_guide
from sokoban_agents.models.policy import Policy
from sokoban_agents.models.table import RandomPolicy
from sokoban_agents.studies.jobs import PpoRecipe
from sokoban_agents.studies.measuring import Exam
from sokoban_agents.training.agent import Setup
from sokoban_agents.training.budgets import check_schedule
from sokoban_agents.training.config import TrainConfig
from sokoban_agents.training.registry import agent_class, has_agent, plays
from sokoban_agents.unity.players import EDITOR, built_player, find_executable


def check_env(env: str) -> None:
    """Refuse a player that is not there, or the editor."""
    if env == EDITOR:
        raise SokobanError("A study cannot wait for Play in the editor. Use a player or python.")
    if env != MIRROR:
        find_executable(env)


def check_training(config: TrainConfig, levels: Sequence[Level], exams: Sequence[Exam]) -> None:
    """Refuse a run with no end, or whose model could not play its level sets."""
    if config.agent == _solver_guide.AGENT:
        raise SokobanError("A guide for the solver cannot play alone. Use `sokoban train`.")
    if plays(config.agent):
        check_env(choose_env(config.env))
    if not has_agent(config.agent):
        return
    training = config.training
    check_schedule(config)
    view = config.game.view_for(levels) if levels else _view_of_generated(config)
    kind = agent_class(config.agent)
    setup = Setup(config.agent, view, training.boards, 0, training.steps, "cpu", 1)
    untrained = kind(setup, kind.Hyperparameters.model_validate(config.hyperparameters))
    check_fit(untrained.policy(), exams)


def check_ppo(
    recipe: PpoRecipe, game: GameSettings, levels: Sequence[Level], exams: Sequence[Exam]
) -> None:
    """Refuse what `mlagents-learn` would, and level sets that its model could not play."""
    if not (find_spec("mlagents") and (recipe.env or built_player())):
        return  # its runs will say what to install, and the other agents need not wait for that
    from mlagents.plugins.trainer_type import register_trainer_plugins
    from mlagents.trainers.settings import RunOptions

    values, _ = resolved(recipe.values, Path("run"), 0, recipe.maps, recipe.env)
    check_env(values["env_settings"]["env_path"] or EDITOR)
    register_trainer_plugins()
    try:
        RunOptions.from_dict(values)
    except Exception as error:  # a wrong value surfaces as almost any error
        raise SokobanError(f"mlagents-learn would refuse it: {error}") from None
    fixed = RandomPolicy(game.view_for(levels))
    fixed.any_size = False
    check_fit(fixed, exams)


def _view_of_generated(config: TrainConfig) -> View:
    game, curriculum = config.game, config.training.curriculum
    side = max(stage.size[1] for stage in curriculum.stages) if curriculum else 7
    height, width = game.size or ((7, 7) if game.view == "window" else (side, side))
    return View(kind=game.view, height=height, width=width, stay=game.stay)


def check_fit(policy: Policy, exams: Sequence[Exam]) -> None:
    for exam in exams:
        try:
            policy.view_of(exam.levels)
            policy.check_terms(exam.trial.greedy, exam.trial.mask)
        except SokobanError as error:
            raise SokobanError(f"it cannot be tested on '{exam.name}'. {error}") from None
