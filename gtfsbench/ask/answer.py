"""An answer, and the grounds for trusting it."""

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
    """Worked out from the question, the program and the feed. The model has no say in them."""

    names: tuple[Match, ...] = ()
    dates: tuple[Day, ...] = ()
    notes: tuple[str, ...] = ()  # estimated times and frequencies
    warnings: tuple[str, ...] = ()  # reasons to doubt that the program answers the question
    findings: tuple[Finding, ...] = ()  # all that the checks found, each with a `kind` for code to read


class Answer(Record):
    """Only the status `ok` has rows. With any other, `message` says why there are none."""

    status: Status | Absence | Literal["no-program", "declined"]
    message: str | None = None
    question: str | None = None  # the user's words; of a short follow-up, the whole question
    follows_up: bool = False  # whether it leans on earlier questions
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
        """The rows, with ids as text and whole numbers whole even beside blanks."""
        import pandas as pd

        columns = {}
        for place in range(len(self.columns)):
            values = [row[place] for row in self.rows]
            kinds = {type(value) for value in values if value is not None}
            fits = all(abs(value) < 2**63 for value in values if isinstance(value, int))
            kind = next((name for types, name in _DTYPES if fits and kinds and kinds <= types), "object")
            columns[place] = pd.Series(values, dtype=kind)
        return pd.DataFrame(columns).set_axis(self.columns, axis="columns")


_DTYPES: tuple[tuple[set[type], str], ...] = (
    ({int}, "Int64"),
    ({int, float}, "float64"),
    ({bool}, "boolean"),
    ({str}, "str"),
)
