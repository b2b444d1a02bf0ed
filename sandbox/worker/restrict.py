"""RestrictedPython's checks, without the rewriting that breaks ordinary pandas.

These reject a program early, with a message that a model can act on. Security comes from confine.py and Docker.
"""

import ast
import builtins
import os
from collections.abc import Callable
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NoReturn

from RestrictedPython import RestrictingNodeTransformer, compile_restricted_exec
from RestrictedPython.transformer import INSPECT_ATTRIBUTES

from worker.protocol import Blocked

# fmt: off
LIBRARIES = ("pandas", "numpy", "gtfs_kit", "geopandas", "shapely", "pyproj", "networkx", "dateutil")
_MODULES = frozenset({
    *LIBRARIES, "__future__", "abc", "array", "bisect", "calendar", "cmath", "collections", "contextlib", "copy", "csv",
    "dataclasses", "datetime", "decimal", "difflib", "enum", "fractions", "functools", "heapq", "io", "itertools",
    "json", "math", "numbers", "operator", "pprint", "queue", "random", "re", "statistics", "string", "textwrap",
    "time", "typing", "unicodedata", "warnings", "zoneinfo", "glob", "os", "pathlib", "posixpath",
})
_OF_OS = frozenset({"curdir", "getcwd", "linesep", "listdir", "path", "scandir", "sep", "walk"})
_HARMLESS = frozenset({
    "__name__", "__doc__", "__init__", "__version__", "__len__", "__contains__", "__getitem__", "__str__", "__repr__",
})
# fmt: on
NO_FILES = (
    "A program can read its feed's own files by name, as in open('stops.txt'), and no others. It cannot write files,"
    " use the network or start a process."
)
_REFUSED = {
    "read_pickle": NO_FILES,
    **dict.fromkeys(("eval", "exec", "compile"), "Write the code itself."),
    **dict.fromkeys(("input", "breakpoint", "help"), "A program runs with no one at the keyboard."),
}


def _refuse_module(name: str, line: int | None = None) -> None:
    if name.partition(".")[0] not in _MODULES:
        hint = "Use sql('SELECT ...'), which gives a DataFrame. " if name in ("duckdb", "sqlite3") else ""
        raise Blocked(
            f"The module '{name}' is not available. {hint}Programs may import {', '.join(LIBRARIES)}, and standard"
            " modules for computing, such as datetime, math, re, collections, itertools and statistics.",
            line,
        )


def _refuse_attribute(name: str, line: int | None = None) -> None:
    if name in INSPECT_ATTRIBUTES or (name.startswith("__") and name.endswith("__") and name not in _HARMLESS):
        raise Blocked(f"The attribute '{name}' is not allowed. Use an object's public attributes and methods.", line)
    if name == "read_pickle":
        raise Blocked(f"{name}() is not allowed. {_REFUSED[name]}", line)


def _refuse_os_function(name: str, line: int | None = None) -> None:
    if name not in _OF_OS:
        raise Blocked(f"os.{name} is not available. {NO_FILES}", line)


class _Policy(RestrictingNodeTransformer):  # type: ignore[misc]
    def error(self, node: ast.AST, info: str) -> NoReturn:
        raise Blocked(info, getattr(node, "lineno", None))

    def check_name(self, node: ast.AST, name: str | None, allow_magic_methods: bool = False) -> None:
        special = name and name.startswith("__") and name.endswith("__") and name.strip("_") and name not in _HARMLESS
        if name == "_getattr_" or (special and not allow_magic_methods):
            self.error(node, f"The name '{name}' is not allowed.")

    def visit_Name(self, node: ast.Name) -> ast.AST:
        self.check_name(node, node.id)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        _refuse_attribute(node.attr, node.lineno)
        # A guard would see a private name, `self.__x`, as it is before the compiler adds the class's name.
        if not isinstance(node.ctx, ast.Load) or node.attr.startswith("_"):
            return self.node_contents_visit(node)
        return super().visit_Attribute(node)

    def check_import_names(self, node: ast.Import | ast.ImportFrom) -> ast.AST:
        for alias in node.names:
            _refuse_module(alias.name if isinstance(node, ast.Import) else node.module or ".", node.lineno)
            _refuse_attribute(alias.name, node.lineno)
            if isinstance(node, ast.ImportFrom) and node.module == "os":
                _refuse_os_function(alias.name, node.lineno)
            self.check_name(node, alias.asname)
        return node


# The stock policy refuses these, or rewrites them: it evaluates the right side of `a, b = c = f()` twice, and it calls
# `df.query(**options)` from another frame, where `@name` is not found.
# fmt: off
for _node in (
    "AnnAssign", "Assign", "AugAssign", "Call", "ClassDef", "For", "Match", "MatchAs", "MatchClass", "MatchMapping",
    "MatchOr", "MatchSequence", "MatchSingleton", "MatchStar", "Nonlocal", "Subscript", "With", "comprehension",
    "match_case",
):
    setattr(_Policy, f"visit_{_node}", RestrictingNodeTransformer.node_contents_visit)
# fmt: on
_Policy.visit_MatchValue = lambda self, node: node  # a pattern must stay a dotted name


def compile_restricted(tree: ast.Module, filename: str) -> CodeType:
    code: CodeType = compile_restricted_exec(tree, filename, policy=_Policy).code
    return code


def _guarded(owner: object, name: str) -> Any:
    """Get an attribute. Libraries hold the modules that they import, so `glob.sys` is refused as `import sys` is."""
    if owner is os:
        _refuse_os_function(name)
    value = getattr(owner, name)
    if isinstance(owner, ModuleType):
        _refuse_module((value if isinstance(value, ModuleType) else owner).__name__)
        if value is open:
            return _open
    return value


def _open(file: str | os.PathLike[str], mode: str = "r", *arguments: Any, **options: Any) -> Any:
    """`open`, for reading in the working folder, which holds the feed's files."""
    path = Path(file).resolve()
    if set(mode) & set("wax+") or not path.is_relative_to(Path.cwd()):
        raise Blocked(f"open({str(file)!r}, {mode!r}) is not allowed. {NO_FILES}")
    return Path(file).open(mode, *arguments, **options)


def _getattr(owner: object, name: str, *default: object) -> Any:
    _refuse_attribute(name)
    try:
        return _guarded(owner, name)
    except AttributeError:
        if not default:
            raise
        return default[0]


def _refusal(name: str) -> Callable[..., NoReturn]:
    def refuse(*arguments: object, **options: object) -> NoReturn:
        raise Blocked(f"{name}() is not allowed. {_REFUSED[name]}")

    return refuse


# `__import__` stays, though no program can name it: C code, such as `datetime.strptime`, imports through it.
BUILTINS = {
    **vars(builtins),
    **{name: _refusal(name) for name in _REFUSED if hasattr(builtins, name)},
    "getattr": _getattr,
    "open": _open,
    "_getattr_": _guarded,
}
