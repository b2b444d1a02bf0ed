"""The examples of docs/asking.md and docs/integrations.md, with the transcript's programs in the model's place."""

import asyncio
import re
import subprocess
import sys
from datetime import date

import duckdb
import numpy as np
import pandas as pd
import pytest
from needs import ROOT
from scripted import ScriptedServer, in_turn
from talking import Dictated, programs_of

import gtfsbench
from gtfsbench.ask.parameters import with_parameters


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(encoding="utf-8"))


@pytest.fixture
def replay():
    programs = programs_of(blocks("asking.md", "console")[0])
    with ScriptedServer(in_turn(*(f"```sql\n{program}\n```" for program in programs))) as server:
        yield server


@pytest.mark.slow
def test_the_python_page_inside_a_running_event_loop(replay, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GTFSBENCH_MODEL", "m")
    monkeypatch.setenv("OPENAI_BASE_URL", replay.url)
    code = "\n".join(blocks("integrations.md", "python"))

    async def notebook():
        exec(code, {})

    asyncio.run(notebook())
    promised = re.findall(r"(?m)^print\(.*\)  # (.*)", code)
    assert len(promised) > 8
    assert capsys.readouterr().out.splitlines() == promised


def test_the_public_names_are_there_and_cost_nothing_until_used():
    assert all(getattr(gtfsbench, name).__name__ == name for name in gtfsbench.__all__)
    code = "import sys, gtfsbench; assert not {'pydantic', 'duckdb', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_question_takes_the_feeds_recipe_moment_and_own_tables():
    model, riders = Dictated(), pd.DataFrame({"stop_id": [101], "tapped_in": [5]})
    model.text = "```sql\n-- explore\nSELECT 6 * 7 AS probe\n```"
    options = {"recipe": "agent", "now": "2026-12-25 08:00", "tables": {"riders": riders}}
    with gtfsbench.Feed(sandbox="local", model=model, **options) as feed:
        answer = feed.ask("How many trips run tomorrow?")
    first, second = ("\n".join(message.content for message in request.messages) for request in model.requests[:2])
    assert answer.grounds.dates[0].date == date(2026, 12, 26)
    assert "tapped_in" in first
    assert "42" in second.removeprefix(first)  # only the agent is shown the rows of a probe


@pytest.mark.parametrize(("options", "cause"), [({"recipe": "nonesuch"}, "nonesuch"), ({"now": "noonish"}, "noonish")])
def test_a_bad_recipe_or_moment_is_refused_at_once(options, cause):
    with pytest.raises(gtfsbench.InputError, match=cause):
        gtfsbench.Feed(sandbox="local", **options)


def test_frames_keep_ids_and_whole_numbers():
    with gtfsbench.Feed(sandbox="local") as feed:
        frame = feed.sql("FROM (VALUES ('007', 9007199254740993, [1]), (NULL, NULL, [2])) t(id, n, items)")
        with pytest.raises(gtfsbench.GtfsbenchError, match="nothing_here"):
            feed.sql("FROM nothing_here")
    assert frame.iloc[0].tolist() == ["007", 9007199254740993, [1]]


@pytest.mark.parametrize(
    ("query", "parameters", "row"),
    [
        ("SELECT ?, '?', /* ? */ ?::INTEGER, 1 -?", ["it's\\", "7", -2], ("it's\\", "?", 7, 3)),
        ("SELECT $2, $1, $2", (None, 0.1), (0.1, None, 0.1)),
        (
            "SELECT $day + 1, 'b' IN $ids",
            {"day": date(2026, 1, 1), "ids": pd.Series(["a", "b"])},
            (date(2026, 1, 2), True),
        ),
        ("SELECT ?, ?", [np.int64(3), np.bool_(True)], (3, True)),
    ],
)
def test_parameters_are_values_and_never_sql(query, parameters, row):
    assert duckdb.connect().execute(with_parameters(query, parameters)).fetchall() == [row]


@pytest.mark.parametrize(("query", "parameters"), [("SELECT ?", []), ("SELECT '?'", [1]), ("SELECT ?", "a")])
def test_parameters_that_do_not_fit_are_refused(query, parameters):
    with pytest.raises(gtfsbench.InputError):
        with_parameters(query, parameters)
