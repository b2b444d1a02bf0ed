"""Reading one file: every form gives the clean file's rows, a notice, or a refusal that names the line."""

import csv
import io
import unicodedata
from datetime import date

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gtfsbench.errors import InputError
from gtfsbench.feed.loading.source import Member, copy_member
from gtfsbench.feed.loading.tables import read_table
from gtfsbench.feed.spec import TABLES
from gtfsbench.formats.delimited import PADDING
from gtfsbench.formats.sql import identifier

STOPS = 'stop_id,stop_name,stop_lat,stop_lon,location_type\n007,"Café, Nord",48.5,2.25,1\n7,Pier,-1.125,3.5,\n'
STOP_ROWS = [("007", "Café, Nord", 48.5, 2.25, 1), ("7", "Pier", -1.125, 3.5, None)]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    connection, scratch = duckdb.connect(config={"threads": 1}), tmp_path_factory.mktemp("scratch")

    def read(table, content, select=None):
        data = content.encode() if isinstance(content, str) else content
        notices = []
        copy = copy_member(Member(TABLES[table].file, len(data), lambda: io.BytesIO(data)), scratch)
        columns = read_table(connection, table, TABLES[table].fields, copy, notices).names
        rows = connection.execute(f"SELECT {select or ', '.join(map(identifier, columns))} FROM {table}").fetchall()
        return rows, " ".join(notices)

    return read


@pytest.mark.parametrize(
    "content",
    [
        STOPS,
        "\ufeff" + STOPS,
        STOPS.replace("\n", "\r\n", 2),
        STOPS.replace("\n", "\r"),
        STOPS.rstrip("\n"),
        STOPS + "\x1a",
        "\n" + STOPS.replace("\n", "\n\n,,,,\n  \n"),
        STOPS.replace("\n", "\n , ,,,\n"),
        STOPS.replace("\n", ",,\n"),
        STOPS.replace("stop_id,stop_name", ' STOP_ID ,"Stop Name"'),
        STOPS.replace("7,Pier,-1.125", "\t7 ,\xa0Pier\t, -1.125 "),
        STOPS.replace('"Café, Nord"', '  "Café, Nord" '),
        STOPS.replace(",1\n", ",1.0\n"),
    ],
)
def test_harmless_forms_read_as_the_clean_file(read, content):
    assert read("stops", content, "stop_id, stop_name, stop_lat, stop_lon, location_type") == (STOP_ROWS, "")


@pytest.mark.parametrize(
    ("content", "notice"),
    [
        (STOPS.encode("cp1252"), "as in 'Café'"),
        (STOPS.encode("utf-16"), "UTF-16"),
        (STOPS.encode("utf-16-be"), "utf-16-be"),
        (unicodedata.normalize("NFD", STOPS), "NFC"),
        (STOPS.replace(",", "\t").replace("\t N", ", N"), r"'\t' between"),
        (STOPS.replace(",", ";").replace("; N", ", N").replace(".", ","), "decimal commas"),
        ("Our stops\nstop name,as signed\n\n" + STOPS, "title line"),
        (STOPS.replace("3.5,\n", "3.5\n"), "shorter than the header"),
        (STOPS + STOPS.partition("\n")[0], "repeat the header"),
        (f"```csv\n{STOPS}```\n", "code fence"),
    ],
)
def test_other_forms_read_as_the_clean_file_with_a_notice(read, content, notice):
    rows, notices = read("stops", content)
    assert rows == STOP_ROWS
    assert notice in notices


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        (["東室蘭駅西口", "バスターミナル", "市役所前"], "cp932"),
        (["Łódź Żabieniec", "Świętokrzyska"], "cp1250"),
        (["Площадь Ленина", "Главный вокзал", "Улица Мира"], "cp1251"),
        (["Olsøya", "L’Océan", "São João"], "cp1252"),
    ],
)
def test_older_encodings(read, names, encoding):
    content = "stop_id,stop_name\n" + "".join(f"{at},{name}\n" for at, name in enumerate(names))
    rows, notices = read("stops", content.encode(encoding), "stop_name")
    assert [name for (name,) in rows] == names
    assert encoding[2:] in notices


