"""Prompts are data: one TOML file for each mode and family of sets."""

import re
import tomllib
from functools import cache
from typing import Any

from gtfsbench.errors import InputError
from gtfsbench.locations import bundled


@cache
def read_prompts(mode: str, name: str) -> dict[str, Any]:
    """The bundled prompts called `name`, or those in the file `name` where that ends in `.toml`."""
    file = bundled("questions", "prompts", mode, name if name.endswith(".toml") else f"{name}.toml")
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise InputError(f"There are no prompts called {name!r} for --mode {mode}.") from None
    except ValueError as error:
        raise InputError(f"{file}: {error}") from None


def filled(prompt: str, **values: str) -> str:
    """The prompt with each `{name}` filled in. A user's prompt may have other braces."""
    return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), prompt)
