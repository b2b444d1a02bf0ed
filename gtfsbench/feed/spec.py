"""The GTFS Schedule reference as data (`spec.toml`): files, fields, types, enums and keys."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

Presence = Literal["required", "conditionally required", "conditionally forbidden", "recommended", "optional"]
Kind = Literal["text", "integer", "float", "date", "time"]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("integer", "enum"), "integer"),
    **dict.fromkeys(("float", "latitude", "longitude", "currency amount"), "float"),
    **dict.fromkeys(("time", "local time"), "time"),
    "date": "date",
}
_SQL_TYPES = {"text": "VARCHAR", "integer": "INTEGER", "float": "DOUBLE", "date": "DATE", "time": "VARCHAR"}

_SPEC = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
EXTENDED_ROUTE_TYPES = {hundreds: mode for mode, listed in _SPEC["extended_route_types"].items() for hundreds in listed}


@dataclass(frozen=True)
class Field:
    """A column of a GTFS file."""

    name: str
    type: str  # The reference's own word, in lower case: id, text, enum, time, color, latitude...
    values: Mapping[int, str]  # What each value of an enum means.
    references: tuple[tuple[str, str], ...]  # (table, column): a value must be in at least one of them.
    presence: Presence = "optional"
    sign: Literal["", "non-negative", "positive", "non-zero"] = ""
    empty: int | str | None = None  # What a blank stands for, where the reference says.
    about: str = ""

    @property
    def kind(self) -> Kind:
        """How the field is read and stored."""
        return _KINDS.get(self.type, "text")

    @property
    def sql_type(self) -> str:
        return _SQL_TYPES[self.kind]

    @property
    def seconds_column(self) -> str | None:
        """The integer column beside a time: `departure_seconds` for `departure_time`."""
        return f"{self.name.removesuffix('_time')}_seconds" if self.kind == "time" else None


@dataclass(frozen=True)
class Table:
    """A GTFS file."""

    name: str
    file: str
    about: str
    presence: Presence
    key: tuple[str, ...]  # Every field where the whole row is the key, and none where one row is allowed.
    fields: Mapping[str, Field]


def _read_tables() -> dict[str, Table]:
    def field(name: str, values: str = "", references: tuple[str, ...] = (), **rest: Any) -> Field:
        meanings = {int(value): meaning for value, meaning in _SPEC["enums"][values].items()} if values else {}
        targets = tuple(target.partition(".")[::2] for target in references)
        return Field(name, values=meanings, references=targets, **rest)

    return {
        name: Table(
            name=name,
            file=entry.get("file", f"{name}.txt"),
            about=entry["about"],
            presence=entry.get("presence", "optional"),
            key=tuple(entry["fields"] if entry["key"] == "*" else entry["key"]),
            fields={column: field(column, **details) for column, details in entry["fields"].items()},
        )
        for name, entry in _SPEC["files"].items()
    }


TABLES = _read_tables()


def mode_name(route_type: int | None) -> str:
    """Return the mode in a word, for basic and extended route types alike: 3 and 700 are both `bus`."""
    if route_type is None:
        return "other"
    basic = TABLES["routes"].fields["route_type"].values
    return basic.get(12 if route_type == 405 else route_type) or EXTENDED_ROUTE_TYPES.get(route_type // 100, "other")
