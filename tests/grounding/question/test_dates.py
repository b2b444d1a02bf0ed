import pytest


def days(resolved):
    return " ".join(f"{d.first}" if d.first == d.last else f"{d.first}..{d.last}" for d in resolved.dates)


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        ("trips today?", "2026-12-23"),
        ("timetable for tmrw", "2026-12-24"),
        ("the day before yesterday", "2026-12-21"),
        ("a week from today", "2026-12-30"),
        ("in two weeks", "2027-01-06"),
        ("and on Saturday?", "2026-12-26"),
        ("buses sat morning", "2026-12-26"),
        ("on wednesday", "2026-12-23"),
        ("next Wednesday", "2026-12-30"),
        ("on Friday next week", "2027-01-01"),
        ("last Monday", "2026-12-21"),
        ("the last Saturday departure", "2026-12-26"),
        ("on Christmas Day", "2026-12-25"),
        ("on New Year’s Day", "2027-01-01"),
        ("on Friday, 25 December 2026", "2026-12-25"),
        ("on 2026-12-25 (Friday)", "2026-12-25"),
        ("on Dec 25th, 2027", "2027-12-25"),
        ("route 1 December 25", "2026-12-25"),
        ("on the 3rd of March", "2027-03-03"),
        ("on 20261225", "2026-12-25"),
        ("on 25/12/2026 or 12/26/2026", "2026-12-25 2026-12-26"),
        ("this weekend", "2026-12-26..2026-12-27"),
        ("trips in February", "2027-02-01..2027-02-28"),
        ("¿Cuántos viajes hay mañana?", "2026-12-24"),
        ("Wie viele Fahrten am 3. März 2027?", "2027-03-03"),
        ("2027年3月3日の便数", "2027-03-03"),
        ("How many services have monday = 1?", ""),
        ("Where on route 1 may riders board?", ""),
        ("How many trips run in a week?", ""),
        ("departures at Friday Quay", ""),
        ("trips of service SUNDAY", ""),
        ("trips of block 20991399", ""),
    ],
)
def test_words_are_kept_and_their_dates_found(read, words, meant):
    resolved = read(words)
    assert (resolved.text, days(resolved), resolved.bad_dates) == (words, meant, ())


@pytest.mark.parametrize(
    ("words", "complaint"),
    [("on Black Friday", "YYYY-MM-DD"), ("on 2026-02-30", "cannot be read"), ("Monday 2026-12-25", "is a Friday")],
)
def test_a_doubtful_date_is_not_guessed(read, words, complaint):
    resolved = read(words)
    assert resolved.dates == ()
    assert complaint in resolved.bad_dates[0]


def test_a_kind_of_day_is_a_typical_one_even_when_asked_on_a_holiday(read, index):
    (day,) = read("on a typical weekday", now="2026-12-25T08:00").dates
    assert index.calendar.services(day.first) == {"WEEKDAY"}


def test_just_after_midnight_tonight_is_the_night_under_way(read):
    assert days(read("the last bus tonight", now="2026-12-24T00:20")) == "2026-12-23"
    assert days(read("the next bus tonight", now="2026-12-24T00:20")) == "2026-12-24"


def test_a_weekday_in_an_expired_feed_is_a_typical_one(read, index):
    (day,) = read("on Saturday", now="2030-06-01T08:00").dates
    assert (day.first.weekday(), index.calendar.covers(day.first), "outside" in day.remark) == (5, True, True)
