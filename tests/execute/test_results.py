"""How results and errors come back."""

import pytest

ROUTES = "feed.routes.head(2)"


@pytest.mark.parametrize(
    ("expression", "columns", "rows"),
    [
        ("np.int64(3)", ["result"], [[3]]),
        ("None", ["result"], [[None]]),
        ("'007'", ["result"], [["007"]]),
        ("[]", ["result"], []),
        ("{3, 1, 2}", ["result"], [[1], [2], [3]]),
        ("np.array([1.5, np.nan])", ["result"], [[1.5], [None]]),
        ("np.array(4)", ["result"], [[4]]),
        ("pd.Index(['a'], name='id')", ["id"], [["a"]]),
        ("(1, 'a')", ["0", "1"], [[1, "a"]]),
        ("[(1, 'a'), (2, 'b')]", ["0", "1"], [[1, "a"], [2, "b"]]),
        ("[[1], [2, 3]]", ["result"], [[[1]], [[2, 3]]]),
        ("[{'a': 1}, {'b': 2}]", ["a", "b"], [[1, None], [None, 2]]),
        ("{'a': {2, 1}, 7: {'x': pd.NA}}", ["key", "value"], [["a", [1, 2]], [7, {"x": None}]]),
        ("{'a': {1: 'x', '1': 'y'}}", ["key", "value"], [["a", [[1, "x"], ["1", "y"]]]]),
        ("(n for n in range(2))", ["result"], [[0], [1]]),
        ("feed.routes.route_id[2:4]", ["route_id"], [["3"], ["X4"]]),
        (f"{ROUTES}.route_type.unique()", ["result"], [[3]]),
        (f"{ROUTES}.groupby('route_type').size()", ["route_type", "result"], [[3, 2]]),
        (f"{ROUTES}.groupby('route_type').agg({{'route_id': ['max']}})", ["route_type", "route_id_max"], [[3, "2"]]),
        (f"{ROUTES}.groupby('route_type').route_id.nth[:1]", ["route_id"], [["1"]]),
        ("pd.Series({'a': 1})", ["index", "result"], [["a", 1]]),
        ("pd.DataFrame({'a': [2**60], 'b': [0.5]})", ["a", "b"], [[2**60, 0.5]]),
        ("pd.DataFrame([[1, 2]], columns=['a', 'a'])", ["a", "a"], [[1, 2]]),
        ("pd.Series([0.1], dtype='float32')", ["result"], [[0.1]]),
        ("[pd.NA, pd.NaT, np.datetime64('NaT'), -np.inf]", ["result"], [[None], [None], [None], ["-inf"]]),
        ("pd.Timestamp('2026-03-03')", ["result"], [["2026-03-03"]]),
        ("pd.to_datetime(['20260303', None]).to_numpy('M8[ns]')", ["result"], [["2026-03-03"], [None]]),
        ("pd.date_range('2026-03-03', periods=2, freq='h')", ["result"],
         [["2026-03-03 00:00:00"], ["2026-03-03 01:00:00"]]),
        ("pd.to_timedelta(['25:10:00', '-90s', '1.5s'])", ["result"], [["25:10:00"], ["-00:01:30"], ["00:00:01.5"]]),
        ("np.timedelta64(90 * 10**9, 'ns')", ["result"], [["00:01:30"]]),
        ("feed.get_stops(as_gdf=True).geometry[0]", ["result"], [["POINT (-5.3 53.6)"]]),
        ("feed.get_stops(as_gdf=True)[['geometry']][:1]", ["geometry"], [["POINT (-5.3 53.6)"]]),
        ("feed.calendar.start_date[0], feed.pathways, feed.dist_units", ["0", "1", "2"], [["20260101", None, "m"]]),
        ("(feed.frequencies.headway_secs * 10**7).max()", ["result"], [[18 * 10**9]]),
        ("sql('SELECT 100000 AS n').n ** 2", ["n"], [[10**10]]),
        ("sql('SELECT min(date) AS day, clock_text(90600) AS t FROM service_dates')", ["day", "t"],
         [["2026-01-01", "25:10:00"]]),
    ],
)  # fmt: skip
def test_python_results(bench, expression, columns, rows):
    execution = bench.python(f"result = {expression}")
    assert (execution.error, execution.columns, execution.rows) == (None, columns, rows)


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("SELECT DATE '2026-03-03', TIME '08:05', INTERVAL 26 HOUR", ["2026-03-03", "08:05:00", "26:00:00"]),
        ("SELECT 1.50, 0.1::FLOAT, 'nan'::DOUBLE, sum(2::BIGINT), NULL;", [1.5, 0.1, None, 2, None]),
        ("SELECT [1], {'a': 'é'}, 'POINT(1 2)'::GEOMETRY", [[1], {"a": "é"}, "POINT (1 2)"]),
        ("/* é */ -- by mode\nPIVOT (SELECT route_type FROM routes) ON route_type USING count(*);", [1, 5, 1]),
        (
            "SELECT sum(coalesce(a, 1 // b) + coalesce(a + 1, 1 // b)), 1 // 0 FROM (VALUES (1, 0), (NULL, 1)) t(a, b)",
            [5, None],
        ),
    ],
)
def test_sql_results(each_backend, text, row):
    assert each_backend.sql(text).rows == [row]


