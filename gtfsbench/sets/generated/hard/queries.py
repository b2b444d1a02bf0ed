"""Building a query from the shared parts that it reads."""

import datetime
import re
import textwrap
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from gtfsbench.sets.generated.draws import Value, literal
from gtfsbench.sets.generated.hard.templates import read_file, render

_READS = re.compile(r"\b(?:FROM|JOIN) (\w+)")


def build_query(
    body: str,
    own_parts: Mapping[str, str],
    drawn: Mapping[str, Value],
    features: Mapping[str, bool],
    *,
    reading: str = "",
    store: Callable[[str], str] | None = None,
) -> str:
    """The body, after a WITH clause of every part that it reads.

    `reading` names a trap to fall into or a defect to leave out. `store` takes the query of a part that is the same for
    all questions, and returns a table that holds its rows.
    """
    parts = {**_shared()["parts"], **own_parts}
    values = {name: _in_sql(value) for name, value in drawn.items()}
    context = {**values, "feed": features, "reading": reading, "all_trips": store is not None}

    def whole(template: str, *, storing: str = "") -> str:
        needed: dict[str, str] = {}
        entered: set[str] = set()

        def add_parts(text: str) -> None:
            for name in _READS.findall(text):
                if name not in parts or name in entered:
                    continue
                entered.add(name)
                if store and name in _shared()["stored"] and name != storing:
                    needed[name] = f"FROM {store(whole(f'FROM {name}', storing=name))}"
                else:
                    part = render(parts[name], context)
                    add_parts(part)
                    needed[name] = part

        text = render(template, context)
        add_parts(text)
        clauses = ",\n".join(f"{name} AS (\n{textwrap.indent(part, '    ')}\n)" for name, part in needed.items())
        return f"WITH RECURSIVE {clauses}\nFROM (\n{textwrap.indent(text, '    ')}\n)" if needed else text

    return whole(body)


@cache
def _shared() -> dict[str, Any]:
    return read_file("parts.toml")


def _in_sql(value: Value) -> str:
    return f"DATE '{value}'" if isinstance(value, datetime.date) else literal(value)
