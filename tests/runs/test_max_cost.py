"""`--max-cost` holds, as the server's own bill shows."""

import random
import tempfile
import threading
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import Response, ScriptedServer, error
from scripted_batches import BatchServer

import gtfsbench
from gtfsbench import InputError, Question, QuestionSet
from gtfsbench.models.remote import batch, connection

QUIZ = QuestionSet(
    "quiz",
    [Question(id=f"q{n}", question=f"{n}?", options={"a": "x", "b": "y"}, answer="b") for n in range(8)],
    ("mcq",),
)
PRICES = {"price_in": 10, "price_out": 100}


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_WAIT", 0.0001)
    monkeypatch.setattr(batch, "QUIET_SECONDS", 0.002)


class Billing:
    """A model that reasons for a random while, behind a server that fails at random and bills all that it computes."""

    def __init__(self, seed, reasoning, failing, *, batched):
        self.random, self.reasoning, self.failing = random.Random(seed), reasoning, failing
        self.faults = [error(500), error(429), *([] if batched else [Response(drop=True)])]
        self.bills, self.lock = [], threading.Lock()

    def __call__(self, body):
        with self.lock:
            fault = self.random.choice(self.faults) if self.random.random() < self.failing else None
            if fault and not fault.drop:
                return fault
            needed = self.random.randint(self.reasoning // 10, self.reasoning) + 1
            used = min(needed, body["max_tokens"])
            self.bills.append((20 * PRICES["price_in"] + used * PRICES["price_out"]) / 1e6)
        text, finish = ("b", "stop") if used == needed else ("", "length")
        return fault or Response(text, finish=finish, usage={"prompt_tokens": 20, "completion_tokens": used})


@settings(max_examples=20)
@given(
    seed=st.integers(0, 1000),
    reasoning=st.sampled_from([0, 3000, 40_000]),
    failing=st.sampled_from([0, 0.3]),
    batched=st.booleans(),
    limits=st.lists(st.sampled_from([0.001, 0.05, 2, 5]), min_size=2, max_size=2).map(sorted),
    concurrency=st.sampled_from([1, 4, 8]),
)
@pytest.mark.slow
def test_no_mix_of_retries_room_batches_and_resumes_passes_the_limit(
    seed, reasoning, failing, batched, limits, concurrency
):
    billing = Billing(seed, reasoning, failing, batched=batched)
    with (BatchServer if batched else ScriptedServer)(billing) as server, tempfile.TemporaryDirectory() as out:
        options = {"base_url": server.url, "batch": batched, "concurrency": concurrency, "cache": False, **PRICES}
        for limit in limits:
            with suppress(InputError):  # a batch whose estimate is over the limit
                gtfsbench.run("mcq", QUIZ, model="m", max_cost=limit, out=out, **options)
            # Only the last request can pass it, and no line of a batch can.
            assert sum(billing.bills if batched else billing.bills[:-1]) <= limit
        assert gtfsbench.run("mcq", QUIZ, model="m", max_cost=1000, out=out, **options).total == 8


def test_a_batch_does_not_add_room_that_the_limit_cannot_pay_for(tmp_path, capsys):
    billing = Billing(0, 40_000, 0, batched=True)
    with BatchServer(billing) as server:
        options = {"base_url": server.url, "batch": True, "cache": False, "out": tmp_path, **PRICES}
        assert gtfsbench.run("mcq", QUIZ, model="m", max_cost=0.05, **options).total == 0
        assert (server.sizes, "--max-cost" in capsys.readouterr().err) == ([8], True)
        results = gtfsbench.run("mcq", QUIZ, model="m", max_cost=100, **options)
    assert server.sizes == [8, 8]
    assert results.summary["cost"] == pytest.approx(sum(billing.bills))


def test_a_limit_of_nothing_sends_nothing(cli):
    with ScriptedServer(lambda body: "b") as server:
        for price in (0, 1):
            options = ("--model", "m", "--base-url", server.url, "--price-in", price, "--price-out", price)
            assert "--max-cost" in cli("run", "--mode", "mcq", *options, "--max-cost", 0, status=1).stderr
    assert not server.calls


def test_one_limit_covers_a_sweep_and_its_resumes(cli):
    with ScriptedServer(lambda body: Response("b", usage={"prompt_tokens": 1000, "completion_tokens": 0})) as server:
        models = ("--model", "m", "--model", "n", "--model", "baseline:random", "--base-url", server.url)
        command = ("run", "--mode", "mcq", "--limit", 4, *models, "--price-in", 1000, "--price-out", 0, "--no-cache")
        for _ in range(2):
            runs = cli(*command, "--max-cost", 6.5, "--json", status=1).json["runs"]
            assert ([run["total"] for run in runs], len(server.requests)) == ([4, 2, 4], 6)
        cli("run", "--model", "added first", *command[1:], "--max-cost", 7.5, status=1)
        assert len(server.requests) == 7
