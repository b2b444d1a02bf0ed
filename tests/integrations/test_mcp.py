"""`gtfsbench mcp`, through the SDK's own client."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys

import pytest
from needs import need_extra
from sandboxes import containers_of, eventually, need_docker, own_cache, processes_of

COMMAND = [sys.executable, "-m", "gtfsbench", "mcp"]
HUNG = {"query": "SELECT sleep_ms(300000)"}


@pytest.fixture(autouse=True)
def _extra():
    need_extra("mcp", "mcp")


@pytest.fixture(params=["local", "docker"])
def backend(request):
    if request.param == "docker":
        need_docker()
    return request.param


def workers(backend, cache):
    return (containers_of if backend == "docker" else processes_of)(cache)


def talk_to(server, conversation):
    from mcp import Client

    async def connected():
        async with Client(server) as client:
            await conversation(client)

    asyncio.run(connected())


@pytest.mark.slow
def test_a_client_lists_the_tools_and_gets_rows_from_a_subprocess(backend, tmp_path, monkeypatch):
    from mcp import StdioServerParameters

    cache = own_cache(tmp_path / "cache", monkeypatch)
    (tmp_path / "riders.csv").write_text("route_id,riders,name\n1,120,Hush\n2,30,Hush\nhush-id,98765,Hush\n")

    async def conversation(client):
        async def rows(tool, **arguments):
            return json.loads((await client.call_tool(tool, arguments)).content[0].text)["rows"]

        assert [tool.name for tool in (await client.list_tools()).tools] == ["describe", "find", "sql", "python"]
        described = (await client.call_tool("describe")).content[0].text
        assert all(word in described for word in ("stop_times(", "departures_at", "riders"))
        found = (await client.call_tool("find", {"name": "Hush"})).content[0].text
        assert not re.search("(?i)hush|98765", described + found)
        assert await rows("sql", query="SELECT sum(riders) FROM riders JOIN routes USING (route_id)") == [[150]]
        assert await rows("python", code="len(feed.stops), len(pd.read_csv('stops.txt'))") == [[27, 27]]
        with pytest.raises(TimeoutError):  # the client cancels, and the next call does not wait for it
            await asyncio.wait_for(client.call_tool("python", {"code": "import time\ntime.sleep(300)"}), 0.5)
        assert await asyncio.wait_for(rows("python", code="1"), 60) == [[1]]
        assert workers(backend, cache)

    arguments = [*COMMAND[1:], "--sandbox", backend, "--timeout", "300", "--with", str(tmp_path / "riders.csv")]
    talk_to(StdioServerParameters(command=COMMAND[0], args=arguments, env=dict(os.environ)), conversation)
    eventually(lambda: not workers(backend, cache))


def test_closing_the_input_during_a_hung_query_leaves_nothing_running(backend, tmp_path, monkeypatch):
    cache = own_cache(tmp_path / "cache", monkeypatch)
    command = [*COMMAND, "--sandbox", backend, "--timeout", "300"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def send(method, params, **id):
            print(
                json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **id}), file=server.stdin, flush=True
            )

        try:
            client = {"name": "test", "version": "1"}
            send("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}, id=1)
            send("notifications/initialized", {})
            send("tools/call", {"name": "sql", "arguments": {"query": "SELECT 1"}}, id=2)
            send("tools/call", {"name": "sql", "arguments": HUNG}, id=3)
            assert [json.loads(server.stdout.readline())["id"] for _ in range(2)] == [1, 2]
            assert workers(backend, cache)
            server.stdin.close()
            assert server.wait(60) == 0
        finally:
            server.kill()
    eventually(lambda: not workers(backend, cache))
    assert not list((cache / "sandboxes").glob("*/feeds"))


def test_ctrl_c_ends_a_server_that_is_waiting_for_input():
    command = [*COMMAND, "--sandbox", "local"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        print('{"jsonrpc": "2.0", "method": "ping", "id": 1}', file=server.stdin, flush=True)
        assert json.loads(server.stdout.readline())["id"] == 1
        server.send_signal(signal.SIGINT)
        assert server.wait(30) == -signal.SIGINT


def test_results_are_bounded_and_carry_the_hints_and_warnings_of_ask(talk, monkeypatch):
    from gtfsbench.execute.program import Program
    from gtfsbench.integrations.mcp import MAX_TOKENS, build_server
    from gtfsbench.models.tokens import count_tokens

    async def conversation(client):
        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            (content,) = result.content
            assert (result.structured_content, count_tokens(content.text) <= MAX_TOKENS) == (None, True)
            return json.loads(content.text) | {"failed": result.is_error}

        namesakes = (await call("find", name="elm stret", kind="stop"))["matches"]
        assert {match["id"] for match in namesakes[:2]} == {"E1", "E2"}
        assert (await call("find", name="qqqqqq"))["matches"] == []

        many = await call("sql", query="FROM range(5000)")
        assert (len(many["rows"]), many["truncated"], "Do not count" in many["notes"][-1]) == (100, True, True)
        long = await call("sql", query="FROM stop_times", max_rows=1000)
        assert (long["truncated"], count_tokens(json.dumps(long)) > 0.8 * MAX_TOKENS) == (True, True)
        assert (await client.call_tool("sql", {"query": "SELECT 1", "max_rows": 10**6})).is_error

        wrong = "SELECT stop_name FROM trips"
        failed = await call("sql", query=wrong)
        assert (failed["failed"], failed["error"]) == (True, talk.run(Program(language="sql", text=wrong)).message)
        assert "stops" in failed["error"]
        absent = await call("sql", query="SELECT count(*) FROM trips WHERE route_id = 'nowhere'")
        assert (absent["status"], absent["failed"], "rows" in absent) == ("not-in-feed", False, False)
        assert (await call("sql", query="DELETE FROM stops"))["status"] == "blocked"

        assert (await call("python", code="feed.routes = feed.routes[:1]\nprint('cut')"))["printed"] == "cut\n"
        assert (await call("python", code="len(feed.routes)"))["rows"] == [[7]]
        monkeypatch.setattr(talk, "timeout", 0.2)
        assert (await call("sql", **HUNG))["status"] == "timeout"

    talk_to(build_server(talk), conversation)