def test_a_file_in_two_encodings_gives_a_notice_or_names_the_line(read, monkeypatch):
    mixed = "stop_id,stop_name\n1,Zürich\n".encode() + "2,Genève\n".encode("cp1252")
    assert "is not UTF-8: read as" in read("stops", mixed)[1]
    monkeypatch.setenv("GTFSBENCH_ENCODING", "UTF8")
    with pytest.raises(InputError, match="line 3: this is not utf-8 text"):
        read("stops", mixed)


def test_ids_stay_text_and_distinct(read):
    ids = [*map(str, range(30_000)), "X9", "007", "12345678901234567890", "NA", "null", "1e3", "#1"]
    assert read("stops", "stop_id,stop_code\n" + "".join(f"{id},\n" for id in ids), "stop_id")[0] == [(i,) for i in ids]


@pytest.mark.parametrize(
    ("value", "text", "seconds", "notice"),
    [
        ("8:05:00", "08:05:00", 29100, ""),
        (" 8:05:00", "08:05:00", 29100, ""),
        ("25:10:00", "25:10:00", 90600, ""),
        ("100:00:01", "100:00:01", 360001, ""),
        ("", None, None, ""),
        ("8:05", "08:05:00", 29100, "not HH:MM:SS"),
        ("12:05:00 AM", "00:05:00", 300, "not HH:MM:SS"),
        ("1:05 pm", "13:05:00", 47100, "not HH:MM:SS"),
        ("32794.0", "09:06:34", 32794, "times in seconds"),
    ],
)
def test_times(read, value, text, seconds, notice):
    rows, notices = read("stop_times", f"trip_id,departure_time\nt,{value}\n", "departure_time, departure_seconds")
    assert rows == [(text, seconds)]
    assert notice in notices if notice else not notices


@pytest.mark.parametrize("value", ["2023-05-13", "2023/5/13", "2023-05-13 00:00:00", "13/05/2023", "13-May-2023"])
def test_dates(read, value):
    rows, notices = read("calendar_dates", f"service_id,date\ns,{value}\n", "date")
    assert rows == [(date(2023, 5, 13),)]
    assert "not YYYYMMDD" in notices


@pytest.mark.parametrize(
    ("table", "column", "good", "bad"),
    [
        *(("calendar_dates", "date", "20230503", bad) for bad in ("03/05/2023", "20230231", "2023053", "45049")),
        *(
            ("stop_times", "arrival_time", "08:00:00", bad)
            for bad in ("08:61:00", "08:05:0x", "-8:05:00", "08:05:00.5", "0805", "830", "0.3368", "nan")
        ),
        *(("stop_times", "stop_sequence", "1", bad) for bad in ("1.5", ".5", "1_0", "0x10", "1.000", "3000000000")),
        *(("shapes", "shape_pt_lat", "1", bad) for bad in ("nan", "inf", "1_0", "1e999")),
        ("shapes", "shape_dist_traveled", "1", '"1,234"'),
    ],
)
def test_a_vital_value_that_does_not_fit_is_refused_with_its_line(read, table, column, good, bad):
    key = next(iter(TABLES[table].fields))
    with pytest.raises(InputError, match=rf"{table}\.txt, line 4: {column} '"):
        read(table, f"{key},{column}\na,{good}\n\nb,{bad}\n")


def test_an_optional_value_that_does_not_fit_is_blank_with_a_notice(read):
    rows, notices = read("stops", "stop_id,wheelchair_boarding\na,1\nb,yes\nc,1.5\n")
    assert rows == [("a", 1), ("b", None), ("c", None)]
    assert "2 value(s) of wheelchair_boarding were read as blank: on line 3, 'yes'" in notices


