from concurrent.futures import ThreadPoolExecutor

import pytest
from failures import answered

from gtfsbench.errors import InputError
from gtfsbench.runs.annotations import Annotation, add_annotations, read_annotations, result_fingerprint

# As the first release wrote it. Every later one must open it.
FORMAT_1 = (
    '{"format":1,"id":"q1","result":"a1ebf9d430de281b","kind":"label","author":"first","by":"person",'
    '"time":"2026-12-25T11:00:00+00:00","category":"wrong-gold","note":"Checked.","grade":"correct",'
    '"reason":"There are five.","program":{"language":"sql","text":"SELECT 5"}}\n'
)


def note(author, text):
    return Annotation(id="q1", result="", kind="label", author=author, by="person", note=text)


def test_format_1_opens_and_still_fits_its_result(tmp_path):
    (tmp_path / "annotations.jsonl").write_text(FORMAT_1 + FORMAT_1.replace("{", '{"added_later":1,', 1))
    first, second = read_annotations(tmp_path)
    assert first == second
    assert (first.grade, first.program.text) == ("correct", "SELECT 5")
    assert first.result == result_fingerprint(answered("q1"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"format":1', '"format":2', "in a later gtfsbench"), ('"correct"', '"fine"', r"line 2 is damaged \(grade")],
)
def test_a_line_that_cannot_be_trusted_is_named(tmp_path, old, new, message):
    (tmp_path / "annotations.jsonl").write_text(FORMAT_1 + FORMAT_1.replace(old, new))
    with pytest.raises(InputError, match=message):
        list(read_annotations(tmp_path))


def test_a_torn_line_costs_only_itself(tmp_path):
    (tmp_path / "annotations.jsonl").write_text(FORMAT_1 + FORMAT_1[:50])
    assert len(list(read_annotations(tmp_path))) == 1
    add_annotations(tmp_path, [note("second", "next")])
    assert [annotation.note for annotation in read_annotations(tmp_path)] == ["Checked.", "next"]


def test_annotators_at_once_lose_nothing(tmp_path):
    notes = [note(f"author {n % 4}", f"{n} " * 20_000) for n in range(24)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda annotation: add_annotations(tmp_path, [annotation]), notes))
    assert set(read_annotations(tmp_path)) == set(notes)
