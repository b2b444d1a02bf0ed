"""A user's own recipe: a TOML file that names a built-in recipe and replaces some of its prompts."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gtfsbench.errors import InputError
from gtfsbench.formats.text import read_text
from gtfsbench.locations import bundled

_MAX_BYTES = 1_000_000
_KINDS = {str: "text in quotes", int: "a whole number", dict: "a table", list: "a list"}
_HEADER = """\
# A recipe for gtfsbench: run it with --recipe FILE. A prompt that you delete keeps its built-in text.
# Words in braces, such as {{card}}, are filled in.
base = "{base}"

"""
# For each recipe that can be a base, its files under `questions/prompts/ps/`. Only the last may have TOML tables.
BASES = {"assisted": ("assisted",), "agent": ("agent", "assisted"), "paper": ("gtfs",)}


def exported(base: str) -> str:
    """The text of a recipe file that behaves as this built-in recipe does."""
    if base not in BASES:
        raise InputError(f"'{base}' is no recipe to start from. Choose from: {', '.join(BASES)}.")
    files = [bundled("questions", "prompts", "ps", f"{name}.toml") for name in BASES[base]]
    return _HEADER.format(base=base) + "\n".join(file.read_text(encoding="utf-8") for file in files)


def read_recipe(path: Path) -> tuple[str, dict[str, Any]]:
    """The file's base, and that recipe's prompts with the file's in their place."""
    if not path.is_file():
        raise InputError(
            f"There is no recipe file {path}. Make one with: gtfsbench recipe export assisted --out {path}"
        )
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} is over {_MAX_BYTES:,} bytes, which is too large for a recipe.")
    try:
        own = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}") from None
    base = own.get("base")
    if not isinstance(base, str) or base not in BASES:
        raise InputError(f'{path} must start with a line such as base = "assisted". The bases are: {", ".join(BASES)}.')
    prompts = _replaced(tomllib.loads(exported(base)), own, f"{path}: ")
    del prompts["base"]
    return base, prompts


def _replaced(built_in: Mapping[str, Any], own: Mapping[str, Any], where: str) -> dict[str, Any]:
    """A misspelt key is refused, since the run would otherwise measure the built-in prompt in silence."""
    merged = dict(built_in)
    for key, value in own.items():
        if key not in built_in:
            raise InputError(f"{where}{key} is not a prompt of this recipe. It has: {', '.join(built_in)}.")
        if type(value) is not type(built_in[key]):
            raise InputError(f"{where}{key} must be {_KINDS[type(built_in[key])]}.")
        merged[key] = _replaced(built_in[key], value, f"{where}{key}.") if isinstance(value, dict) else value
    return merged
