"""Every reference against a solution in pandas that shares no code with it, on the real feeds."""

import re
import runpy
from functools import cache
from pathlib import Path
from random import Random
from unittest.mock import patch

import duckdb
import numpy as np
import pytest
from pandas_feed import PandasFeed

from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.spec import TABLES
from gtfsbench.grading.compare import grade_rows
from gtfsbench.sets.generated import generate
from gtfsbench.sets.generated.templates import LEVELS, load_templates

# Between them, these support every template.
COVERING = ("caltrain-nested", "nyc-subway", "sao-paulo", "donan-jp", "car-jaune")
OTHERS = (
    *("amtrak", "berlin", "cairns", "cta-broken-ids", "ctran-flex", "gainesville", "kuopio", "region-nord"),
    *("samtrans", "sandy-flex-fares2", "spec-sample"),
)
TEMPLATES = {template.name: template for template in load_templates()}
SOLUTIONS = {
    name.replace("_", "-"): solution
    for split in ("development", "held_out")
    for name, solution in runpy.run_path(str(Path(__file__).with_name(f"solutions_{split}.py"))).items()
}


@cache
def generated(path, count=20, seed=0):
    """A set, and a question with its parameters for every template that was tried on the way."""
    fill_template, made = generate.fill_template, []

    def recording(*arguments):
        for filled in fill_template(*arguments):
            made.append(filled)
            yield filled

    with patch.object(generate, "fill_template", recording):
        return generate.generate_questions(load_feed(path), count, seed), made


def disagreements(path, made):
    feed = PandasFeed(path)
    for drawn, question in made:
        template = TEMPLATES[question.tags["template"]]
        # Solutions get ids alone, so a name that fits a second route or stop shows as a disagreement.
        solved = SOLUTIONS[template.name](feed, **{key: drawn[key] for key in template.keys})
        rows = [[np.asarray(value).item()] for value in (solved if template.many else [solved])]
        if grade_rows(question, rows).outcome != "correct":
            yield question.id, question.question, question.answer, solved


@pytest.mark.parametrize("name", COVERING + OTHERS)
def test_references_agree_with_pandas(data, name):
    path = data / "feeds" / f"{name}.zip"
    questions, made = generated(path)
    assert len(questions.questions) == 20
    assert list(disagreements(path, made)) == []


def test_every_template_is_checked_on_a_real_feed(data):
    made = [filled for name in COVERING for filled in generated(data / "feeds" / f"{name}.zip")[1]]
    assert {filled.question.tags["template"] for filled in made} == set(TEMPLATES)


def test_a_third_of_each_level_is_held_out():
    assert len(TEMPLATES) == len(load_templates()) >= 80
    for level in LEVELS:
        development, held_out = (
            sum(template.level == level for template in load_templates(split)) for split in ("development", "held-out")
        )
        assert development == 2 * held_out == len(TEMPLATES) / 3


@pytest.mark.parametrize("split", ["development", "held-out"])
def test_each_phrasing_states_all_that_its_reference_uses(split):
    for template in load_templates(split):
        assert len(set(template.questions)) >= 3
        assert set(template.needs) <= set(TABLES)
        for phrasing in template.questions:
            assert sorted(set(re.findall(r"\{(\w+)\}", phrasing))) == template.parameters, phrasing


@pytest.mark.parametrize("name", ["O'Hare", "x' OR '1'='1", "{stop_id} {}", "back\\slash'; --"])
def test_a_name_stays_text(name):
    question, sql = TEMPLATES["stop-ids-from-name"].fill({"stop_name": name}, Random(0))
    assert f'"{name}"' in question
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE stops AS FROM (VALUES ('1', ?), ('2', 'x')) t(stop_id, stop_name)", [name])
        assert connection.execute(sql).fetchall() == [("1",)]
