"""The user's own tables beside a feed."""

import json
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from small_feeds import column, rows, small_feed

from gtfsbench.errors import InputError
from gtfsbench.feed.own_data import own_tables, with_tables

RIDERS = [
    {"stop_id": "007", "boardings": 1200, "share": 0.5, "date": date(2024, 1, 15)},
    {"stop_id": "7", "boardings": None, "share": 1.25, "date": date(2024, 1, 2)},
]


@pytest.fixture(scope="module")
def feed(tmp_path_factory):
    return small_feed(tmp_path_factory.mktemp("feed"))


def added(feed, path, table=None):
    """Return the rows of a file's table, and the notices about it."""
    both = with_tables(feed, path)
    with both.connect() as connection:
        found = connection.sql(f"FROM {table or path.stem}").to_arrow_table().to_pylist()
    return found, " ".join(both.notices[len(feed.notices) :])


@pytest.fixture
def read(feed, tmp_path):
    def run(text, name="riders.csv", encoding="utf-8"):
        (tmp_path / name).write_text(text.replace("|", "\n"), encoding=encoding)
        return added(feed, tmp_path / name)

    return run


def workbook_at(path, **sheets):
    """Save a workbook. A row that is a string names cells to merge."""
    workbook = openpyxl.Workbook()
    for title, content in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in content:
            sheet.merge_cells(row) if isinstance(row, str) else sheet.append(row)
    workbook.save(path)
    return path


def box(south, north, west=-89, east=-87):
    return [[west, south], [east, south], [east, north], [west, north], [west, south]]


def geojson(path, *features, **members):
    features = [{"type": "Feature", "properties": fields, "geometry": geometry} for fields, geometry in features]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features, **members}))
    return path


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("stop_id,boardings,share,date|007,1200,0.5,2024-01-15|7,,1.25,2024-01-02", "utf-8"),
        ('Stop ID,boardings,share,date,|007,"1,200",.5,1/15/2024,|7,n/a,1.25,1/2/2024,|,,,,', "utf-8-sig"),
        ("Counts||STOP_ID;boardings;share;date|007;1.200;0,5;15.01.2024|7;;1,25;02.01.2024", "utf-16"),
        ("stop_id\tboardings\tshare\tdate| 007 \t1 200\t0.50\t20240115|7\t-\t1.25\t20240102", "utf-8"),
    ],
)
def test_a_sheet_is_the_same_however_it_was_saved(read, text, encoding):
    assert read(text, encoding=encoding)[0] == RIDERS


def test_excel_and_parquet(feed, tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["Counts"], list(RIDERS[0]), ["007", 1200, 0.5, date(2024, 1, 15)], [7, None, 1.25, date(2024, 1, 2)]):
        workbook.active.append(row)
    workbook.save(tmp_path / "a.xlsx")
    assert added(feed, tmp_path / "a.xlsx")[0] == RIDERS
    pd.DataFrame({"stop_id": [7, None], "tripId": [8, 9], "n": [1, 2]}).to_parquet(tmp_path / "a.parquet")
    assert added(feed, tmp_path / "a.parquet")[0][0] == {"stop_id": "7", "tripId": "8", "n": 1}


def test_each_kind_of_column(read):
    header = "route,GEOID,direction_id,tract,at,seen,open,paid"
    table, _ = read(f"{header}|1,6001,0,01,8:05,2024-01-15 8:05,TRUE,3|2,6002,1,2,25:10,2024-01-16,false,-4.5")
    assert list(table[0].values()) == ["1", "6001", 0, "01", "08:05:00", datetime(2024, 1, 15, 8, 5), True, 3.0]


