"""`gtfs-spec`: our own questions on the GTFS reference, some made from the table of the spec and the rest written."""

import tomllib
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, count
from typing import NamedTuple

from gtfsbench.feed.spec import TABLES, Field, Table
from gtfsbench.locations import bundled
from gtfsbench.record import digest
from gtfsbench.sets.question import Question, QuestionSet, constant_floors

NAME = "gtfs-spec"
_LABELS = "abcd"
# The types that someone might take a field of each type to have. None of them is another name for it.
_MISTAKEN_TYPES = {
    "text": ("id", "enum", "integer", "positive integer", "non-negative integer"),
    "id": ("enum", "url", "integer", "positive integer", "non-negative integer"),
    "enum": ("id", "text", "boolean", "date", "non-negative float"),
    "integer": ("id", "enum", "time", "date", "non-negative float", "positive float"),
    "float": ("id", "enum", "text", "positive integer", "non-negative integer"),
    "time": ("id", "date", "enum", "positive integer", "timezone"),
    "currency code": ("enum", "currency amount", "non-negative integer", "id"),
    "currency amount": ("currency code", "non-negative float", "positive integer", "non-negative integer"),
    "language code": ("enum", "id", "timezone", "non-negative integer", "positive integer"),
}


class Draft(NamedTuple):
    name: str
    section: str
    text: str
    right: str
    wrong: Sequence[str]  # three or more, the most plausible first


def read_spec_questions() -> QuestionSet:
    source = tomllib.loads(bundled("questions", f"{NAME}.toml").read_text(encoding="utf-8"))
    fields = {kind: [_field(name) for name in names] for kind, names in source["generated"].items()}
    drafts = {
        "attribute-mapping": [_file(*f) for f in fields["file"]],
        "categorical-mapping": [draft for f in fields["enum"] for draft in _enum(*f)],
        "data-structure": [_type(*f) for f in fields["type"]],
    }
    for category, rows in source["written"].items():
        drafts.setdefault(category, []).extend(
            Draft(f"{category}/{number}", section, text, right, wrong)
            for number, (section, text, right, *wrong) in enumerate(rows, 1)
        )
    questions = [question for category, group in drafts.items() for question in _arranged(category, group)]
    return QuestionSet(NAME, questions, ("mcq",), uses_feed=False, floors=constant_floors(questions))


def _arranged(category: str, drafts: list[Draft]) -> Iterator[Question]:
    """Every four questions use each position once and, where there is a choice of options, each rank by length."""
    for number, draft in enumerate(drafts):
        block, turn = divmod(number, len(_LABELS))
        label = _shuffled(_LABELS, category, block)[turn]
        longer = _shuffled("0123", "length", category, block)[turn]
        wrong = min(
            combinations(draft.wrong, 3),
            key=lambda three: abs(sum(len(text) > len(draft.right) for text in three) - int(longer)),
        )
        texts = _shuffled(wrong, draft.name)
        texts.insert(_LABELS.index(label), draft.right)
        yield Question(
            id=f"{NAME}/{draft.name}",
            category=category,
            question=draft.text,
            options=dict(zip(_LABELS, texts, strict=True)),
            answer=label,
            tags={"section": draft.section},
        )


def _shuffled(items: Iterable[str], *seed: object) -> list[str]:
    """By hash, which unlike `random` gives the same order in every version of Python."""
    return sorted(items, key=lambda item: digest([item, *seed]))


def _field(name: str) -> tuple[Table, Field]:
    table, _, field = name.partition(".")
    return TABLES[table], TABLES[table].fields[field]


def _words(table: Table) -> set[str]:
    return {word.removesuffix("s") for name in (table.name, *table.fields) for word in name.split("_")} - {"id"}


def _file(table: Table, field: Field) -> Draft:
    """The wrong files lack the field, but speak of the same things."""
    named = {word.removesuffix("s") for word in field.name.split("_")}

    def likeness(other: Table) -> float:
        shared = len(_words(table) & _words(other)) / len(_words(table) | _words(other))
        return shared + len(named & _words(other)) / 4 + (other.name[:4] == table.name[:4]) / 2

    others = sorted((other for other in TABLES.values() if field.name not in other.fields), key=likeness, reverse=True)
    text = f"Which of these files has a field named {field.name}?"
    return Draft(f"file/{table.name}.{field.name}", table.file, text, table.file, [other.file for other in others[:6]])


def _type(table: Table, field: Field) -> Draft:
    right = f"{field.sign} {field.type}".strip()
    names = [right, *_shuffled(_MISTAKEN_TYPES[field.type], field.name)]
    right, *wrong = (name.upper() if name in ("id", "url") else name.capitalize() for name in names)
    text = f"Which type does the reference give to {field.name} in {table.file}?"
    return Draft(f"type/{table.name}.{field.name}", table.file, text, right, wrong)


def _enum(table: Table, field: Field) -> Iterator[Draft]:
    """One question for each value, so that none gives away the answer to another."""
    for turn, (value, meaning) in enumerate(field.values.items()):
        name = f"enum/{table.name}.{field.name}={value}"
        others = sorted(field.values.keys() - {value}, key=lambda other: (abs(other - value), other))
        if turn % 2 and len(others) >= 3:
            text = f"In {table.file}, what does {field.name} {value} stand for?"
            yield Draft(name, table.file, text, meaning, [field.values[other] for other in others])
        else:
            unused = (number for number in count() if number not in field.values)
            others += [next(unused) for _ in range(3 - len(others))]
            text = f'In {table.file}, which value of {field.name} stands for "{meaning}"?'
            yield Draft(name, table.file, text, str(value), [str(other) for other in others[:3]])
