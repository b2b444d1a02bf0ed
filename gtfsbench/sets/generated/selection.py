"""Choose a balanced set from the questions that the templates can give."""

from collections import Counter, deque
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from random import Random
from typing import NamedTuple

from gtfsbench.grading.values import as_number, as_seconds, as_text
from gtfsbench.sets.generated.templates import Template, Value
from gtfsbench.sets.question import Question

_TRIES = 4  # new questions that a template may try in one turn, looking for an answer that is not yet too common


class Drawn(NamedTuple):
    """A question, with the template and the values that it was made from."""

    question: Question
    template: Template
    values: dict[str, Value]


class Supply:
    """One template's questions, which are made as they are needed."""

    def __init__(self, group: str, questions: Iterator[Drawn]) -> None:
        self.group = group  # groups get equal shares of a set
        self.is_empty: bool | None = None  # unknown until its first turn
        self._fresh = questions
        self._waiting: list[Drawn] = []

    def take(self, answers: "_Answers") -> Drawn | None:
        """Take a question whose answer is not too common. The others wait, since the limit grows with the set."""
        for drawn in self._candidates():
            self.is_empty = False
            if answers.admit(drawn.question):
                self._waiting.remove(drawn)
                return drawn
        self.is_empty = self.is_empty is not False
        return None

    def _candidates(self) -> Iterator[Drawn]:
        yield from self._waiting
        for drawn in islice(self._fresh, _TRIES if len(self._waiting) < 10 * _TRIES else 0):
            self._waiting.append(drawn)
            yield drawn


class _Answers:
    """Keeps any one reply from being right for over a tenth of the questions, or for two of the first 19."""

    def __init__(self) -> None:
        self._total = 0
        self._fitted: Counter[Hashable] = Counter()

    def admit(self, question: Question) -> bool:
        """Count the question in, unless its answer is already too common."""
        replies = _fitting_replies(question)
        if any(self._fitted[reply] >= max(1, (self._total + 1) // 10) for reply in replies):
            return False
        self._total += 1
        self._fitted.update(replies)
        return True


def _fitting_replies(question: Question) -> list[Hashable]:
    """Return keys that two questions share if one reply is right for both, as with the id "3" and the count 3."""
    if not question.answerable:
        return [None]
    if isinstance(question.answer, list):
        return [frozenset(map(as_text, question.answer))]
    number = (as_seconds if question.type == "time" else as_number)(question.answer)
    if number is None:
        return [as_text(question.answer)]
    slack = question.tolerance or 0
    return list(range(round(float(number) - slack), round(float(number) + slack) + 1))


def take_turns(supplies: Sequence[Supply], seed: int) -> Iterator[Drawn]:
    """Yield questions until none is left. The groups alternate, and within a group the templates take turns."""
    shuffled = list(supplies)
    Random(seed).shuffle(shuffled)
    groups = dict.fromkeys(supply.group for supply in supplies)
    queues = [deque(supply for supply in shuffled if supply.group == group) for group in groups]
    answers, progressed = _Answers(), True
    while progressed:
        progressed = False
        for queue in queues:
            for _ in range(len(queue)):
                queue.rotate(-1)
                if drawn := queue[-1].take(answers):
                    progressed = True
                    yield drawn
                    break
