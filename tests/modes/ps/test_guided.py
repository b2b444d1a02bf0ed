import csv
from datetime import datetime

import pytest
from asking import lines, question_file
from needs import ROOT
from scripted import ScriptedServer

from gtfsbench.ask.conversation import Conversation
from gtfsbench.errors import GtfsbenchError
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.grounding.query import Query
from gtfsbench.grounding.resolve import resolve
from gtfsbench.modes.ps.guided.catalogue import CALLS, SOURCES
from gtfsbench.modes.ps.guided.recipe import GuidedRecipe
from gtfsbench.modes.ps.recipe import RecipeOptions

pytestmark = pytest.mark.in_process

TUESDAY = datetime(2026, 3, 10, 8, 5)


@pytest.fixture(scope="module")
def recipe():
    return GuidedRecipe(RecipeOptions("guided", load_feed(), shots=0))


def form(recipe, question):
    return recipe.form(resolve(recipe.index, Query(question, now=TUESDAY)))


def answer(recipe, question, call):
    return [row[0] for row in recipe.index.rows(form(recipe, question).offers[call].compiled.sql)]


def published(table, **wanted):
    """Rows of the demo feed, read without gtfsbench."""
    with (ROOT / "feeds" / "demo" / f"{table}.txt").open(encoding="utf-8-sig") as file:
        return [row for row in csv.DictReader(file) if wanted.items() <= row.items()]


def times_at(stop, **trips):
    """When these trips leave a stop that is not their last."""
    ids = {trip["trip_id"] for trip in published("trips", **trips)}
    calls = [call for call in published("stop_times") if call["trip_id"] in ids]
    last = {call["trip_id"]: call for call in calls}
    return sorted(c["departure_time"] for c in calls if c["stop_id"] == stop and c is not last[c["trip_id"]])


def test_counts_and_times_equal_those_in_the_files(recipe):
    weekday = times_at("301", service_id="WEEKDAY")
    saturday, sunday = (len(published("trips", route_id="1", service_id=day)) for day in ("SATURDAY", "SUNDAY"))
    for question, call, expected in [
        ("whens the first bus from hillcrest tmrw", "first_departure", weekday[:1]),
        ("How late can I leave Hillcrest on Wednesday?", "last_departure", weekday[-1:]),
        ("next one from Hillcrest?", "next_departure", [next(time for time in weekday if time > "08:05")]),
        ("How many buses leave Hillcrest before 9am tomorrow?", "count_trips", [sum(t < "09" for t in weekday)]),
        ("How many departures are left at Hillcrest today?", "count_trips", [sum(t >= "08:05" for t in weekday)]),
        (
            "buses from Hillcrest in the next hour",
            "list_departure_times",
            [t for t in weekday if "08:05" <= t < "09:05"],
        ),
        ("I'm moving near Hillcrest. When's the last bus from there on Monday?", "last_departure", weekday[-1:]),
        ("the next two 1 departures from Hillcrest", "list_next_departures", [t for t in weekday if t > "08:05"][:2]),
        ("How many more 1 buses leave Hillcrest today?", "count_trips", [sum(t >= "08:05" for t in weekday)]),
        ("How many trips does the 1 make on Saturday?", "count_trips", [saturday]),
        ("How many trips does route 1 make on weekends?", "count_trips", [saturday + sunday]),
        ("how many more trips on the 1 on Saturday than on Sunday", "difference(count_trips)", [saturday - sunday]),
        ("What colour is the X4?", "look_up(route_color)", [published("routes", route_id="X4")[0]["route_color"]]),
        ("How many stations (location_type 1) are there?", "count_stops", [len(published("stops", location_type="1"))]),
    ]:
        assert answer(recipe, question, call) == expected, question


@pytest.mark.parametrize(
    ("question", "call", "expected"),
    [
        ("Does the X4 run on Christmas Day?", "is_there_service", [False]),
        ("Which routes don't run on Sunday?", "list_routes_not_running", ["3", "N1", "X4"]),
        ("Which buses go to the airport?", "list_routes", ["2", "X4"]),
        ("Is the F free?", "is_free", [False]),
        ("List the fare-free routes.", "list_free_routes", []),
        ("How much is the ferry?", "fare", [6.0]),
        ("What is the fare from zone A to zone C?", "fare", [4.5]),
        ("Who operates the ferry?", "look_up(agency_name)", ["Gull Island Ferries"]),
        ("Which route has the most stops?", "which_route(most, count_stops)", ["1"]),
        ("Which routes have fewer than 3 stops?", "list_routes_with(count_stops)", ["F"]),
        ("Do I need to change to get from Hillcrest to the Airport?", "is_transfer_needed", [True]),
        ("I have a meeting at General Hospital at 9am on Monday. When do I leave Hillcrest at the latest?",
         "last_departure", ["08:20:00"]),
    ],
)  # fmt: skip
def test_a_call_answers_as_the_timetable_does(recipe, question, call, expected):
    assert answer(recipe, question, call) == expected


