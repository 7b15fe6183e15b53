"""Validation curves beside DRC's: `python benchmarks/learning_curve.py OUT.png RUN...`."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

# Millions of moves, and the per cent of Boxoban's test set solved. From FAR AI's learned-planner.
DRC = {10: 40.6, 20: 81.3, 50: 93.4, 100: 95.4, 2000: 99.3}


def main() -> None:
    out, *runs = map(Path, sys.argv[1:])
    figure = Figure(figsize=(7, 3.2), layout="constrained")
    axes = figure.subplots()
    for run in runs:
        moves, solved = np.loadtxt(run / "validation.csv", delimiter=",", skiprows=1, ndmin=2).T
        axes.plot(moves / 1e6, 100 * solved, marker=".", label=f"{run.name}, valid set")
    axes.plot([*DRC], [*DRC.values()], "s--", color="0.4", ms=4, label="DRC(3,3), test set")
    axes.set(xscale="log", xlabel="Millions of moves", ylabel="Solved (%)", ylim=(0, 100))
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.legend(frameon=False, loc="lower right")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    figure.savefig(out, dpi=110)


if __name__ == "__main__":
    main()
