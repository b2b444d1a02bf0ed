"""The tables that set runs beside each other, and beside the papers."""

from gtfsbench.report import titles
from gtfsbench.report.comparison import Best, Difference, Entry, Pair, feeds_differ
from gtfsbench.report.error_counts import LABELLED_BY as LABELLED_BY
from gtfsbench.report.report import Group, Report
from gtfsbench.report.scores.score import Breakdown
from gtfsbench.report.tables.errors import error_table
from gtfsbench.report.tables.matrix import matrix_table
from gtfsbench.report.tables.single_run import LENIENT, bounds_by_name, bounds_note, run_tables, with_gold
from gtfsbench.report.tables.table import NOTHING, Table, amount, percent, points, score_cell, some_ids


def all_tables(report: Report) -> list[Table]:
    """The table of models by sets, each run's own tables, and the comparisons."""
    return [*overview(report), *own_tables(report), *comparison_tables(report)]


def overview(report: Report) -> list[Table]:
    """The table of models by sets, if the report has one."""
    return [matrix_table(report.matrix)] if report.matrix else []


def own_tables(report: Report) -> list[Table]:
    """The tables of each run by itself."""
    return [table for entry in report.entries for table in entry_tables(entry)]


def entry_tables(entry: Entry) -> list[Table]:
    """The tables of one run of a report."""
    return run_tables(entry.run, entry.summary, f"{entry.key}: {entry.label}", entry.views)


def comparison_tables(report: Report) -> list[Table]:
    """The tables of each group of runs that have questions in common."""
    tables = []
    for group in report.groups:
        if len(report.entries) > 1 or group.published:
            tables.append(_side_by_side(group))
        by_key = {entry.key: entry for entry in group.entries}
        tables += [
            _pair(pair, by_key[pair.first], by_key[pair.second], group) for pair in group.pairs if pair.categories
        ]
        tables += [_best(best, by_key[best.runs[0]]) for best in group.best]
        if any(entry.errors for entry in group.entries):
            tables.append(_errors(group))
    return tables


def full_name(entry: Entry) -> str:
    """A run's key and label, with its status below."""
    status = entry.summary.status
    return f"{entry.key}: {entry.label}" + (f"\n{status}" if status else "")


def _side_by_side(group: Group) -> Table:
    """A row for each run and a column for each category, as the papers have it."""
    names, figures, summaries = group.categories, group.figures, [entry.summary for entry in group.entries]
    overall = ["all"] if group.has_overall else []
    types = list(dict.fromkeys(value for summary in summaries for value in summary.tags.get("type", {})))
    caveats = {name: caveat for summary in summaries for name, caveat in summary.caveats.items()}
    dimensions = {name: dimension for summary in summaries for name, dimension in summary.dimensions.items()}

    def ours(name: str, view: Breakdown, by_type: list[str]) -> list[str]:
        cells = [score_cell(view.categories.get(category)) for category in names]
        return [name, *(score_cell(view) for _ in overall), *cells, *by_type]

    def theirs(name: str, whole: float | None, values: dict[str, float]) -> list[str]:
        cells = [amount(figures.get(category), values.get(category)) for category in names]
        return [name, *(percent(whole) for _ in overall), *cells, *[NOTHING] * len(types)]

    rows = []
    for entry, summary in zip(group.entries, summaries, strict=True):
        rows.append(ours(full_name(entry), summary, [score_cell(summary.tags.get("type", {}).get(t)) for t in types]))
        views = entry.gradings | ({"originals only": view} if (view := summary.variants.get("original")) else {})
        for name, view in views.items():
            rows.append(ours(f"{entry.key}, {with_gold(name, summary)}", view, [NOTHING] * len(types)))
    notes = ["Below each accuracy are its count and its 95% interval."]
    notes += [LENIENT] if any(summary.lenient for summary in summaries) else []
    first = summaries[0]
    if first.bounds and overall and all(summary.bounds == first.bounds for summary in summaries):
        rows += [theirs(name, right / of, {}) for name, (right, of) in bounds_by_name(first).items()]
        notes.append(bounds_note(first.bounds))
    if group.floors:
        rows.append(theirs("Trivial baseline", None, group.floors))
    notes += [f"Questions: {'; '.join(dict.fromkeys(titles.set_identity(e.run.info) for e in group.entries))}."]
    notes += [f"† {name}: {caveat}" for name, caveat in caveats.items()]
    if published := group.published:
        found = [theirs(f"{row.name} (published)", row.overall, row.categories) for row in published.rows]
        if found := [row for row in found if set(row[1:]) != {NOTHING}]:
            rows += [["Published, not measured here"], *found]
            notes += [f"Published figures are from {published.source}.", *published.notes]
    header = ["", *overall, *(f"{name} †" if name in caveats else name for name in names), *types]
    spans = ["", *(dimensions.get(name, "") for name in names), *[""] * len(types)] if dimensions else []
    differing = [
        name
        for name in ("questions", "answers")
        if len({entry.run.info.fingerprints.get(name) for entry in group.entries}) > 1
    ] + ["feed"] * feeds_differ(group.entries)
    warnings = [f"These runs differ in their {' and '.join(differing)}, so their scores are not like for like."]
    return Table(f"Scores on {group.name}", header, rows, notes, warnings if differing else [], spans)


def _pair(pair: Pair, first: Entry, second: Entry, group: Group) -> Table:
    def row(name: str, each: Difference) -> list[str]:
        counts = (each.both, each.neither, each.lost, each.gained)
        interval = f"{points(each.interval[0])} to {points(each.interval[1])}"
        consistent = f"{percent(each.consistency)} of {each.count:,}"
        return [name, points(each.difference), interval, *(f"{n:,}" for n in counts), consistent]

    rows = [row("all", pair.overall)] if pair.overall else []
    if len(pair.categories) > 1 or not rows:
        figures = group.figures
        rows += [row(f"{name} (by our bar)" if name in figures else name, d) for name, d in pair.categories.items()]
    notes = [
        f"Points are {second.key}'s accuracy less {first.key}'s. Consistent: both are right, or both are wrong.",
        *(f"{entry.key}: {entry.summary.status}." for entry in (first, second) if entry.summary.status),
    ]
    for key, ids in ((first.key, pair.lost), (second.key, pair.gained)):
        notes += [f"Only {key} is right on: {some_ids(ids)}."] if ids else []
    only = (f"Only {first.key}", f"Only {second.key}")
    header = ["", "Points", "95% interval", "Both right", "Both wrong", *only, "Consistent"]
    title = f"{second.key} ({second.label}) against {first.key} ({first.label})"
    return Table(title, header, rows, notes, pair.warnings)


def _best(best: Best, entry: Entry) -> Table:
    winners = [*([("all", best.overall)] if best.overall else []), *best.categories.items(), *best.types.items()]
    rows = [[name, ", ".join(won.runs), *(*score_cell(won.score).split("\n"), "", "")[:3]] for name, won in winners]
    notes = ["A best score flatters, since it was chosen on these same questions."]
    if best.potential is not None:
        notes.insert(0, f"With the best run for each category, the accuracy would be {percent(best.potential)}.")
    title = f"The best recipe for {titles.model_name(entry.run)}, of {', '.join(best.runs)}"
    title += f" ({entry.summary.status})" if entry.summary.status else ""
    return Table(title, ["", "Best", "Score", "Count", "95% interval"], rows, notes, words=(0, 1))


def _errors(group: Group) -> Table:
    published = {row.name: row.errors for row in (group.published.rows if group.published else ()) if row.errors}
    return error_table({entry.key: entry.errors for entry in group.entries if entry.errors}, published)
