"""Fit playtest's difficulty to people's plays, and check it: python benchmarks/difficulty.py FOLDER

FOLDER holds plays.txt and plays.csv; see docs/results/difficulty.md.
"""

import csv
import sys
from collections import Counter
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
    lengths = np.array([[1, np.log1p(one.moves or 0)] for one in tested])
    ours = np.array([[1, *features(one.level, one.solution or "")] for one in tested])
    print(f"Weights of length: {fit(lengths, failed).round(2)}")
    print(f"Weights of difficulty: {fit(ours, failed).round(2)}")

    left_out = np.zeros(len(failed))
    for author in set(authors):
        own = authors == author
        left_out[own] = ours[own] @ fit(ours[~own], failed[~own])
    shipped = np.array([one.difficulty for one in tested])

    prolific = [name for name, count in Counter(authors).most_common() if count >= 10]
    groups = {"all": authors != "", f"all but {prolific[0]}": authors != prolific[0]}
    groups |= {name: authors == name for name in prolific}
    groups["authors of under ten"] = ~np.isin(authors, prolific)
    print(f"{'':28}levels  length  author left out  as shipped")
    for name, at in groups.items():
        each = [spearman(scores[at], failed[at]) for scores in (lengths[:, 1], left_out, shipped)]
        print(f"{name:28}{at.sum():6}{each[0]:8.2f}{each[1]:17.2f}{each[2]:12.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
