"""Name routes so that they can be told apart."""

from collections import Counter
from collections.abc import Container

from duckdb import DuckDBPyConnection

_ROUTES = """
    SELECT route_id, route_short_name, route_long_name, agency_name, mode FROM derived.routes
    LEFT JOIN (SELECT agency_id, min(agency_name) AS agency_name FROM agency GROUP BY ALL) USING (agency_id)"""


def route_names(connection: DuckDBPyConnection, among: Container[str] | None = None) -> dict[str, str]:
    """Return each route's short and long name by its id. A shared name also gets the agency, the mode or the id."""
    rows = [row for row in connection.sql(_ROUTES).fetchall() if among is None or row[0] in among]
    plain = {key: _full_name(short or "", long or "") or key for key, short, long, *_ in rows}
    choices = {
        key: [plain[key], *(f"{plain[key]} ({detail})" for detail in (agency or mode, mode, f"id {key}"))]
        for key, _, _, agency, mode in rows
    }
    uses = Counter(name for names in choices.values() for name in set(names))
    return {key: next((name for name in names if uses[name] == 1), names[-1]) for key, names in choices.items()}


def _full_name(short: str, long: str) -> str:
    """Join the two names, unless one repeats the other."""
    return short if f" {long} " in f" {short} " else long if long.startswith(f"{short} ") else f"{short} {long}".strip()
