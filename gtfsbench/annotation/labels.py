"""From a run's history of annotations to the labels that count."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from gtfsbench.annotation.agreement import Agreement, agreements
from gtfsbench.record import Record
from gtfsbench.runs.annotations import Annotation, Grade, read_annotations, result_fingerprint
from gtfsbench.runs.folder import Run
from gtfsbench.runs.records import Result

CATEGORIES = {
    "attribute-mapping": "the wrong table or column",
    "logic": "a fault of reasoning or of coding",
    "data-structure": "the wrong type or format of a field",
    "categorical-mapping": "the wrong code of an enumeration",
    "answer-format": "no answer, or the right one in the wrong form",
    "ambiguous-question": "a fair reading of an unclear question",
    "wrong-gold": "the expected answer is wrong",
}


class Label(Record):
    """The label that counts for one question. What its annotators dispute is null, and so changes no figure."""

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
    total: int  # questions with a settled category that it was asked about
    suggested: int  # of those, how many it had a suggestion for
    matched: int
    commonest: int  # how many would match if the commonest category were always suggested

    @property
    def sentence(self) -> str:
        """The score in words."""
        return (
            f"Suggestions by {self.author} matched {self.matched:,} of {self.total:,} labels; "
            f"always naming the commonest category would match {self.commonest:,}."
        )


class Labels(Record):
    """The labels of a run, and their counts."""

    questions: dict[str, Label] = {}
    errors: dict[str, int] = {}  # by category, of the questions that fail once overruled grades are applied
    uncategorised: int = 0  # the rest of those questions; 0 in a run that has no annotations
    stale: tuple[str, ...] = ()  # questions whose labels do not count, because their result has changed since
    agreement: tuple[Agreement, ...] = ()
    suggestions: tuple[SuggestionScore, ...] = ()


def can_be_judged(result: Result) -> bool:
    """An API error is not the model's doing, and a question with no expected answer has no grade."""
    return result.question.labelled and result.outcome not in ("api-error", "unscored")


def read_labels(run: Run, results: Iterable[Result] | None = None) -> Labels:
    """Read a run's labels. Give all of its `results` if they have been read already."""
    histories: defaultdict[str, list[Annotation]] = defaultdict(list)
    for annotation in read_annotations(run.path):
        histories[annotation.id].append(annotation)
    if not histories:
        return Labels()
    questions, stale = {}, []
    errors: Counter[str | None] = Counter()
    categories: defaultdict[str, dict[str, str]] = defaultdict(dict)
    suggested: defaultdict[str, list[tuple[str | None, str]]] = defaultdict(list)
    for result in filter(can_be_judged, run.results(attempts=False) if results is None else results):
        history = histories.get(result.id, [])
        current = standing(history, result)
        if label := settle(current, result):
            questions[result.id] = label
        elif any(annotation.is_judgement for annotation in _latest(history)):
            stale.append(result.id)
        if ((label and label.grade) or result.outcome) != "correct":
            errors[label.category if label else None] += 1
        for annotation in current:
            if annotation.kind == "label" and annotation.category:
                categories[annotation.signature][result.id] = annotation.category
            elif annotation.kind == "suggestion" and label and label.category:
                suggested[annotation.signature].append((annotation.category, label.category))
    return Labels(
        questions=questions,
        errors={category: count for category, count in errors.most_common() if category},
        uncategorised=errors[None],
        stale=tuple(stale),
        agreement=tuple(agreements(categories)),
        suggestions=tuple(
            SuggestionScore(
                author=author,
                total=len(pairs),
                suggested=sum(guess is not None for guess, _ in pairs),
                matched=sum(guess == category for guess, category in pairs),
                commonest=max(Counter(category for _, category in pairs).values()),
            )
            for author, pairs in suggested.items()
        ),
    )


def standing(history: Sequence[Annotation], result: Result) -> list[Annotation]:
    """Each author's latest annotation of each kind on the result as it is now, oldest first."""
    fingerprint = result_fingerprint(result) if history else None
    return [annotation for annotation in _latest(history) if annotation.result == fingerprint]


def settle(current: Sequence[Annotation], result: Result) -> Label | None:
    """Combine annotations: people outrank models, and then the last settlement counts, or else what all agree on."""
    judgements = [annotation for annotation in current if annotation.is_judgement]
    counted = [annotation for annotation in judgements if annotation.by == "person"] or judgements
    counted = [annotation for annotation in counted if annotation.kind == "settlement"][-1:] or counted
    if not counted:
        return None
    categories = {each.category for each in counted if each.category}
    # To give a category and leave the grade alone is to accept the grade.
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


def _latest(history: Iterable[Annotation]) -> list[Annotation]:
    latest: dict[tuple[str, str, str], Annotation] = {}
    for annotation in history:
        key = (annotation.kind, annotation.author, annotation.by)
        latest.pop(key, None)
        latest[key] = annotation
    return list(latest.values())
