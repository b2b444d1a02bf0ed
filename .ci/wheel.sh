#!/usr/bin/env bash
# Install gtfsbench in a new venv outside the checkout, and try `run`, `ask`, `feed summary` and `mcp` there.
#
#   .ci/wheel.sh DIR [SOURCE]    SOURCE is a URL, such as a git one; by default, a wheel built from the checkout
#
# PYTHON names the interpreter, and BACKENDS the sandboxes to try.
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/..")
dir=$(realpath -m "$1")
"${PYTHON:-python3}" -m venv "$dir/venv"
cd "$dir"
pip=(venv/bin/python -m pip --quiet --disable-pip-version-check)
if [ $# -lt 2 ]; then
    "${pip[@]}" wheel --no-deps --wheel-dir . "$checkout"
    set -- "$1" "file://$(echo "$dir"/gtfsbench-*.whl)"
fi
# The base install must need no compiler. json2html, which gtfs-kit needs, is plain Python but has no wheel.
CC=false CXX=false "${pip[@]}" install --only-binary :all: --no-binary json2html \
    --constraint "$checkout/constraints.txt" "$2"

export GTFSBENCH_CACHE=$dir/cache
venv/bin/python - ${BACKENDS:-docker local} <<'PYTHON'
import importlib.metadata, importlib.util, json, subprocess, sys

import openpyxl


def gtfsbench(*arguments):
    done = subprocess.run(["venv/bin/gtfsbench", *arguments, "--json"], stdout=subprocess.PIPE, text=True)
    return json.loads(done.stdout)


top = {file.parts[0] for file in importlib.metadata.files("gtfsbench")}
assert {name for name in top if name != ".." and not name.endswith(".dist-info")} == {"gtfsbench"}, top
assert not importlib.util.find_spec("torch")
for backend in sys.argv[1:]:
    run = gtfsbench("run", "--mode", "ps", "--model", "baseline:reference", "--sandbox", backend, "--out", backend)
    assert (run.get("correct"), run.get("sandbox")) == (100, backend), run
    counted = gtfsbench("exec", "--python", "result = len(feed.routes)", "--sandbox", backend)
    assert counted.get("rows") == [[7]], counted
run = gtfsbench("run", "--mode", "mcq", "--model", "baseline:reference", "--out", "mcq")
assert run.get("accuracy") == 1, run
gtfsbench("report", "mcq", "--html", "report.html")
assert "<html" in open("report.html", encoding="utf-8").read()
gtfsbench("feed", "summary", "--out", "summary.xlsx")
assert openpyxl.load_workbook("summary.xlsx").sheetnames
answer = gtfsbench("ask", "How many routes are there?")
assert (answer.get("model"), answer.get("rows")) == ("embedded", [[7]]), answer
PYTHON

"${pip[@]}" install --constraint "$checkout/constraints.txt" "gtfsbench[mcp] @ $2"
venv/bin/python - <<'PYTHON'
import asyncio, os, sys

from mcp import Client, StdioServerParameters


async def count_routes():
    server = StdioServerParameters(command="venv/bin/gtfsbench", args=["mcp"], env=dict(os.environ))
    async with Client(server) as client:
        return await client.call_tool("sql", {"query": "SELECT count(*) * 1001 AS n FROM routes"})


reply = asyncio.run(count_routes())
assert "7007" in reply.content[0].text, reply
print(f"The installed package works on Python {sys.version.split()[0]}.")
PYTHON
