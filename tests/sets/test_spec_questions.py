import re
from collections import Counter, defaultdict

import pytest

from gtfsbench.feed.spec import TABLES
from gtfsbench.record import digest
from gtfsbench.sets.augment import augment
from gtfsbench.sets.spec_questions import read_spec_questions

SPEC = read_spec_questions()
CATEGORIES = defaultdict(list)
for each in SPEC.questions:
    CATEGORIES[each.category].append(each)
GENERAL_SECTIONS = {"Term Definitions", "Presence", "Field Types", "Field Signs", "Dataset Attributes", "Dataset Files"}
GENERAL_SECTIONS |= {"File Requirements", "Dataset Publishing & General Practices"}


def test_the_set_changes_only_on_purpose():
    """Scores are comparable only on the same questions."""
    assert (
        digest([[q.id, q.question, q.options, q.answer] for q in SPEC.questions]) == "5150c794f286fe7ae1f931781dd65169"
    )


def test_questions_are_many_distinct_and_sourced():
    assert (
        len({q.id for q in SPEC.questions}) == len({q.question for q in SPEC.questions}) == len(SPEC.questions) >= 240
    )
    assert len(CATEGORIES) == 6
    assert min(map(len, CATEGORIES.values())) >= 30
    for question in SPEC.questions:
        assert len({text.lower() for text in question.options.values()}) == 4, question.id
        assert question.tags["section"] in GENERAL_SECTIONS | {table.file for table in TABLES.values()}
    assert len(augment(SPEC, none=True, rotate=False).questions) == 5 * len(SPEC.questions)


def test_exactly_one_offered_file_has_the_field():
    files = {table.file: table for table in TABLES.values()}
    asked = [(q, match[1]) for q in SPEC.questions if (match := re.search(r"has a field named (\w+)", q.question))]
    assert len(asked) == 40
    for question, field in asked:
        assert [label for label, file in question.options.items() if field in files[file].fields] == [question.answer]


@pytest.mark.parametrize("category", CATEGORIES)
def test_no_position_is_favoured(category):
    counts = Counter(question.answer for question in CATEGORIES[category])
    assert len(counts) == 4
    assert max(counts.values()) - min(counts.values()) <= 1


@pytest.mark.parametrize("rank", range(4))
def test_no_rank_by_length_is_favoured(rank):
    def score(questions):
        """Of always taking the shortest option, or the next, and so on, with ties broken by chance."""
        total = 0
        for question in questions:
            lengths = sorted(map(len, question.options.values()))
            total += (len(question.options[question.answer]) == lengths[rank]) / lengths.count(lengths[rank])
        return total / len(questions)

    assert score(SPEC.questions) == pytest.approx(0.25, abs=0.03)
    assert max(map(score, CATEGORIES.values())) < 0.35
