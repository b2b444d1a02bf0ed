"""95% intervals for questions that come in clusters, such as a question's repeats and variants."""

from collections.abc import Iterable, Sequence
from math import fsum, sqrt

Z = 1.959963984540054
Interval = tuple[float, float]
Cluster = tuple[float, float]  # how many values, and their sum


def clusters(values: Iterable[tuple[str, float]]) -> list[Cluster]:
    """The size and the sum of each cluster, given values with the names of their clusters."""
    found: dict[str, Cluster] = {}
    for name, value in values:
        size, total = found.get(name, (0, 0))
        found[name] = (size + 1, total + value)
    return list(found.values())


def accuracy_interval(groups: Sequence[Cluster]) -> Interval:
    """Wilson's interval, with the number of questions divided by the design effect of their clusters."""
    count, share = _mean(groups)
    if len(groups) > 1 and 0 < share < 1:
        clustered = _variance(groups) * len(groups) / (len(groups) - 1)
        effective = count / max(1, clustered / (share * (1 - share) / (count - 1)))
    else:  # nothing shows how alike a cluster's questions are, so assume that they are wholly alike
        effective = count**2 / sum(size**2 for size, _ in groups)
    centre = (share + Z**2 / (2 * effective)) / (1 + Z**2 / effective)
    half = Z * sqrt(share * (1 - share) / effective + (Z / (2 * effective)) ** 2) / (1 + Z**2 / effective)
    return (centre - half if share > 0 else 0.0, centre + half if share < 1 else 1.0)


def difference_interval(groups: Sequence[Cluster]) -> Interval:
    """Bonett and Price's interval for a mean of paired differences (-1, 0 or 1), with a clustered variance.

    It adds one cluster that flips each way, so that a few questions with no flips prove little.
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
