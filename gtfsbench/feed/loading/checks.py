"""Report what is wrong with a feed's tables, as notices with counts. The checks do not change any row."""

from collections.abc import Iterator, Mapping

import duckdb

from gtfsbench.feed.spec import EXTENDED_ROUTE_TYPES, TABLES, Field, Table

_OUT_OF_RANGE = {
    "latitude": ("NOT BETWEEN -90 AND 90", "outside -90 to 90"),
    "longitude": ("NOT BETWEEN -180 AND 180", "outside -180 to 180"),
    "non-negative": ("< 0", "below 0"),
    "positive": ("<= 0", "that is not above 0"),
    "non-zero": ("= 0", "of 0"),
}
_ONE_OF = (("stops", "locations"), ("calendar", "calendar_dates"))
# Each key is a table and the column to quote. Each value is SQL that selects the faulty rows, and words for the fault.
_FAULTS = {
    ("trips", "trip_id"): ("ANTI JOIN (SELECT DISTINCT trip_id FROM stop_times) USING (trip_id)", "no stop times"),
    ("calendar", "service_id"): ("WHERE end_date < start_date", "an end_date before the start_date"),
    ("stops", "stop_id"): ("WHERE stop_lat + stop_lon IS NULL AND coalesce(location_type, 0) <= 2", "no coordinates"),
    ("stop_times", "trip_id"): ("WHERE coalesce(stop_id, location_id, location_group_id) IS NULL", "no stop_id"),
}


def check_tables(connection: duckdb.DuckDBPyConnection, published: Mapping[str, list[str]]) -> Iterator[str]:
    """Yield a notice for each fault. `published` has the columns of each standard table that the feed holds."""
    for names in (*((name,) for name, table in TABLES.items() if table.presence == "required"), *_ONE_OF):
        if not any(name in published for name in names):
            yield f"The feed has no {' or '.join(TABLES[name].file for name in names)}, which GTFS requires."
    for name, columns in published.items():
        table = TABLES[name]
        required = [field.name for field in table.fields.values() if field.presence == "required"]
        if missing := [column for column in required if column not in columns]:
            yield f"{table.file} lacks the required column(s) {', '.join(missing)}."
        for field in (table.fields[column] for column in columns if column in table.fields):
            for rows, fault in _field_faults(name, field):
                yield from _count(connection, table, field.name, rows, fault)
        yield from _duplicates(connection, table, columns)
    for (name, example), (rows, fault) in _FAULTS.items():
        yield from _count(connection, TABLES[name], example, rows, fault)


def _field_faults(table: str, field: Field) -> Iterator[tuple[str, str]]:
    name = field.name
    if field.presence == "required" and field.empty is None:
        yield f"WHERE {name} IS NULL", f"a blank {name}, which is required"
    if limit := _OUT_OF_RANGE.get(field.sign or field.type):
        yield f"WHERE {name} {limit[0]}", f"a {name} {limit[1]}"
    if field.values:
        # Every other enum is a range, which DuckDB checks against its statistics without a scan.
        unknown = f"{name} < {min(field.values)} OR {name} > {max(field.values)}"
        if name == "route_type":
            unknown = f"{name} NOT IN {tuple(field.values)} AND {name} // 100 NOT IN {tuple(EXTENDED_ROUTE_TYPES)}"
        yield f"WHERE {unknown}", f"a {name} that GTFS does not define"
    if field.references:
        targets = " UNION ".join(f"SELECT {column} AS {name} FROM {target}" for target, column in field.references)
        dangling = f"FROM (SELECT DISTINCT {name} FROM {table}) ANTI JOIN ({targets}) USING ({name})"
        files = " or ".join(TABLES[target].file for target, _ in field.references)
        yield f"SEMI JOIN ({dangling}) USING ({name})", f"a {name} that is not in {files}"


def _count(connection: duckdb.DuckDBPyConnection, table: Table, column: str, rows: str, fault: str) -> Iterator[str]:
    groups = f"SELECT {column}, count(*) AS n FROM {table.name} {rows} GROUP BY ALL"
    [(count, kinds, example)] = connection.execute(f"SELECT sum(n), count(*), min({column}) FROM ({groups})").fetchall()
    if count:
        among = f"{kinds:,} values of {column}, such as" if kinds > 1 else column
        such_as = "" if example is None else f" ({among} {str(example)[:60]})"
        yield f"{table.file}: {count:,} row(s) have {fault}{such_as}."


def _duplicates(connection: duckdb.DuckDBPyConnection, table: Table, columns: list[str]) -> Iterator[str]:
    key = [name for name in table.key if name in columns]
    if not key or any(table.fields[name].presence == "required" for name in table.key if name not in key):
        return
    suspects = table.name
    if len(key) == 2 and table.fields[key[1]].kind == "integer":
        # Trips (or shapes) with the same sequence numbers are checked as one, which avoids grouping by every key.
        owner, sequence = key
        suspects += f""" SEMI JOIN (
            WITH numbered AS MATERIALIZED (
                SELECT {owner}, hash(sum(hash({sequence}))) AS numbers FROM {table.name} GROUP BY {owner}),
            examples AS (SELECT numbers, any_value({owner}) AS {owner} FROM numbered GROUP BY numbers)
            SELECT {owner} FROM numbered WHERE numbers IN (
                SELECT e.numbers FROM {table.name} JOIN examples e USING ({owner})
                GROUP BY e.numbers, {sequence} HAVING count(*) > 1)) USING ({owner})"""
    listed = ", ".join(key)
    [(count, example)] = connection.execute(f"""
        SELECT sum(copies - 1), min(concat_ws(', ', {listed})) FROM (
            SELECT {listed}, count(*) AS copies FROM {suspects} GROUP BY ALL HAVING copies > 1)
        WHERE concat({listed}) <> ''
    """).fetchall()
    if count:
        yield f"{table.file}: {count:,} duplicate row(s) repeat an earlier row's {listed}, such as {example[:60]}."
