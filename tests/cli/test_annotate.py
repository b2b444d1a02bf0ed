import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import pexpect
import pytest
from asking import lines, question_file, replies, sql
from failures import answered, run_of, say
from scripted import ScriptedServer

from gtfsbench.annotation.annotator import Annotator
from gtfsbench.annotation.labels import read_labels
from gtfsbench.annotation.model_suggest import suggest_with
from gtfsbench.annotation.workload import Workload
from gtfsbench.errors import InputError
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.locations import bundled
from gtfsbench.models.open import open_model
from gtfsbench.runs.feed import find_feed
from gtfsbench.runs.folder import Run

REPLIES = {
    "[column]": "```sql\nSELECT count(route_id) FROM stops\n```",
    "[number]": "```sql\nSELECT count(*) FROM routes WHERE route_id = 1\n```",
    "[prose]": "Seven. \x1b]0;title\x07 [bold]\n" + "And so on.\n" * 80,
    "[right]": "```sql\nSELECT 7\n```",
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    reference = sql("SELECT count(*) FROM routes")
    questions = [{"id": w[1:-1], "question": f"Routes {w}?", "answer": 7, "reference": reference} for w in REPLIES]
    with ScriptedServer(replies(REPLIES)) as server:
        command = "run --mode ps --recipe paper --language sql --sandbox local --concurrency 1 --model m --out run"
        arguments = [*command.split(), "--set", question_file(folder, *questions), "--base-url", server.url]
        subprocess.run([sys.executable, "-m", "gtfsbench", *arguments], cwd=folder, check=True, capture_output=True)
    # As if it had been made on another machine.
    info = json.loads((folder / "run" / "run.json").read_text()) | {"feed_source": "/elsewhere/feeds/demo"}
    (folder / "run" / "run.json").write_text(json.dumps(info))
    return folder / "run"


@pytest.fixture
def run(finished, tmp_path):
    return Run(shutil.copytree(finished, tmp_path / "run"))


class Terminal:
    def __init__(self, run, *options):
        arguments = ["-m", "gtfsbench", "annotate", str(run.path), "--sandbox", "local", *options]
        env = {**os.environ, "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "LINES": "24", "COLUMNS": "80"}
        self.child = pexpect.spawn(sys.executable, arguments, env=env, encoding="utf-8", timeout=45)
        self.child.delaybeforesend = None

    def press(self, keys, *expected):
        """Returns what was shown, up to the point at which the program waits for a key again."""
        self.child.send(keys)
        shown = ""
        for text in (*expected, "\x1b[?7h"):
            self.child.expect_exact(text)
            shown += self.child.before + text
        return shown

    def quit(self):
        self.child.send("q")
        shown = self.child.read()
        self.child.close()
        assert self.child.exitstatus == 0, shown
        return shown


@pytest.mark.slow
def test_a_walk_that_is_killed_halfway_continues(run):
    terminal = Terminal(run, "--author", "first")
    terminal.press("", "1 of 3", "Routes [column]?", "stops", "Binder Error", "Expected", "Reference", "only in:")
    terminal.press("n", "Note:")
    terminal.press("Wrong table\r", "Saved column.")
    terminal.press("\r", "2 of 3", "data-structure, by rules")
    terminal.press("n", "Note:")
    terminal.child.send("Half a tho")
    terminal.child.kill(signal.SIGKILL)
    terminal.child.wait()
    ((id, label),) = read_labels(run).questions.items()
    assert (id, label.category, label.note, label.by) == ("column", "attribute-mapping", "Wrong table", "person")

    terminal = Terminal(run, "--author", "first")
    terminal.press("", "2 of 3")
    terminal.press("2", "3 of 3")
    terminal.press("b", "2 of 3", "logic, by first")
    terminal.press("c", "Category")
    screen = terminal.press("Bare id\r", "3 of 3", "v shows the rest", "8 bare-id")
    assert "\x1b]0;" not in screen
    assert "[bold]" in screen
    assert screen.rpartition("\x1b[2J")[2].count("\n") < 24
    terminal.press("o", "Grade:")
    terminal.press("c", "Reason:")
    terminal.press("\r", "its reason")
    terminal.press("ocIt says seven\r", "All are done")
    terminal.press("/number\r", "1 of 1")
    terminal.press("h", "logic, by first", "bare-id, by first")
    terminal.press(" ", "1 of 1")
    assert "matched 1 of 2" in terminal.quit()
    labels = read_labels(run)
    assert labels.errors == {"attribute-mapping": 1, "bare-id": 1}
    assert (labels.questions["prose"].grade, labels.questions["prose"].reason) == ("correct", "It says seven")
    assert all(line["author"] and line["time"] for line in lines(run.path, "annotations.jsonl"))


def test_an_edited_program_runs_and_leaves_the_grade_alone(run):
    terminal = Terminal(run, "--author", "first")
    terminal.press("", "1 of 3")
    terminal.press("e", "Ctrl-R")
    terminal.press("\x7f" * len("stops") + "routes\x12", "outcome: correct")
    terminal.press("e", "Ctrl-R")
    terminal.press("\x03", "Cancelled.")
    terminal.press("v", "Reply 1", "Reference")
    terminal.press(" s", "2 of 3")
    terminal.quit()
    assert lines(run.path, "annotations.jsonl")[-1]["program"] == sql("SELECT count(route_id) FROM routes")
    assert read_labels(run).questions == {}


def test_two_annotators_work_blind_and_then_settle(run):
    first = Annotator(run, "first")
    for result in first.results():
        say(first, result, category="logic")
    terminal = Terminal(run, "--author", "second")
    assert "first" not in terminal.press("", "1 of 3") + terminal.press("h", "Suggested")
    terminal.press(" 432", "All are done")
    assert "first and second agree on 1 of 3: kappa 0.00" in terminal.quit()

    terminal = Terminal(run, "--author", "first", "--disagreements")
    assert "Suggested" not in terminal.press("", "1 of 2", "logic, by first", "categorical-mapping, by second")
    terminal.press("\r", "no suggestion")  # the rules suggest attribute-mapping, which neither chose
    terminal.press("23", "All are done")
    terminal.press("\r5ub", "2 of 2")  # keys after the last dispute change nothing
    assert "agree on 1 of 3" in terminal.quit()
    settled = [line.get("category") for line in lines(run.path, "annotations.jsonl") if line["kind"] == "settlement"]
    assert settled == ["logic", "data-structure"]
    assert read_labels(run).errors == {"logic": 2, "data-structure": 1}


def test_labelling_in_a_sheet(cli, run, tmp_path):
    exported = cli("annotate", "run", "--export", "labels.csv", "--json").json
    assert (exported["exported"], exported["questions"], exported["suggested"]["prose"]) == (3, {}, "answer-format")
    sheet = tmp_path / "labels.csv"
    sheet.write_bytes(sheet.read_bytes().replace(b"[column]?,,", b"[column]?,own,", 1))
    command = ("annotate", "run", "--import", sheet, "--author", "m", "--as-model", "--json")
    assert "add it with --category" in cli(*command, status=2).json["error"]
    imported = cli(*command, "--category", "own").json
    assert (imported["imported"], imported["errors"]) == (1, {"own": 1})
    assert imported["questions"]["column"]["by"] == "model"


def test_a_models_suggestions_are_saved_once_and_are_not_labels(cli, run):
    script = {"[column]": "It counts stops.\n**Category:** `Logic`.", "[number]": "Category: luck", "[prose]": "logic"}
    with ScriptedServer(replies(script)) as server:
        printed = cli("annotate", "run", "--suggest-with", "judge", "--base-url", server.url, "--json").json
        annotator = Annotator(run, "first")
        model = open_model("judge", base_url=server.url, cache=False)
        asyncio.run(suggest_with(model, Workload([annotator]).items()))
        assert len(server.requests) == 3
    assert printed["suggested"] == {"column": "logic", "number": "data-structure", "prose": "logic"}
    assert printed["questions"] == {}
    assert annotator.suggestions(annotator.results()[0])[0].note == "It counts stops."


def test_a_blind_walk_through_a_sweep(tmp_path):
    runs = [run_of(tmp_path / name, answered("q1", f"Who knows, {at}?")) for at, name in enumerate(("alpha", "beta"))]
    terminal = Terminal(SimpleNamespace(path=tmp_path), "--author", "first", "--blind")
    shown = terminal.press("", "1 of 2", "Reply", "Who knows")
    logic_first = 1 if "Who knows, 0" in shown else -1
    shown += terminal.press("\r", "no suggestion") + terminal.press("e", "no program") + terminal.press("h", "any key")
    shown += terminal.press(" 2", "2 of 2") + terminal.press("3", "All are done") + terminal.quit()
    assert "judged 2 of 2" in shown
    assert [word for word in ("alpha", "beta", "Suggested") if word in shown] == []
    assert [read_labels(run).errors for run in runs[::logic_first]] == [{"missed-row": 1}, {"miscount": 1}]


def test_only_the_same_feed_will_do(run, tmp_path):
    other = shutil.copytree(bundled("feeds", "demo"), tmp_path / "other")
    (other / "transfers.txt").unlink()
    with pytest.raises(InputError, match="is not the feed of this run"):
        find_feed(run, str(other))
    run.info = run.info.model_copy(update={"fingerprints": {"feed": load_feed(other).fingerprint}, "feed": None})
    with pytest.raises(InputError, match="was not found"):
        find_feed(run)
    assert find_feed(run, str(other)).source == str(other)
