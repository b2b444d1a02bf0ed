"""The recipe `guided`, with dictated short programs. Expected values come from the demo feed's files, by pandas."""

import math
import shutil

import pandas as pd
import pytest
from talking import Dictated, Talk

from gtfsbench.execute.sandbox import open_sandbox
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.grounding.names import refuse
from gtfsbench.locations import bundled
from gtfsbench.models.exchange import Reply


def _read(name):
    return pd.read_csv(bundled("feeds", "demo", f"{name}.txt"), dtype=str)


def _calls(service):
    """Return every call of a service, with frequencies expanded and times in minutes."""
    stops = _read("stops")
    stops["place"] = stops.parent_station.map(stops.set_index("stop_id").stop_name).fillna(stops.stop_name)
    calls = _read("stop_times").merge(_read("trips").query("service_id == @service")).merge(stops)

    def minutes(times):
        return pd.to_timedelta(times).dt.total_seconds() / 60

    calls = calls.assign(order=calls.stop_sequence.astype(int), time=minutes(calls.departure_time))
    calls = calls.assign(arrival=minutes(calls.arrival_time)).sort_values(["trip_id", "order"])
    windows = _read("frequencies")
    spans = zip(minutes(windows.start_time), minutes(windows.end_time), windows.headway_secs, strict=True)
    windows["start"] = [range(int(first), int(last), int(step) // 60) for first, last, step in spans]
    calls["first"] = calls.groupby("trip_id").time.transform("first")
    calls["is_last"] = calls.order == calls.groupby("trip_id").order.transform("max")
    calls = calls.merge(windows[["trip_id", "start"]].explode("start"), how="left")
    calls["start"] = calls.start.astype(float).fillna(calls["first"])
    shift = calls.start - calls["first"]
    return calls.assign(time=calls.time + shift, arrival=calls.arrival + shift)


def _clock(minutes):
    return f"{int(minutes) // 60:02}:{int(minutes) % 60:02}:00"


def _leaving(calls, place):
    return calls[(calls.place == place) & ~calls.is_last & (calls.pickup_type != "1")]


def _rides(calls, origin, destination):
    both = _leaving(calls, origin).merge(calls[calls.place == destination], on=["trip_id", "start"])
    return both[both.order_x < both.order_y]


WEEKDAY, SUNDAY = _calls("WEEKDAY"), _calls("SUNDAY")
TRIPS, SUNDAY_TRIPS = WEEKDAY[WEEKDAY.is_last], SUNDAY[SUNDAY.is_last]
HILLCREST, TO_HOSPITAL = _leaving(WEEKDAY, "Hillcrest"), _rides(WEEKDAY, "Hillcrest", "General Hospital")
TO_STADIUM = _rides(WEEKDAY, "Central Station", "Stadium")
CASES = [
    (
        "Trips tomorrow, not counting route 1",
        "select count(*) from trips where $day and not $route",
        (TRIPS.route_id != "1").sum(),
    ),
    (
        "How many more trips tomorrow than on Sunday?",
        "select count(*) from trips where minus($day,$day2)",
        len(TRIPS) - len(SUNDAY_TRIPS),
    ),
    (
        "How many more trips do routes 1 and 2 make tomorrow than route T?",
        "select count(*) from trips where $day and minus($route or $route2,$route3)",
        TRIPS.route_id.isin(["1", "2"]).sum() - (TRIPS.route_id == "T").sum(),
    ),
    (
        "Does route 1 or route 2 have more trips tomorrow?",
        "select route from trips where $day and ($route or $route2) order by count(*) desc limit 1",
        TRIPS[TRIPS.route_id.isin(["1", "2"])].route_id.mode().tolist(),
    ),
    (
        "Hours on route T tomorrow",
        "select sum(hours) from trips where $day and $route",
        TRIPS.query("route_id == 'T'").eval("arrival - start").sum() / 60,
    ),
    (
        "What share of tomorrow's trips are by Gull Island Ferries?",
        "select share($agency) from trips where $day",
        100 * (TRIPS.route_id == "F").mean(),
    ),
    (
        "Departures from Central Station between 7am and 9am tomorrow",
        "select count(*) from departures where $day and $stop and during($time,$time2)",
        len(_leaving(WEEKDAY, "Central Station").query("420 <= time < 540")),
    ),
    ("Last bus from Hillcrest", "select max(time) from departures where $stop", _clock(HILLCREST.time.max())),
    (
        "Longest wait at Hillcrest tomorrow",
        "select max(gap) from departures where $day and $stop",
        HILLCREST.time.sort_values().diff().max(),
    ),
    (
        "Last tram from Central Station towards Stadium tomorrow",
        "select max(time) from departures where $day and $stop and toward($stop2)",
        _clock(TO_STADIUM.time_x.max()),
    ),
    (
        "To be at General Hospital by 9:15am tomorrow, when must I leave Hillcrest?",
        "select max(time) from rides($stop2,$stop) where $day and arrival<=$time",
        _clock(TO_HOSPITAL.query("arrival_y <= 555").time_x.max()),
    ),
    (
        "Which routes run tomorrow but not on Sunday?",
        "select route from routes where has($day) and not has($day2)",
        sorted(set(TRIPS.route_id) - set(SUNDAY_TRIPS.route_id)),
    ),
    (
        "Which routes serve Harbour on Sunday?",
        "select route from routes where $day and $stop",
        sorted(set(SUNDAY[SUNDAY.place == "Harbour"].route_id)),
    ),
    ("Fare from Hillcrest to Airport", "select min(price) from fares($stop,$stop2)", 4.5),
    ("Which zone is Stadium in?", "select zone from stops where $stop", "B"),
    ("Trips on Christmas Day, 25 December 2026", "select count(*) from trips where $day", len(SUNDAY_TRIPS)),
]


class Unsure(Dictated):
    probability = 1.0

    async def reply(self, request):
        self.requests.append(request)
        return Reply(text=self.text, logprobs={self.text: math.log(self.probability)})


@pytest.fixture(scope="module")
def ask():
    with open_sandbox("local") as sandbox:
        talk = Talk(load_feed(None), sandbox, now="2026-12-22T08:00")
        talk.model = Unsure()
        talk.use_recipe("guided")

        def ask(question, program, probability=1.0):
            talk.forget()
            talk.model.text, talk.model.probability = program, probability
            return talk.answer(talk.understand(question, refuse))

        ask.requests = talk.model.requests
        yield ask


@pytest.mark.parametrize(("question", "program", "expected"), CASES, ids=[case[0] for case in CASES])
def test_a_short_program_gives_the_answer_in_the_files(ask, question, program, expected):
    answer = ask(question, program)
    values = [value for (value,) in answer.rows]
    assert values == pytest.approx(expected if isinstance(expected, list) else [expected])
    assert answer.grounds.warnings == ()
    assert "$" not in answer.program.text


def test_the_model_reads_placeholders_in_place_of_names_dates_times_and_numbers(ask):
    ask("Are there over 3 buses on the X4 from Airport to Central Station after 7pm on Monday?", "cannot")
    [message] = ask.requests[-1].messages
    assert message.content == "are there over $n buses on the $route from $stop to $stop2 after $time on $day"


def test_a_doubtful_reply_is_warned_of_and_a_very_doubtful_one_is_declined(ask):
    question, program = "How many routes are there?", "select count(*) from routes"
    doubtful, declined = ask(question, program, 0.3), ask(question, program, 0.001)
    assert (doubtful.value, [finding.kind for finding in doubtful.grounds.findings]) == (7, ["doubtful"])
    assert (declined.status, declined.rows) == ("declined", [])
    assert "--model" in declined.message


def test_a_name_that_the_program_leaves_out_is_warned_of(ask):
    answer = ask("Trips tomorrow, not counting route 1", "select count(*) from trips where $day")
    assert any('"1"' in warning for warning in answer.grounds.warnings)


def test_a_blank_result_is_warned_of_unless_a_check_explains_it(ask):
    question = "Next bus from Hillcrest to Library"
    blank = ask(question, "select min(time) from next where $stop and $stop2")
    assert (blank.value, [each.kind for each in blank.grounds.findings]) == (None, ["found-nothing"])
    too_late = ask(f"{question} after 11:50pm today", "select time from rides($stop,$stop2) where $day and time>$time")
    assert (too_late.rows, too_late.grounds.warnings) == ([], ())
    assert "The last one leaves at" in too_late.grounds.notes[0]


def test_taking_unknown_access_for_none_is_warned_of(ask):
    answer = ask("How many stops are not accessible?", "select count(*) from stops where not accessible")
    assert [each.kind for each in answer.grounds.findings] == ["assumed"]


def test_the_next_departure_is_described_by_today_alone(ask):
    answer = ask("Next bus from Hillcrest", "select min(time) from next where $stop")
    assert answer.value == f"2026-12-22 {_clock(HILLCREST.time[HILLCREST.time >= 480].min())}"
    assert [str(day.date) for day in answer.grounds.dates] == ["2026-12-22"]


@pytest.mark.parametrize("condition", ["$n", "has($day) and not $n"])
def test_a_number_alone_is_no_condition(ask, condition):
    answer = ask("Which routes run every 15 minutes today?", f"select route from routes where {condition}")
    assert (answer.status, '"15"' in answer.message) == ("declined", True)


@pytest.mark.parametrize(
    "program",
    [
        "cannot",
        "select count(*) from trips where $route",
        "select min(km) from rides($stop,$stop2)",
        "select colour from stops",
        "select count(*) from read_csv('stops.txt')",
        "drop table stops",
        "select from where (",
    ],
)
def test_a_program_that_means_nothing_here_is_declined(ask, program):
    assert ask("How far from Hillcrest to Library?", program).status == "declined"


def test_quoted_words_stay_text(ask):
    answer = ask(
        """How many stops have "x' OR 1=1 --" in their name?""", "select count(*) from stops where name like $text"
    )
    assert "'%x'' OR 1=1 --%'" in answer.program.text
    assert answer.value in (0, None)


def test_a_column_that_the_feed_adds_does_not_clash_with_a_joined_one(tmp_path):
    shutil.copytree(bundled("feeds", "demo"), tmp_path / "feed")
    _read("trips").assign(route_short_name="other").to_csv(tmp_path / "feed" / "trips.txt", index=False)
    with open_sandbox("local") as sandbox:
        talk = Talk(load_feed(tmp_path / "feed"), sandbox)
        talk.use_recipe("guided")
        talk.model.text = "select count(*) from trips where $route and minutes>0"
        answer = talk.answer(talk.understand("How many trips of route 1 take any time?", refuse))
    assert answer.value == (_read("trips").route_id == "1").sum()
