"""The worked examples whose questions are most like a new one."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from gtfsbench.grounding.resolved import Resolved
from gtfsbench.sets.question import Question

# What a question asks is in its words, and not in the ids, names, dates and times that fill it in.
_VALUES = (
    (re.compile(r"""["“][^"”]*["”]|(?<!\w)['‘](?![a-z]+_[a-z_]+['’])[^'’]*['’](?!\w)"""), " "),
    (re.compile(r"\d{4}-\d\d-\d\d"), " somedate "),
    (re.compile(r"\d{1,2}:\d\d(:\d\d)?"), " sometime "),
    (re.compile(r"\w*\d\w*"), " "),
)
_FILLER = {"a", "an", "the", "of", "is", "are", "does", "do", "what", "which", "give", "with", "that", "its", "for"}


class NearestExamples:
    """By the cosine of TF-IDF vectors of words and pairs of words, which needs no model and takes no time."""

    def __init__(self, pool: Sequence[Question]) -> None:
        self._pool = pool
        terms = [_terms(example.question) for example in pool]
        spread = Counter(term for each in terms for term in each)
        self._weights = {term: math.log(1 + len(pool) / count) for term, count in spread.items()}
        self._vectors = [self._vector(each) for each in terms]

    def _vector(self, terms: set[str]) -> dict[str, float]:
        vector = {term: self._weights[term] * (0.5 if " " in term else 1) for term in terms if term in self._weights}
        length = math.sqrt(math.fsum(weight**2 for weight in vector.values()))
        return {term: weight / length for term, weight in vector.items()}

    def choose(self, question: Resolved, count: int) -> list[Question]:
        """The nearest last, each from another template."""
        asked = self._vector(_terms(_in_outline(question)))
        scores = [math.fsum(w * vector.get(term, 0) for term, w in asked.items()) for vector in self._vectors]
        chosen: dict[str, Question] = {}
        for place in sorted(range(len(scores)), key=lambda place: -scores[place]):
            template = self._pool[place].tags.get("template", self._pool[place].id)
            if len(chosen) < count:
                chosen.setdefault(template, self._pool[place])
        return list(reversed(chosen.values()))


def _in_outline(question: Resolved) -> str:
    """The question with its dates and times in the form that the examples have, and with "the 22" as a route."""
    marks = {each.span: "0000-00-00" for each in question.dates} | {each.span: "0:00" for each in question.times}
    marks |= {name.span: "route" if name.kind == "route" else " " for name in question.names}
    text = question.text
    for (start, end), mark in sorted(marks.items(), reverse=True):
        lead = re.match(r"(?i)(?:after|before|between|by|next|now)\b|", text[start:end])
        text = f"{text[:start]}{lead[0] if lead else ''} {mark} {text[end:]}"
    return text


def _terms(text: str) -> set[str]:
    for pattern, mark in _VALUES:
        text = pattern.sub(mark, text)
    words = [word.removesuffix("s") for word in re.findall(r"\w+", text.lower()) if word not in _FILLER]
    parts = [part for word in words for part in word.split("_")]
    return {*words, *parts, *(f"{first} {second}" for first, second in pairwise(parts))}
