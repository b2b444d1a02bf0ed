"""Read the figures that the papers give, to show beside runs of the same set."""

import tomllib
from functools import cache
from typing import Literal

from gtfsbench.locations import bundled
from gtfsbench.record import Record
from gtfsbench.runs.records import RunInfo


class PublishedRow(Record):
    """One model's figures."""

    name: str
    overall: float | None = None
    categories: dict[str, float] = {}
    errors: dict[str, int] = {}  # failures, by error category


class PublishedAgreement(Record):
    """How often two runs agreed, by one of the two measures that the paper calls consistency."""

    name: str
    measure: Literal["consistent", "both right"]
    share: float


class Published(Record):
    """The published figures of one set."""

    set: str
    source: str
    notes: list[str] = []
    rows: list[PublishedRow]
    paired_by: str | None = None  # the factor across which the paper measures consistency
    agreement: list[PublishedAgreement] = []


def published_for(info: RunInfo) -> Published | None:
    """Return the figures of the run's set, unless the run added variants or changed the answers."""
    settings = info.settings
    name = "stbench" if settings.set.partition("/")[0] == "stbench" else settings.set
    more_variants = settings.rotate or (settings.augment and name != "gtfs-understanding")
    other_answers = settings.budget and info.answers_recomputed is not False
    return None if more_variants or other_answers else _read().get(name)


@cache
def _read() -> dict[str, Published]:
    stored = tomllib.loads(bundled("questions", "published.toml").read_text(encoding="utf-8"))
    return {each["set"]: Published(**each) for each in stored["sets"]}
