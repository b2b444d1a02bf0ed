import pytest

from gtfsbench.execute.program import Program
from gtfsbench.execute.sandbox import open_sandbox
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.raw import raw_feed
from gtfsbench.feed.spec import TABLES


@pytest.fixture(scope="module")
def raw():
    return raw_feed(load_feed())


def test_only_the_standard_tables_and_their_description_are_left(raw):
    with raw.connect() as connection:
        tables = connection.execute("SELECT table_schema, table_name FROM information_schema.tables").fetchall()
        assert {name for schema, name in tables if schema != "meta"} == set(TABLES)
        assert connection.execute("FROM duckdb_functions() WHERE NOT internal").fetchall() == []


@pytest.mark.slow
def test_programs_read_the_tables_and_no_view(raw):
    with open_sandbox("local") as sandbox:

        def run(text, language="sql", feed=raw):
            return sandbox.run(Program(language=language, text=text), feed=feed)

        total = "SELECT sum(departure_seconds) FROM stop_times"
        assert run(total).rows == run(total, feed=load_feed()).rows != []
        assert run("result = len(feed.routes)", "python").rows == [[7]]
        assert run("FROM runs LIMIT 1", feed=load_feed()).status == "ok"
        assert "runs does not exist" in run("FROM runs").error
        assert "runs does not exist" in run("result = sql('FROM runs')", "python").error
