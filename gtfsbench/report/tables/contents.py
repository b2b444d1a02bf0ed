"""Choose the tables of a report. Every format shows the same ones."""

from dataclasses import replace

from gtfsbench.report.report import Report
from gtfsbench.report.tables.categories import category_table
from gtfsbench.report.tables.comparisons import best_table, comparison_table, differences_table
from gtfsbench.report.tables.errors import error_table
from gtfsbench.report.tables.overview import overview
from gtfsbench.report.tables.single_run import further_tables, run_table
from gtfsbench.report.tables.table import Table


def tables_of(report: Report, *, details: bool, most_tests: int | None = None) -> list[Table]:
    """Return the main tables, and with `details` all the others too."""
    return [*main_tables(report, details=details, most_tests=most_tests), *(detail_tables(report) if details else [])]


def main_tables(report: Report, *, details: bool, most_tests: int | None = None) -> list[Table]:
    """Return the accuracy and cost, the differences, and the figures that a set's paper has."""
    several = report.matrix is not None
    tables = overview(report, report.matrix) if report.matrix else [run_table(report.entries[0], details=details)]
    tables += [differences_table(report.comparisons, most_tests)] if report.comparisons else []
    for name, cells in report.sets.items():
        has_paper = report.published(name) is not None
        if (has_paper and (several or details)) or (several and (details or not cells[0].has_overall)):
            tables.append(category_table(report, name, details=details))
        tables += _errors(report, name, with_paper=several or details)
    return tables


def detail_tables(report: Report) -> list[Table]:
    """Return each comparison by category, each model's best runs, and each run's own tables."""
    tables = [*map(comparison_table, report.comparisons), *(best_table(report, best) for best in report.best)]
    for entry in report.entries_of(*report.cells):
        if report.matrix:
            own = run_table(entry, details=True)
            tables.append(replace(own, title=f"{entry.label}: {own.title}", name=f"scores {entry.label}"))
        tables += further_tables(entry)
    return tables


def _errors(report: Report, name: str, *, with_paper: bool) -> list[Table]:
    """Return the table of errors, if a run has labels, or if it has programs and the set's paper has such a table."""
    entries, published = report.entries_of(*report.sets[name]), report.published(name)
    theirs = {row.name: row.errors for row in published.rows if row.errors} if published else {}
    labelled = {
        (report.short_label(e.levels) if len(entries) == len(report.sets[name]) else e.label): e for e in entries
    }
    counted = {label: entry.errors for label, entry in labelled.items() if entry.errors}
    waiting = [
        f"{entry.summary.scored - entry.summary.correct:,} ({label})"
        for label, entry in labelled.items()
        if theirs and with_paper and not entry.errors and entry.levels["mode"] == "ps"
    ]
    if not (counted or waiting):
        return []
    table = error_table(counted, theirs)
    notes = [*table.notes] if counted else []
    notes += [f"Failures with no label yet: {'; '.join(waiting)}. `gtfsbench annotate RUN` labels them."] * bool(
        waiting
    )
    return [replace(table, title=f"{table.title} on {name}", notes=notes, name=f"errors {name}")]
