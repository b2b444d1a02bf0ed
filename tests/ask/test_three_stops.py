"""Questions on a line of three stops that runs in January 2025, where the 1st is a holiday."""

import pytest
from small_feeds import WEEK, small_feed, timetable
from talking import Talk

from gtfsbench.feed.loading.load import load_feed

RUNS = "SELECT count(*) FROM runs"


@pytest.fixture(scope="module")
def shared_line(shared_talk, tmp_path_factory):
    calls = {
        "early": "A 07:30, B 07:40",
        "on": "B 07:50, C 08:00",
        "owl": "A 24:30, B 24:40",
        "rest": "A 10:00, B 10:10",
    }
    feed = small_feed(
        tmp_path_factory.mktemp("line"),
        routes="route_id,agency_id,route_short_name,route_type|r,a,22,3|q,a,23,3",
        trips="route_id,service_id,trip_id|r,work,early|r,work,owl|r,free,rest|q,work,on|q,work,twin",
        calendar=f"{WEEK}|work,1,1,1,1,1,0,0,20250101,20250131|free,0,0,0,0,0,1,1,20250101,20250131",
        calendar_dates="service_id,date,exception_type|work,20250101,2|free,20250101,1",
        stop_times=timetable(**calls, twin=calls["on"]),
    )
    return Talk(feed, shared_talk.sandbox, now="2025-01-01T09:00")


@pytest.fixture
def line(shared_line):
    shared_line.forget()
    return shared_line


def kinds(answer):
    return [each.kind for each in answer.grounds.findings]


def test_a_typical_weekday_is_not_the_holiday_and_its_date_is_shown(line):
    question = "How many trips does the 22 make on a typical weekday?"
    answer = line.ask(question, f"{RUNS} WHERE route_short_name = '22' AND date = typical_day('weekday')")
    (day,) = answer.grounds.dates
    assert (answer.value, answer.grounds.warnings, day.origin) == (2, (), '"typical weekday"')
    assert f"or one typical day such as {day.date}" in line.model.requests[-1].messages[-1].content
    assert "unused-date" in kinds(line.ask(question, f"{RUNS} WHERE route_id = 'r' AND date = '2025-01-01'"))


def test_a_total_for_a_year_that_is_covered_in_part(line):
    answer = line.ask("How many trips does the 22 make in 2025?", f"{RUNS} WHERE route_id = 'r' AND year(date) = 2025")
    assert (answer.value, kinds(answer)) == (22 * 2 + 9, ["partly-covered"])
    assert "only 2025-01-01 to 2025-01-31" in answer.grounds.warnings[0]


def test_another_route_never_stands_in_for_an_unknown_one(line):
    answer = line.ask("How many trips does route 99 make?", "SELECT count(*) FROM trips WHERE route_id = 'r'")
    assert (answer.status, answer.rows, answer.attempts) == ("not-in-feed", [], 1)


def test_the_small_hours_have_last_nights_trips(line):
    question = "What leaves Alder between midnight and 01:00 on Thursday 9 January?"
    right = line.ask(question, "SELECT trip_id FROM departures_at('Alder', '2025-01-09', NULL, '00:00', '01:00')")
    assert (right.value, kinds(right)) == ("owl", [])
    wrong = line.ask(
        question, "FROM departures WHERE stop_id = 'A' AND date = '2025-01-09' AND departure_time < '01:00'"
    )
    assert kinds(wrong) == ["misses-last-night"]


@pytest.mark.parametrize(
    ("question", "ends", "status", "found"),
    [
        ("Can I get from Alder to Cedar on 8 January?", "'A', 'C'", "ok", ["misses-transfers"]),
        ("Can I get from Cedar to Alder on 8 January?", "'C', 'A'", "no-service", ["no-service"]),
    ],
)
def test_no_service_is_said_only_where_no_transfer_would_do(line, question, ends, status, found):
    answer = line.ask(question, f"FROM direct_trips({ends}, '2025-01-08')")
    assert (answer.status, kinds(answer)) == (status, found)


@pytest.mark.parametrize(
    ("selected", "rest", "is_warned"),
    [
        ("count(*)", "", True),
        ("start_time", "", True),
        ("count(*)", "AND route_id = 'r'", False),
        ("count(DISTINCT route_id)", "", False),
        ("min(start_time)", "", False),
        ("count(*) > 0", "", False),
        ("DISTINCT route_id", "", False),
        ("count(*) FROM routes WHERE route_id IN (SELECT route_id", ")", False),
        ("count(*) FROM (SELECT DISTINCT route_id", ")", False),
    ],
)
def test_repeated_runs_are_warned_of_where_they_change_the_answer(line, selected, rest, is_warned):
    answer = line.sql(f"SELECT {selected} FROM runs WHERE date = '2025-01-08' {rest}")
    assert kinds(answer) == ["repeated-runs"] * is_warned


def test_a_total_notes_the_runs_that_it_leaves_out(line):
    query = "SELECT count(*) FROM runs WHERE date = '2025-01-08'"
    every, counted = line.sql(query), line.sql(f"{query} AND is_counted")
    assert counted.grounds.warnings == ()
    assert [note.split()[-1] for note in counted.grounds.notes] == [f"{every.value - counted.value}."]
    assert kinds(line.sql(f"{query} AND is_counted AND route_id = 'r'")) == []


def test_duplicates_are_warned_of_without_a_date(line):
    assert kinds(line.sql("SELECT count(*) FROM trips WHERE route_id = 'q'")) == ["repeated-runs"]


def test_another_time_zone_is_warned_of_only_where_its_clock_differs(talk, tmp_path):
    stops = "stop_id,stop_name,stop_timezone|A,Alder,America/Winnipeg|B,Birch,America/Denver"
    zoned = Talk(small_feed(tmp_path, stops=stops, stop_times=timetable(t="A 08:00, B 18:00")), talk.sandbox)
    found = [kinds(zoned.sql(f"SELECT arrival_time FROM calls WHERE stop_id = '{stop}'")) for stop in "AB"]
    assert found == [[], ["other-time-zone"]]


def test_load_notices_come_only_with_the_answers_that_they_bear_on(talk, tmp_path):
    small_feed(tmp_path, stop_times=timetable(t="A 08:00, B 07:55, C 08:20"))
    again = Talk(load_feed(tmp_path), talk.sandbox)
    assert "earlier than the one before it" in again.sql("FROM calls").grounds.notes[0]
    assert again.sql("SELECT count(*) FROM stops").grounds.notes == ()


def test_a_date_beyond_feed_info_is_warned_of(talk, tmp_path):
    info = "feed_publisher_name,feed_publisher_url,feed_lang,feed_start_date,feed_end_date|P,http://p.example,en,"
    calendar = f"{WEEK}|s,1,1,1,1,1,1,1,20250101,20250131"
    stated = Talk(small_feed(tmp_path, calendar=calendar, feed_info=info + "20250101,20250115"), talk.sandbox)
    assert kinds(stated.sql(f"{RUNS} WHERE date = '2025-01-15'")) == []
    assert kinds(stated.sql(f"{RUNS} WHERE date = '2025-01-16'")) == ["partly-covered"]
