from datetime import date

import pytest

from gtfsbench.execute.program import Program
from gtfsbench.grounding.program.read import read_program


def read(text, language="sql"):
    return read_program(Program(language=language, text=text))


def filters(reading):
    return [(each.column, each.values, each.negated) for each in reading.filters]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("SELECT 1 FROM trips -- FROM pathways WHERE route_id = '99'\n/* AND date = '2030-01-01' */", "sql"),
        ("len(feed.trips)  # feed.pathways[feed.trips.route_id == '99'], '2030-01-01'", "python"),
    ],
)
def test_comments_are_no_part_of_a_program(text, language):
    reading = read(text, language)
    assert (reading.relations, reading.filters, reading.dates) == ({"trips"}, [], [])


def test_a_comma_join_reads_every_table_and_a_cte_is_none():
    reading = read("WITH near AS (FROM routes) FROM trips t, near, stop_times, stops_near(1, 2)")
    assert reading.relations == {"routes", "trips", "stop_times", "stops_near"}


@pytest.mark.parametrize(
    ("text", "language", "negated"),
    [
        ("FROM trips WHERE route_id IN ('1', '2')", "sql", False),
        ("FROM trips WHERE route_id NOT IN ('1', '2')", "sql", True),
        ("FROM trips t WHERE NOT (t.route_id IN ('1', '2'))", "sql", True),
        ("FROM trips WHERE (route_id IN ('1', '2')) IS TRUE", "sql", False),
        ("FROM trips WHERE (route_id IN ('1', '2')) IS NOT TRUE", "sql", True),
        ("FROM trips WHERE (route_id IN ('1', '2')) IS FALSE", "sql", True),
        ("ids = ['1', '2']\nfeed.trips[~feed.trips['route_id'].isin(ids)]", "python", True),
        ("feed.trips.query(\"route_id in ['1', '2']\")", "python", False),
        ("sql(\"FROM trips WHERE route_id NOT IN ('1', '2')\")", "python", True),
    ],
)
def test_lists_and_their_negations(text, language, negated):
    assert filters(read(text, language)) == [("route_id", ("1", "2"), negated)]


def test_the_arguments_of_a_macro_are_filters_by_name():
    reading = read("FROM departures_at('Museum', DATE '2026-12-25' - 1, until_time := '09:00')")
    assert [(each.column, each.values[0]) for each in reading.filters] == [
        ("place", "Museum"),
        ("day", "2026-12-24"),
        ("until_time", "09:00"),
    ]
    assert (reading.dates, reading.times) == ([date(2026, 12, 24)], {9 * 3600})


def test_an_id_that_looks_like_a_date_is_none():
    assert read("FROM trips WHERE service_id = '20261225'").dates == []


@pytest.mark.parametrize(
    ("text", "language"),
    [("SELECT (((", "sql"), ("SELECT " + "(" * 5000 + "1" + ")" * 5000, "sql"), ("def (", "python")],
    ids=["broken", "deep", "python"],
)
def test_what_cannot_be_parsed_says_so(text, language):
    assert not read(text, language).parsed
