"""State a report's result in a few sentences."""

from collections.abc import Sequence

from gtfsbench.report.comparison import LEVEL, Comparison
from gtfsbench.report.matrix import Cell
from gtfsbench.report.report import Report
from gtfsbench.report.tables.table import money_unit, number, p_text, percent, span


def headline(report: Report) -> str:
    """Give each set's best and worst score, the largest significant difference, and the cheapest right answers."""
    sentences = [_scores(report, name, cells) for name, cells in report.sets.items()]
    sentences += [_significance(report.comparisons)] if report.comparisons else []
    sentences += [_cheapest(report)] if len(report.sets) == 1 else []
    return " ".join(filter(None, sentences))


def _scores(report: Report, name: str, cells: Sequence[Cell]) -> str:
    models = {cell.levels["model"] for cell in cells}
    where = name + (f" with {models.pop()}" if len(models) == 1 else "")
    if not any(cell.scored for cell in cells):
        return f"No question of {where} has a score."
    if not all(cell.has_overall for cell in cells):
        return f"The scores of {where} are by task, since the benchmark has none across its tasks."
    finished = [cell for cell in cells if cell.complete and cell.scored]
    if len(cells) == 1 or len(finished) == 1:
        cell = (finished or cells)[0]
        who = cell.levels["model"] if len(cells) == 1 else report.short_label(cell.levels)
        return (
            f"{who} got {cell.correct:,} of {cell.scored:,} right on {name}{'' if cell.complete else ' so far'}: "
            f"{percent(cell.accuracy)} (95% interval {span(cell.interval)})."
        )
    if not finished:
        return f"No run of {where} is finished."

    def named(accuracy: float | None) -> str:
        first, *tied = (cell for cell in finished if cell.accuracy == accuracy)
        others = f", and {len(tied)} more" if tied else ""
        return f"{percent(accuracy)} ({report.short_label(first.levels)}{others})"

    scores = [cell.accuracy or 0.0 for cell in finished]
    if min(scores) == max(scores):
        return f"On {where}, the {len(finished)} finished scores are all {percent(scores[0])}."
    return f"On {where}, accuracy ranges from {named(min(scores))} to {named(max(scores))}."


def _significance(comparisons: Sequence[Comparison]) -> str:
    tests = [(each, task, difference) for each in comparisons for task, difference in each.tested.items()]
    significant = [test for test in tests if test[2].p_value is not None and test[2].p_value < LEVEL]
    if not significant:
        if len(tests) > 1:
            return f"None of the {len(tests)} paired differences is significant."
        return f"The paired difference is not significant (p {_equals(tests[0][2].p_value)})."
    each, task, difference = max(significant, key=lambda test: abs(test[2].difference))
    loser, winner = (each.first_level, each.second_level)[:: 1 if difference.difference > 0 else -1]
    given = ", ".join(filter(None, [each.given, task, f"p {_equals(difference.p_value)}"]))
    found = f"{winner} beats {loser} by {100 * abs(difference.difference):.1f} points ({given})"
    if len(tests) == 1:
        return f"The difference is significant: {found}."
    if len(significant) == 1:
        return f"Of {len(tests)} paired differences, one is significant: {found}."
    return f"Of {len(tests)} paired differences, {len(significant)} are significant. In the largest, {found}."


def _equals(p_value: float | None) -> str:
    text = p_text(p_value)
    return text.replace("<", "< ") if "<" in text else f"= {text}"


def _cheapest(report: Report) -> str:
    cells = [cell for cell in report.cells if cell.complete and cell.accuracy and cell.per_right_answer]
    costs = [(cell.per_right_answer, cell) for cell in cells if cell.per_right_answer and cell.per_right_answer.tokens]
    if len(costs) < 2:
        return ""
    if all(cost.money is not None for cost, _ in costs) and len({cell.currency for _, cell in costs}) == 1:
        cost, cell = min(costs, key=lambda pair: (pair[0].money, pair[0].tokens))
        price = f"{number(cost.money)} {money_unit(cell.currency)}"
    else:
        cost, cell = min(costs, key=lambda pair: pair[0].tokens or 0)
        price = f"{number(cost.tokens)} tokens"
    return f"The cheapest right answers cost {price} each ({cell.label}, which scores {percent(cell.accuracy)})."
