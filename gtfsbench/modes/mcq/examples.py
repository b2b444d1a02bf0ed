"""Choose the worked examples for a question."""

import random
from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice

from gtfsbench.modes.mcq.prompts import Selector
from gtfsbench.sets.question import Question


class Examples:
    """Chooses examples. Questions of one category and type get the same ones, so their prompts share a prefix."""

    def __init__(
        self, pool: Sequence[Question], selector: Selector, seed: int, text: Callable[[Question], str]
    ) -> None:
        self._pool = [question for question in pool if question.labelled and not question.variant]
        self._selector, self._seed, self._text = selector, seed, text
        self._ranked = cache(self._rank)

    def choose(self, question: Question, count: int) -> list[Question]:
        """Choose at most `count`: of the same category and type first, then of the category, then of any."""
        ranked = (q for distance in range(3) for q in self._ranked(question.category, question.multiple, distance))
        return list(islice((example for example in ranked if not gives_away(example, question)), count))

    def _rank(self, category: str, multiple: bool, distance: int) -> list[Question]:
        group = [q for q in self._pool if distance == (2 if q.category != category else q.multiple != multiple)]
        if self._selector == "random" or len(group) < 2:
            return random.Random(self._seed).sample(group, len(group))
        from gtfsbench.models.local.embeddings import embed

        vectors = embed([self._text(question) for question in group])
        # Rounding keeps the order the same on machines whose arithmetic differs in the last places.
        closeness = (vectors @ vectors.mean(axis=0)).round(5)
        return [group[row] for row in sorted(range(len(group)), key=lambda row: -closeness[row])]


def gives_away(example: Question, question: Question) -> bool:
    """Return whether the example is the question itself, one of its variants, or a duplicate under another id."""
    if (example.source or example.id) == (question.source or question.id):
        return True
    if example.question.casefold().split() != question.question.casefold().split():
        return False
    # "Which of these is true?" is a new question each time that its options are new.
    shared = set((example.options or {}).values()) & set((question.options or {}).values())
    return bool(shared) or not (example.options and question.options)
