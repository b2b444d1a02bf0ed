import json
import re
import shutil
from collections import Counter

import pytest
from asking import lines
from small_feeds import small_feed, timetable

from gtfsbench.errors import InputError
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.grading.compare import grade_rows
from gtfsbench.locations import bundled
from gtfsbench.modes.ps.recipe import fenced
from gtfsbench.sets.catalogue import open_set
from gtfsbench.sets.files import read_questions
from gtfsbench.sets.generated.hard import HardGenerator
from gtfsbench.sets.generated.queries import QueriesGenerator

TINY = {
    "agency": "agency_name,agency_url,agency_timezone\nTiny,https://example.org,UTC",
    "routes": "route_id,route_short_name,route_long_name,route_type\nA,1,Hill,3\nB,1,Vale,3\nC,A,vale,3",
    "stops": "stop_id,stop_name,stop_lat,stop_lon\nP,Mill,50,1\nQ,Mill,50.01,1\nR,O'Hare,50.02,1",
    "calendar_dates": "service_id,date,exception_type\nS,20260105,1",
    "trips": "route_id,service_id,trip_id\nA,S,a\nB,S,b",
    "stop_times": "trip_id,arrival_time,departure_time,stop_id,stop_sequence\n"
    "a,08:00:00,08:00:00,P,1\na,,,Q,2\na,08:20:00,08:20:00,R,3\nb,09:00:00,09:00:00,R,1\nb,09:30:00,09:30:00,P,2",
}


@pytest.fixture(scope="module")
def demo_set():
    return QueriesGenerator.generate(load_feed(), 120, 0)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    for name, text in TINY.items():
        (folder / f"{name}.txt").write_text(text, encoding="utf-8")
    return load_feed(folder)


def questions_of(feed, name, kind=QueriesGenerator):
    [template] = [template for template in kind.templates() if template.name == name]
    with feed.connect() as connection:
        yield from (drawn.question for drawn in kind(connection, 0).questions(template))


def test_levels_alternate_and_templates_take_turns(demo_set):
    questions = demo_set.questions
    assert [question.category for question in questions] == ["simple", "complex"] * 60
    assert len({question.id for question in questions}) == len({question.question for question in questions}) == 120
    assert len({question.tags["template"] for question in questions[:60]}) == 60
    assert max(Counter(question.tags["template"] for question in questions).values()) <= 3


@pytest.mark.parametrize("count", [10, 19, 50, 120])
def test_no_reply_fits_over_a_tenth_of_any_prefix(demo_set, count):
    questions = demo_set.questions[:count]
    for reply in [0, None, *(question.answer for question in questions)]:
        assert sum(grade_rows(question, [[reply]]).outcome == "correct" for question in questions) <= count // 10


def test_the_seed_and_the_content_decide_the_set(demo_set, cli, tmp_path):
    shutil.copytree(bundled("feeds", "demo"), tmp_path / "moved")
    done = cli("sets", "generate", "moved", "--count", 30, "--out", "set.jsonl", "--json")
    printed = done.json
    assert "Generating gtfs-queries" in done.stderr
    assert (printed["total"], printed["categories"]) == (30, {"simple": 15, "complex": 15})
    assert len((tmp_path / "set.jsonl").read_text(encoding="utf-8").splitlines()) == 30
    assert list(read_questions(tmp_path / "set.jsonl")) == demo_set.questions[:30]


def test_splits_share_no_template_and_seeds_differ(demo_set):
    development = QueriesGenerator.generate(load_feed(), 70, 1, "development").questions
    held_out = {template.name for template in QueriesGenerator.templates("held-out")}
    assert not held_out & {question.tags["template"] for question in development}
    assert len({question.id for question in development} & {question.id for question in demo_set.questions}) < 25


