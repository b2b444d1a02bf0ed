"""An answer, with the evidence that helps a user to judge it."""

import datetime
from typing import TYPE_CHECKING, Literal

from pydantic import JsonValue

from gtfsbench.execute.program import FAILURES, Program, Status
from gtfsbench.grading.compare import answer_from_rows
from gtfsbench.grounding.findings import Finding
from gtfsbench.grounding.names import Match as Match
from gtfsbench.record import Record

if TYPE_CHECKING:
    import pandas as pd

Absence = Literal["no-service", "outside-dates", "not-in-feed"]
ABSENCES = {"no-service": "No service", "outside-dates": "Outside the feed's dates", "not-in-feed": "Not in this feed"}
_DTYPES = {int: "Int64", float: "float64", bool: "boolean", str: "str"}
_VERDICTS = ABSENCES | FAILURES | {"declined": "Cannot answer"}


class Day(Record):
    """A date that an answer is about, and what the feed says of it."""

    date: datetime.date
    weekday: str
    origin: str = ""  # why this date, where the question does not spell it out
    in_feed: bool
    runs: int | None  # on the whole network; null outside the feed's dates
    added: tuple[str, ...] = ()  # services, by calendar_dates.txt
    removed: tuple[str, ...] = ()

    def __str__(self) -> str:
        facts = [f"{self.runs:,} runs in all" if self.runs else "no service" if self.in_feed else "outside the feed"]
        for verb, services in (("adds", self.added), ("removes", self.removed)):
            if services:
                more = f" and {len(services) - 3} more" if len(services) > 3 else ""
                facts.append(f"an exception {verb} service {', '.join(services[:3])}{more}")
        return f"{self.weekday} {self.date}{f' ({self.origin})' if self.origin else ''}: {'; '.join(facts)}"


class Grounds(Record):
    """How the question was read, and what the checks found."""

    names: tuple[Match, ...] = ()
    dates: tuple[Day, ...] = ()
    times: tuple[str, ...] = ()  # how words such as "at 7" and "in the morning" were read
    notes: tuple[str, ...] = ()  # what bears on the result, such as estimated times
    warnings: tuple[str, ...] = ()  # reasons to doubt that the program answers the question
    findings: tuple[Finding, ...] = ()  # all that the checks found, each with a `kind` for code to read


class Answer(Record):
    """The result of a question or a program. Unless the status is `ok`, it has no rows and `message` says why."""

    status: Status | Absence | Literal["no-program", "declined"]
    message: str | None = None
    question: str | None = None  # as the user wrote it, except that a short follow-up is expanded
    follows_up: bool = False  # whether it refers to earlier questions
    program: Program | None = None
    columns: list[str] = []
    rows: list[list[JsonValue]] = []
    truncated: bool = False
    printed: str = ""
    grounds: Grounds = Grounds()
    model: str | None = None
    attempts: int = 0
    cached: bool = False
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = None  # null without prices
    seconds: float = 0.0

    @property
    def value(self) -> JsonValue:
        """The rows as None, one value, a list of values or a list of rows."""
        return answer_from_rows(self.rows)

    @property
    def verdict(self) -> str:
        """Why there are no rows, in words."""
        return f"{_VERDICTS.get(self.status, 'No answer')}: {self.message}"

    def frame(self) -> "pd.DataFrame":
        """Return the rows as a DataFrame. Ids stay text, and integers stay integers beside blanks."""
        import pandas as pd

        columns = {}
        for place in range(len(self.columns)):
            values = [row[place] for row in self.rows]
            kinds = {type(value) for value in values if value is not None}
            fits = all(abs(value) < 2**63 for value in values if isinstance(value, int))
            kind = float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 else object
            columns[place] = pd.Series(values, dtype=_DTYPES.get(kind, "object") if fits else "object")
        return pd.DataFrame(columns).set_axis(self.columns, axis="columns")
