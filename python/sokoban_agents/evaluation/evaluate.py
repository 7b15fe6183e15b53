"""`evaluate`: one model on one set of levels."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from sokoban_agents.config import validated
from sokoban_agents.envs.game import open_game
from sokoban_agents.errors import SokobanError
from sokoban_agents.evaluation.evaluator import Evaluator, provenance_of
from sokoban_agents.evaluation.results import Options, Result
from sokoban_agents.imports import may_need_full_install
from sokoban_agents.levels import Level, read_levels
from sokoban_agents.levels.sources import LevelSource, is_named
from sokoban_agents.models.loading import ModelSource, load_model
from sokoban_agents.models.policy import Policy
from sokoban_agents.models.table import RandomPolicy
from sokoban_agents.progress import OnProgress, bar, collected_notes, silence
from sokoban_agents.text import counted


@may_need_full_install()
def evaluate(
    model: ModelSource,
    maps: LevelSource,
    *,
    env: str | Path | None = None,
    seed: int = 0,
    episodes: int = 20,
    max_steps: int = 200,
    greedy: bool = False,
    mask: Literal["none", "blocked", "deadlock"] = "none",
    solver_seconds: float = 2.0,
    diagnose: bool = True,
    jobs: int = 1,
    trained_on: LevelSource | None = None,
    report: str | Path | None = None,
    view: Literal["board", "window"] | None = None,
    size: int | str | tuple[int, int] | None = None,
    stay: bool = False,
    observation: Literal["planes", "rgb", "text"] | None = None,
    actions: Literal["moves", "pushes"] | None = None,
    tile: int | None = None,
    symbols: Any = None,
    sample: bool = False,
    workers: int | None = None,
    record: str | Path | None = None,
    encoding: str | None = None,
    progress: bool = True,
) -> Result:
    """Measure a model on levels, beside random play, and find why it fails.

    Args:
        model: Whatever `load_model` takes or returns, such as a function from uint8 planes shaped
            (boards, 4, height, width) to an action for each board. `module:name` runs that module.
        maps: A path, a bundled name, board text, a `Level`, or any iterable of those.
        env: `python`, `editor` or a player's path. By default the built player, if there is one.
        episodes: For each level, if the model samples.
        max_steps: Moves in an episode.
        greedy: Take the best action, and never sample.
        mask: Help both the model and random play, by ruling out moves.
        solver_seconds: For each level's optimal reward, and again for its failure. 0 skips both.
        diagnose: Have the solver find each fatal move, and the deadlocks that the detector misses.
        jobs: Levels for the solver to search at once, each on a core.
        trained_on: The model's training levels, in any form, to be warned if these share rooms.
        report: An HTML file to write.
        view: With `size` and `stay`, what a model sees if it does not say so itself.
        observation: With `actions`, `tile` and `symbols`, the form that it plays, as for `make`.
        sample: Draw a PyTorch module's or an ONNX file's actions from its outputs.
        workers: For your own function: call it with one board, this many calls at once.
        record: For your own function: a file that keeps each answer, so the same call carries on.
        encoding: That of the level files, if it is not UTF-8.
        progress: Show a bar in a terminal or a notebook, if it takes a while.
    """
    arguments = dict(locals())
    if report is not None:
        from sokoban_agents.report.folder import check_page
        from sokoban_agents.report.page import write_evaluation

        page = check_page(report)
    with collected_notes() as notes, bar("Evaluating:", progress) as show:
        evaluator, training_levels = prepare(arguments, show)
        form: dict[str, Any] = {"observation": observation, "actions": actions, "tile": tile}
        policy = load_model(
            model, view, size=size, stay=stay, symbols=symbols, sample=sample, **form
        )
        result = evaluator.evaluate(policy, trained_on=training_levels)
        if policy.file or not isinstance(policy, RandomPolicy):
            stay, is_outside = policy.view.stay, policy.is_outside
            random = partial(evaluator.random_play, stay, result.by_pushes, quick=is_outside)
            # A training loop may test its own policy often, so then this waits until it is read.
            result = replace(result, baseline=random if is_outside else random())
        if report is not None:
            write_evaluation(page, policy, replace(result, notes=notes))
        warn_of_seen_levels(policy, result.label, evaluator.levels, training_levels)
    return replace(result, notes=notes)


def prepare(
    arguments: Mapping[str, Any], show: OnProgress = silence, first: int = 1
) -> tuple[Evaluator, list[Level]]:
    """The runner and the training levels that the arguments of `evaluate`, `compare` or `watch`
    name. It leaves out the levels before the `first`.
    """
    chosen = {key: value for key, value in arguments.items() if key in Options.model_fields}
    options, game = validated(Options, chosen, "evaluate"), open_game(arguments["env"])
    read = partial(read_levels, encoding=arguments["encoding"], game=game)
    maps, trained_on = arguments["maps"], arguments.get("trained_on")
    name, levels = str(maps) if is_named(maps) else "", read(maps)
    if first > len(levels):
        raise SokobanError(f"--first is {first}, but {name} has {counted(len(levels), 'level')}.")
    evaluator = Evaluator(levels[first - 1 :], game, options, name, show)
    return evaluator, [] if trained_on is None else read(trained_on)


def warn_of_seen_levels(
    policy: Policy, label: str, levels: Sequence[Level], trained_on: Sequence[Level]
) -> None:
    provenance = provenance_of(policy, trained_on)
    if seen := provenance.known_seen_levels(levels):
        logging.getLogger(__name__).warning(
            "Not unseen: %s%d of these %d levels overlap the rooms that %s was trained on.",
            *("" if provenance.complete else "at least ", seen, len(levels), label),
        )