def test_a_small_feed_says_what_it_cannot_give(tiny):
    generated = QueriesGenerator.generate(tiny, 500, 0)
    count = len(generated.questions)
    assert 20 < count < 500
    assert generated.notices[0].startswith("Skipped ")
    assert f"only {count} of the 500" in generated.notices[1]
    assert max(Counter(json.dumps(question.answer) for question in generated.questions).values()) <= count // 10
    # "1" names two routes, "A" is another route's id, and "Vale" differs from "vale" only in case.
    references = " ".join(question.reference.text for question in generated.questions)
    assert "route_long_name = 'Hill'" in references
    assert "route_short_name =" not in references
    assert "'vale'" not in references.lower()


def test_a_tie_is_not_asked_about(tiny):
    assert list(questions_of(tiny, "busiest-route")) == []


def test_no_answer_rests_on_an_estimated_time(tiny):
    assert {question.answer for question in questions_of(tiny, "stop-first-departure")} == {"08:00:00", "09:00:00"}


@pytest.mark.parametrize("count", [0, 10_001])
def test_a_count_out_of_range_is_refused(tiny, count):
    with pytest.raises(InputError, match="from 1 to 10,000"):
        QueriesGenerator.generate(tiny, count, 0)


def test_a_feed_without_times_gives_no_hard_questions(tmp_path):
    feed = small_feed(tmp_path, stop_times="trip_id,stop_id,stop_sequence|t,A,1|t,C,2")
    with pytest.raises(InputError, match="No question can be made"):
        open_set("gtfs-hard", feed=feed)


def test_questions_are_answered_again_on_a_larger_feed_unless_they_become_unclear(tmp_path):
    small = small_feed(tmp_path / "small")
    larger = small_feed(
        tmp_path / "larger",
        stops="stop_id,stop_name,stop_lat,stop_lon|A,Alder,40,-88|B,Birch,40.01,-88|C,Cedar,40.4,-88|D,Birch,39,-88",
        trips="route_id,service_id,trip_id|r,s,t|r,s,u",
        stop_times=timetable(t="A 08:00, C 08:10", u="A 09:00, C 09:10"),
    )
    drawn = QueriesGenerator.generate(small, 200, 0)
    before, after = ({each.id: each for each in questions} for questions in (drawn.questions, drawn.recompute(larger)))
    assert all(question.question == before[id].question for id, question in after.items())
    answers = {question.tags["template"]: question for question in after.values()}
    assert answers["route-last-arrival"].answer == "09:10:00"
    assert answers["stop-distance"].tolerance == pytest.approx(0.445, abs=0.001)  # 1% of the new distance
    assert any('"Birch"' in question.question for question in before.values())
    assert not any('"Birch"' in question.question for question in after.values())


@pytest.mark.parametrize(("name", "options"), [("gtfs-everyday", ()), ("gtfs-hard", ("--tables", "raw"))])
@pytest.mark.slow
def test_the_references_score_full_marks_in_the_sandbox(cli, tmp_path, name, options):
    cli("sets", "generate", "--set", name, "--count", 18, "--out", "set.jsonl")
    run = ("run", "--mode", "ps", "--set", "set.jsonl", "--sandbox", "local", "--robust", 1, *options, "--out", "run")
    assert cli(*run, "--model", "baseline:reference", "--json").json["correct"] == 18
    assert {line["robust"] for line in lines(tmp_path / "run") if "robust" in line} == {True}
    assert sum(not question.answerable for question in read_questions(tmp_path / "set.jsonl")) == 1


def test_a_program_that_forgets_the_holidays_is_reported_as_such(cli, tmp_path):
    question = next(questions_of(load_feed(), "fortnight-of-timetables", HardGenerator))
    careless = re.sub(r"(?m)^.*(UNION|EXCEPT) SELECT .*calendar_dates.*$", "", fenced(question.reference))
    (tmp_path / "set.jsonl").write_text(question.model_dump_json(exclude_defaults=True))
    (tmp_path / "replies.jsonl").write_text(json.dumps({"id": question.id, "reply": careless}))
    run = ("run", "--mode", "ps", "--set", "set.jsonl", "--model", "replay:replies.jsonl", "--sandbox", "local")
    traps = cli(*run, "--feed", bundled("feeds", "demo"), "--json").json["traps"]
    assert [name for name, trap in traps.items() if trap["fell_in"]] == ["holidays"]
