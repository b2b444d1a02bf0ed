"""Read a CSV file or an Excel workbook as rows of text, in the forms that people save them."""

import datetime as dt
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Collection, Iterable
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from gtfsbench.errors import InputError
from gtfsbench.formats.cells import ExactText, WholeNumber, text_cell
from gtfsbench.formats.clock import clock_text
from gtfsbench.formats.delimited import MAX_TITLE_LINES, Rows, header_position, known_names
from gtfsbench.formats.text import check_file, read_text

MAX_BYTES = 256 * 2**20
_MERGED = re.compile(rb"<(?:\w+:)?mergeCell\s+ref=[\"']([A-Z]+\d+:[A-Z]+\d+)")

Range = tuple[int, int, int, int]  # the first column, first line, last column and last line, counted from 1
# Given a column's name and a cell that is merged down over several rows, whether each of those rows gets the value.
RepeatMerged = Callable[[str, str], bool]


class Sheet(NamedTuple):
    """A table of text. Blank rows, title rows and repeats of the header are left out."""

    header: list[str]
    rows: list[tuple[int, list[str]]]  # each with the line on which it starts
    delimiter: str = ","


def column_key(name: str) -> str:
    """Return a column's name in lower case, with underscores between its words."""
    return re.sub(r"[\s_.-]+", "_", name.strip().lower())


def read_sheet(path: Path, columns: Collection[str] = (), *, encoding: str | None = None) -> Sheet:
    """Read the table of a CSV file or a workbook whose header names some of `columns`. The content tells the format."""
    if not is_workbook(path):
        return parse_csv(read_text(path, encoding=encoding), path, columns)
    found = read_workbook(path, columns)
    if not found or (columns and not any(known_names(sheet.header, columns) for sheet in found.values())):
        raise InputError(f"{path} has no header row. Add a first row of names: {', '.join(list(columns)[:3])}...")
    fit = {title: min(2, known_names(sheet.header, columns)) for title, sheet in found.items()}
    best = [title for title in fit if fit[title] == max(fit.values())]
    if len(best := [title for title in best if any(found[title].header[1:])] or best) > 1:
        raise InputError(f"{path} has tables in several sheets ({', '.join(best)}). Keep one sheet in a file.")
    return found[best[0]]


def is_workbook(path: Path) -> bool:
    """Return whether the file is an .xlsx workbook and not text. A file that can be read as neither is refused."""
    check_file(path, MAX_BYTES)
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"\xd0\xcf\x11\xe0":
        raise InputError(f"{path} is an old or a locked Excel workbook. Save it as .xlsx, with no password.")
    return start == b"PK\x03\x04"


def parse_csv(text: str, path: Path, columns: Collection[str]) -> Sheet:
    """Split text that was read from `path` into a header and rows."""
    rows = Rows(io.StringIO(text, newline=None), str(path), columns, [])
    return _sheet(rows.header, rows, rows.delimiter)


def read_workbook(
    path: Path, columns: Collection[str], repeat_merged: RepeatMerged = lambda column, cell: True
) -> dict[str, Sheet]:
    """Read each visible worksheet that is not empty, by its title. `columns` help to find the header."""
    import openpyxl
    from openpyxl.utils import range_boundaries

    found: dict[str, Sheet] = {}
    try:
        # The warnings are about styles that openpyxl does not read.
        with path.open("rb") as file, zipfile.ZipFile(path) as archive, warnings.catch_warnings(action="ignore"):
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_BYTES >> 20} MB. Split it into several files.")
            workbook: Any = openpyxl.load_workbook(file, read_only=True, data_only=True)  # its stubs omit this mode
            for worksheet in workbook:
                if worksheet.sheet_state != "visible":
                    continue
                worksheet.reset_dimensions()  # some writers state a size that is too small
                numbered = enumerate(([_shown(cell) for cell in row] for row in worksheet.iter_rows()), 1)
                if rows := {line: cells for line, cells in numbered if any(cells)}:
                    # openpyxl lists merged cells only if it holds the whole workbook in memory.
                    merged = _MERGED.findall(archive.read(worksheet._worksheet_path))
                    ranges: list[Any] = [range_boundaries(cells.decode()) for cells in merged]
                    found[worksheet.title] = _unmerged(rows, ranges, columns, repeat_merged)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # zipfile and openpyxl raise a dozen kinds of error for a damaged file
        raise InputError(f"{path} is not an Excel workbook that can be read ({error}). Save it as .xlsx.") from None
    return found


