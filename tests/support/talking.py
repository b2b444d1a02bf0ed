"""Conversations with a model whose programs are scripted. They test the harness; it is no model."""

import re
import shutil

import pytest

from gtfsbench.ask.conversation import Conversation
from gtfsbench.execute.program import Program
from gtfsbench.execute.sandbox import open_sandbox
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.grounding.names import refuse
from gtfsbench.locations import bundled
from gtfsbench.models.exchange import Model, Reply


class Dictated(Model):
    name = "dictated"

    def __init__(self):
        self.text, self.requests = "", []

    def fingerprint(self):
        return self.name + self.text

    async def reply(self, request):
        self.requests.append(request)
        return Reply(text=self.text)


class Talk(Conversation):
    def __init__(self, feed, sandbox, now="2026-12-23T08:10"):
        super().__init__(feed, sandbox, model=Dictated(), now=now)

    def open_model(self):
        return self.model  # without the reply cache, since one request gets different replies here

    def ask(self, question, sql, choose=refuse):
        self.model.text = f"```sql\n{sql}\n```"
        return self.answer(self.understand(question, choose))

    def sql(self, text):
        return self.run(Program(language="sql", text=text))


def programs_of(transcript):
    """The queries that a transcript of the REPL shows, each of which has one value as its result."""
    return re.findall(r"(?ms)^(SELECT\b.*?)\n[^\n]*\nName:", transcript)


def odd_feed(folder):
    """The demo feed with namesakes, a stop named after a weekday, and names that could do harm."""
    shutil.copytree(bundled("feeds", "demo"), folder)
    header, *rows = (folder / "stops.txt").read_text(encoding="utf-8").splitlines()
    names = {"E1": "Elm Street", "E2": "Elm Street", "FH": "Friday Quay", "EG": "Église Saint-André"}
    names |= {"F1": "=1+1", "ESC": "Red\x1b[31m $x^$ Road"}
    for key, name in names.items():
        stop = {"stop_id": key, "stop_name": name, "stop_lat": "50.2" if key == "E2" else "50.1", "stop_lon": "-4.1"}
        rows.append(",".join(stop.get(column, "") for column in header.split(",")))
    (folder / "stops.txt").write_text("\n".join((header, *rows, "")), encoding="utf-8")
    return folder


@pytest.fixture(scope="session")
def shared_talk(tmp_path_factory):
    with open_sandbox("local") as sandbox:
        yield Talk(load_feed(odd_feed(tmp_path_factory.mktemp("odd") / "feed")), sandbox)


@pytest.fixture
def talk(shared_talk):
    shared_talk.reset()
    return shared_talk
