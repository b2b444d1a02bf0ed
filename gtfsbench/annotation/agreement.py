"""How far annotators agree on the categories of errors."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations

from gtfsbench.record import Record


class Agreement(Record):
    """The agreement of two annotators."""

    first: str
    second: str
    total: int  # questions to which both gave a category
    agreed: int
    kappa: float | None

    @property
    def sentence(self) -> str:
        """The agreement in words."""
        kappa = "undefined" if self.kappa is None else f"{self.kappa:.2f}"
        return f"{self.first} and {self.second} agree on {self.agreed:,} of {self.total:,}: kappa {kappa}."


def cohens_kappa(pairs: Sequence[tuple[str, str]]) -> float | None:
    """None where it is undefined: both gave one and the same category throughout."""
    first, second = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    by_chance = sum(count * second[category] for category, count in first.items())
    total, agreed = len(pairs), sum(a == b for a, b in pairs)
    return (total * agreed - by_chance) / (total**2 - by_chance) if by_chance < total**2 else None


def agreements(categories: Mapping[str, Mapping[str, str]]) -> list[Agreement]:
    """For each two annotators with questions in common, given each annotator's categories by question."""
    found = []
    for first, second in combinations(sorted(categories), 2):
        theirs = categories[second]
        if pairs := [(category, theirs[id]) for id, category in categories[first].items() if id in theirs]:
            agreed = sum(a == b for a, b in pairs)
            found.append(
                Agreement(first=first, second=second, total=len(pairs), agreed=agreed, kappa=cohens_kappa(pairs))
            )
    return found
