"""Results as a terminal shows them."""

import pytest
from rich.console import Console

from gtfsbench.cli.terminal import table
from gtfsbench.cli.terminal.table import result_text


@pytest.fixture(autouse=True)
def _narrow_terminal(monkeypatch):
    monkeypatch.setattr(table, "console", lambda: Console(width=40))


def test_numbers_are_rounded_for_reading_unless_exact():
    row = [2 / 3 + 47, 1 / 3000, 53.60161949, 2.555, 12345678901234567891]
    shown = [
        result_text([name], [[value], [None]]).split()[2]
        for name, value in zip(["a", "b", "lat", "d", "e"], row, strict=True)
    ]
    assert shown == ["47.67", "0.000333", "53.601619", "2.555", "12345678901234567891"]
    assert result_text(["a"], [[2 / 3]]) == "0.666667"
    assert result_text(["a"], [[2 / 3]], exact=True) == "0.6666666666666666"


def test_a_wide_table_breaks_headers_between_words_and_repeats_its_first_column():
    names = ["route_id", *(f"{period}_headway_minutes" for period in ("morning", "midday", "evening", "night"))]
    text = result_text(names, [[f"R{row}", *(1000 * row + cell for cell in range(4))] for row in range(1, 5)])
    assert max(map(len, text.splitlines())) <= 40
    assert {"morning_", "headway_", "minutes", "night_"} <= set(text.split())
    assert [line.split() for line in text.splitlines() if line.startswith("R4")] == [
        ["R4", "4000", "4001", "4002"],
        ["R4", "4003"],
    ]


def test_long_text_is_wrapped_and_none_is_lost():
    text = result_text(["id", "note"], [[str(row), "駅 word " * 12] for row in range(4)])
    assert (text.count("word"), text.count("駅")) == (48, 48)
    assert max(len(line) + line.count("駅") for line in text.splitlines()) <= 40


def test_a_few_wide_rows_stand_side_by_side():
    names = ["day", *(f"a_long_name_{letter}" for letter in "abcdefgh")]
    lines = result_text(names, [["weekday", *range(8)], ["sunday", *range(10, 18)]]).splitlines()
    assert [lines[0].split(), lines[-2].split()] == [["day", "weekday", "sunday"], ["a_long_name_h", "7", "17"]]
