"""The levels-by-agents grids, and the episodes that the page can play back."""

from typing import NamedTuple

from sokoban_agents.evaluation.failures import Diagnosis
from sokoban_agents.levels import Level
from sokoban_agents.report.tables import shared_baseline
from sokoban_agents.report.wording import RANDOM_PLAY, row_label
from sokoban_agents.studies.measuring import LevelMeasures
from sokoban_agents.studies.results import Results, Score, rate_table

_MOST_LEVELS, _MOST_SQUARES = 200, 2_500
_MOST_BOARD_TEXT = 2_000
_MOST_STEPS, _MOST_STEPS_OF_A_FAILURE = 1_000, 60


class Replay(NamedTuple):
    """An episode. A failure is cut short once it has shown what went wrong."""

    agent: str
    level: str
    board: str
    trace: str
    steps: int
    ending: str
    failure: str = ""
    words: str = ""
    fatal_move: int | None = None
    rescue: str = ""
    """The solver's moves: from before the fatal one, or else from the end of `trace`."""


class Grid(NamedTuple):
    """Solve rates, with a replay behind each."""

    title: str
    agents: list[str]
    levels: int
    rows: list[tuple[str, str, list[tuple[float, Replay]]]]
    """A level's name and board, and a square for each agent."""


def grids(results: Results) -> list[Grid]:
    """One for each level set, or several where its rows played different levels."""
    found = []
    for name in results.level_sets:
        rows = results.rows_on(name)
        columns = [(row_label(row), row.scores[name]) for row in rows]
        if baseline := shared_baseline(rows, name):
            columns.append((RANDOM_PLAY, baseline))
        by_maps: dict[str, list[tuple[str, Score]]] = {}
        for column in columns:
            by_maps.setdefault(column[1].maps, []).append(column)
        for maps, alike in by_maps.items():
            found.append(_grid(name if len(by_maps) == 1 else f"{name}: {maps}", alike))
    return found


def gallery(results: Results) -> list[Replay]:
    """For each row on its first level set: its longest win or else solution, and a failure."""
    replays = []
    for row in results.rows:
        if score := next(iter(row.scores.values()), None):
            played = [level for measurement in score.measurements for level in measurement.levels]
            solved = [level for level in played if level.ending != "failed"]
            best = max(solved, key=lambda one: (one.ending == "won", len(one.trace)), default=None)
            failed = next((level for level in played if level.ending == "failed"), None)
            replays += [
                replay_data(row_label(row), one, board_data(one)) for one in (best, failed) if one
            ]
    return replays


def _grid(title: str, columns: list[tuple[str, Score]]) -> Grid:
    rates = [rate_table(score.measurements, "solve_rate").mean(axis=0) for _, score in columns]
    levels = columns[0][1].measurements[0].levels
    rows = []
    for index, level in enumerate(levels[: min(_MOST_LEVELS, _MOST_SQUARES // len(columns) + 1)]):
        board = board_data(level) if len(level.board) <= _MOST_BOARD_TEXT else ""
        squares = [
            (float(rate[index]), replay_data(agent, score.measurements[0].levels[index], board))
            for (agent, score), rate in zip(columns, rates, strict=True)
        ]
        rows.append((level.name, board, squares))
    return Grid(title, [agent for agent, _ in columns], len(levels), rows)


def replay_data(agent: str, level: LevelMeasures, board: str) -> Replay:
    trace = level.trace
    whole = Replay(agent, level.name, board, trace[:_MOST_STEPS], len(trace), level.ending)
    if level.ending != "failed":
        return whole
    if not level.failure:
        return whole._replace(trace=trace[:_MOST_STEPS_OF_A_FAILURE])
    why, room = Diagnosis(level.failure, level.fatal_move, level.rescue), Level("", level.board)
    shown, words = why.moves_to_show(room, trace), why.in_words(room, trace)
    lost = whole._replace(failure=level.failure, words=words[0].upper() + words[1:])
    if shown > _MOST_STEPS or not why.rescue:
        return lost._replace(trace=trace[: min(shown, _MOST_STEPS_OF_A_FAILURE)])
    return lost._replace(trace=trace[:shown], fatal_move=why.fatal_move, rescue=why.rescue)


def board_data(level: LevelMeasures) -> str:
    """As the agent saw it: whatever lies outside the walls is wall."""
    return Level.from_grid(Level(level.name, level.board).grid, level.name).board
