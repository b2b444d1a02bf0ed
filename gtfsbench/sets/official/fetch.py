"""Find the files of official sets, or download them from a pinned commit and verify them."""

import hashlib
import os
import tempfile
from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.locations import cache_dir, data_dir, question_data
from gtfsbench.record import Record

UPSTREAM = "https://raw.githubusercontent.com"
MAX_BYTES = 100 * 2**20  # GitHub holds no larger file


class Origin(Record):
    """Where the files of one folder of the data directory come from."""

    repository: str
    credit: str
    commits: dict[str, dict[str, str]]  # commit -> path -> git blob id
    terms: str | None = None  # in short; they must be accepted before any download but that of `licence_file`
    licence_file: str | None = None
    upstream_paths: dict[str, str] = {}  # for a file that has another path in the repository

    @property
    def pins(self) -> dict[str, tuple[str, str]]:
        """Return the commit and the blob id of each path."""
        return {path: (commit, blob) for commit, blobs in self.commits.items() for path, blob in blobs.items()}


@cache
def origins() -> dict[str, Origin]:
    """Read the origin of each folder."""
    tables = question_data("official.toml")
    return {folder: Origin(**table) for folder, table in tables.items()}


def blob_id(content: bytes) -> str:
    """Return the hash that git gives to this content."""
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


def find_official(folder: str, path: str) -> Path | None:
    """Return the path of an official file if it is on this machine. This never downloads."""
    places = [data_dir() / folder / path, cache_dir() / "official" / folder / path]
    name = PurePosixPath(path).name
    if sum(PurePosixPath(other).name == name for other in origins()[folder].pins) == 1:
        places.append(data_dir() / folder / name)  # saved by hand, without the repository's subfolders
    return next((place for place in places if place.is_file()), None)


def official_file(folder: str, path: str, *, accept_terms: bool = False) -> Path:
    """Return the path of an official file, downloading it on first use. One that is there is used as it is."""
    return find_official(folder, path) or _download(folder, path, accept_terms)


def official_folder(folder: str, subfolder: str) -> Path:
    """Return a subfolder whose official files are all present, as a feed needs."""
    paths = [path for path in origins()[folder].pins if path.startswith(f"{subfolder}/")]
    if all((data_dir() / folder / path).is_file() for path in paths):
        return data_dir() / folder / subfolder
    for path in paths:  # some may be in a read-only data folder, and the rest in the cache
        if not (target := _writable(folder) / path).is_file():
            write_atomically(target, official_file(folder, path).read_bytes())
    return _writable(folder) / subfolder


def _writable(folder: str) -> Path:
    """Return the folder in the data directory, or one in the cache if that cannot be written."""
    root = data_dir() / folder
    nearest = next(place for place in (root, *root.absolute().parents) if place.exists())
    return root if nearest.is_dir() and os.access(nearest, os.W_OK) else cache_dir("official", folder)


def _download(folder: str, path: str, accept_terms: bool) -> Path:
    origin = origins()[folder]
    if origin.terms and path != origin.licence_file and not accept_terms:
        raise InputError(
            f"{folder} is not in {data_dir()}, and its terms must be accepted before it is downloaded. "
            f"Read them with: gtfsbench sets fetch {folder}"
        )
    commit, blob = origin.pins[path]
    location = f"{origin.repository}/{commit}/{quote(origin.upstream_paths.get(path, path))}"
    advice = f"Save {UPSTREAM}/{location} as {data_dir() / folder / path}, or set GTFSBENCH_MIRROR to a mirror."
    mirror = os.environ.get("GTFSBENCH_MIRROR") or UPSTREAM
    if mirror == "off":
        raise GtfsbenchError(f"{folder}/{path} is not on this machine, and GTFSBENCH_MIRROR is off. {advice}")
    if not mirror.startswith(("http://", "https://")):
        raise InputError(f"GTFSBENCH_MIRROR is {mirror!r}. Set it to an http or https address, or to 'off'.")

    from gtfsbench.formats.download import DownloadError, download

    with tempfile.TemporaryDirectory() as scratch:
        try:
            download(f"{mirror.rstrip('/')}/{location}", unchecked := Path(scratch, "file"), max_bytes=MAX_BYTES)
        except DownloadError as error:
            raise GtfsbenchError(f"Could not download {folder}/{path} ({error}). {advice}") from None
        content = unchecked.read_bytes()
    if blob_id(content) != blob:
        raise GtfsbenchError(
            f"The download of {folder}/{path} is not the pinned file (git blob {blob_id(content)}, not {blob}), "
            f"so it was not kept. {advice}"
        )
    write_atomically(target := _writable(folder) / path, content)
    return target
