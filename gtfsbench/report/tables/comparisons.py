"""The tables that set runs beside each other, and beside the papers."""

from gtfsbench.annotation.labels import CATEGORIES
from gtfsbench.report import titles as naming
from gtfsbench.report.comparison import Best, Difference, Entry, Pair
from gtfsbench.report.report import Group, Report
from gtfsbench.report.summary import Breakdown
from gtfsbench.report.tables.single_run import plain_beside_robust, run_tables
from gtfsbench.report.tables.table import NOTHING, Table, amount, percent, points, score_cell

_FLIPS_NAMED = 5
LABELLED_BY = {"person": "labelled by people", "model": "model-labelled"}


def all_tables(report: Report) -> list[Table]:
    return [*(table for entry in report.entries for table in entry_tables(entry)), *comparison_tables(report)]


def entry_tables(entry: Entry) -> list[Table]:
    return run_tables(entry.run, entry.summary, f"{entry.key}: {entry.label}", entry.views)


def comparison_tables(report: Report) -> list[Table]:
    tables = []
    for group in report.groups:
        if len(report.entries) > 1 or group.published:
            tables.append(_side_by_side(group))
        by_key = {entry.key: entry for entry in group.entries}
        tables += [
            _pair(pair, by_key[pair.first], by_key[pair.second], group) for pair in group.pairs if pair.categories
        ]
        tables += [_best(best, by_key[best.runs[0]]) for best in group.best]
        if any(entry.judged for entry in group.entries):
            tables.append(_errors(group))
    return tables


def full_name(entry: Entry) -> str:
    status = naming.status(entry.run, entry.summary)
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
        views = {
            **(entry.judged.views() if entry.judged else {}),
            "published answers": summary.published,
            "robust": summary.robust,
            "plain, on the same questions": plain_beside_robust(summary),
            "originals only": summary.variants.get("original"),
        }
        rows += [ours(f"{entry.key}, {name}", view, [NOTHING] * len(types)) for name, view in views.items() if view]
    if group.floors:
        rows.append(theirs("Trivial baseline", None, group.floors))
    notes = ["Below each accuracy are its count and its 95% interval."]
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
        for name in ("questions", "answers", "feed")
        if len({entry.run.info.fingerprints.get(name) for entry in group.entries}) > 1
    ]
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
        *(f"{entry.key}: {state}." for entry in (first, second) if (state := naming.status(entry.run, entry.summary))),
    ]
    for key, ids in ((first.key, pair.lost), (second.key, pair.gained)):
        more = f" and {len(ids) - _FLIPS_NAMED:,} more" if len(ids) > _FLIPS_NAMED else ""
        notes += [f"Only {key} is right on: {', '.join(ids[:_FLIPS_NAMED])}{more}."] if ids else []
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
    title = f"The best recipe for {naming.model_name(entry.run)}, of {', '.join(best.runs)}"
    return Table(title, ["", "Best", "Score", "Count", "95% interval"], rows, notes, words=(0, 1))


def _errors(group: Group) -> Table:
    columns: dict[str, tuple[dict[str, int], int]] = {}
    notes = ["Failures are counted after overruled grades. Suggestions are not labels, and are not counted."]
    for entry in group.entries:
        if not (judged := entry.judged):
            continue
        columns |= {
            f"{entry.key}, {LABELLED_BY[by]}": (counts, judged.failures) for by, counts in judged.errors.items()
        }
        named = sum(sum(counts.values()) for counts in judged.errors.values())
        states = {
            "failures with no category": judged.failures - named,
            "labels in dispute": judged.disputed,
            "labels not counted, since their results have changed": judged.stale,
        }
        notes += [f"{entry.key}: {state}: {count:,}." for state, count in states.items() if count]
        for each in judged.agreement:
            kappa = "undefined" if each.kappa is None else f"{each.kappa:.2f}"
            notes.append(
                f"{entry.key}: {each.first} and {each.second} agree on {each.agreed:,} of {each.total:,}; "
                f"Cohen's kappa is {kappa}."
            )
        notes += [
            f"{entry.key}: the suggestion of {each.author} matched {each.matched:,} of {each.total:,} labels."
            for each in judged.suggestions
        ]
    for row in group.published.rows if group.published else ():
        if row.errors:
            columns[f"{row.name} (published)"] = (row.errors, sum(row.errors.values()))
    used = {name for counts, _ in columns.values() for name in counts}
    names = [*(name for name in CATEGORIES if name in used), *sorted(used - set(CATEGORIES))]
    rows = [[name, *(f"{counts.get(name, 0):,}" for counts, _ in columns.values())] for name in names]
    rows.append(["all failures", *(f"{failures:,}" for _, failures in columns.values())])
    return Table(f"Errors on {group.name}", ["", *columns], rows, notes)
