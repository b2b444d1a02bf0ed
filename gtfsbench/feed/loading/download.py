"""Fetch a feed from a URL, and again only when the server has a newer one."""

import base64
import hashlib
import http.client
import json
import re
import tempfile
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import unquote, urlsplit

from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.locations import cache_dir
from gtfsbench.terminal import progress

MAX_DOWNLOAD_BYTES = 4 * 10**9
_TIMEOUT_SECONDS = 30
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_USER = re.compile(r"(?<=://)[^/?#]*@")


def public_url(url: str) -> str:
    """The URL without its password and API keys, fit to print and to store."""
    secret = r"(?i)([?&][^=&]*(?:key|token|secret|sig|pass|auth|credential)[^=&]*=)[^&]*"
    return re.sub(secret, r"\1...", _USER.sub("", url, count=1))


def download_feed(url: str, notices: list[str]) -> Path:
    """The path of an up-to-date copy, or of an earlier one, with a notice, if the server is out of reach."""
    name = public_url(url)
    if not url.lower().startswith(("http://", "https://")):
        raise InputError(f"Cannot fetch {name}: only http and https URLs are read. Download it and give its path.")
    copy = cache_dir("feeds", "downloads") / f"{hashlib.sha256(ascii(url).encode()).hexdigest()[:32]}.zip"
    try:
        with urllib.request.urlopen(_request(url, copy), timeout=_TIMEOUT_SECONDS) as response:
            _save(response, copy, name)
        return copy
    except urllib.error.HTTPError as error:
        if error.code == 304 and copy.exists():
            return copy
        cause = f"the server answered {error.code} {error.reason}"
        if error.code < 500 and error.code != 429:
            raise InputError(f"Cannot fetch {name}: {cause}. Check the URL.") from None
    except (ValueError, http.client.InvalidURL):
        raise InputError(f"{name} is not a valid URL. Check it, and percent-encode spaces and accents.") from None
    except (OSError, http.client.HTTPException) as error:
        cause = str(getattr(error, "reason", error))
    if not copy.exists():
        raise GtfsbenchError(f"Cannot fetch {name}: {cause}. Try again, or download the feed and give its path.")
    notices.append(f"Cannot fetch {name} ({cause}), so this is the copy downloaded earlier, which may be out of date.")
    return copy


def _request(url: str, copy: Path) -> urllib.request.Request:
    request = urllib.request.Request(_USER.sub("", url, count=1), headers={"User-Agent": "gtfsbench"})
    parts = urlsplit(url)
    if parts.username:
        login = unquote(f"{parts.username}:{parts.password or ''}").encode()
        request.add_unredirected_header("Authorization", f"Basic {base64.b64encode(login).decode()}")
    try:
        conditions = json.loads(copy.with_suffix(".json").read_bytes()) if copy.exists() else {}
    except (OSError, ValueError):
        conditions = {}
    for header, value in conditions.items():
        request.add_header(header, value)
    return request


def _save(response: http.client.HTTPResponse, copy: Path, name: str) -> None:
    expected, received = response.length, 0
    with tempfile.TemporaryDirectory(dir=copy.parent) as scratch:
        partial = Path(scratch, copy.name)
        with partial.open("wb") as file, progress(f"Downloading {name}", expected) as advance:
            while max(received, expected or 0) <= MAX_DOWNLOAD_BYTES:
                if not (chunk := response.read(1 << 20)):
                    break
                received += file.write(chunk)
                advance(len(chunk))
            else:
                raise InputError(f"{name} is over the limit of {MAX_DOWNLOAD_BYTES:,} bytes for a download.")
        if expected is not None and received < expected:
            raise ConnectionError(f"the download broke off after {received:,} of {expected:,} bytes")
        partial.replace(copy)
    conditions = {ask: response.headers[given] for given, ask in _CONDITIONS.items() if given in response.headers}
    copy.with_suffix(".json").write_text(json.dumps(conditions), encoding="utf-8")
