"""Run every check of a program."""

from gtfsbench.execute.program import Execution, Program
from gtfsbench.grounding.checks import coverage, oddities, question, service, values
from gtfsbench.grounding.checks.case import CheckedProgram
from gtfsbench.grounding.checks.errors import explain_failure
from gtfsbench.grounding.findings import Finding
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.resolved import Resolved

# The advice of these findings needs a view or a macro.
_NEED_VIEWS = {"station-as-stop", "needs-date", "misses-last-night"}
_MOST_UNKNOWN = 3


def check(
    index: FeedIndex,
    program: Program,
    execution: Execution | None = None,
    resolved: Resolved | None = None,
    *,
    views: bool = True,
) -> tuple[Finding, ...]:
    """Find where a program differs from the feed and from its question.

    At most one finding has the level `absence`, and it comes first. `views` is false for a program that was given
    only the published tables.
    """
    return check_program(CheckedProgram(index, program, execution, resolved), views=views)


def check_program(case: CheckedProgram, *, views: bool = True) -> tuple[Finding, ...]:
    """Do the same as `check`, for a caller that needs the facts about the program as well."""
    missing, no_data = values.missing_values(case), list(values.missing_data(case))
    # These get no repair, because a model that is asked for one puts another name or date in its place.
    if absence := coverage.question_outside_dates(case) or _not_in_feed(_unknown_names(case, missing)):
        return (absence,)
    reasons = [each for each, empties in missing.items() if empties]
    if case.failed:
        reasons = [each for each in reasons if each.subject in case.error] + no_data * values.lacks_data(case)
    else:
        reasons = (no_data or reasons * (not values.asks_if_listed(case))) if case.is_empty else []
    absence = coverage.program_outside_dates(case) or _not_in_feed(reasons)
    found = [absence] if absence else no_data
    found += explain_failure(case, views=views)
    found += [*list(missing)[:_MOST_UNKNOWN], *values.wrong_forms(case)]
    if not case.failed or absence:
        found += [*values.misread_tables(case), *question.check_question(case)]
    if not case.failed and not absence:
        found += [*coverage.check_coverage(case), *oddities.check_oddities(case)]
        # Where the program is in doubt, an empty result may be its own fault.
        if case.is_empty and not any(each.repairable for each in found) and (reason := service.explain_emptiness(case)):
            found = [reason] if reason.level == "absence" else [*found, reason]
    return tuple(dict.fromkeys(each for each in found if views or each.kind not in _NEED_VIEWS))


def _unknown_names(case: CheckedProgram, missing: dict[Finding, bool]) -> list[Finding]:
    """Report the question's names that the feed lacks, where that leaves it without an answer."""
    if not case.resolved or not case.execution or (case.failed and not missing) or values.asks_if_listed(case):
        return []
    has_none = case.is_empty or case.failed
    # The program may look for a name somewhere that has it, such as a table of the user's.
    found = {value.strip("%").casefold() for _, value in case.values} - {each.subject.casefold() for each in missing}
    return [
        finding
        for name, finding in question.unknown_names(case.resolved)
        if (has_none and not any(other.meanings for other in case.resolved.named(name.kind)))
        or (case.reading.parsed and name.words.casefold() not in found and (has_none or name.kind != "stop"))
    ]


def _not_in_feed(reasons: list[Finding]) -> Finding | None:
    if not (message := " ".join(reason.message for reason in reasons[:_MOST_UNKNOWN])):
        return None
    return Finding(kind="not-in-feed", message=message[0].lower() + message[1:], subject=reasons[0].subject)
