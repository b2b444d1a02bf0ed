"""Every check of a program, in one call."""

from collections.abc import Iterator

from gtfsbench.execute.program import Execution, Program
from gtfsbench.grounding.checks import coverage, question, service, values
from gtfsbench.grounding.checks.case import DATED, Case, kind_of_argument
from gtfsbench.grounding.checks.errors import explain_failure
from gtfsbench.grounding.findings import Finding
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.program.reading import as_date
from gtfsbench.grounding.resolved import Resolved

# The advice of these findings needs a view or a macro.
_NEED_VIEWS = {"station-as-stop", "needs-date", "ambiguous-argument", "misses-last-night"}
_MOST_UNKNOWN = 3


def check(
    index: FeedIndex,
    program: Program,
    execution: Execution | None = None,
    resolved: Resolved | None = None,
    *,
    views: bool = True,
) -> tuple[Finding, ...]:
    """Where a program differs from the feed and, given one, from its question.

    At most one finding has the level `absence`, and it comes first. `views` is false for a program that was given
    only the published tables.
    """
    return check_case(Case(index, program, execution, resolved), views=views)


def check_case(case: Case, *, views: bool = True) -> tuple[Finding, ...]:
    """The same as `check`, for a caller that wants the facts of the case as well."""
    missing, no_data = values.missing_values(case), list(values.missing_data(case))
    # Another program would not help here, and a model that is asked for one puts another name or date in its place.
    if case.resolved and (absence := _absent_from_the_question(case, case.resolved, missing)):
        return (absence,)
    absence = _absent_from_the_program(case, missing, no_data)
    found = [absence] if absence else [*no_data]
    found += explain_failure(case, views=views) if case.failed else ()
    found += [each.finding for each in missing[:_MOST_UNKNOWN]]
    found += values.wrong_forms(case)
    if not case.failed or absence:
        found += _doubts(case, answered=not absence)
    # Where the program is in doubt, its emptiness may be its own fault.
    if case.is_empty and not absence and (reason := service.explain_emptiness(case)):
        is_in_doubt = any(each.repairable for each in found)
        found = [*found, reason] if reason.level != "absence" else found if is_in_doubt else [reason]
    return tuple(dict.fromkeys(each for each in found if views or each.kind not in _NEED_VIEWS))


def _doubts(case: Case, *, answered: bool) -> Iterator[Finding]:
    yield from values.misread_tables(case)
    if case.resolved:
        yield from question.check_question(case, case.resolved)
    if answered:
        yield from coverage.check_coverage(case)
        yield from service.check_oddities(case)


def _absent_from_the_question(case: Case, resolved: Resolved, missing: list[values.MissingValue]) -> Finding | None:
    sought = {each.finding.subject.casefold() for each in missing if each.empties}
    if case.execution is None or (case.failed and not sought and not _refused_day(case)):
        return None
    has_none = case.is_empty or case.failed
    first, last = case.index.calendar.first, case.index.calendar.last
    for each in resolved.dates if case.days or case.relations & DATED else ():
        is_outside = first is None or last is None or each.last < first or last < each.first
        if is_outside and (has_none or (case.days and not question.uses_dates(case, each))):
            return coverage.outside_dates(case, each.first if each.first == each.last else each.words)
    for finding in question.unknown_names(resolved):
        name = next(name for name in resolved.names if name.words == finding.subject)
        has_others = any(other.meanings for other in resolved.named(name.kind))
        if (has_none and not has_others) or (
            not _is_sought(case, name.words, missing) and (has_none or name.kind != "stop")
        ):
            return _not_in_feed([finding])
    return None


def _is_sought(case: Case, words: str, missing: list[values.MissingValue]) -> bool:
    """Whether the program looks for the words somewhere that has them, such as a table of the user's."""
    texts = {str(value).strip("%").casefold() for each in case.reading.filters for value in each.values}
    return words.casefold() in texts - {each.finding.subject.casefold() for each in missing} or not case.reading.parsed


def _absent_from_the_program(case: Case, missing: list[values.MissingValue], no_data: list[Finding]) -> Finding | None:
    if case.failed:
        if day := _refused_day(case):
            return coverage.outside_dates(case, day)
        refused = {match.value for match in case.matches if match.filter.macro and not match.ids}
        reasons = [each.finding for each in missing if each.finding.subject in refused]
        is_for_lack = no_data and case.execution and values.is_for_lack_of_data(case.execution)
        return _not_in_feed(reasons + (no_data if is_for_lack else []))
    if not case.is_empty:
        return None
    asked = case.days if case.relations & {*DATED, "calendar", "calendar_dates"} else []
    if (outside := [day for day in asked if not case.index.calendar.covers(day)]) and not _spans_the_feed(case):
        return coverage.outside_dates(case, outside[0])
    return _not_in_feed(no_data or [each.finding for each in missing if each.empties])


def _spans_the_feed(case: Case) -> bool:
    first, last = case.index.calendar.first, case.index.calendar.last
    return bool(case.bounds and first and last and min(case.bounds) <= last and first <= max(case.bounds))


def _refused_day(case: Case) -> object:
    """A macro's day that is outside the feed, for which the macro raises an error."""
    days = (as_date(each.values[0]) for each in case.reading.filters if kind_of_argument(each) == "day")
    return next((day for day in days if day and not case.index.calendar.covers(day)), None)


def _not_in_feed(reasons: list[Finding]) -> Finding | None:
    if not reasons:
        return None
    message = " ".join(reason.message for reason in reasons[:_MOST_UNKNOWN])
    return Finding(kind="not-in-feed", message=message[0].lower() + message[1:], subject=reasons[0].subject)
