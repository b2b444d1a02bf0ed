"""Programs that read their feed's files, and programs that do not set `result`."""

import shutil
import zipfile

import pytest

from gtfsbench.feed.alter import altered_feed
from gtfsbench.feed.loading.load import derive_feed, load_feed
from gtfsbench.locations import bundled

DEMO = bundled("feeds", "demo")


@pytest.mark.parametrize(
    "text",
    [
        "import pandas as pd\nstops = pd.read_csv('stops.txt')\nlen(stops)",
        "import csv\nwith open('./stops.txt', encoding='utf-8-sig') as f:\n  print(len(list(csv.DictReader(f))))",
        "import os\nlen(pd.read_csv(os.path.join(os.getcwd(), 'stops.txt'))) if os.path.exists('stops.txt') else 0",
        "from pathlib import Path\nlen(Path('stops.txt').read_text().splitlines()) - 1",
        "import glob\nlen(pd.read_csv(glob.glob('stops.*')[0]))",
        "import gtfs_kit as gk\nlen(gk.read_feed('.', dist_units='km').stops)",
    ],
)
def test_ordinary_ways_to_read_a_file(each_backend, text):
    assert each_backend.python(text).rows == [[27]]


def test_files_have_their_usual_names_and_published_bytes_and_outlast_the_source(each_backend, tmp_path):
    stops = (DEMO / "stops.txt").read_bytes().replace(b"\n", b"\r\n")
    with zipfile.ZipFile(tmp_path / "feed.zip", "w") as archive:
        for file in DEMO.glob("*.txt"):
            archive.writestr(
                *(("in/STOPS.CSV", stops) if file.name == "stops.txt" else (f"in/{file.name}", file.read_bytes()))
            )
        archive.writestr("in/licence.pdf", "%PDF")
        archive.writestr("in/depots.txt", "id,name\n1,North\n")
    feed = load_feed(tmp_path / "feed.zip")
    (tmp_path / "feed.zip").unlink()
    assert each_backend.python("open('stops.txt', 'rb').read()", feed=feed).rows == [[stops.decode()]]
    listed = each_backend.python("import os\nset(os.listdir())", feed=feed).rows
    assert listed == [[name] for name in sorted(["depots.txt", *(file.name for file in DEMO.glob("*.txt"))])]


@pytest.mark.slow
def test_altered_and_derived_feeds_have_their_own_files(bench):
    count = "len(pd.read_csv('trips.txt')), len(feed.trips)"
    ((original, _),) = bench.python(count).rows
    ((in_file, in_table),) = bench.python(count, feed=altered_feed(bench.feed, [], 0)).rows
    assert in_file == in_table != original

    def add_table(connection):
        connection.execute("CREATE TABLE answer AS SELECT 42")
        return ["Added a table."]

    derived = derive_feed(bench.feed, "answer", add_table)
    assert derived.notices == (*bench.feed.notices, "Added a table.")
    assert derived.fingerprint != bench.feed.fingerprint
    shutil.rmtree(derived.database.parent)
    assert bench.sql("FROM answer", feed=derived).rows == [[42]]
    assert bench.python(count, feed=derived).rows == [[original, original]]
    assert bench.sql("FROM answer").status == "error"


def test_a_missing_file_names_those_that_exist(bench):
    assert "stop_times.txt, stops.txt" in bench.python("pd.read_csv('gtfs/stops.txt')").error
    assert bench.python("open('stops.txt').read()", feed=None).status != "ok"


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("result = 1\nprint(2)\n3", [[1]]),
        ("print(2)\n3", [[3]]),
        ("print(2)\n0", [[0]]),
        ("x = None\nx", [[None]]),
        ("print(np.int64(2))", [[2]]),
        ("print('007')", [["007"]]),
        ("print(pd.DataFrame({'a': range(100)}))", [[n] for n in range(100)]),
        ("print(list(range(9000)))", [[n] for n in range(9000)]),
        ("print('Stops:', 27)", [["Stops: 27"]]),
        ("for n in (1, 2): print(n)", [["1\n2"]]),
        ("import warnings\nwarnings.warn('careful')\nif True:\n  print(2.5)", [[2.5]]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_result_is_result_or_the_last_expression_or_what_was_printed(bench, text, rows):
    assert bench.python(text).rows == rows


def test_a_program_with_none_of_them_is_an_error_and_cut_output_is_marked(bench):
    assert "never set `result`" in bench.python("x = [2, 1]\nx.sort()").error
    printed = bench.python("for n in range(9000): print(n)")
    assert (printed.truncated, printed.from_printed, bench.python("print(1)").from_printed) == (True, True, False)
