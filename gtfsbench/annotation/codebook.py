"""Codebooks: the categories that annotators choose from, each with a definition and an example."""

import re
from pathlib import Path

from pydantic import ValidationError

from gtfsbench.errors import InputError
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.modes.prompts import read_toml
from gtfsbench.record import Record
from gtfsbench.runs.folder import Run

KEYS = "123456789adfgijklmprtwxyz"  # that pick a category, in order; the other letters are commands
_BUILT_IN = Path(__file__).with_name("codebooks")
_STORED = "codebook.toml"


class Category(Record):
    """What a category means."""

    definition: str = ""
    example: str = ""


Codebook = dict[str, Category]


def category_name(text: str) -> str:
    """Return a name as it is stored: in lower case, with hyphens between its words."""
    return re.sub(r"[\s_]+", "-", text.strip().casefold())


def new_category_name(text: str) -> str:
    """Return the stored form of a new category's name, or refuse the name."""
    if not re.fullmatch(r"[^\W\d][\w/-]{0,59}", name := category_name(text)):
        raise InputError(f"'{text}' cannot name a category. Use a few words, as in 'missed-holiday'.")
    return name


def read_codebook(path: Path) -> Codebook:
    """Read a TOML file that has a table for each category."""
    tables = read_toml(path)
    try:
        codebook = {new_category_name(name): Category.model_validate(table) for name, table in tables.items()}
    except ValidationError:
        raise InputError(f"{path}: give each category a [name], with only a definition and an example.") from None
    if not codebook or len(codebook) < len(tables):
        raise InputError(f"{path} must name at least one category, and none twice.")
    return codebook


def store_codebook(run: Run, path: Path) -> None:
    """Check a study's own codebook and copy it into the run, so that all of the run's annotators get it."""
    read_codebook(path)
    write_atomically(run.path / _STORED, path.expanduser().read_bytes())


def codebook_of(run: Run) -> tuple[Codebook, Codebook]:
    """Return the categories that are offered for a run, and those that are accepted as well if they are typed."""
    if (run.path / _STORED).exists():
        return read_codebook(run.path / _STORED), {}
    programs, zero_shot = (read_codebook(_BUILT_IN / name) for name in ("programs.toml", "zero-shot.toml"))
    return (zero_shot, programs) if run.info.settings.mode == "zs" else (programs, zero_shot)
