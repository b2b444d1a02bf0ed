"""One table of models by sets and feeds. Runs that differ only in their seed share a cell."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean, stdev

from gtfsbench.record import Record
from gtfsbench.report import titles
from gtfsbench.report.comparison import Entry
from gtfsbench.report.scores.score import Score, score
from gtfsbench.runs.records import RunInfo
from gtfsbench.sets.catalogue import needs_feed

_NOT_OF_A_ROW = ("set", "feed", "gold", "seed")


class Cell(Score):
    """The score of all the results of some runs."""

    runs: list[str]
    seeds: int
    repeats: int
    standard_deviation: float | None  # of the accuracy: between seeds if there are several, or else between repeats
    status: str


class Row(Record):
    """A model with one recipe and one choice of settings."""

    label: str
    cells: list[Cell | None]
    mean: float | None  # of its accuracies, if it has one for each of several feeds of one set


class Column(Record):
    """A set on a feed."""

    set: str
    feed: str
    gold: str | None
    identities: list[str]  # the versions and fingerprints of its runs
    same_questions: bool  # every row was asked the same questions, with the same answers

    @property
    def name(self) -> str:
        """The set, and the feed if it has one."""
        return " on ".join(filter(None, (self.set, self.feed)))


class Matrix(Record):
    """Models by sets and feeds."""

    columns: list[Column]
    rows: list[Row]


def build_matrix(entries: Sequence[Entry]) -> Matrix | None:
    """None if it would say no more than the runs' own scores: one column, with one run in each cell."""
    entries = [entry for entry in entries if entry.summary.has_overall]
    places = list(dict.fromkeys(_place(entry.run.info) for entry in entries))
    rows: list[tuple[str, list[list[Entry]]]] = []
    for entry, label in zip(entries, titles.labels([e.run for e in entries], ignoring=_NOT_OF_A_ROW), strict=True):
        at = places.index(_place(entry.run.info))
        cells = next((cells for name, cells in rows if name == label and _may_join(entry, cells[at])), None)
        if cells is None:
            cells = [[] for _ in places]
            rows.append((label, cells))
        cells[at].append(entry)
    if len(places) < 2 and len(rows) == len(entries):
        return None
    one_set = len(places) > 1 and len({(name, gold) for name, _, gold in places}) == 1
    columns = [_column([cells[at] for _, cells in rows if cells[at]]) for at in range(len(places))]
    # Feeds are often all called gtfs.zip.
    uses = Counter((column.set, column.feed, column.gold) for column in columns)
    for at, (column, (name, feed, _)) in enumerate(zip(columns, places, strict=True)):
        if uses[column.set, column.feed, column.gold] > 1:
            columns[at] = column.model_copy(update={"feed": feed} if feed else {"set": name})
    return Matrix(columns=columns, rows=[_row(label, cells, with_mean=one_set) for label, cells in rows])


def _place(info: RunInfo) -> tuple[str, str | None, str | None]:
    return info.settings.set, info.settings.feed, titles.gold(info)


def _may_join(entry: Entry, cell: Sequence[Entry]) -> bool:
    """Whether it is another seed of the same experiment."""
    info = entry.run.info
    # A generated set draws other questions for each seed, and a sample takes others.
    same = ["model"] + ([] if needs_feed(info.settings.set) or info.settings.limit else ["questions", "answers"])
    return all(
        other.run.info.settings.seed != info.settings.seed
        and all(other.run.info.fingerprints.get(name) == info.fingerprints.get(name) for name in same)
        for other in cell
    )


def _column(cells: Sequence[Sequence[Entry]]) -> Column:
    info = cells[0][0].run.info
    return Column(
        set=titles.short(info.settings.set),
        feed=titles.feed_name(info),
        gold=titles.gold(info),
        identities=list(dict.fromkeys(titles.set_identity(entry.run.info) for cell in cells for entry in cell)),
        same_questions=len({frozenset(entry.summary.set_fingerprint for entry in cell) for cell in cells}) == 1,
    )


def _row(label: str, groups: Sequence[Sequence[Entry]], *, with_mean: bool) -> Row:
    cells = [_cell(group) if group else None for group in groups]
    accuracies = [cell.accuracy for cell in cells if cell and cell.accuracy is not None]
    return Row(
        label=label, cells=cells, mean=fmean(accuracies) if with_mean and len(accuracies) == len(cells) else None
    )


def _cell(entries: Sequence[Entry]) -> Cell:
    summaries = [entry.summary for entry in entries]
    by_seed = [summary.accuracy for summary in summaries if summary.accuracy is not None]
    repeats = summaries[0].repeats if len(summaries) == 1 else None
    states = {
        "unfinished": not all(summary.complete for summary in summaries),
        "some not scored": any(summary.scored < summary.total for summary in summaries),
        "sample": any(summary.sample for summary in summaries),
    }
    return Cell(
        **dict(score([result for entry in entries for result in entry.results])),
        runs=[entry.key for entry in entries],
        seeds=len(entries),
        repeats=entries[0].run.info.settings.repeats,
        standard_deviation=stdev(by_seed) if len(by_seed) > 1 else repeats.standard_deviation if repeats else None,
        status=", ".join(state for state, holds in states.items() if holds),
    )
