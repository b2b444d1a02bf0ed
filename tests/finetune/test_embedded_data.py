"""The embedded model's training data: its programs run, and its questions are not those that it is scored on."""

import json
import tomllib
from datetime import date, datetime

import duckdb
import pytest

from gtfsbench.feed.loading.load import load_feed
from gtfsbench.finetune.data import embedded_training
from gtfsbench.finetune.written import Pair, read_pairs, tidied
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.locations import bundled
from gtfsbench.modes.ps.guided.expand import Context, expand
from gtfsbench.modes.ps.guided.placeholders import PLACEHOLDER, Meaning, placeholder_name

FOLDER = bundled("questions", "embedded")
FILES = sorted((FOLDER / "written").glob("*.txt"))
EXTRA_FILES = {
    name: [f"{key[1:]}_id", *fields.split()]
    for name, key, fields in tomllib.loads((FOLDER / "phrases.toml").read_text(encoding="utf-8"))["extra_files"]
}


def _named(kind, column, *ids):
    position = "53.6, -5.3" if kind == "stop" else ""
    return [Meaning(kind, key, f"['{key}']", f"{column} = '{key}'", (key,), position=position) for key in ids]


def _values(kind, *values):
    return [Meaning(kind, value.strip("'"), value, f"date = {value}" if kind == "day" else "") for value in values]


_BY_KIND = [
    _named("route", "route_id", "1", "2", "T", "X4"),
    _named("stop", "place_id", "301", "201", "304", "305"),
    _named("sign", "trip_headsign", "Airport", "Harbour"),
    *(
        _named(kind, f"{kind}_id", "A", "B", "C")
        for kind in ("agency", "trip", "service", "shape", "block", "zone", "fare")
    ),
    _named("rider", "rider_category_id", "A", "B"),
    _values("day", "'2026-12-23'", "'2026-12-26'", "'2026-12-27'"),
    _values("time", "'07:00:00'", "'09:00:00'", "'16:00:00'", "'18:00:00'"),
    _values("n", "1", "20", "30"),
    _values("text", "'Park'", "'Road'"),
    [Meaning("hours", "morning", ends=("'06:00:00'", end)) for end in ("'12:00:00'", "'11:00:00'")],
    [Meaning("point", "here", position=position) for position in ("53.6, -5.3", "53.61, -5.3")],
]
MEANINGS = {placeholder_name(each.kind, number): each for kind in _BY_KIND for number, each in enumerate(kind, 1)}
CONTEXT = Context(MEANINGS, date(2026, 12, 23), datetime(2026, 12, 23, 9), EXTRA_FILES)


def _failures(programs):
    """Run each program on the demo feed, to which the agencies' extra files are added as empty tables."""
    index, failures = FeedIndex(load_feed(None)), {}
    extras = ", ".join(
        f"{name} AS (SELECT {', '.join(f'NULL::VARCHAR AS {column}' for column in columns)})"
        for name, columns in EXTRA_FILES.items()
    )
    for program in sorted(set(programs) - {"cannot"}):
        try:
            index.rows(f"WITH {extras} FROM ({expand(program, CONTEXT)})")
        except duckdb.Error as error:
            failures[program] = str(error)
    return failures


def test_a_program_uses_exactly_the_placeholders_of_its_question():
    pairs = [pair for file in FILES for pair in read_pairs(file)]
    assert len({pair.question for pair in pairs}) >= 5000
    examples = embedded_training(12_000, seed=0).examples
    pairs += [Pair(example.request.messages[0].content, example.reply) for example in examples]
    answered = [pair for pair in pairs if pair.program != "cannot"]
    assert [pair for pair in answered if len({frozenset(PLACEHOLDER.findall(text)) for text in pair}) > 1] == []


@pytest.mark.slow
def test_every_written_program_runs():
    assert _failures(pair.program for file in FILES for pair in read_pairs(file)) == {}


@pytest.mark.slow
def test_composed_programs_run():
    assert _failures(example.reply for example in embedded_training(1000, seed=1).examples[-230:]) == {}


def test_the_same_seed_gives_the_same_examples():
    assert embedded_training(50, 3) == embedded_training(50, 3) != embedded_training(50, 4)


def test_placeholders_are_numbered_in_the_order_of_the_question_and_conditions_are_sorted():
    pair = Pair("To $stop2 from $stop on $day?", "select count(*) from rides($stop,$stop2) where north and $day")
    assert tidied(pair) == (
        "to $stop from $stop2 on $day",
        "select count(*) from rides($stop2,$stop) where $day and north",
    )


def test_the_scored_questions_are_about_different_feeds_from_the_development_ones():
    feeds = {part: {file.stem for file in (FOLDER / part).glob("*.jsonl")} for part in ("development", "test")}
    assert len(feeds["test"]) == 5
    assert not feeds["test"] & feeds["development"]
    lines = [line for file in (FOLDER / "test").glob("*.jsonl") for line in file.read_text("utf-8").splitlines()]
    assert len({json.loads(line)["question"] for line in lines}) >= 295
