import pytest
from talking import Talk

from gtfsbench.execute.program import Program
from gtfsbench.execute.sandbox import open_sandbox
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.grounding.names import Ambiguous, take_all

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
        (COUNT + "routes WHERE route_type = 2", "not-in-feed", "route_type"),
        (COUNT + "runs WHERE mode = 'subway'", "not-in-feed", "subway"),
        (COUNT + "trips t WHERE t.route_id IN ('98', '99')", "not-in-feed", "'99'"),
        (COUNT + "stops WHERE stop_name ILIKE '%zoo%'", "not-in-feed", "%zoo%"),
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
        "WITH pathways AS (FROM stops WHERE stop_lat > 89) " + COUNT + "pathways",
    ],
)
def test_a_true_zero_stays(talk, sql):
    answer = talk.sql(sql)
    assert (answer.status, answer.value, answer.grounds.warnings) == ("ok", 0, ())


def test_an_absent_table_in_python(talk):
    assert talk.run(Program(language="python", text="len(feed.pathways)")).status == "not-in-feed"


@pytest.mark.parametrize(
    ("question", "sql", "status"),
    [
        ("How many trips has route 99?", COUNT + "trips WHERE route_id = '1'", "not-in-feed"),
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
        ("How many trips has route 1?", COUNT + "trips WHERE route_id = '2'", ["names route 1", "filters on route 2"]),
        ("How many trips has route 1?", COUNT + "trips", ["does not filter"]),
        ("How many trips run on 2026-12-23?", COUNT + "trips", ["does not use the date"]),
        ("How many trips run?", COUNT + "runs WHERE date = '2026-12-23'", ["question does not give"]),
        ("How many trips run?", COUNT + "runs", ["every day"]),
        ("Calls at Harbour or Library?", COUNT + "calls WHERE stop_id IN ('HAR', '205')", ["is a station"]),
        ("Services on 2026-12-25?", COUNT + "calendar WHERE end_date >= '2026-12-25'", ["without its exceptions"]),
        ("Trips of route 1 or route 99?", COUNT + "trips WHERE route_id = '1'", ["nothing is called '99'"]),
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
    assert "expanded" in notes("Museum")
    assert notes("Library") == ""
    assert talk.sql("FROM direct_trips('Central Station', 'Airport', '2026-12-23')").grounds.notes == ()
    assert "counts once" in talk.sql(COUNT + "trips WHERE route_id = 'T'").grounds.notes[0]


def test_namesakes_are_asked_about_before_the_model_is(talk):
    asked = len(talk.model.requests)
    with pytest.raises(Ambiguous) as raised:
        talk.ask("Where is Elm Street?", "SELECT 1")
    assert [match.id for match in raised.value.candidates] == ["E1", "E2"]
    assert len(talk.model.requests) == asked

    sql = "SELECT stop_lat FROM stops WHERE stop_id = 'E2'"
    answer = talk.ask("Where is Elm Street?", sql, lambda candidates: candidates[1:])
    assert talk.model.requests[-1].messages[-1].content.startswith("Where is stop_id 'E2'?\n")
    assert answer.grounds.warnings == ()
    assert "(id E1)" in talk.ask("Where is Elm Street?", sql, take_all).grounds.warnings[0]


@pytest.mark.parametrize(
    ("follow_up", "whole"),
    [
        ("and on Saturday?", "Trips of route 1 from Library to Hillcrest on 2027-03-06?"),
        ("What about route 2?", "Trips of route 2 from Library to Hillcrest on 2027-03-03?"),
        ("and to Museum?", "Trips of route 1 from Library to Museum on 2027-03-03?"),
        ("and Museum?", None),
        ("and after 18:00?", None),
    ],
)
def test_a_follow_up_that_swaps_one_thing_becomes_a_whole_question(talk, follow_up, whole):
    talk.ask("Trips of route 1 from Library to Hillcrest on 2027-03-03?", "SELECT 1")
    assert talk.ask(follow_up, "SELECT 1").question == (whole or follow_up)


def test_a_follow_up_has_the_earlier_turns_and_must_keep_their_names(talk):
    sql = COUNT + "runs WHERE route_id = '1' AND date = '2027-03-03'"
    assert not talk.ask("How many trips has route 1 on 2027-03-03?", sql).follows_up
    answer = talk.ask("and after 18:00?", sql + " AND start_time > '18:00:00'")
    earlier, program, _ = (message.content for message in talk.model.requests[-1].messages[-3:])
    assert ("route 1" in earlier, sql in program) == (True, True)
    assert (answer.follows_up, answer.grounds.warnings) == (True, ())
    (warning,) = talk.ask("and before 07:00?", COUNT + "runs WHERE date = '2027-03-03'").grounds.warnings
    assert "names route 1" in warning


def test_prose_is_never_the_answer(talk):
    talk.model.text = "There are 7 routes."
    answer = talk.answer(talk.understand("How many routes are there?", take_all))
    assert (answer.status, answer.value) == ("no-program", None)
    assert "7" not in answer.message


def test_a_flexible_feed_has_no_times_rather_than_no_departures(data):
    with open_sandbox("local") as sandbox:
        talk = Talk(load_feed(data / "feeds" / "ctran-flex.zip"), sandbox)
        assert talk.sql(COUNT + "departures WHERE date = '2025-12-25'").status == "not-in-feed"
