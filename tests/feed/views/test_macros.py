"""The macros, on the demo feed and on a connection locked as the sandbox locks it."""

import re
import shutil

import duckdb
import pytest
from needs import ROOT
from small_feeds import MONDAY, WEEK, column, rows, small_feed, timetable

from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.spec import TABLES
from gtfsbench.feed.views.catalogue import MACROS, VIEWS
from gtfsbench.locations import bundled

WEDNESDAY, CHRISTMAS = "'2026-12-23'", "'2026-12-25'"
ARGUMENTS = {
    "place": "'CEN'",
    "origin": "'CEN'",
    "destination": "'Airport'",
    "day": WEDNESDAY,
    "route": "'T'",
    "lat": "53.6",
    "lon": "-5.3",
    "words": "'airport'",
    "moment": "'2026-12-23 08:00'",
    "time": "'08:00'",
    "minutes": "30",
}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    copy = shutil.copy(load_feed().database, tmp_path_factory.mktemp("locked") / "other_name.duckdb")
    locked = {"enable_external_access": False, "autoload_known_extensions": False, "lock_configuration": True}
    with duckdb.connect(copy, read_only=True, config=locked) as connection:
        yield connection


def ask(demo, query):
    return demo.execute(query).fetchall()


def call(entry, **changed):
    required = [name for name in entry.parameters.split(", ") if name and ":=" not in name]
    return f"{entry.name}({', '.join((ARGUMENTS | changed)[name] for name in required)})"


def test_the_catalogue_is_what_the_database_has(demo):
    views = ask(demo, "SELECT view_name FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal")
    assert sorted(views) == sorted((entry.name,) for entry in VIEWS)
    macros = "SELECT function_name, parameters FROM duckdb_functions() WHERE schema_name = 'main' AND NOT internal"
    assert dict(ask(demo, macros)) == {
        entry.name: [name.split()[0] for name in entry.parameters.split(", ")] for entry in MACROS
    }
    for entry in (entry for entry in (*VIEWS, *MACROS) if entry.columns):
        result = demo.execute(f"FROM {entry.name if entry.parameters is None else call(entry)} LIMIT 1")
        assert ", ".join(name for name, *_ in result.description) == entry.columns
        assert result.fetchall() or entry.name == "on_demand", entry.name  # The demo feed has no such service.


def test_first_and_last_departure_at_a_station_on_a_holiday(demo):
    query = "SELECT min(departure_time), max(departure_time), count(*) FROM departures_at('central station', {})"
    # Sunday's service: 4 each way on route 1, 3 on route 2 and 24 on the tram, and no night bus.
    assert ask(demo, query.format(CHRISTMAS)) == [("08:20:00", "21:07:00", 62)]
    assert ask(demo, query.format("20261227")) == ask(demo, query.format(CHRISTMAS))


def test_a_platform_stands_for_itself_and_a_list_for_its_members(demo):
    query = f"SELECT DISTINCT stop_id FROM departures_at({{}}, {CHRISTMAS}, route := 1) ORDER BY 1"
    assert ask(demo, query.format("101")) == ask(demo, query.format("'Central Station Bay A'")) == [("101",)]
    assert ask(demo, query.format("['CEN', 'Library']")) == [("101",), ("102",), ("205",)]
    assert ask(demo, f"SELECT count(*) FROM departures_at('St Brigid’s Church', {WEDNESDAY})") == [(8,)]
    assert ask(demo, f"SELECT count(*) FROM departures_at(['St Brigid''s church', 'CAFE LEON'], {WEDNESDAY})") == [
        (16,)
    ]


def test_headways_are_for_each_direction(demo):
    query = "SELECT direction_id, departures, mean_minutes FROM {}"
    at_place = f"headways('Library', {WEDNESDAY}, '07:00', '09:00', route := '1')"
    assert ask(demo, query.format(at_place)) == [(0, 6, 20), (1, 5, 20)]
    assert ask(demo, query.format(f"route_headways('T', {WEDNESDAY}, '07:00', '09:00')")) == [(0, 12, 10), (1, 12, 10)]


