"""The SQL of a call in each of its forms: plain, ranked, limited, grouped and subtracted."""

import re
import textwrap

from gtfsbench.modes.ps.guided.catalogue import SOURCES, WORDS, Call, Source
from gtfsbench.modes.ps.guided.compiler import Filling, NoFit, columns_of, in_unit

_HUBS = " JOIN (SELECT stop_id, hub_id FROM derived.places) USING (stop_id)"


def plain(call: Call, filling: Filling, source: Source, select: str) -> str:
    """The call over all the rows."""
    if call.gives_routes:
        routes = _indented(filling.query(source, select))
        name = filling.filled("{route_name}")
        return f"SELECT DISTINCT {name} AS route\nFROM routes WHERE route_id IN (\n{routes}\n)\nORDER BY 1"
    if "," in re.sub(r"\(.*\)", "", select) or " AS " in select or "{rows" in select:
        return filling.query(source, select)
    return filling.query(source, _converted(call, filling, select), alias=_alias(call, filling))


def _grouped(call: Call, name: str, filling: Filling, source: Source, select: str) -> tuple[str, str]:
    """The label of a group, and the FROM clause of a table of the groups, with the measure for each."""
    column = WORDS["groups"][name]["column"]
    if column not in columns_of(source) and not (name == "hour" and source.time):
        raise NoFit
    if source is SOURCES["listed"] and name != "route":
        raise NoFit
    key, join, label, outer = column, "", column, ""
    if name == "hour":
        key = f"left({source.time}, 2)::INTEGER AS hour"
    elif name == "route":
        label, outer = f"{filling.filled('{route_name}')} AS route", " JOIN routes USING (route_id)"
    elif name == "trip" and source is SOURCES["runs"]:
        key = "trip_id, start_seconds AS start"  # a frequency-based trip has many runs
    elif name == "stop":
        label = filling.filled("{stop_name}")
        key, join = (label, "") if label == "stop_id" else (f"hub_id, {label}", _HUBS)
    value = f"{_converted(call, filling, select)} AS {_alias(call, filling)}"
    table = filling.query(source, f"SELECT {key}, {value} {{rows}} GROUP BY ALL", join=join)
    return label, f"FROM (\n{_indented(table)}\n){outer}"


def ranked(call: Call, name: str, order: str, gives_value: bool, filling: Filling, source: Source, select: str) -> str:
    """The first groups in this order, or their value. Groups that tie are all given."""
    label, groups = _grouped(call, name, filling, source, select)
    value, count = _alias(call, filling), filling.filled("{count:1}")
    ranks = f"QUALIFY rank() OVER (ORDER BY {value} {order}) <= {count}\nORDER BY {value} {order}, 1"
    return f"SELECT {f'DISTINCT {value}' if gives_value else label}\n{groups}\nWHERE {value} IS NOT NULL\n{ranks}"


def limited(call: Call, name: str, counts: bool, filling: Filling, source: Source, select: str) -> str:
    """The groups whose value is beyond the question's limit, or their number."""
    label, groups = _grouped(call, name, filling, source, select)
    rows = f"{groups}\nWHERE {_alias(call, filling)} {filling.filled('{limit}')}"
    return f"SELECT count(*) AS {name}s\n{rows}" if counts else f"SELECT {label}\n{rows}\nORDER BY 1"


def tabled(call: Call, name: str, filling: Filling, source: Source, select: str) -> str:
    """Each group with its value."""
    label, groups = _grouped(call, name, filling, source, select)
    return f"SELECT {label}, {_alias(call, filling)}\n{groups}\nORDER BY 1"


def subtracted(first: str, second: str) -> str:
    """One query's value less another's."""
    return f"SELECT (\n{_indented(first)}\n) - (\n{_indented(second)}\n) AS difference"


def _converted(call: Call, filling: Filling, select: str) -> str:
    return f"{select} {in_unit(call, filling.slots.text)[1]}".strip()


def _alias(call: Call, filling: Filling) -> str:
    return in_unit(call, filling.slots.text)[0].replace("/", "") or call.name.removeprefix("count_")


def _indented(sql: str) -> str:
    return textwrap.indent(sql, "  ")