def test_a_column_that_is_nearly_numbers_is_pointed_out(read):
    table, said = read("stop_id,n|A,12|B,<5")
    assert [row["n"] for row in table] == ["12", "<5"]
    assert "line 3: '<5' in 'n' is not a number like the others" in said


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "", "holds no table"),
        ("a.csv", "stop_id,n", "holds no table"),
        ("a.csv", "stop_id,n,N|A,1,2", "several columns called 'n'"),
        ("a.csv", "stop_id,n|A,1,200", "line 2: 3 values under a header of 2"),
        ("a.csv", "stop_id,day|A,01/01/2024|B,03/05/2024", "line 3: '03/05/2024' in 'day' could be"),
        ("a.csv", "stop_id;n|A;1.200", "line 2: '1.200' in 'n' could be 1.2 or 1200"),
        ("a.parquet", "text", "not a Parquet file"),
        ("a.geojson", "{|oops", "line 2: this is not valid JSON"),
        ("a.geojson", "[1]", "not GeoJSON"),
        ("a.geojson", '{"type": "FeatureCollection", "features": []}', "holds no table"),
        pytest.param("a.geojson", "[" * 100_000, "nested too deeply", id="deep"),
        ("a.shp", "x", "Cannot tell the format"),
    ],
)
def test_a_file_with_no_usable_table_is_refused(read, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text, name)


def test_a_table_joins_the_feed_and_follows_its_file(feed, tmp_path):
    file = tmp_path / "Riders 2024.csv"
    for count in (5, 6):
        file.write_text(f"stop_id,n\nA,{count}\nQ,{count}\n")
        both = with_tables(feed, [file])
        assert rows(both, "SELECT stop_name, n FROM riders_2024 JOIN stops USING (stop_id)") == [("Alder", count)]
    assert "1 row(s) have a stop_id that is not in the feed, such as 'Q'" in both.notices[-1]
    [table] = own_tables(both)
    assert (table.name, table.rows, table.columns) == ("riders_2024", 2, {"stop_id": "VARCHAR", "n": "BIGINT"})
    assert (own_tables(feed), with_tables(feed, [])) == ((), feed)


def test_a_dataframe_and_names_that_cannot_be_used(feed, tmp_path):
    frame = pd.DataFrame({"stop_id": ["A", 7], 'a "b"': [1.5, None]}).set_index("stop_id")
    assert rows(with_tables(feed, {"order": frame}), 'FROM "order"') == [("A", 1.5), ("7", None)]
    for tables, cause in (
        ({"runs": frame}, "already a table"),
        (frame, "needs a name"),
        (tmp_path / "a.csv", "no file"),
    ):
        with pytest.raises(InputError, match=cause):
            with_tables(feed, tables)


def test_stops_within_areas(feed, tmp_path):
    ring = {"type": "Polygon", "coordinates": [box(39.9, 40.1), box(40.005, 40.015, -88.1, -87.9)]}
    parts = {"type": "MultiPolygon", "coordinates": [[box(40.005, 40.02)], [box(50, 51)]]}
    school = {"type": "Point", "coordinates": [-88, 40.04]}
    named = zip(("ring", "parts", "school", "nowhere"), (ring, parts, school, None), strict=True)
    file = geojson(tmp_path / "zones.geojson", *(({"name": name, "id": 1}, shape) for name, shape in named))
    both = with_tables(feed, file)
    within = rows(both, "SELECT name, id, stop_id FROM zones_stops ORDER BY ALL")
    assert within == [("parts", "1", "B"), ("ring", "1", "A"), ("ring", "1", "C")]
    assert rows(both, "SELECT name, lat, lon FROM zones WHERE lat NOTNULL") == [("school", 40.04, -88)]


def test_projected_areas_are_converted_if_they_say_how(feed, tmp_path):
    metres = ({}, {"type": "Polygon", "coordinates": [box(4_865_000, 4_866_500, -9_800_000, -9_790_000)]})
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::3857"}}
    both = with_tables(feed, geojson(tmp_path / "wards.geojson", metres, crs=crs))
    assert column(both, "SELECT stop_id FROM wards_stops") == ["A"]
    with pytest.raises(InputError, match="not in degrees"):
        with_tables(feed, geojson(tmp_path / "wards.geojson", metres))


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ("stop_id,n|A,100|B,50|Total,150", 150),
        ("stop_id,n|A,100|B,50|All stops,149", 150),
        ("place,n|TOTAL:,150|Pier,100|Mill,50", 150),
        ("day,n|2024-01-15,100|2024-01-16,50|Grand Total,150", 150),
        ("stop_id,n|A,100|B,50|,150", 150),
        ("area,kind,n|N,adult,60|N,youth,40|N,Total,100|S,adult,50|S,Total,50", 150),
        ("area,n|Pier,60|Mill,40|North total,100|Park,20|Oak,30|South total,50|Total,150", 150),
        ("stop_id,closure,n|A,Partial,100|B,Partial,20|C,Total,30", 150),
        ("place,n|Pier,100|Mill,20|Total Filling Station,30", 150),
        ("measure,n|Total cost,100|Total fares,50", 150),
    ],
)
def test_totals_are_set_aside_and_rows_that_only_sound_like_them_stay(read, text, total):
    table, said = read(text)
    assert sum(row["n"] for row in table) == total
    assert ("set aside" in said) == (len(table) < text.count("|"))


