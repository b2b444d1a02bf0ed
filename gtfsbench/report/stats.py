"""95% intervals for questions that come in clusters: a source question and its variants stand or fall together."""

from collections.abc import Iterable, Sequence
from math import fsum, sqrt

Z = 1.959963984540054
Interval = tuple[float, float]
Cluster = tuple[float, float]  # how many values, and their sum


def clusters(values: Iterable[tuple[str, int]]) -> list[Cluster]:
    """Values, each with the name of its cluster, gathered by that name."""
    found: dict[str, Cluster] = {}
    for name, value in values:
        size, total = found.get(name, (0, 0))
        found[name] = (size + 1, total + value)
    return list(found.values())


def accuracy_interval(groups: Sequence[Cluster]) -> Interval:
    """Wilson's interval, on as many independent questions as these are worth."""
    count, share = _mean(groups)
    if len(groups) > 1 and 0 < share < 1:
        clustered = _variance(groups) * len(groups) / (len(groups) - 1)
        worth = count / max(1, clustered / (share * (1 - share) / (count - 1)))
    else:  # nothing shows how alike a cluster's questions are, so assume that they are wholly alike
        worth = count**2 / sum(size**2 for size, _ in groups)
    centre = (share + Z**2 / (2 * worth)) / (1 + Z**2 / worth)
    half = Z * sqrt(share * (1 - share) / worth + (Z / (2 * worth)) ** 2) / (1 + Z**2 / worth)
    return (centre - half if share > 0 else 0.0, centre + half if share < 1 else 1.0)


def difference_interval(groups: Sequence[Cluster]) -> Interval:
    """Bonett and Price's interval for a mean of paired differences (-1, 0 or 1), with a clustered variance.

    It imagines one more cluster flipping each way, so that a few questions with no flips prove little.
    """
    size = _mean(groups)[0] / len(groups)
    padded = [*groups, (size, size), (size, -size)]
    centre, half = _mean(padded)[1], Z * sqrt(_variance(padded))
    return (max(-1.0, centre - half), min(1.0, centre + half))


def _mean(groups: Sequence[Cluster]) -> tuple[float, float]:
    count = sum(size for size, _ in groups)
    return count, sum(total for _, total in groups) / count


def _variance(groups: Sequence[Cluster]) -> float:
    count, mean = _mean(groups)
    return fsum((total - mean * size) ** 2 for size, total in groups) / count**2