def _unmerged(rows: dict[int, list[str]], ranges: list[Range], columns: Collection[str], repeat: RepeatMerged) -> Sheet:
    """Find a worksheet's header, and copy each cell that is merged downwards into the rows that it spans."""
    top = list(rows)[:MAX_TITLE_LINES]
    first = last = top[header_position([rows[line] for line in top], columns)]
    # A header has two rows where a cell such as "Weekday" is merged above "On" and "Off".
    groups = [each for each in ranges if each[2] > each[0] > 1 and each[1] == each[3] and each[1] in rows]
    beneath = rows.get(last + 1, [])
    if any(line == first - 1 for _, line, _, _ in groups):
        first -= 1
    elif any(line == first and all((beneath + [""] * right)[left - 1 : right]) for left, line, right, _ in groups):
        last += not any(re.fullmatch(r"[-\d.]+", cell) for cell in beneath)
    header = rows[last] + [""] * (len(rows[first]) - len(rows[last]))
    if first < last:
        above = rows[first] + [""] * len(header)
        for left, line, right, _ in groups:
            if line == first:
                above[left - 1 : right] = [above[left - 1]] * (right - left + 1)
        header = [f"{upper} {lower}".strip() for upper, lower in zip(above, header, strict=False)]
    end = max(rows)
    for left, line, _, bottom in ranges:
        cells = rows.get(line, [])
        if last < line < bottom and left <= min(len(cells), len(header)) and repeat(header[left - 1], cells[left - 1]):
            for below in filter(None, map(rows.get, range(line + 1, min(bottom, end) + 1))):
                below += [""] * (left - len(below))
                below[left - 1] = cells[left - 1]
    return _sheet(header, ((line, cells) for line, cells in rows.items() if line > last))


def _sheet(header: list[str], rows: Iterable[tuple[int, list[str]]], delimiter: str = ",") -> Sheet:
    def keys(cells: list[str]) -> list[str]:
        return [column_key(cell) for cell in cells if cell]

    def trimmed(cell: str) -> str:
        return cell if isinstance(cell, ExactText | WholeNumber) else cell.replace("\xa0", " ").strip()

    names = keys(header)
    cleaned = ((line, list(map(trimmed, cells))) for line, cells in rows)
    kept = [(line, cells) for line, cells in cleaned if keys(cells[:1]) != keys(header[:1]) or keys(cells) != names]
    return Sheet(header, [(line, cells) for line, cells in kept if any(cells) and cells != ["```"]], delimiter)


def _shown(cell: Any) -> str:
    """Return a cell as its author typed it, before Excel made a date, a time or a number of it."""
    value = cell.value
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case dt.timedelta():
            return clock_text(value.total_seconds())
        case dt.time():
            return clock_text(value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6)
        case dt.datetime() if value.year == 1900:  # 25:10:00 in a cell formatted as a time of day
            return clock_text((value - dt.datetime(1899, 12, 31)).total_seconds())
        case dt.date():
            return str(value).removesuffix(" 00:00:00")
        case int() if cell.number_format == "0" and abs(value) < 1e15:
            return WholeNumber(value)
        case int() | float():
            return _shown_number(value, cell.number_format or "")
    text = re.sub("_x([0-9A-Fa-f]{4})_", lambda escape: chr(int(escape[1], 16)), str(value))
    # People also type an apostrophe only to keep 2.50 or 8:05 as it is, but then the cell is not formatted as text.
    if cell.style_array.quotePrefix and (cell.number_format == "@" or text_cell(text) != text):
        return ExactText(text)
    return unicodedata.normalize("NFC", text.replace("\r", "").strip())


def _shown_number(value: float, number_format: str) -> str:
    """Write a number in full, with the leading zeros, trailing zeros and per cent sign that its format shows."""
    if abs(value) >= 1e15:
        return f"{value:.5E}"  # Excel has dropped digits, and in this form the cell is refused
    if re.fullmatch("0{2,}", number_format) and value == int(value):
        return str(int(value)).zfill(len(number_format))
    sign = "%" if "0%" in number_format else ""
    number = Decimal(f"{value * (100 if sign else 1):.15g}")
    shown = len(match[1]) if (match := re.search(r"0\.(0+)", number_format)) else 0
    decimals = -int(number.as_tuple().exponent)
    return f"{number:.{max(decimals, shown) if decimals > 0 or sign else 0}f}{sign}"
