"""Choose a report's charts and the numbers in each. Unfinished runs are not drawn."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from gtfsbench.report.factors import by_levels
from gtfsbench.report.matrix import Cell
from gtfsbench.report.report import Report
from gtfsbench.report.scores.score import Score, in_order
from gtfsbench.report.scores.stats import Interval
from gtfsbench.report.tables.categories import agreements, scores_by_label
from gtfsbench.report.tables.table import money_unit, slug

_MOST_BARS, _MOST_SERIES = 120, 16  # more are read better in a table
_INTERVALS = "Whiskers are 95% intervals."


class Mark(NamedTuple):
    """A bar at a label, or a point at a number."""

    at: str | float
    value: float
    interval: Interval | None = None


@dataclass(frozen=True)
class Chart:
    """A chart holds no title. Its caption goes beside it."""

    name: str  # of its file
    caption: str
    kind: Literal["bars", "differences", "lines"]
    series: Mapping[str, Sequence[Mark]]  # by their name in the legend
    values: str = "Accuracy (%)"  # the name of the axis of the values
    across: str = ""  # the name of the other axis, for lines
    ticks: bool = False  # whether that axis is labelled at the points themselves
    scale: float = 100  # by which the values are multiplied


def charts_of(report: Report) -> list[Chart]:
    """Return every chart that has something to show, each with a name of its own."""
    charts = [chart for name in report.sets for chart in _of_set(report, name)]
    names, kept = set[str](), []
    for chart in charts:
        series = {label: marks for label, marks in chart.series.items() if marks}
        if 0 < sum(map(len, series.values())) <= _MOST_BARS and len(series) <= _MOST_SERIES:
            kept.append(replace(chart, name=slug(chart.name, names), series=series))
    return kept


def _of_set(report: Report, name: str) -> Iterator[Chart]:
    cells = [cell for cell in report.sets[name] if cell.complete and cell.accuracy is not None]
    charts = [*_against_size(report, cells), *_against_cost(report, cells)]
    if not any(chart.name.startswith("accuracy by budget") for chart in charts):
        bars = {"": _bars({report.short_label(cell.levels): cell for cell in cells})}
        charts.insert(0, Chart("accuracy", f"Accuracy. {_INTERVALS}", "bars", bars))
    charts += [*_by_category(report, name), *_differences(report, name)]
    for chart in charts:
        yield replace(
            chart,
            name=f"{chart.name} {name if len(report.sets) > 1 else ''}",
            caption=f"{chart.caption} Questions: {name}.",
        )


def _against_size(report: Report, cells: Sequence[Cell]) -> Iterator[Chart]:
    """Plot accuracy against the real size of each feed's trims."""
    for group in by_levels([cell for cell in cells if cell.feed_tokens], lambda cell: cell.levels, ["feed"]):
        if len({cell.levels["budget"] for cell in group}) > 1:
            series: dict[str, list[Mark]] = {}
            for cell in group:
                mark = Mark(cell.feed_tokens or 0, cell.accuracy or 0, cell.interval)
                series.setdefault(report.short_label(cell.levels, "budget", "feed"), []).append(mark)
            feed = group[0].levels.get("feed", "the pooled feeds")
            name = f"accuracy by budget {feed if 'feed' in report.factors.varying else ''}"
            caption = f"Accuracy against the size of {feed} at each budget. {_INTERVALS}"
            yield Chart(name, caption, "lines", series, across="Tokens in the feed", ticks=True)


def _against_cost(report: Report, cells: Sequence[Cell]) -> Iterator[Chart]:
    """Plot accuracy against the money and the tokens of a question. A line joins the budgets of one setup."""
    units = {money_unit(cell.currency) for cell in cells if cell.per_question and cell.per_question.money}
    axes = {"money": ("cost", f"{min(units)} per question")} if len(units) == 1 else {}
    for measure, (name, axis) in (axes | {"tokens": ("tokens", "Tokens per question")}).items():
        series: dict[str, list[Mark]] = {}
        for cell in cells:
            if cell.per_question and (spent := getattr(cell.per_question, measure)) is not None:
                series.setdefault(report.short_label(cell.levels, "budget"), []).append(
                    Mark(spent, cell.accuracy or 0, cell.interval)
                )
        if sum(map(len, series.values())) > 1:
            joined = " A line joins the budgets." if any(len(marks) > 1 for marks in series.values()) else ""
            yield Chart(
                f"accuracy by {name}", f"Accuracy against {name}.{joined} {_INTERVALS}", "lines", series, across=axis
            )


def _by_category(report: Report, name: str) -> Iterator[Chart]:
    if not all(cell.complete for cell in report.sets[name]):
        return
    scores = scores_by_label(report, name)
    every = {category: score for each in scores.values() for category, score in each.categories.items()}
    plain = [category for category in in_order(every) if not every[category].lead]
    if len(plain) > 1 and len(scores) <= 6:
        series = {label: _bars({c: each.categories.get(c) for c in plain}) for label, each in scores.items()}
        yield Chart("accuracy by category", f"Accuracy by category. {_INTERVALS}", "bars", series)
    for category, score in every.items():
        if score.lead:
            leads = {label: s.lead for label, each in scores.items() if (s := each.categories.get(category)) and s.lead}
            bars = [
                Mark(f"{label} ({figure.count:,} of {figure.possible:,})", figure.mean)
                for label, (_, figure) in leads.items()
                if figure.mean is not None
            ]
            caption = f"Mean error on {category}, over the predictions that could be read. Lower is better."
            yield Chart(f"error {category}", caption, "bars", {"": bars}, f"Mean error ({score.lead[0]})", scale=1)
    agreeing = {each.label: [Mark(*pair) for pair in each.categories.items()] for each in agreements(report, name)}
    caption = "Consistency by category. Consistent means both right or both wrong."
    yield Chart("consistency by category", caption, "bars", agreeing, "Share of the questions (%)")


def _differences(report: Report, name: str) -> Iterator[Chart]:
    """Plot the paired differences of each factor."""
    unfinished = {entry.key for entry in report.entries if not entry.summary.complete}
    marks: dict[str, list[Mark]] = {}
    for each in report.comparisons:
        if each.levels["set"] == name and unfinished.isdisjoint(f"{each.first}, {each.second}".split(", ")):
            for task, difference in each.tested.items():
                within = ", ".join(filter(None, (report.within_set(each.levels), task)))
                text = f"{each.second_level} vs {each.first_level}" + (f"\n({within})" if within else "")
                marks.setdefault(each.factor, []).append(Mark(text, difference.difference, difference.interval))
    for factor, some in marks.items():
        caption = f"Differences by {factor}. Whiskers are 95% intervals, not corrected for their number."
        yield Chart(f"differences by {factor}", caption, "differences", {"": some}, "Difference (points)")


def _bars(scores: Mapping[str, Score | None]) -> list[Mark]:
    return [Mark(label, s.accuracy, s.interval) for label, s in scores.items() if s and s.accuracy is not None]
