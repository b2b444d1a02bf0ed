"""The authors' own replies, through the whole harness."""

import pytest

import gtfsbench
from gtfsbench.errors import InputError
from gtfsbench.runs.folder import Run
from gtfsbench.sets.official.replies import authors_grades, read_replies

MODEL = "replay:paper-gpt-3.5"
# The questions on which our grade is not the authors'. docs/paper.md gives the reasons.
DIFFERING = {"ps": {24, 55, 69, 77, 78, 88}, "zs": {15, 24, 59, 61, 72, 77, 78}}


@pytest.mark.parametrize(("mode", "authors", "published", "audited"), [("ps", 58, 52, 49), ("zs", 34, 33, 31)])
def test_the_replies_get_the_authors_grades_with_a_few_known_exceptions(
    data, tmp_path, mode, authors, published, audited
):
    recipe = "paper" if mode == "ps" else None
    scores = gtfsbench.run(mode, "gtfs-retrieval", model=MODEL, recipe=recipe, sandbox="local", out=tmp_path)
    ours = {result.id: result.published_correct for result in Run(tmp_path).results(attempts=False)}
    theirs = authors_grades(MODEL, mode)
    assert (len(ours), sum(theirs.values()), sum(ours.values()), scores.correct) == (84, authors, published, audited)

    differing = {int(id.partition("/")[2]) for id in ours if ours[id] != theirs[id]}
    assert differing == DIFFERING[mode]


def test_the_workbook_holds_the_row_that_the_paper_prints(data):
    assert [sum(reply.correct for reply in read_replies(mode)) for mode in ("ps", "zs")] == [59, 35]


def test_there_are_no_replies_for_multiple_choice():
    with pytest.raises(InputError, match="--mode ps and zs"):
        read_replies("mcq")
