import runpy
from datetime import date, datetime, timedelta
from pathlib import Path
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from pandas_feed import PandasFeed

from gtfsbench.feed.loading.load import load_feed
from gtfsbench.grading.compare import grade_rows
from gtfsbench.sets.catalogue import open_set
from gtfsbench.sets.files import read_questions
from gtfsbench.sets.generated.everyday.generate import Filler
from gtfsbench.sets.generated.everyday.kinds import PLACEHOLDER, load_kinds
from gtfsbench.sets.generated.everyday.wording import day_words, stop_words, time_words

SOLUTIONS = runpy.run_path(str(Path(__file__).with_name("solutions.py")))["SOLUTIONS"]
# These are `journeys` itself, which is checked against a connection scan where it is defined.
JOURNEYS = {"journey-arrival", "journey-leave-by"}


def test_every_kind_agrees_with_pandas_on_a_real_feed(data):
    unchecked = {kind.name: kind for kind in load_kinds() if kind.reference and kind.name not in JOURNEYS}
    for name in ("caltrain-nested", "cairns"):
        path = data / "feeds" / f"{name}.zip"
        feed = PandasFeed(path)
        with load_feed(path).connect() as connection:
            filler = Filler(connection, seed=0)
            for kind in list(unchecked.values()):
                if not (filled := next(filler.fill(kind), None)):
                    continue
                values = {key: connection.execute(f"SELECT {sql}").fetchone()[0] for key, sql in filled.sql.items()}
                solved = SOLUTIONS[kind.name](feed, SimpleNamespace(**values))
                rows = [[np.asarray(value).item()] for value in (solved if kind.many else [solved])]
                # The reference itself is checked, so its other readings do not count.
                question = filled.question.model_copy(update={"alternatives": ()})
                assert grade_rows(question, rows).outcome == "correct", (question, solved)
                del unchecked[kind.name]
    assert list(unchecked) == []


@pytest.mark.slow
def test_the_reference_is_always_right_and_few_questions_have_no_answer(cli, tmp_path):
    cli("sets", "generate", "--set", "gtfs-everyday", "--count", 40, "--out", "set.jsonl")
    run = ("run", "--mode", "ps", "--set", "set.jsonl", "--sandbox", "local", "--json")
    reference = cli(*run, "--model", "baseline:reference", "--out", "reference").json
    assert (reference["correct"], len(reference["categories"])) == (40, 5)
    assert 0 < sum(not question.answerable for question in read_questions(tmp_path / "set.jsonl")) <= 4


@pytest.mark.slow
def test_a_smaller_count_gives_the_first_questions_of_a_larger_one():
    few, more, other = (open_set("gtfs-everyday/held-out", count=n, seed=s) for n, s in ((4, 1), (8, 1), (4, 2)))
    assert few.questions == more.questions[:4] != other.questions


def test_the_parts_share_no_phrasing_and_hold_out_whole_kinds():
    development, reworded, held_out = map(load_kinds, ("development", "reworded", "held-out"))
    assert len(development) + len(held_out) == len(load_kinds()) >= 40
    assert not {kind.name for kind in development} & {kind.name for kind in held_out}
    phrasings = [text for kind in (*development, *reworded, *held_out) for text in kind.questions]
    assert len(phrasings) == len(set(phrasings))


def test_each_phrasing_states_all_that_its_reference_uses():
    for kind in load_kinds():
        for phrasing in kind.questions:
            stated = set(PLACEHOLDER.findall(phrasing)) - {"vehicle", "vehicles"}
            assert stated == kind.placeholders - {"today", "now"}, phrasing


def test_relative_days_count_from_the_moment_of_asking():
    day = date(2024, 5, 3)
    said = {day_words(day, Random(seed)) for seed in range(200)}
    assert {each.today for each in said if each.words in ("tomorrow", "tmrw")} == {day - timedelta(1)}
    assert {each.today for each in said if each.words == "today"} == {day}
    assert {(day - each.today).days for each in said if each.words.endswith(" Friday")} == {2, 3, 4}
    assert {each.sql for each in said if "weekday" in each.words} == {"typical_day('weekday')"}


@pytest.mark.parametrize("clock", ["00:30:00", "09:00:00", "12:00:00", "17:30:00"])
def test_a_time_reads_back(clock):
    words = time_words(clock, twelve_hours=True)
    assert f"{datetime.strptime(words, '%I:%M%p' if ':' in words else '%I%p'):%H:%M:%S}" == clock


def test_a_name_is_never_cut_or_misspelt_into_another():
    names = ["University North", "University South", "Harbourside Market Hall"]
    assert {stop_words(names[0], names, Random(seed)) for seed in range(50)} == {names[0]}
    said = {stop_words(names[2], names, Random(seed)) for seed in range(50)}
    assert {"Harbourside", names[2]} < said
