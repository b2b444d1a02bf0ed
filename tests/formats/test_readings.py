from datetime import date
from decimal import Decimal

import pytest

from gtfsbench.formats.readings import date_readings, number_readings, read_time, split_amount, split_timestamp


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("12", {".": "12", ",": "12"}),
        ("2.50", {".": "2.50"}),
        ("−1,5", {",": "-1.5"}),
        ("1,200", {".": "1200", ",": "1.200"}),
        ("1.234,5", {",": "1234.5"}),
        ("1’234.5", {".": "1234.5"}),
        ("1,234 567", {}),
        ("1_000", {}),
        ("nan", {}),
        (".", {}),
    ],
)
def test_numbers(text, readings):
    assert {mark: str(number) for mark, number in number_readings(text).items()} == readings


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("$12,400.50", ("12,400.50", "$")),
        ("-£3", ("-3", "£")),
        ("($3.50)", ("-3.50", "$")),
        ("2,50 €", ("2,50", "€")),
        ("45 %", ("45", "%")),
        ("$5%", ("$5%", "")),
        ("(3)", ("(3)", "")),
    ],
)
def test_amounts(text, parts):
    assert split_amount(text) == parts


@pytest.mark.parametrize(
    "text",
    ["20240503", "2024-05-03 00:00:00", "3.5.2024", "3-May-24", "Friday, May 3rd, 2024", "3 may 2024", "2024年5月3日"],
)
def test_dates_with_one_reading(text):
    assert set(date_readings(text).values()) == {date(2024, 5, 3)}


def test_dates_with_two_readings_or_none():
    assert date_readings("03/05/2024") == {"day first": date(2024, 5, 3), "month first": date(2024, 3, 5)}
    assert not any(map(date_readings, ["2024-02-30", "202411", "31-Dec-99", "2024-05-03 08:00", "3 Mars 2024"]))


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("0:30 AM", 1800), ("12:30 am", 1800), ("8 p.m.", 72_000), ("25:10:00", 90_600), ("13:00 PM", None), ("8", None)],
)
def test_times(text, seconds):
    assert read_time(text) == seconds


def test_timestamps():
    assert split_timestamp("2024-05-03T08:00:01.5+02:00") == ("2024-05-03", Decimal("28801.5"))
