"""Turn a program and its result into an answer, with notes and warnings."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from gtfsbench.ask.answer import Answer, Day, Grounds
from gtfsbench.ask.blanks import explain_blanks
from gtfsbench.execute.program import Execution, Program
from gtfsbench.feed.notices import notices_for
from gtfsbench.formats.clock import clock_text
from gtfsbench.grounding.calendar import WEEKDAYS
from gtfsbench.grounding.checks.case import CheckedProgram
from gtfsbench.grounding.checks.check import check_program
from gtfsbench.grounding.findings import REASONS_FOR_NO_ROWS, Finding
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.names import matches_of
from gtfsbench.grounding.resolved import Resolved

_MOST_DATES = 7


def checked_answer(
    index: FeedIndex,
    program: Program,
    execution: Execution,
    resolved: Resolved | None = None,
    more: Sequence[Finding] = (),
    *,
    infer: bool = True,
) -> Answer:
    """Check a result, and withhold it where a zero would mislead. `more` are a recipe's own warnings."""
    case = CheckedProgram(index, program, execution, resolved)
    found = (each for each in check_program(case) if infer or not each.kind.startswith("unused-"))
    findings = tuple(dict.fromkeys((*found, *more)))
    status, message = _status(case, execution, findings)
    answered, said = status == "ok", (message or "").lower()
    # The checks report estimated times and duplicates themselves, and only for the trips concerned.
    notices = notices_for(index.feed, program.text, execution.columns)
    notes = [text for text in notices if "is_estimated" not in text and "is_repeat" not in text]
    notes += [
        each.message for each in findings if each.level == "note" and (case.rows or each.kind in REASONS_FOR_NO_ROWS)
    ]
    if answered and not any(each.kind in REASONS_FOR_NO_ROWS for each in findings):
        notes += explain_blanks(case)
    warnings = tuple(each.message for each in findings if each.level == "warning" and each.message.lower() not in said)
    checks = {"notes": tuple(notes) if answered else (), "warnings": warnings, "findings": findings}
    answer = Answer(
        status=status,
        message=message,
        question=resolved.text if resolved else None,
        program=program,
        columns=execution.columns,
        printed=execution.printed,
        grounds=understood(index, resolved, case.days).model_copy(update=checks),
    )
    # Validating many rows would be slow, and they were validated as an `Execution`.
    return answer.model_copy(update={"rows": execution.rows, "truncated": execution.truncated} if answered else {})


def understood(index: FeedIndex, resolved: Resolved | None, program_days: Sequence[date] = ()) -> Grounds:
    """Describe the names and dates of a question, and any other dates that its program uses."""
    origins: dict[date, str] = {}
    guessed = [each for each in resolved.times if each.either_half or each.vague] if resolved else []
    times = (f'"{each.words}" is taken as {" to ".join(clock_text(end)[:5] for end in each.ends)}' for each in guessed)
    for each in resolved.dates if resolved else ():
        if each.kind != "period":
            words = "" if each.words in ("", str(each.first)) else f'"{each.words}"'
            origins.setdefault(each.first, ", ".join(filter(None, (words, each.remark))))
    for day in program_days:
        origins.setdefault(day, "from the program" if resolved else "")
    return Grounds(
        names=tuple(match for name in (resolved.names if resolved else ()) for match in matches_of(index, name)),
        dates=tuple(describe_day(index, day, origin) for day, origin in list(origins.items())[:_MOST_DATES]),
        times=tuple(times),
    )


def describe_day(index: FeedIndex, day: date, origin: str = "") -> Day:
    """Describe how much runs on a date, and which exceptions apply to it."""

    def services(kind: int) -> tuple[str, ...]:
        query = "SELECT DISTINCT service_id FROM calendar_dates WHERE date = ? AND exception_type = ? ORDER BY 1"
        return tuple(str(service) for (service,) in index.rows(query, day, kind))

    covered = index.calendar.covers(day)
    return Day(
        date=day,
        weekday=WEEKDAYS[day.weekday()],
        origin=origin,
        in_feed=covered,
        runs=index.rows("SELECT count(*) FROM runs WHERE date = ? AND is_counted", day)[0][0] if covered else None,
        added=services(1),
        removed=services(2),
    )


def _status(case: CheckedProgram, execution: Execution, findings: Sequence[Finding]) -> tuple[Any, str | None]:
    for each in findings:
        if each.level == "absence":
            return each.kind, each.message
        if each.kind == "station-as-stop" and case.is_empty:
            return "error", each.message
    hints = [each.message for each in findings if each.level == "hint"]
    return execution.status, execution.error and "\n".join((execution.error, *hints))