def test_direct_trips_respect_order_and_boarding_rules(demo):
    query = f"SELECT route_id, count(*) FROM direct_trips({{}}, {WEDNESDAY}) GROUP BY 1 ORDER BY 1"
    assert ask(demo, query.format("'Central Station', 'Airport'")) == [("2", 12), ("X4", 3)]
    assert ask(demo, query.format("'Central Station', 'Mill Bridge'")) == [("2", 12)]
    assert ask(demo, query.format("'Café Léon', 'Market Square'")) == []
    assert ask(demo, query.format("'Museum', 'Stadium'")) == [("T", 18 + 28 + 18 + 8)]


def test_peak_vehicles_agrees_with_counting_minute_by_minute(demo):
    runs = ask(demo, f"SELECT start_seconds, end_seconds FROM runs WHERE date = {WEDNESDAY}")
    moving = [sum(start <= 60 * minute < end for start, end in runs) for minute in range(1500)]
    peak = "{:02}:{:02}:00".format(*divmod(moving.index(max(moving)), 60))
    assert ask(demo, f"SELECT vehicles, peak_time FROM peak_vehicles({WEDNESDAY})") == [(max(moving), peak)]
    # Route 1 takes an hour out and back, every 20 minutes. The tram has no blocks.
    assert ask(demo, f"SELECT with_layovers FROM peak_vehicles({WEDNESDAY}, route := '1')") == [(3,)]
    assert ask(demo, f"SELECT with_layovers FROM peak_vehicles({WEDNESDAY}, route := 'T')") == [(None,)]
    assert ask(demo, f"FROM peak_vehicles({CHRISTMAS}, route := 'X4')") == []


def test_blocks(demo):
    query = f"SELECT runs, route_ids, start_time FROM blocks({WEDNESDAY}) WHERE block_id = 'X4-WEE-A'"
    assert ask(demo, query) == [(6, ["X4"], "06:40:00")]


def test_a_route_for_a_map(demo):
    stops = ask(demo, "SELECT stop_id FROM route_stops('Old Town Loop')")
    assert [stop for (stop,) in stops] == ["101", "201", "203", "204", "202", "101"]
    points = bundled("feeds", "demo", "shapes.txt").read_text(encoding="utf-8").count("\nT-")
    assert len(ask(demo, "FROM route_shapes('T')")) == points


def test_stops_near(demo):
    found = ask(demo, "SELECT stop_id, round(distance_m) FROM stops_near(53.6, -5.3, metres := 600)")
    assert (len(found), found[-1]) == (5, ("201", 550))  # 520 m west and 180 m north


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("find_stop('cafe leon')", "203"),
        ("find_stop('hosptal')", "304"),
        ("find_stop('station central')", "CEN"),
        ("find_stop(112)", "HAR"),
        ("find_route('nite owl')", "N1"),
        ("find_route(1)", "1"),
    ],
)
def test_finding_by_an_inexact_name(demo, query, best):
    assert ask(demo, f"FROM {query}")[0][0] == best


def test_nothing_is_found_for_nonsense(demo):
    assert ask(demo, "FROM find_stop('qqzzx')") == ask(demo, "FROM find_stop('')") == []


@pytest.mark.parametrize(
    ("journey", "fares"),
    [
        ("'Library', 'Market Square'", [("1", 1.8)]),
        ("'Central Station', 'Airport'", [("2", 4.5), ("X4", 4.5)]),
        ("'Harbour', 'Gull Island'", [("F", 6.0)]),
        ("'Hillcrest', 'Airport'", [(None, 4.5)]),
    ],
)
def test_fares_by_zone_and_route(demo, journey, fares):
    assert ask(demo, f"SELECT route_id, price FROM fares_between({journey})") == fares


def test_a_querys_own_names_do_not_reach_inside_a_macro(demo):
    shadows = ", ".join(f"{name} AS (SELECT 1)" for name in ("departures", "runs", "places", "trips", "service_dates"))
    query = f"FROM headways('CEN', {WEDNESDAY})"
    assert ask(demo, f"WITH {shadows} {query}") == ask(demo, query)


