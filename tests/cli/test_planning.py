"""The planning guide's commands, and the same jobs in the REPL."""

import re
import shlex

import openpyxl
import pytest
from needs import ROOT

pytestmark = pytest.mark.in_process

GUIDE = (ROOT / "docs" / "planning.md").read_text(encoding="utf-8")
LOCAL = ("--sandbox", "local")


def sheets(path):
    return {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(path)}


@pytest.mark.slow
def test_the_guides_commands_print_and_save_what_it_says(cli, tmp_path):
    for name, text in re.findall(r"(?ms)^```\w+ (\S+)\n(.*?)^```", GUIDE):
        (tmp_path / name).write_text(text, encoding="utf-8")
    commands = re.findall(r"(?m)^\$ gtfsbench (.*)\n((?:(?!\$ |```).*\n)*)", GUIDE)
    assert len(commands) == GUIDE.count("$ gtfsbench") > 10
    for command, promised in commands:
        done = cli(*shlex.split(command), *LOCAL * command.startswith("exec"), env={"COLUMNS": "120"})
        assert promised == "...\n" or done.stdout == promised, command

    [grid] = sheets(tmp_path / "express.xlsx").values()
    assert grid[2] == ("Mill Bridge", "06:43b", "07:43b", "17:13b")
    summary = sheets(tmp_path / "service.xlsx")
    assert ("Typical weekday", "Wednesday 2026-01-07") in summary["About"]
    assert "service_hours" in dict(summary["Definitions"])
    hours = openpyxl.load_workbook(tmp_path / "service.xlsx")["Overview"]["H2"]
    assert (hours.value, hours.number_format) == (pytest.approx(63 + 1 / 3), "#,##0.0")
    changes = sheets(tmp_path / "christmas.xlsx")
    assert [row[:2] for row in changes["Routes"][1:]] == [
        ("not running", "3 Old Town Loop"),
        ("not running", "X4 Airport Express"),
    ]
    assert "<title>How long is the longest wait?</title>" in (tmp_path / "waits.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("feed", "diff"), "--old-day"),
        (("feed", "diff", "--new-day", "2030-01-01"), "outside the feed's dates, 2026-01-01 to 2027-12-31"),
        (("feed", "diff", "--new-day", "someday"), "someday is not a date"),
        (("feed", "summary", "--out", "service.csv"), "ends in .xlsx"),
        (("exec", "--sql", "SELECT 1", "--date", "weekday", *LOCAL), "unless the program holds $date"),
        (("exec", "--sql", "SELECT 1", "--save", "result.doc"), "Cannot tell the format"),
    ],
)
def test_bad_input_is_named(cli, tmp_path, arguments, cause):
    assert cause in cli(*arguments, status=2).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_day_without_service_is_said_and_not_shown_as_an_empty_table(cli):
    done = cli("exec", "--sql", "FROM timetable('3', '2026-12-25')", *LOCAL)
    assert (done.stdout, "nothing runs on route 3 Old Town Loop on 2026-12-25" in done.stderr) == ("", True)


def test_the_repl_summarises_and_compares(cli, tmp_path, monkeypatch):
    script = tmp_path / "script"
    script.write_text("/summary\n/diff weekday 2026-12-25 'two days.xlsx'\n", encoding="utf-8")
    with script.open(encoding="utf-8") as lines:
        monkeypatch.setattr("sys.stdin", lines)
        shown = cli("repl", *LOCAL).stdout
    assert "Wednesday 2026-01-07" in shown
    assert "232 > 64" in shown
    assert sheets(tmp_path / "two days.xlsx")["Days"][1][3:5] == (232, 64)
