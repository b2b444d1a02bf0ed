from collections import Counter

import pytest

from gtfsbench.sets.official.understanding import read_checks, read_understanding


def by_id(*, audited):
    return {q.id.removeprefix("gtfs-understanding/"): q for q in read_understanding(audited=audited).questions}


@pytest.fixture(scope="module")
def published(data):
    return by_id(audited=False)


@pytest.fixture(scope="module")
def audited(data):
    return by_id(audited=True)


def test_the_published_rows_are_kept_with_their_debris(published):
    assert Counter(question.answer for question in published.values()) == {"a": 255, "b": 250, "c": 240, "d": 230}
    assert Counter(question.variant and question.variant.removed_answer for question in published.values()) == {
        None: 195,
        True: 195,
        False: 585,
    }
    assert published["86/none-a"].options["a"] == "None of these m)"
    assert published["86/none-a"].source == published["86"].id
    assert published["86"].options["a"] == "Stop (or Platform)"
    assert all(list(question.options) == list("abcd") for question in published.values())


def test_audited_variants_differ_from_their_source_in_one_clean_option(published, audited):
    assert audited.keys() == published.keys()
    for name, question in audited.items():
        source, _, replaced = name.partition("/none-")
        assert question.options == published[source].options | ({replaced: "None of these"} if replaced else {})
        assert question.published.answer == published[name].answer


@pytest.mark.parametrize(
    ("name", "accepted", "removed"),
    [
        ("0/none-b", "b", True),
        ("3", "bd", None),
        ("3/none-b", "d", False),  # another true option is left, so "None of these" is false
        ("62", "b", None),
        ("62/none-a", "ba", False),
        ("121/none-a", "bd", False),
        ("151", "c", None),
        ("151/none-c", "ca", True),
    ],
)
def test_the_audit_carries_over_to_variants(audited, name, accepted, removed):
    question = audited[name]
    assert "".join((question.answer, *question.alternatives)) == accepted
    assert (question.variant and question.variant.removed_answer) == removed


def test_every_source_has_a_verdict_that_fits_its_answers(audited):
    checks = read_checks()
    assert len(checks) == 195
    for source, check in checks.items():
        question = audited[source.split("/")[1]]
        accepted = (question.answer, *question.alternatives)
        assert (check.verdict == "wrong") == (question.published.answer not in accepted), source
        assert (check.verdict == "confirmed") == (not check.readings), source
