"""Make a URL safe to print and to store."""

import re

# A colon that no port follows starts a password, which may hold a raw `/`, `?` or `#`.
_LOGIN = re.compile(r"(?<=://)(?:[^/?#]*@|[^/?#:\[]*:(?!\d*[/?#]).*@)")


def public_url(url: str) -> str:
    """Return the URL without its login, its fragment and the values of its query, since any of them may be a key."""
    address, mark, query = _LOGIN.sub("", url, count=1).partition("#")[0].partition("?")
    return address + mark + "&".join(re.sub(r"^([^=]*=)?.*", r"\1...", part) for part in query.split("&") if part)
