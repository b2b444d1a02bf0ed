"""Turn a declaration into the SQL that creates its view or macro.

DuckDB pastes a macro's arguments into its body, where a caller's column `stop_lat` would be read as the macro's own.
So a table macro first evaluates its arguments in a WITH clause that reads no table. It then checks and converts them,
and only then runs the declared query, which is a second macro that never sees the caller's text.
"""

import re

from gtfsbench.feed.views.catalogue import Argument, Entry, Requirement

_PARAMETER = re.compile(r"\$(\w+)")
_CONVERSIONS = {
    "place": "(FROM derived.stops_meant({}))",
    "route": "(FROM derived.routes_meant({}))",
    "day": "(FROM derived.feed_day_meant({}))",
    "optional day": "(FROM derived.feed_day_meant({}, true))",
    "date": "{}::DATE",
    "time": "main.clock_seconds({})",
    "number": "{}::DOUBLE",
    "direction": "derived.direction_meant({})",
    "text": "{}::VARCHAR",
}
_HOURS_IN_ORDER = Requirement(
    "coalesce($from_time, 0) < $until_time", "until_time must be after from_time. For one in the night, write '25:00'."
)


def definition(entry: Entry) -> str:
    """Return the statements that create a view or macro."""
    if entry.arguments is None:
        return f"CREATE VIEW {entry.name} WITH (DEFER_BINDING) AS\n{entry.query};"
    if not entry.columns:
        expression = _PARAMETER.sub(r"\1", entry.query)
        return f"CREATE MACRO {entry.signature} AS\n{expression};"
    return _table_macro(entry, entry.arguments)


def _table_macro(entry: Entry, arguments: tuple[Argument, ...]) -> str:
    name = entry.name.removeprefix("derived.")
    query = _PARAMETER.sub(r'(SELECT "$\1" FROM query_table(_arguments))', entry.query)
    given = ", ".join(f'{each.name} AS "given {each.name}"' for each in arguments)
    converted = ", ".join(f'{_conversion(each)} AS "${each.name}"' for each in arguments)
    has_hours = {"from_time", "until_time"} <= {each.name for each in arguments}
    checks = "".join(
        f"WHEN NOT ({_PARAMETER.sub(_column, each.that)}) THEN error($${each.error}$$) "
        for each in (*entry.requires, *([_HOURS_IN_ORDER] if has_hours else []))
    )
    every_argument = ", ".join(f'"${each.name}"' for each in arguments)
    # The last branch gives no rows. It reads every argument, so that a wrong one is an error even where the plan finds
    # no service and stops early.
    return f"""
        CREATE MACRO derived.query_of_{name}(_arguments) AS TABLE {query};
        CREATE MACRO {entry.signature} AS TABLE
        WITH _given_to_{name} AS MATERIALIZED (SELECT {given}),
            _arguments_of_{name} AS MATERIALIZED (SELECT {converted} FROM _given_to_{name})
        FROM derived.query_of_{name}('_arguments_of_{name}')
        UNION ALL BY NAME
        SELECT NULL AS "{entry.columns.partition(",")[0]}" FROM _arguments_of_{name}
        WHERE CASE {checks}WHEN hash({every_argument}) = 0 THEN error('') END;
    """


def _conversion(argument: Argument) -> str:
    kind = "optional day" if (argument.kind, argument.default) == ("day", "NULL") else argument.kind
    return _CONVERSIONS[kind].format(f'"given {argument.name}"')


def _column(parameter: re.Match[str]) -> str:
    return f'"{parameter[0]}"'
