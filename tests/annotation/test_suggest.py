import csv
import re

import pytest
from failures import answered, run_of

from gtfsbench.annotation.annotator import Annotator, as_annotation
from gtfsbench.annotation.suggest import Suggestion, suggest
from gtfsbench.execute.program import Program
from gtfsbench.execute.sandbox import open_sandbox
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.models.exchange import Reply, Request
from gtfsbench.modes.attempt import Attempt, Solution
from gtfsbench.runs.results import graded
from gtfsbench.sets.question import Question

REFERENCE = Program(language="sql", text="SELECT count(*) FROM routes WHERE route_type = 3")
QUESTION = Question(id="q", question="How many?", answer=120, reference=REFERENCE)


@pytest.fixture(scope="module")
def index():
    return FeedIndex(load_feed())


@pytest.fixture(scope="module")
def failure(index):
    with open_sandbox("local") as sandbox:

        def run(text):
            program = Program(language="python" if text.startswith("result") else "sql", text=text)
            execution = sandbox.run(program, feed=index.feed)
            attempt = Attempt(request=Request(messages=()), reply=Reply(), program=program, execution=execution)
            return graded("ps", QUESTION, Solution(attempts=[attempt]))

        yield run


@pytest.mark.parametrize(
    ("program", "category", "evidence"),
    [
        ("SELECT route_id FROM stops", "attribute-mapping", "route_id is only in: routes"),
        ("SELECT s.route_id FROM stops s", "attribute-mapping", "route_id is only in: routes"),
        ("SELECT * FROM timetable", "attribute-mapping", "timetable"),
        ("result = feed.stops['route_id']", "attribute-mapping", "route_id is only in: routes"),
        ("SELECT count(*) FROM stop_times WHERE stop_id = 'Harbour'", "attribute-mapping", "Use stop_name"),
        ("SELECT count(*) FROM trips WHERE route_id = 1", "data-structure", ""),
        ("result = len(feed.trips[feed.trips['route_id'] == 1])", "data-structure", "route_id is text"),
        ("SELECT max(arrival_time - departure_time) FROM stop_times", "data-structure", "VARCHAR"),
        ("SELECT count(*) FROM stop_times WHERE arrival_time > '7:00:00'", "data-structure", "'7:00:00'"),
        ("result = (feed.calendar_dates.date == '2026-12-25').sum()", "data-structure", "2026-12-25"),
        ("SELECT count(*) FROM routes WHERE route_type = 0", "categorical-mapping", "0, and the reference 3"),
        ("SELECT count(*) FROM routes WHERE route_type = 'bus'", "categorical-mapping", "'bus'"),
        ("SELECT 'routes', 120", "answer-format", "beside other columns"),
        ("SELECT 7200", "answer-format", "factor of 60"),
        (REFERENCE.text + ";", "wrong-gold", "reference program"),
        ("SELECT count(*) FROM trips", "attribute-mapping", "It reads trips, and the reference routes"),
        ("result = len(pd.read_csv('stops.txt')['route_id'])", "attribute-mapping", "route_id is only in: routes"),
        ("result = len(pd.read_csv('routes.txt').query('route_type == 3')) + 1", "logic", "No wrong name"),
        ("SELECT count(*) FROM routes WHERE route_id = '1'", "logic", "No wrong name"),
        ("SELECT route_id, count(*) FROM trips", "logic", "GROUP BY"),
    ],
)
def test_evidence_from_real_errors_and_results(failure, index, program, category, evidence):
    suggestion = suggest(failure(program), index)
    assert suggestion.category == category
    assert evidence in suggestion.evidence


def test_a_program_gets_no_suggestion_until_its_feed_is_found(failure, index, tmp_path):
    run = run_of(tmp_path, result := failure("SELECT route_id FROM stops"))
    for fingerprint, suggested in (("of another feed", []), (index.feed.fingerprint, ["attribute-mapping"])):
        settings = run.info.settings.model_copy(update={"mode": "ps"})
        run.info = run.info.model_copy(update={"settings": settings, "fingerprints": {"feed": fingerprint}})
        annotator = Annotator(run, "first")
        annotator.apply_rules([result])
        assert [each.category for each in annotator.suggestions(result)] == suggested


@pytest.mark.parametrize(
    ("mode", "tests", "reply", "category"),
    [
        ("mcq", "data-structure", "b", "data-structure"),
        ("mcq", "term-definitions", "b", None),
        ("mcq", "data-structure", "Who knows?", "answer-format"),
        ("zs", "data-structure", "Answer: 7", None),
        ("zs", "simple", "Answer: 2", "answer-format"),
    ],
)
def test_a_reply_without_a_program_gets_no_guess(mode, tests, reply, category):
    choice = {"options": {"a": "text", "b": "integer"}, "answer": "a"} if mode == "mcq" else {}
    question = QUESTION.model_copy(update={"category": tests, **choice})
    result = graded(mode, question, Solution(attempts=[Attempt(request=Request(messages=()), reply=Reply(text=reply))]))
    assert suggest(result, None).category == category


@pytest.mark.parametrize(
    "program",
    [
        "result = feed.stop_times['route_id']",
        "result = len(feed.stop_times[feed.stop_times.stop_id == 'Harbour'])",
        "result = len(pd.read_csv('calendar_dates.txt').query('date == \"2026-12-25\"'))",
        "result = (pd.read_csv('calendar_dates.txt')['date'] == '2026-12-25').sum()",
        "result = (pd.read_csv('trips.txt')['route_id'] == 1).sum()",
    ],
)
def test_evidence_for_pandas_has_no_sql_and_no_claim_about_the_types_in_files(failure, index, program):
    assert not re.search("FROM|JOIN|Use |calls|20240115|is text", suggest(failure(program), index).evidence)


def test_the_suggestions_of_earlier_rules_are_made_again(tmp_path):
    annotator = Annotator(run_of(tmp_path, result := answered("q", "Who knows?")), "first")
    earlier = as_annotation(result, Suggestion("logic", "Untrue."), "rules", "rule")
    annotator.save([earlier.model_copy(update={"version": None})])
    assert annotator.suggestions(result) == []
    for _ in range(2):
        annotator.apply_rules([result])
    assert [each.category for each in annotator.histories["q"]] == ["logic", "answer-format"]


def test_what_the_feed_tells_of_a_zero_shot_answer(index):
    with (index.feed.files / "stops.txt").open(encoding="utf-8-sig") as file:
        one, two = sorted({row["stop_name"] for row in csv.DictReader(file)})[:2]
    lookup, join = "SELECT stop_name FROM stops", "SELECT stop_name FROM stops JOIN stop_times USING (stop_id)"
    cases = [
        ("Atlantis Pier", one, lookup, "invented-value"),
        (one[1:], one, lookup, "invented-value"),
        (one, [one, two], lookup, "missed-row"),
        (two.upper(), one, lookup, "wrong-row"),
        (two, one, join, "failed-join"),
        ("987654", 12, "SELECT count(DISTINCT stop_id) FROM stops", "miscount"),
        ("987654", 2, "SELECT avg(stop_sequence) FROM stop_times", None),  # computed, so it need not be in the feed
    ]
    for given, expected, text, category in cases:
        result = answered("q", f"Answer: {given}", answer=expected, reference=Program(language="sql", text=text))
        assert suggest(result, index).category == category, given
