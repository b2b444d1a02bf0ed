import hashlib
import json
import shutil
from collections import Counter

import duckdb
import pytest

from gtfsbench.errors import InputError
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.grading.compare import grade_rows
from gtfsbench.locations import bundled
from gtfsbench.sets.files import read_questions
from gtfsbench.sets.generated.defects import DefectCheck
from gtfsbench.sets.generated.draws import prepare_draws
from gtfsbench.sets.generated.generate import fill_template, generate_questions
from gtfsbench.sets.generated.templates import load_templates
from gtfsbench.sets.generated.ties import tie_breaks

pytestmark = pytest.mark.slow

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
    return generate_questions(load_feed(), 120, 0)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    for name, text in TINY.items():
        (folder / f"{name}.txt").write_text(text, encoding="utf-8")
    return load_feed(folder)


def questions_of(feed, name):
    [template] = [template for template in load_templates() if template.name == name]
    with feed.connect() as connection:
        prepare_draws(connection, 0)
        return [filled.question for filled in fill_template(connection, template, 0, DefectCheck(connection))]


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
    printed = cli("sets", "generate", "moved", "--count", 30, "--out", "set.jsonl", "--json").json
    assert (printed["total"], printed["categories"]) == (30, {"simple": 15, "complex": 15})
    assert len((tmp_path / "set.jsonl").read_text(encoding="utf-8").splitlines()) == 30
    assert list(read_questions(tmp_path / "set.jsonl")) == demo_set.questions[:30]


def test_splits_share_no_template_and_seeds_differ(demo_set):
    development = generate_questions(load_feed(), 70, 1, split="development").questions
    held_out = {template.name for template in load_templates("held-out")}
    assert not held_out & {question.tags["template"] for question in development}
    assert len({question.id for question in development} & {question.id for question in demo_set.questions}) < 25


def test_a_small_feed_says_what_it_cannot_give(tiny):
    generated = generate_questions(tiny, 500, 0)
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
    assert questions_of(tiny, "busiest-route") == []


def test_no_answer_rests_on_an_estimated_time(tiny):
    assert {question.answer for question in questions_of(tiny, "stop-first-departure")} == {"08:00:00", "09:00:00"}


@pytest.mark.parametrize("count", [0, 10_001])
def test_a_count_out_of_range_is_refused(tiny, count):
    with pytest.raises(InputError, match="from 1 to 10,000"):
        generate_questions(tiny, count, 0)


@pytest.mark.parametrize(("size", "winners"), [(2, {"a", "b"}), (3, {"b"})])
def test_tie_breaks_differ_only_on_a_tie(size, winners):
    sql = f"SELECT name FROM (VALUES ('a', 2), ('b', {size}), ('c', 1)) t(name, size)\norder by size DESC limit 1;"
    assert {duckdb.connect().execute(query).fetchone()[0] for query in tie_breaks(sql)} == winners
    assert tie_breaks("SELECT 1 ORDER BY 1 LIMIT 10") == ()


@pytest.mark.parametrize(
    ("feed", "seed", "released"),
    [(None, 0, "f784e7400447c339"), (None, 3, "00f7909bb0f24ce7"), ("caltrain-nested", 0, "a5c80c90d0b4bad8")],
)
def test_a_seed_gives_the_questions_and_answers_of_the_first_release(request, feed, seed, released):
    path = feed and request.getfixturevalue("data") / "feeds" / f"{feed}.zip"
    questions = generate_questions(load_feed(path), 100, seed).questions
    # Caltrain's distances were those of whole shapes, and now end at a trip's first and last stops.
    corrected = ("trip-speed", "trip-distance") if feed else ()
    text = json.dumps([[q.id, q.question, None if q.tags["template"] in corrected else q.answer] for q in questions])
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == released
