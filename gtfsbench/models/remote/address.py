"""Where an endpoint is, kept apart from the credentials that reach it."""

import base64
import os
import re
from urllib.parse import parse_qsl, unquote, urlsplit

from gtfsbench.errors import InputError
from gtfsbench.formats.urls import public_url
from gtfsbench.record import digest

OPENAI = "https://api.openai.com/v1"
_SECRET_NAME = re.compile("key|token|secret|sig|pass|auth|code|cred", re.IGNORECASE)


class Address:
    """`url` is safe to show and to store: it has no user, password or query."""

    def __init__(self, base_url: str | None, key_variable: str | None = None) -> None:
        given = (base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI).strip()
        try:
            parts = urlsplit(given)
            # An `@` further on means that a password has a raw `/`, `?` or `#`, and would be taken for the host.
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
            usable = usable and not re.search(r"[\x00-\x20]", given) and given.count("@") == parts.netloc.count("@")
        except ValueError:
            usable = False
        if not usable:
            raise InputError(
                "The endpoint's address (--base-url or OPENAI_BASE_URL) must be like http://localhost:8000/v1, "
                "with any special character of a password percent-encoded."
            )
        path = re.sub("(/chat)?/completions$", "", parts.path.rstrip("/"))
        self.url = public_url(f"{parts.scheme}://{parts.netloc.lower()}{path}")
        self.query = dict(parse_qsl(parts.query))
        self.key_variable, self._key_is_required = key_variable or "OPENAI_API_KEY", bool(key_variable)
        self._key = os.environ.get(self.key_variable, "").strip()
        password = unquote(parts.password or "")
        login = f"{unquote(parts.username or '')}:{password}"
        self._login = base64.b64encode(login.encode()).decode() if login != ":" else ""
        self._secrets = [self._key, self._login, password or unquote(parts.username or ""), *self.query.values()]

    def fingerprint(self) -> str:
        """The URL and a hash of its query, which may pick a deployment. Keys in the query are left out."""
        query = {name: value for name, value in self.query.items() if not _SECRET_NAME.search(name)}
        return f"{self.url}?{digest(query)}" if query else self.url

    def authorization(self) -> str:
        """The value of the Authorization header. Servers that want no key accept any."""
        if self._login:
            return f"Basic {self._login}"
        if not self._key and self._key_is_required:
            raise InputError(f"The variable {self.key_variable} is not set. Put the key for {self.url} in it.")
        if not self._key and urlsplit(self.url).hostname == urlsplit(OPENAI).hostname:
            raise InputError(
                "OpenAI needs a key. Set OPENAI_API_KEY, give another endpoint with --base-url, or use --model local."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{self.key_variable} has a character that no key has. Copy the key again.")
        return f"Bearer {self._key or 'none'}"

    def redact(self, text: str) -> str:
        """Hide the credentials in a text. Servers quote keys back in their errors, whole or partly masked."""
        for secret in filter(None, self._secrets):
            pattern = re.escape(secret) if len(secret) >= 8 else rf"\b{re.escape(secret)}\b"
            text = re.sub(pattern, "[hidden]", text)
        return re.sub(r"\bsk-[\w*.-]+", "[hidden]", text)
