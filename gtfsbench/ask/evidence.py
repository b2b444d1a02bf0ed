"""From a program and its result to an answer, with the grounds for trusting it."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from gtfsbench.ask.answer import Answer, Day, Grounds
from gtfsbench.execute.program import Execution, Program
from gtfsbench.grounding.calendar import WEEKDAYS
from gtfsbench.grounding.checks.case import Case
from gtfsbench.grounding.checks.check import check_case
from gtfsbench.grounding.findings import Finding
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
) -> Answer:
    """Check a result, and withhold it where a zero would mislead. `more` are a recipe's own warnings."""
    case = Case(index, program, execution, resolved)
    findings = tuple(dict.fromkeys((*check_case(case), *more)))
    status: Any
    status, message = _status(case, execution, findings)
    answered = status == "ok"
    doubts = [
        each for each in findings if each.level == "warning" and each.message.lower() not in (message or "").lower()
    ]
    grounds = understood(index, resolved, case.days).model_copy(
        update={
            "notes": tuple(each.message for each in findings if each.level == "note" and answered),
            "warnings": tuple(each.message for each in doubts),
            "findings": findings,
        }
    )
    answer = Answer(
        status=status,
        message=message,
        question=resolved.text if resolved else None,
        follows_up=resolved is not None and _leans_on_earlier(case, resolved),
        program=program,
        columns=execution.columns,
        printed=execution.printed,
        grounds=grounds,
    )
    # Validating many rows would be slow, and they were validated as an `Execution`.
    return answer.model_copy(update={"rows": execution.rows, "truncated": execution.truncated} if answered else {})


def understood(index: FeedIndex, resolved: Resolved | None, program_days: Sequence[date] = ()) -> Grounds:
    """The names and dates of a question, and any other dates that its program uses."""
    origins: dict[date, str] = {}
    for each in resolved.dates if resolved else ():
        if each.kind != "period":
            words = "" if each.words in ("", str(each.first)) else f'"{each.words}"'
            origins.setdefault(each.first, ", ".join(filter(None, (words, each.remark))))
    earlier = {each.first for turn in (resolved.earlier if resolved else ()) for each in turn.dates}
    for day in program_days:
        origins.setdefault(day, "as before" if day in earlier else "from the program" if resolved else "")
    return Grounds(
        names=tuple(match for name in (resolved.names if resolved else ()) for match in matches_of(index, name)),
        dates=tuple(describe_day(index, day, origin) for day, origin in list(origins.items())[:_MOST_DATES]),
    )


def describe_day(index: FeedIndex, day: date, origin: str = "") -> Day:
    """How much runs on a date, and which exceptions apply to it."""

    def services(kind: int) -> tuple[str, ...]:
        query = "SELECT DISTINCT service_id FROM calendar_dates WHERE date = ? AND exception_type = ? ORDER BY 1"
        return tuple(str(service) for (service,) in index.rows(query, day, kind))

    covered = index.calendar.covers(day)
    return Day(
        date=day,
        weekday=WEEKDAYS[day.weekday()],
        origin=origin,
        in_feed=covered,
        runs=index.rows("SELECT count(*) FROM runs WHERE date = ?", day)[0][0] if covered else None,
        added=services(1),
        removed=services(2),
    )


def _status(case: Case, execution: Execution, findings: Sequence[Finding]) -> tuple[str, str | None]:
    for each in findings:
        if each.level == "absence":
            return each.kind, each.message
        if each.kind == "station-as-stop" and case.is_empty:
            return "error", each.message
    hints = [each.message for each in findings if each.level == "hint" and each.kind != "ambiguous-argument"]
    return execution.status, execution.error and "\n".join((execution.error, *hints))


def _leans_on_earlier(case: Case, resolved: Resolved) -> bool:
    """Whether the program has a name or a date from the conversation that its own question lacks."""
    if not resolved.earlier:
        return False
    own_days = {day for each in resolved.dates for day in (each.first, each.last)}
    named = case.index.gazetteer.stops_of(key for name in resolved.names for each in name.meanings for key in each.ids)
    has_other_names = any(match.ids and match.filter.selects and not match.ids & named for match in case.matches)
    return resolved.follows_up or has_other_names or bool(set(case.reading.dates) - own_days)
