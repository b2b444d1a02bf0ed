"""The declarations of the views and macros, read from the SQL files in this folder and its subfolders.

A declaration is a comment in TOML, from a line `/*` to a line `*/`. It is followed by one query, or by one expression
if it has no `columns`, in which `$name` stands for an argument. Other statements in a file are run as they are.
"""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

# A `day` must lie within the feed's dates. A `date` need not, and is for macros that only other macros call.
Kind = Literal["place", "route", "day", "date", "time", "number", "direction", "text"]

_FOLDER = Path(__file__).parent
_DECLARATION = re.compile(r"^/\*\n(.*?)^\*/\n(.*?);$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Argument:
    name: str
    kind: Kind
    default: str | None = None  # As SQL. None if the argument must be given.


@dataclass(frozen=True)
class Requirement:
    """A condition on a macro's arguments or on the feed, and the error to raise where it is false."""

    that: str
    error: str


@dataclass(frozen=True)
class Entry:
    """A view or a macro."""

    name: str
    arguments: tuple[Argument, ...] | None  # None for a view
    columns: str  # "a, b, c"; empty for a macro that gives one value
    meaning: str
    if_empty: str = ""  # why a macro can give no rows
    requires: tuple[Requirement, ...] = field(default=(), repr=False)
    query: str = field(default="", repr=False)

    @property
    def parameters(self) -> str | None:
        """Return a text such as `day, route := NULL` for a macro, and None for a view."""
        if self.arguments is None:
            return None
        return ", ".join(a.name if a.default is None else f"{a.name} := {a.default}" for a in self.arguments)

    @property
    def signature(self) -> str:
        """Return a text such as `runs(date, trip_id, ...)` for a view, and `blocks(day)` for a macro."""
        return f"{self.name}({self.columns if self.parameters is None else self.parameters})"


def _read_script(path: Path) -> Iterator[str | Entry]:
    """Yield a file's plain SQL and its declarations, in order."""
    parts = _DECLARATION.split(path.read_text(encoding="utf-8"))
    yield parts[0]
    for header, query, rest in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        declared = tomllib.loads(header)
        yield Entry(
            name=declared.get("view") or declared["macro"],
            arguments=tuple(Argument(**each) for each in declared["arguments"]) if "macro" in declared else None,
            columns=declared.get("columns", ""),
            meaning=declared["meaning"],
            if_empty=declared.get("if_empty", ""),
            requires=tuple(Requirement(**each) for each in declared.get("requires", ())),
            query=query,
        )
        yield rest


def _read_folders(*names: str) -> tuple[str | Entry, ...]:
    paths = (path for name in names for path in sorted((_FOLDER / name).glob("*.sql")))
    return tuple(part for path in paths for part in _read_script(path))


# The statements that fill tables at a load, and those that only define things. A file may use what earlier ones define.
STORING = _read_folders("stored")
DEFINING = _read_folders(".", "macros", "travel", "fares")

ENTRIES = tuple(part for part in (*DEFINING, *STORING) if isinstance(part, Entry) and "." not in part.name)
VIEWS = tuple(entry for entry in ENTRIES if entry.arguments is None)
MACROS = tuple(entry for entry in ENTRIES if entry.arguments is not None)
