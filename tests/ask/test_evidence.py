import pytest
from small_feeds import small_feed, timetable
from talking import Talk

from gtfsbench.execute.program import Program
from gtfsbench.feed.loading.load import load_feed

COUNT = "SELECT count(*) FROM "


@pytest.mark.parametrize(
    ("sql", "status", "words"),
    [
        (COUNT + "runs WHERE date = '2030-01-01'", "outside-dates", "2026-01-01 to 2027-12-31"),
        ("SELECT '2030-01-01', count(*) FROM runs WHERE date = '2030-01-01'", "outside-dates", "2030-01-01"),
        ("FROM peak_vehicles('2030-01-01')", "outside-dates", "2030-01-01"),
        (COUNT + "runs WHERE date = '2026-12-25' AND route_id = 'X4'", "no-service", "Airport Express"),
        ("FROM route_headways('X4', '2026-12-25')", "no-service", "Airport Express"),
        (COUNT + "departures_at('Friday Quay', '2026-12-23')", "no-service", "Friday Quay"),
        (COUNT + "departures WHERE stop_name = 'Central Station'", "error", "Use place_name"),
        (COUNT + "pathways", "not-in-feed", "pathways.txt"),
        (COUNT + "stops WHERE stop_url LIKE 'http%'", "not-in-feed", "stop_url"),
        (COUNT + "runs WHERE mode = 'metro'", "not-in-feed", "subway"),
        (COUNT + "trips t WHERE t.route_id IN ('98', '99')", "not-in-feed", "'99'"),
        (COUNT + "calls WHERE stop_name ILIKE '%zoo%'", "not-in-feed", "%zoo%"),
        (COUNT + "calls WHERE place_name = 'Libary'", "not-in-feed", "'Library'"),
        ("FROM departures_at('Centrl Station', '2026-12-23')", "not-in-feed", "Central Station (id CEN)"),
    ],
)
def test_what_is_not_a_zero_has_no_rows(talk, sql, status, words):
    answer = talk.sql(sql)
    assert (answer.status, answer.rows, answer.value) == (status, [], None)
    assert words in answer.message


@pytest.mark.parametrize(
    "sql",
    [
        COUNT + "runs WHERE date = '2026-12-23' AND route_id = '1' AND start_time > '23:59:00'",
        "SELECT count_if(minutes > 99) FROM direct_trips('Central Station', 'Airport', '2026-12-23')",
        COUNT + "stops WHERE stop_lat > 89 -- FROM pathways WHERE route_id = '99'",
        COUNT + "routes WHERE route_type = 2",
        COUNT + "runs WHERE mode = 'subway'",
        COUNT + "stops WHERE stop_name ILIKE '%zoo%'",
        "SELECT bool_or(route_type = 2) FROM routes",
        "SELECT EXISTS (FROM routes WHERE route_short_name = '99')",
        "SELECT count(*) > 0 FROM pathways",
        "SELECT count(*) > 0 FROM runs WHERE date = '2026-12-25' AND route_id = 'X4'",
        "WITH pathways AS (FROM stops WHERE stop_lat > 89) " + COUNT + "pathways",
    ],
)
def test_a_true_zero_or_false_stays(talk, sql):
    answer = talk.sql(sql)
    assert (answer.status, answer.value, answer.grounds.warnings) == ("ok", 0, ())


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        (COUNT + "trips WHERE route_id IN ('F', '99') AND direction_id = 2", 0),
        ("SELECT count(*) > 0 FROM calls WHERE stop_id IN ('205', '999') AND route_id = 'F'", False),
        (COUNT + "trips WHERE route_id NOT IN ('F', '99') AND direction_id = 2", 0),
    ],
)
def test_one_absent_value_in_a_list_does_not_withhold_a_true_zero(talk, sql, value):
    answer = talk.sql(sql)
    assert (answer.status, answer.rows) == ("ok", [[value]])
    assert [each.kind for each in answer.grounds.findings if each.level != "note"] == ["unknown-value"]


def test_an_absent_table_in_python(talk):
    assert talk.run(Program(language="python", text="len(feed.pathways)")).status == "not-in-feed"


@pytest.mark.parametrize(
    ("question", "sql", "status"),
    [
        ("How many trips has route 99?", COUNT + "trips WHERE route_id = '1'", "not-in-feed"),
        ("Trips of route 1 or route 99?", COUNT + "trips WHERE route_id = '1'", "not-in-feed"),
        ("How many trips call at Zanzibar?", "SELECT 0", "not-in-feed"),
        ("How many trips run on 2030-01-01?", COUNT + "runs WHERE date = '2026-12-23'", "outside-dates"),
    ],
)
def test_a_model_cannot_put_another_thing_in_place_of_a_missing_one(talk, question, sql, status):
    answer = talk.ask(question, sql)
    assert (answer.status, answer.rows) == (status, [])


