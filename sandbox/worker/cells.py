"""Turns values into JSON, and rows into a reply of bounded size. Neither pandas nor numpy is imported for it."""

import datetime as dt
import math
from collections.abc import Iterable, Mapping, Sequence, Set
from decimal import Decimal
from numbers import Real
from typing import Any

from worker.protocol import Request, encode

_DEEPEST = 20


def cell(value: Any, depth: int = 0) -> Any:
    """Convert a value to JSON: dates as `YYYY-MM-DD`, times as `HH:MM:SS`, geometries as WKT, NaN as null."""
    kind = type(value)
    if value is None or kind is str or kind is int or kind is bool:
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None if math.isnan(value) else str(value)
    if depth > _DEEPEST:
        raise ValueError(f"the result is nested more than {_DEEPEST} levels deep")
    if kind.__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return None
    if isinstance(value, dt.datetime):
        return value.isoformat(" ")
    if isinstance(value, dt.date | dt.time):
        return value.isoformat()
    if isinstance(value, dt.timedelta):
        return _duration(value)
    if kind.__module__ == "numpy" and getattr(value, "ndim", None) == 0:
        return cell(_from_numpy(value[()] if kind.__name__ == "ndarray" else value), depth + 1)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value.as_tuple().exponent == 0 else cell(float(value))
    if isinstance(value, Real):
        return cell(float(value))
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="backslashreplace")
    if isinstance(value, str) or kind.__module__.startswith("shapely"):
        return str(getattr(value, "wkt", value))
    if kind.__name__ in ("DataFrame", "GeoDataFrame"):
        return cell(value.to_dict("records"), depth + 1)
    if isinstance(value, Mapping) or (kind.__name__ == "Series" and labels_rows(value.index)):
        return _mapping(value.items(), depth)
    if isinstance(value, Iterable):
        return [cell(item, depth + 1) for item in in_order(value)]
    return str(value)


def labels_rows(index: Any) -> bool:
    """Return whether a pandas index says something about its rows, rather than just numbering them."""
    return bool(index.name is not None or (len(index) and index.inferred_type != "integer"))


def in_order(items: Iterable[Any]) -> Iterable[Any]:
    """Sort the items if they are a set, so that the same program always gives the same rows."""
    if not isinstance(items, Set) or type(items).__name__.startswith("dict_"):
        return items
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)


def _mapping(items: Iterable[tuple[Any, Any]], depth: int) -> Any:
    pairs = [[cell(key, depth + 1), cell(value, depth + 1)] for key, value in items]
    by_text = {key if isinstance(key, str) else encode(key).decode(): value for key, value in pairs}
    return by_text if len(by_text) == len(pairs) else pairs  # keys that repeat must not overwrite each other


def _from_numpy(value: Any) -> Any:
    kind = getattr(getattr(value, "dtype", None), "kind", None)
    if kind == "f":
        return float(str(value))  # a 32-bit 0.1 is 0.1, not 0.10000000149
    if kind in ("m", "M"):
        moment = value.astype(f"{kind}8[us]").item()  # at nanoseconds, `item` gives a bare integer
        return moment.date() if isinstance(moment, dt.datetime) and moment.time() == dt.time() else moment
    return value.item() if kind else value


def _duration(value: dt.timedelta) -> str:
    seconds, micros = divmod(abs(value) // dt.timedelta(microseconds=1), 1_000_000)
    text = f"{'-' if value.days < 0 else ''}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{text}.{micros:06}".rstrip("0") if micros else text


def table_reply(
    columns: Sequence[str],
    rows: Iterable[Iterable[Any]],
    request: Request,
    printed: str = "",
    *,
    truncated: bool = False,
) -> bytes:
    """Encode as many rows as the request's bounds allow. `truncated` is set whenever anything was left out."""
    room = request.max_bytes - len(encode(columns))
    if room < request.max_bytes // 2:
        raise ValueError(f"the result's {len(columns):,} column names are too long to send")
    kept: list[bytes] = []
    for row in rows:
        if len(kept) == request.max_rows:
            truncated = True
            break
        cells = [cell(value) for value in row]
        line = encode(cells)
        if len(line) >= room:
            truncated = True
            if not kept:  # show how one enormous row begins
                kept.append(encode([_shortened(value, room // len(cells)) for value in cells]))
            break
        room -= len(line) + 1
        kept.append(line)
    head = encode({"status": "ok", "columns": columns, "truncated": truncated, "printed": printed})
    return head[:-1] + b',"rows":[' + b",".join(kept) + b"]}"


def _shortened(value: Any, size: int) -> Any:
    text = encode(value)
    if len(text) < size:
        return value
    # JSON spends at most six bytes on a character.
    return (value if isinstance(value, str) else text.decode())[: min(size // 6 - 1, 10_000)] + "…"
