"""Select the rows that a choice of trips needs, and drop those whose reference is gone."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from gtfsbench.feed.spec import TABLES
from gtfsbench.feed.trimming.candidates import Dates
from gtfsbench.feed.trimming.text_tables import FeedText, TextTable

TextTables = defaultdict[str, TextTable]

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
# As in the views, the first row of a repeated key counts. In other tables only exact repeats go.
_FIRST_COUNTS = {"stops": ("stop_id",), "routes": ("route_id",), "trips": ("trip_id",)}
# Tables whose rows mean nothing unless a row of another names them. Each comes after those that name it.
_ONLY_IF_NAMED = ("areas", "networks", "fare_products", "fare_media", "rider_categories", "timeframes", "levels")


def all_rows(source: FeedText, omitted: Collection[str]) -> TextTables:
    return defaultdict(TextTable, {table: source.whole(table) for table in source.tables if table not in omitted})


def trip_rows(source: FeedText, trips: Collection[str], omitted: Collection[str], *, whole: bool = False) -> TextTables:
    """Return the feed with these trips only. Unless `whole`, unused stops, routes and services are dropped too."""
    by_trip = ("trips", "stop_times", "frequencies")
    sheets = all_rows(source, {*omitted, *by_trip, "shapes"})
    for table in by_trip:
        sheets[table] = source.part(table, "trip_id", trips)
    if "shapes" in omitted:
        sheets["trips"] = sheets["trips"].without("shape_id")
    else:
        sheets["shapes"] = source.part("shapes", "shape_id", sheets["trips"].values("shape_id"))
    if not whole:
        _keep_used(sheets, entrances="pathways" not in omitted)
    return sheets


def _keep_used(sheets: TextTables, *, entrances: bool) -> None:
    def keep(table: str, column: str, values: Collection[str]) -> None:
        sheets[table] = sheets[table].having(column, values)

    calls = sheets["stop_times"]
    keep("routes", "route_id", sheets["trips"].values("route_id"))
    if sheets["agency"].values("agency_id").issuperset(agencies := sheets["routes"].cells("agency_id")):
        keep("agency", "agency_id", set(agencies))
    keep("locations", "id", calls.values("location_id"))
    for table in ("location_groups", "location_group_stops"):
        keep(table, "location_group_id", calls.values("location_group_id"))
    keep("booking_rules", "booking_rule_id", calls.values("pickup_booking_rule_id", "drop_off_booking_rule_id"))
    services = sheets["trips"].values("service_id") | sheets["timeframes"].values("service_id")
    for table in ("calendar", "calendar_dates"):
        keep(table, "service_id", services | sheets["booking_rules"].values("prior_notice_service_id"))

    stops = calls.values("stop_id") | sheets["location_group_stops"].values("stop_id")
    for _ in ("platforms of boarding areas", "stations"):
        stops |= sheets["stops"].having("stop_id", stops).values("parent_station")
    if entrances:
        inside = sheets["stops"].having("location_type", {"2", "3", "4"})
        stops |= inside.having("parent_station", stops).values("stop_id")
    keep("stops", "stop_id", stops)


def clip_dates(sheets: TextTables, dates: Dates) -> None:
    """Limit the calendar to the chosen dates, since on other days only some of the trips would run."""
    first, last = (day.isoformat().replace("-", "") for day in dates)

    def clip(day: str) -> str:
        return day and min(max(day, first), last)

    sheets["calendar_dates"] = sheets["calendar_dates"].where(lambda day: first <= day <= last, "date")
    weekly = sheets["calendar"].where(lambda start, end: start <= last and end >= first, "start_date", "end_date")
    sheets["calendar"] = weekly.changed("start_date", clip).changed("end_date", clip)
    sheets["feed_info"] = sheets["feed_info"].changed("feed_start_date", clip).changed("feed_end_date", clip)


def drop_invalid_rows(sheets: TextTables) -> list[str]:
    """Drop duplicate rows, and rows whose reference is gone. Return notices of what was wrong in the feed itself."""
    notices = []
    rules = sheets["fare_rules"]
    while True:
        before = sum(len(sheet.rows) for sheet in sheets.values())
        for table in [table for table, sheet in sheets.items() if sheet.rows]:
            notices += _drop_dangling(sheets, table)
        _drop_changed_fares(sheets, rules)
        if before == sum(len(sheet.rows) for sheet in sheets.values()):
            break
    for table, sheet in sheets.items():
        firsts: dict[tuple[str, ...], tuple[str, ...]] = {}
        key = _FIRST_COUNTS.get(table)
        for cells, row in zip(sheet.tuples(*key) if key else sheet.rows, sheet.rows, strict=True):
            firsts.setdefault(cells, row)
        if repeats := len(sheet.rows) - len(firsts):
            sheets[table] = replace(sheet, rows=tuple(firsts.values()))
            notices.append(f"{TABLES[table].file}: repeated rows left out: {repeats:,}.")
    return notices


def _drop_dangling(sheets: TextTables, table: str) -> list[str]:
    notices = []
    for column in sheets[table].columns:
        field = TABLES[table].fields.get(column)
        if not field or not field.references:
            continue
        known = {""}.union(*(sheets[target].values(key) for target, key in field.references))
        if not (gone := sheets[table].values(column) - known):
            continue
        if (table, column) in _BLANKED:
            blanks = dict.fromkeys(gone, "")
            sheets[table] = sheets[table].changed(column, lambda cell: blanks.get(cell, cell))  # noqa: B023
            notices.append(f"{TABLES[table].file}: blanked {column} where it names nothing, such as {min(gone)}.")
        else:
            sheets[table] = sheets[table].having(column, known)
    return notices


def _drop_changed_fares(sheets: TextTables, published: TextTable) -> None:
    """Drop fares that lost a zone or all their rules, since they would now apply to other rides."""
    scope = ("fare_id", "route_id", "origin_id", "destination_id")
    zones = sheets["stops"].values("zone_id")
    broken = set(published.where(lambda zone: zone and zone not in zones, "contains_id").tuples(*scope))
    if broken:
        sheets["fare_rules"] = sheets["fare_rules"].where(lambda *cells: cells not in broken, *scope)
    lost = published.values("fare_id") - sheets["fare_rules"].values("fare_id")
    sheets["fare_attributes"] = sheets["fare_attributes"].where(lambda fare: fare not in lost, "fare_id")


def drop_unnamed(sheets: TextTables) -> None:
    """Drop the fare products, levels and such that nothing names any more, and the translations of what is gone."""
    for table in _ONLY_IF_NAMED:
        if sheets[table].rows:
            key = TABLES[table].key[0]
            named = [
                sheets[other].values(field.name)
                for other in list(sheets)
                for field in TABLES[other].fields.values()
                if (table, key) in field.references
            ]
            sheets[table] = sheets[table].having(key, set[str]().union(*named))
    known: dict[tuple[str, tuple[str, ...]], set[tuple[str, ...]]] = {}

    def translates(table: str, field: str, record: str, sub_record: str, value: str, old_style: str) -> bool:
        if table not in TABLES:
            # Before the reference had translations, trans_id held the text itself, from any table.
            return any(translates(name, column, "", "", old_style, "") for name, column in texts)
        cells = (record, sub_record) if sub_record else (record,) if record else (value,)
        columns = TABLES[table].key[: len(cells)] if record else (field,)
        if (table, columns) not in known:
            known[table, columns] = set(sheets[table].tuples(*columns))
        return table == "feed_info" or cells in known[table, columns]

    texts = [
        (table, column)
        for table, sheet in sheets.items()
        for column in sheet.columns
        if table != "translations" and column.endswith(("_name", "_headsign", "_desc", "_url"))
    ]
    sheets["translations"] = sheets["translations"].where(
        translates, "table_name", "field_name", "record_id", "record_sub_id", "field_value", "trans_id"
    )