@pytest.mark.parametrize(
    ("cell", "name"),
    [
        ('"The "Old" Mill"', 'The "Old" Mill'),
        ('"Pier 5""', 'Pier 5"'),
        ('"Up" "Down"', 'Up" "Down'),
        ('"Two\n\nlines"', "Two\n\nlines"),
    ],
)
def test_odd_quotes_keep_every_row(read, cell, name):
    rows, notices = read("stops", f'stop_id,stop_name,stop_code\n1,{cell},x\n2,"Next",y\n')
    assert rows == [("1", name, "x"), ("2", "Next", "y")]
    assert "first on line 2" in notices


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('stop_id,stop_name\n1,"Open\n2,"Next"\n', "line 2: a quote is never closed"),
        ("stop_id,stop_name\n1,Main St, North\n", "line 2: 3 values under a header of 2"),
        ("1,Main St\n2,Pier\n", "line 1: no header"),
        ("stop_id,stop_name\n1,Ma\0in\n", "line 2: this is binary data"),
        (b"PK\3\4\x14\0\0\0\x08", "line 1: this is binary data"),
        ("stop_id,stop_name\n1," + "x" * 1_100_000 + "\n", "line over the limit"),
        ("stop_id,stop_name," + "x," * 1001 + "\n", "limit of 1,000 columns"),
    ],
    ids=range(7),
)
def test_a_broken_file_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read("stops", content)


def test_columns_whose_names_are_taken_are_renamed(read):
    content = 'trip_id,arrival_time,arrival_seconds,rowid,trip_id,,"a ""b"""\nt,00:01:00,x,y,z,w,v\n'
    select = 'arrival_seconds, arrival_seconds_published, rowid_published, trip_id_published, column_6, "a ""b"""'
    rows, notices = read("stop_times", content, select)
    assert rows == [(60, "x", "y", "z", "w", "v")]
    assert notices.count("is loaded as") == 4


def test_locations_keep_their_properties_and_geometry(read):
    feature = '{"id": 7, "properties": {"stop_name": "Zone", "ID": "z", "n": 2}, "geometry": {"type": "Polygon"}}'
    rows, _ = read("locations", f'{{"features": [{feature}]}}', "id, stop_name, properties_id, n, geometry")
    assert rows == [("7", "Zone", "z", "2", '{"type":"Polygon"}')]
    for broken in ("{", "[]", '{"features": [1]}'):
        with pytest.raises(InputError, match=r"locations\.geojson"):
            read("locations", broken)


WORDS = st.text("ab07 ,;\t\"'\\|#é東\n", max_size=8).map(lambda text: text.strip(PADDING) or None)
CALLS = st.tuples(
    WORDS.map(lambda text: f"t{text}"),
    st.none() | st.integers(0, 400_000),
    WORDS,
    st.integers(0, 2**31 - 1),
    st.none() | st.floats(0, 1e9),
)


@given(
    calls=st.lists(CALLS, max_size=5),
    delimiter=st.sampled_from(",,;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8", "utf-8-sig", "utf-16"]),
)
@settings(max_examples=50)
def test_whatever_a_csv_writer_wrote_is_read_back(read, calls, delimiter, quoting, ending, encoding):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=ending)
    writer.writerow(["trip_id", "arrival_time", "stop_headsign", "stop_sequence", "shape_dist_traveled"])
    for trip, seconds, *rest in calls:
        clock = None if seconds is None else f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        writer.writerow([trip, clock, *rest])
    select = "trip_id, arrival_seconds, stop_headsign, stop_sequence, shape_dist_traveled"
    assert read("stop_times", text.getvalue().encode(encoding), select)[0] == calls


@given(st.lists(st.text('a1.:-," \t', max_size=9), min_size=1, max_size=3))
@settings(max_examples=50)
def test_the_fast_and_the_tolerant_path_agree_on_any_text(read, lines):
    def outcome(lead):
        try:
            return read("stop_times", "\n".join([f"{lead}trip_id,stop_id,timepoint", *lines]))[0]
        except InputError:
            return "refused"

    # A blank line above the header is harmless, but keeps a file off the fast path.
    assert outcome("") == outcome("\n")


def test_a_point_among_semicolons_is_decimal_only_if_some_value_shows_it(read):
    content = "shape_id;shape_dist_traveled\na;{}\na;1.630\n"
    assert read("shapes", content.format("0.820"), "shape_dist_traveled")[0] == [(0.82,), (1.63,)]
    with pytest.raises(InputError, match=r"line 3: shape_dist_traveled '1\.630' is ambiguous"):
        read("shapes", content.format("820"))
