"""Choose the tables of a report. Every format shows the same ones."""

from collections.abc import Iterator
from dataclasses import replace

from gtfsbench.report.report import Report
from gtfsbench.report.tables.categories import category_table
from gtfsbench.report.tables.comparisons import best_table, comparison_table, differences_table
from gtfsbench.report.tables.errors import set_error_table
from gtfsbench.report.tables.overview import overview
from gtfsbench.report.tables.single_run import further_tables, run_table
from gtfsbench.report.tables.table import Table


def tables_of(report: Report, *, details: bool, most_tests: int | None = None) -> list[Table]:
    """Return the main tables, and with `details` all the others too."""
    return [*main_tables(report, details=details, most_tests=most_tests), *(detail_tables(report) if details else [])]


def main_tables(report: Report, *, details: bool, most_tests: int | None = None) -> Iterator[Table]:
    """Yield the accuracy and cost, the differences, and the figures that a set's paper has."""
    yield from overview(report, report.matrix) if report.matrix else [run_table(report.entries[0], details=details)]
    if report.comparisons:
        yield differences_table(report, most_tests)
    for name, cells in report.sets.items():
        with_paper = name in report.published and bool(report.matrix or details)
        if with_paper or (report.matrix and (details or not cells[0].has_overall)):
            yield category_table(report, name, details=details)
        if errors := set_error_table(report, name, with_paper=with_paper):
            yield errors


def detail_tables(report: Report) -> Iterator[Table]:
    """Yield each comparison by category, each model's best runs, and each run's own tables."""
    yield from map(comparison_table, report.comparisons)
    yield from map(best_table, report.best)
    for entry in report.ordered:
        if report.matrix:
            own = run_table(entry, details=True)
            yield replace(own, title=f"{entry.label}: {own.title}", name=f"scores {entry.label}")
        yield from further_tables(entry)