OPTIONAL_ARGUMENTS = {
    **dict.fromkeys(("from_time", "depart_after", "clock"), "'08:00'"),
    **dict.fromkeys(("until_time", "arrive_by"), "'09:00'"),
    **dict.fromkeys(("lat1", "lon1", "direction", "max_transfers"), "1"),
    **dict.fromkeys(("lat2", "lon2", "count", "seconds"), "2"),
    **dict.fromkeys(("metres", "max_walk_m"), "300"),
    **dict.fromkeys(("from_day", "until_day"), WEDNESDAY),
    "kind": "'saturday'",
}
# For each kind of argument, the name of a column that macros read from their own tables.
OWN_COLUMNS = {
    "place": ("stop_id", "place_id"),
    "route": ("route_id",),
    "day": ("date", "last_date"),
    "time": ("departure_time", "start_seconds"),
    "number": ("stop_lat", "stop_lon", "stop_sequence", "position"),
    "direction": ("direction_id",),
    "text": ("stop_name",),
}


@pytest.mark.slow
@pytest.mark.parametrize("entry", MACROS, ids=lambda entry: entry.name)
def test_an_argument_is_the_callers_column_even_if_the_macro_reads_one_of_that_name(demo, entry):
    unused = {kind: list(names) for kind, names in OWN_COLUMNS.items()}
    values = {each.name: (ARGUMENTS | OPTIONAL_ARGUMENTS)[each.name] for each in entry.arguments}
    columns = {each.name: unused[each.kind].pop(0) for each in entry.arguments}
    caller = ", ".join(f"{values[name]} AS {columns[name]}" for name in values)

    def result(arguments):
        called = f"{entry.name}({', '.join(arguments.values())})"
        if not entry.columns:
            return ask(demo, f"SELECT {called} FROM (SELECT {caller})")
        return sorted(ask(demo, f"SELECT m.* FROM (SELECT {caller}), {called} m"), key=repr)

    expected = result(values)
    assert expected or entry.name == "on_demand"
    assert result(columns) == [pytest.approx(row) if entry.name.startswith("route_") else row for row in expected]


@pytest.mark.slow
def test_a_publishers_own_columns_change_no_view_or_macro(demo, tmp_path):
    ours = " ".join(path.read_text(encoding="utf-8") for path in (ROOT / "gtfsbench/feed/views").rglob("*.sql"))
    names = set(re.findall(r"\bAS ([a-z_]\w*)", ours)) - {"rowid", "arrival_seconds", "departure_seconds"}
    for file in shutil.copytree(bundled("feeds", "demo"), tmp_path / "feed").glob("*.txt"):
        header, *lines = file.read_text(encoding="utf-8").splitlines()
        fields = TABLES[file.stem].fields
        added = sorted(names - {*fields, *(field.seconds_column for field in fields.values())})
        text = "\n".join([",".join([header, *added]), *(line + ",9" * len(added) for line in lines)])
        file.write_text(text, encoding="utf-8")
    with load_feed(tmp_path / "feed").connect() as crowded:
        for relation in (*(entry.name for entry in VIEWS), *(call(entry) for entry in MACROS if entry.columns)):
            day = f"WHERE date = {WEDNESDAY}" if relation in ("runs", "departures") else ""
            # Eight characters of each value, as sums of floats differ in their last digits from run to run.
            hashed = f"SELECT count(*), sum(hash(left(COLUMNS(*)::VARCHAR, 8))) FROM {relation} {day}"
            assert ask(crowded, hashed) == ask(demo, hashed), relation


