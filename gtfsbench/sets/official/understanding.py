"""`gtfs-understanding`: the 195 questions of "ChatGPT for GTFS" on the reference, with their 780 variants."""

import re
from typing import Literal

from gtfsbench.errors import InputError
from gtfsbench.formats.sheets import read_sheet
from gtfsbench.grading.verdict import Expected
from gtfsbench.locations import question_data
from gtfsbench.record import Record
from gtfsbench.sets.augment import NONE_OF_THESE, augment
from gtfsbench.sets.official.fetch import official_file
from gtfsbench.sets.question import Question, QuestionSet, Variant, constant_floors

NAME = "gtfs-understanding"
_INLINE = re.compile(r"(.*?)\sa\)(.*?)\sb\)(.*?)\sc\)(.*?)(?:\sd\)(.*))?", re.DOTALL)


class Check(Record):
    """One entry of the audit, whose file explains the fields."""

    sources: tuple[int, ...]
    verdict: Literal["confirmed", "wrong", "ambiguous", "inexact"]
    reason: str
    readings: tuple[str, ...] = ()
    fallback: str = ""


def read_checks() -> dict[str, Check]:
    """Read the audit, by question id."""
    audit = question_data("audits", f"{NAME}.toml")
    checks = [Check(**check) for check in audit["checks"]]
    return {f"{NAME}/{number}": check for check in checks for number in check.sources}


def read_understanding(*, audited: bool) -> QuestionSet:
    """Read the set, with our audited answers or the published ones."""
    path = official_file("gtfs-llm", "GTFS understanding.xlsx")
    checks = read_checks()
    try:
        questions = [_published(*cells) for _, cells in read_sheet(path, ("question",)).rows]
        if audited:
            # In the workbook, a bracket inside an option left debris in that option's variant.
            originals = sorted((q for q in questions if not q.variant), key=lambda q: int(q.id.split("/")[1]))
            rebuilt = augment(QuestionSet(NAME, originals, ("mcq",)), none=True, rotate=False)
            questions = [_audited(question, checks[question.source or question.id]) for question in rebuilt.questions]
    except (ValueError, TypeError, KeyError):
        raise InputError(f"{path} is not the authors' workbook. Remove it, and it will be fetched again.") from None
    return QuestionSet(NAME, questions, ("mcq",), uses_feed=False, floors=constant_floors(questions))


def _published(index: str, text: str, category: str, original: str, answer: str) -> Question:
    if not (inline := _INLINE.fullmatch(text)):
        raise ValueError(text)
    # Four variants break off before their last option, which is then shown empty.
    options = {label: option.strip() for label, option in zip("abcd", inline.groups("")[1:], strict=True)}
    question = Question(
        id=f"{NAME}/{index}",
        question=inline[1].strip(),
        category=category.lower().replace(" ", "-"),
        options=options,
        answer=answer,
    )
    if original == "1":
        return question
    replaced = _replaced(question)
    variant = Variant(kind="none", removed_answer=replaced == answer)
    return question.model_copy(
        update={"id": f"{question.id}/none-{replaced}", "source": question.id, "variant": variant}
    )


def _replaced(question: Question) -> str:
    """Return the label of "None of these", if the question has it."""
    return "".join(label for label, text in (question.options or {}).items() if text.startswith(NONE_OF_THESE["en"]))


def _audited(question: Question, check: Check) -> Question:
    """Accept the true options of each reading, or "None of these" if it has replaced the only one."""
    replaced = _replaced(question)
    readings = check.readings or question.labels
    right = "".join(reading.replace(replaced, "") or replaced for reading in readings)
    removed = right[0] == replaced
    answer, *alternatives = dict.fromkeys(right + (check.fallback if removed else ""))
    changes = {
        "answer": answer,
        "alternatives": tuple(alternatives),
        "published": Expected(answer=question.answer),
        "variant": question.variant and Variant(kind="none", removed_answer=removed),
        "tags": {"audit": check.verdict},
    }
    return question.model_copy(update=changes)
