"""Read the freely worded questions that the embedded model is trained on."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gtfsbench.modes.ps.guided.placeholders import PLACEHOLDER, normalised, placeholder_name


class Pair(NamedTuple):
    """A question with placeholders, and the short program that answers it."""

    question: str
    program: str


def read_pairs(path: Path) -> Iterator[Pair]:
    """Yield the pairs of a file of blocks. A block is a program followed by its questions, one on each line."""
    for block in path.read_text(encoding="utf-8").strip().split("\n\n"):
        program, *questions = block.strip().splitlines()
        yield from (renumbered(Pair(normalised(question), program)) for question in questions)


def renumbered(pair: Pair) -> Pair:
    """Number the placeholders of each kind in the order in which the question has them, as `mask` does."""
    counts: Counter[str] = Counter()
    names: dict[str, str] = {}
    for match in PLACEHOLDER.finditer(pair.question):
        if match[0] not in names:
            counts[match[1]] += 1
            names[match[0]] = "$" + placeholder_name(match[1], counts[match[1]])
    return Pair(*(PLACEHOLDER.sub(lambda match: names.get(match[0], match[0]), text) for text in pair))
