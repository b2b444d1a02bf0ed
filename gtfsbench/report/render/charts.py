"""Which charts a report has, and the numbers in each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from gtfsbench.report.comparison import Entry
from gtfsbench.report.report import Group, Report
from gtfsbench.report.scores.score import Score
from gtfsbench.report.scores.stats import Interval
from gtfsbench.report.tables.comparisons import LABELLED_BY, full_name
from gtfsbench.report.tables.table import amount, count, coverage, percent, points

# Okabe and Ito's colours, which colour-blind readers can tell apart. Each bar also carries its run's letter.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a6bbf", "#8c6d31")
GREY = "#9aa3ad"
_MOST_BARS = 48
_INTERVALS = "Whiskers are 95% intervals."


class Bar(NamedTuple):
    """One bar, with the key of its run before it and its text after it."""

    key: str
    colour: str
    value: float
    text: str
    interval: Interval | None = None
    published: bool = False


@dataclass
class Chart:
    """Horizontal bars in blocks."""

    title: str
    blocks: dict[str, list[Bar]]  # by heading
    notes: list[str]
    axis: str = "share"  # or `points`, or `amount`
    floors: Mapping[str, float] = field(default_factory=dict)  # by heading
    legend: dict[str, str] = field(default_factory=dict)  # colours, by name
    name: str = ""  # of its file


def colour_of(report: Report, entry: Entry) -> str:
    """The colour that a run has in every chart."""
    return _COLOURS[report.entries.index(entry) % len(_COLOURS)]


def charts_of(report: Report) -> list[Chart]:
    """Every chart of the report, with its legend and the name of its file."""
    charts: list[Chart] = []
    for group in report.groups:
        colours = {entry.key: colour_of(report, entry) for entry in group.entries}
        for whole in _Charts(group, colours).every():
            for chart in _split(whole):
                keys = {bar.key for bars in chart.blocks.values() for bar in bars}
                named = [entry for entry in group.entries if entry.key in keys or chart.axis == "points"]
                chart.legend = {full_name(e): colours[e.key] for e in named}
                words = "".join(c if c.isascii() and c.isalnum() else " " for c in chart.title.lower()).split()
                chart.name = f"{len(charts) + 1:02}-{'-'.join(words)[:60]}"
                charts.append(chart)
    return charts


def _split(chart: Chart) -> Iterator[Chart]:
    """A chart with very many bars becomes several, and one with none is dropped."""
    blocks = [(heading, bars) for heading, bars in chart.blocks.items() if bars]
    size = max(1, _MOST_BARS // max((len(bars) + 1 for _, bars in blocks), default=1))
    if len(blocks) > 4 * size:  # so many categories are read better in a table
        return
    for start in range(0, len(blocks), size):
        title = f"{chart.title} (continued)" if start else chart.title
        yield Chart(title, dict(blocks[start : start + size]), chart.notes, chart.axis, chart.floors)


@dataclass
class _Charts:
    group: Group
    colours: dict[str, str]

    def every(self) -> Iterator[Chart]:
        if self.group.has_overall:
            yield self._overall()
        yield from self._categories()
        yield from self._figures()
        yield from self._differences()
        yield from (self._outcomes(), self._traps(), self._positions(), self._errors())

    def _bars(self, scores: Mapping[str, Score | None]) -> list[Bar]:
        return [
            Bar(key, self.colours[key], score.accuracy, f"{percent(score.accuracy)} ({count(score)})", score.interval)
            for key, score in scores.items()
            if score and score.accuracy is not None
        ]

    def _overall(self) -> Chart:
        entries, published = self.group.entries, self.group.published
        blocks = {"all questions": self._bars({entry.key: entry.summary for entry in entries})}
        for name in dict.fromkeys(name for entry in entries for name in entry.views):
            blocks[name] = self._bars({entry.key: entry.views.get(name) for entry in entries})
        for name in dict.fromkeys(name for entry in entries for name in entry.summary.tags.get("type", {})):
            blocks[f"type: {name}"] = self._bars({e.key: e.summary.tags.get("type", {}).get(name) for e in entries})
        for row in published.rows if published else ():
            if row.overall is not None:
                blocks[f"{row.name} (published)"] = [Bar("", GREY, row.overall, percent(row.overall), published=True)]
        notes = [_INTERVALS, *(["Hatched bars are published figures, by the authors' answers."] if published else [])]
        floors = {bounds.floor / bounds.questions for entry in entries if (bounds := entry.summary.bounds)}
        floor = {"all questions": floors.pop()} if len(floors) == 1 else {}
        notes += ["Dashes mark the score of the best constant answer."] if floor else []
        return Chart(f"Accuracy on {self.group.name}", blocks, notes, floors=floor)

    def _categories(self) -> Iterator[Chart]:
        group, figures = self.group, self.group.figures
        names = [name for name in group.categories if name not in figures]
        if len(names) < 2 and group.has_overall:
            return
        dimensions = {name: its for entry in group.entries for name, its in entry.summary.dimensions.items()}
        doubted = {name for entry in group.entries for name in entry.summary.caveats}
        for title, some in groupby(names, lambda name: dimensions.get(name, "By category")):
            headings = {name: f"{name} †" if name in doubted else name for name in some}
            blocks = {
                heading: self._bars({entry.key: entry.summary.categories.get(name) for entry in group.entries})
                for name, heading in headings.items()
            }
            floors = {headings[name]: floor for name, floor in group.floors.items() if name in headings}
            notes = [_INTERVALS, *(["Dashes mark the trivial baseline."] if floors else [])]
            notes += ["† Its labels deserve doubt: see the table's notes."] if doubted & set(headings) else []
            yield Chart(f"{title}: {group.name}", blocks, notes, floors=floors)

    def _figures(self) -> Iterator[Chart]:
        for name, figure in self.group.figures.items():
            leads = {e.key: s.lead[1] for e in self.group.entries if (s := e.summary.categories.get(name)) and s.lead}
            bars = [
                Bar(key, self.colours[key], lead.mean or 0, f"{amount(figure, lead.mean)}, {coverage(lead)}")
                for key, lead in leads.items()
            ]
            floors = {name: floor} if (floor := self.group.floors.get(name)) else {}
            notes = ["Lower is better.", *(["Dashes mark the trivial baseline."] if floors else [])]
            if any(lead.count for lead in leads.values()):
                yield Chart(f"Mean error on {name}: {self.group.name}", {name: bars}, notes, "amount", floors)

    def _differences(self) -> Iterator[Chart]:
        blocks: dict[str, list[Bar]] = {}
        pairs, figures = self.group.pairs, self.group.figures
        for pair in pairs:
            parts = {"all questions": pair.overall} if pair.overall else {}
            if not parts or (len(pairs) == 1 and len(pair.categories) > 1):
                parts |= {name: each for name, each in pair.categories.items() if name not in figures}
            for name, each in parts.items():
                text = f"{points(each.difference)} (n={each.count:,})"
                bar = Bar(
                    f"{pair.second}−{pair.first}", self.colours[pair.second], each.difference, text, each.interval
                )
                blocks.setdefault(name, []).append(bar)
        notes = ["In points of accuracy, on the questions that both runs answered.", _INTERVALS]
        notes += [warning for pair in pairs for warning in pair.warnings][:3]
        yield Chart(f"Paired differences: {self.group.name}", blocks, notes, "points")

    def _outcomes(self) -> Chart:
        blocks: dict[str, list[Bar]] = {}
        for entry in self.group.entries:
            for outcome, n in entry.summary.outcomes.items():
                if outcome != "correct":
                    blocks.setdefault(outcome, []).append(self._share(entry, n, entry.summary.total))
        plain = set(blocks) <= {"wrong"}
        return Chart(f"Outcomes other than correct: {self.group.name}", {} if plain else blocks, [])

    def _traps(self) -> Chart:
        blocks: dict[str, list[Bar]] = {}
        for entry in self.group.entries:
            for name, trap in entry.summary.traps.items():
                blocks.setdefault(name, []).append(self._share(entry, trap.fell_in, trap.total))
        return Chart(f"Traps fallen into: {self.group.name}", blocks, ["As a share of the questions with that trap."])

    def _positions(self) -> Chart:
        blocks: dict[str, list[Bar]] = {}
        for entry in self.group.entries:
            total = sum(place.total for place in entry.summary.positions.values())
            for label, place in entry.summary.positions.items():
                blocks.setdefault(f"option {label}", []).append(self._share(entry, place.chosen, total))
        return Chart(f"Options chosen under rotation: {self.group.name}", blocks, [])

    def _errors(self) -> Chart:
        blocks: dict[str, list[Bar]] = {}
        for entry in self.group.entries:
            if counted := entry.errors:
                for by, counts in counted.errors.items():
                    for name, n in counts.items():
                        bar = self._share(entry, n, counted.failures)
                        blocks.setdefault(f"{name}, {LABELLED_BY[by]}", []).append(bar)
        return Chart(f"Errors: {self.group.name}", blocks, ["As a share of the run's failures."])

    def _share(self, entry: Entry, part: int, whole: int) -> Bar:
        return Bar(entry.key, self.colours[entry.key], part / whole, f"{percent(part / whole)} ({part:,}/{whole:,})")
