"""Captures what a Python program prints, which is its result if it has no other."""

import io
import sys
from typing import Any

_LONGEST = 20_000  # characters
_CUT = "\n[further output was cut]\n"


class _Stream(io.StringIO):
    """Keeps the start of what is written to it."""

    def write(self, text: str) -> int:
        room = _LONGEST - self.tell()
        if room >= 0:
            super().write(text if len(text) <= room else text[:room] + _CUT)
        return len(text)


class Output:
    """The standard output and standard error of the program that is running."""

    def capture(self) -> None:
        """Start afresh, for the next program."""
        sys.stdout, sys.stderr = self._stdout, self._stderr = _Stream(), _Stream()
        self._last: tuple[object, ...] = ()
        self.result_is_cut = False

    def print(self, *values: object, **options: Any) -> None:
        """`print`, which also remembers its last arguments."""
        self._last = values
        print(*values, **options)

    def text(self) -> str:
        return self._stderr.getvalue() + self._stdout.getvalue()

    def take_result(self) -> object:
        """Remove what was printed and return it as a result, or return None if there is nothing.

        If one value was all that was printed, it keeps its type: a number is a number, and a DataFrame a table.
        Otherwise the result is the text, in a column named `printed`.
        """
        printed, self._stdout = self._stdout.getvalue(), _Stream()
        text = printed.removesuffix(_CUT)
        if len(self._last) == 1 and not isinstance(value := self._last[0], str | None):
            shown = str(value)
            if text.strip() == shown.strip() or (text != printed and shown.startswith(text)):
                return value
        self.result_is_cut = text != printed
        return [{"printed": text.strip()}] if text.strip() else None
