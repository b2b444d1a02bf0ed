"""Read the rows of a benchmark's official file."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from gtfsbench.errors import InputError
from gtfsbench.formats.text import read_text

_T = TypeVar("_T")


def read_rows(path: Path, convert: Callable[[int, dict[str, Any]], _T]) -> list[_T]:
    """Call `convert` with each line number and row. If it fails, the error names the line."""
    converted = []
    # Not `splitlines`: JSON strings may hold characters that it takes for line ends.
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if not line.strip():
            continue
        try:
            converted.append(convert(number, json.loads(line)))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
            raise InputError(
                f"{path}, line {number}: not a row of this set ({cause}). Delete the file to have it fetched again."
            ) from None
    if not converted:
        raise InputError(f"{path} is empty. Delete it to have it fetched again.")
    return converted
