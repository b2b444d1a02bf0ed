"""What is written from a result: exports, pictures and kept questions."""

import csv
import json
from xml.etree import ElementTree

import openpyxl
import pyarrow.parquet as pq
import pytest

from gtfsbench.ask.keep import keep_question
from gtfsbench.ask.output.chart import draw_chart
from gtfsbench.ask.output.files import save_rows
from gtfsbench.errors import InputError
from gtfsbench.execute.program import Program
from gtfsbench.formats.cells import cell_text
from gtfsbench.grading.compare import grade_rows
from gtfsbench.sets.files import read_questions


def python(talk, text):
    return talk.run(Program(language="python", text=text))


def texts_of(path):
    return ["".join(text.itertext()) for text in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def test_no_cell_becomes_a_formula_and_ids_stay_text(talk, tmp_path):
    answer = talk.sql("""SELECT stop_name AS "@name", '007' AS id, -4.5 AS n, NULL FROM stops WHERE stop_id = 'F1'""")
    for name in ("a.csv", "a.xlsx", "a.parquet"):
        save_rows(talk.index, answer, tmp_path / name)
    header, row = csv.reader((tmp_path / "a.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (header[0][0], row[0][0], cell_text(row[0]), row[1:]) == ("j", "j", "=1+1", ["007", "-4.5", ""])
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active[2]
    assert [(cell.data_type, cell.value) for cell in cells[:3]] == [("s", "=1+1"), ("s", "007"), ("n", -4.5)]
    assert list(pq.read_table(tmp_path / "a.parquet").to_pylist()[0].values()) == ["=1+1", "007", -4.5, None]


def test_a_result_that_was_cut_off_is_fetched_whole_without_running_a_session_twice(talk):
    assert len(talk.fetch_all_rows(talk.sql("FROM range(10500)")).rows) == 10_500
    python(talk, "n = 0")
    assert talk.fetch_all_rows(python(talk, "n += 1\n[n] * 10500")).rows == [[1]] * 10_500


@pytest.mark.parametrize(
    ("sql", "kind", "count"),
    [
        ("SELECT stop_lat, stop_lon FROM stops WHERE stop_id = 'E1'", "Point", 1),
        ("SELECT stop_id, stop_id FROM stops WHERE stop_id = 'E1'", "Point", 1),
        ("SELECT 'POINT (-4.1 50.1)' AS geometry", "Point", 1),
        ("FROM route_shapes('T') ORDER BY shape_pt_sequence DESC", "LineString", 2),
        ("SELECT route_id FROM routes", "MultiLineString", 7),
        ("SELECT min(shape_id) AS shape_id FROM shapes", "MultiLineString", 1),
        ("SELECT min(trip_id) AS trip_id FROM trips", "MultiLineString", 1),
    ],
)
def test_geojson(talk, tmp_path, sql, kind, count):
    save_rows(talk.index, talk.sql(sql), tmp_path / "a.geojson")
    features = json.loads((tmp_path / "a.geojson").read_bytes())["features"]
    assert [feature["geometry"]["type"] for feature in features] == [kind] * count
    coordinates = features[0]["geometry"]["coordinates"]
    if kind == "Point":
        assert coordinates == [-4.1, 50.1]
    elif kind == "LineString":
        query = "SELECT shape_pt_lon, shape_pt_lat FROM shapes WHERE shape_id = ? ORDER BY shape_pt_sequence"
        assert coordinates == list(map(list, talk.index.rows(query, features[0]["properties"]["shape_id"])))


@pytest.mark.parametrize(
    ("sql", "shown"),
    [
        ("SELECT stop_name, 12.5 AS n FROM stops WHERE stop_id = 'ESC'", {"Red\\x1b[31m $x^$ Road", "12.5"}),
        ("FROM headways('Library', '2026-12-23', '07:00', '09:00')", {"1 · Hillcrest", "mean_minutes", "20"}),
        ("FROM departures_at('Library', '2026-12-23')", {"rows in each hour", "departure_time"}),
        ("SELECT date, mode, count(*) AS n FROM runs WHERE date < '2026-02-01' GROUP BY ALL", {" tram", "n"}),
    ],
)
def test_charts(talk, tmp_path, sql, shown):
    draw_chart(talk.sql(sql), tmp_path / "a.svg", "A title")
    assert set(texts_of(tmp_path / "a.svg")) >= {"A title", *shown}


def test_a_map_has_the_route_of_its_stops(talk, tmp_path):
    save_rows(talk.index, talk.sql("FROM route_stops('T')"), tmp_path / "a.svg", colour="route_id")
    assert " T Town Hall - Stadium" in texts_of(tmp_path / "a.svg")
    assert "stroke: #bf360c" in (tmp_path / "a.svg").read_text(encoding="utf-8")


def test_a_picture_is_coloured_by_a_column_in_classes_with_round_bounds(talk, tmp_path):
    answer = talk.sql("SELECT '301' AS stop_id, 1 AS first, range * 1.013 + 0.37 AS speed_kmh FROM range(100)")
    save_rows(talk.index, answer, tmp_path / "a.svg", colour="speed_kmh")
    classes = {"Speed (km/h)", " up to 20", " over 20 to 40", " over 40 to 60", " over 60 to 80", " over 80"}
    assert set(texts_of(tmp_path / "a.svg")) >= classes


def test_what_cannot_be_drawn_is_refused(talk, tmp_path):
    answer = talk.sql("SELECT agency_name FROM agency")
    with pytest.raises(InputError, match="nothing to draw"):
        draw_chart(answer, tmp_path / "a.png", "")
    with pytest.raises(InputError, match="no positions"):
        save_rows(talk.index, answer, tmp_path / "a.png")
    assert not list(tmp_path.iterdir())


def test_only_a_program_that_stands_alone_is_kept(talk, tmp_path):
    file = tmp_path / "kept.jsonl"
    keep_question(talk, talk.sql("SELECT count(*) FROM routes"), "How many routes?", file)
    python(talk, "n = 3")
    for answer in (python(talk, "result = n"), talk.sql("SELECT random()"), talk.sql("SELECT [1], [2]")):
        with pytest.raises(InputError):
            keep_question(talk, answer, "What?", file)
    keep_question(talk, python(talk, "result = len(feed.agency)"), "How many agencies?", file)
    assert [(q.id, q.answer, q.reference.language) for q in read_questions(file)] == [
        ("q1", 7, "sql"),
        ("q2", 2, "python"),
    ]


@pytest.mark.parametrize("kept", ["2.5", "2.50::DECIMAL(4, 2)", "2.5::DOUBLE"])
def test_a_kept_decimal_is_exact(talk, tmp_path, kept):
    keep_question(talk, talk.sql(f"SELECT {kept}"), "What is the fare?", tmp_path / "kept.csv")
    [question] = read_questions(tmp_path / "kept.csv")
    outcomes = [grade_rows(question, [[fare]]).outcome for fare in (2.5, 2.5000000001, 2.51, 2.55)]
    assert outcomes == ["correct", "correct", "wrong", "wrong"]


def test_a_chart_says_which_columns_it_leaves_out(talk, tmp_path, capsys):
    draw_chart(talk.sql("SELECT 'x' AS name, 1 AS a, 2 AS b, 3 AS c, 4 AS d, 5 AS e"), tmp_path / "a.svg", "Five")
    assert "leaves out e." in capsys.readouterr().err
