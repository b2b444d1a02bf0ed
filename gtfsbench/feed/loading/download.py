"""Fetch a feed from a URL, and again only when the server has a newer one."""

import hashlib
import json
from pathlib import Path

from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.formats.download import DownloadError, download
from gtfsbench.formats.urls import public_url
from gtfsbench.locations import cache_dir, cache_errors

MAX_DOWNLOAD_BYTES = 4 * 10**9


def download_feed(url: str, notices: list[str]) -> Path:
    """Return the path of an up-to-date copy. If the server is unreachable, use an earlier copy and add a notice."""
    name = public_url(url)
    if not url.lower().startswith(("http://", "https://")):
        raise InputError(f"Cannot fetch {name}: only http and https URLs are read. Download it and give its path.")
    copy = cache_dir("feeds", "downloads") / f"{hashlib.sha256(ascii(url).encode()).hexdigest()[:32]}.zip"
    try:
        conditions = json.loads(copy.with_suffix(".json").read_bytes()) if copy.exists() else {}
    except (OSError, ValueError):
        conditions = {}
    try:
        with cache_errors():
            conditions = download(url, copy, max_bytes=MAX_DOWNLOAD_BYTES, conditions=conditions)
            copy.with_suffix(".json").write_text(json.dumps(conditions), encoding="utf-8")
    except DownloadError as error:
        failure = f"Cannot fetch {name}: {error}."
        if error.permanent:
            raise InputError(f"{failure} Check the URL.") from None
        if not copy.exists():
            raise GtfsbenchError(f"{failure} Try again, or download the feed and give its path.") from None
        notices.append(f"{failure} This is the copy downloaded earlier, which may be out of date.")
    return copy
