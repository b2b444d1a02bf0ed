"""What a release offered still works. Each `stored/N/interface.json` was written by `interface.py` at that release."""

import json

import interface
import pytest
from needs import ROOT

import gtfsbench
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.spec import TABLES

RELEASES = sorted((ROOT / "tests" / "stored").glob("*/interface.json"))


@pytest.fixture(scope="module", params=RELEASES, ids=lambda path: path.parent.name)
def released(request):
    return json.loads(request.param.read_text(encoding="utf-8"))


def test_every_command_and_flag_remains(released):
    commands = interface.commands()
    for name, old in released["commands"].items():
        new = commands[name]
        assert len(new["arguments"]) >= len(old["arguments"]), name
        assert sum(new["arguments"]) <= sum(old["arguments"]), name
        for flag, option in old["options"].items():
            assert flag in new["options"], f"{name} {flag}"
            assert new["options"][flag]["flag"] == option["flag"], f"{name} {flag}"
            assert new["options"][flag]["multiple"] >= option["multiple"], f"{name} {flag}"
        required = {flag for flag, option in new["options"].items() if option["required"]}
        assert required <= {flag for flag, option in old["options"].items() if option["required"]}, name


def test_every_public_name_takes_the_arguments_that_it_took(released):
    names = interface.python_names()
    for name, old in released["python"].items():
        assert name in names
        new = names[name] or []
        positional = [[each["name"] for each in side if "POSITIONAL" in each["kind"]] for side in (old or [], new)]
        assert positional[1][: len(positional[0])] == positional[0], name
        named = {each["name"] for each in old or [] if not each["kind"].startswith("VAR")}
        assert named <= {each["name"] for each in new}, name
        required = [
            {each["name"] for each in side if each["required"] and not each["kind"].startswith("VAR")}
            for side in (old or [], new)
        ]
        assert required[1] <= required[0], name
    assert {name for name in released["python"] if "." not in name} <= set(gtfsbench.__all__)


def test_every_table_view_and_macro_keeps_its_parameters_and_columns(released):
    old_columns = {column for old in released["relations"].values() for column in old.get("columns", ())}
    with load_feed().connect() as connection:
        parameters = dict(
            connection.execute(
                "SELECT function_name, parameters FROM duckdb_functions() WHERE NOT internal AND schema_name = 'main'"
            ).fetchall()
        )
        for name, old in released["relations"].items():
            if "parameters" in old:
                assert parameters[name][: len(old["parameters"])] == old["parameters"], name
            if "columns" in old:
                # In their old order too, for programs that read a result by position.
                columns = connection.sql(f"FROM {old.get('call', name)}").columns
                assert columns[: len(old["columns"])] == old["columns"], name
                # A new column of a view with an old column's name would be ambiguous in a program that joins the two.
                assert name in TABLES or not old_columns & set(columns[len(old["columns"]) :]), name
            else:
                assert connection.execute(f"SELECT {old['call']}").fetchone()[0] is not None


def test_the_version(cli):
    assert cli("--version").stdout.startswith("gtfsbench 0.")


@pytest.mark.slow
def test_an_option_given_twice_is_not_dropped_in_silence(cli):
    done = cli("sets", "generate", "--count", 9, "--count", 2, "--out", "set.jsonl", "--json")
    assert done.json["total"] == 2
    assert "--count takes one value and was given 2. Using the last, 2." in done.stderr
