"""A report as CSV."""

from collections.abc import Iterator, Mapping
from typing import Any

from gtfsbench.formats.spreadsheet import csv_bytes
from gtfsbench.report import titles
from gtfsbench.report.comparison import Entry
from gtfsbench.report.matrix import Matrix
from gtfsbench.report.report import Group, Report
from gtfsbench.report.scores.score import Breakdown, Score
from gtfsbench.report.summary import Summary
from gtfsbench.report.tables.comparisons import LABELLED_BY
from gtfsbench.report.tables.single_run import bounds_by_name

Row = dict[str, Any]
_COLUMNS = (
    "set",
    "run",
    "label",
    "status",
    "part",
    "category",
    "measure",
    "value",
    "low",
    "high",
    "count",
    "of",
    "note",
    "set_version",
    "set_fingerprint",
)


def as_csv(report: Report) -> bytes:
    """One figure a row, unrounded, so that it can be filtered or pivoted."""
    rows = [{"set": group.name, **row} for group in report.groups for row in _group_rows(group)]
    rows += _matrix_rows(report.matrix) if report.matrix else []
    return csv_bytes([_COLUMNS, *([row.get(name) for name in _COLUMNS] for row in rows)])


def _matrix_rows(matrix: Matrix) -> Iterator[Row]:
    """The cells that join several seeds. Every other cell is a run, and has its rows already."""
    for row in matrix.rows:
        for column, cell in zip(matrix.columns, row.cells, strict=True):
            if cell and cell.seeds > 1:
                where: Row = {"set": column.name, "run": ", ".join(cell.runs), "label": row.label, "part": "all seeds"}
                where["status"] = "; ".join(filter(None, (column.gold and f"{column.gold} answers", cell.status)))
                yield from (where | each for each in _score_rows(cell))
                yield where | {"measure": "standard deviation", "value": cell.standard_deviation}


def _group_rows(group: Group) -> Iterator[Row]:
    for entry in group.entries:
        who: Row = {"set": titles.set_name(entry.run), "run": entry.key, "label": entry.label}
        who |= {"status": entry.summary.status, "set_version": entry.summary.set_version}
        who["set_fingerprint"] = entry.summary.set_fingerprint
        yield from (who | row for row in _entry_rows(entry))
    for pair in group.pairs:
        for name, each in [*([("", pair.overall)] if pair.overall else []), *pair.categories.items()]:
            where: Row = {"run": f"{pair.second} against {pair.first}", "category": name, "of": each.count}
            where["note"] = " ".join(pair.warnings)
            low, high = each.interval
            yield where | {"measure": "difference", "value": each.difference, "low": low, "high": high}
            yield where | {"measure": "consistency", "value": each.consistency, "count": each.both + each.neither}
            yield from (
                where | {"measure": n, "count": getattr(each, n)} for n in ("both", "neither", "gained", "lost")
            )
    for best in group.best:
        for name, won in [*([("", best.overall)] if best.overall else []), *best.categories.items()]:
            yield {
                "run": ", ".join(won.runs),
                "category": name,
                "measure": "best",
                "note": f"of {', '.join(best.runs)}",
            }
    if published := group.published:
        figures, names = group.figures, group.categories
        for row in published.rows:
            who = {"label": row.name, "status": "published", "note": published.source}
            if row.overall is not None:
                yield who | {"measure": "accuracy", "value": row.overall}
            for name in filter(row.categories.__contains__, names):
                yield who | {"category": name, "measure": figures.get(name, "accuracy"), "value": row.categories[name]}
            yield from (who | {"measure": f"error: {name}", "count": count} for name, count in row.errors.items())


def _entry_rows(entry: Entry) -> Iterator[Row]:
    summary = entry.summary
    views: dict[str, Breakdown] = {"all": summary, **entry.views}
    for part, view in views.items():
        for name, score in [*([("", view)] if summary.has_overall else []), *view.categories.items()]:
            where: Row = {"part": part, "category": name, "note": summary.caveats.get(name)}
            yield from (where | row for row in _score_rows(score))
    groupings: dict[str, Mapping[str, Score]] = {**summary.tags, "right option": summary.positions}
    for tag, scores in groupings.items():
        for value, score in scores.items():
            yield from ({"part": f"{tag}: {value}"} | row for row in _score_rows(score))
    for label, place in summary.positions.items():
        yield {"part": f"option: {label}", "measure": "chosen", "count": place.chosen}
    yield from _further_rows(summary)
    for name, floor in summary.floors.items():
        yield {"part": "all", "category": name, "measure": "trivial baseline", "value": floor}
    for by, counts in entry.errors.errors.items() if entry.errors else ():
        yield from ({"part": LABELLED_BY[by], "measure": f"error: {name}", "count": n} for name, n in counts.items())
    for name in ("prompt_tokens", "completion_tokens", "seconds", "cost"):
        yield {"part": "all", "measure": name, "value": getattr(summary, name)}


def _further_rows(summary: Summary) -> Iterator[Row]:
    for name, (right, of) in bounds_by_name(summary).items():
        yield {"part": "bounds", "measure": name, "value": right / of, "count": right, "of": of}
    if repeats := summary.repeats:
        where: Row = {"part": "repeats", "of": repeats.questions}
        for number, accuracy in enumerate(repeats.accuracies, 1):
            yield where | {"measure": f"repeat {number}", "value": accuracy}
        yield where | {"measure": "mean", "value": repeats.mean}
        yield where | {"measure": "standard deviation", "value": repeats.standard_deviation}
        for k, at in repeats.pass_at.items():
            yield where | {"measure": f"pass@{k}", "value": at.value, "low": at.interval[0], "high": at.interval[1]}
        yield from ({"part": "majority vote"} | row for row in _score_rows(repeats.majority))
    for name, n in summary.trust or ():
        yield {"part": "warnings", "measure": name.replace("_", " "), "count": n, "of": summary.scored}
    for name, trap in summary.traps.items():
        for measure, n in (("right", trap.correct), ("fell in", trap.fell_in)):
            yield {"part": f"trap: {name}", "measure": measure, "count": n, "of": trap.total}


def _score_rows(score: Score) -> Iterator[Row]:
    for name, figure in score.figures.items():
        yield {"measure": name, "value": figure.mean, "count": figure.count, "of": figure.possible}
    low, high = score.interval or (None, None)
    measure = "within our bar" if score.lead else "accuracy"
    yield {
        "measure": measure,
        "value": score.accuracy,
        "low": low,
        "high": high,
        "count": score.correct,
        "of": score.scored,
    }
    yield from ({"measure": f"outcome: {name}", "count": n, "of": score.total} for name, n in score.outcomes.items())
