"""Work out which labels count, from a run's history of annotations."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from pydantic import Field

from gtfsbench.annotation.agreement import Agreement, agreements
from gtfsbench.annotation.case import describe
from gtfsbench.record import Record
from gtfsbench.runs.annotations import Annotation, Grade, read_histories, result_fingerprint
from gtfsbench.runs.folder import Run
from gtfsbench.runs.records import Result


class Label(Record):
    """The label that counts for one question. A part that its annotators dispute is null."""

    category: str | None
    grade: Grade | None  # in place of the automatic outcome
    reason: str | None  # for `grade`
    note: str | None
    authors: tuple[str, ...]
    by: Literal["person", "model"]
    disputed: bool


class SuggestionScore(Record):
    """How often one source's suggestions matched the labels."""

    author: str
    total: int  # labelled failures that it was asked about, the disputed ones included
    suggested: int  # of those, how many it had a suggestion for
    matched: int
    disputed: int  # of `total`; these have no category yet, so nothing matches them
    commonest: int  # how many would match if the commonest category were always suggested

    @property
    def sentence(self) -> str:
        """The score in words."""
        disputed = f", counting {self.disputed:,} in dispute as not matched" if self.disputed else ""
        return (
            f"Suggestions by {self.author} matched {self.matched:,} of {self.total:,} labels{disputed}. "
            f"Always naming the commonest category would match {self.commonest:,}."
        )


class Labels(Record):
    """The labels of a run, and their counts."""

    questions: dict[str, Label] = {}
    errors: dict[str, int] = {}  # by category, of the questions that fail once overruled grades are applied
    uncategorised: int = 0  # the rest of those questions; 0 in a run that has no annotations
    stale: tuple[str, ...] = ()  # questions whose labels do not count, because their result has changed since
    agreement: tuple[Agreement, ...] = ()
    suggestions: tuple[SuggestionScore, ...] = ()
    ratings: list[dict[str, str]] = Field(default=[], exclude=True)  # for each failure, each annotator's category


def identical_repeats(run: Run, *, attempts: bool = True) -> list[list[Result]]:
    """Group the results that can be judged. Repeats of a question share a group if their reply and answer match."""
    groups = defaultdict(list)
    has_repeats = run.info.settings.repeats > 1
    for result in sorted(run.results(attempts=attempts or has_repeats), key=lambda result: result.repeat):
        # An API error is not the model's doing, and a question with no expected answer has no grade.
        if result.question.labelled and result.outcome not in ("api-error", "unscored"):
            groups[(result.question.id, describe(result)) if has_repeats and result.attempts else result.id].append(
                result
            )
    return list(groups.values())


def label_holders(groups: Iterable[Sequence[Result]], histories: Mapping[str, list[Annotation]]) -> dict[str, Result]:
    """Map each id to the result whose labels it has. A repeat with no labels of its own takes those of its group."""
    holders: dict[str, Result] = {}
    for group in groups:
        labelled = [r for r in group if any(a.kind != "suggestion" for a in standing(histories[r.id], r))]
        holders |= {result.id: result if result in labelled else (labelled or group)[0] for result in group}
    return holders


def read_labels(run: Run) -> Labels:
    """Read a run's labels. Identical repeats each count as an error, but count once in kappa and in suggestions."""
    if not (histories := read_histories(run.path)):
        return Labels()
    questions, stale, ratings = {}, [], []
    errors: Counter[str | None] = Counter()
    suggested: defaultdict[str, list[tuple[str | None, str | None]]] = defaultdict(list)
    for id, result in label_holders(identical_repeats(run, attempts=False), histories).items():
        current = standing(histories[result.id], result)
        if label := settle(current, result):
            questions[id] = label
        elif any(annotation.is_judgement for annotation in _latest(histories[id])):
            stale.append(id)
        if ((label and label.grade) or result.outcome) != "correct":
            errors[label.category if label else None] += 1
        if id == result.id and label:
            ratings.append({a.signature: a.category for a in current if a.kind == "label" and a.category})
            for annotation in current:
                if annotation.kind == "suggestion" and (label.category or label.disputed):
                    suggested[annotation.signature].append((annotation.category, label.category))
    return Labels(
        questions=questions,
        errors={category: count for category, count in errors.most_common() if category},
        uncategorised=errors[None],
        stale=tuple(stale),
        agreement=tuple(agreements(ratings)),
        ratings=ratings,
        suggestions=tuple(
            SuggestionScore(
                author=author,
                total=len(pairs),
                suggested=sum(guess is not None for guess, _ in pairs),
                matched=sum(guess == category for guess, category in pairs if category),
                disputed=sum(category is None for _, category in pairs),
                commonest=max(Counter(category for _, category in pairs if category).values(), default=0),
            )
            for author, pairs in suggested.items()
        ),
    )


def standing(history: Sequence[Annotation], result: Result) -> list[Annotation]:
    """Return each author's latest annotation of each kind on the result as it is now, oldest first."""
    fingerprint = result_fingerprint(result) if history else None
    return [annotation for annotation in _latest(history) if annotation.result == fingerprint]


def settle(current: Sequence[Annotation], result: Result) -> Label | None:
    """Return the label that counts: the last settlement, or else what all agree on. People outrank models."""
    judgements = [annotation for annotation in current if annotation.is_judgement]
    counted = [annotation for annotation in judgements if annotation.by == "person"] or judgements
    counted = [annotation for annotation in counted if annotation.kind == "settlement"][-1:] or counted
    if not counted:
        return None
    categories = {each.category for each in counted if each.category}
    # An annotator who gives a category and leaves the grade alone accepts the grade.
    same_grade = len({(each.grade or result.outcome) == "correct" for each in counted}) == 1
    overruling = next((each for each in reversed(counted) if each.grade and same_grade), None)
    return Label(
        category=next(iter(categories)) if len(categories) == 1 else None,
        grade=overruling.grade if overruling else None,
        reason=overruling.reason if overruling else None,
        note="\n".join(each.note for each in counted if each.note) or None,
        authors=tuple(sorted(each.author for each in counted)),
        by="person" if counted[0].by == "person" else "model",
        disputed=len(categories) > 1 or not same_grade,
    )


def _latest(history: Sequence[Annotation]) -> list[Annotation]:
    last = {(each.kind, each.author, each.by): place for place, each in enumerate(history)}
    return [history[place] for place in sorted(last.values())]
