"""Quote values and names for DuckDB's SQL."""


def literal(value: str | float) -> str:
    """Return a number as it is, and text as a quoted SQL string."""
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)


def identifier(name: str) -> str:
    """Quote the name of a table or a column."""
    return '"' + name.replace('"', '""') + '"'
