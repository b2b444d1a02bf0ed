import io
import json
import os
import re
import signal
import sys
import threading

import pexpect
import pytest
from needs import ROOT
from pexpect.popen_spawn import PopenSpawn
from sandboxes import need_docker
from scripted import Response, ScriptedServer
from small_feeds import small_feed, timetable
from talking import Talk, odd_feed, programs_of

from gtfsbench.cli.repl.loop import converse
from gtfsbench.execute.container import MOUNT_LABEL
from gtfsbench.execute.engine import connect
from gtfsbench.grounding.query import Query
from gtfsbench.modes.ps.catalogue import open_recipe
from gtfsbench.modes.ps.mode import first_request
from gtfsbench.modes.ps.recipe import RecipeOptions

DOCS = (ROOT / "docs" / "asking.md").read_text(encoding="utf-8")
ENDLESS = "SELECT sum(hash(range)) FROM range(1000000000000)"


class Terminal:
    """The real command on a pseudo-terminal."""

    def __init__(self, folder, *args, **env):
        env = {**os.environ, "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "NO_COLOR": "1", **env}
        env["XDG_STATE_HOME"] = str(folder)
        env = {name: value for name, value in env.items() if name not in ("COLUMNS", "LINES", "MANPAGER")}
        command = ["-m", "gtfsbench", "repl", *map(str, args)]
        self.child = pexpect.spawn(sys.executable, command, cwd=folder, env=env, encoding="utf-8", timeout=120)
        self.child.setwinsize(30, 150)
        self.child.delaybeforesend = None
        self.seen = ""
        self.banner = self.until_prompt()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.kill(signal.SIGKILL)
        self.child.wait()  # `close` alone gives up after half a second, which a busy machine may need
        self.child.close()

    def until_prompt(self):
        self.child.expect_exact("\x1b[?2004h")  # a prompt turns bracketed paste on when it starts to read keys
        self.seen += self.child.before
        output = self.child.before.rpartition("\x1b[?2004l")[2]
        return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]", "", output).replace("\r", "").strip()

    def type(self, keys):
        self.child.send(keys + "\r")
        return self.until_prompt()

    def cancel(self):
        self.child.sendintr()
        return self.until_prompt()


def pipe(monkeypatch, lines):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO("\n".join(lines).encode()))))


@pytest.fixture
def repl(talk, monkeypatch, capsys):
    def run(*lines):
        """Pipe lines to the REPL in this process. Give its output, and the questions that reached the model."""
        pipe(monkeypatch, lines)
        talk.model.text, talk.model.requests = "Cannot answer: scripted.", []
        assert converse(talk, None) == 0
        return capsys.readouterr().out, [each.messages[-1].content.splitlines()[0] for each in talk.model.requests]

    return run


def test_english_that_opens_like_sql_is_a_question(repl):
    questions = [
        "Select the last train on Sunday",
        "SELECT THE LAST TRAIN ON SUNDAY",
        "From Library to Museum",
        "With one change, can I reach Airport?",
        "Describe the Night Owl",
        "select routes",
    ]
    output, asked = repl(*questions, "select count(*) + 990 from routes", "SELECT 6 * 7")
    assert asked == questions
    assert ("\n997\n" in output, "\n42\n" in output) == (True, True)


def test_the_repl_sends_what_a_run_does(repl, talk):
    question = "how many buses on the 1 tmrw after 7pm"
    repl(question)
    recipe = open_recipe(RecipeOptions("assisted", talk.feed))
    assert talk.model.requests == [first_request(recipe, Query(question, now=talk.now))]


def test_a_tables_schema_has_its_columns_of_seconds(repl):
    assert re.search(r"(?m)^departure_time .*\ndeparture_seconds ", repl("/schema stop_times")[0])


def test_a_routes_timetable_has_a_row_for_each_stop(repl):
    output, _ = repl("/timetable route F 2026-12-23")
    assert re.search(r"(?m)^Gull Island( +\d\d:\d\d\w?){2}", output)


