"""The kinds of everyday question, as `questions/everyday/` declares them."""

import re
import tomllib
from functools import cache
from typing import Any, Literal

from gtfsbench.locations import bundled
from gtfsbench.record import Record

Split = Literal["all", "development", "held-out", "reworded"]
PLACEHOLDER = re.compile(r"\{(\w+)\}")

_CATEGORIES = ("routes", "stops", "journeys", "network", "unanswerable")
# The column of the draw that fills a placeholder, where its name differs.
_COLUMNS = {"day": "date", "today": "date", "other_day": "other_date", "now": "time"}


class Kind(Record):
    """Several phrasings of one question, and the SQL that answers it. Without SQL, no feed answers it."""

    name: str
    category: str
    questions: tuple[str, ...]
    reference: str | None = None
    readings: tuple[str, ...] = ()  # SQL for the other defensible readings
    only_if: str | None = None  # SQL that is true where the question is clear
    draw: str = "FROM everyday"  # a query whose rows fill the placeholders
    answer: Literal["number", "time", "date", "boolean", "text", "route"] = "number"
    many: bool = False  # the answer is a set
    tolerance: float | None = None
    relative_tolerance: float | None = None

    @property
    def placeholders(self) -> set[str]:
        """Those that a draw fills."""
        texts = (self.questions[0], self.reference or "", self.only_if or "")
        return {name for text in texts for name in PLACEHOLDER.findall(text)} - {"vehicle", "vehicles"}

    @property
    def keys(self) -> list[str]:
        """The columns of the draw that tell one question from another."""
        return sorted({_COLUMNS.get(name, name) for name in self.placeholders})


@cache
def load_kinds(split: Split = "all") -> tuple[Kind, ...]:
    """The kinds of a split. `reworded` has the development kinds, with only their held-out phrasings."""
    if split == "all":
        pairs = zip(load_kinds("development"), load_kinds("reworded"), strict=True)
        whole = [kind.model_copy(update={"questions": kind.questions + more.questions}) for kind, more in pairs]
        return (*whole, *load_kinds("held-out"))
    if split == "reworded":
        phrasings = _read("held-out", "reworded")
        kinds = load_kinds("development")
        return tuple(kind.model_copy(update={"questions": tuple(phrasings[kind.name])}) for kind in kinds)
    return tuple(
        Kind(name=name, category=category, **fields)
        for category in _CATEGORIES
        for name, fields in _read(split, category).items()
    )


def _read(folder: str, name: str) -> dict[str, Any]:
    return tomllib.loads(bundled("questions", "everyday", folder, f"{name}.toml").read_text(encoding="utf-8"))
