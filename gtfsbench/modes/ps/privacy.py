"""Keep the cell values of a user's own tables out of the errors that a model is sent."""

import re
from collections.abc import Collection

from gtfsbench.execute.program import FAILURES, Execution, Program

_ERROR_TYPE = re.compile(r"[A-Z][A-Za-z ]{0,30}Error\b")
# DuckDB raises these before it reads any row.
_STATIC_ERRORS = ("Parser Error", "Catalog Error", "Binder Error")
# With these, a query can read a table that it does not name, or turn values into the names of columns.
_DYNAMIC_SQL = re.compile(r"\b(pivot\w*|query|query_table)\b", re.IGNORECASE)


def without_cell_values(execution: Execution, program: Program, own_tables: Collection[str]) -> Execution:
    """Cut an error down to its type and line if it could quote a value from one of these tables.

    An error can hold a value in any form, whole or in part, so searching its text for values would miss some.
    """
    if not own_tables or not execution.error or execution.status in ("timeout", "memory"):
        return execution
    if program.language == "sql" and not _DYNAMIC_SQL.search(program.text):
        reads_own_table = any(name in program.text.lower() for name in own_tables)
        if not reads_own_table or execution.error.startswith(_STATIC_ERRORS):
            return execution
    found = _ERROR_TYPE.match(execution.error)
    cause = (found[0] if found else FAILURES[execution.status]) + (
        f" on line {execution.line}" if execution.line else ""
    )
    return execution.model_copy(update={"error": f"{cause}. The details are withheld, as they may quote private data."})
