"""Fit playtest's difficulty to people's plays, and check it: python benchmarks/difficulty.py FOLDER

FOLDER holds plays.txt and plays.csv; see docs/results/difficulty.md.
"""

import csv
import sys
from pathlib import Path

import numpy as np

import sokoban_agents as sa
from sokoban_agents.arrays import Floats
from sokoban_agents.playtesting.difficulty import features


def spearman(one: Floats, other: Floats) -> float:
    def ranks(values: Floats) -> Floats:
        _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
        return np.asarray((sizes.cumsum() - (sizes - 1) / 2)[group])

    return float(np.corrcoef(ranks(one), ranks(other))[0, 1])


def fit(inputs: Floats, failed: Floats) -> Floats:
    """Least squares on the log-odds of failing."""
    return np.asarray(np.linalg.lstsq(inputs, np.log(failed / (1 - failed)), rcond=None)[0])


def main(folder: Path) -> None:
    with (folder / "plays.csv").open(encoding="utf-8") as file:
        plays = {row["name"]: row for row in csv.DictReader(file)}
    tested = sa.playtest(folder / "plays.txt", env="python", max_seconds=60).levels
    rows = [plays[one.name] for one in tested]
    failed = np.array([1 - int(row["solved"]) / int(row["played"]) for row in rows])
    authors = np.array([row["author"] for row in rows])
    commonest = max(set(authors), key=authors.tolist().count)
    groups = {"all": authors != "", commonest: authors == commonest, "others": authors != commonest}

    def show(title: str, scores: Floats) -> None:
        each = (f"{name} {spearman(scores[at], failed[at]):.3f}" for name, at in groups.items())
        print(f"{title:42}{', '.join(each)}")

    lengths = np.array([[1, np.log1p(one.moves or 0)] for one in tested])
    ours = np.array([[1, *features(one.level, one.solution or "")] for one in tested])
    show("length", lengths[:, 1])
    for name, inputs in (("length", lengths), ("difficulty", ours)):
        scores = np.zeros(len(failed))
        for author in set(authors):
            own = authors == author
            scores[own] = inputs[own] @ fit(inputs[~own], failed[~own])
        show(f"{name}, fitted without the author", scores)
        print(f"  weights from all {len(failed)} levels: {fit(inputs, failed).round(2)}")
    show("difficulty as shipped", np.array([one.difficulty for one in tested]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
