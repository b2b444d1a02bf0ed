"""Read the freely worded questions that the embedded model is trained on."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gtfsbench.modes.ps.guided.placeholders import PLACEHOLDER, normalised, placeholder_name

_BRACKETS = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
# The conditions after `where`, or inside `has(…)`.
_CONDITIONS = re.compile(rf"(?:(?<= where )|(?<=has\())(?:(?! (?:group|having|order|limit) )[^()]|{_BRACKETS})+")
_ORDER = (
    r"\$day|today",
    r"\$(?:route|agency|trip)",
    r"\$stop",
    r"north|south|east|west|inbound|outbound|direction|toward|\$sign",
    r"time|during|\$hours",
    r"has",
    r"(?!minus|more\(|ratio)",
    r"",
)


class Pair(NamedTuple):
    """A question with placeholders, and the short program that answers it."""

    question: str
    program: str


def read_pairs(path: Path) -> Iterator[Pair]:
    """Yield the pairs of a file of blocks. A block is a program followed by its questions, one on each line."""
    for block in path.read_text(encoding="utf-8").strip().split("\n\n"):
        program, *questions = block.strip().splitlines()
        yield from (tidied(Pair(question, program)) for question in questions)


def tidied(pair: Pair) -> Pair:
    """Write a pair in its one standard form, so that the model need not choose among programs that mean the same."""
    question = normalised(re.sub(r" +([,.])", r"\1", re.sub(r"@\w+", "", pair.question)))
    program = re.sub(r"… and | where …(?! and)", "", pair.program)
    question, program = _renumbered(Pair(question, program))
    return Pair(question, _CONDITIONS.sub(_ordered, program))


def _ordered(match: re.Match[str]) -> str:
    conditions = re.split(rf" and (?![^()]*(?:{_BRACKETS}[^()]*)*\))", match[0])
    ordered = (_CONDITIONS.sub(_ordered, each) for each in conditions)
    ordered = (f"({each})" if " or " in re.sub(_BRACKETS, "", each) else each for each in ordered)
    return match[0] if " between " in match[0] else " and ".join(sorted(ordered, key=_rank))


def _rank(condition: str) -> tuple[int, bool, str]:
    bare = condition.removeprefix("not ").lstrip("(")
    place = next(place for place, pattern in enumerate(_ORDER) if re.match(pattern, bare))
    return place, condition.startswith("not "), condition.replace(")", " ")


def _renumbered(pair: Pair) -> Pair:
    """Number the placeholders of each kind in the order in which the question has them, as `mask` does."""
    counts: Counter[str] = Counter()
    names: dict[str, str] = {}
    for match in PLACEHOLDER.finditer(pair.question):
        if match[0] not in names:
            counts[match[1]] += 1
            names[match[0]] = "$" + placeholder_name(match[1], counts[match[1]])
    return Pair(*(PLACEHOLDER.sub(lambda match: names.get(match[0], match[0]), text) for text in pair))
