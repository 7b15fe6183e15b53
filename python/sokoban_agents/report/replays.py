"""The episodes that the page plays back, as plain values for its script."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from sokoban_agents.envs.game import Game
from sokoban_agents.evaluation.results import Frames, LevelResult, Result
from sokoban_agents.levels import BOX, GOAL, PLAYER, WALL, Level
from sokoban_agents.levels.grids import Tiles, letters_of
from sokoban_agents.report.tables import RANDOM_PLAY, shared_baseline
from sokoban_agents.studies.summary import Row, Summary
from sokoban_agents.text import counted

# These keep a page small enough to send, and to open on a phone.
_MOST_LEVELS = 10_000
_MOST_MOVES = 10_000  # of one episode
_MOST_MOVES_IN_ALL = 1_000_000
_SQUARES_A_MOVE = 1_000  # a move on a larger board counts as several
_SHORT_SEARCH = 10_000  # positions

_KINDS = {"wall": WALL, "goal": GOAL, "box": BOX, "player": PLAYER}

Values = dict[str, Any]


def legend(tiles: Tiles) -> dict[str, Values]:
    """What each letter of a board holds: a wall, goal, box or player, and added tiles' colours."""
    return {
        letter: {kind: True for kind, bit in _KINDS.items() if bits & bit}
        | {"colours": [tile.colour for tile in tiles if bits >> tile.plane & 1]}
        for letter, bits in letters_of(tiles).items()
    }


def is_lost(level: LevelResult) -> bool:
    """An impossible level is no agent's loss."""
    return level.failure not in (None, "impossible")


def replays(summary: Summary, featured: Row | None) -> Values:
    """The `sets` of levels, and an `example` of the featured row's: its set, level and column."""
    sets, example = list[Values](), None
    columns = sum(len(summary.rows_on(name)) for name in summary.level_sets)
    for name in summary.level_sets:
        alike: dict[tuple[str, ...], list[Row]] = {}  # rows may each have levels of their own
        for row in summary.rows_on(name):
            score = row.scores[name]
            alike.setdefault((score.game, *(one.board for one in score.levels)), []).append(row)
        for rows in alike.values():
            title = name if len(alike) == 1 else f"{name}: {rows[0].scores[name].maps}"
            sets.append({"title": title} | _level_set(rows, name, _MOST_MOVES_IN_ALL // columns))
            for column, row in enumerate(rows):
                if row is featured and example is None:
                    example = (len(sets) - 1, _most_telling(sets[-1]["levels"], column), column)
    return {"sets": sets, "example": example}


def _level_set(rows: Sequence[Row], name: str, moves_each: int) -> Values:
    scores, agents = [row.scores[name] for row in rows], [row.label for row in rows]
    baseline = shared_baseline(rows, name)
    rated = [*scores, baseline] if baseline else scores
    rates = [score.table("solve_rate").mean(axis=0).round(3).tolist() for score in rated]
    episodes = [_episodes(score, moves_each) for score in scores]
    levels: list[Values] = []
    for index, level in enumerate(scores[0].levels[:_MOST_LEVELS]):
        played = [column.get(index) for column in episodes]
        levels.append(
            {
                "name": level.name,
                "rates": [column[index] for column in rates],
                "endings": [_ending(score.levels[index]) for score in scores],
                "episodes": played,
            }
        )
        if any(played):
            levels[-1] |= {"board": level.frames_until(0)[0], "best": _best(level)}
    return {
        "agents": agents,
        "columns": [*agents, RANDOM_PLAY] if baseline else agents,
        "legend": legend(scores[0].tiles),
        "total": len(scores[0].levels),
        "levels": levels,
    }


def _episodes(score: Result, moves_left: float) -> dict[int, Values]:
    """By their levels' places. If there is no room for all, the lost ones come first."""
    found = {}
    levels = enumerate(score.levels[:_MOST_LEVELS])
    for index, level in sorted(levels, key=lambda numbered: not is_lost(numbered[1])):
        found[index] = _episode(level)
        moves_left -= len(found[index]["trace"]) * _weight(level)
        if moves_left < 0:
            break
    return found


def _episode(level: LevelResult) -> Values:
    line = _line(level, level.trace, level.frames_until)
    words = f"solved in {counted(len(level.trace), 'move')}"
    if level.failure:
        played = Frames(level.frames_until(0)[0], line["changes"])
        boards = played.boards() if level.failure == "loop" else []
        words = level.diagnosis.in_words(level.trace, boards)
    elif len(level.trace) == level.best_moves:
        words += ", the fewest"
    if len(line["trace"]) < len(level.trace):
        words += f". The page has room for the first {counted(len(line['trace']), 'move')}"
    rescue = level.rescue and _line(level, level.rescue, lambda n: level.rescue_frames[: n + 1])
    return line | {
        "words": words[0].upper() + words[1:],
        "failure": level.failure,
        "fatal": level.fatal_move,
        "rescue": rescue,
    }


def _best(level: LevelResult) -> Values | None:
    """Its length alone, if the result did not keep its moves and a short search finds none."""
    if not level.best_moves:
        return None
    if not (level.best_solution or level.recorded):
        found = Game().solve(Level(level.name, level.board), max_expansions=_SHORT_SEARCH)
        level = replace(level, best_solution=found.solution)
    if not level.best_solution:
        return {"moves": level.best_moves}
    return _line(level, level.best_solution, lambda moves: level.best_frames[: moves + 1])


def _line(level: LevelResult, trace: str, frames_until: Callable[[int], list[str]]) -> Values:
    shown = trace[: round(_MOST_MOVES / _weight(level))]
    changes = Frames.of(frames_until(len(shown))).changes
    return {"moves": len(trace), "trace": shown, "changes": changes}


def _weight(level: LevelResult) -> float:
    return max(len(level.board) / _SQUARES_A_MOVE, 1)


def _ending(level: LevelResult) -> str:
    return "lost" if is_lost(level) else level.failure or "solved"


def _most_telling(levels: Sequence[Values], column: int) -> int:
    """A loss with a fatal move if there is one, or else any loss, or the longest solution."""

    def interest(index: int) -> tuple[int, ...]:
        level, episode = levels[index], levels[index]["episodes"][column]
        if not episode:
            return ()
        if level["endings"][column] == "lost":
            return 2, bool(level["best"]), episode["fatal"] is not None
        return level["endings"][column] == "solved", episode["moves"]

    return max(range(len(levels)), key=interest)
