"""Choose a report's charts and the numbers in each. Unfinished runs are not drawn."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from gtfsbench.report.factors import by_levels
from gtfsbench.report.matrix import Cell
from gtfsbench.report.report import Report
from gtfsbench.report.scores.score import Score
from gtfsbench.report.scores.stats import Interval
from gtfsbench.report.tables.categories import consistencies, scores_by_label
from gtfsbench.report.tables.table import slug

_MOST_BARS, _MOST_SERIES, _MOST_BY_CATEGORY = 120, 16, 6  # more are read better in a table
_INTERVALS = "Whiskers are 95% intervals."


class Mark(NamedTuple):
    """A bar at a label, or a point at a number. Its value is a share."""

    at: str | float
    value: float
    interval: Interval | None = None


class Chart(NamedTuple):
    """A chart holds no title. Its caption goes beside it."""

    name: str  # of its file
    caption: str
    kind: Literal["bars", "differences", "lines", "curve"]  # a curve is lines with a tick at each point
    series: Mapping[str, Sequence[Mark]]  # by their name in the legend
    values: str = "Accuracy (%)"  # the name of the axis of the values
    across: str = ""  # the name of the other axis, for lines


def charts_of(report: Report) -> Iterator[Chart]:
    """Yield every chart that has something to show, each with a name of its own."""
    taken = set[str]()
    for name in report.sets:
        for chart in (*_accuracies(report, name), *_by_category(report, name), *_differences(report, name)):
            series = {label: marks for label, marks in chart.series.items() if marks}
            if 0 < sum(map(len, series.values())) <= _MOST_BARS and len(series) <= _MOST_SERIES:
                file = slug(f"{chart.name} {name if len(report.sets) > 1 else ''}", taken)
                yield chart._replace(name=file, caption=f"{chart.caption} Questions: {name}.", series=series)


def _accuracies(report: Report, name: str) -> Iterator[Chart]:
    """Plot accuracy against the real size of each feed's trims, or else as bars, and against money and tokens."""

    def lines(places: Mapping[Cell, float | None], *across: str) -> dict[str, list[Mark]]:
        series = defaultdict(list)
        for cell, place in places.items():
            # A prompt that did not fit says nothing of how well the model reads that much.
            if place is not None and not (cell.feed_tokens and "too-long" in cell.outcomes):
                series[report.short_label(cell.levels, *across)].append(Mark(place, cell.accuracy or 0, cell.interval))
        return series

    cells = [cell for cell in report.sets[name] if cell.complete and cell.accuracy is not None]
    by_feed = by_levels([cell for cell in cells if cell.feed_tokens], ["feed"])
    swept = [group for group in by_feed if len(by_levels(group, ["budget"])) > 1]
    if not swept:
        bars = _bars({report.short_label(cell.levels): cell for cell in cells})
        yield Chart("accuracy", f"Accuracy. {_INTERVALS}", "bars", {"": bars})
    for group in swept:
        feed = group[0].levels.get("feed", "the pooled feeds")
        file = f"accuracy by budget {feed if 'feed' in report.factors.varying else ''}"
        caption = f"Accuracy against the size of {feed} at each budget that the model could read. {_INTERVALS}"
        series = lines({cell: cell.feed_tokens for cell in group}, "budget", "feed")
        yield Chart(file, caption, "curve", series, across="Tokens in the feed")
    units = {cell.per_question.unit for cell in cells if cell.per_question.money}
    axes = {"money": ("cost", units.pop())} if len(units) == 1 else {}
    for measure, (word, unit) in (axes | {"tokens": ("tokens", "Tokens")}).items():
        series = lines({cell: getattr(cell.per_question, measure) for cell in cells}, "budget")
        caption = f"Accuracy against {word}.{' A line joins the budgets.' if swept else ''} {_INTERVALS}"
        if sum(map(len, series.values())) > 1:
            yield Chart(f"accuracy by {word}", caption, "lines", series, across=f"{unit} per question")


def _by_category(report: Report, name: str) -> Iterator[Chart]:
    if all(cell.complete for cell in report.sets[name]):
        series = {label: _bars(score.categories) for label, score in scores_by_label(report, name).items()}
        if max(map(len, series.values())) > 1 and len(series) <= _MOST_BY_CATEGORY:
            yield Chart("accuracy by category", f"Accuracy by category. {_INTERVALS}", "bars", series)
        shares = consistencies(report, name)
        series = {label: [Mark(at or "all", share) for at, share in each.items()] for label, each in shares.items()}
        caption = "Consistency by category. Consistent means both right or both wrong."
        yield Chart("consistency by category", caption, "bars", series, "Share of the questions (%)")


def _differences(report: Report, name: str) -> Iterator[Chart]:
    """Plot the paired differences of each factor."""
    marks = defaultdict(list)
    for each, task, difference in report.tests:
        if each.levels["set"] == name and each.complete:
            within = ", ".join(filter(None, (report.within_set(each.levels), task)))
            text = f"{each.second_level} vs {each.first_level}" + (f"\n({within})" if within else "")
            marks[each.factor].append(Mark(text, difference.difference, difference.interval))
    for factor, some in marks.items():
        caption = f"Differences by {factor}. Whiskers are 95% intervals, not corrected for their number."
        yield Chart(f"differences by {factor}", caption, "differences", {"": some}, "Difference (points)")


def _bars(scores: Mapping[str, Score]) -> list[Mark]:
    return [Mark(at, s.accuracy, s.interval) for at, s in scores.items() if s.accuracy is not None and not s.lead]
