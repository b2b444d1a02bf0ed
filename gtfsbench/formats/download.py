"""Download a file, whole or not at all, and retry after a temporary error."""

import time
from collections.abc import Mapping
from pathlib import Path

import httpx2

from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.formats.atomic import open_atomically
from gtfsbench.formats.urls import public_url
from gtfsbench.terminal import progress

_TIMEOUT_SECONDS = 30
_WAITS = (0.5, 2.0, 5.0)  # seconds before each retry
_LONGEST_WAIT = 60
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class DownloadError(GtfsbenchError):
    """A download failed. The message is only the cause. It is `permanent` if trying later would not help."""

    def __init__(self, cause: str, *, permanent: bool = False, wait: float = 0) -> None:
        super().__init__(cause)
        self.permanent, self.wait = permanent, wait


def download(url: str, target: Path, *, max_bytes: int, conditions: Mapping[str, str] | None = None) -> dict[str, str]:
    """Save `url` as `target`, and return the headers for a later conditional request.

    If those headers are passed as `conditions` and the server has nothing newer, `target` is left as it is.
    """
    for wait in _WAITS:
        try:
            return _download_once(url, target, max_bytes, conditions or {})
        except DownloadError as error:
            if error.permanent or error.wait > _LONGEST_WAIT:
                raise
            time.sleep(max(wait, error.wait))
    return _download_once(url, target, max_bytes, conditions or {})


def _download_once(url: str, target: Path, max_bytes: int, conditions: Mapping[str, str]) -> dict[str, str]:
    headers = {"User-Agent": "gtfsbench", **conditions}
    try:
        with httpx2.stream("GET", url, headers=headers, timeout=_TIMEOUT_SECONDS, follow_redirects=True) as response:
            if response.status_code == 304 and conditions:
                return dict(conditions)
            if not response.is_success:
                wait = response.headers.get("Retry-After", "")
                raise DownloadError(
                    f"the server answered {response.status_code} {response.reason_phrase}",
                    permanent=response.status_code < 500 and response.status_code not in (408, 429),
                    wait=int(wait) if wait.isdecimal() else 0,
                )
            length, name = response.headers.get("Content-Length", ""), public_url(url)
            expected = int(length) if length.isdecimal() else 0
            with open_atomically(target) as file, progress(f"Downloading {name}", expected or None) as advance:
                for chunk in response.iter_bytes():
                    if max(expected, file.tell() + len(chunk)) > max_bytes:
                        raise InputError(f"{name} is over the limit of {max_bytes:,} bytes for a download.")
                    advance(file.write(chunk))
            return {ask: response.headers[given] for given, ask in _CONDITIONS.items() if given in response.headers}
    except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, UnicodeError):
        raise DownloadError("it is not a valid http or https URL", permanent=True) from None
    except httpx2.HTTPError as error:
        is_temporary = isinstance(error, httpx2.TransportError)
        raise DownloadError(str(error).rstrip(".") or type(error).__name__, permanent=not is_temporary) from None
