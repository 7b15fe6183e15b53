"""Solve rates against steps and time: `python benchmarks/learning_curve.py OUT.png RUN...`."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

from sokoban_agents.runs import EVENTS_FILE

POINTS = 40


def curve_of(run: Path) -> np.ndarray:
    """Rows of millions of steps, minutes and the solve rate, each a mean over a stretch."""
    events = list(LegacyEventFileLoader(str(run / EVENTS_FILE)).Load())
    rows = [
        (event.step / 1e6, (event.wall_time - events[0].wall_time) / 60, 100 * value.simple_value)
        for event in events
        for value in event.summary.value
        if value.tag == "Sokoban/Solve Rate"
    ]
    return np.array([part.mean(axis=0) for part in np.array_split(np.array(rows), POINTS)])


def main() -> None:
    out, *runs = map(Path, sys.argv[1:])
    figure = Figure(figsize=(8, 3), layout="constrained")
    by_steps, by_time = figure.subplots(1, 2, sharey=True)
    for run in runs:
        steps, minutes, solved = curve_of(run).T
        by_steps.plot(steps, solved, label=run.name)
        by_time.plot(minutes, solved)
    by_steps.set(xlabel="Millions of pushes", ylabel="First tries solved (%)", ylim=(0, 100))
    by_time.set(xlabel="Minutes by the clock")
    by_steps.legend(frameon=False)
    for axes in (by_steps, by_time):
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.3)
    figure.savefig(out, dpi=100)


if __name__ == "__main__":
    main()