def test_a_macro_is_run_for_each_row_of_its_caller(demo):
    near = "SELECT count(*) FROM stops s, stops_near(stop_lat, stop_lon, 300)"
    pairs = """SELECT count(*) FROM stops a, places b
        WHERE b.location_type = 0 AND metres_between(a.stop_lat, a.stop_lon, b.stop_lat, b.stop_lon) <= 300"""
    assert ask(demo, near) == ask(demo, pairs)
    peaks = f"SELECT vehicles FROM (VALUES ({WEDNESDAY}), ({CHRISTMAS})) d(date), peak_vehicles(date) ORDER BY date"
    each = [ask(demo, f"SELECT vehicles FROM peak_vehicles({day})")[0] for day in (WEDNESDAY, CHRISTMAS)]
    assert ask(demo, peaks) == each
    assert each[0] != each[1]


WRONG = {
    "place": ("'Atlantis'", "No stop or station has the id or name 'Atlantis'"),
    "origin": ("['CEN', 'Atlantis']", "No stop or station has the id or name 'Atlantis'"),
    "destination": ("NULL", "No stop or station"),
    "route": ("'99'", "No route has the id or name '99'"),
    "day": ("'2031-01-01'", "outside the feed's dates, 2026-01-01 to 2027-12-31"),
}


@pytest.mark.parametrize("entry", [entry for entry in MACROS if entry.columns], ids=lambda entry: entry.name)
def test_what_the_feed_lacks_is_an_error_and_never_zero(demo, entry):
    for name in (name for name in entry.parameters.split(", ") if name in WRONG):
        value, message = WRONG[name]
        with pytest.raises(duckdb.Error, match=re.escape(message)):
            ask(demo, f"SELECT count(*) FROM {call(entry, **{name: value})}")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("departures_at('CEN', '03/05/2026')", "is not a date"),
        (f"headways('CEN', {WEDNESDAY}, '7am', '9am')", "7am is not a time"),
        (f"headways('CEN', {WEDNESDAY}, '23:00', '01:00')", "must be after"),
        ("stops_near(153.6, -5.3)", "latitude"),
    ],
)
def test_a_malformed_argument_is_an_error(demo, query, message):
    with pytest.raises(duckdb.Error, match=message):
        ask(demo, f"SELECT count(*) FROM {query}")


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """Two agencies each have a route 5, two stops share a name, and no trip has a direction or a block."""
    out = {f"out{n}": f"A 08:{n}0, B 08:{n}2, C 08:{n}4" for n in (0, 2, 4)}
    back = {f"back{n}": f"C 08:{n}0, B 08:{n}2, A 08:{n}4" for n in (1, 3, 5)}
    return small_feed(
        tmp_path_factory.mktemp("twins"),
        agency="agency_id,agency_name,agency_url,agency_timezone|a,One,https://a.example,UTC|b,Two,https://b.example,UTC",
        stops="stop_id,stop_name,stop_lat,stop_lon|A,Main St,40,-88|B,Birch,40.01,-88|C,MAIN ST,40.04,-88",
        routes="route_id,agency_id,route_short_name,route_type|r,a,5,3|q,b,5,700|5,b,9,3",
        calendar=f"{WEEK}|s,1,0,0,0,0,0,0,20240101,20241231",
        trips="|".join(["route_id,service_id,trip_id|q,s,other", *(f"r,s,{trip}" for trip in out | back)]),
        stop_times=timetable(**out, **back, other="A 08:05, B 08:07, C 08:09"),
    )


def test_a_stop_served_every_20_minutes_each_way_without_direction_id(twins):
    query = f"SELECT route_id, next_place_id, mean_minutes FROM headways('Birch', '{MONDAY}')"
    assert rows(twins, query) == [("q", "C", None), ("r", "A", 20), ("r", "C", 20)]
    assert column(twins, f"SELECT mean_minutes FROM route_headways('r', '{MONDAY}')") == [20, 20]


