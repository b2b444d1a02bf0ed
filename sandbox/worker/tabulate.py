"""Lays out a Python program's result as columns and rows."""

import dataclasses
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from worker.cells import cell, in_order, labels_rows

Table = tuple[list[str], Iterable[Iterable[Any]]]


def tabulate(result: Any, most: int) -> Table:
    """Return the result as a table. No more than `most` rows are looked at, because a generator may never end."""
    if isinstance(result, pd.Series):
        result = result.to_frame("result" if result.name is None else _name(result.name))
    if isinstance(result, pd.DataFrame):
        return _frame(result.iloc[:most])
    if isinstance(result, pd.Index | pd.api.extensions.ExtensionArray):
        index = pd.Index(result[:most])
        names = ["result" if name is None else _name(name) for name in index.names]
        return names, zip(*(_values(index.get_level_values(level)) for level in range(index.nlevels)), strict=True)
    if dataclasses.is_dataclass(result) and not isinstance(result, type):
        result = dataclasses.asdict(result)
    if isinstance(result, Mapping):
        return ["key", "value"], ((key, _plain(value)) for key, value in result.items())
    if isinstance(result, str | bytes) or not isinstance(result, Iterable) or getattr(result, "ndim", 1) == 0:
        return ["result"], [[_plain(result)]]
    if isinstance(result, tuple) and result and not all(map(_is_row, result)):
        result = [result]
    return _items(list(islice(in_order(result), most)))


def _items(items: list[Any]) -> Table:
    if items and all(isinstance(item, Mapping) or _is_record(item) for item in items):
        keys = list({key: None for item in items for key in item.keys()})  # noqa: SIM118 (a Series iterates values)
        return [_name(key) for key in keys], ([_plain(item.get(key)) for key in keys] for item in items)
    if items and all(map(_is_row, items)) and len({len(item) for item in items}) == 1 and len(items[0]):
        names = getattr(items[0], "_fields", range(len(items[0])))
        return [str(name) for name in names], (map(_plain, item) for item in items)
    return ["result"], ([value] for value in _days(items))


def _is_row(item: object) -> bool:
    return isinstance(item, tuple | list) or (isinstance(item, np.ndarray) and item.ndim > 0)


def _is_record(item: object) -> bool:
    return isinstance(item, pd.Series) and labels_rows(item.index) and item.index.is_unique


def _frame(frame: pd.DataFrame) -> Table:
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    levels = [level for level in levels if labels_rows(level)]
    names = ["index" if level.name is None else _name(level.name) for level in levels]
    columns = [_values(level) for level in levels] + [_values(column) for _, column in frame.items()]
    return names + [_name(name) for name in frame.columns], zip(*columns, strict=True)


def _values(column: "pd.Series[Any] | pd.Index[Any]") -> list[Any]:
    if column.dtype == np.float32:
        return list(column.to_numpy())
    return _days(column.tolist()) if column.dtype.kind in "MO" else column.tolist()


def _days(values: list[Any]) -> list[Any]:
    """Turn timestamps into dates if they all fall on midnight, since pandas has no type for dates."""
    stamps = [value for value in values if isinstance(value, pd.Timestamp)]
    if not stamps or any(stamp.tz is not None or stamp != stamp.normalize() for stamp in stamps):
        return values
    return [value.date() if isinstance(value, pd.Timestamp) else value for value in values]


def _plain(value: Any) -> Any:
    return _days([value])[0]


def _name(label: Any) -> str:
    parts = label if isinstance(label, tuple) else (label,)
    return "_".join(text for part in parts if (text := str(cell(_plain(part)))))
