"""State a report's result in a few sentences."""

from collections.abc import Iterator, Sequence

from gtfsbench.report.matrix import Cell
from gtfsbench.report.report import Report
from gtfsbench.report.tables.table import money, number, p_text, percent, span

_LEVEL = 0.05


def headline(report: Report) -> str:
    """Give each set's best and worst score, the largest significant difference, and the cheapest right answers."""
    sentences = []
    for name, cells in report.sets.items():
        sentences += [_scores(report, name, cells), *_left_out(report, name)]
    return " ".join(filter(None, [*sentences, _lack_of_data(report), _significance(report), _cheapest(report)]))


def _scores(report: Report, name: str, cells: Sequence[Cell]) -> str:
    models = {cell.levels["model"] for cell in cells}
    where = name + (f" with {models.pop()}" if len(models) == 1 else "")
    if not any(cell.scored for cell in cells):
        return f"No question of {where} has a score."
    if not all(cell.has_overall for cell in cells):
        return f"The scores of {where} are by task, since the benchmark has none across its tasks."
    shown = [cell for cell in cells if cell.complete and cell.scored] if len(cells) > 1 else cells
    if not shown:
        return f"No run of {where} is finished."
    if len(shown) == 1:
        cell = shown[0]
        right = f"{cell.correct:,} of {cell.scored:,} right on {name}{'' if cell.complete else ' so far'}"
        score = f"{percent(cell.accuracy)} (95% interval {span(cell.interval)})"
        return f"{report.short_label(cell.levels)} got {right}: {score}."

    if name in report.unlike_sets:
        return f"On {where}, the runs had different questions, so their scores cannot be compared."

    def named(accuracy: float) -> str:
        first, *tied = (cell for cell in shown if cell.accuracy == accuracy)
        return f"{percent(accuracy)} ({report.short_label(first.levels)}{f', and {len(tied)} more' if tied else ''})"

    scores = [cell.accuracy or 0.0 for cell in shown]
    if min(scores) == max(scores):
        return f"On {where}, the {len(shown)} finished scores are all {percent(scores[0])}."
    return f"On {where}, accuracy ranges from {named(min(scores))} to {named(max(scores))}."


def _left_out(report: Report, name: str) -> Iterator[str]:
    """Say how many of a set's questions were never asked, and why."""
    entries = report.entries_of(name)
    when = " before the sample was drawn" if any(entry.info.settings.limit for entry in entries) else ""
    for lack in dict.fromkeys(lack for entry in entries for lack in entry.summary.left_out):
        counts = {entry.summary.left_out.get(lack, 0) for entry in entries}
        count = f"{max(counts):,}" if len(counts) == 1 else f"up to {max(counts):,}"
        yield f"Of the set's questions, {count} had to be left out{when}, for lack of {lack}."


def _lack_of_data(report: Report) -> str:
    """Name the score with the largest share of questions whose data the model never got."""
    lacking = [(cell.scored - cell.with_data.scored, cell, cell.with_data) for cell in report.cells if cell.with_data]
    if not lacking:
        return ""
    count, cell, rest = max(lacking, key=lambda each: each[0] / each[1].scored)
    too_long = cell.outcomes.get("too-long", 0)
    causes = {"the prompt was too long": too_long, "a file was left out": count > too_long}
    cause = " or ".join(text for text, holds in causes.items() if holds)
    whose = f"The score of {cell.label}" if len(report.cells) > 1 else "That"
    said = f"{whose} includes {count:,} questions whose data the model never got, as {cause}"
    said += f"; on the other {rest.scored:,} it is {percent(rest.accuracy)}." if rest.scored else "."
    return said + (f" The table marks all {len(lacking)} such scores." if len(lacking) > 1 else "")


def _significance(report: Report) -> str:
    tests = report.tests
    significant = [test for test in tests if (test[2].p_value or 0) < _LEVEL]
    if not significant:
        if len(tests) == 1:
            return f"The paired difference is not significant ({_p_phrase(tests[0][2].p_value)})."
        return f"None of the {len(tests)} paired differences is significant." if tests else ""
    each, task, difference = max(significant, key=lambda test: abs(test[2].difference))
    loser, winner = (each.first_level, each.second_level)[:: 1 if difference.difference > 0 else -1]
    basis = f"on the {difference.count:,} questions that both could answer" if each.is_partial else ""
    given = ", ".join(filter(None, [each.given, task, basis, _p_phrase(difference.p_value)]))
    found = f"{winner} beats {loser} by {100 * abs(difference.difference):.1f} points ({given})"
    if len(tests) == 1:
        return f"The difference is significant: {found}."
    if len(significant) == 1:
        return f"Of {len(tests)} paired differences, one is significant: {found}."
    return f"Of {len(tests)} paired differences, {len(significant)} are significant. In the largest, {found}."


def _p_phrase(p_value: float | None) -> str:
    return f"p = {p_text(p_value)}".replace("= <", "< ")


def _cheapest(report: Report) -> str:
    cells = [cell for cell in report.cells if cell.complete and cell.accuracy and cell.per_right_answer.tokens]
    if len(cells) < 2 or len(report.sets) > 1 or report.unlike_sets:
        return ""
    units = {cell.per_right_answer.unit for cell in cells}
    by_money = len(units) == 1 and None not in units
    cell = min(cells, key=lambda each: (by_money and each.per_right_answer.money, each.per_right_answer.tokens))
    price = money(cell.per_right_answer) if by_money else f"{number(cell.per_right_answer.tokens)} tokens"
    return f"The cheapest right answers cost {price} each ({cell.label}, which scores {percent(cell.accuracy)})."
