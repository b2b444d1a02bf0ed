from reported import result, results, stored

from gtfsbench.models.exchange import Reply, Request
from gtfsbench.modes.attempt import Attempt
from gtfsbench.report.report import build_report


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

    text = build_report([run("x", {"temperature": 0.7}), run("y", {"max_tokens": 9})]).methods
    parts = [
        "We used gtfsbench 1.2 (python 3.11.2, duckdb 2.0.1).",
        "The questions were 100 from gtfs-queries on north (version 1, fingerprint ",
        "on the raw tables only, 3 times for each question (recipe agent, temperature 0.7, ",
        "the server's default temperature",
        "top_p 0.9",
        "reasoning-effort low",
        "y replied between 2025-03-02 and 2025-03-04, and was named y-0613 by its server.",
        "docker sandbox",
        "Not every run is finished.",
    ]
    assert [part for part in parts if part not in text] == []


def test_nothing_is_claimed_of_how_replayed_replies_were_made(tmp_path):
    text = build_report([stored(tmp_path, results("+"), {"is_replay": True}, temperature=1.0)]).methods
    assert "m (replay) was not called" in text
    assert "temperature" not in text
