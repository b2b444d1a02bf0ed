"""Sort names as people do."""

import re


def natural_key(name: str) -> list[str | int]:
    """Return a sort key that compares runs of digits as numbers, so that `q2` comes before `q10`."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d{1,18})", name))]
