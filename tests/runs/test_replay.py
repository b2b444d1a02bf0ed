import json

import pytest
from asking import lines, question_file, sql

import gtfsbench
from gtfsbench.errors import InputError
from gtfsbench.runs.folder import Run

OPTIONS = {"a": "stops.txt", "b": "trips.txt"}
CHOICES = [{"id": f"q{n}", "question": f"Which file, {n}?", "options": OPTIONS, "answer": "b"} for n in (1, 2, 3)]
COUNT = sql("SELECT count(*) FROM routes")
ROUTES = {"id": "q1", "question": "How many routes are there?", "answer": 7, "reference": COUNT}
RIGHT, BROKEN = "```sql\nSELECT count(*) FROM routes\n```", "```sql\nSELECT nothing FROM routes\n```"


def replayed(folder, mode, questions, *replies, **options):
    file = question_file(folder, *({"id": id, "reply": reply} for id, reply in replies), name="replies.jsonl")
    questions = question_file(folder, *questions)
    return gtfsbench.run(mode, questions, model=f"replay:{file}", sandbox="local", out=folder / "run", **options)


def test_exported_prompts_are_those_that_the_replay_is_scored_on(cli, tmp_path):
    options = ("run", "--mode", "zs", "--set", question_file(tmp_path, ROUTES), "--repeats", 2, "--json")
    options += ("--sandbox", "local", "--budget", 100_000)
    assert cli(*options, "--export-prompts", "prompts.jsonl").json["prompts"] == 2
    assert not (tmp_path / "runs").exists()
    prompts = lines(tmp_path, "prompts.jsonl")
    question_file(tmp_path, prompts[0] | {"reply": "Answer: 7"}, prompts[1] | {"reply": "Answer: 8"}, name="r.jsonl")
    cli(*options, "--model", "replay:r.jsonl", "--out", "run")
    run = Run(tmp_path / "run")
    results = sorted(run.results(), key=lambda result: result.repeat)
    assert run.info.is_replay
    assert [(r.id, r.question.id, r.outcome) for r in results] == [("q1", "q1", "correct"), ("q1#2", "q1", "wrong")]
    assert [dict(message) for message in results[0].final.request.messages] == prompts[0]["messages"]


def test_a_missing_reply_is_not_the_models_fault(tmp_path, capsys):
    results = replayed(tmp_path, "mcq", CHOICES, ("q1", "b"), ("q2", None), ("q9", "a"))
    assert (results.total, results.accuracy, results.summary["outcomes"]["api-error"]) == (3, 1.0, 2)
    notices = capsys.readouterr().err
    assert "no reply for q2, q3" in notices
    assert "q9 match no question" in notices


@pytest.mark.parametrize(("reply", "attempts", "correct"), [(BROKEN, 1, 0), ([BROKEN, RIGHT], 2, 1)])
def test_a_program_is_repaired_only_where_the_replay_has_a_further_turn(tmp_path, reply, attempts, correct):
    assert replayed(tmp_path, "ps", [ROUTES], ("q1", reply)).correct == correct
    assert len(lines(tmp_path / "run")[0]["attempts"]) == attempts


def test_a_run_does_not_resume_with_other_replies(tmp_path):
    replayed(tmp_path, "mcq", CHOICES, ("q1", "b"))
    with pytest.raises(InputError, match="replayed replies changed"):
        replayed(tmp_path, "mcq", CHOICES, ("q1", "a"))


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "holds no replies"),
        ('{"id": "q1", "reply": "a"}\n{"id": "q2"', "line 2"),
        ('{"id": "q1", "text": "a"}', "line 1: it has no `reply`"),
        ('{"id": "q1", "reply": {"content": "a"}}', "not text"),
        ('{"id": "q1", "reply": NaN}', "line 1: NaN"),
        ('{"id": "x1", "reply": "a"}', "such as x1, and the run such as q1"),
        ('{"id": "q1", "reply": "a"}\n{"id": "q1", "reply": "b"}', "Keep one, or give --repeats"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, content, problem):
    (tmp_path / "r.jsonl").write_text(content)
    with pytest.raises(InputError, match=problem):
        gtfsbench.run("mcq", question_file(tmp_path, *CHOICES), model=f"replay:{tmp_path}/r.jsonl", out=tmp_path / "r")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    saved = [json.dumps({"id": q["id"], "reply": "Answer: b\u2028"}, ensure_ascii=False) for q in CHOICES]
    (tmp_path / "r.jsonl").write_bytes("\r\n\r\n".join(saved).encode(encoding))
    questions = question_file(tmp_path, *CHOICES)
    assert gtfsbench.run("mcq", questions, model=f"replay:{tmp_path}/r.jsonl", out=tmp_path / "r").correct == 3


def test_replies_may_be_one_json_array(tmp_path):
    (tmp_path / "r.json").write_text(json.dumps([{"id": q["id"], "reply": ["b"]} for q in CHOICES], indent=2))
    questions = question_file(tmp_path, *CHOICES)
    assert gtfsbench.run("mcq", questions, model=f"replay:{tmp_path}/r.json", out=tmp_path / "r").correct == 3
