"""The pool of worked examples, and the search for those that are most like a question."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from gtfsbench.execute.program import Language, Program
from gtfsbench.feed.views.catalogue import MACROS, VIEWS
from gtfsbench.grounding.program.read import read_program
from gtfsbench.locations import question_data


class Example(NamedTuple):
    """A question about the demo feed, and a program that answers it."""

    question: str
    program: Program


def read_examples(language: Language, *, views: bool = True) -> list[Example]:
    """Read the bundled examples. Without `views`, keep those that use only the published tables."""
    pool = question_data("examples.toml")[language]
    examples = [Example(question, Program(language=language, text=text)) for question, text in pool.items()]
    return [example for example in examples if views or not _uses_views(example.program)]


def _uses_views(program: Program) -> bool:
    reading = read_program(program)
    return any(entry.name in reading.relations | reading.functions for entry in (*VIEWS, *MACROS))


def nearest_examples(pool: Sequence[Example], question: str, count: int) -> list[Example]:
    """Choose examples by the TF-IDF similarity of their words. The nearest comes last, next to the question."""
    words = {example: _words(example.question) for example in pool}
    frequencies = Counter(word for each in words.values() for word in each)
    asked = _words(question)

    def weight(terms: set[str]) -> float:
        return math.fsum(math.log(1 + len(pool) / frequencies[term]) ** 2 for term in terms)

    ranked = sorted(pool, key=lambda example: -weight(words[example] & asked) / math.sqrt(weight(words[example])))
    return ranked[:count][::-1]


def _words(text: str) -> set[str]:
    """Return the words in the singular. Quoted values are left out, and every number counts as the same word."""
    text = re.sub(r"\d+", "0", re.sub(r'"[^"]*"', " ", text))
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]+", text.lower())}
