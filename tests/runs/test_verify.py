"""A copy of a run's folder is enough to verify and to replay it."""

import json
import shutil
import zipfile

import pytest
from asking import lines, question_file, replies, sql
from scripted import ScriptedServer

import gtfsbench
from gtfsbench.locations import bundled
from gtfsbench.runs.folder import Run, write_info
from gtfsbench.runs.records import question_fingerprints

LOCAL = ("--sandbox", "local", "--json")
VERIFIED = {"run": "", "verified": True, "differences": [], "unchecked": None}
QUERIES = {name: f"SELECT count(*) FROM {name}" for name in ("routes", "trips", "stops")}
SCRIPT = {
    "routes": [QUERIES["routes"]],
    "trips": ["-- explore\nFROM stop_times", QUERIES["trips"]],
    "stops": ["SELECT 12345"],
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A folder with two runs of one recipe file and one question file: on a whole feed, and on a trim of it."""
    folder = tmp_path_factory.mktemp("made")
    feed = shutil.copytree(bundled("feeds", "demo"), folder / "mine")
    (feed / "agency.txt").write_bytes((feed / "agency.txt").read_bytes().replace(b"Lark", b"Wren", 1))
    (folder / "own.toml").write_text('base = "agent"\nsteps = 2\n')
    answers = {name: len((feed / f"{name}.txt").read_text().splitlines()) - 1 for name in QUERIES}
    questions = [
        {"id": name, "question": f"Count all {name}!", "answer": answers[name], "reference": sql(query)}
        for name, query in QUERIES.items()
    ]
    options = {"feed": feed, "recipe": folder / "own.toml", "shots": 0, "without": "repair", "sandbox": "local"}

    def script(body):
        turns = replies({f"{name}!": turns for name, turns in SCRIPT.items()})(body)
        return f"```sql\n{turns[len(body['messages']) > 2]}\n```"

    with ScriptedServer(script) as server:
        options |= {"model": "m", "base_url": server.url}
        for name, budget in (("whole", None), ("trimmed", 3000)):
            done = gtfsbench.run("ps", question_file(folder, *questions), budget=budget, out=folder / name, **options)
            assert done.correct == 2
    return folder


@pytest.fixture
def copy(made, tmp_path):
    return shutil.copytree(made / "trimmed", tmp_path / "copy")


def edit(file, old, new):
    text = file.read_text(encoding="utf-8")
    assert old in text
    file.write_text(text.replace(old, new), encoding="utf-8")


def test_a_folder_holds_its_inputs_and_no_path(made):
    files = {file.name: file.read_bytes() for file in (made / "trimmed").iterdir()}
    assert files["recipe.toml"] == (made / "own.toml").read_bytes()
    assert "trips.txt" in zipfile.ZipFile(made / "trimmed" / "feed.zip").namelist()
    assert not (made / "whole" / "feed.zip").exists()
    for file in (*(made / "whole").iterdir(), *(made / "trimmed").iterdir()):
        assert str(made.parent).encode() not in file.read_bytes(), file
    whole, trimmed = (Run(made / name).info.feed for name in ("whole", "trimmed"))
    assert (whole.name, whole.trimmed, trimmed.name, trimmed.trimmed) == ("mine", False, "mine", True)
    assert whole.fingerprint == trimmed.fingerprint


def test_copies_verify_with_an_empty_cache(cli, made, copy, tmp_path):
    shutil.copytree(made / "whole", tmp_path / "whole")
    empty = {"GTFSBENCH_CACHE": str(tmp_path / "cache")}
    before = {file: file.read_bytes() for file in copy.iterdir()}
    assert cli("verify", copy, *LOCAL, env=empty).json["verified"]
    assert before == {file: file.read_bytes() for file in copy.iterdir()}
    assert "mine, was not found" in cli("verify", "whole", *LOCAL, env=empty, status=2).stderr
    assert cli("verify", "whole", copy, "--feed", made / "mine", *LOCAL, env=empty).json["verified"]


def test_another_feed_is_refused_even_where_the_right_one_is_known(cli, made):
    assert cli("verify", made / "whole", *LOCAL).json["verified"]
    assert "content differs" in cli("verify", made / "whole", "--feed", bundled("feeds", "demo"), status=2).stderr


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('"outcome":"wrong"', '"outcome":"correct"', 'outcome is stored as "correct", but is "wrong"'),
        ('"outcome":"wrong"', '"outcome":"api-error"', "outcome is stored as"),
        ('"rows":[[12345]]', '"rows":[[12346]]', "does not give the stored rows"),
        ('"text":"SELECT 12345"', '"text":"SELECT 12344 + 1"', "not the one in the reply"),
        ('"answer":12345,"expected":', '"answer":12345,"expected":1', "expected is stored as"),
        ('{"id":"stops","category"', '{"id":"extra","category"', "not in questions.jsonl"),
    ],
)
def test_an_edited_result_fails(cli, copy, old, new, problem):
    edit(copy / "results.jsonl", old, new)
    done = cli("verify", copy, "--sandbox", "local", status=1)
    assert problem in done.stdout


def forge(run, change):
    """Let `change` edit or drop the first wrong result, and make every other file of the run agree with that."""
    results = lines(run)
    wrong = next(line for line in results if line["outcome"] == "wrong")
    order = [question["id"] for question in lines(run, "questions.jsonl")]
    if change(wrong) == "drop":
        results.remove(wrong)
    question_file(run, *results, name="results.jsonl")
    question_file(run, *(line["question"] for line in sorted(results, key=lambda line: order.index(line["id"]))))
    info = Run(run).info
    fingerprints = info.fingerprints | question_fingerprints(Run(run).questions())
    write_info(run, info.model_copy(update={"fingerprints": fingerprints, "planned": len(results)}))
    return wrong["id"]


def another_answer(line):
    line["question"]["answer"] = line["expected"] = line["answer"]
    line["outcome"] = "correct"


def another_answer_and_reference(line):
    another_answer(line)
    line["question"] |= {"reference": sql(f"SELECT {line['answer']}"), "type": None}


def no_reference(line):
    another_answer(line)
    del line["question"]["reference"]


def an_alternative(line):
    line["question"]["alternatives"], line["outcome"] = [line["answer"]], "correct"


def no_label(line):
    line["question"]["labelled"], line["outcome"] = False, "unscored"


def an_api_error(line):
    line["attempts"][-1]["reply"]["finish"], line["outcome"], line["answer"] = "api-error", "api-error", None


def dropped(line):
    return "drop"


def differing(cli, run):
    return {each["id"] for each in cli("verify", run, *LOCAL, status=1).json["runs"][0]["differences"]}


@pytest.mark.parametrize("change", [another_answer, no_reference])
def test_a_forged_answer_fails_where_answers_were_computed(cli, copy, change):
    assert {forge(copy, change)} == differing(cli, copy)


def test_answers_that_a_user_typed_are_said_to_be_unchecked(cli, made):
    assert "could not be compared with their source" in cli("verify", made / "whole", "--sandbox", "local").stdout


@pytest.mark.parametrize("change", [another_answer, an_alternative, no_label, an_api_error, dropped])
def test_a_forged_question_of_a_fixed_set_fails(cli, tmp_path, change):
    cli("run", "--mode", "mcq", "--model", "baseline:constant=a", "--limit", 8, "--out", "run")
    assert {forge(tmp_path / "run", change)} == differing(cli, "run")


def test_edited_or_missing_questions_are_named(cli, copy):
    edit(copy / "questions.jsonl", "Count all", "Count")
    assert "questions.jsonl" in differing(cli, copy)
    (copy / "questions.jsonl").unlink()
    assert "questions.jsonl: the file is missing" in cli("verify", copy, status=1).stdout


@pytest.mark.slow
def test_a_forged_question_of_a_generated_set_fails_at_any_budget(cli, tmp_path):
    sweep = ("--mode", "zs", "--budget", 2000, "--budget", 3000, "--limit", 6, "--model", "baseline:constant=12345")
    for run in cli("run", *sweep, *LOCAL).json["runs"]:
        assert cli("verify", run["run"], *LOCAL).json["runs"][0] | {"run": ""} == VERIFIED
        for change in (another_answer_and_reference, dropped):
            forged = shutil.copytree(run["run"], tmp_path / f"{change.__name__}-{run['feed_tokens']}")
            assert {forge(forged, change)} == differing(cli, forged)


def test_forged_printed_text_fails(cli, tmp_path):
    file = question_file(tmp_path, {"question": "How many?", "answer": 7})
    model = ("--model", 'baseline:constant=```python\nprint("It is", 12345)\n```')
    cli("run", "--mode", "ps", "--recipe", "paper", "--set", file, *model, "--out", "run", *LOCAL)

    def printed(line):
        line["attempts"][0]["execution"]["printed"], line["answer"], line["outcome"] = "It is 7\n", 7, "correct"

    forge(tmp_path / "run", printed)
    assert "does not give the stored rows" in cli("verify", "run", "--sandbox", "local", status=1).stdout


def test_a_removed_result_and_a_changed_feed_fail(cli, copy):
    question_file(copy, *(line for line in lines(copy) if line["outcome"] == "correct"), name="results.jsonl")
    assert "stops: it has no result" in cli("verify", copy, "--sandbox", "local", status=1).stdout
    with zipfile.ZipFile(copy / "feed.zip", "a") as archive:
        archive.writestr("levels.txt", "level_id,level_index\n1,0\n")
    assert "feed.zip" in cli("verify", copy, status=1).stdout


@pytest.mark.parametrize("mode", ["zs", "mcq"])
def test_other_modes_verify_and_replay(cli, tmp_path, mode):
    options = ("--budget", 2000) if mode == "zs" else ("--shots", 1, "--augment")
    command = ("run", "--mode", mode, *options, "--limit", 4, "--repeats", 2, *LOCAL)
    cli(*command, "--model", "baseline:reference", "--out", "run")
    assert cli("verify", "run", *LOCAL).json["verified"]
    assert cli(*command, "--model", "replay:run", "--out", "again").json["correct"] == 8
    edit(tmp_path / "run" / "results.jsonl", '"outcome":"correct"', '"outcome":"wrong"')
    assert len(cli("verify", "run", *LOCAL, status=1).json["runs"][0]["differences"]) == 8


def test_a_short_program_is_expanded_again_as_on_the_day_of_its_run(cli, tmp_path):
    file = question_file(tmp_path, {"question": "How many trips run tomorrow?", "answer": 1})
    with ScriptedServer(lambda body: "select count(*) from runs where $day") as server:
        model = ("--model", "m", "--base-url", server.url)
        cli("run", "--mode", "ps", "--recipe", "guided", "--set", file, *model, "--out", "run", *LOCAL)
    assert "$day" not in lines(tmp_path / "run")[0]["attempts"][0]["program"]["text"]
    assert cli("verify", "run", *LOCAL).json["verified"]
    edit(tmp_path / "run" / "run.json", Run(tmp_path / "run").info.now, "2026-03-10T08:00+00:00")
    assert "not the one in the reply" in cli("verify", "run", "--sandbox", "local", status=1).stdout


def test_a_result_that_ask_withholds_counts_as_declined_and_verifies(cli, tmp_path):
    question = {"question": "How many trips run on 1 March 2040?"}
    file = question_file(tmp_path, question | {"answer": None, "answerable": False}, question | {"answer": 0})
    with ScriptedServer(lambda body: "select count(*) from trips where $day") as server:
        model = ("--model", "m", "--base-url", server.url)
        cli("run", "--mode", "ps", "--recipe", "guided", "--set", file, *model, "--out", "run", *LOCAL)
    outcomes = {result.question.answerable: result.outcome for result in Run(tmp_path / "run").results()}
    assert outcomes == {False: "correct", True: "refused"}
    assert cli("verify", "run", *LOCAL).json["verified"]


def test_a_replay_needs_only_the_folder_and_runs_its_programs_afresh(cli, copy, tmp_path):
    edit(copy / "results.jsonl", '"rows":[[12345]]', '"rows":[[1]]')
    assert cli("run", "--model", f"replay:{copy}", "--out", "again", *LOCAL).json["correct"] == 2
    again, first = Run(tmp_path / "again"), Run(copy)
    assert (again.info.is_replay, again.info.settings.model) == (True, "replay:copy")
    assert {result.id: result.answer for result in again.results()}["stops"] == 12345
    assert again.info.fingerprints | {"model": ""} == first.info.fingerprints | {"model": ""}
    assert cli("verify", "again", *LOCAL).json["verified"]
    assert "another --budget" in cli("run", "--model", "replay:copy", "--budget", 9000, status=2).stderr


def test_the_stored_questions_and_feed_can_be_asked_of_another_model(cli, copy):
    inputs = ("--set", copy / "questions.jsonl", "--feed", copy / "feed.zip", "--recipe", "paper", "--language", "sql")
    assert cli("run", "--mode", "ps", *inputs, "--model", "baseline:reference", *LOCAL).json["correct"] == 3
    assert json.loads((copy / "run.json").read_bytes())["settings"]["set"] == "questions.jsonl"
