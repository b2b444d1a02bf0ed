"""Study files. The example is the one in docs/runs.md, with scripted servers at its two addresses."""

import re
import shutil
import subprocess
import sys
import threading
from collections import Counter

import pytest
from asking import lines, question_file
from needs import ROOT
from scripted import Response, ScriptedServer, prompt_of

from gtfsbench.errors import InputError
from gtfsbench.locations import bundled
from gtfsbench.runs.folder import Run
from gtfsbench.runs.launch import launches
from gtfsbench.runs.options.study import read_study

EXAMPLE = re.search(r"```toml\n(.*?)```", (ROOT / "docs" / "runs.md").read_text(encoding="utf-8"), re.DOTALL)[1]
REPLY = Response("```sql\nSELECT count(*) FROM routes\n```", usage={"prompt_tokens": 5000})
BASE = 'mode = "mcq"\nlimit = 2\n'


def planned(folder, text, encoding="utf-8", **overrides):
    (folder / "study.toml").write_bytes(text.encode(encoding))
    return launches(read_study(folder / "study.toml", overrides), study=True)


@pytest.mark.slow
def test_the_example_survives_being_killed_and_pays_for_nothing_twice(cli, tmp_path, monkeypatch):
    study = tmp_path / "study"
    for name in ("north", "south"):
        feed = shutil.copytree(bundled("feeds", "demo"), tmp_path / name)
        (feed / "agency.txt").write_bytes((feed / "agency.txt").read_bytes().replace(b"Lark", name.encode(), 1))
        shutil.make_archive(study / "feeds" / name, "zip", feed)
    monkeypatch.setenv("EXAMPLE_API_KEY", "hush-key")
    stuck = threading.Event()

    def stall_once(body):
        if len(small.requests) == 4:
            stuck.set()
            return Response(delay=600)
        return REPLY

    with ScriptedServer(stall_once) as small, ScriptedServer(lambda body: REPLY) as large:
        urls = iter((small.url, large.url))
        text, addresses = re.subn(r'https?://[^"]+', lambda _: next(urls), EXAMPLE)
        assert addresses == 2
        (study / "study.toml").write_text(text)
        # With no reply cache and no repairs, each request that a server sees is one result.
        file = question_file(tmp_path, {"question": "How many routes?", "answer": 7}, {"question": "And?", "answer": 1})
        options = ("--set", file, "--concurrency", 1, "--sandbox", "local", "--no-cache", "--without", "repair")
        command = [sys.executable, "-m", "gtfsbench", "run", "--config", "study.toml", *map(str, options)]
        with subprocess.Popen(command, cwd=study, stderr=subprocess.DEVNULL) as process:
            while not stuck.wait(0.1):
                assert process.poll() is None
            process.kill()
        moved = study.rename(tmp_path / "moved")
        done = cli("run", "--config", moved / "study.toml", *options)

    assert (len(small.requests), len(large.requests)) == (12 + 1, 12)
    assert small.requests[3] == small.requests[4]  # the one that was in flight
    runs = [Run(folder) for folder in (moved / "results").iterdir()]
    assert Counter(run.info.name for run in runs) == {"Small": 2, "Large": 2}
    assert [len({line["id"] for line in lines(run.path)}) for run in runs] == [6] * 4
    assert {
        (body["model"], body.get("top_k"), body.get("reasoning_effort")) for body in large.requests + small.requests
    } == {
        ("small-model", 20, None),
        ("large-model", None, "low"),
    }
    assert [server.calls[0][1]["Authorization"] for server in (small, large)] == ["Bearer none", "Bearer hush-key"]
    assert not any(b"hush" in file.read_bytes() for file in (moved / "results").rglob("*") if file.is_file())
    table = done.stdout[done.stdout.index("by model and feed") :]
    assert re.search(r" north +south\b", table)
    assert re.findall(r"(?m)^(\w+) +50.0% .* 50.0% ", table) == ["Small", "Large"]


def test_one_endpoint_that_is_down_does_not_hold_up_the_other(cli, tmp_path):
    with ScriptedServer(prompt_of) as down:
        pass
    with ScriptedServer(lambda body: "b") as up:
        models = "".join(f'[[models]]\nname = "m"\nbase_url = "{server.url}"\n' for server in (down, up))
        (tmp_path / "two.toml").write_text(f"{BASE}seeds = [1, 2]\ncache = false\nattempts = 1\n{models}")
        assert "cannot be reached" in cli("run", "--config", "two.toml", "--json", status=1).json["error"]
    assert len(up.requests) == 4
    assert len(list(tmp_path.glob("runs/two/*/run.json"))) == 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_study_reads_the_same_however_it_was_saved(tmp_path, encoding):
    assert planned(tmp_path, EXAMPLE.replace("\n", "\r\n"), encoding) == planned(tmp_path, EXAMPLE)


def test_a_models_table_wins_over_the_file_and_the_command_line_over_both(tmp_path):
    text = BASE + 'params = {a = 1}\n[[models]]\nname = "m"\nlimit = 3\nparam = {b = 2}\n[[models]]\nname = "n"'
    assert [(each.settings.limit, each.settings.params) for each in planned(tmp_path, text)] == [
        (3, {"a": 1, "b": 2}),
        (2, {"a": 1}),
    ]
    (only,) = planned(tmp_path, text, limit=9, model=["m"], params=["b=3"])
    assert (only.settings.limit, only.settings.params) == (9, {"a": 1, "b": 3})


def test_an_official_set_runs_once_beside_a_generated_one_on_several_feeds(tmp_path):
    text = 'mode = "ps"\nmodels = ["local"]\nsets = ["gtfs-queries", "gtfs-retrieval"]\nfeeds = ["a", "b"]'
    feeds = [each.settings.feed for each in planned(tmp_path, text)]
    assert feeds == [str(tmp_path / "a"), str(tmp_path / "b"), None]


def test_a_recipe_goes_to_the_modes_that_have_it_and_the_others_keep_their_default(tmp_path):
    every = planned(tmp_path, 'modes = ["ps", "zs", "mcq"]\nrecipes = ["paper"]', model=["m"])
    assert [(each.settings.mode, each.settings.recipe) for each in every] == [
        ("ps", "paper"),
        ("zs", None),
        ("mcq", None),
    ]
    every = planned(tmp_path, 'modes = ["ps", "zs"]\nrecipes = ["paper", "cot"]', model=["m"])
    assert [(each.settings.mode, each.settings.recipe) for each in every] == [("ps", "paper"), ("zs", "cot")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("repeats = ", r"study\.toml.*line 3|end of document"),
        ("", "names no model"),
        ('model = "m"\nrepets = 3', "Did you mean repeats"),
        ('model = "m"\nfeed = "a"\nfeeds = ["b"]', "feed twice"),
        ('model = "m"\nseeds = []', "is empty"),
        ('model = "m"\nrepeats = [1, 2]', "takes one value"),
        ('model = "m"\nrepeats = true', "--repeats"),
        ('model = "m"\nparams = {day = 2026-01-01}', "--param"),
        ('[[models]]\nname = "m"\napi_key = "hush"', "Did you mean key_variable"),
        ('[[models]]\nname = "m"\nmax_cost = 1', "whole study"),
        ('[[models]]\nname = "local"\nreasoning_effort = "low"', "no effect on local"),
        ("[[models]]\nprice_in = 1", "needs one line"),
        ('[[models]]\nname = "a"\nmodel = "m"\n[[models]]\nname = "b"\nmodel = "m"', "given twice"),
    ],
)
def test_a_faulty_study_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        planned(tmp_path, BASE + text)
