"""Read the REPL's input from a pipe, and ask the user to choose among namesakes."""

import codecs
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from gtfsbench.cli.terminal.answer import say
from gtfsbench.errors import InputError
from gtfsbench.execute.program import Language
from gtfsbench.grounding.names import MOST_LISTED, Ambiguous, Match

_LONGEST_LINE = 1_000_000
_MARKS = ((codecs.BOM_UTF16_LE, "utf-16"), (codecs.BOM_UTF16_BE, "utf-16"))


class Lines(Protocol):
    """A source of the user's input."""

    interactive: bool

    def line(self, prompt: str) -> str:
        """Read a line, or raise EOFError at the end."""

    def program(self, language: Language, text: str = "") -> str:
        """Read several lines, starting from `text`."""

    def reply(self, prompt: str) -> str | None:
        """Ask the user something. Return None where there is nobody to ask."""


class Pipe:
    """Reads piped input, and echoes each line so that the output reads as a transcript."""

    interactive = False

    def __init__(self) -> None:
        start = sys.stdin.buffer.peek(2)  # type: ignore[union-attr]
        encoding = next((name for mark, name in _MARKS if start.startswith(mark)), "utf-8-sig")
        sys.stdin.reconfigure(encoding=encoding, errors="surrogateescape", newline=None)  # type: ignore[union-attr]

    def line(self, prompt: str) -> str:
        while not (text := self._next()).strip() or text.lstrip().startswith("#"):
            pass
        say(prompt + text, "bold")
        return text

    def program(self, language: Language, text: str = "") -> str:
        lines = []
        with suppress(EOFError):
            while line := self._next():
                say(f"... {line}", "bold")
                lines.append(line)
        return "\n".join(lines)

    def reply(self, prompt: str) -> None:
        return None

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


def ask_back(lines: Lines, candidates: Sequence[Match]) -> Sequence[Match]:
    """Let the user choose among namesakes. In a pipe there is nobody to ask, so it is an error."""
    if not lines.interactive:
        raise Ambiguous(candidates)
    listed = candidates[:MOST_LISTED]
    say(f"'{candidates[0].words}' fits {len(candidates)} things in this feed:")
    for number, candidate in enumerate(listed, 1):
        say(f"{number:>4}  {candidate}")
    if len(candidates) > len(listed):
        say(f"      and {len(candidates) - len(listed)} more: give more of the name to see them")
    while reply := (lines.reply("Which? (numbers, a for all, Enter for none) ") or "").replace(",", " ").split():
        if reply in (["a"], ["all"]):
            return candidates
        numbered = {str(number): candidate for number, candidate in enumerate(listed, 1)}
        if set(reply) <= set(numbered):
            return [numbered[number] for number in dict.fromkeys(reply)]
    raise InputError("None was chosen.")
