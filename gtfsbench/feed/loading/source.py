"""Find the files of one feed in a zip or a folder, within limits, and copy them out."""

import codecs
import errno
import io
import lzma
import os
import re
import struct
import unicodedata
import uuid
import zipfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from isal import isal_zlib

from gtfsbench.errors import InputError
from gtfsbench.formats.delimited import MAX_LINE_BYTES, PADDING

MAX_UNPACKED_BYTES = 20 * 10**9
MAX_MEMBERS = 2_000
MAX_GEOJSON_BYTES = 500 * 10**6
TABLE_SUFFIXES = ("txt", "csv", "tsv")

_CORE_FILE = re.compile(r"\s*(agency|stops|routes|trips|stop_times)\s*\.(txt|csv|tsv)\s*", re.IGNORECASE)
_INFLATE_ERROR: Any = isal_zlib.error  # its stub declares an instance, though it is a class
_ZIP_ERRORS = (zipfile.BadZipFile, _INFLATE_ERROR, lzma.LZMAError, EOFError, RuntimeError, ValueError, struct.error)


@dataclass(frozen=True)
class Member:
    """A file of the feed, in its zip or folder."""

    file: str  # As published, without its folder.
    size: int
    open: Callable[[], IO[bytes]]
    encoding: str | None = None  # Given by the user, and used if the file is not UTF-8.

    @property
    def is_geojson(self) -> bool:
        return self.file.strip().lower() == "locations.geojson"

    @property
    def table(self) -> str | None:
        """The name of the table in this file, or None if files of its type hold no table."""
        stem, _, suffix = self.file.strip().lower().rpartition(".")
        return stem.strip() if suffix in TABLE_SUFFIXES or self.is_geojson else None


@dataclass(frozen=True)
class Copy:
    """A file that was unpacked into the scratch folder, and what was found in its bytes."""

    member: Member
    path: Path
    is_plain: bool  # It has no bytes that DuckDB would silently misread, and no decomposed accents.
    characters: frozenset[str]  # The quote and padding characters that occur. Only these need to be trimmed.


def _open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    file = archive.open(entry)
    if entry.compress_type == zipfile.ZIP_DEFLATED:
        # ISA-L inflates twice as fast as zlib, and zipfile has no public way to choose it.
        file._decompressor = isal_zlib.decompressobj(-15)  # type: ignore[attr-defined]
    return file


@contextmanager
def open_members(path: Path, name: str, notices: list[str]) -> Iterator[list[Member]]:
    """Yield the files of the feed, in order of name."""
    if path.is_dir():
        files = {os.fsencode(file).decode(errors="replace"): found for file, found in folder_files(path, name).items()}
        yield [Member(file, found.stat().st_size, partial(io.FileIO, found)) for file, found in files.items()]
        return
    _check_count(_stated_count(path), name)
    try:
        archive = zipfile.ZipFile(path)
    except _ZIP_ERRORS:
        raise InputError(f"{name} is not a zip file, or is cut short. Give a GTFS zip or folder.") from None
    with archive:
        _check_count(len(archive.infolist()), name)
        entries: dict[PurePosixPath, zipfile.ZipInfo] = {}
        for entry in archive.infolist():
            inner = PurePosixPath(entry.filename.replace("\\", "/"))
            if inner.is_absolute() or ".." in inner.parts or re.match(r"[A-Za-z]:", entry.filename):
                raise InputError(f"{name} holds a path that leaves the zip: {entry.filename}. Zip the feed again.")
            if entry.flag_bits & 1:
                raise InputError(f"{name} is encrypted. Unpack it with its password and give the folder.")
            if not entry.filename.endswith(("/", "\\")) and not any(map(_is_hidden, inner.parts)):
                if inner in entries:
                    raise InputError(f"{name} holds {inner} twice. Zip the feed again with one of them.")
                entries[inner] = entry
        chosen = _one_feed(entries, name)
        _check_size(sum(entries[inner].file_size for inner in chosen), name)
        if outside := sorted(map(str, entries.keys() - set(chosen))):
            notices.append(f"Left out {len(outside):,} file(s) outside the feed's folder, such as {outside[0]}.")
        yield [Member(at.name, entries[at].file_size, partial(_open_entry, archive, entries[at])) for at in chosen]


