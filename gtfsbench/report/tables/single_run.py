"""The tables of one run."""

from collections.abc import Mapping
from itertools import groupby

from gtfsbench.report import titles
from gtfsbench.report.scores.bounds import Bounds
from gtfsbench.report.scores.mistakes import Trust
from gtfsbench.report.scores.repeats import Repeats
from gtfsbench.report.scores.score import Breakdown, Score
from gtfsbench.report.summary import AUTHORS_GRADES, PUBLISHED_ANSWERS, Summary
from gtfsbench.report.tables.table import Table, amount, count, coverage, percent, score_cell, some_ids, span
from gtfsbench.runs.folder import Run

LENIENT = "Scores are strict: a result must be the answer and nothing more. Lenient allows other columns beside it."
_LONGEST_CONSTANT = 30


def run_tables(run: Run, summary: Summary, title: str, views: Mapping[str, Breakdown]) -> list[Table]:
    """The run's scores, and each further table that it has figures for. `views` are other scores, by name."""
    tables = [_scores(run, summary, title, views)]
    differing = {name: view for name, view in views.items() if _counts(view) != _counts(summary)}
    further = [
        _by_category(summary, differing) if differing and _has_categories(summary) else None,
        _repeats(summary.repeats) if summary.repeats and summary.has_overall else None,
        _trust(summary.trust, summary.scored) if summary.trust and summary.scored else None,
        _traps(summary) if summary.traps else None,
        _positions(summary) if summary.positions else None,
    ]
    for table in filter(None, further):
        table.title = f"{title}: {table.title}" + (f" ({summary.status})" if summary.status else "")
        tables.append(table)
    return tables


def with_gold(name: str, summary: Summary) -> str:
    """The name of a score, with the answers that it is graded by."""
    return (
        f"{name}, {summary.gold} answers" if summary.gold and name not in (PUBLISHED_ANSWERS, AUTHORS_GRADES) else name
    )


def bounds_by_name(summary: Summary) -> dict[str, tuple[int, int]]:
    """The floor and the ceilings, each as a count of right answers and of questions."""
    if not (bounds := summary.bounds):
        return {}
    counts = {with_gold("floor", summary): bounds.floor, with_gold("ceiling", summary): bounds.ceiling}
    if bounds.published_ceiling is not None:
        counts[f"ceiling, {PUBLISHED_ANSWERS}"] = bounds.published_ceiling
    return {name: (right, bounds.questions) for name, right in counts.items()}


def bounds_note(bounds: Bounds) -> str:
    """What the floor and the ceiling are."""
    constant = bounds.constant if len(bounds.constant) <= _LONGEST_CONSTANT else "the commonest answer"
    always = "always declining" if constant == "decline" else f"always answering {constant}"
    return f"The floor is the score of {always}, and the ceiling that of the reference answers."


def usage(summary: Summary) -> str:
    """The tokens, time and cost."""
    cost = "no prices given" if summary.cost is None else f"cost {summary.cost:,.4f}"
    if summary.cost is not None and summary.unpriced:
        cost += f", without {summary.unpriced:,} of the questions, which had no prices"
    tokens = f"{summary.prompt_tokens:,} prompt and {summary.completion_tokens:,} reply tokens"
    return f"{tokens}; {summary.seconds:,.1f} s summed over the questions; {cost}."


def _has_categories(summary: Summary) -> bool:
    return len(summary.categories) > 1 or not summary.has_overall


def _counts(view: Breakdown) -> dict[str, tuple[int, int]]:
    return {name: (score.correct, score.scored) for name, score in view.categories.items()}


def _scores(run: Run, summary: Summary, title: str, views: Mapping[str, Breakdown]) -> Table:
    rows = []
    if summary.has_overall:
        rows.append(_row(with_gold("all", summary), summary))
        rows += [_row(with_gold(name, summary), view) for name, view in views.items()]
        rows += [
            [name, percent(n / of), f"{n:,}/{of:,}", "", "", ""] for name, (n, of) in bounds_by_name(summary).items()
        ]
    if _has_categories(summary) or summary.floors or summary.caveats:
        for heading, names in groupby(summary.categories, lambda name: summary.dimensions.get(name, "By category")):
            rows.append([with_gold(heading, summary)])
            for name in names:
                shown = f"{name} †" if name in summary.caveats else name
                rows.append(_row(shown, summary.categories[name], summary.floors.get(name)))
    for tag, scores in summary.tags.items():
        rows += [[with_gold(f"By {tag}", summary)], *(_row(value, score) for value, score in scores.items())]
    header = ["", "Score", "Correct", "95% interval", "Trivial", "Other outcomes"]
    return Table(title, header, rows, _notes(run, summary), summary.warnings, words=(0, 5)).without_empty_columns()


