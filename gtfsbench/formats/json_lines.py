"""Read the objects of a user's JSON file, each with its line."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

from pydantic import JsonValue, ValidationError

from gtfsbench.errors import InputError

_START = re.compile(r"[^\s,\[\]\ufeff]")


def _object(pairs: list[tuple[str, JsonValue]]) -> dict[str, JsonValue]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key appears twice in one object")
    return found


class TypedFloat(float):
    """A finite number that remembers how it was typed, since 2.50 is more precise than 2.5."""

    def __init__(self, text: str) -> None:
        if not math.isfinite(self):
            raise ValueError(f"{text} is not a finite number")
        self.typed = Decimal(text)


# Refuses repeated keys, and numbers that are not finite.
DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_constant=TypedFloat, parse_float=TypedFloat)


@contextmanager
def at_line(path: Path, line: int) -> Iterator[None]:
    """Turn a ValueError in the block into an input error that names the file and the line."""
    try:
        yield
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{path}, line {line}: this is not valid JSON ({error.msg}: {where}).") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}, line {line}: '{'.'.join(map(str, first['loc']))}': {first['msg']}.") from None
    except (ValueError, RecursionError) as error:
        cause = error if isinstance(error, ValueError) else "lists are nested too deeply"
        raise InputError(f"{path}, line {line}: {cause}.") from None


def json_records(path: Path, text: str, example: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each object and the line on which it starts. They may be one to a line, over several, or in one array."""
    line, counted, end = 1, 0, 0
    while found := _START.search(text, end):
        line += text.count("\n", counted, found.start())
        counted = found.start()
        with at_line(path, line):
            value, end = DECODER.raw_decode(text, counted)
            if not isinstance(value, dict):
                raise ValueError(f"each record is an object, such as {example}")
        yield line, value
