"""A report's numbers as CSV, and its tables as LaTeX."""

import csv
import io
import unicodedata
from collections.abc import Iterator
from typing import Any

from sokoban_agents.evaluation.results import RATES, Result
from sokoban_agents.game.settings import REWARD_TERMS
from sokoban_agents.report.curves import MEASURES
from sokoban_agents.report.tables import RANDOM_PLAY, Cell, Curves, Table
from sokoban_agents.studies.summary import Row, Summary
from sokoban_agents.text import printable

_CURVE_POINTS = 200
_OF_A_LEVEL = (*RATES, "pooled_wins", "pooled_episodes", "ending", "trace")
_OF_A_FAILURE = ("failure", "fatal_move", "undecided")
_OPTIONS = {"episodes", "max_steps", "greedy", "mask", "end_on_deadlock"}

_ALSO_COLUMNS = ("agent", "maps", "env", "game")  # of the keys that a grid may vary
_LETTERS_A_LINE, _NARROWEST_TEXT = 80, 22  # of a page, and of a column that is wrapped to fit it
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega"
)
_IN_LATEX = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    # At the start of a row, the line break before it would take these two as its own.
    **{letter: f"{{{letter}}}" for letter in "[*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "\N{EN DASH}": "--",
    "\N{MINUS SIGN}": "$-$",
    **{
        unicodedata.lookup(f"greek small letter {name.replace('mb', 'm')}"): f"$\\{name}$"
        for name in _GREEK.split()
    },
}

Lines = Iterator[dict[str, Any]]