def _notes(run: Run, summary: Summary) -> list[str]:
    info = run.info
    notes = [f"† {name}: {caveat}" for name, caveat in summary.caveats.items()]
    if not summary.has_overall and len(summary.categories) > 1:
        notes.append("This benchmark has no score across its tasks.")
    if info.settings.repeats > 1:
        notes.append(f"Counts are over all {info.settings.repeats} repeats, which an interval takes as one cluster.")
    notes += [LENIENT] if summary.lenient else []
    notes += [bounds_note(summary.bounds)] if summary.bounds else []
    if authors := summary.authors:
        agreed = f"{authors.total - len(authors.differing):,} of {authors.total:,}"
        others = f" The others: {some_ids(authors.differing, 7)}." if authors.differing else ""
        notes.append(f"By the published answers, we grade {agreed} replies as the authors did.{others}")
    settings = [*titles.chosen_settings(info.settings), *([f"sandbox {info.sandbox}"] if info.sandbox else [])]
    notes += [*info.notices, f"Set: {titles.short(info.settings.set)}, {titles.set_identity(info)}."]
    return [*notes, *([f"Settings: {', '.join(settings)}."] if settings else []), usage(summary)]


def _row(name: str, score: Score, floor: float | None = None) -> list[str]:
    others = ", ".join(
        f"{n:,} {outcome}" for outcome, n in score.outcomes.items() if outcome not in ("correct", "wrong")
    )
    lead = score.lead
    trivial = "" if floor is None else amount(lead and lead[0], floor) if lead or floor <= 1 else ""
    if lead:
        means = [amount(figure, each.mean) for figure, each in score.figures.items()]
        return [name, "\n".join([*means, coverage(lead[1])]), f"{count(score)}\nby our bar", "", trivial, others]
    return [name, percent(score.accuracy), count(score), span(score.interval), trivial, others]


def _by_category(summary: Summary, views: Mapping[str, Breakdown]) -> Table:
    rows = [
        [name, score_cell(score), *(score_cell(view.categories.get(name)) for view in views.values())]
        for name, score in summary.categories.items()
    ]
    return Table("by category", ["", *(with_gold(name, summary) for name in ("all", *views))], rows)


def _repeats(repeats: Repeats) -> Table:
    each = repeats.accuracies
    rows = [
        ["mean", percent(repeats.mean), span(repeats.pass_at[1].interval)],
        ["standard deviation", f"{100 * repeats.standard_deviation:.1f} points", ""],
        ["lowest to highest", f"{percent(min(each))} to {percent(max(each))}", ""],
        *([f"pass@{k}", percent(at.value), span(at.interval)] for k, at in repeats.pass_at.items() if k > 1),
        ["majority vote", percent(repeats.majority.accuracy), span(repeats.majority.interval)],
    ]
    notes = [
        f"Over the {repeats.questions:,} questions that were scored in every repeat.",
        "pass@k is the chance that at least one of k repeats is right. A tied vote goes to the earlier answer.",
    ]
    return Table(f"{repeats.repeats} repeats", ["", "Score", "95% interval"], rows, notes)


def _trust(trust: Trust, scored: int) -> Table:
    counts = {
        "right": (trust.right, f"{trust.right_with_warning:,} with a warning"),
        "wrong, with a warning": (trust.wrong_with_warning, ""),
        "wrong, with no warning": (trust.wrong_without_warning, ""),
        "declined": (trust.declined, f"{trust.declined_rightly:,} rightly"),
        "no answer": (trust.no_answer, ""),
    }
    rows = [[name, percent(n / scored), f"{n:,}/{scored:,}", some if n else ""] for name, (n, some) in counts.items()]
    return Table("warnings", ["", "Share", "Count", "Of which"], rows, words=(0, 3)).without_empty_columns()


def _traps(summary: Summary) -> Table:
    rows = [
        [name, *(f"{n:,}" for n in (trap.total, trap.correct, trap.fell_in, trap.total - trap.correct - trap.fell_in))]
        for name, trap in summary.traps.items()
    ]
    note = "A model fell into a trap if its answer is that of the program that overlooks it."
    return Table("traps", ["Trap", "Asked", "Right", "Fell in", "Failed otherwise"], rows, [note])


def _positions(summary: Summary) -> Table:
    total = sum(place.total for place in summary.positions.values())
    rows = [
        [
            label,
            percent(at.total / total),
            percent(at.chosen / total),
            percent(at.accuracy),
            count(at),
            span(at.interval),
        ]
        for label, at in summary.positions.items()
    ]
    header = ["Option", "Is right", "Was chosen", "Accuracy when right", "Correct", "95% interval"]
    note = "Of the rotated questions. A model with no liking for a place chooses each as often as it is right."
    return Table("position bias", header, rows, [note])
