"""Check every template's reference against a solution that reads the feed's files and shares no code with it."""

import runpy
import shutil
import zipfile
from functools import cache
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from needs import ROOT
from pandas_feed import PandasFeed
from plain_runs import PlainFeed
from small_feeds import small_feed, timetable

from gtfsbench.feed.loading.load import load_feed
from gtfsbench.formats.clock import clock_text
from gtfsbench.grading.compare import grade_rows
from gtfsbench.locations import bundled
from gtfsbench.record import digest
from gtfsbench.sets.generated.everyday import EverydayGenerator
from gtfsbench.sets.generated.hard import TRAPS, HardGenerator
from gtfsbench.sets.generated.queries import QueriesGenerator

SOLUTIONS = {
    path.stem: {name.replace("_", "-"): solution for name, solution in runpy.run_path(str(path)).items()}
    for path in (ROOT / "tests" / "oracles").glob("solutions_*.py")
}
# These are the macro `journeys` itself, which the tests of the views check against a connection scan.
JOURNEYS = {"journey-arrival", "journey-leave-by"}
REAL_FEEDS = (
    *("amtrak", "berlin", "cairns", "caltrain-nested", "car-jaune", "cta-broken-ids", "ctran-flex", "donan-jp"),
    *(
        "gainesville",
        "kuopio",
        "nyc-subway",
        "region-nord",
        "samtrans",
        "sandy-flex-fares2",
        "sao-paulo",
        "spec-sample",
    ),
)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return Path(shutil.make_archive(tmp_path_factory.mktemp("demo") / "demo", "zip", bundled("feeds", "demo")))


@pytest.fixture(scope="module")
def crossing(tmp_path_factory):
    """A feed with what the demo feed lacks: close stops, a timed meet, interlining, short turns and a time zone."""
    stops = [f"a{n},Stop a{n},50,{n / 500},{'Europe/Paris' * (n == 6)}" for n in range(7)]
    stops += [f"b{n},Stop b{n},{50 + (n - 3) / 800},0.006," for n in range(7) if n != 3]
    lines = {"A": [f"a{n}" for n in range(7)], "B": ["b0", "b1", "b2", "a3", "b4", "b5", "a6"]}
    trips, calls = [], []
    for hour in range(6, 24):
        for route, line in lines.items():
            for direction, way in enumerate((line, line[::-1])):
                way = way[:5] if hour % 4 == 0 else way[::2] if hour % 7 == 0 else way
                for trip in [f"{route}{hour}-{direction}", *[f"copy{route}{hour}"] * (hour % 5 == direction == 0)]:
                    block = "" if "copy" in trip else (route == "A") == direction
                    trips.append(f"{route},s,{trip},{direction},{block}")
                    seconds = 3600 * hour + 1800 * direction
                    for n, stop in enumerate(way):
                        arrival, seconds = seconds, seconds + 420 * (stop == "a3")
                        calls.append(f"{trip},{clock_text(arrival)},{clock_text(seconds)},{stop},{n}")
                        seconds += 120 + 30 * (hour % 3)
    tables = {
        "agency": ["agency_name,agency_url,agency_timezone", "Crossing,https://example.org,Europe/London"],
        "routes": ["route_id,route_short_name,route_type", "A,A,3", "B,B,3"],
        "stops": ["stop_id,stop_name,stop_lat,stop_lon,stop_timezone", *stops],
        "calendar_dates": ["service_id,date,exception_type", "s,20260310,1", "s,20260311,1"],
        "trips": ["route_id,service_id,trip_id,direction_id,block_id", *trips],
        "stop_times": ["trip_id,arrival_time,departure_time,stop_id,stop_sequence", *calls],
    }
    path = tmp_path_factory.mktemp("crossing") / "crossing.zip"
    with zipfile.ZipFile(path, "w") as archive:
        for name, rows in tables.items():
            archive.writestr(f"{name}.txt", "\n".join(rows))
    return path


@pytest.fixture(scope="module")
def tidy(tmp_path_factory):
    """A feed with no defect, in which one route has the fewest trips."""
    folder = tmp_path_factory.mktemp("tidy")
    small_feed(
        folder / "feed",
        routes="route_id,agency_id,route_short_name,route_type|r,a,Red,3|g,a,Green,3",
        trips="route_id,service_id,trip_id|r,s,t|r,s,u|g,s,v",
        stop_times=timetable(t="A 08:00, C 08:10", u="A 09:00, C 09:10", v="B 08:00, C 08:10"),
    )
    return Path(shutil.make_archive(folder / "tidy", "zip", folder / "feed"))