def test_a_stops_timetable_takes_its_id_as_it_is(cli, tmp_path):
    stops = "stop_id,stop_name,stop_lat,stop_lon|O'{B},Alder,40,-88|C,Cedar,40.1,-88"
    feed = small_feed(tmp_path, stops=stops, stop_times=timetable(t="O'{B} 08:07, C 08:30"))
    shown = cli("repl", feed.source, "--sandbox", "local", stdin="/timetable Alder 2024-01-15").stdout
    assert re.search(r"(?m)^Red .* 8 +07$", shown)


def test_the_transcript_of_the_docs(talk, monkeypatch, capsys):
    (transcript,) = re.findall(r"(?ms)^```console\n.*?^(gtfs> .*?)^```", DOCS)
    replies = iter(f"```sql\n{program}\n```" for program in programs_of(transcript))
    own = Talk(talk.feed, talk.sandbox, now="2026-12-21T09:00")
    own.use_recipe("guided")

    def understand(*arguments):
        own.model.text = next(replies)
        return Talk.understand(own, *arguments)

    own.understand = understand
    pipe(monkeypatch, re.findall(r"(?m)^gtfs> (.*)", transcript))
    assert converse(own, None) == 0
    output = re.sub(r"(?m)^.* tokens, .*\n", "", capsys.readouterr().out)
    assert output[output.index("gtfs> ") :] == transcript


