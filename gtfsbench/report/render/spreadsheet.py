"""A report as CSV."""

import csv
import io
from collections.abc import Iterator, Mapping
from typing import Any

from gtfsbench.formats.cells import text_cell
from gtfsbench.report import titles as naming
from gtfsbench.report.comparison import Entry
from gtfsbench.report.report import Group, Report
from gtfsbench.report.summary import Breakdown, Score
from gtfsbench.report.tables.comparisons import LABELLED_BY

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
)


def as_csv(report: Report) -> str:
    """One figure a row, unrounded, so that it can be filtered or pivoted."""
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS)
    writer.writeheader()
    for group in report.groups:
        for row in _group_rows(group):
            cells = {"set": group.name, **row}.items()
            writer.writerow({name: text_cell(cell) if cell and isinstance(cell, str) else cell for name, cell in cells})
    return "\ufeff" + text.getvalue()  # without the mark, Excel reads UTF-8 as a legacy encoding


def _group_rows(group: Group) -> Iterator[Row]:
    for entry in group.entries:
        status = naming.status(entry.run, entry.summary)
        who: Row = {"set": naming.set_name(entry.run), "run": entry.key, "label": entry.label, "status": status}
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
    for name, floor in summary.floors.items():
        yield {"part": "all", "category": name, "measure": "trivial baseline", "value": floor}
    for by, counts in entry.judged.errors.items() if entry.judged else ():
        yield from ({"part": LABELLED_BY[by], "measure": f"error: {name}", "count": n} for name, n in counts.items())
    for name in ("prompt_tokens", "completion_tokens", "seconds", "cost"):
        yield {"part": "all", "measure": name, "value": getattr(summary, name)}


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
