"""CSV files and Excel workbooks as rows of text, however they were saved."""

import codecs
import csv
import datetime as dt
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING

from gtfsbench.errors import InputError
from gtfsbench.formats.cells import clock_text
from gtfsbench.terminal import notice

if TYPE_CHECKING:
    from openpyxl.cell.cell import Cell, MergedCell

MAX_BYTES = 256 * 2**20
MAX_CELL = 32_767  # Excel's own limit
_HEADER_WITHIN = 30  # rows: a title and notes may come first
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
Rows = Iterable[tuple[int, list[str]]]


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    rows: list[tuple[int, list[str]]]  # each with the line on which it starts
    delimiter: str = ","


def column_key(name: str) -> str:
    return re.sub(r"[\s_.-]+", "_", name.strip().lower())


def decode(path: Path, content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif b"\0" in content[:2]:
        encoding = "utf-16-le" if content[0] else "utf-16-be"
    else:
        encoding = "utf-8-sig"
    try:
        return content.decode(encoding).lstrip("\ufeff").rstrip("\x1a")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
    # In a Western language, accents stand alone among plain letters. Longer runs belong to some other code page.
    if encoding == "utf-8-sig" and not re.search(
        rb"[\x80-\xff]{3}|[\xc2\xc3][\x80-\xbf]|[\0\x81\x8d\x8f\x90\x9d]", content
    ):
        notice(f"{path} is not UTF-8. It was read as Windows-1252.")
        return content.decode("cp1252")
    raise InputError(f"{path}, line {line}: the text is not UTF-8. Save the file as UTF-8 ('CSV UTF-8' in Excel).")


def read_csv(path: Path, text: str, column: str) -> Sheet:
    """The table whose header has `column`."""
    csv.field_size_limit(MAX_BYTES)
    for delimiter in ",;\t|":
        # The header is sought line by line, since a title above it need not be valid CSV.
        lines = io.StringIO(text, newline="")
        for number, line in zip(range(1, _HEADER_WITHIN + 1), lines, strict=False):
            header = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
            if len(header) > 1 and column in map(column_key, header):
                return _sheet(header, _csv_rows(path, lines, delimiter, number), delimiter)
    raise InputError(f"{path} has no header row with the columns '{column}' and 'answer'. Add one.")


def read_workbook(path: Path, column: str) -> Sheet:
    """The one worksheet whose header has `column`."""
    import openpyxl

    found = {}
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_BYTES >> 20} MB. Split it into several files.")
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about styles that are not read
            for worksheet in openpyxl.load_workbook(file, read_only=True, data_only=True):
                worksheet.reset_dimensions()  # some writers state a size that is too small
                rows = enumerate(([_shown(cell) for cell in row] for row in worksheet.iter_rows()), 1)
                for _, (_, header) in zip(range(_HEADER_WITHIN), rows, strict=False):
                    if sum(map(bool, header)) > 1 and column in map(column_key, header):
                        found[worksheet.title] = _sheet(header, rows)
                        break
    except _DAMAGE as error:
        raise InputError(f"{path} is not an Excel workbook that can be read ({error}). Save it as .xlsx.") from None
    if len(found) > 1:
        raise InputError(f"{path} has questions in several sheets ({', '.join(found)}). Keep one sheet in a file.")
    if not found:
        raise InputError(f"{path} has no header row with the columns '{column}' and 'answer'. Add one.")
    return found.popitem()[1]


def csv_bytes(rows: Iterable[Sequence[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads UTF-8


def workbook_bytes(rows: Iterable[Sequence[str]]) -> bytes:
    import openpyxl

    workbook = openpyxl.Workbook()
    worksheet = workbook.worksheets[0]
    for number, row in enumerate(rows, 1):
        for column, text in enumerate(row, 1):
            if len(text) > MAX_CELL:
                raise InputError(f"Row {number} has a text too long for an Excel cell. Write a .jsonl or .csv file.")
            cell = worksheet.cell(number, column, text)
            cell.data_type, cell.number_format = "s", "@"  # text now, and after the user edits it
    content = io.BytesIO()
    workbook.save(content)
    return content.getvalue()


def _sheet(header: list[str], rows: Rows, delimiter: str = ",") -> Sheet:
    filled = ((line, cells) for line, cells in rows if any(cells) and cells != header)
    return Sheet(header, [(line, [cell.replace("\xa0", " ") for cell in cells]) for line, cells in filled], delimiter)


def _csv_rows(path: Path, lines: Iterable[str], delimiter: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
    # Strict, because one unclosed quote would otherwise swallow the questions after it.
    padding = re.compile(rf'(?<=[^"]") +(?=\r?$)|(?<=[^"]") +(?={re.escape(delimiter)})')
    reader = csv.reader(
        (padding.sub("", line) for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line = skipped + 1
    try:
        for cells in reader:
            yield line, [cell.replace("\r\n", "\n").strip() for cell in cells]
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f'{path}, line {line}: {error}. Close the quote, or double it ("") inside a cell.') from None


def _shown(cell: "Cell | MergedCell") -> str:
    """A cell as its author typed it, before Excel made a date, a time or a number of it."""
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
    return str(value).replace("_x000D_", "").strip()
