"""Draw a stratified, seeded sample of a set."""

import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

from gtfsbench.errors import InputError
from gtfsbench.sets.question import Question

# From the coarsest to the finest. Official files are sorted by task and some hold one label, so the first rows mislead.
_STRATA: tuple[Callable[[Question], Hashable], ...] = (
    lambda question: question.category,
    lambda question: tuple(question.tags.get(tag) for tag in ("file", "type", "template")),
    lambda question: question.variant,
    lambda question: question.labels,
)


def sample_questions(questions: Sequence[Question], limit: int | None, seed: int) -> list[Question]:
    """Choose `limit` questions, and return them in the set's own order.

    Every category comes once before any comes twice. Beyond that, categories, files, kinds of variant and labels keep
    their shares of the set, so that the sample's accuracy estimates the set's. A larger limit only adds questions.
    """
    if limit is not None and limit < 1:
        raise InputError(f"--limit must be 1 or more, not {limit}.")
    if limit is None or limit >= len(questions):
        return list(questions)
    chance = random.Random(seed)

    def spread(rows: list[int], depth: int) -> list[int]:
        """Order the rows so that every prefix is a stratified sample."""
        if depth == len(_STRATA):
            return chance.sample(rows, len(rows))
        groups = defaultdict(list)
        for row in rows:
            groups[_STRATA[depth](questions[row])].append(row)
        places = {}
        for group in groups.values():
            offset = chance.random()
            for rank, row in enumerate(spread(group, depth + 1)):
                places[row] = (depth > 0 or rank > 0, (rank + offset) / len(group))
        return sorted(rows, key=places.__getitem__)

    return [questions[row] for row in sorted(spread(list(range(len(questions))), 0)[:limit])]
