from reported import curve, result, results, stored

from gtfsbench.models.exchange import Reply, Request
from gtfsbench.modes.attempt import Attempt
from gtfsbench.report.report import Report


def test_the_paragraph_says_what_was_recorded_and_sent(tmp_path):
    def run(name, sent):
        attempt = Attempt(request=Request(messages=(), temperature=0.7), reply=Reply(sent=sent))
        info = {
            "version": "1.2",
            "libraries": {"python": "3.11.2", "duckdb": "2.0.1"},
            "served_models": (f"{name}-0613",),
            "reply_dates": ("2025-03-04", "2025-03-02"),
            "set_version": "1",
            "sandbox": "docker",
            "planned": 300,
            "fingerprints": {"feed": "f"},
        }
        settings = {"mode": "ps", "recipe": "agent", "tables": "raw", "repeats": 3, "params": {"top_p": 0.9}}
        settings |= {"set": "gtfs-queries", "feed": "/feeds/north.zip", "model": name, "reasoning_effort": "low"}
        return stored(tmp_path / name, [result("q", attempts=[attempt])], info, **settings)

    text = Report([run("x", {"temperature": 0.7}), run("y", {"max_tokens": 9})]).methods
    parts = [
        "We used gtfsbench 1.2 (python 3.11.2, duckdb 2.0.1).",
        "We asked 100 questions from gtfs-queries about north (version 1; fingerprint ",
        "The questions are model-written",
        "north was not trimmed.",
        "on the raw tables only, 3 times for each question (recipe agent, temperature 0.7, ",
        "the server's default temperature",
        "top_p=0.9",
        "reasoning-effort low",
        "y replied between 2025-03-02 and 2025-03-04, under the name y-0613.",
        "docker sandbox",
        "Not every run is finished.",
    ]
    assert [part for part in parts if part not in text] == []


def test_nothing_is_claimed_of_how_replayed_replies_were_made(tmp_path):
    text = Report([stored(tmp_path, results("+"), {"is_replay": True}, temperature=1.0)]).methods
    assert "no model was called" in text
    assert "temperature" not in text
    assert "model-written" not in text


def test_it_says_how_the_feed_was_trimmed_and_how_runs_were_compared(tmp_path):
    text = Report(curve(tmp_path)).methods
    assert "north was trimmed to 3,500 tokens (35 of 900 trips), trimmed to 31,500 tokens (315 of 900 trips)" in text
    assert "to fit prompts of 4,000, 32,000 and 128,000 tokens" in text
    assert "the tokenizer cl100k_base" in text
    assert "Holm correction for 24 tests" in text
