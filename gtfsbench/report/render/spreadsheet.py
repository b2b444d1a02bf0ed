"""Write a report as CSV: one unrounded figure in each row, and a column for each factor."""

from collections.abc import Iterator, Mapping
from typing import Any

from gtfsbench.formats.spreadsheet import csv_bytes
from gtfsbench.report.comparison import Comparison
from gtfsbench.report.entry import Entry
from gtfsbench.report.error_counts import LABELLED_BY
from gtfsbench.report.factors import MAIN, WHOLE_FEED, Levels
from gtfsbench.report.report import Report
from gtfsbench.report.scores.score import Breakdown, Score
from gtfsbench.report.summary import Summary
from gtfsbench.report.tables.table import money_unit

Row = dict[str, Any]
_FIRST = ("set", "run", "label", "status", "part", "category", "measure", "value", "low", "high", "count", "of", "note")
_THEN = ("set_version", "set_fingerprint", *MAIN[1:], "feed_tokens", "trimmed", "unit", "factor", "first", "second")


def as_csv(report: Report) -> bytes:
    """Return the figures of each run, each pooled cell, each comparison and the papers."""
    columns = dict.fromkeys([*_FIRST, *_THEN, *report.factors.varying])
    return csv_bytes([list(columns), *([row.get(name) for name in columns] for row in _rows(report))])


def _rows(report: Report) -> Iterator[Row]:
    for entry in report.entries:
        who = _levels(entry.levels) | {"run": entry.key, "label": entry.label, "status": entry.summary.status}
        who |= entry.summary.model_dump(include={"set_version", "set_fingerprint", "feed_tokens", "trimmed"})
        yield from (who | row for row in _entry_rows(entry))
    for cell in (cell for cell in report.cells if len(cell.runs) > 1):
        part = "all " + " and ".join(f"{name}s" for name in report.layout.pooled)
        who = _levels(cell.levels) | {"run": ", ".join(cell.runs), "label": cell.label, "part": part}
        yield from (who | row for row in _breakdown_rows(cell))
        yield who | {"measure": "standard deviation", "value": cell.standard_deviation}
    for comparison in report.comparisons:
        yield from _comparison_rows(comparison)
    for best in report.best:
        who = {
            "set": report.by_key[best.runs[0]].levels["set"],
            "measure": "best",
            "note": f"of {', '.join(best.runs)}",
        }
        for name, won in [*([("", best.overall)] if best.overall else []), *best.categories.items()]:
            yield who | {"run": ", ".join(won.runs), "category": name}
    for name, cells in report.sets.items():
        scores = {category: score for cell in cells for category, score in cell.categories.items()}
        for row in published.rows if (published := report.published(name)) else ():
            who = {"set": name, "label": row.name, "status": "published", "note": published and published.source}
            yield from [who | {"measure": "accuracy", "value": row.overall}] if row.overall is not None else []
            for category in filter(row.categories.__contains__, scores):
                measure = lead[0] if (lead := scores[category].lead) else "accuracy"
                yield who | {"category": category, "measure": measure, "value": row.categories[category]}
            yield from (who | {"measure": f"error: {error}", "count": count} for error, count in row.errors.items())


def _levels(levels: Levels) -> Row:
    """Return the factors' cells. The budget is a number, or empty for a whole feed."""
    budget = levels.get("budget", WHOLE_FEED)
    return {**levels, "budget": None if budget == WHOLE_FEED else int(budget)}


def _comparison_rows(comparison: Comparison) -> Iterator[Row]:
    who = _levels(comparison.levels) | {"run": f"{comparison.second} against {comparison.first}"}
    who |= {"label": comparison.label, "note": " ".join(comparison.warnings), "factor": comparison.factor}
    who |= {"first": comparison.first_level, "second": comparison.second_level}
    for name, each in (comparison.tested | comparison.categories).items():
        where = who | {"category": name, "of": each.count}
        yield where | {"measure": "difference", "value": each.difference, **_interval(each.interval)}
        yield where | {"measure": "consistency", "value": each.consistency, "count": each.both + each.neither}
        yield from (where | {"measure": n, "count": getattr(each, n)} for n in ("both", "neither", "gained", "lost"))
        for measure in ("p_value", "uncorrected_p_value") if each.p_value is not None else ():
            yield where | {"measure": measure, "value": getattr(each, measure)}


