"""The episodes that the page plays back: lost levels, solutions, and grids of levels by agents."""

from typing import NamedTuple

from sokoban_agents.evaluation.frames import Frames
from sokoban_agents.evaluation.results import LevelResult, Result
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL
from sokoban_agents.levels.grids import Tiles, letters_of
from sokoban_agents.models.table import RANDOM
from sokoban_agents.report.tables import RANDOM_PLAY, shared_baseline
from sokoban_agents.studies.summary import Summary
from sokoban_agents.text import counted

_MOST_LEVELS, _MOST_SQUARES, _MOST_LOSSES = 200, 2_500, 3_000
_MOST_BOARD_TEXT = 2_000
_MOST_MOVES, _MOST_MOVES_OF_A_FAILURE = 1_000, 60
_KINDS = {"wall": WALL, "goal": GOAL, "box": BOX, "player": PLAYER}


class Replay(NamedTuple):
    """An episode. A failure is cut short once it has shown what went wrong."""

    agent: str
    level: str
    game: str
    trace: str
    frames: Frames
    ending: str
    words: str
    failure: str = ""
    fatal_move: int | None = None
    rescue: str = ""
    """The solver's moves: from before the fatal one, or else from the end of `trace`."""
    rescue_changes: str = ""


class Grid(NamedTuple):
    """Solve rates, with a replay behind each unless its board is too large."""

    title: str
    agents: list[str]
    levels: int
    rows: list[tuple[str, list[tuple[float, Replay | None]]]]
    """A level's name, and a square for each agent."""


class Losses(NamedTuple):
    """The levels that one row's first seed lost, in one level set."""

    title: str
    levels: int
    replays: list[Replay]


def replay_of(agent: str, game: str, level: LevelResult) -> Replay:
    trace, why = level.trace, level.diagnosis
    moves, words = len(trace), f"{level.ending}: {counted(len(trace), 'move')}"
    if level.failure:
        whole = level.frames if level.failure == "loop" else []
        moves, words = why.moves_to_show(trace, whole), why.in_words(trace, whole)
    has_rescue = bool(level.rescue) and moves <= _MOST_MOVES
    is_brief = level.ending == "failed" and not has_rescue
    moves = min(moves, _MOST_MOVES_OF_A_FAILURE if is_brief else _MOST_MOVES)
    replay = Replay(
        agent=agent,
        level=level.name,
        game=game,
        trace=trace[:moves],
        frames=Frames.of(level.frames_until(moves)),
        ending=level.ending,
        words=words[0].upper() + words[1:],
        failure=level.failure or "",
    )
    if not (level.rescue and has_rescue):
        return replay
    changes = Frames.of(level.rescue_frames).changes
    return replay._replace(fatal_move=why.fatal_move, rescue=level.rescue, rescue_changes=changes)


def legends(summary: Summary) -> dict[str, dict[str, dict[str, str | bool]]]:
    """For each game, what each letter holds: a wall, goal, box or player, and a tile's colour."""
    games = {one.game: one.tiles for row in summary.rows for one in row.scores.values()}
    return {game: legend(tiles) for game, tiles in games.items()}


def legend(tiles: Tiles) -> dict[str, dict[str, str | bool]]:
    return {letter: _square(bits, tiles) for letter, bits in letters_of(tiles).items()}


def _square(bits: int, tiles: Tiles) -> dict[str, str | bool]:
    square: dict[str, str | bool] = {kind: True for kind, bit in _KINDS.items() if bits & bit}
    for tile in tiles:
        if bits >> tile.plane & 1:
            square["colour"] = tile.colour
    return square


def losses(summary: Summary) -> list[Losses]:
    """Impossible levels are no agent's loss, so they are left out."""
    found = [
        (name, row, lost)
        for name in summary.level_sets
        for row in summary.rows_on(name)
        if row.learner != RANDOM or len(summary.rows) == 1
        if (lost := [one for one in row.scores[name].levels if is_lost(one)])
    ]
    most = _MOST_LOSSES // max(len(found), 1) + 1
    return [
        Losses(
            f"{row.label} on {name}",
            len(lost),
            [replay_of(row.label, row.scores[name].game, one) for one in lost[:most]],
        )
        for name, row, lost in found
    ]


def is_lost(level: LevelResult) -> bool:
    return level.failure not in (None, "impossible")


def solutions(summary: Summary) -> list[Replay]:
    """For each row on its first level set: its longest win, or else solution."""
    replays = []
    for row in summary.rows:
        score = next(iter(row.scores.values()), None)
        if score and (solved := [level for level in score.cells if level.ending != "failed"]):
            best = max(solved, key=lambda one: (one.ending == "won", len(one.trace)))
            replays.append(replay_of(row.label, score.game, best))
    return replays


def grids(summary: Summary) -> list[Grid]:
    """One for each level set, or several where its rows played different levels."""
    found = []
    for name in summary.level_sets:
        rows = summary.rows_on(name)
        columns = [(row.label, row.scores[name]) for row in rows]
        if baseline := shared_baseline(rows, name):
            columns.append((RANDOM_PLAY, baseline))
        alike: dict[tuple[str, ...], list[tuple[str, Result]]] = {}
        for label, score in columns:
            alike.setdefault(tuple(one.board for one in score.levels), []).append((label, score))
        for group in alike.values():
            found.append(_grid(name if len(alike) == 1 else f"{name}: {group[0][1].maps}", group))
    return found


def _grid(title: str, columns: list[tuple[str, Result]]) -> Grid:
    rates = [score.table("solve_rate").mean(axis=0).tolist() for _, score in columns]
    levels, rows = columns[0][1].levels, []
    for index, level in enumerate(levels[: min(_MOST_LEVELS, _MOST_SQUARES // len(columns) + 1)]):
        is_small = len(level.board) <= _MOST_BOARD_TEXT
        squares = [
            (rate[index], replay_of(agent, score.game, score.levels[index]) if is_small else None)
            for (agent, score), rate in zip(columns, rates, strict=True)
        ]
        rows.append((level.name, squares))
    return Grid(title, [agent for agent, _ in columns], len(levels), rows)
