import pytest
from failures import answered, run_of, say

from gtfsbench.annotation.annotator import Annotator
from gtfsbench.annotation.labels import Labels, read_labels
from gtfsbench.annotation.workload import Item
from gtfsbench.errors import InputError

WRONG, UNREAD, RIGHT = answered("wrong"), answered("unread", "Who knows?"), answered("right", "Answer: 4")


@pytest.fixture
def run(tmp_path):
    return run_of(tmp_path, WRONG, UNREAD, RIGHT, answered("lost", "", finish="api-error"))


def test_suggestions_and_notes_are_not_labels(run):
    assert read_labels(run) == Labels()
    first = Annotator(run, "first")
    assert first.results() == [WRONG, UNREAD]
    first.apply_rules(first.results())
    say(first, WRONG, note="Look again.")
    assert first.suggestions(UNREAD)[0].category == "answer-format"
    assert read_labels(run) == Labels(uncategorised=2)

    say(first, WRONG, category="logic")
    say(first, UNREAD, category="answer-format")
    (score,) = read_labels(run).suggestions
    assert (score.author, score.total, score.suggested, score.matched) == ("rules", 2, 1, 1)


def test_the_error_table_follows_overruled_grades(run):
    first = Annotator(run, "first")
    say(first, WRONG, category="wrong-gold", grade="correct", reason="There are five.")
    say(first, RIGHT, category="logic", grade="wrong", reason="By luck.")
    labels = read_labels(run)
    assert (labels.errors, labels.uncategorised) == ({"logic": 1}, 1)
    assert labels.questions["wrong"].reason == "There are five."


def test_a_dispute_counts_for_nothing_until_it_is_settled(run):
    first, second = Annotator(run, "first"), Annotator(run, "second")
    say(first, WRONG, category="logic")
    say(second, WRONG, category="wrong-gold", grade="correct", reason="There are five.")
    before = read_labels(run)
    label = before.questions["wrong"]
    assert (label.category, label.grade, label.disputed, before.errors) == (None, None, True, {})

    say(Annotator(run, "second", settling=True), WRONG, "settlement", category="logic")
    after = read_labels(run)
    assert (after.errors, after.questions["wrong"].disputed) == ({"logic": 1}, False)
    assert after.agreement == before.agreement
    assert after.agreement[0].agreed == 0


def test_a_person_outranks_a_model_even_of_the_same_name(run):
    person, model = Annotator(run, "x"), Annotator(run, "x", "model")
    say(person, WRONG, category="logic")
    say(model, WRONG, category="wrong-gold")
    say(model, WRONG, "settlement", category="wrong-gold")
    say(model, UNREAD, category="answer-format")
    labels = read_labels(run)
    assert [(label.category, label.by) for label in labels.questions.values()] == [
        ("logic", "person"),
        ("answer-format", "model"),
    ]
    assert labels.agreement[0].second == "x (model)"


def test_a_label_lapses_when_its_result_changes(run):
    first = Annotator(run, "first")
    say(first, UNREAD, grade="correct", reason="It means four.")
    say(first, WRONG, category="logic")
    regraded = answered("unread", "Answer: 6")
    run_of(run.path, regraded, WRONG.model_copy(update={"seconds": 1.0}))
    labels = read_labels(run)
    assert (list(labels.questions), labels.stale) == (["wrong"], ("unread",))
    first = Annotator(run, "first")
    assert [result for result in first.results() if Item(first, result).matches("todo")] == [regraded]
    say(first, regraded, category="logic")
    assert (read_labels(run).stale, read_labels(run).errors) == ((), {"logic": 2})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"category": "logik"}, "no category 'logik'"),
        ({"grade": "correct"}, "its reason"),
        ({"grade": "wrong", "reason": "It is."}, "wrong already"),
        ({"note": "x" * 2_501}, "2,500 characters"),
    ],
)
def test_what_cannot_be_said(run, changes, message):
    with pytest.raises(InputError, match=message):
        say(Annotator(run, "first"), WRONG, **changes)


def test_the_score_of_the_suggestions_includes_disputed_labels(run):
    first, second = Annotator(run, "first"), Annotator(run, "second")
    first.apply_rules(first.results())
    say(first, UNREAD, category="answer-format")
    say(first, WRONG, category="miscount")
    say(second, WRONG, category="missed-row")
    (score,) = read_labels(run).suggestions
    assert "matched 1 of 2 labels, counting 1 in dispute" in score.sentence


def test_identical_repeats_are_labelled_once_and_each_counts_as_an_error(tmp_path):
    replies = ("Answer: 5", "Answer: 5", "I count again. Answer: 5", "Answer: 5")
    repeats = [answered("q", reply, repeat=number) for number, reply in enumerate(replies, 1)]
    run = run_of(tmp_path, *reversed(repeats), repeats=4)
    first, second = Annotator(run, "first"), Annotator(run, "second")
    assert [result.id for result in first.results()] == ["q", "q#3"]
    for annotator in (first, second):
        say(annotator, repeats[0], category="miscount")
    labels = read_labels(run)
    assert (labels.errors, labels.uncategorised, labels.agreement[0].total) == ({"miscount": 3}, 1, 1)

    say(first, repeats[3], category="logic")  # as a stored run may have it
    assert read_labels(run).errors == {"miscount": 2, "logic": 1}