def first_questions(kind, path, names):
    """Yield the first question of each of these templates, with its values as the solutions take them."""
    with load_feed(path).connect() as connection:
        connection.execute("SET threads = 1")
        generator = kind(connection, seed=0)
        for template in kind.templates():
            if template.name in names and (drawn := next(generator.questions(template), None)):
                # Solutions get ids alone, so a name that fits a second route or stop shows as a disagreement.
                values = {key: drawn.values[key] for key in generator.keys(template)}
                if kind is EverydayGenerator:
                    sql = generator.fill(template, drawn.values).sql
                    values = {key: connection.execute(f"SELECT {text}").fetchone()[0] for key, text in sql.items()}
                yield template, drawn.question, values


@cache
def checked(kind, *paths):
    """Check each template on the first of these feeds that supports it, and return the questions by template."""
    questions, names = {}, answerable(kind)
    for path in paths:
        if names == questions.keys():
            break
        feed = PlainFeed(folder_of(path)) if kind is HardGenerator else PandasFeed(path)
        for template, question, values in first_questions(kind, path, names - questions.keys()):
            solved = solve(kind, template.name, feed, values)
            if kind is HardGenerator:
                assert solved == question.answer, question.question
            else:
                rows = [[np.asarray(value).item()] for value in (solved if template.many else [solved])]
                # The reference itself is being checked, so the other readings do not count.
                verdict = grade_rows(question.model_copy(update={"alternatives": ()}), rows)
                assert verdict.outcome == "correct", (question, solved)
            questions[template.name] = question
    return questions


def folder_of(archive):
    """Return the folder of a zip in which its feed lies."""
    [stops] = [name for name in zipfile.ZipFile(archive).namelist() if Path(name).name == "stops.txt"]
    return zipfile.Path(archive, stops.removesuffix("stops.txt"))


def solve(kind, name, feed, values):
    if kind is QueriesGenerator:
        return (SOLUTIONS["solutions_development"] | SOLUTIONS["solutions_held_out"])[name](feed, **values)
    if kind is EverydayGenerator:
        return SOLUTIONS["solutions_everyday"]["SOLUTIONS"][name](feed, SimpleNamespace(**values))
    [solution] = [each[name] for file, each in SOLUTIONS.items() if name in each and "held_out" not in file]
    return solution(feed, SimpleNamespace(**values))


def answerable(kind):
    return {template.name for template in kind.templates() if template.reference} - JOURNEYS


@pytest.mark.parametrize(
    ("kind", "version", "fingerprint"),
    [(QueriesGenerator, "1", "ba44a46b"), (EverydayGenerator, "2", "2eaf1076"), (HardGenerator, "2", "8cd14a81")],
)
def test_every_reference_agrees_with_its_solution(demo, crossing, tidy, kind, version, fingerprint):
    questions = checked(kind, demo, crossing, tidy)
    assert questions.keys() == answerable(kind)
    # If only this fails, the set has changed: raise its version, and write the new fingerprint above.
    found = digest([[question.id, question.question, question.answer] for question in questions.values()])[:8]
    assert (kind.version, found) == (version, fingerprint)


def test_each_trap_changes_the_answer_of_a_question_about_it(demo, crossing, tidy):
    questions = [each for each in checked(HardGenerator, demo, crossing, tidy).values() if each.category == "traps"]
    assert {question.tags["trap"] for question in questions} == set(TRAPS) - {"blank times"}
    assert all(question.naive[question.tags["trap"]] != question.answer for question in questions)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *((QueriesGenerator, name) for name in REAL_FEEDS),
        *product((EverydayGenerator, HardGenerator), ["cairns", "caltrain-nested"]),
    ],
)
def test_references_agree_on_real_feeds(data, kind, name):
    assert len(checked(kind, data / "feeds" / f"{name}.zip")) >= 30


def test_cancellations_are_drawn_within_memory_on_a_dense_network(data):
    [(_, question, _)] = first_questions(HardGenerator, data / "more-feeds/ahmedabad.zip", ["worst-cancellation"])
    harm, _, harmful_runs = question.answer
    assert harm > 0
    assert harmful_runs > 0
