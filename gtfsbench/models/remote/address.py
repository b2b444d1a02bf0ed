"""An endpoint's address, and the credentials that may be sent to it."""

import base64
import os
import re
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, unquote, urlsplit

from gtfsbench.errors import InputError
from gtfsbench.formats.urls import public_url
from gtfsbench.record import digest

if TYPE_CHECKING:
    from httpx2 import Request

OPENAI = "https://api.openai.com/v1"
OPENAI_KEY = "OPENAI_API_KEY"
_AT_OPENAI = re.compile(r"https://(\w+\.)?api\.openai\.com/")
_SECRET_NAME = re.compile("key|token|secret|sig|pass|auth|code|cred", re.IGNORECASE)
_SECRET_IN_PATH = re.compile(r"(?<=/)(?=[^/]*\d)(?:sk-|[^/]*[A-Za-z\d]{20})[^/]*")


def may_use_openai_account(url: str) -> bool:
    """Return whether a URL is OpenAI's own, or lies under $OPENAI_BASE_URL."""
    try:
        url, chosen = _base(url), _base(os.environ.get("OPENAI_BASE_URL") or OPENAI)
    except ValueError:
        return False
    return bool(_AT_OPENAI.match(f"{url}/")) or f"{url}/".startswith(f"{chosen}/")


async def withhold_openai_headers(request: "Request") -> None:
    """Keep the headers that OpenAI's SDK takes from the environment out of a request, or redirect, to anyone else."""
    custom = [line.partition(":") for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n") if line]
    sent = {name.strip() for name, _, value in custom if request.headers.get(name.strip()) == value.strip()}
    sent.update(name for name in ("OpenAI-Organization", "OpenAI-Project") if name in request.headers)
    if sent and not may_use_openai_account(str(request.url)):
        for name in sent:
            request.headers.pop(name, None)


class Address:
    """An endpoint. `url` is safe to show and to store, and `base_url` is where requests go."""

    def __init__(self, base_url: str | None, key_variable: str | None = None) -> None:
        given = (base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI).strip()
        try:
            self.base_url = _base(given)
        except ValueError:
            raise InputError(
                "The endpoint's address (--base-url or OPENAI_BASE_URL) must be like http://localhost:8000/v1, "
                "with any special character of a password percent-encoded."
            ) from None
        if key_variable and not re.fullmatch("[A-Z_][A-Z0-9_]*", key_variable):
            raise InputError("--key-variable takes a variable's name in capitals, such as MY_KEY, and never the key.")
        parts = urlsplit(given)
        self.url, self.root = self.base_url, self.base_url.removesuffix("/v1")  # a server's own API is under `root`
        self.query = dict(parse_qsl(parts.query))
        self.key_variable = key_variable or (OPENAI_KEY if may_use_openai_account(self.base_url) else None)
        self._key_is_required = bool(key_variable or _AT_OPENAI.match(f"{self.url}/"))
        self._key = os.environ.get(self.key_variable, "").strip() if self.key_variable else ""
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        self._login = base64.b64encode(f"{user}:{password}".encode()).decode() if user or password else ""
        for secret in (in_path := _SECRET_IN_PATH.findall(parts.path)):
            self.url = self.url.replace(secret, f"hidden-{digest(secret)[:8]}")
        keys = (self._key, os.environ.get(OPENAI_KEY, "").strip(), *self.query.values(), *in_path)
        self._secrets = [*keys, self._login, password or user]

    def fingerprint(self) -> str:
        """Return the URL and a hash of its query, which may choose a deployment. Keys in the query are left out."""
        query = {name: value for name, value in self.query.items() if not _SECRET_NAME.search(name)}
        return f"{self.url}?{digest(query)}" if query else self.url

    def authorization(self) -> str:
        """Return the Authorization header. A server that needs no key accepts any."""
        if self._login:
            return f"Basic {self._login}"
        if not self._key and self._key_is_required:
            raise InputError(f"{self.key_variable} is not set. Set {self.key_variable} to the key for {self.url}.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{self.key_variable} has a character that no key has. Copy the key again.")
        return f"Bearer {self._key or 'none'}"

    def key_advice(self) -> str:
        """Say what to do when the server does not accept our credentials."""
        if self._login or self.key_variable:
            checked = "the user and password in the address" if self._login else self.key_variable
            return f"Check {checked}, and that it may use this model."
        return (
            f"No key was sent, because {OPENAI_KEY} goes only to OpenAI and to $OPENAI_BASE_URL. "
            "Put this server's key in a variable, and name the variable with --key-variable."
        )

    def redact(self, text: str) -> str:
        """Hide the credentials in a text. Servers quote keys in their errors, whole or partly masked."""
        for secret in filter(None, self._secrets):
            pattern = re.escape(secret) if len(secret) >= 8 else rf"\b{re.escape(secret)}\b"
            text = re.sub(pattern, "[hidden]", text)
        return re.sub(r"\bsk-[\w*.-]+", "[hidden]", text)


def _base(url: str) -> str:
    """Return a URL without its login, default port, route and query. Raise ValueError if it is malformed."""
    parts = urlsplit(url.strip())
    port = {"http": ":80", "https": ":443"}.get(parts.scheme)
    if not (port and parts.hostname) or parts.port == 0 or re.search(r"[\x00-\x20]", url.strip()):
        raise ValueError("The URL is malformed.")
    # An `@` further on means that a password has a raw `/`, `?` or `#`, and would be taken for the host.
    if url.count("@") != parts.netloc.count("@"):
        raise ValueError("The password is not percent-encoded.")
    path = re.sub("(/chat)?/completions$", "", parts.path.rstrip("/"))
    return public_url(f"{parts.scheme}://{parts.netloc.lower().removesuffix(port)}{path}")
