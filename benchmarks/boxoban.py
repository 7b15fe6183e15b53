"""Solve rates of a push network, alone and guiding a search, beside that search unguided.

python benchmarks/boxoban.py boxoban-levels/unfiltered/test boxoban-levels/hard --model rewards

Several models are taken for the seeds of one method, and only play alone. So does a model that
chooses moves.
"""

import argparse
import time
from collections.abc import Sequence
from statistics import fmean

import torch

import sokoban_agents as sa
from sokoban_agents.envs.game import MIRROR
from sokoban_agents.evaluation.intervals import interval
from sokoban_agents.game.traces import replay
from sokoban_agents.levels import BOX, GOAL, Level, read_levels
from sokoban_agents.models.guides import guide_in
from sokoban_agents.models.loading import load_model
from sokoban_agents.models.policy import Policy
from sokoban_agents.solver.guided import Guide, guided_search

MAX_STEPS = 120


def share(solved: Sequence[bool]) -> str:
    low, high = interval([float(one) for one in solved])
    return f"{sum(solved):,} solved, {fmean(solved):.1%} ({low:.1%} to {high:.1%})"


def games_of(policy: Policy, levels: Sequence[Level]) -> list[tuple[bool, int]]:
    """Whether each level was solved, and the moves that were made."""
    terms = {"greedy": True, "max_steps": MAX_STEPS, "solver_seconds": 0}
    played = sa.evaluate(policy, levels, env=MIRROR, **terms).levels
    return [(one.solve_rate == 1, len(one.trace)) for one in played]


def seeds(policies: Sequence[Policy], levels: Sequence[Level]) -> str:
    table = [[solved for solved, _ in games_of(policy, levels)] for policy in policies]
    low, high = interval(table)
    each = ", ".join(map(share, table))
    return f"{each}; together {fmean(map(fmean, table)):.1%} ({low:.1%} to {high:.1%})"


def play(policy: Policy, levels: Sequence[Level]) -> str:
    games = games_of(policy, levels)
    moves = fmean([steps for solved, steps in games if solved] or [0])
    return f"{share([solved for solved, _ in games])}, in {moves:.1f} moves"


def search(guide: Guide | None, levels: Sequence[Level], limit: int) -> str:
    found = [guided_search(one, guide, max_seconds=3600, max_expansions=limit) for one in levels]
    for level, one in zip(levels, found, strict=True):
        if one.solution and (replay(level, one.solution)[-1] & (BOX | GOAL) == BOX).any():
            raise AssertionError(f"the solution to {level.name} does not solve it")
    solved = [one for one in found if one.solution]
    expansions = [one.expansions for one in found]
    return (
        f"{share([one.status == 'solved' for one in found])}, in "
        f"{fmean([one.moves or 0 for one in solved] or [0]):.1f} moves; "
        f"expansions: mean {fmean(expansions):,.1f}, most {max(expansions):,}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="+", help="level files or folders")
    parser.add_argument("--model", nargs="+", default=["default"])
    parser.add_argument("--max-expansions", type=int, default=20_000)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    policies = [*map(load_model, arguments.model)]
    policy = policies[0]
    ways = {"model alone": lambda levels: play(policy, levels)}
    if len(policies) > 1:
        ways = {"each alone": lambda levels: seeds(policies, levels)}
    elif policy.classic_only:  # it scores pushes
        guide, limit = guide_in(policy, arguments.model[0]), arguments.max_expansions
        ways["search with the model"] = lambda levels: search(guide, levels, limit)
        ways["search with no model"] = lambda levels: search(None, levels, limit)
    for maps in arguments.maps:
        levels = read_levels(maps)
        print(f"{maps}: {len(levels):,} levels, {policy.label}")
        for name, way in ways.items():
            way(levels[:1])  # compiles
            started = time.process_time()
            result = way(levels)
            each = 1000 * (time.process_time() - started) / len(levels)
            print(f"  {name:<22} {result}; {each:,.0f} CPU ms a level", flush=True)


if __name__ == "__main__":
    main()
