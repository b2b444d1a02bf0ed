"""Write a report as CSV: one unrounded figure in each row, and a column for each factor."""

from collections.abc import Iterator
from typing import Any

from gtfsbench.formats.spreadsheet import csv_bytes
from gtfsbench.report.comparison import Comparison
from gtfsbench.report.entry import Entry
from gtfsbench.report.error_counts import LABELLED_BY
from gtfsbench.report.factors import MAIN, WHOLE_FEED
from gtfsbench.report.measures import Measure, further_measures, share
from gtfsbench.report.report import Report
from gtfsbench.report.scores.result_summary import money_unit
from gtfsbench.report.scores.score import Breakdown, Score

Row = dict[str, Any]
_FIRST = ("set", "run", "label", "status", "part", "category", "measure", "value", "low", "high", "count", "of", "note")
_OF_A_RUN = ("set_version", "set_fingerprint", "feed_tokens", "trimmed")


def as_csv(report: Report) -> bytes:
    """Return the figures of each run, each pooled cell, each comparison and the papers."""
    columns = dict.fromkeys([*_FIRST, *_OF_A_RUN, *MAIN, "unit", "factor", "first", "second", *report.factors.varying])
    rows = [list(columns)]
    for row in _rows(report):
        row["low"], row["high"] = row.get("interval") or (None, None)
        row["budget"] = None if row.get("budget", WHOLE_FEED) == WHOLE_FEED else int(row["budget"])
        rows.append([row.get(name, "") for name in columns])
    return csv_bytes(rows)


def _rows(report: Report) -> Iterator[Row]:
    for entry in report.entries:
        who = {**entry.levels, "run": entry.key, "label": entry.label, "status": _status(entry)}
        who |= {name: getattr(entry.summary, name) for name in _OF_A_RUN}
        yield from (who | row for row in _entry_rows(entry))
    for cell in (cell for cell in report.cells if len(cell.runs) > 1):
        part = "all " + " and ".join(f"{name}s" for name in report.layout.pooled)
        who = {**cell.levels, "run": ", ".join(entry.key for entry in cell.runs), "label": cell.label, "part": part}
        yield from (who | row for row in _breakdown_rows(part, cell))
        yield who | {"measure": "standard deviation", "value": cell.standard_deviation}
    for comparison in report.comparisons:
        yield from _comparison_rows(comparison)
    for name, published in report.published.items():
        scores = {category: score for cell in report.sets[name] for category, score in cell.categories.items()}
        for row in published.rows:
            theirs: Row = {"set": name, "label": row.name, "status": "published", "note": published.source}
            yield from [theirs | {"measure": "accuracy", "value": row.overall}] if row.overall is not None else []
            for category in filter(row.categories.__contains__, scores):
                measure = lead[0] if (lead := scores[category].lead) else "accuracy"
                yield theirs | {"category": category, "measure": measure, "value": row.categories[category]}
            yield from (theirs | {"measure": f"error: {error}", "count": n} for error, n in row.errors.items())


def _status(entry: Entry) -> str:
    """Return the remarks that must accompany a run's scores."""
    summary = entry.summary
    states = {
        f"{summary.gold} answers": summary.gold,
        "baseline, not a model": summary.is_baseline,
        "replayed replies": summary.is_replay,
        "unfinished": not summary.complete,
        f"sample of {summary.sample}": summary.sample,
        "some questions not asked": summary.left_out,
        "no data for some questions": summary.with_data,
    }
    return "; ".join(state for state, holds in states.items() if holds)


def _comparison_rows(comparison: Comparison) -> Iterator[Row]:
    who: Row = {**comparison.levels, "run": f"{comparison.second} against {comparison.first}"}
    who |= {"label": comparison.label, "note": " ".join(comparison.warnings), "factor": comparison.factor}
    who |= {"first": comparison.first_level, "second": comparison.second_level}
    for name, each in (comparison.tested | comparison.categories).items():
        where = who | {"category": name, "of": each.count}
        yield where | {"measure": "difference", "value": each.difference, "interval": each.interval}
        yield where | {"measure": "consistency", "value": each.consistency, "count": each.both + each.neither}
        yield from (where | {"measure": n, "count": getattr(each, n)} for n in ("both", "neither", "gained", "lost"))
        for measure in ("p_value", "uncorrected_p_value") if each.p_value is not None else ():
            yield where | {"measure": measure, "value": getattr(each, measure)}


def _entry_rows(entry: Entry) -> Iterator[Row]:
    summary = entry.summary
    for part, view in {"all": summary, **entry.views}.items():
        yield from (row | {"note": summary.caveats.get(row["category"])} for row in _breakdown_rows(part, view))
    for tag, scores in summary.tags.items():
        yield from (vars(each) for name, score in scores.items() for each in _measures(f"{tag}: {name}", score))
    yield from map(vars, further_measures(summary))
    if bounds := summary.bounds:
        yield vars(share("bounds", "floor", bounds.floor, bounds.questions))
    for name, floor in summary.floors.items():
        yield {"part": "all", "category": name, "measure": "trivial baseline", "value": floor}
    if errors := entry.errors:
        basis = {"of": errors.sample, "note": "of a sample"} if errors.sample else {"of": errors.failures}
        for by, counts in errors.errors.items():
            for name, n in counts.items():
                interval = errors.intervals.get(by, {}).get(name)
                yield {"part": LABELLED_BY[by], "measure": f"error: {name}", "count": n, "interval": interval, **basis}
    costs = {name: getattr(summary, name) for name in ("prompt_tokens", "completion_tokens", "seconds", "cost")}
    costs |= {f"{n} per right answer": getattr(summary.per_right_answer, n) for n in ("tokens", "money", "seconds")}
    for name, value in costs.items():
        is_money = value is not None and name in ("cost", "money per right answer")
        yield {"part": "all", "measure": name, "value": value, "unit": money_unit(entry.info) if is_money else ""}


def _breakdown_rows(part: str, view: Breakdown) -> Iterator[Row]:
    for name, score in [*([("", view)] if view.has_overall else []), *view.categories.items()]:
        yield from ({"category": name} | vars(measure) for measure in _measures(part, score))


def _measures(part: str, score: Score) -> Iterator[Measure]:
    yield from (Measure(part, name, each.mean, each.count, each.possible) for name, each in score.figures.items())
    yield share(part, "within our bar" if score.lead else "accuracy", score.correct, score.scored, score.interval)
    yield from (Measure(part, f"outcome: {name}", None, n, score.total) for name, n in score.outcomes.items())
