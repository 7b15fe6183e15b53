"""`sokoban demo`."""

from pathlib import Path
from typing import Annotated

import typer

from sokoban_agents.cli.options import EnvOption, ResultsDirOption, SeedOption

_UNSEEN = "5x5/unseen"


def demo(
    env: EnvOption = None,
    seed: SeedOption = 0,
    steps: Annotated[int | None, typer.Option(min=1, help="Default: the config's.")] = None,
    results_dir: ResultsDirOption = Path("results"),
) -> None:
    """Train DQN on 100 small maps, and compare it with random play on maps it never saw."""
    import sokoban_agents as sa
    from sokoban_agents.cli.console import out
    from sokoban_agents.cli.report import report
    from sokoban_agents.cli.train import at_a_terminal
    from sokoban_agents.files import BUNDLE
    from sokoban_agents.runs.folder import new_run
    from sokoban_agents.text import command_line

    with new_run(results_dir, "demo") as folder, at_a_terminal():
        run = sa.train(
            BUNDLE / "configs" / "dqn.yaml",
            env=env,
            seed=seed,
            run_id=folder.name,
            results_dir=results_dir,
            settings={"training.steps": steps} if steps else {},
        )
    watch = f"To see it play: {command_line('watch', run.folder, '--maps', _UNSEEN)}\n"
    out.print(*run.outcome(), watch, sep="\n", soft_wrap=True)
    report([run.folder], env=env)
