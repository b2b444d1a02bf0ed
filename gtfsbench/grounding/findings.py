"""Typed findings: where a program differs from its question or from the feed."""

from collections.abc import Iterable
from typing import Literal

from gtfsbench.record import Record

Level = Literal["hint", "absence", "warning", "note"]

# For each kind: its level, and whether another program could put it right.
KINDS: dict[str, tuple[Level, bool]] = {
    # Why a program failed.
    "missing-column": ("hint", True),
    "missing-table": ("hint", True),
    "wrong-type": ("hint", True),
    "ungrouped-column": ("hint", True),
    "ambiguous-argument": ("hint", True),
    "needs-date": ("hint", True),
    # Why a result is no answer. These are statuses of `Answer`.
    "not-in-feed": ("absence", False),
    "outside-dates": ("absence", False),
    "no-service": ("absence", False),
    # The program against the feed.
    "unknown-value": ("warning", True),
    "wrong-column": ("warning", True),
    "unquoted-id": ("warning", True),
    "wrong-format": ("warning", True),
    "station-as-stop": ("warning", True),
    "ignores-exceptions": ("warning", True),
    "missing-data": ("warning", False),
    # The program against the question.
    "unused-name": ("warning", True),
    "unused-date": ("warning", True),
    "unused-time": ("warning", True),
    "misses-last-night": ("warning", True),
    "unknown-name": ("warning", False),
    "bad-date": ("warning", False),
    "ambiguous-name": ("warning", False),
    "not-checked": ("warning", False),
    # What the feed does to a right program's answer.
    "partly-covered": ("warning", False),
    "repeated-runs": ("warning", False),
    "other-time-zone": ("warning", False),
    "misses-transfers": ("note", False),
    "estimated-times": ("note", False),
    "frequencies": ("note", False),
    "local-times": ("note", False),
}


class Finding(Record):
    """A reason to doubt an answer. Code reads `kind`; `message` is for people and models. Runs store these."""

    kind: str
    message: str
    subject: str = ""  # the column, table, value or words that it is about

    @property
    def level(self) -> Level:
        """A kind that a recipe made up is a warning."""
        return KINDS.get(self.kind, ("warning", False))[0]

    @property
    def repairable(self) -> bool:
        """Whether it is worth asking the model for another program."""
        return KINDS.get(self.kind, ("warning", False))[1]


def warnings_among(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """The findings that give a reason for doubt, as `Solution.warnings` holds them. "No service" is a true answer."""
    return tuple(each for each in findings if each.level in ("warning", "absence") and each.kind != "no-service")