@pytest.mark.parametrize(("language", "text"), [("sql", "FROM range({})"), ("python", "result = range({})")])
def test_truncated_is_set_exactly_when_rows_were_left_out(bench, language, text):
    for count, most in [(5, 5), (6, 5), (10**12, 5), (20_000, 10**9)]:
        execution = bench.run(language, text.format(count), max_rows=most)
        assert (len(execution.rows), execution.truncated) == (min(count, most), count > most)


def test_the_byte_bound_grows_with_max_rows(bench):
    cut, whole = (bench.sql("SELECT repeat('x', 1_500_000)", max_rows=most) for most in (1, 2_000))
    assert (cut.truncated, cut.rows[0][0][-2:]) == (True, "x…")
    assert (whole.truncated, len(whole.rows[0][0])) == (False, 1_500_000)


@pytest.mark.parametrize(
    ("text", "status", "line", "words"),
    [
        ("x = 1", "error", None, "never set `result`"),
        ("x = 1\nresult = (", "error", 2, "SyntaxError"),
        ("def f():\n    return 1 / 0\nresult = f()", "error", 2, "ZeroDivisionError"),
        ("\nresult = feed.trips['route']", "error", 2, "columns are route_id, service_id"),
        ("result = feed.stop", "error", 1, "Its tables are agency, calendar"),
        ("result = len(feed.pathways)", "error", 1, "A table that the feed lacks is None"),
        ("result = feed.stops.count", "error", None, "call missing"),
        ("result = sql('SELECT nope FROM stops')", "error", 1, '"nope" not found'),
        ("result = []\nresult.append(result)", "error", None, "nested"),
        ("result = pd.read_csv('stop.txt')", "error", 1, "working folder, are: agency.txt"),
        ("import gtfs_kit as gk\nfeed = gk.read_feed('gtfs.zip')", "error", 2, "`feed` is loaded"),
        ("x = 1\nimport sys", "blocked", 2, "may import pandas"),
        ("from duckdb import sql", "blocked", 1, "Use sql("),
        ("result = pd.io.common.mmap", "blocked", 1, "'mmap' is not available"),
        ("result = pd.io.common.os.environ", "blocked", 1, "os.environ is not available"),
        ("from os import remove", "blocked", 1, "os.remove is not available"),
        ("open('../feed.duckdb')", "blocked", 1, "its feed's own files"),
        ("result = ().__class__", "blocked", 1, "__class__"),
        ("result = getattr((), '__cla' + 'ss__')", "blocked", 1, "__class__"),
        ("result = __import__('math')", "blocked", 1, "__import__"),
        ("try:\n    eval('1')\nexcept Exception:\n    result = 0", "blocked", 2, "Write the code itself"),
    ],
)
def test_errors_name_the_line_and_a_way_out(bench, text, status, line, words):
    execution = bench.python(text)
    assert (execution.status, execution.line) == (status, line)
    assert words in execution.error


def test_sql_errors(bench):
    execution = bench.sql("SELECT stop_id,\n  name FROM stops")
    assert (execution.status, execution.line) == ("error", 2)
    assert 'column "name" not found' in execution.error
    assert "no query" in bench.sql("-- nothing").error
    assert "NUL" in bench.sql("SELECT 1\0 + 1").error


def test_what_was_printed_survives_an_error(bench):
    assert bench.python("print('so far')\n1 / 0").printed == "so far\n"


def test_variables_need_no_feed(each_backend):
    options = {"feed": None, "variables": {"points": [[1, 2], [3, 4]], "name": "O'Hare"}}
    assert each_backend.python("result = feed, points[1][0], name", **options).rows == [[None, 3, "O'Hare"]]
    assert each_backend.sql("SELECT getvariable('points')[2][1], getvariable('name')", **options).rows == [
        [3, "O'Hare"]
    ]


def test_chance_is_repeatable(bench):
    text = "import random\nresult = random.random(), feed.trips.sample().trip_id.item()"
    assert bench.python(text).rows == bench.python(text).rows != []
