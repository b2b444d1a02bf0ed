from datetime import date

import pandas as pd
import pytest
from talking import Talk

from gtfsbench.ask.conversation import Conversation
from gtfsbench.ask.keep import standing_alone
from gtfsbench.errors import InputError
from gtfsbench.execute.program import Program
from gtfsbench.feed.own_data import with_tables
from gtfsbench.grounding.names import Ambiguous, refuse, take_all

COUNT = "SELECT count(*) FROM "


def last_message(talk):
    return talk.model.requests[-1].messages[-1].content


def test_the_users_words_reach_the_model_with_their_meaning_beside_them(talk):
    question = "How many services have monday = 1?"
    answer = talk.ask(question, COUNT + "calendar WHERE monday = 1")
    assert last_message(talk) == question
    assert (answer.question, answer.attempts, answer.grounds.warnings) == (question, 1, ())
    talk.ask("Buses on the x4 tmrw after 7pm?", "SELECT 1")
    assert talk.model.requests[-2].messages[-1].content.splitlines()[:4] == [
        "Buses on the x4 tmrw after 7pm?",
        "Names: route_short_name = 'X4'",
        "Dates: date = '2026-12-24' (tmrw)",
        "Times: '19:00:00' (7pm)",
    ]


def test_a_model_may_decline_and_is_not_pressed(talk):
    talk.model.text = "Cannot answer: a timetable has no ridership."
    answer = talk.answer(talk.understand("How many people ride the 1?", refuse))
    assert (answer.status, answer.message, answer.attempts) == ("declined", "a timetable has no ridership.", 1)


def test_prose_is_never_the_answer(talk):
    talk.model.text = "There are 7 routes."
    answer = talk.answer(talk.understand("How many routes are there?", take_all))
    assert (answer.status, answer.value) == ("no-program", None)
    assert "7" not in answer.message


def test_namesakes_are_asked_about_before_the_model_is(talk):
    asked = len(talk.model.requests)
    with pytest.raises(Ambiguous) as raised:
        talk.ask("Where is Elm Street?", "SELECT 1")
    assert [match.id for match in raised.value.candidates] == ["E1", "E2"]
    assert len(talk.model.requests) == asked

    sql = "SELECT stop_lat FROM stops WHERE stop_id = 'E2'"
    answer = talk.ask("Where is Elm Street?", sql, lambda candidates: candidates[1:])
    assert last_message(talk).startswith("Where is Elm Street?\nNames: stop_id = 'E2'")
    assert answer.grounds.warnings == ()
    assert "stop_id = 'E1'" in talk.ask("Where is Elm Street?", sql, take_all).grounds.warnings[0]


@pytest.mark.parametrize(
    ("follow_up", "whole", "day"),
    [
        ("and on Saturday?", "Trips of route 1 from Library to Hillcrest on Saturday?", 6),
        ("What about route 2?", "Trips of route 2 from Library to Hillcrest on 2027-03-03?", 3),
        ("and to Museum?", "Trips of route 1 from Library to Museum on 2027-03-03?", 3),
        ("and Museum?", None, None),
        ("and after 18:00?", "Trips of route 1 from Library to Hillcrest on 2027-03-03 after 18:00?", 3),
        ("and the 2 on Friday?", "Trips of the 2 from Library to Hillcrest on Friday?", 5),
        ("and the last one?", None, None),
    ],
)
def test_a_follow_up_of_names_dates_and_times_becomes_a_whole_question(talk, follow_up, whole, day):
    talk.ask("Trips of route 1 from Library to Hillcrest on 2027-03-03?", "SELECT 1")
    resolved = talk.understand(follow_up, refuse).resolved
    assert resolved.text == (whole or follow_up)
    assert [each.first for each in resolved.dates] == ([date(2027, 3, day)] if day else [])


def test_another_follow_up_has_the_earlier_turns(talk):
    sql = COUNT + "runs WHERE route_id = '1' AND date = '2027-03-03'"
    assert not talk.ask("How many trips has route 1 on 2027-03-03?", sql).follows_up
    answer = talk.ask("How many of those start at the depot?", sql + " AND direction_id = 0")
    earlier, program, _ = (message.content for message in talk.model.requests[-1].messages[-3:])
    assert ("route 1" in earlier, sql in program, answer.follows_up) == (True, True, True)


def test_the_embedded_model_is_the_default_unless_the_recipe_needs_another(talk, monkeypatch):
    monkeypatch.delenv("GTFSBENCH_MODEL", raising=False)
    default, assisted = (Conversation(talk.feed, talk.sandbox) for _ in range(2))
    assisted.use_recipe("assisted")
    assert (default.model_name, default.recipe, assisted.model_name) == ("embedded", "guided", "local")


