"""Finding out whether a "which has the most" query has one answer on a feed."""

import re

_TOP_ROW = re.compile(r"\bORDER\s+BY\b[^;]*?(?=\s+LIMIT\s+1\s*;?\s*\Z)", re.IGNORECASE)


def tie_breaks(sql: str) -> tuple[str, ...]:
    """For a query that ends in `ORDER BY ... LIMIT 1`, two that break a tie in opposite ways; otherwise none.

    If their results differ, the top row is tied and either answer could be defended.
    """
    match = _TOP_ROW.search(sql)
    if not match:
        return ()
    return tuple(f"{sql[: match.end()]}, 1 {way} LIMIT 1" for way in ("ASC", "DESC"))
