"""Notices and progress on stderr, and the cleaning of foreign text before a terminal sees it."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

# C0 and C1 controls but for tab and newline, the marks that reorder text, and lone surrogates.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """`text` with every control character spelt out, so that it cannot drive the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text).replace("\r\n", "\n"))


@cache
def console(*, stderr: bool = False) -> "Console":
    """Return a console that never reads markup in a string. Pass foreign text through `printable` first.

    Output to a pipe or a file is not wrapped, unless COLUMNS is set.
    """
    from rich.console import Console

    wraps = (sys.stderr if stderr else sys.stdout).isatty() or "COLUMNS" in os.environ
    return Console(stderr=stderr, width=None if wraps else 100_000, markup=False, highlight=False, emoji=False)


def notice(text: str) -> None:
    """Tell the user something that is not the result."""
    print(printable(text), file=sys.stderr, flush=True)


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """Show a slow step. Yields `advance(amount=1, status=None)`.

    A terminal gets a bar. A log gets one line at the start and another every half minute.
    """
    description = printable(description)
    if not sys.stderr.isatty():
        notice(f"{description}...")
        done, shown = 0.0, time.monotonic()

        def log(amount: float = 1, status: str | None = None) -> None:
            nonlocal done, shown
            done += amount
            if total and time.monotonic() - shown > 30:
                shown = time.monotonic()
                notice(f"{description}: {done / total:.0%} {status or ''}".rstrip())

        yield log
        return

    from rich import progress as bars

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(bar_width=20),
        bars.TaskProgressColumn(),
        bars.TextColumn("{task.fields[status]}", markup=False),
        bars.TimeRemainingColumn() if total else bars.TimeElapsedColumn(),
    )
    with bars.Progress(*columns, console=console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total, status="")

        def advance(amount: float = 1, status: str | None = None) -> None:
            bar.advance(task, amount)
            if status is not None:
                bar.update(task, status=printable(status))

        yield advance
