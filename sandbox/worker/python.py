"""Runs Python programs, each in a fork of a process that already holds the libraries and the tables."""

import ast
import builtins
import contextlib
import errno
import importlib
import os
import random
import re
import signal
import sys
import traceback
import warnings
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from worker.cells import table_reply
from worker.frames import Feed, Tables
from worker.printing import Output
from worker.protocol import Blocked, Request, Settings, failure, out_of_memory
from worker.restrict import BUILTINS, NO_FILES, compile_restricted
from worker.tabulate import tabulate

_OPEN_FEEDS = 4
_LAST = "_last_value_"
_UNSET = object()
_WARM_UP = """
frame = pd.DataFrame({"key": pd.array(["a", "b"], "string"), "number": pd.array([1, 2], "Int64")}).copy(deep=False)
chosen = frame[frame["key"].str.contains("a") | frame.key.isin(["b"]) | (frame["key"] == "c")]
times, dates = pd.to_timedelta(["25:00:00"]), pd.to_datetime(["20240115"], format="%Y%m%d")
count = chosen["key"].nunique()
result = chosen.merge(frame, on="key").groupby("key")["number_x"].sum().sort_values().reset_index()
"""


class PythonRunner:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.tables = lru_cache(_OPEN_FEEDS)(partial(Tables, settings))
        self.names: dict[str, Any] = {"__name__": "__main__", "pd": pd, "np": np, "exit": sys.exit, "quit": sys.exit}
        self.output = Output()
        allowed = BUILTINS if settings.restricted else vars(builtins)
        self.names["__builtins__"] = allowed | {"print": self.output.print}
        self.bound: object = _UNSET  # the feed that `feed` and `sql` refer to
        self.count = 0
        _warm_up()
        warnings.simplefilter("ignore", DeprecationWarning)  # other warnings are worth a model's attention

    def prepare(self, request: Request) -> bool:
        opened = self.tables.cache_info().misses
        try:
            return self.tables(request.feed).load_for(request.program) or self.tables.cache_info().misses > opened
        except (duckdb.Error, MemoryError):
            return True  # the fork will get the same error, and report it

    def run(self, request: Request) -> bytes:
        self.count += 1
        filename = f"<program {self.count}>" if request.session else "<program>"
        self.output.capture()
        try:
            try:
                signal.signal(signal.SIGINT, signal.default_int_handler)
                result = self._execute(request, filename)
                columns, rows = ([], []) if result is _UNSET else tabulate(result, request.max_rows + 1)
                return table_reply(columns, rows, request, self.output.text(), truncated=self.output.result_is_cut)
            finally:
                signal.signal(signal.SIGINT, signal.SIG_IGN)
        except BaseException as error:
            status, message = self._describe(error)
            line = _line(error, filename)
            return failure(status, f"Line {line}: {message}" if line else message, line, self.output.text())

    def _execute(self, request: Request, filename: str) -> Any:
        """Run the program and return its result: `result`, or else its last expression, or else what it printed."""
        if self.bound is _UNSET:
            random.seed(0)
            np.random.seed(0)
        if self.bound != request.feed:
            tables = self.tables(request.feed)
            self.names.update(feed=Feed(tables) if request.feed else None, sql=tables.sql)
            os.chdir(Path(self.settings.feeds, request.feed, "files") if request.feed else self.settings.feeds)
            self.bound = request.feed
        self.names.update(request.variables)

        tree = ast.parse(request.program, filename)
        assigns = any(map(_assigns_result, tree.body))
        last = tree.body[-1] if tree.body else None
        if isinstance(last, ast.Expr):
            tree.body[-1] = ast.copy_location(ast.Assign([ast.Name(_LAST, ast.Store())], last.value), last)
            ast.fix_missing_locations(tree)
        code = compile_restricted(tree, filename) if self.settings.restricted else compile(tree, filename, "exec")
        before = self.names.get("result", _UNSET)
        try:
            exec(code, self.names)
        except SystemExit as stop:
            if stop.code:
                raise

        result, value = self.names.get("result", _UNSET), self.names.pop(_LAST, None)
        if request.session:
            return value if value is not None else result if assigns or result is not before else _UNSET
        if result is _UNSET:
            result = self.output.take_result() if value is None else value
            # A name that is None is a result, but a call such as `items.sort()` was made for its effect.
            if result is None and (not isinstance(last, ast.Expr) or isinstance(last.value, ast.Call)):
                raise NameError("the program never set `result`. End it with: result = ...")
        if callable(result) or type(result).__name__.endswith("GroupBy"):
            raise TypeError(f"`result` is a {type(result).__name__}, not a value. Is a call missing at its end?")
        return result

    def _describe(self, error: BaseException) -> tuple[str, str]:
        if isinstance(error, Blocked):
            return "blocked", str(error)
        text = type(error).__name__
        with contextlib.suppress(Exception):  # the program's own exception may fail to print
            if isinstance(error, MemoryError | duckdb.OutOfMemoryException) or "bad_alloc" in str(error):
                return "memory", out_of_memory(self.settings.megabytes)
            text = f"{text}: {error.msg if isinstance(error, SyntaxError) else error}".removesuffix(": ")
        if _is_refusal(error):
            return "blocked", f"{text}. {NO_FILES}"
        if isinstance(error, FileNotFoundError) or re.match("ValueError: Path .*does not exist", text):  # by gtfs-kit
            files = ", ".join(sorted(file.name for file in Path().iterdir())) if self.bound else "none"
            return "error", f"{text}. The feed's files, in the working folder, are: {files}. `feed` is loaded already."
        return "error", text + _missing_column(error) + self._missing_table(error)

    def _missing_table(self, error: BaseException) -> str:
        feed = self.names.get("feed")
        if isinstance(error, AttributeError | TypeError) and "NoneType" in str(error) and isinstance(feed, Feed):
            return f". A table that the feed lacks is None; it has {', '.join(sorted(feed._tables.files))}."
        return ""