def test_the_planners_questions_of_the_docs(repl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (script,) = re.findall(r"(?ms)^```text\n(.*?)^```", DOCS)
    repl(*script.splitlines())
    assert {file.name for file in tmp_path.iterdir()} == {"headways.png", "headways.xlsx", "checks.jsonl", "map.png"}


@pytest.mark.slow
def test_a_pipe(cli, tmp_path):
    script = f"""\ufeff# a comment
/find eglise saint andre
/sql
SELECT stop_name
FROM stops WHERE stop_id = 'ESC'

/sql {ENDLESS}
/timetable Elm Street
/tabels
/timetable Foundry Road 2026-12-25
/schema pathways
/sql FROM range(10001)
/save all.csv
/date 2026-12-23
/sql SELECT count(*) FROM runs WHERE date = $date
/keep How many trips run on Thursday?
/keep How many trips run on 2026-12-23?
/reset
/save
/quit
/sql SELECT 'never'
""".replace("\n", "\r\n")
    feed = odd_feed(tmp_path / "feed")
    done = cli("repl", feed, "--sandbox", "local", "--timeout", 3, "--model", "local:absent", stdin=script, status=1)
    for words in ("Église Saint-André", "Red\\x1b[31m", "Timed out", "~", "no pathways.txt", "all.csv: 10,001 rows"):
        assert words in done.stdout
    for words in ("(id E2)", "Did you mean /tables?", "is about 2026-12-23", "no result to work on"):
        assert words in done.stderr
    assert "\x1b" not in done.stdout + done.stderr
    assert "never" not in done.stdout
    assert len((tmp_path / "all.csv").read_bytes().splitlines()) == 10_002
    audit = cli("sets", "audit", "questions.jsonl", "--feed", feed, "--sandbox", "local", "--json").json
    assert (audit["total"], audit["agreed"]) == (1, 1)


@pytest.mark.slow
def test_a_terminal(tmp_path):
    asked = threading.Event()

    def script(body):
        question = body["messages"][-1]["content"]
        asked.set()
        if "slowly" in question:
            return Response(delay=600)
        return "```sql\nSELECT stop_name FROM stops WHERE stop_id = 'E2' -- \x1b]0;title\x07\n```"

    feed = odd_feed(tmp_path / "feed")
    with ScriptedServer(script) as server:
        options = ("--sandbox", "local", "--timeout", 4, "--model", "m", "--base-url", server.url)
        with Terminal(tmp_path, feed, *options, PAGER="cat > paged.txt") as terminal:
            assert "Larkhaven Transit" in terminal.banner
            assert "Alt-Enter" in terminal.type("/py")
            assert terminal.type("def twice(n):\r    return 2 * n\rtwice(21)\r") == "42"
            terminal.type("/edit")
            assert terminal.type("\x7f\x7f\x7f4)\r") == "8"

            assert "Timed out" in terminal.type("/py while True: pass")
            terminal.child.send("/py while True: pass\r")
            terminal.child.expect_exact("\x1b[?2004l")
            terminal.child.expect(pexpect.TIMEOUT, timeout=1)
            assert "Cancelled" in terminal.cancel()
            assert terminal.type("/py twice(5)") == "10"
            assert terminal.type("\x1b[A") == "10"

            terminal.child.send("Answer slowly\r")
            assert asked.wait(120)
            assert "Cancelled" in terminal.cancel()

            assert "2  stop Elm Street (id E2)" in terminal.type("Where is Elm Street?")
            assert '"Elm Street" is stop Elm Street (id E2)' in terminal.type("2")
            terminal.type("/keep")
            assert json.loads((tmp_path / "questions.jsonl").read_bytes())["question"] == "Where is stop_id 'E2'?"

            for keys, completed in (("/sch", "ema"), (" fare_attri", "butes")):
                terminal.child.send(keys + "\t")
                terminal.child.expect_exact(completed)
            assert "currency_type" in terminal.type("")

            assert terminal.type("/sql SELECT trip_id FROM stop_times").startswith("892 rows")
            assert len((tmp_path / "paged.txt").read_bytes().splitlines()) == 892 + 3  # a header, a rule and a count
            terminal.type("/map T")
            assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
            terminal.type("/save questions.csv")
            terminal.type("/save questions.csv")
            assert "left as it is" in terminal.type("n")

            terminal.child.sendeof()
            terminal.child.expect(pexpect.EOF)
            assert terminal.child.wait() == 0
    assert "twice(5)" in (tmp_path / "gtfsbench" / "history-lines").read_text(encoding="utf-8")
    assert "\x1b]0;" not in terminal.seen
    assert not re.search(r"\x1b\[(\d+;)*(3[0-8]|9[0-7])(;\d+)*m", terminal.seen), "NO_COLOR was set"


@pytest.mark.slow
def test_ctrl_c_in_a_pipe_cancels_one_line(tmp_path):
    with ScriptedServer(lambda body: f"```sql\n{ENDLESS}\n```") as server:
        options = ["--sandbox", "local", "--timeout", "600", "--model", "m", "--base-url", server.url]
        command = [sys.executable, "-m", "gtfsbench", "repl", *options]
        child = PopenSpawn(command, cwd=tmp_path, encoding="utf-8", timeout=120, preexec_fn=_heed_ctrl_c)
        try:
            # More endless programs than there are workers: each must really have been stopped.
            for count in range(1, min(os.cpu_count(), 4) + 1):
                child.sendline(f"Count for ever, take {count}")
                while len(server.requests) < count:
                    child.expect(pexpect.TIMEOUT, timeout=0.1)
                child.expect(pexpect.TIMEOUT, timeout=1)
                child.kill(signal.SIGINT)
                child.expect("Cancelled")
            child.sendline("/sql SELECT 6 * 7")
            child.expect("42")
            child.sendeof()
            assert child.wait() == 1
        finally:
            child.proc.kill()


def _heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell starts background jobs with it ignored


@pytest.mark.slow
def test_a_dead_container(tmp_path):
    need_docker()
    engine = connect()

    def kill_own():
        """Those that mount a folder of this test's own cache."""
        containers = engine.containers(filters={"label": MOUNT_LABEL})
        own = [each["Id"] for each in containers if each["Labels"][MOUNT_LABEL].startswith(str(tmp_path))]
        assert len(own) == 2
        for container in own:
            engine.remove_container(container, force=True)

    with Terminal(tmp_path, "--sandbox", "docker", GTFSBENCH_CACHE=str(tmp_path / "cache")) as terminal:
        assert terminal.type("/sql SELECT count(*) FROM routes") == "7"
        terminal.type("/py kept = 1")
        kill_own()
        assert terminal.type("/sql SELECT count(*) FROM routes") == "7"
        assert "names that it held are lost" in terminal.type("/py kept")
        assert terminal.type("/py len(feed.routes)") == "7"
