import json
import os
import time

import pytest
from sandboxes import own_cache

from gtfsbench.cli.commands.cache import command
from gtfsbench.execute.mount import FeedMount
from gtfsbench.feed.loading.load import load_feed


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """The demo feed, and one file of 1,000 bytes for each name. Those in `old` were last used a year ago."""
    (demo,) = own_cache(tmp_path, monkeypatch).glob("feeds/*")
    recent = [f"feeds/{'a' * 32}-0ldc0de5/feed.duckdb", f"feeds/downloads/{'b' * 32}.zip"]
    old = [f"feeds/downloads/{'c' * 32}.zip", f"replies/{'d' * 32}.sqlite", "feeds/my-own.zip"]
    for name in recent + old:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(bytes(1_000))
    for path in (*(tmp_path / name for name in old), demo):
        os.utime(path, (time.time() - 365 * 86_400,) * 2)
    return tmp_path


@pytest.fixture
def prune(capsys):
    def run(**options):
        command("prune", as_json=True, **options)
        return json.loads(capsys.readouterr().out)

    return run


def test_the_command_shows_sizes_and_removes_nothing(cache, cli):
    before = set(cache.rglob("*"))
    shown = cli("cache", "--json").json
    assert (shown["folder"], shown["parts"]["downloads"], shown["parts"]["replies"]) == (str(cache), 2_000, 1_000)
    assert shown["prunable_bytes"] == shown["parts"]["feeds"] + 1_000
    assert set(cache.rglob("*")) == before


def test_pruning_keeps_what_was_used_lately_and_replies_and_other_peoples_files(cache, prune):
    feed = load_feed()
    pruned = prune()
    assert (pruned["removed_bytes"], pruned["parts"]["downloads"], pruned["parts"]["replies"]) == (2_000, 1_000, 1_000)
    assert feed.database.exists()
    assert prune(parts=["replies"])["parts"]["replies"] == 0
    mount = FeedMount()
    mount.add(feed)
    assert prune(everything=True)["parts"]["feeds"] > 0  # a sandbox has it
    mount.remove()
    assert prune(everything=True)["bytes"] == 0
    assert (cache / "feeds" / "my-own.zip").exists()
