"""Find what a Python program reads and filters on."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from gtfsbench.feed.spec import TABLES
from gtfsbench.grounding.program.reading import Constant, Filter, Operator, ParsedProgram
from gtfsbench.grounding.program.sql import read_sql

_COMPARISONS: dict[type, Operator] = {
    **dict.fromkeys((ast.Eq, ast.NotEq, ast.In, ast.NotIn), "="),
    **dict.fromkeys((ast.Lt, ast.LtE, ast.Gt, ast.GtE), "range"),
}
_PATTERNS = {"contains": "%{}%", "startswith": "{}%", "endswith": "%{}"}
_LONGEST_TEXT = 20_000


def read_python(text: str, reading: ParsedProgram) -> None:
    """Add what this program reads and filters on to `reading`, with the queries that it gives to `sql`."""
    if tree := _parse(text):
        _Reader(tree, reading).read(tree)
    else:
        reading.parsed = False


def _parse(text: str) -> ast.Module | None:
    with warnings.catch_warnings(action="ignore"), suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.parse(text)
    return None


class _Reader:
    def __init__(self, tree: ast.Module, reading: ParsedProgram) -> None:
        self._reading = reading
        stores = Counter(n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
        # A name that is assigned once stands for its value.
        self._values = {
            target.id: node.value
            for node in ast.walk(tree)
            if isinstance(node, ast.Assign)
            for target in node.targets
            if isinstance(target, ast.Name) and stores[target.id] == 1
        }
        self._in_query = False  # in the text of DataFrame.query, a bare name is a column

    def read(self, node: ast.AST, *, negated: bool = False, optional: bool = False) -> None:
        """Record a node and all below it."""
        reading = self._reading
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == "feed":
            reading.relations.add(node.attr)
        elif column := self._column(node):
            reading.columns.add(column)
        if isinstance(node, ast.Call):
            self._read_call(node)
        if not isinstance(node, ast.Name) and (value := self._constant(node)) is not None:
            reading.add_constant(value)
        for side, relation, values, opposite in self._comparisons(node):
            if values and (column := self._column(side)):
                methods = {n.attr for n in ast.walk(side) if isinstance(n, ast.Attribute)}
                relation = "like" if relation == "=" and methods & {"lower", "upper", "casefold"} else relation
                reading.filters.append(Filter(column, relation, values, negated != opposite, optional, in_pandas=True))
        operation = getattr(node, "op", None)
        # A negation reaches only the conditions directly under it.
        negated = (negated and operation is not None) != isinstance(operation, ast.Invert | ast.Not)
        for child in ast.iter_child_nodes(node):
            self.read(child, negated=negated, optional=optional or isinstance(operation, ast.BitOr | ast.Or))

    def _read_call(self, call: ast.Call) -> None:
        name = _called(call)
        self._reading.functions.add(name.lower())
        text = self._constant(call.args[0]) if call.args else None
        if name == "sql" and isinstance(text, str):
            read_sql(text, self._reading)
        elif name == "sql":
            self._reading.parsed = False
        elif isinstance(text, str) and text.removesuffix(".txt") in TABLES and name in ("read_csv", "open"):
            self._reading.relations.add(text.removesuffix(".txt"))
        elif name == "query" and isinstance(text, str) and (tree := _parse(re.sub(r"@(?=\w)", "", text).strip())):
            self._in_query = True
            self.read(tree)
            self._in_query = False

    def _comparisons(self, node: ast.AST) -> Iterator[tuple[ast.AST, Operator, tuple[Constant, ...], bool]]:
        if isinstance(node, ast.Compare):
            for left, test, right in zip((node.left, *node.comparators), node.ops, node.comparators, strict=False):
                if relation := _COMPARISONS.get(type(test)):
                    negated = isinstance(test, ast.NotEq | ast.NotIn)
                    yield left, relation, self._constants(right), negated
                    if not isinstance(test, ast.In | ast.NotIn):
                        yield right, relation, self._constants(left), negated
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.args:
            side, method, values = node.func.value, node.func.attr, self._constants(node.args[0])
            if method in ("isin", "eq", "ne"):
                yield side, "=", values, method == "ne"
            elif method in _PATTERNS and not any(set(str(value)) & set(r"\|^$*+?[(") for value in values):
                yield side, "like", tuple(map(_PATTERNS[method].format, values)), False

    def _column(self, node: ast.AST) -> str | None:
        """Return the column in `df["a"]`, `df.a` or `df.a.str.lower()`."""
        if isinstance(node, ast.Call) and _called(node) in ("astype", "lower", "upper", "casefold", "strip", "fillna"):
            return self._column(node.func.value) if isinstance(node.func, ast.Attribute) else None
        if isinstance(node, ast.Attribute):
            return self._column(node.value) if node.attr == "str" else node.attr
        if isinstance(node, ast.Subscript) and isinstance(key := self._constant(node.slice), str):
            return key
        return node.id if self._in_query and isinstance(node, ast.Name) and node.id not in self._values else None

    def _constants(self, node: ast.AST) -> tuple[Constant, ...]:
        node = self._values.get(node.id, node) if isinstance(node, ast.Name) else node
        values = map(self._constant, node.elts if isinstance(node, ast.List | ast.Tuple | ast.Set) else [node])
        return tuple(value for value in values if isinstance(value, str | int | float))

    def _constant(self, node: ast.AST, depth: int = 6) -> Constant | date | None:
        if isinstance(node, ast.Constant):
            return node.value if isinstance(node.value, str | int | float) else None
        if not depth:
            return None
        if isinstance(node, ast.Name) and node.id in self._values:
            return self._constant(self._values[node.id], depth - 1)
        if isinstance(node, ast.FormattedValue):
            return self._constant(node.value, depth - 1)
        if isinstance(node, ast.JoinedStr) and len(node.values) <= 20:
            parts = [self._constant(part, depth - 1) for part in node.values]
            return None if None in parts else "".join(map(str, parts))[:_LONGEST_TEXT]
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Mult):
            left, right = self._constant(node.left, depth - 1), self._constant(node.right, depth - 1)
            if isinstance(left, int) and isinstance(right, int):
                return left + right if isinstance(node.op, ast.Add) else left * right
        if isinstance(node, ast.Call) and _called(node) in ("date", "datetime", "Timestamp"):
            with suppress(TypeError, ValueError, OverflowError):
                return date(*(self._constant(part, depth - 1) for part in node.args[:3]))  # type: ignore[arg-type]
        return None


def _called(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")