def test_an_ambiguous_name_is_refused_with_the_ids_to_choose_from(twins):
    with pytest.raises(duckdb.Error, match=re.escape("'Main St' fits 2 places") + ".*" + re.escape("['A', 'C']")):
        rows(twins, f"FROM departures_at('Main St', '{MONDAY}')")
    with pytest.raises(duckdb.Error, match=r"'5' fits 3 routes.*agency b.*agency a"):
        rows(twins, "FROM route_stops('5')")
    assert len(rows(twins, f"FROM departures_at(['A', 'C'], '{MONDAY}')")) == 7
    assert rows(twins, "FROM route_stops(['5'])") == []
    query = "SELECT DISTINCT route_id, agency_id, mode FROM runs WHERE route_short_name = '5' ORDER BY 1"
    assert rows(twins, query) == [("q", "b", "bus"), ("r", "a", "bus")]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("departures_at('Atlantis', '2024-01-16')", "No stop"),  # a day without service
        ("headways('B', '2024-01-16', route := 'none')", "No route"),
        ("direct_trips('A', 'Atlantis', '2024-01-16')", "No stop"),
        (f"blocks('{MONDAY}')", "Blocks are not in this feed"),
        ("fares_between('A', 'C')", "Fares are not in this feed"),
        ("route_shapes('r')", "Shapes are not in this feed"),
    ],
)
def test_an_empty_result_hides_no_error(twins, query, message):
    with pytest.raises(duckdb.Error, match=message):
        rows(twins, f"SELECT count(*) FROM {query}")


def test_a_feed_without_times_has_no_peak(tmp_path):
    with pytest.raises(duckdb.Error, match="Times are not in this feed"):
        rows(small_feed(tmp_path, stop_times=timetable(t="A, C")), f"FROM peak_vehicles('{MONDAY}')")


ZONED = {
    "stops": "stop_id,stop_name,stop_lat,stop_lon,zone_id|A,Alder,40,-88,1|B,Birch,40.01,-88,2|C,Cedar,40.04,-88,3",
    "stop_times": timetable(t="A 08:00, B 08:05, C 08:10"),
}


def test_contains_rules_must_name_exactly_the_zones_passed(tmp_path):
    feed = small_feed(
        tmp_path,
        **ZONED,
        fare_attributes="fare_id,price,currency_type,payment_method,transfers|two,2,USD,0,|three,3,USD,0,|day,9,USD,0,",
        fare_rules="fare_id,contains_id|two,1|two,2|three,1|three,2|three,3",
    )
    found = [
        column(feed, f"SELECT fare_id FROM fares_between({ends})") for ends in ("'A', 'B'", "'A', 'C'", "'B', 'C'")
    ]
    assert found == [["two", "day"], ["three", "day"], ["day"]]


@pytest.mark.parametrize(
    "rules",
    [
        "from_area_id,to_area_id,fare_product_id|inner,outer,far|inner,,near|,outer,near",
        "from_area_id,to_area_id,fare_product_id,rule_priority|inner,outer,far,1|,,near,",
    ],
)
def test_fares_v2(tmp_path, rules):
    feed = small_feed(
        tmp_path,
        **ZONED,
        areas="area_id|inner|outer",
        stop_areas="area_id,stop_id|inner,A|outer,C",
        fare_products="fare_product_id,amount,currency|near,1.00,USD|far,2.50,USD",
        fare_leg_rules=rules,
    )
    found = [column(feed, f"SELECT price FROM fares_between({ends})") for ends in ("'A', 'B'", "'A', 'C'", "'B', 'C'")]
    assert found == [[1], [2.5], [1]]


def test_the_docs_name_every_view_and_macro_and_their_examples_give_rows(demo):
    page = (ROOT / "docs" / "views.md").read_text(encoding="utf-8")
    queries = "".join(re.findall(r"```sql\n(.*?)\n```", page, re.DOTALL)).split(";")[:-1]
    assert len(queries) > 5
    assert [query for query in queries if not ask(demo, query)] == []
    assert [entry.name for entry in (*VIEWS, *MACROS) if f"`{entry.name}" not in page] == []


def test_a_name_with_a_no_break_space_can_be_typed(tmp_path):
    feed = small_feed(tmp_path, stops="stop_id,stop_name|A,Alder\xa0Road|C,Cedar")
    assert column(feed, f"SELECT departure_time FROM departures_at('Alder Road', '{MONDAY}')") == ["08:00:00"]