@pytest.mark.parametrize(
    "question",
    [
        "When does the second bus leave Hillcrest on Monday?",
        "Which stops aren't wheelchair accessible?",
        "What's the average distance between stops on route 1?",
        "How many trips does the network operate in a week?",
        "What's the first northbound tram from Museum tomorrow?",
        "How many trips does route 99 make on Monday?",
        "How many trips run on Monday, except on route 1?",
        "How many trips of route 1 run after 2026-06-01?",
        "How many trips run on Thanksgiving?",
        "When did the last bus leave Hillcrest?",
    ],
)
def test_no_call_is_offered_that_would_ignore_part_of_the_question(recipe, question):
    assert form(recipe, question).options == ["other", "not_in_timetable"]


@pytest.mark.parametrize(
    ("question", "allowed"),
    [
        ("how long am i waiting at Hillcrest", ["minutes_until_next"]),
        ("I'm comparing flats. How many bus lines use Library?", ["count_routes"]),
        ("When does route 1 finish its last trip on Friday?", ["last_arrival"]),
        ("Does route 1 have a first class section?", ["first_departure", "other", "not_in_timetable"]),
        ("How crowded is the last bus from Hillcrest?", ["not_in_timetable"]),
    ],
)
def test_an_embedded_model_may_turn_calls_down_only_where_there_is_doubt(recipe, question, allowed):
    assert form(recipe, question).allowed == allowed


def test_not_minding_a_change_is_no_wish_for_a_direct_trip(recipe):
    question = "I leave Hillcrest at 9am tomorrow and don't mind changing. What's the earliest I'd reach the Airport?"
    assert "FROM journeys(" in form(recipe, question).offers["earliest_arrival"].compiled.sql


def test_an_assumption_is_a_warning(recipe):
    (warning,) = form(recipe, "How many stops are near Town Hall?").offers["count_stops_nearby"].compiled.assumptions
    assert "400 metres" in warning.message


def test_every_call_reads_declared_sources():
    assert {source for call in CALLS.values() for source in call.select} <= SOURCES.keys()


@pytest.mark.parametrize("options", [{"raw": True}, {"language": "python"}, {"without": ["card"]}])
def test_options_that_it_cannot_honour_are_refused(options):
    with pytest.raises(GtfsbenchError, match="guided"):
        GuidedRecipe(RecipeOptions("guided", load_feed(), **options))


@pytest.fixture
def solve(cli, tmp_path):
    def run(choice, *options, question="How many routes stop at Hillcrest?"):
        """The stored result where the model replies `choice` to the form, and with a query to anything else."""
        file = question_file(tmp_path, {"question": question, "answer": 1})

        def reply(body):
            written = "```sql\nSELECT count(DISTINCT route_id) FROM calls WHERE place_name = 'Hillcrest'\n```"
            return choice if "Options:" in body["messages"][-1]["content"] else written

        with ScriptedServer(reply) as server:
            model = ("--model", "m", "--base-url", server.url, "--sandbox", "local", "--shots", 0)
            cli("run", "--mode", "ps", "--recipe", "guided", "--set", file, "--out", "run", *model, *options)
        return lines(tmp_path / "run")[0]

    return run


def test_the_chosen_call_runs_as_sql(solve):
    result = solve("`count_routes()`")
    (attempt,) = result["attempts"]
    assert (result["outcome"], result.get("warnings", [])) == ("correct", [])
    assert attempt["program"]["text"].startswith("-- The number of routes.\nSELECT")


def test_a_word_that_no_call_accounts_for_is_named_in_a_warning(solve):
    (warning,) = solve("count_routes", question="How many school routes stop at Hillcrest?")["warnings"]
    assert 'takes no account of "school"' in warning["message"]


@pytest.mark.parametrize("choice", ["other", "fare", "DROP TABLE routes"])
def test_without_a_call_the_model_writes_the_query_and_the_answer_says_so(solve, choice):
    result = solve(choice)
    assert (result["outcome"], len(result["attempts"])) == ("correct", 2)
    assert [warning["kind"] for warning in result["warnings"]] == ["no-call"]


@pytest.mark.parametrize("arguments", [("not_in_timetable",), ("other", "--without", "fallback")])
def test_it_may_decline(solve, arguments):
    assert solve(*arguments)["outcome"] == "refused"


@pytest.mark.parametrize(("model", "name"), [("local", "guided"), ("local:a/b", "guided"), ("localai", "assisted")])
def test_it_is_what_an_embedded_model_is_asked_with(model, name):
    assert Conversation(load_feed(), None, model=model).recipe == name
