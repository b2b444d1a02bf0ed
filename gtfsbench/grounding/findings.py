"""Findings: the ways in which a program differs from its question or from the feed."""

from collections.abc import Iterable
from typing import Literal

from gtfsbench.record import Record

Level = Literal["hint", "absence", "warning", "note"]

# Why a program failed.
_HINTS = {"missing-column", "missing-table", "wrong-type", "ungrouped-column", "needs-date"}
# Why a result is no answer. These are statuses of `Answer`.
_ABSENCES = {"not-in-feed", "outside-dates", "no-service"}
# What bears on a result, and is no reason to doubt it.
_NOTES = {"misses-transfers", "none-so-late", "estimated-times", "frequencies", "local-times", "uncounted-runs"}
# The notes that say why a result is empty.
REASONS_FOR_NO_ROWS = {"on-demand", "none-so-late", "misses-transfers"}
# The warnings that another program could put right.
_AGAINST_THE_FEED = {"unknown-value", "wrong-column", "unquoted-id", "wrong-format", "station-as-stop"}
_LEFT_OUT = {"unused-name", "unused-date", "unused-time", "ignores-exceptions", "misses-last-night"}


class Finding(Record):
    """Something that a check found. Code reads `kind`, and people and models read `message`. Runs store these."""

    kind: str
    message: str
    subject: str = ""  # the column, table, value or words that it is about

    @property
    def level(self) -> Level:
        """How serious it is. A kind that is not listed is a warning."""
        kind = self.kind
        return "hint" if kind in _HINTS else "absence" if kind in _ABSENCES else "note" if kind in _NOTES else "warning"

    @property
    def repairable(self) -> bool:
        """Whether it is worth asking the model for another program."""
        return self.kind in _HINTS | _AGAINST_THE_FEED | _LEFT_OUT


def warnings_among(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Return the findings that give a reason for doubt. "No service" is a true answer, and so is not one."""
    return tuple(each for each in findings if each.level in ("warning", "absence") and each.kind != "no-service")
