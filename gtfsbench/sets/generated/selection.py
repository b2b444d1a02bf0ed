"""Choosing a balanced set from the questions that templates can give."""

from collections import Counter, deque
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from random import Random

from gtfsbench.errors import InputError
from gtfsbench.grading.values import as_number, as_seconds, as_text
from gtfsbench.sets.question import Question

MOST_QUESTIONS = 10_000
_TRIES = 4  # new questions that a template may try in one turn, looking for an answer that is not yet too common


def select_questions(
    supplies: Sequence["Supply"], count: int, seed: int, source: str
) -> tuple[list[Question], tuple[str, ...]]:
    """Up to `count` questions about the feed at `source`, and notices. A smaller count gives the first of a larger."""
    if not 1 <= count <= MOST_QUESTIONS:
        raise InputError(f"Cannot generate {count:,} questions. Give a count from 1 to {MOST_QUESTIONS:,}.")
    shuffled = list(supplies)
    Random(seed).shuffle(shuffled)
    groups = dict.fromkeys(supply.group for supply in supplies)
    questions = list(islice(_in_turns([deque(s for s in shuffled if s.group == group) for group in groups]), count))
    skipped = sum(not supply.is_supported() for supply in supplies)
    if not questions:
        raise InputError(f"No question can be made from {source}. Check it with: gtfsbench feed info")
    notices = []
    if skipped:
        notices.append(f"Skipped {skipped} of {len(supplies)} templates, for which this feed has no clear answer.")
    if len(questions) < count:
        notices.append(
            f"This feed gives only {len(questions):,} of the {count:,} questions asked for: "
            "more would repeat a question, or let one answer fit over a tenth of them."
        )
    return questions, tuple(notices)


class Supply:
    """One template's questions, made as they are needed."""

    def __init__(self, group: str, questions: Iterator[Question]) -> None:
        self.group = group  # groups get equal shares of a set
        self._fresh = questions
        self._waiting: list[Question] = []
        self._has_given = False

    def take(self, answers: "_Answers") -> Question | None:
        """A question whose answer there is room for. The others wait, since room grows with the set."""
        for question in self._candidates():
            if answers.admit(question):
                self._waiting.remove(question)
                self._has_given = True
                return question
        return None

    def is_supported(self) -> bool:
        """Whether the template gives any question on this feed."""
        return self._has_given or next(self._candidates(), None) is not None

    def _candidates(self) -> Iterator[Question]:
        yield from self._waiting
        for question in islice(self._fresh, _TRIES if len(self._waiting) < 10 * _TRIES else 0):
            self._waiting.append(question)
            yield question


class _Answers:
    """Keeps every constant reply from fitting more than a tenth of the questions so far, or one while they are few."""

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
    """Keys that two questions share if one reply could be right for both: the id "3" and the count 3, say."""
    if not question.answerable:
        return [None]
    if isinstance(question.answer, list):
        return [frozenset(map(as_text, question.answer))]
    number = (as_seconds if question.type == "time" else as_number)(question.answer)
    if number is None:
        return [as_text(question.answer)]
    slack = question.tolerance or 0
    return list(range(round(float(number) - slack), round(float(number) + slack) + 1))


def _in_turns(queues: list[deque[Supply]]) -> Iterator[Question]:
    """The groups alternate, and within a group the templates take turns."""
    answers = _Answers()
    progressed = True
    while progressed:
        progressed = False
        for queue in queues:
            for _ in range(len(queue)):
                queue.rotate(-1)
                if question := queue[-1].take(answers):
                    progressed = True
                    yield question
                    break
