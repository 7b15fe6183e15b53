"""Boxes that are *out of plan*: on squares that the packing is about to cut off."""

import numpy as np

from sokoban_agents.arrays import Bools, Ints
from sokoban_agents.game.deadlocks import DEAD
from sokoban_agents.levels import WALL
from sokoban_agents.solver.distances import UNREACHED, measure_pushes_to
from sokoban_agents.solver.fess.board import Board
from sokoban_agents.solver.fess.moves import FROM, TO
from sokoban_agents.solver.fess.plans import Plan, settled
from sokoban_agents.solver.fess.routes import walls_of


def cut_off_squares(board: Board, plan: Plan) -> Bools:
    """By stage and square. As a warning, a stage has the marks of the next stage that differs."""
    holds, stays = plan.holds.T, settled(plan).T
    marks = np.zeros(holds.shape, np.bool_)
    wanted = np.zeros(len(board.room), np.bool_)
    pushes, queue = np.empty((2, len(board.room)), np.int32)
    later = warning = None
    for stage in reversed(range(len(holds) - 1)):
        wanted |= holds[stage + 1] & ~holds[stage]
        walls, targets = walls_of(board.room, np.flatnonzero(stays[stage])), np.flatnonzero(wanted)
        queue[: len(targets)] = targets
        measure_pushes_to(walls, board.width, pushes, queue, len(targets))
        own = (pushes == UNREACHED) & (walls == 0) & (board.room & (WALL | DEAD) == 0)
        if later is not None and not np.array_equal(own, later):
            warning = later
        marks[stage], later = (own if warning is None else own | warning) & ~holds[stage], own
    return marks


def out_of_plan(marks: Bools, stages: Ints, boxes: Ints, moves: Ints) -> Ints:
    """How many boxes each move leaves on the marks of the stage that it reaches."""
    counts: Ints = marks[:, boxes].sum(axis=1)[stages]
    counts -= marks[stages, moves[:, FROM]]
    counts += marks[stages, moves[:, TO]]
    return counts
