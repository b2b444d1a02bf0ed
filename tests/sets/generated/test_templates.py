from datetime import date, datetime, timedelta
from random import Random

import pytest
from small_feeds import small_feed

from gtfsbench.feed.spec import TABLES
from gtfsbench.sets.generated.everyday import EverydayGenerator
from gtfsbench.sets.generated.queries import QueriesGenerator
from gtfsbench.sets.generated.templates import placeholders
from gtfsbench.sets.generated.wording import day_words, stop_words, time_words


@pytest.mark.parametrize("kind", [QueriesGenerator, EverydayGenerator])
def test_each_phrasing_states_all_that_its_reference_uses(kind):
    for template in kind.templates():
        assert set(template.needs) <= set(TABLES)
        used = placeholders(template.reference or template.questions[0], template.only_if)
        for phrasing in template.questions:
            unstated = {"vehicle", "vehicles", "today", "now"}
            assert placeholders(phrasing) - unstated == used - unstated, phrasing


@pytest.mark.parametrize(
    ("kind", "parts"),
    [(QueriesGenerator, ("development", "held-out")), (EverydayGenerator, ("development", "held-out", "reworded"))],
)
def test_the_parts_share_no_phrasing_and_a_third_of_the_templates_is_held_out(kind, parts):
    phrasings = [text for part in parts for template in kind.templates(part) for text in template.questions]
    assert sorted(set(phrasings)) == sorted(text for template in kind.templates() for text in template.questions)
    assert len(phrasings) == len(set(phrasings))
    assert len({template.name for template in kind.templates()}) == len(kind.templates())
    assert len(kind.templates("held-out")) / len(kind.templates()) == pytest.approx(1 / 3, abs=0.07)


@pytest.mark.parametrize("name", ["O'Hare", "x' OR '1'='1", "{stop_id} {% if %} {}", "back\\slash'; --"])
def test_a_name_stays_text(tmp_path, name):
    feed = small_feed(tmp_path, stops=f"stop_id,stop_name,stop_lat,stop_lon|A,{name},40,-88|C,Cedar,40.04,-88")
    [template] = [template for template in QueriesGenerator.templates() if template.name == "stop-ids-from-name"]
    with feed.connect() as connection:
        questions = [drawn.question for drawn in QueriesGenerator(connection, 0).questions(template)]
    assert [question.answer for question in questions if f'"{name}"' in question.question] == ["A"]


def test_relative_days_count_from_the_moment_of_asking():
    day = date(2024, 5, 3)
    said = {day_words(day, Random(seed)) for seed in range(200)}
    assert {today for words, _, today in said if words in ("tomorrow", "tmrw")} == {day - timedelta(1)}
    assert {today for words, _, today in said if words == "today"} == {day}
    assert {(day - today).days for words, _, today in said if words.endswith(" Friday")} == {2, 3, 4}
    assert {sql for words, sql, _ in said if "weekday" in words} == {"typical_day('weekday')"}


@pytest.mark.parametrize("clock", ["00:30:00", "09:00:00", "12:00:00", "17:30:00"])
def test_a_time_reads_back(clock):
    words = time_words(clock, twelve_hours=True)
    assert f"{datetime.strptime(words, '%I:%M%p' if ':' in words else '%I%p'):%H:%M:%S}" == clock


def test_a_name_is_never_cut_or_misspelt_into_another():
    names = ["University North", "University South", "Harbourside Market Hall"]
    assert {stop_words(names[0], names, Random(seed)) for seed in range(50)} == {names[0]}
    said = {stop_words(names[2], names, Random(seed)) for seed in range(50)}
    assert {"Harbourside", names[2]} < said