def latex(table: Table) -> bytes:
    """A tabular for the booktabs package. The document that inputs it gives it a caption."""

    def words(cell: Cell) -> str:
        return f"{cell.text} ({cell.detail})" if cell.detail else cell.text

    rows = [table.headings, *([*map(words, row)] for row in table.rows)]
    kinds = _column_kinds(table, [max(map(len, column)) for column in zip(*rows, strict=True)])
    # In the last column, \raggedright would redefine the line break that ends the row.
    starts = [r"\raggedright " if kind.startswith("p") else "" for kind in kinds[:-1]] + [""]
    headings, *body = (
        " & ".join(start + _escaped(text) for start, text in zip(starts, row, strict=True)) + r" \\"
        for row in rows
    )
    remarks = filter(None, (f"{table.title}.", table.caption, *table.warnings))
    lines = [
        *(f"% {printable(remark)}" for remark in remarks),
        rf"\begin{{tabular}}{{{''.join(kinds)}}}",
        *(r"\toprule", headings, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def _column_kinds(table: Table, widths: list[int]) -> list[str]:
    """Numbers are set right. Long text shares the room that is left, if it does not all fit."""
    kinds = ["l" if n == 0 or table.is_prose(n) else "r" for n in range(len(widths))]
    long = [n for n, kind in enumerate(kinds) if kind == "l" and widths[n] > _NARROWEST_TEXT]
    room = _LETTERS_A_LINE - sum(2 if n in long else width + 2 for n, width in enumerate(widths))
    for n in long:
        if widths[n] > (share := max(room // len(long), _NARROWEST_TEXT)):
            kinds[n] = f"p{{{share // 2}em}}"
    return kinds


def _escaped(text: str) -> str:
    text = unicodedata.normalize("NFC", printable(text))
    parts = (part.translate(str.maketrans(_IN_LATEX)) for part in text.split("--"))
    return "-{}-{}".join(parts)  # two hyphens would be set as a dash


def sheets(summary: Summary, curves: Curves) -> dict[str, bytes]:
    """Each CSV file's content, by its name."""
    always = {
        "results": _csv(_results(summary)),
        "levels": _csv(_levels(summary)),
        "runs": _csv(_runs(summary, curves)),
        "curves": _csv(_curves(summary, curves)),
    }
    others = {"differences": _differences(summary), "validation": _validation(summary, curves)}
    return always | {name: text for name, lines in others.items() if (text := _csv(lines))}


def _csv(lines: Lines) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    for index, line in enumerate(lines):
        if index == 0:
            writer.writerow(line)
        writer.writerow(map(_cell, line.values()))
    return text.getvalue().encode()


def _cell(value: Any) -> Any:
    if isinstance(value, str):  # a spreadsheet would run what looks like a formula
        text = printable(value)
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
    if isinstance(value, float):
        return f"{value:.8g}" if value == value else ""
    return value


def _names(summary: Summary, row: Row | None) -> dict[str, Any]:
    """The columns that say whose line it is: a row's, or else random play's."""
    names: dict[str, Any] = {"agent": row.agent if row else RANDOM_PLAY}
    names["setting"] = row.setting if row else ""
    for key in summary.grid_keys:
        names[f"grid.{key}" if key in _ALSO_COLUMNS else key] = row.grid.get(key) if row else None
    return names


def _scores(summary: Summary) -> Iterator[tuple[dict[str, Any], Result]]:
    for name in summary.level_sets:
        baselines = {}
        for row in summary.rows_on(name):
            score = row.scores[name]
            yield _names(summary, row) | {"level_set": name}, score
            if score.baseline:
                baselines[score.key] = score.random
        for score in baselines.values():
            yield _names(summary, None) | {"level_set": name}, score


def _results(summary: Summary) -> Lines:
    for names, score in _scores(summary):
        line = names | {"maps": score.maps, "env": score.env, "levels": len(score.levels)}
        line |= {"seen_levels": score.seen_levels} | score.options.model_dump(include=_OPTIONS)
        line["seeds"] = len(score.by_seed)
        for rate in RATES:
            low, high = score.intervals.get(rate, (None, None))
            line |= {rate: getattr(score, rate), f"{rate}_low": low, f"{rate}_high": high}
        line["pooled_win_rate"] = score.pooled_win_rate
        for count in ("moves", "pushes"):
            line[count], line[f"{count}_deviation"] = score.spread(count) or (None, None)
        yield line | {"game": score.game, "ceiling": score.ceiling, "move_ratio": score.move_ratio}


def _differences(summary: Summary) -> Lines:
    for name in summary.level_sets:
        for one in summary.differences(name):
            line = {"a": one.a, "b": one.b, "level_set": name, "solve_rate": one.solve_rate}
            yield line | {"solve_rate_low": one.interval[0], "solve_rate_high": one.interval[1]}


def _levels(summary: Summary) -> Lines:
    for names, score in _scores(summary):
        for seed, levels in score.by_seed.items():
            for level in levels:
                which = {"seed": seed, "level": level.name}
                keys = (*_OF_A_LEVEL, *_OF_A_FAILURE, "best_moves", "move_ratio")
                yield names | which | {key: getattr(level, key) for key in keys}


def _runs(summary: Summary, curves: Curves) -> Lines:
    for row in summary.rows:
        for run in row.runs:
            curve = curves[run.folder]
            line = _names(summary, row) | {"run": run.folder.name}
            line |= run.model_dump(exclude={"agent", "folder", "model_digest"})
            terms = {f"reward_{term}": curve.term(term) for term in REWARD_TERMS}
            yield line | {"learned_by_episode": curve.learned_at()} | terms


def _curves(summary: Summary, curves: Curves) -> Lines:
    columns = ("episode", "total_steps", *MEASURES)
    for row in summary.rows:
        for run in row.runs:
            curve = curves[run.folder]
            known = {key: curve.coarser(key, _CURVE_POINTS) for key in columns if curve.has(key)}
            names = _names(summary, row) | {"seed": run.seed}
            for point in zip(*known.values(), strict=True):
                yield names | dict.fromkeys(columns) | dict(zip(known, point, strict=True))


def _validation(summary: Summary, curves: Curves) -> Lines:
    for row in summary.rows:
        for run in row.runs:
            for steps, rate in curves[run.folder].validation.items():
                yield _names(summary, row) | {"seed": run.seed, "steps": steps, "solve_rate": rate}
