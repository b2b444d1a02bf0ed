import json
import re
import zipfile
from functools import cache
from types import SimpleNamespace

import pytest
import solutions_networks
import solutions_operations
import solutions_steps
import solutions_traps
import solutions_what_if
from needs import ROOT
from plain_runs import PlainFeed
from small_feeds import small_feed

from gtfsbench.errors import InputError
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.modes.ps.recipe import fenced
from gtfsbench.record import digest
from gtfsbench.runs import plan
from gtfsbench.sets.catalogue import open_set
from gtfsbench.sets.generated.hard import generate
from gtfsbench.sets.generated.hard.generate import TRAPS, VERSION, Generator
from gtfsbench.sets.generated.hard.kinds import FAMILIES, load_kinds

pytestmark = [pytest.mark.in_process, pytest.mark.slow]

SOLUTIONS = {
    name.replace("_", "-"): solution
    for module in (solutions_networks, solutions_operations, solutions_steps, solutions_traps, solutions_what_if)
    for name, solution in vars(module).items()
}
# The kinds that need something which the demo feed lacks, by a real feed that has it.
ELSEWHERE = {
    "feeds/amtrak.zip": ["local-clocks"],
    "more-feeds/county-connection-winter.zip": [
        *("pattern-variants", "waits-by-destination", "median-gaps"),
        *("timed-meets", "interlined-groups", "thin-out-stops"),
    ],
}


def first_questions(source, names):
    """The first question of each of these kinds, or None."""
    with load_feed(source).connect() as connection:
        connection.execute("SET threads = 1")
        generator = Generator(connection, seed=0)
        return {kind.name: next(generator.fill(kind), None) for kind in load_kinds() if kind.name in names}


@cache
def on_the_demo_feed():
    elsewhere = {name for names in ELSEWHERE.values() for name in names}
    return first_questions(None, {kind.name for kind in load_kinds() if kind.sql} - elsewhere)


def check_with_second_solutions(folder, questions):
    feed = PlainFeed(folder)
    assert [name for name, filled in questions.items() if not filled] == []
    solved = {name: SOLUTIONS[name](feed, SimpleNamespace(**filled.drawn)) for name, filled in questions.items()}
    assert solved == {name: filled.question.answer for name, filled in questions.items()}


def test_each_reference_agrees_with_a_second_solution():
    check_with_second_solutions(ROOT / "feeds" / "demo", on_the_demo_feed())


@pytest.mark.parametrize("path", ELSEWHERE)
def test_the_other_references_agree_on_real_feeds(data, tmp_path, path):
    with zipfile.ZipFile(data / path) as archive:
        archive.extractall(tmp_path)
    check_with_second_solutions(next(tmp_path.rglob("stops.txt")).parent, first_questions(data / path, ELSEWHERE[path]))


def test_cancellations_are_drawn_within_memory_on_a_dense_network(data):
    (filled,) = first_questions(data / "more-feeds/ahmedabad.zip", ["worst-cancellation"]).values()
    harm, _, harmful_runs = filled.question.answer
    assert harm > 0
    assert harmful_runs > 0


def test_a_released_version_never_changes():
    """If this fails, raise VERSION as well as writing the new digest here."""
    questions = [filled.question for filled in on_the_demo_feed().values()]
    assert (VERSION, digest([[q.id, q.question, q.answer] for q in questions])[:8]) == ("1", "a5251952")


def test_there_are_sixty_kinds_and_each_trap_misleads():
    kinds = load_kinds()
    assert len({kind.name for kind in kinds}) == len(kinds) >= 60
    assert {kind.trap for kind in kinds if kind.family == "traps"} == set(TRAPS) - {"blank times"}
    for question in (filled.question for filled in on_the_demo_feed().values()):
        assert question.answer not in question.naive.values()
        assert question.category != "traps" or question.tags["trap"] in question.naive


def test_references_are_right_and_robust_on_the_raw_track(cli, tmp_path, monkeypatch):
    quick = ["steady-headway", "there-and-back", "reach-by-rides", "spot-checks", "add-departures", "seats-offered"]
    monkeypatch.setattr(generate, "load_kinds", lambda: [kind for kind in load_kinds() if kind.name in quick])
    monkeypatch.setattr(plan, "DEFAULT_COUNT", 6)
    monkeypatch.setattr(plan, "_generated", {})
    run = ("run", "--mode", "ps", "--set", "gtfs-hard", "--tables", "raw", "--sandbox", "local")
    right = cli(*run, "--model", "baseline:reference", "--robust", 1, "--out", "right", "--json").json
    assert (right["correct"], set(right["categories"])) == (6, set(FAMILIES))
    results = [json.loads(line) for line in (tmp_path / "right" / "results.jsonl").read_text().splitlines()]
    assert {result["robust"] for result in results if "robust" in result} == {True}
    assert re.search(r"version 1,\s+fingerprint\s+[0-9a-f]{8}", cli("report", "right").stdout)

    declining = cli(*run, "--model", "baseline:constant=Cannot answer: no.", "--out", "declining", "--json").json
    assert declining["correct"] == 1


def test_a_program_that_forgets_the_holidays_is_reported_as_such(cli, tmp_path):
    question = on_the_demo_feed()["fortnight-of-timetables"].question
    careless = re.sub(r"(?m)^.*(UNION|EXCEPT) SELECT .*calendar_dates.*$", "", fenced(question.reference))
    (tmp_path / "set.jsonl").write_text(question.model_dump_json(exclude_defaults=True))
    (tmp_path / "replies.jsonl").write_text(json.dumps({"id": question.id, "reply": careless}))
    run = ("run", "--mode", "ps", "--set", "set.jsonl", "--model", "replay:replies.jsonl", "--sandbox", "local")
    traps = cli(*run, "--json").json["traps"]
    assert [name for name, trap in traps.items() if trap["fell_in"]] == ["holidays"]


def test_a_feed_without_times_is_refused(tmp_path):
    feed = small_feed(tmp_path, stop_times="trip_id,stop_id,stop_sequence|t,A,1|t,C,2")
    with pytest.raises(InputError, match="No question can be made"):
        open_set("gtfs-hard", feed=feed)
