from datetime import date

import pytest

from gtfsbench.errors import InputError
from gtfsbench.execute.program import Program


@pytest.fixture
def on_wednesday(talk, monkeypatch):
    monkeypatch.setattr(talk.calendar, "today", lambda: date(2026, 12, 23))
    return talk


@pytest.mark.parametrize(
    ("words", "spelt"),
    [
        ("trips today?", "trips on 2026-12-23?"),
        ("timetable for tomorrow", "timetable for 2026-12-24"),
        ("and on Saturday?", "and on 2026-12-26?"),
        ("on wednesday", "on 2026-12-23"),
        ("next Wednesday", "2026-12-30"),
        ("last Monday", "2026-12-21"),
        ("the last Saturday departure", "the last 2026-12-26 departure"),
        ("on a weekday", "on 2026-12-23"),
        ("on Christmas Day", "on 2026-12-25"),
        ("on New Year’s Day", "on 2027-01-01"),
        ("on Friday, 25 December 2026", "on 2026-12-25"),
        ("on 2026-12-25 (Friday)", None),
        ("on Dec 25th, 2027", "on 2027-12-25"),
        ("route 1 December 25", "route 1 2026-12-25"),
        ("on the 3rd of March", "on 2027-03-03"),
        ("on 20261225", "on 2026-12-25"),
        ("on 25/12/2026 or 12/26/2026", "on 2026-12-25 or 2026-12-26"),
        ("Where on route 1 may riders board?", None),
        ("the first Monday of March", None),
        ("Which services run on Sundays?", None),
        ("Which services run Monday to Friday, and every Sunday?", None),
        ("departures at Friday Quay", None),
        ("trips of service SUNDAY", None),
        ("trips of block 20991399", None),
    ],
)
def test_words_become_dates(on_wednesday, words, spelt):
    assert on_wednesday.read_dates(words)[0] == (spelt or words)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [("on 03/05/2026", "day or the month"), ("on 2026-02-30", "no date"), ("Monday 2026-12-25", "is a Friday")],
)
def test_doubtful_dates_are_refused(talk, words, complaint):
    with pytest.raises(InputError, match=complaint):
        talk.read_dates(words)


def test_a_weekday_in_an_expired_feed_is_its_first_and_today_is_outside(talk, monkeypatch):
    monkeypatch.setattr(talk.calendar, "today", lambda: date(2030, 6, 1))
    assert "the feed's first" in talk.read_dates("on Saturday")[1][date(2026, 1, 3)]
    answer = talk.ask("How many trips run today?", "SELECT count(*) FROM runs WHERE date = '2030-06-01'")
    assert (answer.status, answer.value) == ("outside-dates", None)


def test_a_fixed_date_goes_to_questions_about_service_and_to_programs(talk):
    talk.fix_date("2026-12-25")
    assert talk.ask("How many trips run?", "SELECT 1").question == "How many trips run on 2026-12-25?"
    assert talk.ask("How many stops are there?", "SELECT 1").question == "How many stops are there?"
    (day,) = talk.sql("SELECT count(*) FROM runs WHERE date = $date").grounds.dates
    assert (day.weekday, day.added, day.removed) == ("Friday", ("SUNDAY",), ("NIGHT", "WEEKDAY"))
    with pytest.raises(InputError, match="outside"):
        talk.fix_date("2030-01-01")
    assert talk.date == date(2026, 12, 25)


def test_a_day_of_the_year_is_the_nearest_to_the_date_under_discussion(talk):
    talk.fix_date("2026-12-26")
    assert talk.read_dates("Christmas Day")[0] == "2026-12-25"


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
