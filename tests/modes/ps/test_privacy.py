import json

import pytest
from scripted import ScriptedServer


@pytest.fixture
def sent(cli, tmp_path):
    def ask(reply, recipe="assisted"):
        """Return all that the server receives when the model always gives this reply."""
        (tmp_path / "riders.csv").write_text("stop_id,holder,boardings\n201,Quillfeather,918273\n", encoding="utf-8")
        with ScriptedServer(lambda body: reply) as server:
            options = ("--model", "m", "--base-url", server.url, "--sandbox", "local", "--recipe", recipe)
            cli("ask", "Who boards most?", "--with", "riders.csv", *options, status=1)
        assert len(server.requests) > 1
        return json.dumps(server.requests)

    return ask


@pytest.mark.parametrize(
    ("recipe", "reply"),
    [
        ("assisted", "```sql\nSELECT holder::INT FROM riders\n```"),
        ("assisted", "```sql\nSELECT error(holder || boardings) FROM query_table('rid' || 'ers')\n```"),
        ("assisted", "```sql\nSELECT * FROM (PIVOT riders ON holder) GROUP BY stop_id, boardings\n```"),
        ("assisted", "```sql\nSELECT d.* FROM riders r, departures_at(r.holder, '2026-03-10') d\n```"),
        ("assisted", "```python\nresult = feed.stops[feed.riders['holder'][0]]\n```"),
        ("assisted", "```sql\nSELECT nonesuch FROM riders WHERE holder = 'Quilfeather'\n```"),
        ("agent", "```sql\n-- explore\nSELECT boardings::TINYINT FROM riders\n```"),
    ],
)
def test_no_cell_of_an_own_table_is_sent(sent, recipe, reply):
    requests = sent(reply, recipe)
    assert "riders(stop_id VARCHAR, holder VARCHAR, boardings BIGINT)" in requests
    assert "quillfeather" not in requests.lower()
    assert "918273" not in requests


def test_an_error_that_holds_only_names_is_sent_whole(sent):
    assert r"\"nonesuch\" not found" in sent("```sql\nSELECT nonesuch FROM riders\n```")


def test_the_agent_gets_the_rows_that_it_asks_for(sent):
    assert "Quillfeather" in sent("```sql\n-- explore\nFROM riders\n```", "agent")
