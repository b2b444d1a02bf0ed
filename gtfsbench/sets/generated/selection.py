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


def take_turns(supplies: Sequence[tuple[str, Iterator[Drawn]]], seed: int) -> Iterator[Drawn]:
    """Yield questions until none is left. Each supply is the name of a group, and one template's questions.

    The groups alternate, and within a group the templates take turns. No reply may be right for over a tenth of the
    questions, or for two of the first 19.
    """
    queues: dict[str, deque[tuple[Iterator[Drawn], list[Drawn]]]] = {group: deque() for group, _ in supplies}
    shuffled = list(supplies)
    Random(seed).shuffle(shuffled)
    for group, questions in shuffled:
        queues[group].append((questions, []))
    fitted: Counter[Hashable] = Counter()
    total, before = 0, -1
    while total > before:
        before = total
        for queue in queues.values():
            for drawn, waiting in _candidates(queue):
                replies = _fitting_replies(drawn.question)
                if all(fitted[reply] < max(1, (total + 1) // 10) for reply in replies):
                    waiting.remove(drawn)
                    fitted.update(replies)
                    total += 1
                    yield drawn
                    break


def _candidates(queue: deque[tuple[Iterator[Drawn], list[Drawn]]]) -> Iterator[tuple[Drawn, list[Drawn]]]:
    """Offer each template's questions in turn. One that is not taken waits, since the limit grows with the set."""
    for _ in range(len(queue)):
        queue.rotate(-1)
        fresh, waiting = queue[-1]
        yield from ((drawn, waiting) for drawn in waiting)
        for drawn in islice(fresh, _TRIES if len(waiting) < 10 * _TRIES else 0):
            waiting.append(drawn)
            yield drawn, waiting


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
