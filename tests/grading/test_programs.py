import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gtfsbench.grading.programs import find_program

SQL = "SELECT count(*) FROM routes"
PYTHON = "result = len(feed.routes)"


@pytest.mark.parametrize(
    "reply",
    [
        f"```sql\n{SQL}\n```",
        f"```SQL\r\n{SQL}\r\n```",
        f"```duckdb\n{SQL}\n```\nThis counts the routes.",
        f"```\n{SQL}\n```",
        f"```{SQL}```",
        f"```sql {SQL}```",
        f"~~~sql\n{SQL}\n~~~",
        f"Here:\n```sql\n{SQL}",
        f"1. Run:\n   ```sql\n   {SQL}\n   ```",
        SQL,
        f"Select the rows from the table:\n\n{SQL}\n\nThat is all.",
        f"Use `{SQL}` for this.",
        f"```sql\nSELECT 1\n```\nNo, rather:\n```sql\n{SQL}\n```",
        f"```sql\n{SQL}\n```\nOutput:\n```\n4\n```",
        f"```sql\n{SQL}\n```\nOr:\n```sql\nSELECT cou",
        f"<think>```sql\nSELECT 1\n```</think>```sql\n{SQL}\n```",
        f"```sql\n{SQL}\n```\n```python\nprint(rows)\n```",
    ],
)
def test_a_query_is_found(reply):
    assert find_program(reply)[:2] == ("sql", SQL)


@pytest.mark.parametrize(
    "reply",
    [
        f"```python\n{PYTHON}\n```",
        f"```py\n{PYTHON}",
        f"```\n{PYTHON}\n```",
        PYTHON,
        f"Here is the code:\n{PYTHON}\nIt counts the routes.",
        f"Just write `{PYTHON}` there.",
        f"```bash\npip install pandas\n```\n```python\n{PYTHON}\n```\n```python\nprint(result)\n```",
        f"```python\nresult = 1\n```\nOops:\n```python\n{PYTHON}\n```",
    ],
)
def test_python_is_found(reply):
    assert find_program(reply)[:2] == ("python", PYTHON)


@pytest.mark.parametrize(
    "code",
    [
        "import pandas as pd\nstops = pd.read_csv('stops.txt')\ncount = len(stops)\ncount",
        "for name in feed.routes.route_id:\n    print(name)",
        "len(feed.routes)",
        'sql("""\nSELECT count(*)\nFROM routes\n""")',
    ],
)
@pytest.mark.parametrize(
    "frame",
    [
        "{}",
        "```\n{}\n```\nOutput:\n```\n4\n```",
        "```python\n{}\n```\nThen install it:\n```python\nimport os\n```",
        "Here's how (it's short):\n\n{}\n\nThat's all: it doesn't need print(x) or more.",
        "```python\n{}\n```\n\nQuestion: And stops?\n```python\nresult = 2\n```",
    ],
)
def test_python_that_ends_in_an_expression_or_prints_is_found(code, frame):
    assert find_program(frame.format(code))[:2] == ("python", code)


@pytest.mark.parametrize(
    "query",
    [
        "(SELECT 1) UNION (SELECT 2)",
        "(\n  select 1\n)\n\nEXCEPT\n\n(select 2)",
        "((WITH a AS (SELECT 1) SELECT * FROM a))",
        "-- the routes\nSELECT 1",
        "FROM routes SELECT count(*)",
        "Select count(*) from routes",
    ],
)
def test_a_bare_query_may_open_in_other_ways(query):
    assert find_program(query).text == find_program(f"Try this:\n\n{query}\n\nDone.").text == query


def test_a_long_reply_is_parsed_only_near_its_program(monkeypatch):
    parsed = []
    parse = ast.parse
    monkeypatch.setattr(ast, "parse", lambda code: parsed.append(len(code)) or parse(code))
    prose = "First, we (of course) think about the result = what's asked. " * 20 + "\n"
    assert find_program(f"{prose * 85}{PYTHON}\n{prose}").text == PYTHON
    assert sum(parsed) < 3 * len(prose) * 85


def test_a_program_in_steps_is_joined():
    reply = "```python\nt = feed.trips\n```\nthen\n```python\nt = t[t.x == 1]\n```\n```python\nresult = len(t)\n```"
    assert find_program(reply).text == "t = feed.trips\nt = t[t.x == 1]\nresult = len(t)"


def test_an_import_is_not_a_query():
    assert find_program("```\nfrom math import pi\nresult = pi\n```").language == "python"


def test_a_bare_query_keeps_its_blank_lines():
    query = "WITH a AS (SELECT 1)\n\nSELECT * FROM a"
    assert find_program(f"{query}\n\nThis works.").text == query


@pytest.mark.parametrize(
    "reply", ["", "There are 4 routes.", "Select a route from the list.", "```sql\n```", f"<think>{SQL}", "```\n4\n```"]
)
def test_prose_is_no_program(reply):
    assert find_program(reply) is None


PROSE = [
    "Here it is.",
    "Select the rows (all of them):",
    "```\n4\n```",
    "```bash\nls\n```",
    "<think>```sql\nFROM x",
    "\0",
]


@given(
    st.lists(st.sampled_from(PROSE)),
    st.sampled_from([("sql", SQL), ("python", PYTHON)]),
    st.lists(st.sampled_from(PROSE)),
)
def test_a_fenced_program_is_found_whatever_surrounds_it(before, program, after):
    closed = [f"{part}</think>" if "<think>" in part else part for part in before]
    assert find_program("\n".join([*closed, "```{}\n{}\n```".format(*program), *after])) == (*program, True)


def test_a_program_in_very_many_steps_is_joined_in_order():
    steps = ["x = 0", *["x = x + 1"] * 2000, "result = x"]
    assert find_program("".join(f"```python\n{step}\n```\n" for step in ["unused = 1", *steps])).text == "\n".join(
        steps
    )
