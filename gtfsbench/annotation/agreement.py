"""Measure how far annotators agree on the categories of errors."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from gtfsbench.record import Record


class Agreement(Record):
    """The agreement of two annotators."""

    first: str
    second: str
    total: int  # failures to which both gave a category
    agreed: int
    kappa: float | None

    @property
    def sentence(self) -> str:
        """The agreement in words."""
        kappa = "undefined" if self.kappa is None else f"{self.kappa:.2f}"
        return f"{self.first} and {self.second} agree on {self.agreed:,} of {self.total:,}: kappa {kappa}."


def cohens_kappa(pairs: Sequence[tuple[str, str]]) -> float | None:
    """Return Cohen's kappa. It is undefined if both gave one and the same category throughout."""
    first, second = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    by_chance = sum(count * second[category] for category, count in first.items())
    total, agreed = len(pairs), sum(a == b for a, b in pairs)
    return (total * agreed - by_chance) / (total**2 - by_chance) if by_chance < total**2 else None


def agreements(ratings: Iterable[Mapping[str, str]]) -> list[Agreement]:
    """Compare each two annotators. `ratings` holds, for each failure, the category that each annotator gave it."""
    shared: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for rating in ratings:
        for first, second in combinations(sorted(rating), 2):
            shared.setdefault((first, second), []).append((rating[first], rating[second]))
    return [
        Agreement(first=a, second=b, total=len(pairs), agreed=sum(x == y for x, y in pairs), kappa=cohens_kappa(pairs))
        for (a, b), pairs in sorted(shared.items())
    ]
