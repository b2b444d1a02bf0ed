"""Turn bytes into text. chardet names the encoding, unless the user has."""

import codecs
import io
import os
import re
from pathlib import Path
from typing import TextIO

from gtfsbench.errors import InputError
from gtfsbench.terminal import notice

# What spreadsheets and editors save. With more candidates, chardet's guess for a few short names is worse.
_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *(f"cp{page}" for page in (*range(1250, 1259), 850, 874, 932, 949)),
    *("gb18030", "big5", "euc-jp", "iso8859-2", "mac-roman"),
)
_UTF_8 = ("ascii", "utf-8", "utf-8-sig")


def chosen_encoding(name: str | None = None) -> str | None:
    """Check the encoding that the user gave for files that are not UTF-8. The default is $GTFSBENCH_ENCODING."""
    if not (name := name or os.environ.get("GTFSBENCH_ENCODING")):
        return None
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise InputError(f"There is no encoding called '{name}'. Give --encoding one such as windows-1252.") from None
    return codecs.lookup(name).name


def open_text(path: Path, name: object, notices: list[str] | None = None, encoding: str | None = None) -> TextIO:
    """Open the file that the user knows as `name`. Unless it is UTF-8, a notice names its encoding.

    The notice is added to `notices`, or printed if there is no such list.
    """
    import chardet

    content = path.read_bytes()
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_CANDIDATES)["encoding"] or "utf-8"
    encoding = "utf-8" if found.lower() in _UTF_8 else chosen_encoding(encoding) or found
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}, line {line}: this is not {encoding} text. Save the file as UTF-8.") from None
    if encoding == "utf-8":
        return path.open(encoding="utf-8-sig")
    import ftfy

    # One stray byte makes a UTF-8 file look like an older encoding. ftfy restores the accents that this garbles.
    text = "\n".join(line if line.isascii() else ftfy.fix_encoding(line) for line in text.split("\n"))
    message = f"{name} is not UTF-8: read as {encoding}{_example(text)}. If that is wrong, give --encoding."
    (notice if notices is None else notices.append)(message)
    return io.StringIO(text, newline=None)


def check_file(path: Path, max_bytes: int) -> None:
    """Refuse a path that is not a file, or whose file is too large to read whole."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check its name.")
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path} is over {max_bytes >> 20} MB, which is too large to read.")


def read_text(path: Path, notices: list[str] | None = None, encoding: str | None = None) -> str:
    """Return the whole text of a user's file, with a newline for every kind of line end."""
    with open_text(path, path, notices, encoding) as text:
        return text.read().lstrip("\ufeff").rstrip("\x1a")  # DOS ended files with Ctrl-Z


def _example(text: str) -> str:
    """Quote the value with the longest run of characters that are not ASCII, where a wrong encoding shows best."""
    if not (run := max(re.finditer(r"[^\0-\x7f\ufeff]{1,30}", text), key=lambda run: len(run[0]), default=None)):
        return ""
    values = re.split(r'[,;\t\r\n"]', text[max(run.start() - 30, 0) : run.end() + 30])
    return f", as in {next(value for value in values if run[0] in value)!r}"
