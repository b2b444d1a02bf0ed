import pytest

from gtfsbench.execute.program import Execution, Program
from gtfsbench.grounding.checks.check import check

AT_LIBRARY = "FROM departures WHERE stop_name = 'Library' AND date = '2026-12-24'"
AFTER_SIX = "What leaves Library after 6pm tomorrow?"
RUNS = "SELECT count(*) FROM runs WHERE "
RIDE = "FROM journeys('Library', 'Airport', '2026-12-24', "


@pytest.fixture
def kinds(index, read):
    def run(question, text, language="sql", execution=None):
        """The kinds of finding, other than notes, for a program that gave some result."""
        execution = execution or Execution(status="ok", rows=[[5]])
        found = check(index, Program(language=language, text=text), execution, question and read(question))
        return " ".join(each.kind for each in found if each.level != "note")

    return run


@pytest.mark.parametrize(
    ("question", "sql"),
    [
        (AFTER_SIX, AT_LIBRARY + " AND departure_time > '18:00:00'"),
        (AFTER_SIX, AT_LIBRARY + " AND departure_seconds >= 18 * 3600 -- not route_id = '99'"),
        (AFTER_SIX, "FROM departures_at('205', '2026-12-24', from_time := '18:00', until_time := '28:00')"),
        ("What leaves Library tomorrow morning?", AT_LIBRARY + " AND departure_time BETWEEN '06:00' AND '11:59'"),
        ("What leaves Library in the rush tomorrow?", AT_LIBRARY + " AND departure_time BETWEEN '07:00' AND '09:00'"),
        (
            "What leaves Library in the next 30 minutes?",
            "FROM next_departures('Library', '2026-12-23 08:10') WHERE wait_minutes <= 30",
        ),
        ("Anything at Library after 1am tonight?", "FROM departures_at('Library', '2026-12-23', from_time := '25:00')"),
        ("Anything at Library after 1am tonight?", "FROM departures_at('Library', '2026-12-24', from_time := '01:00')"),
        ("Library to Airport tomorrow, by 9am", RIDE + "arrive_by := '09:00')"),
        ("Which routes other than the 1 are there?", "FROM routes WHERE route_id <> '1'"),
        ("How many runs in March?", RUNS + "date >= '2027-03-01' AND date < '2027-04-01'"),
        ("How many runs in March 2027?", RUNS + "year(date) = 2027 AND month(date) = 3"),
        ("How many runs on the first Monday in March?", RUNS + "date = '2027-03-01'"),
        ("How many runs from 3 March to 9 March?", RUNS + "date BETWEEN '2027-03-03' AND '2027-03-09'"),
        ("How many runs are left after 2027-12-01?", RUNS + "date > '2027-12-01'"),
        ("How many runs on a typical Saturday?", RUNS + "date = typical_day('saturday')"),
        ("How many runs has the 2?", RUNS + "date = typical_day('weekday') AND route_short_name = '2'"),
        ("How many ferries run tomorrow?", RUNS + "date = '2026-12-24' AND route_type = 4"),
        ("How many buses leave Library tomorrow?", AT_LIBRARY),
        ("Which services run on weekdays?", "FROM calendar WHERE monday = 1 AND friday = 1"),
        ("Which stops are not zoos?", "FROM stops WHERE stop_name NOT LIKE '%Zoo%'"),
        ("Which stops are not zoos?", "FROM stops WHERE NOT (stop_name ILIKE '%zoo%')"),
        ("Which stops are roads or zoos?", "FROM stops WHERE stop_name LIKE '%Road' OR stop_name LIKE '%Zoo'"),
        ("How many services have monday = 1?", "SELECT count(*) FROM calendar WHERE monday = 1"),
        ("Trips of the 2 towards Airport", "FROM trips WHERE route_id = '2' AND trip_headsign = 'Airport'"),
    ],
)
def test_a_right_program_draws_no_warning(kinds, question, sql):
    assert kinds(question, sql) == ""


@pytest.mark.parametrize(
    ("question", "sql", "found"),
    [
        (AFTER_SIX, AT_LIBRARY, "unused-time"),
        (AFTER_SIX, AT_LIBRARY + " AND departure_time > '06:00:00'", "unused-time"),
        (
            "When is the next bus from Library?",
            "SELECT departure_time FROM departures_at('205', '2026-12-23')",
            "unused-time",
        ),
        ("What leaves Museum tomorrow?", AT_LIBRARY, "unused-name"),
        ("What leaves Library today?", AT_LIBRARY, "unused-date"),
        ("How many runs on a typical weekday?", RUNS + "date = '2026-12-25'", "unused-date"),
        ("How many runs in March?", RUNS + "date = '2027-05-02'", "unused-date"),
        ("How many runs on Good Friday?", RUNS + "date = typical_day('friday')", "unused-date"),
        ("How many runs on Black Friday?", RUNS + "date = typical_day('friday')", "bad-date"),
        ("Trips of the 99", "FROM trips WHERE route_id = '2'", "not-in-feed"),
        (None, RUNS + "date BETWEEN '2027-07-01' AND '2028-06-30'", "partly-covered"),
    ],
)
def test_a_program_that_differs_from_its_question(kinds, question, sql, found):
    assert kinds(question, sql) == found


def test_pandas_is_checked_as_sql_is(kinds):
    program = "route = '{}'\nresult = (feed.trips['route_id'] == route).sum()"
    assert kinds("Trips of the 2", program.format(2), "python") == ""
    assert kinds("Trips of the 2", program.format(1), "python") == "unused-name"


def test_a_query_over_every_date_that_times_out_is_told_to_give_one(kinds):
    timeout = Execution(status="timeout", error="Timed out.")
    assert kinds(None, "SELECT max(departure_time) FROM departures", execution=timeout) == "needs-date"
    assert kinds(None, AT_LIBRARY, execution=timeout) == ""
