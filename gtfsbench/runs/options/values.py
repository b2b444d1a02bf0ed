"""Read the values of options that are typed as text."""

import json
import re
from typing import Any

from gtfsbench.errors import InputError


def read_parts(given: Any) -> Any:
    """Read the parts of `--without`, which may be repeated or joined by commas."""
    texts = [given] if isinstance(given, str) else given
    if not isinstance(texts, list | tuple):
        return given
    return sorted({part.strip() for text in texts for part in str(text).split(",")})


def read_shard(given: Any) -> Any:
    """Read `I/N` as a pair of numbers."""
    if isinstance(given, str):
        if not (match := re.fullmatch(r"(\d{1,9})/(\d{1,9})", given)):
            raise InputError(f"--shard takes I/N, such as 1/3, and not '{given}'.")
        return int(match[1]), int(match[2])
    return given


def read_now(given: Any) -> Any:
    """Read `--now`, and return it in ISO format."""
    if given is None:
        return None
    from gtfsbench.grounding.calendar import read_moment

    moment = read_moment(str(given))
    if moment.tzinfo:
        raise InputError("--now is on the feed's own clock. Give it without a time zone.")
    return moment.isoformat()


def read_params(given: Any) -> dict[str, Any]:
    """Read request fields from a table, or from texts like `top_p=0.9`. A plain word needs no quotes."""
    if isinstance(given, dict):
        return given
    params: dict[str, Any] = {}
    for item in given if isinstance(given, list | tuple) else [given]:
        key, equals, text = (part.strip() for part in str(item).partition("="))
        if not (key and equals):
            raise InputError("--param takes KEY=JSON, such as top_p=0.9.")
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            if not re.fullmatch(r"(?!(?:True|False|None)$)[^\W\d][\w./:-]*", text):
                raise InputError(
                    f'The value of --param {key} is not JSON. Write it like 0.9, true or \'{{"a": "b"}}\'.'
                ) from None
            value = text
        if key in params and params[key] != value:
            raise InputError(f"--param {key} has two values. Keep one, or compare them in a study file.")
        params[key] = value
    return params
