import json

import pytest

from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.models.exchange import Message, Reply, Request
from gtfsbench.modes.attempt import Attempt, Solution
from gtfsbench.runs.folder import Run, locked, write_info, writing
from gtfsbench.runs.records import RunInfo, Settings
from gtfsbench.runs.results import graded
from gtfsbench.sets.question import Question

PREFIX = Message(role="system", content="a long shared prompt")


def result(id, reply="Answer: 4"):
    request = Request(messages=(PREFIX, Message(role="user", content=f"é\u2028{id}")), shared=1)
    return graded(
        "zs",
        Question(id=id, question="?", answer=4),
        Solution(attempts=[Attempt(request=request, reply=Reply(text=reply))]),
    )


def add(path, *results):
    with locked(path), writing(path) as writer:
        for each in results:
            writer.add(each)


@pytest.fixture
def path(tmp_path):
    settings = Settings(mode="zs", set="s", model="m")
    write_info(tmp_path, RunInfo(version="0", created="", settings=settings, fingerprints={}, planned=2))
    return tmp_path


def test_results_come_back_whole_and_the_prefix_is_stored_once(path):
    add(path, result("a"))
    add(path, result("b"))
    assert list(Run(path).results()) == [result("a"), result("b")]
    assert sum(file.read_text(encoding="utf-8").count(PREFIX.content) for file in path.glob("*.jsonl")) == 1


def test_the_last_line_for_an_id_counts(path):
    add(path, result("a", "Answer: 5"), result("b"), result("a"))
    assert [(r.id, r.outcome) for r in Run(path).results()] == [("b", "correct"), ("a", "correct")]


def test_a_line_torn_anywhere_costs_that_line_alone(path):
    add(path, result("a"), result("b"))
    whole = (path / "results.jsonl").read_bytes()
    for end in range(whole.index(b"\n") + 1, len(whole), 7):
        (path / "results.jsonl").write_bytes(whole[:end])
        kept = ["a", "b"] if end == len(whole) - 1 else ["a"]
        assert [r.id for r in Run(path).results()] == kept
        add(path, result("c"))
        assert [r.id for r in Run(path).results()] == [*kept, "c"]


def test_a_whole_line_without_its_newline_is_kept(path):
    add(path, result("a"))
    (path / "results.jsonl").write_bytes((path / "results.jsonl").read_bytes().rstrip())
    add(path, result("b"))
    assert [r.id for r in Run(path).results()] == ["a", "b"]


@pytest.mark.parametrize("line", [b"junk\n", b"[]\n", b"{}\n", b'{"id": "x", "attempts": []}\n', b"\xff\n"])
def test_a_damaged_line_is_named(path, line):
    add(path, result("a"))
    with (path / "results.jsonl").open("ab") as stream:
        stream.write(line)
    with pytest.raises(InputError, match=r"results\.jsonl, line 2 is damaged"):
        list(Run(path).results())


def test_a_later_format_asks_for_an_upgrade(path):
    (path / "run.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="format 99"):
        Run(path)


def test_one_writer_at_a_time(path):
    with locked(path), pytest.raises(GtfsbenchError, match="Another process"), locked(path):
        pass


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(InputError, match="not a run"), locked(tmp_path):
        pass
    assert [file.name for file in tmp_path.iterdir()] == ["thesis.tex"]
