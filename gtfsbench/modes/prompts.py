"""Read prompts from TOML files, and fill them in."""

import re
import tomllib
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from gtfsbench.errors import InputError
from gtfsbench.formats.text import check_file, read_text
from gtfsbench.locations import question_data

_LARGEST_FILE = 2**20


@cache
def read_prompts(mode: str, name: str) -> dict[str, Any]:
    """Read a bundled prompt file."""
    return question_data("prompts", mode, f"{name}.toml")


def read_toml(path: Path) -> dict[str, Any]:
    """Read a user's TOML file."""
    check_file(path := path.expanduser(), _LARGEST_FILE)
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not TOML: {error}.") from None


def filled(prompt: str, **values: str) -> str:
    """Fill in each `{name}` of the prompt. Other braces stay, since a user's prompt may have them."""
    return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), prompt)


def with_date(question: str, now: datetime | None) -> str:
    """Put the date and time above a question, so that the model can tell what "tomorrow" or "next" means."""
    return f"It is now {now:%A %Y-%m-%d, %H:%M}.\n{question}" if now else question
