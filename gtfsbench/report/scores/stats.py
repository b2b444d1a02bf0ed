"""95% intervals and paired tests for questions that come in clusters, such as a question's repeats and variants."""

from collections.abc import Iterable, Sequence
from math import fsum, sqrt

Z = 1.959963984540054
_ONE_SIDED_Z = 1.6448536269514722
Interval = tuple[float, float]
Cluster = tuple[float, float]  # how many values, and their sum


def clusters(values: Iterable[tuple[str, float]]) -> list[Cluster]:
    """Return the size and the sum of each cluster, given values with the names of their clusters."""
    found: dict[str, Cluster] = {}
    for name, value in values:
        size, total = found.get(name, (0, 0))
        found[name] = (size + 1, total + value)
    return list(found.values())


def accuracy_interval(groups: Sequence[Cluster]) -> Interval:
    """Return Wilson's score interval, extended to clusters. Each cluster counts as one observation of its mean.

    A sample near 100% says little about how failures cluster. So the lower limit assumes that the failures which the
    sample missed come in whole clusters, and the upper limit assumes the same of successes.
    """
    return _lower_limit(groups), 1 - _lower_limit([(size, size - total) for size, total in groups])


def _lower_limit(groups: Sequence[Cluster]) -> float:
    count, share = _mean(groups)
    if share <= 0:
        return 0.0
    n = count**2 / sum(size**2 for size, _ in groups)  # Kish's effective number of clusters
    # Adding failed clusters until the mean is p gives the variance p * (scale - p). That is the variance of a
    # variable that is 0 or `scale`, so Wilson's formula applies. For independent questions, `scale` is 1.
    spread = n * _variance(groups) * n / (n - 1) if len(groups) > 1 else 1.0
    scale = min(1.0, share + spread / share)
    successes = n * share / scale
    limit = (successes + Z**2 / 2 - Z * sqrt(max(0.0, successes * (1 - successes / n)) + Z**2 / 4)) / (n + Z**2)
    if successes < min(3.001, n / 2 - 0.001):
        # Wilson's limit is too high for so few successes. Brown, Cai and DasGupta (2001) use Poisson's one-sided
        # limit there, which this approximates by Byar's formula.
        poisson = successes * max(0.0, 1 - 1 / (9 * successes) - _ONE_SIDED_Z / (3 * sqrt(successes))) ** 3
        limit = min(limit, poisson / n)
    return scale * limit


def difference_interval(groups: Sequence[Cluster]) -> Interval:
    """Return Bonett and Price's interval for a mean of paired differences (-1, 0 or 1), with a clustered variance.

    It adds one cluster that flips each way, so that a few questions with no flips do not pass for a tie.
    """
    size = sum(size**2 for size, _ in groups) / _mean(groups)[0]
    padded = [*groups, (size, size), (size, -size)]
    centre, half = _mean(padded)[1], Z * sqrt(_variance(padded))
    return (max(-1.0, centre - half), min(1.0, centre + half))


def paired_p_value(groups: Sequence[Cluster]) -> float:
    """Return the exact two-sided p-value of a permutation test that flips the sign of whole clusters of differences.

    For independent questions this is McNemar's exact test.
    """
    import numpy as np

    steps = sorted(abs(round(total)) for _, total in groups if total)
    chances = np.zeros(sum(steps) + 1)  # of each possible sum of the clusters that favour the second run
    chances[0], reach = 1.0, 1
    for step in steps:
        chances[:reach] /= 2
        chances[step : step + reach] += chances[:reach].copy()
        reach += step
    gained = round(sum(total for _, total in groups if total > 0))
    return min(1.0, 2 * float(chances[: min(gained, sum(steps) - gained) + 1].sum()))


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct p-values for their number by Holm's method. They keep their order."""
    corrected, highest = list(p_values), 0.0
    for rank, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        corrected[at] = highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[at]))
    return corrected


def _mean(groups: Sequence[Cluster]) -> tuple[float, float]:
    count = sum(size for size, _ in groups)
    return count, sum(total for _, total in groups) / count


def _variance(groups: Sequence[Cluster]) -> float:
    count, mean = _mean(groups)
    return fsum((total - mean * size) ** 2 for size, total in groups) / count**2