def test_money_percentages_and_serial_dates(read):
    table, said = read('date,weekday,cost,share|45306,45306,"$12,400.50",45.1%|2024-01-16,45307,($3),5 %')
    assert [list(row.values()) for row in table] == [
        [date(2024, 1, 15), 45306, 12400.5, 0.451],
        [date(2024, 1, 16), 45307, -3, 0.05],
    ]
    assert "'45306' in 'date' is read as the date 2024-01-15" in said
    assert read("cost,n|$5,1|€5,2")[0][0]["cost"] == "$5"


def test_merged_labels_fill_their_rows_and_merged_amounts_count_once(feed, tmp_path):
    header = [["Counts"], ["route", "stop_id", "Weekday", None, "cost"], [None, None, "On", "Off"]]
    merged = ["A1:E1", "A2:A3", "B2:B3", "C2:D2", "E2:E3", "A4:A5", "E4:E5"]
    path = workbook_at(tmp_path / "a.xlsx", May=[*header, [7, "A", 1, 2, 90], [None, "B", 3, 4], *merged])
    table, said = added(feed, path)
    assert list(table[0]) == ["route", "stop_id", "Weekday On", "Weekday Off", "cost"]
    assert [list(row.values()) for row in table] == [["7", "A", 1, 2, 90], ["7", "B", 3, 4, None]]
    assert "merged number in 'cost'" in said


def test_each_sheet_is_a_table(feed, tmp_path):
    sheets = {"Notes": [["Counted"], ["by hand"]], "May": [["stop_id", "n"], ["A", 1]], "June 2": [["x", "y"], [2, 3]]}
    both = with_tables(feed, workbook_at(tmp_path / "riders.xlsx", **sheets))
    assert [table.name for table in own_tables(both)] == ["riders_may", "riders_june_2"]
    assert rows(both, "FROM riders_may, riders_june_2") == [("A", 1, 2, 3)]


def test_a_small_parquet_file_that_unpacks_to_gigabytes_is_refused(feed, tmp_path):
    cells = pa.DictionaryArray.from_arrays(pa.array([0] * 100_000), ["x" * 30_000])
    pq.write_table(pa.table({"text": cells}), tmp_path / "a.parquet")
    with pytest.raises(InputError, match="unpacks to more than"):
        with_tables(feed, tmp_path / "a.parquet")


def test_units_brackets_and_ids_that_pandas_saved(read):
    table, _ = read("route,name,net|,,(USD)|7.0,Oak\xa0St,(2.5)|,Elm,4")
    assert table == [{"route": "7", "name": "Oak St", "net": -2.5}, {"route": None, "name": "Elm", "net": 4}]


def test_many_rows_keep_their_order_and_values(feed, tmp_path):
    random = np.random.default_rng(0)
    seen = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 10**7, 5000), "s")
    frame = pd.DataFrame({"seen": seen, "paid": random.integers(-(10**7), 10**7, 5000) / 100})
    typed = {"seen": seen.strftime("%d/%m/%Y %I:%M:%S %p"), "paid": frame.paid.map("${:,.2f}".format)}
    pd.DataFrame(typed).to_csv(tmp_path / "taps.csv", index=False)
    assert added(feed, tmp_path / "taps.csv")[0] == frame.to_dict("records")
