"""Where an endpoint is, kept apart from the credentials that reach it."""

import base64
import os
import re
from urllib.parse import parse_qsl, unquote, urlsplit

from gtfsbench.errors import InputError
from gtfsbench.record import digest

OPENAI = "https://api.openai.com/v1"
_SECRET_NAME = re.compile("key|token|secret|sig|pass|auth|code|cred", re.IGNORECASE)


class Address:
    """`url` is safe to show and to store: it has no user, password or query."""

    def __init__(self, base_url: str | None) -> None:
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
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}{path}"
        self.query = dict(parse_qsl(parts.query))
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        password = unquote(parts.password or "")
        login = f"{unquote(parts.username or '')}:{password}"
        self._login = base64.b64encode(login.encode()).decode() if login != ":" else ""
        self._secrets = [self._key, self._login, password or unquote(parts.username or ""), *self.query.values()]

    def fingerprint(self) -> str:
        """A query may pick a deployment, so it counts; but a new key is not a new endpoint."""
        query = {name: value for name, value in self.query.items() if not _SECRET_NAME.search(name)}
        return f"{self.url}?{digest(query)}" if query else self.url

    def authorization(self) -> str:
        """The header's value. Servers that want no key accept any."""
        if self._login:
            return f"Basic {self._login}"
        if not self._key and urlsplit(self.url).hostname == urlsplit(OPENAI).hostname:
            raise InputError(
                "OpenAI needs a key. Set OPENAI_API_KEY, give another endpoint with --base-url, or use --model local."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("OPENAI_API_KEY has a character that no key has. Copy the key again.")
        return f"Bearer {self._key or 'none'}"

    def redact(self, text: str) -> str:
        """Servers quote keys back in their errors, whole or partly masked."""
        for secret in filter(None, self._secrets):
            pattern = re.escape(secret) if len(secret) >= 8 else rf"\b{re.escape(secret)}\b"
            text = re.sub(pattern, "[hidden]", text)
        return re.sub(r"\bsk-[\w*.-]+", "[hidden]", text)


def public_url(base_url: str | None) -> str | None:
    """What a run may store of the endpoint that the user chose. None where they chose none."""
    return Address(base_url).url if base_url or os.environ.get("OPENAI_BASE_URL") else None
