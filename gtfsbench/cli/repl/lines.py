"""Read the REPL's input from a pipe."""

import codecs
import sys
from contextlib import suppress

from gtfsbench.cli.terminal.answer import say
from gtfsbench.execute.program import Language

_LONGEST_LINE = 1_000_000
_MARKS = ((codecs.BOM_UTF16_LE, "utf-16"), (codecs.BOM_UTF16_BE, "utf-16"))


class Pipe:
    """Reads piped input, and echoes each line so that the output reads as a transcript."""

    interactive = False

    def __init__(self) -> None:
        start = sys.stdin.buffer.peek(2)  # type: ignore[union-attr]
        encoding = next((name for mark, name in _MARKS if start.startswith(mark)), "utf-8-sig")
        sys.stdin.reconfigure(encoding=encoding, errors="surrogateescape", newline=None)  # type: ignore[union-attr]

    def line(self, prompt: str) -> str:
        """Read a line that is not blank or a comment, or raise EOFError at the end."""
        while not (text := self._next()).strip() or text.lstrip().startswith("#"):
            pass
        say(prompt + text, "bold")
        return text

    def program(self, language: Language, text: str = "") -> str:
        """Read the lines up to the next blank one."""
        lines = []
        with suppress(EOFError):
            while line := self._next():
                say(f"... {line}", "bold")
                lines.append(line)
        return "\n".join(lines)

    def reply(self, prompt: str) -> None:
        """Return None, as there is nobody to ask."""

    def _next(self) -> str:
        try:
            line = sys.stdin.readline(_LONGEST_LINE)
        except UnicodeError:
            line = "\0"
        if "\0" in line or len(line) == _LONGEST_LINE:
            raise SystemExit("Error: The input is not lines of text. Save it as UTF-8.")
        if not line:
            raise EOFError
        return line.rstrip()
