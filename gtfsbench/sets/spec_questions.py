"""`gtfs-spec`: our own multiple-choice questions on the GTFS reference."""

from collections.abc import Iterable, Iterator
from itertools import combinations

from gtfsbench.locations import question_data
from gtfsbench.record import digest
from gtfsbench.sets.question import Question, QuestionSet, constant_floors

NAME = "gtfs-spec"
_LABELS = "abcd"


def read_spec_questions() -> QuestionSet:
    """Read the set. A row of its file holds the section, the question, the right option and some wrong ones."""
    source = question_data(f"{NAME}.toml")
    rows = source["fields"]
    for category, written in source["written"].items():
        rows.setdefault(category, {}).update({f"{category}/{n}": row for n, row in enumerate(written, 1)})
    questions = [question for category, group in rows.items() for question in _arranged(category, group)]
    return QuestionSet(NAME, questions, ("mcq",), uses_feed=False, floors=constant_floors(questions))


def _arranged(category: str, rows: dict[str, list[str]]) -> Iterator[Question]:
    """Choose and order the options, so that the right one takes each position, and each rank by length, in turn."""
    for number, (name, (section, question, right, *offered)) in enumerate(rows.items()):
        block, turn = divmod(number, len(_LABELS))
        label = _shuffled(_LABELS, category, block)[turn]
        longer = _shuffled("0123", "length", category, block)[turn]
        wrong = min(
            combinations(offered, 3),
            key=lambda three: abs(sum(len(text) > len(right) for text in three) - int(longer)),
        )
        texts = _shuffled(wrong, name)
        texts.insert(_LABELS.index(label), right)
        yield Question(
            id=f"{NAME}/{name}",
            category=category,
            question=question,
            options=dict(zip(_LABELS, texts, strict=True)),
            answer=label,
            tags={"section": section},
        )


def _shuffled(items: Iterable[str], *seed: object) -> list[str]:
    """Shuffle by hash, which unlike `random` gives the same order in every version of Python."""
    return sorted(items, key=lambda item: digest([item, *seed]))
