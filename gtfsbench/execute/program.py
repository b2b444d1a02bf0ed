"""What goes into the sandbox, and what comes out."""

from typing import Literal

from pydantic import JsonValue

from gtfsbench.record import Record

Language = Literal["sql", "python"]
Status = Literal["ok", "error", "timeout", "memory", "blocked"]
FAILURES = {"error": "Error", "timeout": "Timed out", "memory": "Out of memory", "blocked": "Blocked"}


class Program(Record):
    """A SQL query or a Python program."""

    language: Language
    text: str


class Execution(Record):
    """A program's result as a table (a scalar is one row of one column), or the reason that there is none."""

    status: Status
    columns: list[str] = []
    rows: list[list[JsonValue]] = []
    truncated: bool = False  # more rows exist than were sent
    error: str | None = None
    line: int | None = None  # of the program, where the error arose
    printed: str = ""
    seconds: float = 0.0

    @property
    def from_printed(self) -> bool:
        """Whether the result is only the text that the program printed. That text is then the one cell."""
        return self.columns == ["printed"]
