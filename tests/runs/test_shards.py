import pytest
from reported import results, stored

from gtfsbench.errors import InputError
from gtfsbench.report.summary import Summary
from gtfsbench.runs.shards import open_runs


def shard(path, number, count=3, model="m at one", **settings):
    return stored(
        path, results("+-", f"s{number}-"), {"fingerprints": {"model": model}}, shard=(number, count), **settings
    )


def test_joined_shards_score_what_the_whole_run_does(cli):
    command = ("run", "--mode", "mcq", "--model", "baseline:constant=a", "--limit", 31, "--json", "--out")
    whole = cli(*command, "whole").json
    for number in (1, 2):
        cli(*command, f"parts/{number}", "--shard", f"{number}/2")
    (joined,) = cli("report", "parts", "parts/1", "--json").json["runs"]
    assert joined["complete"]
    assert {key: joined[key] for key in whole} == {**whole, "run": "parts/1", "seconds": joined["seconds"]}


@pytest.mark.parametrize(
    ("present", "count", "missing"),
    [([3, 1], 4, ["2/4", "4/4"]), ([2], 2, ["1/2"]), ([1, 2], 10**8, ["3/100000000 to 100000000/100000000"])],
)
def test_missing_shards_are_named(tmp_path, present, count, missing):
    (run,) = open_runs([shard(tmp_path / str(number), number, count).path for number in present])
    summary = Summary(run)
    assert (summary.missing_shards, summary.complete, summary.total) == (missing, False, 2 * len(present))


def test_shards_may_use_different_servers_but_not_different_weights_or_settings(tmp_path):
    shard(tmp_path / "a", 1)
    shard(tmp_path / "b", 2, model="m at two")
    shard(tmp_path / "c", 3, model="llama.cpp:123")
    shard(tmp_path / "d", 3, seed=1)
    runs = open_runs([tmp_path])
    assert [run.info.planned for run in runs] == [4, 2, 2]
    assert "different endpoints" in runs[0].info.notices[0]


def test_joined_shards_name_every_served_model_date_and_version(tmp_path):
    for n in (1, 2):
        info = {"served_models": (f"m{n}",), "reply_dates": (f"2026-01-0{n}",), "libraries": {"duckdb": f"2.{n}"}}
        stored(tmp_path / str(n), results("+", f"s{n}-"), info, shard=(n, 2))
    (run,) = open_runs([tmp_path])
    assert (run.info.served_models, run.info.reply_dates) == (("m1", "m2"), ("2026-01-01", "2026-01-02"))
    assert run.info.libraries == {"duckdb": "2.1, 2.2"}


def test_no_shard_counts_twice(tmp_path):
    shard(tmp_path / "a", 1)
    shard(tmp_path / "b", 1, model="m at two")
    assert len(open_runs([tmp_path])) == 2
    shard(tmp_path / "copy", 1)
    with pytest.raises(InputError, match="same shard"):
        open_runs([tmp_path])
