"""Rewrite a file that departs from the reference as clean CSV, with a notice for each kind of change."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TextIO

from gtfsbench.errors import InputError
from gtfsbench.feed.loading.values import DECIMAL_COMMAS, READERS, SECONDS, Ambiguous, WrongType, has_two_readings
from gtfsbench.feed.spec import TABLES, Field
from gtfsbench.formats.delimited import Rows, column_name
from gtfsbench.formats.readings import in_ascii

_REMEMBERED_VALUES = 200_000


class _Column:
    """Reads the values of one typed column, and remembers an example of each unusual format for the notices."""

    def __init__(self, file: str, field: Field) -> None:
        self.file, self.field = file, field
        self.known = {"": ""}
        self.forms: dict[str, tuple[int, str]] = {}
        self.ambiguous: dict[str, tuple[int, str]] = {}
        self.has_points = False  # whether any value shows that the decimal mark is a point
        self.wrong_values = 0
        self.first_wrong = ""

    def read(self, value: str, line: int) -> str:
        try:
            text, form = READERS[self.field.kind](in_ascii(value))
        except WrongType as error:
            # A blank time would be estimated, and a blank date or key would change which trips run.
            essential = self.field.presence == "required" or self.field.kind == "time" or isinstance(error, Ambiguous)
            if essential:
                raise self.error(line, value, str(error)) from None
            self.wrong_values += 1
            self.first_wrong = self.first_wrong or f"on line {line}, {value[:60]!r} {error}"
            return ""
        if self.field.type in ("float", "currency amount") and has_two_readings(value):
            self.ambiguous.setdefault(value[-4], (line, value))
        else:
            self.forms.setdefault(form, (line, value))
            self.has_points |= not form and "." in value
        if len(self.known) < _REMEMBERED_VALUES:
            self.known[value] = text
        return text

    def error(self, line: int, value: str, reason: str) -> InputError:
        return InputError(f"{self.file}, line {line}: {self.field.name} {value[:60]!r} {reason}.")


def repair_csv(rows: Rows, target: Path, file: str, fields: Mapping[str, Field], notices: list[str]) -> None:
    """Write the rows to `target` in the form that the GTFS reference asks for."""
    typed = [field for field in fields.values() if field.name in rows.header and field.kind != "text"]
    columns = {rows.header.index(field.name): _Column(file, field) for field in typed}
    _write(target, rows.header, _repaired(rows, columns, file))
    _check_forms(list(columns.values()), rows.delimiter, file, notices)


def _repaired(rows: Rows, columns: dict[int, _Column], file: str) -> Iterator[list[str]]:
    width = len(rows.header)
    typed = [(at, column.known, column.read) for at, column in columns.items()]
    for line, cells in rows:
        if cells in (rows.header, rows.header_cells, ["```"]):
            rows.note("repeat the header or close a code fence, and are skipped", line)
            continue
        if len(cells) != width:
            if any(cells[width:]):
                raise InputError(
                    f"{file}, line {line}: {len(cells)} values under a header of {width}. "
                    "Put quotes around a value that holds the delimiter, or name the column."
                )
            if len(cells) < width:
                rows.note("are shorter than the header, so their last fields are blank", line)
            cells = (cells + [""] * width)[:width]
        for at, known, read in typed:
            text = known.get(cells[at])
            cells[at] = read(cells[at], line) if text is None else text
        yield cells


def _check_forms(columns: list[_Column], delimiter: str, file: str, notices: list[str]) -> None:
    """Refuse values that are still ambiguous once the whole file is read, and add a notice for each format."""
    has_commas = any(DECIMAL_COMMAS in column.forms for column in columns)
    # Where semicolons separate the fields, a point often separates thousands.
    may_group = has_commas or (delimiter == ";" and not any(column.has_points for column in columns))
    forms: dict[str, tuple[int, str]] = {}
    for column in columns:
        unclear = column.ambiguous.get(".") if may_group else None
        if not has_commas and (delimiter != ";" or "." in column.ambiguous):
            unclear = unclear or column.ambiguous.get(",")
        if unclear:
            raise column.error(*unclear, "is ambiguous: the mark may separate thousands or decimals. Write 1234.5")
        if SECONDS in column.forms and len(column.forms) > 1:
            raise column.error(*column.forms[SECONDS], "is a bare number among clock times. Write it as HH:MM:SS")
        forms = column.forms | ({DECIMAL_COMMAS: column.ambiguous[","]} if "," in column.ambiguous else {}) | forms
        if column.wrong_values:
            name, first = column.field.name, column.first_wrong
            notices.append(f"{file}: {column.wrong_values:,} value(s) of {name} were read as blank: {first}.")
    notices += [
        f"{file}: read {form}, as in {value!r} on line {line}." for form, (line, value) in forms.items() if form
    ]


def repair_geojson(text: TextIO, target: Path, file: str) -> list[str]:
    """Write one row for each feature: its id, its properties and its geometry as JSON text."""
    whole = text.read()
    try:
        features = json.loads(whole)["features"] if whole.strip() else []
        rows = []
        for feature in features:
            own = {"id": feature.get("id"), "geometry": feature.get("geometry")}
            properties = (feature.get("properties") or {}).items()
            named = (
                (column_name(key.replace("\0", ""), TABLES["locations"].fields), value) for key, value in properties
            )
            rows.append(own | {f"properties_{key}" if key in own else key: value for key, value in named})
        header = list(dict.fromkeys(["id", *(key for row in rows for key in row if key != "geometry"), "geometry"]))
        _write(target, header, ([_as_text(row.get(name)) for name in header] for row in rows))
    except json.JSONDecodeError as error:
        raise InputError(f"{file}, line {error.lineno}: not valid JSON ({error.msg}). Correct or remove it.") from None
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError):
        raise InputError(f"{file} is not a GeoJSON FeatureCollection in UTF-8. Correct or remove it.") from None
    return header


def _as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return (value or "").strip()
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True)


def _write(target: Path, header: list[str], rows: Iterable[list[str]]) -> None:
    with target.open("w", encoding="utf-8", newline="") as clean:
        writer = csv.writer(clean)
        writer.writerow(range(len(header)))
        writer.writerows(rows)