def folder_files(folder: Path, name: str) -> dict[str, Path]:
    """Return the feed's files by name: those of the folder, or of the one feed beneath it."""
    found: list[PurePosixPath] = []
    seen = 0
    for parent, folders, files in os.walk(folder):
        folders[:] = [inner for inner in folders if not _is_hidden(inner)]
        inside = PurePosixPath(Path(parent).relative_to(folder).as_posix())
        found += [inside / file for file in files if not _is_hidden(file) and Path(parent, file).is_file()]
        seen += len(files) + len(folders)
        _check_count(seen, name)
        if not inside.parts and any(map(_CORE_FILE.fullmatch, files)):
            break
    chosen = {inner.name: folder / inner for inner in _one_feed(found, name)}
    _check_size(sum(file.stat().st_size for file in chosen.values()), name)
    return chosen


def copy_member(member: Member, scratch: Path) -> Copy:
    """Write the file into the scratch folder, under a name of our own."""
    if member.is_geojson and member.size > MAX_GEOJSON_BYTES:
        raise InputError(f"{member.file} is over the limit of {MAX_GEOJSON_BYTES:,} bytes. Simplify its polygons.")
    target = scratch / f"{uuid.uuid4().hex}.csv"
    characters: set[str] = set()
    is_plain, unfinished = True, b""
    try:
        with member.open() as source, target.open("wb") as copy:
            while chunk := source.read(MAX_LINE_BYTES):
                lines = unfinished + chunk if copy.tell() else chunk.removeprefix(codecs.BOM_UTF8)
                copy.write(chunk)
                if member.is_geojson:
                    continue
                if len(lines) > MAX_LINE_BYTES and not re.search(rb"[\r\n]", lines[: MAX_LINE_BYTES + 1]):
                    raise InputError(f"{member.file} has a line over the limit of {MAX_LINE_BYTES:,} bytes.")
                unfinished = lines[max(lines.rfind(b"\n"), lines.rfind(b"\r")) + 1 :]
                sought = {'"', *PADDING} - characters
                characters |= {mark for mark in sought if mark.encode()[0] in lines and mark.encode() in lines}
                # DuckDB keeps NUL and Ctrl-Z in a value, and reads "a" "b" as one value without its quotes.
                if 0 in lines or 0x1A in lines or ({'"', " "} <= characters and re.search(rb'" +"', lines)):
                    is_plain = False
                if is_plain and not lines.isascii():
                    is_plain = unicodedata.is_normalized("NFC", lines.decode(errors="ignore"))
    except (*_ZIP_ERRORS, OSError) as error:
        # Damaged bzip2 data gives an OSError with no number, and a damaged offset an invalid seek.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise InputError(f"Cannot unpack {member.file}: {error}. Fetch the zip again, or give it unpacked.") from None
    return Copy(member, target, is_plain, frozenset(characters))


def _one_feed(files: Collection[PurePosixPath], name: str) -> list[PurePosixPath]:
    """Return the files of the one folder that holds a feed."""
    folders = sorted({file.parent for file in files if _CORE_FILE.fullmatch(file.name)})
    if len(folders) > 1:
        listed = ", ".join(f"{folder}/" if folder.parts else "the top level" for folder in folders)
        raise InputError(f"{name} holds {len(folders)} feeds: {listed}. Give the folder of one, unpacked.")
    if not folders:
        zips = ", ".join(sorted(str(file) for file in files if file.suffix.lower() == ".zip")[:20])
        advice = f"Give one of the zips inside it: {zips}." if zips else "Give a GTFS zip or folder."
        raise InputError(f"{name} holds no GTFS files, such as routes.txt or trips.txt. {advice}")
    return sorted(file for file in files if file.parent == folders[0])


def _is_hidden(part: str) -> bool:
    return part.startswith((".", "~$")) or part.lower() in ("__macosx", "thumbs.db", "desktop.ini")


def _stated_count(path: Path) -> int:
    """Return the number of files that a ZIP64 archive says it has, or 0. Listing millions would take a minute."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 1_000, 0))
        record = re.search(rb"PK\x06\x06.{28}(.{8})", file.read(), re.DOTALL)
    return int.from_bytes(record[1], "little") if record else 0


def _check_count(count: int, name: str) -> None:
    if count > MAX_MEMBERS:
        raise InputError(f"{name} holds more than the limit of {MAX_MEMBERS:,} files. Give the feed alone.")


def _check_size(size: int, name: str) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(f"{name} unpacks to {size:,} bytes, over the limit of {MAX_UNPACKED_BYTES:,}. Split the feed.")
