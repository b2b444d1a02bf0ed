"""Make variants of multiple-choice questions, by rotating the options or replacing one with "None of these"."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

from pydantic import JsonValue

from gtfsbench.errors import InputError
from gtfsbench.grading.option_mentions import NONE_OPTION
from gtfsbench.grading.verdict import Expected
from gtfsbench.sets.question import Question, QuestionSet, Variant, constant_floors

_E = TypeVar("_E", bound=Expected)

NONE_OF_THESE = {
    "de": "Keine davon",
    "en": "None of these",
    "es": "Ninguna de estas",
    "fr": "Aucune de ces réponses",
    "ja": "いずれでもない",
    "pt": "Nenhuma destas",
    "zh": "以上选项都不是",
}
_ALL_OPTION = re.compile(
    r"(?:all|any|both|either) of (?:the )?(?:above|these|them|those|options)\b|all (?:the )?above|both\W*$"
    r"|以上(?:选项|答案|说法)?[都均皆全]",
    re.IGNORECASE,
)


def augment(question_set: QuestionSet, *, none: bool, rotate: bool) -> QuestionSet:
    """Add variants after each question. The set's notices count the questions that get none, and say why."""
    questions = question_set.questions
    if not (none or rotate):
        return question_set
    if not any(question.options for question in questions):
        raise InputError(f"{question_set.name} has no questions with options, so it has no variants to make.")
    notices = list(question_set.notices)
    added: dict[str, list[Question]] = {question.id: [] for question in questions}
    for kind, title, wanted in (("none", '"None of these"', none), ("rotation", "Rotation", rotate)):
        if not wanted:
            continue
        if any(question.variant and question.variant.kind == kind for question in questions):
            notices.append(f"{title}: {question_set.name} already has these variants, so none were added.")
            continue
        made, left = 0, Counter[str]()
        for question in questions:
            if question.variant:
                continue
            if reason := _obstacle(question) or (_ambiguity(question) if kind == "none" else None):
                left[reason] += 1
                continue
            variants = list(_with_none(question, question_set.language) if kind == "none" else _rotated(question))
            added[question.id] += variants
            made += len(variants)
        notices.append(f"{title}: added {made:,} variants.")
        notices += [f"{title}: left {count:,} alone ({reason})." for reason, count in left.most_common()]
    whole = [each for question in questions for each in (question, *added[question.id])]
    if taken := [name for name, count in Counter(question.id for question in whole).items() if count > 1]:
        raise InputError(f"A variant would have the id {taken[0]}, which a question has already. Rename that one.")
    floors = question_set.floors | constant_floors(q for q in whole if q.category in question_set.floors)
    return replace(question_set, questions=whole, notices=tuple(notices), floors=floors)


def _obstacle(question: Question) -> str | None:
    """Return the reason, if any, why the question can have no variants of either kind."""
    options = question.options or {}
    if len(options) < 2 or all(label == text and len(label) > 1 for label, text in options.items()):
        return "no list of options"
    if question.fixed_options:
        return question.fixed_options
    if not question.labelled or not question.labels:
        return "no known answer"
    if question.cue is not None and not all(_place(question.question, *option) for option in options.items()):
        return "options that its text does not list"
    label = rf"\(?(?:{'|'.join(map(re.escape, options))})\)?"
    joined = rf"{label}(?:\s*(?:,|、|&|和|与|或|,? and |,? n?or )\s*{label})+"
    # Among numbered options, "1 and 2" is as likely to be about numbers, but leaving it alone costs little.
    others = re.compile(
        rf"(?:(?:both|either|neither|only|options?|选项)\s*)*{joined}(?: only| are \w+|[都均]\w+)?\W*", re.I
    )
    if any(others.fullmatch(text.strip()) for text in options.values()):
        return "an option that names other options"
    return None


def _ambiguity(question: Question) -> str | None:
    """Return the reason, if any, why "None of these" would leave the question without exactly one right answer."""
    options = question.options or {}
    if any(map(_is_none_or_all, options.values())):
        return "a none or all option already"
    if len(question.labels) > 1 or question.alternatives:
        return "several right answers"
    if list(map(_spelling, options.values())).count(_spelling(options[question.labels[0]])) > 1:
        return "a duplicate of the right option"
    return None


def _is_none_or_all(text: str) -> bool:
    return bool(NONE_OPTION.match(text.strip()) or _ALL_OPTION.match(text.strip())) or text in NONE_OF_THESE.values()


def _spelling(text: str) -> str:
    """Normalize an option, so that `St. Louis` equals `Saint-Louis` but `-1` does not equal `1`."""
    text = re.sub(r"\bst\b\.?", "saint", unicodedata.normalize("NFKC", text).casefold())
    return re.sub(r"\s|(?<=[^\W\d])[-'’](?=[^\W\d])|[.。]$", "", text)


def _with_none(question: Question, language: str) -> Iterator[Question]:
    phrase = NONE_OF_THESE.get(re.split("[-_]", language.lower())[0])
    if phrase is None:
        raise InputError(f"\"None of these\" is not known in '{language}', only in {', '.join(NONE_OF_THESE)}.")
    options = question.options or {}
    for label in options:
        variant = Variant(kind="none", removed_answer=label in question.labels)
        yield _varied(question, f"none-{label}", variant, options | {label: phrase})


def _rotated(question: Question) -> Iterator[Question]:
    options = question.options or {}
    # "None of the above" keeps its position, since its meaning depends on it.
    moving = [label for label, text in options.items() if not _is_none_or_all(text)]
    for step in range(1, len(moving)):
        moves = dict(zip(moving, moving[step:] + moving[:step], strict=True))
        shown = options | {new: options[old] for old, new in moves.items()}
        variant = _moved(_varied(question, f"rotation-{step}", Variant(kind="rotation"), shown), moves)
        yield variant.model_copy(update={"published": question.published and _moved(question.published, moves)})


def _moved(expected: _E, moves: dict[str, str]) -> _E:
    def follow(answer: JsonValue) -> JsonValue:
        return [follow(label) for label in answer] if isinstance(answer, list) else moves.get(str(answer), answer)

    changes = {"answer": follow(expected.answer), "alternatives": tuple(map(follow, expected.alternatives))}
    return expected.model_copy(update=changes)


def _varied(question: Question, suffix: str, variant: Variant, options: dict[str, str]) -> Question:
    text = question.question
    if question.cue is not None:
        places = {label: _place(text, label, old) for label, old in (question.options or {}).items()}
        for (start, end), label in sorted(((at, label) for label, at in places.items() if at), reverse=True):
            text = text[:start] + options[label] + text[end:]
    source = question.source or question.id
    changes = {"id": f"{question.id}/{suffix}", "source": source, "variant": variant, "options": options}
    return question.model_copy(update=changes | {"question": text, "worked": None})


def _place(text: str, label: str, option: str) -> tuple[int, int] | None:
    """Find an option in a text that lists its own options. Take the last match, since quoted reviews come first."""
    for mark in ("): ", ") "):
        if (start := text.rfind(label + mark + option)) >= 0:
            start += len(label + mark)
            return start, start + len(option)
    return None