@pytest.mark.parametrize(
    ("question", "sql", "warnings"),
    [
        ("How many trips has route 1?", COUNT + "trips WHERE route_id = '1'", []),
        ("Departures at central on 2026-12-23?", COUNT + "departures_at('CEN', '2026-12-23')", []),
        ("Which trips stop 3 times or more?", "SELECT 1", []),
        ("How many trips has the 1 bus?", COUNT + "trips WHERE route_id = '1'", []),
        ("How many trips has route 1?", COUNT + "trips WHERE route_id = '2'", ["names route 1"]),
        ("How many trips has route 1?", COUNT + "trips", ["does not filter"]),
        ("How many trips run on 2026-12-23?", COUNT + "trips", ["does not use the date"]),
        ("Calls at Harbour or Library?", COUNT + "calls WHERE stop_id IN ('HAR', '205')", ["is a station"]),
        ("Services on 2026-12-25?", COUNT + "calendar WHERE end_date >= '2026-12-25'", ["without its exceptions"]),
    ],
)
def test_a_program_that_differs_from_its_question_is_pointed_out(talk, question, sql, warnings):
    answer = talk.ask(question, sql)
    assert answer.status == "ok"
    assert len(answer.grounds.warnings) == len(warnings), answer.grounds.warnings
    assert all(words in warning for words, warning in zip(warnings, answer.grounds.warnings, strict=True))


def test_estimates_and_frequencies_are_noted_only_where_they_bear(talk):
    def notes(place):
        return " ".join(talk.sql(f"FROM departures_at('{place}', '2026-12-23')").grounds.notes)

    assert "estimated" in notes("Foundry Road")
    assert "frequencies.txt repeats" in notes("Museum")
    assert notes("Library") == ""
    assert talk.sql("FROM direct_trips('Central Station', 'Airport', '2026-12-23')").grounds.notes == ()
    assert "counts once" in talk.sql(COUNT + "trips WHERE route_id = 'T'").grounds.notes[0]


def test_an_empty_journey_says_that_the_last_one_has_gone(talk):
    answer = talk.sql("FROM journeys('Library', 'Airport', '2026-12-23', depart_after := '26:30')")
    assert (answer.rows, "The last one leaves at" in answer.grounds.notes[-1]) == ([], True)


@pytest.mark.parametrize(
    ("sql", "note"),
    [
        (
            "FROM departures_at('Airport', '2026-12-23', NULL, '23:50', '23:59')",
            "nearest departures of that service day",
        ),
        ("FROM route_headways('X4', '2026-12-23', '09:00', '15:00')", "are at 08:00:00 and 17:10:00."),
        ("FROM journeys('Airport', 'Stadium', '2026-12-23', arrive_by := '03:00')", "No journey fits those times"),
        ("FROM stops_near(0, 1, 100)", "No stop lies within"),
        ("FROM stops_near(53.6, -5.29, 900) WHERE distance_m < 0", "No row meets the conditions"),
        ("SELECT mean_minutes FROM route_headways('X4', 'weekday', '06:00', '19:00')", "X4 to Airport has no headway"),
        ("SELECT max(mean_minutes) FROM route_headways(NULL, 'weekday', '06:00', '19:00')", "has no headway"),
    ],
)
def test_no_rows_and_null_headways_are_explained(talk, sql, note):
    assert note in " ".join(talk.sql(sql).grounds.notes)


def test_the_null_headway_of_another_route_is_not_explained(talk):
    query = "SELECT avg(mean_minutes) FROM route_headways(NULL, 'weekday', '07:00', '19:00') WHERE route_short_name ="
    assert "X4" in " ".join(talk.sql(f"{query} 'X4'").grounds.notes)
    assert "X4" not in " ".join(talk.sql(f"{query} '1'").grounds.notes)


def test_a_fare_that_is_not_known_is_explained(talk, tmp_path):
    fares = {
        "fare_attributes": "fare_id,price,currency_type,payment_method,transfers|f,2,USD,0,0",
        "fare_rules": "fare_id,origin_id|f,elsewhere",
    }
    small = Talk(small_feed(tmp_path, stop_times=timetable(t="A 08:00, C 08:10"), **fares), talk.sandbox)
    answer = small.sql("SELECT min(price) FROM fares_between('Alder', 'Cedar')")
    assert (answer.value, answer.grounds.notes[-1]) == (None, "No fare rule of the feed fits the journey by Red.")


def test_the_case_of_a_journey_after_the_last_one(talk, data):
    late = Talk(load_feed(data.parent / "cases" / "empty-journey-fare"), talk.sandbox)
    answer = late.sql("FROM journeys('Ashgate', 'Coldwell', 'weekday', depart_after := '20:30')")
    assert [each.kind for each in answer.grounds.findings] == ["none-so-late"]


def test_a_stop_with_service_on_demand_has_service(talk, data):
    flexible = Talk(load_feed(data.parent / "cases" / "flex-group-no-service"), talk.sandbox)
    answer = flexible.sql("FROM departures_at('Elm Hollow', '2027-02-03')")
    assert "on demand, from 07:00:00 to 19:00:00" in answer.grounds.warnings[0]


def test_a_flexible_feed_has_no_times_rather_than_no_departures(talk, data):
    flexible = Talk(load_feed(data / "feeds" / "ctran-flex.zip"), talk.sandbox)
    assert flexible.sql(COUNT + "departures WHERE date = '2025-12-25'").status == "not-in-feed"
