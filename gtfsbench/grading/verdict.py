"""The expected answer of a question, and the grade of an answer."""

from typing import Literal

from pydantic import Field, JsonValue

from gtfsbench.record import Record

AnswerType = Literal["text", "number", "time", "date", "boolean", "option", "point", "series"]
Outcome = Literal[
    "correct",
    "wrong",
    "unreadable",
    "empty",
    "truncated",
    "refused",
    "too-long",
    "program-error",
    "timeout",
    "api-error",
    "unscored",  # an answer was read, but the set has no labels
]


class Expected(Record):
    """The right answer: one value, a set of values or a set of rows. Null or `[]` means that nothing matches."""

    answer: JsonValue
    type: AnswerType | None = None  # of each scalar; by default, told from its JSON form
    tolerance: float | None = Field(default=None, ge=0, allow_inf_nan=False)  # absolute; in seconds for times
    ordered: bool = False
    alternatives: tuple[JsonValue, ...] = ()  # other whole answers that are right too

    @property
    def wording(self) -> str:
        """The text of the question, where this is one. It tells the unit, and a count from a looked-up value."""
        return str(getattr(self, "question", ""))


class Verdict(Record):
    """The grade of one answer."""

    outcome: Outcome
    answer: JsonValue = None  # as read from the reply or the result
    reason: str | None = None  # why it is not correct, where the outcome alone does not say
    figures: dict[str, float] = {}  # for tasks scored by distance or error: `metres`, `mae`, `rmse`