def _assigns_result(statement: ast.stmt) -> bool:
    targets = getattr(statement, "targets", None) or [getattr(statement, "target", None)]
    return any(isinstance(target, ast.Name) and target.id == "result" for target in targets)


def _is_refusal(error: BaseException) -> bool:
    cause = getattr(error, "reason", error)  # urllib wraps the error of its socket
    refused = isinstance(cause, OSError) and cause.errno in (errno.EPERM, errno.EACCES, errno.EROFS)
    return refused or isinstance(error, duckdb.PermissionException)


def _line(error: BaseException, filename: str) -> int | None:
    if isinstance(error, Blocked) and error.line:
        return error.line
    if isinstance(error, SyntaxError) and error.filename == filename:
        return error.lineno
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == filename]
    return lines[-1] if lines else None


def _missing_column(error: BaseException) -> str:
    """List the frame's columns, since pandas names only the one that it did not find."""
    if isinstance(error, KeyError | AttributeError):
        for frame, _ in traceback.walk_tb(error.__traceback__):
            owner = frame.f_locals.get("self")
            if isinstance(owner, pd.DataFrame) and frame.f_code.co_name in ("__getitem__", "__getattr__", "groupby"):
                return f". The frame's columns are {', '.join(map(str, owner.columns[:60]))}."
    return ""


def _warm_up() -> None:
    """Run a typical program once, so that no fork pays for what pandas imports on first use."""
    importlib.import_module("pyarrow.acero")
    request = Request(0, _WARM_UP, None, {}, session=False, timeout=0, max_rows=10, max_bytes=10_000)
    for _ in range(3):
        names: dict[str, Any] = {"__builtins__": BUILTINS, "pd": pd}
        exec(compile_restricted(ast.parse(request.program), "<warm-up>"), names)
        table_reply(*tabulate(names["result"], request.max_rows), request)
