"""What holds of the command line and the package as a whole."""

import tomllib

import pytest
from needs import ROOT

import gtfsbench


@pytest.mark.own_process
def test_the_version(cli):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert cli("--version").stdout == f"gtfsbench {project['version']}\n"


def test_every_public_name_can_be_imported():
    assert [getattr(gtfsbench, name).__name__ for name in gtfsbench.__all__] == gtfsbench.__all__


def test_an_option_that_takes_one_value_is_refused_if_it_is_given_twice(cli, tmp_path):
    done = cli("sets", "generate", "--count", 9, "--count", 2, "--out", "set.jsonl", "--json", status=2)
    assert "--count takes one value, and was given 2 times" in done.json["error"]
    assert not (tmp_path / "set.jsonl").exists()
