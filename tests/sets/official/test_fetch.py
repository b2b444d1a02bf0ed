"""Downloads, from a mirror on loopback."""

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

from gtfsbench.cli.commands.sets import fetch as sets_fetch
from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.formats.atomic import write_atomically
from gtfsbench.sets.catalogue import open_set
from gtfsbench.sets.official import fetch
from gtfsbench.sets.official.fetch import Origin, blob_id, official_file, official_folder, origins

WORKBOOK = "GTFS Retrieval.xlsx"


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """An empty data folder and cache, and a server of `.files` that lists what it was `.asked`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(path := unquote(self.path))
            self.send_response(server.failures.pop() if server.failures else 200 if path in server.files else 404)
            self.end_headers()
            self.wfile.write(server.files.get(path, b""))

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.failures = {}, [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("GTFSBENCH_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("GTFSBENCH_DATA", str(tmp_path / "data"))
        monkeypatch.setenv("GTFSBENCH_CACHE", str(tmp_path / "cache"))
        yield server
        server.shutdown()


@pytest.fixture
def paper(mirror, data):
    """The mirror, serving the authors' real files at their pinned commits."""
    origin = origins()["gtfs-llm"]
    for path, (commit, _) in origin.pins.items():
        upstream = origin.upstream_paths.get(path, path)
        mirror.files[f"/UTEL-UIUC/GTFS_LLM/{commit}/{upstream}"] = (data / "gtfs-llm" / path).read_bytes()
    return mirror


def test_a_blob_id_is_the_one_that_git_gives():
    assert blob_id(b"") == "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
    assert blob_id(b"hello\n") == "ce013625030ba8dba906f756967f9e9ca394464a"


def test_first_use_fetches_and_later_use_does_not(paper, tmp_path):
    question_set = open_set("gtfs-retrieval")
    assert len(question_set.questions) == 88
    assert question_set.feed == tmp_path / "data/gtfs-llm/gtfs_filter"
    assert len(list(question_set.feed.iterdir())) == 8
    open_set("gtfs-retrieval")
    assert len(paper.asked) == 9


def test_a_failure_that_passes_is_tried_again(paper, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    paper.failures = [503, 429]
    assert official_file("gtfs-llm", WORKBOOK).is_file()
    assert len(paper.asked) == 3


def test_the_command_fetches_only_what_is_absent_and_reports_changed_files(paper, cli, tmp_path):
    mine = tmp_path / "data/gtfs-llm" / WORKBOOK
    write_atomically(mine, b"mine")
    done = cli("sets", "fetch", "gtfs-retrieval", "--json")
    assert [(file["fetched"], file["verified"]) for file in done.json["files"]] == [(False, False)] + [(True, True)] * 9
    assert "differs from the pinned file" in done.stderr
    assert mine.read_bytes() == b"mine"


@pytest.mark.parametrize(("served", "cause"), [(True, "not the pinned file"), (False, "404")])
def test_a_failed_download_leaves_nothing_and_says_what_to_do(mirror, tmp_path, served, cause):
    if served:
        mirror.files[f"/UTEL-UIUC/GTFS_LLM/{origins()['gtfs-llm'].pins[WORKBOOK][0]}/{WORKBOOK}"] = b"<html>Sign in"
    with pytest.raises(GtfsbenchError, match=f"{cause}.*Save https://.* as "):
        official_file("gtfs-llm", WORKBOOK)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_read_only_data_folder_is_completed_in_the_cache(paper, tmp_path, monkeypatch):
    write_atomically(tmp_path / "data/gtfs-llm/gtfs_filter/agency.txt", b"mine")
    # Permission bits do not bind root, as whom tests may run.
    monkeypatch.setattr(os, "access", lambda path, mode: tmp_path / "data" not in path.parents)
    folder = official_folder("gtfs-llm", "gtfs_filter")
    assert folder.is_relative_to(tmp_path / "cache")
    assert (folder / "agency.txt").read_bytes() == b"mine"
    assert len(list(folder.iterdir())) == 8
    assert official_folder("gtfs-llm", "gtfs_filter") == folder
    assert len(paper.asked) == 7


def test_downloads_can_be_turned_off(mirror, monkeypatch):
    monkeypatch.setattr(fetch, "UPSTREAM", os.environ["GTFSBENCH_MIRROR"])
    monkeypatch.setenv("GTFSBENCH_MIRROR", "off")
    with pytest.raises(GtfsbenchError, match="is off"):
        official_file("gtfs-llm", WORKBOOK)
    assert not mirror.asked


def test_first_use_never_accepts_terms(mirror):
    with pytest.raises(InputError, match="sets fetch space2024"):
        open_set("space2024/dev")
    assert not mirror.asked


def test_terms_are_shown_and_must_be_accepted(mirror, monkeypatch, capsys, tmp_path):
    real = origins()["space2024"]
    invented = {real.licence_file: "虚构的许可".encode(), "data/SpaCE_dev.jsonl": b"{}"}
    commits = {"c0ffee": {path: blob_id(content) for path, content in invented.items()}}
    monkeypatch.setitem(origins(), "space2024", Origin(**dict(real) | {"commits": commits}))
    mirror.files = {f"/{real.repository}/c0ffee/{path}": content for path, content in invented.items()}

    with pytest.raises(InputError, match="--accept-terms"):
        sets_fetch.command("space2024/dev")
    shown = capsys.readouterr().err
    assert "Commercial use is forbidden" in shown
    assert "虚构的许可" in shown
    assert len(mirror.asked) == 1

    sets_fetch.command("space2024/dev", accept_terms=True)
    assert (tmp_path / "data/space2024/data/SpaCE_dev.jsonl").read_bytes() == b"{}"


def test_a_file_saved_by_hand_is_found_without_its_subfolder(mirror, tmp_path):
    write_atomically(mine := tmp_path / "data/space2024/SpaCE_dev.jsonl", b"{}")
    assert official_file("space2024", "data/SpaCE_dev.jsonl") == mine