def _entry_rows(entry: Entry) -> Iterator[Row]:
    summary = entry.summary
    for part, view in {"all": summary, **entry.views}.items():
        yield from ({"part": part, "note": summary.caveats.get(row["category"])} | row for row in _breakdown_rows(view))
    groupings: dict[str, Mapping[str, Score]] = {**summary.tags, "right option": summary.positions}
    for tag, scores in groupings.items():
        for value, score in scores.items():
            yield from ({"part": f"{tag}: {value}"} | row for row in _score_rows(score))
    for label, place in summary.positions.items():
        yield {"part": f"option: {label}", "measure": "chosen", "count": place.chosen}
    for name, floor in summary.floors.items():
        yield {"part": "all", "category": name, "measure": "trivial baseline", "value": floor}
    if errors := entry.errors:
        basis = {"of": errors.sample.size, "note": "of a sample"} if errors.sample else {"of": errors.failures}
        for by, counts in errors.errors.items():
            for name, n in counts.items():
                interval = _interval(errors.sample.intervals[by][name] if errors.sample else None)
                yield {"part": LABELLED_BY[by], "measure": f"error: {name}", "count": n, **basis, **interval}
    costs = summary.model_dump(include={"prompt_tokens", "completion_tokens", "seconds", "cost"})
    costs |= {f"{name} per right answer": value for name, value in summary.per_right_answer or ()}
    for name, value in costs.items():
        is_money = value is not None and name in ("cost", "money per right answer")
        yield {"part": "all", "measure": name, "value": value, "unit": money_unit(summary.currency) if is_money else ""}
    yield from _further_rows(summary)


def _further_rows(summary: Summary) -> Iterator[Row]:
    if bounds := summary.bounds:
        counts = {"count": bounds.floor, "of": bounds.questions}
        yield {"part": "bounds", "measure": "floor", "value": bounds.floor / bounds.questions, **counts}
    if (repeats := summary.repeats) and summary.has_overall:
        where: Row = {"part": "repeats", "of": repeats.questions}
        for number, accuracy in enumerate(repeats.accuracies, 1):
            yield where | {"measure": f"repeat {number}", "value": accuracy}
        yield where | {"measure": "mean", "value": repeats.mean}
        yield where | {"measure": "standard deviation", "value": repeats.standard_deviation}
        for k, at in repeats.pass_at.items():
            yield where | {"measure": f"pass@{k}", "value": at.value, **_interval(at.interval)}
        yield from ({"part": "majority vote"} | row for row in _score_rows(repeats.majority))
    for name, n in summary.trust or ():
        yield {"part": "warnings", "measure": name.replace("_", " "), "count": n, "of": summary.scored}
    for name, trap in summary.traps.items():
        for measure, n in (("right", trap.correct), ("fell in", trap.fell_in)):
            yield {"part": f"trap: {name}", "measure": measure, "count": n, "of": trap.total}


def _breakdown_rows(view: Breakdown) -> Iterator[Row]:
    for name, score in [*([("", view)] if view.has_overall else []), *view.categories.items()]:
        yield from ({"category": name} | row for row in _score_rows(score))


def _score_rows(score: Score) -> Iterator[Row]:
    for name, figure in score.figures.items():
        yield {"measure": name, "value": figure.mean, "count": figure.count, "of": figure.possible}
    counts = {"count": score.correct, "of": score.scored, **_interval(score.interval)}
    yield {"measure": "within our bar" if score.lead else "accuracy", "value": score.accuracy, **counts}
    yield from ({"measure": f"outcome: {name}", "count": n, "of": score.total} for name, n in score.outcomes.items())


def _interval(interval: tuple[float, float] | None) -> Row:
    return dict(zip(("low", "high"), interval or (), strict=False))
