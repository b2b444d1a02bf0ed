"""Write a list of names in a sentence."""

from collections.abc import Iterable, Sequence


def listed(names: Iterable[str]) -> str:
    """Join the distinct names, as in "a, b and c"."""
    *others, last = dict.fromkeys(names) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def first_few(names: Sequence[str], most: int = 5, separator: str = ", ") -> str:
    """List the first few names, and say how many more there are."""
    return separator.join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
