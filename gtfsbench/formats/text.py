"""Work out the encoding of a file that may not be UTF-8."""

import codecs
import re
from itertools import islice
from pathlib import Path
from typing import TextIO

from gtfsbench.errors import InputError

_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}
# A few names are too little text to tell most code pages apart, but the agency's time zone says where they were typed.
_CITIES = {
    "windows-1250": "Belgrade Bratislava Bucharest Budapest Ljubljana Prague Sarajevo Warsaw Zagreb",
    "windows-1251": "Almaty Kiev Kyiv Minsk Moscow Novosibirsk Skopje Sofia Yekaterinburg",
    "windows-1253": "Athens Nicosia",
    "windows-1254": "Istanbul",
    "windows-1255": "Jerusalem",
    "windows-1256": "Amman Cairo Dubai Riyadh Tehran",
    "windows-1257": "Riga Tallinn Vilnius",
    "cp874": "Bangkok",
    "cp932": "Tokyo",
    "cp949": "Seoul",
    "cp950": "Hong_Kong Taipei",
    "gb18030": "Shanghai",
}
_OTHERS = ["cp932", "gb18030", "cp949", "cp950", "cp1250", "cp1251", "cp1253", "cp850", "mac_roman"]
_NAMES = {"cp932": "Shift-JIS (cp932)", "windows-1252": "Windows-1252 (cp1252)"}
_WESTERN = re.compile("[À-ÖØ-öø-ÿŠšŽžŒœ‘’“”–—…€°ºª«»´·½£©®\xa0]")
_STRAY_BYTES = "gtfsbench-windows-1252"
_SAMPLE_LINES = 2_000


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_STRAY_BYTES, _as_windows_1252)


def open_text(path: Path, file: str, timezone: str, notices: list[str]) -> TextIO:
    """The file as text, with a notice unless it is UTF-8."""
    with path.open("rb") as binary:
        start = binary.read(4)
    if start == b"PK\3\4":
        raise InputError(f"{file} is a zip or a workbook, and not text. Save it as CSV in UTF-8.")
    encoding = next((encoding for mark, encoding in _MARKS.items() if start.startswith(mark)), None)
    if b"\0\0" in (start[::2], start[1::2]):
        encoding = encoding or ("UTF-16-LE" if start[0] else "UTF-16-BE")
    if encoding:
        notices.append(f"{file} is not UTF-8: read as {encoding}.")
        return path.open(encoding=encoding)

    with path.open(encoding="utf-8", errors="surrogateescape") as text:
        valid = 0
        stray: list[bytes] = []
        for line in (line for line in text if not line.isascii()):
            if not re.search("[\udc80-\udcff]", line):
                valid += 1
            elif len(stray) < _SAMPLE_LINES:
                stray.append(line.encode(errors="surrogateescape"))
            else:
                break
    if not stray:
        return path.open(encoding="utf-8-sig")
    # Text in an older encoding is seldom valid UTF-8 by chance, so this is a UTF-8 file that was edited in one.
    if start.startswith(codecs.BOM_UTF8) or 4 * valid >= len(stray):
        example = _example(stray[0].decode("utf-8", _STRAY_BYTES))
        notices.append(f"{file} is not all UTF-8: the other bytes were read as Windows-1252, as in {example}.")
        return path.open(encoding="utf-8-sig", errors=_STRAY_BYTES)
    sample = b"".join(stray)
    encoding = _older_encoding(sample, timezone)
    example = _example(sample.decode(encoding, _STRAY_BYTES))
    notices.append(f"{file} is not UTF-8: read as {_NAMES.get(encoding, encoding)}, as in {example}.")
    return path.open(encoding=encoding, errors=_STRAY_BYTES if encoding == "windows-1252" else "strict")


def _older_encoding(sample: bytes, timezone: str) -> str:
    for encoding, cities in _CITIES.items():
        if timezone.rpartition("/")[2] in cities.split() and "\ufffd" not in sample.decode(encoding, "replace"):
            return encoding
    # Western text has its accents one or two at a time, among plain letters.
    runs = re.findall(r"[^\0-\x7f]+", sample.decode("cp1252", "replace"))
    if sum(len(run) for run in runs if len(run) <= 3 and not _WESTERN.sub("", run)) >= 0.8 * len("".join(runs)):
        return "windows-1252"
    from charset_normalizer import from_bytes

    words = b" ".join(islice((cell for cell in re.split(rb"[,;\t\n]", sample) if not cell.isascii()), _SAMPLE_LINES))
    likeliest = from_bytes(words, cp_isolation=_OTHERS).best()
    return likeliest.encoding if likeliest else "windows-1252"


def _example(text: str) -> str:
    return repr(next(cell for cell in re.split(r"[,;\t\n]", text) if not cell.isascii())[:60])
