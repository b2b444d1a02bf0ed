"""Select the rows that a choice of trips needs, and drop those whose reference is gone."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache
from operator import itemgetter

from gtfsbench.feed.spec import TABLES
from gtfsbench.feed.trimming.candidates import Dates
from gtfsbench.feed.trimming.text_tables import FeedText, Row, having, values

TextTables = defaultdict[str, list[Row]]

# The tables that a feed can do without, in sets that are kept or left out together. Entrances go with pathways.
EXTRAS: tuple[tuple[str, ...], ...] = (
    ("fare_attributes", "fare_rules"),
    (
        "fare_products", "fare_leg_rules", "fare_leg_join_rules", "fare_transfer_rules", "fare_media",
        "rider_categories", "timeframes", "areas", "stop_areas", "networks", "route_networks",
    ),
    ("translations",),
    ("pathways",),
)  # fmt: skip

# A trip is usable without these fields, so a broken reference in one is blanked and the row is kept.
_BLANKED = {
    ("stops", "parent_station"),
    ("stops", "level_id"),
    ("routes", "agency_id"),
    ("trips", "shape_id"),
    ("stop_times", "pickup_booking_rule_id"),
    ("stop_times", "drop_off_booking_rule_id"),
}
# As in the views, only the first row with a duplicate key is kept. Other tables lose only exact duplicates.
_FIRST_COUNTS = {"stops": "stop_id", "routes": "route_id", "trips": "trip_id"}
# Tables whose rows are needed only if another row refers to them. Each is listed after the tables that do so.
_ONLY_IF_NAMED = ("areas", "networks", "fare_products", "fare_media", "rider_categories", "timeframes", "levels")
_TEXTS = ("_name", "_headsign", "_desc", "_url")  # how the names of the columns that can be translated end


def all_rows(source: FeedText, omitted: Collection[str]) -> TextTables:
    return defaultdict(list, {table: source.rows(table) for table in source.tables if table not in omitted})


def trip_rows(source: FeedText, trips: Collection[str], omitted: Collection[str]) -> TextTables:
    """Return the feed with only these trips, and their stop times, frequencies and shapes."""
    by_trip = ("trips", "stop_times", "frequencies")
    tables = all_rows(source, {*omitted, *by_trip, "shapes"})
    tables |= {table: source.part(table, "trip_id", trips) for table in by_trip}
    if "shapes" in omitted:
        tables["trips"] = [Row(cell for cell in row.items() if cell[0] != "shape_id") for row in tables["trips"]]
    else:
        tables["shapes"] = source.part("shapes", "shape_id", values(tables["trips"], "shape_id"))
    return tables


def drop_unused(tables: TextTables, *, keep_entrances: bool) -> None:
    """Drop the routes, agencies, zones, services and stops that no trip uses."""

    def keep(table: str, column: str, wanted: Collection[str]) -> None:
        tables[table] = having(tables[table], column, wanted)

    calls = tables["stop_times"]
    keep("routes", "route_id", values(tables["trips"], "route_id"))
    if (agencies := {route["agency_id"] for route in tables["routes"]}) <= values(tables["agency"], "agency_id"):
        keep("agency", "agency_id", agencies)
    keep("locations", "id", values(calls, "location_id"))
    for table in ("location_groups", "location_group_stops"):
        keep(table, "location_group_id", values(calls, "location_group_id"))
    keep("booking_rules", "booking_rule_id", values(calls, "pickup_booking_rule_id", "drop_off_booking_rule_id"))
    services = values(tables["trips"] + tables["timeframes"], "service_id")
    for table in ("calendar", "calendar_dates"):
        keep(table, "service_id", services | values(tables["booking_rules"], "prior_notice_service_id"))

    stops = values(calls + tables["location_group_stops"], "stop_id")
    for _ in ("platforms of boarding areas", "stations"):
        stops |= values(having(tables["stops"], "stop_id", stops), "parent_station")
    if keep_entrances:
        inside = having(tables["stops"], "location_type", {"2", "3", "4"})
        stops |= values(having(inside, "parent_station", stops), "stop_id")
    keep("stops", "stop_id", stops)


def clip_dates(tables: TextTables, dates: Dates) -> None:
    """Limit the calendar to the chosen dates, since on other days only some of the trips would run."""
    first, last = (day.isoformat().replace("-", "") for day in dates)

    def clipped(row: Row, *columns: str) -> Row:
        return Row(row | {column: min(max(row[column], first), last) for column in columns if row[column]})

    tables["calendar_dates"] = [row for row in tables["calendar_dates"] if first <= row["date"] <= last]
    weekly = (row for row in tables["calendar"] if row["start_date"] <= last and row["end_date"] >= first)
    tables["calendar"] = [clipped(row, "start_date", "end_date") for row in weekly]
    tables["feed_info"] = [clipped(row, "feed_start_date", "feed_end_date") for row in tables["feed_info"]]


def drop_invalid_rows(tables: TextTables) -> list[str]:
    """Drop duplicate rows, and rows whose reference is gone. Return notices of what was wrong in the feed itself."""
    notices: list[str] = []
    rules, before = tables["fare_rules"], None
    while before != (before := sum(map(len, tables.values()))):  # a dropped row can leave another without its reference
        for table in list(tables):
            notices += _drop_dangling(tables, table)
        _drop_changed_fares(tables, rules)
    for table, rows in tables.items():
        firsts: dict[object, Row] = {}
        for row in rows:
            firsts.setdefault(row[_FIRST_COUNTS[table]] if table in _FIRST_COUNTS else tuple(row.values()), row)
        if repeats := len(rows) - len(firsts):
            tables[table] = list(firsts.values())
            notices.append(f"{TABLES[table].file}: repeated rows left out: {repeats:,}.")
    return notices


def _drop_dangling(tables: TextTables, table: str) -> Iterator[str]:
    for column in tables[table][0] if tables[table] else ():
        field = TABLES[table].fields.get(column)
        if not field or not field.references:
            continue
        known = {""}.union(*(values(tables[target], key) for target, key in field.references))
        if (table, column) not in _BLANKED:
            tables[table] = having(tables[table], column, known)
        elif gone := values(tables[table], column) - known:
            tables[table] = [Row(row | {column: ""}) if row[column] in gone else row for row in tables[table]]
            yield f"{TABLES[table].file}: blanked {column} where it names nothing, such as {min(gone)}."


def _drop_changed_fares(tables: TextTables, published: list[Row]) -> None:
    """Drop fares that lost a zone or all their rules, since they would now apply to other rides."""
    scope = itemgetter("fare_id", "route_id", "origin_id", "destination_id")
    zones = {"", *values(tables["stops"], "zone_id")}
    broken = {scope(rule) for rule in published if rule["contains_id"] not in zones}
    tables["fare_rules"] = [rule for rule in tables["fare_rules"] if scope(rule) not in broken]
    lost = values(published, "fare_id") - values(tables["fare_rules"], "fare_id")
    tables["fare_attributes"] = [fare for fare in tables["fare_attributes"] if fare["fare_id"] not in lost]


def drop_unnamed(tables: TextTables) -> None:
    """Drop rows that nothing refers to any more, such as fare products and levels, and translations of dropped rows."""
    for table in filter(tables.get, _ONLY_IF_NAMED):
        key = TABLES[table].key[0]
        named = [
            values(rows, field.name)
            for other, rows in tables.items()
            for field in TABLES[other].fields.values()
            if (table, key) in field.references
        ]
        tables[table] = having(tables[table], key, set[str]().union(*named))

    @cache
    def known(table: str, *columns: str) -> set[tuple[str, ...]]:
        return {tuple(row[column] for column in columns) for row in tables[table]}

    def has_original(row: Row) -> bool:
        if (table := row["table_name"]) not in TABLES:
            # Before the reference had translations, trans_id held the text itself, from any table.
            return any((row["trans_id"],) in known(*text) for text in texts)
        if row["record_id"]:
            key = (row["record_id"], row["record_sub_id"]) if row["record_sub_id"] else (row["record_id"],)
            return table == "feed_info" or key in known(table, *TABLES[table].key[: len(key)])
        return table == "feed_info" or (row["field_value"],) in known(table, row["field_name"])

    texts = [(table, column) for table, rows in tables.items() if rows for column in rows[0] if column.endswith(_TEXTS)]
    tables["translations"] = list(filter(has_original, tables["translations"]))