def test_guided_shows_the_real_query_and_takes_the_follow_ups_that_it_can(talk):
    guided = Talk(talk.feed, talk.sandbox)
    guided.use_recipe("guided")
    guided.model.text = "select count(*) from trips where $day and $route"
    questions = ("How many trips has route 1 today?", "and on Saturday?", "and the last one?")
    first, second, third = (guided.answer(guided.understand(question, refuse)) for question in questions)
    assert [(each.value, each.grounds.warnings) for each in (first, second)] == [(44, ()), (16, ())]
    assert talk.sql(second.program.text).value == 16
    assert (third.status, "--model" in third.message, len(guided.model.requests)) == ("declined", True, 2)


def test_saturdays_in_a_month_are_those_days_alone(talk):
    guided = Talk(talk.feed, talk.sandbox)
    guided.use_recipe("guided")
    guided.model.text = "select count(*) from trips where $day and $route"
    assert guided.answer(guided.understand("Trips of route 1 on Saturdays in February?", refuse)).value == 4 * 16


def test_an_answer_says_which_7_it_took(talk):
    assert talk.ask("What leaves Library at 7?", "SELECT 1").grounds.times == ('"7" is taken as 07:00',)
    assert talk.ask("What leaves Library at 7pm?", "SELECT 1").grounds.times == ()


def test_no_cell_of_the_users_table_reaches_the_model(talk):
    riders = pd.DataFrame({"stop_name": ["Secret Depot"], "route_long_name": ["Secret Line"], "n": [731]})
    private = Talk(with_tables(talk.feed, {"riders": riders}), talk.sandbox)
    private.ask("Who boards at Secrte Depot?", "FROM riders WHERE stop_name = 'Secrte Depot'")
    private.ask('Who rides the "Secrte Line" route?', "FROM riders WHERE route_long_name = 'Secrte Line'")
    private.ask("Add them up", "SELECT sum(stop_name::INTEGER) FROM riders")
    sent = " ".join(message.content for request in private.model.requests for message in request.messages)
    assert len(private.model.requests) > 3  # there were repairs
    assert ("Secret" in sent, "731" in sent) == (False, False)


def test_a_doubtful_date_is_refused_before_the_model_is_asked(talk):
    with pytest.raises(InputError, match="cannot be read"):
        talk.understand("How many trips run on 30 February 2026?", refuse)


def test_a_fixed_date_goes_to_questions_and_to_programs(talk):
    talk.fix_date("2026-12-25")
    assert [str(each.first) for each in talk.understand("How many trips run?", refuse).resolved.dates] == ["2026-12-25"]
    assert talk.ask("How many stops are there?", COUNT + "stops").grounds.warnings == ()
    assert talk.sql("SELECT 'costs $date' -- $date").value == "costs $date"
    (day,) = talk.sql("SELECT count(*) FROM runs WHERE date = $date").grounds.dates
    assert (day.weekday, day.added, day.removed) == ("Friday", ("SUNDAY",), ("NIGHT", "WEEKDAY"))
    with pytest.raises(InputError, match="outside"):
        talk.fix_date("2030-01-01")
    assert talk.date == date(2026, 12, 25)


def test_a_day_of_the_year_is_the_nearest_to_the_date_under_discussion(talk):
    talk.fix_date("2027-12-26")
    talk.fix_date("Christmas Day")
    assert talk.date == date(2027, 12, 25)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("sql", "SELECT count(*) FROM calendar_dates WHERE date = '$date'"),
        ("python", "(feed.calendar_dates.date == $date).sum()"),
        ("python", "# the day's\n(feed.calendar_dates['date'] == '$date').sum()"),
        ("python", 'len(sql("FROM calendar_dates WHERE date = $date"))'),
        ("python", 'len(sql("""FROM calendar_dates\nWHERE "date" = \'$date\' """))'),
    ],
)
def test_the_fixed_date_is_spelt_as_each_language_needs(talk, language, text):
    talk.fix_date("2026-12-25")
    assert talk.run(Program(language=language, text=text)).value == 3


@pytest.mark.parametrize(
    ("question", "kept"),
    [
        ("How many trips run tomorrow?", "How many trips run on 2026-12-24?"),
        ("Which is the timetable for tomorrow?", "Which is the timetable for 2026-12-24?"),
        ("How many trips run this Friday?", "How many trips run on 2026-12-25?"),
        ("How many trips run tonight?", "How many trips run on the night of 2026-12-23?"),
        ("How many trips run this morning?", "How many trips run on 2026-12-23 morning?"),
        ("How many trips run next week?", "How many trips run from 2026-12-28 to 2027-01-03?"),
        ("When is the next bus?", "When is the next (it is 08:10 on 2026-12-23) bus?"),
        ("What leaves within the hour?", "What leaves within the hour (it is 08:10 on 2026-12-23)?"),
        ("How many trips run on a typical weekday?", "How many trips run on a typical weekday?"),
    ],
)
def test_a_kept_question_means_the_same_on_any_day(talk, question, kept):
    understood = talk.understand(question, refuse)
    assert standing_alone(understood.query, understood.resolved) == kept
