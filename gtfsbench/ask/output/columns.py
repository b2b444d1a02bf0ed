"""Tell which columns of a result hold amounts, and choose labels and colours for charts and maps."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from gtfsbench.errors import InputError
from gtfsbench.feed.spec import TABLES
from gtfsbench.terminal import printable

# Okabe and Ito's colours, which people with colour blindness can tell apart, and then some more.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6A3D9A", "#8C564B", "#555555", "#A6A600")

_NO_MEASURE = re.compile(
    r"(_id|_sequence|_type|_code|_order|(^|_)(lat|lon|lng|latitude|longitude)|^position|^hour"
    r"|^(arrival|departure|start|end|run_start)_seconds)$",
    re.IGNORECASE,
)


def is_measure(name: str) -> bool:
    """Tell from its name whether a column of numbers holds an amount, and not a code, a position or a time of day."""
    is_enum = any(name in table.fields and table.fields[name].type == "enum" for table in TABLES.values())
    return not _NO_MEASURE.search(name) and (name == "transfers" or not is_enum)  # a journey's transfers are a count


def is_numeric(values: Iterable[Any]) -> bool:
    """Tell whether there are values, and all are numbers."""
    return {type(value) for value in values if value is not None} in ({int}, {float}, {int, float})


def check_columns(chosen: Iterable[str], names: Sequence[str]) -> None:
    """Refuse a chosen column that the result does not have."""
    if unknown := [name for name in chosen if name not in names]:
        raise InputError(f"The result has no column '{unknown[0]}'. It has: {', '.join(names)}.")


def distinct_names(columns: list[str]) -> list[str]:
    """Number the columns that share a name, as after a join. Otherwise JSON and Parquet would keep only one."""
    names: list[str] = []
    for column in columns:
        name, count = column, 1
        while name in names or (count > 1 and name in columns):
            name = f"{column}_{(count := count + 1)}"
        names.append(name)
    return names


def label(value: object, longest: int = 45) -> str:
    """Return a value as one short line of printable text."""
    text = " ".join(printable("(none)" if value is None else value).split())
    return text if len(text) <= longest else text[: longest - 1] + "…"
