"""The embedded model with the weights that ship, through the commands. Its accuracy is measured in benchmarks/."""

import json
import re
import shlex

import pytest
from needs import ROOT
from small_models import hub_model

from gtfsbench.locations import bundled

pytestmark = pytest.mark.slow
ADAPTER = bundled("questions", "embedded", "adapter")


@pytest.fixture(autouse=True)
def _base_model():
    hub_model(json.loads((ADAPTER / "adapter_config.json").read_text(encoding="utf-8"))["base_model_name_or_path"])


def without_usage(output):
    return re.sub(r"(?m)^.* tokens, .*\n", "", output)


@pytest.mark.parametrize("page", ["README.md", "docs/local-models.md"])
def test_it_answers_as_the_docs_show(cli, page):
    text = (ROOT / page).read_text(encoding="utf-8")
    [(command, shown)] = re.findall(r"(?ms)^\$ gtfsbench (ask [^\n]*)\n(.*?)^```", text)
    assert without_usage(cli(*shlex.split(command), "--sandbox", "local").stdout) == shown


def test_it_is_the_default_of_run_and_writes_the_programs(cli, tmp_path):
    cli("run", "--mode", "ps", "--set", "gtfs-everyday", "--limit", 5, "--sandbox", "local", "--out", "run")
    lines = (tmp_path / "run" / "results.jsonl").read_text(encoding="utf-8").splitlines()
    replies = [json.loads(line)["attempts"][0]["reply"] for line in lines]
    assert len(replies) == 5
    assert all(reply["text"].startswith(("select ", "cannot")) for reply in replies)
    assert all(reply["logprobs"][reply["text"]] < 0 for reply in replies)
    cli("verify", "run", "--sandbox", "local")


def test_it_declines_what_no_feed_can_answer(cli):
    answer = cli("ask", "Will it rain in the afternoon?", "--sandbox", "local", "--json", status=1).json
    assert (answer["status"], answer["answer"]) == ("declined", None)
