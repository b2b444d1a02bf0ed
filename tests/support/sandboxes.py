"""Docker for the tests that need it, and finding the workers that use a cache."""

import os
import shutil
import time
from functools import cache
from pathlib import Path

from needs import need

from gtfsbench.errors import GtfsbenchError
from gtfsbench.execute.engine import connect
from gtfsbench.execute.image import current_tags, has_image
from gtfsbench.feed.loading.load import load_feed


@cache
def _what_is_missing():
    try:
        client = connect()
    except GtfsbenchError as error:
        return str(error)
    # A test never pulls an image. The worker's layer needs no network, and is built on first use.
    built = has_image(client, os.environ.get("GTFSBENCH_IMAGE") or current_tags().libraries)
    return None if built else "the sandbox's image is not built: run `gtfsbench sandbox build`"


def need_docker():
    """Skip, or in CI fail, unless an engine runs and has the sandbox's libraries."""
    need(_what_is_missing() is None, _what_is_missing())


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def containers_of(folder):
    found = connect().containers(all=True, filters={"label": "org.gtfsbench=worker"})
    return [one["Id"] for one in found if one["Labels"].get("org.gtfsbench.mount", "").startswith(str(folder))]


def processes_of(folder):
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [int(file.parent.name)] if f'"feeds": "{folder}'.encode() in file.read_bytes() else []
        except OSError:
            continue
    return found


def own_cache(folder, monkeypatch):
    """Make `folder` the cache, with the demo feed in it already."""
    demo = load_feed().database.parent
    shutil.copytree(demo, folder / "feeds" / demo.name)
    monkeypatch.setenv("GTFSBENCH_CACHE", str(folder))
    return folder
