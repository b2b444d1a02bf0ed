"""Read a CSV file or an Excel workbook as rows of text, however it was saved."""

import datetime as dt
import io
import re
import unicodedata
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from gtfsbench.errors import InputError
from gtfsbench.formats.cells import clock_text
from gtfsbench.formats.delimited import MAX_TITLE_LINES, Rows, header_position, known_names
from gtfsbench.formats.text import read_text

if TYPE_CHECKING:
    from openpyxl.cell.cell import Cell, MergedCell

MAX_BYTES = 256 * 2**20
# RuntimeError: a member that is locked, or packed by an unknown method.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    LookupError,
    ValueError,
    SyntaxError,
    OSError,
    TypeError,
)


@dataclass(frozen=True)
class Sheet:
    """A table of text. Blank rows, title rows and repeats of the header are left out."""

    header: list[str]
    rows: list[tuple[int, list[str]]]  # each with the line on which it starts
    delimiter: str = ","


def column_key(name: str) -> str:
    """Return a column's name in lower case, with underscores between its words."""
    return re.sub(r"[\s_.-]+", "_", name.strip().lower())


def read_sheet(
    path: Path, columns: Collection[str] = (), *, required: bool = True, notices: list[str] | None = None
) -> Sheet:
    """Read a CSV file or a workbook. Its content, not its name, tells which it is.

    The header is the row that names some of `columns`. Unless they are `required`, it need not name any.
    """
    if is_workbook(path):
        return _read_workbook(path, columns, required)
    return parse_csv(read_text(path, notices), path, columns, required=required, notices=notices)


def is_workbook(path: Path) -> bool:
    """Whether the file is an .xlsx workbook and not text. A file that can be read as neither is refused."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check its name.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES >> 20} MB. Split it into several files.")
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"\xd0\xcf\x11\xe0":
        raise InputError(f"{path} is an old or a locked Excel workbook. Save it as .xlsx, with no password.")
    return start == b"PK\x03\x04"


def parse_csv(
    text: str, path: Path, columns: Collection[str], *, required: bool = True, notices: list[str] | None = None
) -> Sheet:
    """Do what `read_sheet` does, for text that has been read from `path` already."""
    rows = Rows(
        io.StringIO(text, newline=None), str(path), columns, [] if notices is None else notices, required=required
    )
    return _sheet(rows.header, rows, rows.delimiter)


def _read_workbook(path: Path, columns: Collection[str], required: bool) -> Sheet:
    """Read the worksheet whose header names most of `columns`."""
    import openpyxl

    found: dict[str, Sheet] = {}
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_BYTES >> 20} MB. Split it into several files.")
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about styles that are not read
            for worksheet in openpyxl.load_workbook(file, read_only=True, data_only=True):
                worksheet.reset_dimensions()  # some writers state a size that is too small
                numbered = enumerate(([_shown(cell) for cell in row] for row in worksheet.iter_rows()), 1)
                rows = ((line, cells) for line, cells in numbered if any(cells))
                if top := list(islice(rows, MAX_TITLE_LINES)):
                    at = header_position([cells for _, cells in top], columns)
                    found[worksheet.title] = _sheet(top[at][1], [*top[at + 1 :], *rows])
    except _DAMAGE as error:
        raise InputError(f"{path} is not an Excel workbook that can be read ({error}). Save it as .xlsx.") from None
    # A sheet of notes has one column, and so counts for less than a table.
    fit = {title: (min(2, known_names(one.header, columns)), any(one.header[1:])) for title, one in found.items()}
    best = [title for title in fit if fit[title] == max(fit.values())]
    if not best or (columns and required and not fit[best[0]][0]):
        raise InputError(f"{path} has no header row. Add a first row of names: {', '.join(list(columns)[:3])}...")
    if len(best) > 1:
        raise InputError(f"{path} has tables in several sheets ({', '.join(best)}). Keep one sheet in a file.")
    return found[best[0]]


def _sheet(header: list[str], rows: Iterable[tuple[int, list[str]]], delimiter: str = ",") -> Sheet:
    def keys(cells: list[str]) -> list[str]:
        return [column_key(cell) for cell in cells if cell]

    names = keys(header)
    cleaned = ((line, [cell.replace("\xa0", " ").strip() for cell in cells]) for line, cells in rows)
    kept = [(line, cells) for line, cells in cleaned if keys(cells[:1]) != keys(header[:1]) or keys(cells) != names]
    return Sheet(header, [(line, cells) for line, cells in kept if any(cells) and cells != ["```"]], delimiter)


def _shown(cell: "Cell | MergedCell") -> str:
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
        case int() | float() if abs(value) >= 1e15:
            return f"{value:.5E}"  # Excel has dropped digits; in this form the cell is refused
        case int() | float() if re.fullmatch("0{2,}", cell.number_format or "") and value == int(value):
            return str(int(value)).zfill(len(cell.number_format))
        case int() | float():
            return format(Decimal(f"{value:.15g}"), "f")
    return unicodedata.normalize("NFC", str(value).replace("_x000D_", "").strip())
