"""Find the program in a reply, apart from the reasoning and the prose around it."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from itertools import accumulate, islice, takewhile
from typing import Literal, NamedTuple

from gtfsbench.formats.reasoning import without_reasoning

_FENCE = re.compile(r"(`{3,10}|~{3,10})(.*?)(\1|\Z)", re.DOTALL)
_SQL_TAGS = {"sql", "duckdb", "sqlite", "postgres", "postgresql", "psql", "mysql"}
_PYTHON_TAGS = {"python", "python3", "py", "py3", "pandas", "ipython"}
_WITH = r"WITH\s+(?:RECURSIVE\s+)?\w+\s*(?:\([^()]*\)\s*)?AS\b"
_QUERY = re.compile(
    rf"(?:\s|\(|--[^\n]*\n|/\*.*?\*/)*+(?:SELECT\b|{_WITH}|FROM\s+\w++(?![.\w]*\s+import\b)|PIVOT\b)",
    re.IGNORECASE | re.DOTALL,
)
# In prose, "Select the rows from..." is a sentence: a query is in capitals, all in lower case, or has SQL's signs.
_OPENING = (
    rf"SELECT\b|select\b|Select (?=[^\n]{{0,200}}[*_;=])|FROM \w+\s+(?:SELECT|WHERE)\b|PIVOT \w+ ON\b|(?i:{_WITH})"
)
_BARE_QUERY = re.compile(
    rf"(?:^[ \t]*|: |`)((?:-- [^\n]*\n){{0,5}}(?:\(\s*){{0,9}}(?:{_OPENING}).*)", re.MULTILINE | re.DOTALL
)
_SQL_GOES_ON = re.compile(
    r"[\s(),]|--|(?:SELECT|FROM|WHERE|GROUP|ORDER|HAVING|LIMIT|UNION|EXCEPT|INTERSECT|JOIN|LEFT|select|from|where)\b"
)
_SETS_RESULT = re.compile(r"(?:^|[;:])[ \t]*result\s*(?::[^=\n]{1,200})?=(?!=)", re.MULTILINE)
# Prose may happen to parse as Python, so code that sets no `result` must show one of these signs.
_USES_DATA = re.compile(r"\bfeed(?:\.[a-z_]+|\))|\bpd\.\w+\(|\bsql\(|\bprint\(")
_STARTS_CODE = re.compile(r"\s*(?:(?:import|from|def|for|with|if|try|class)\b|#|[\w.]+ *[=(\[:,]|feed\.)")
_MOST_BARE_LINES, _MOST_BARE_CHARACTERS, _MOST_PARSES = 200, 12_000, 150
# Where a model that has answered starts on a question of its own.
NEXT_QUESTION = re.compile(
    r"(?:^[#*_> ]{0,9}(?:(?i:(?:next|new|another|follow-up) )?(?i:question)|Q|User|Human|Problem)"
    r" ?\d{0,3}[*_]{0,2}(?::|$)|(?<=[ .])(?:Question|Q) ?\d{0,3}:)",
    re.MULTILINE,
)


class FoundProgram(NamedTuple):
    """A program as it stands in a reply."""

    language: Literal["sql", "python"]
    text: str
    closed: bool  # its fence was closed, so it is whole even if the reply was cut off


def find_program(reply: str) -> FoundProgram | None:
    """Return the last whole program. Models correct themselves, and may follow a program with its output."""
    text = without_reasoning(reply).replace("\r\n", "\n")
    blocks: list[FoundProgram] = []
    end = 0
    for fence in _FENCE.finditer(text):
        if blocks and NEXT_QUESTION.search(text, end, fence.start()):
            break
        end = fence.end()
        blocks += filter(None, [_block(fence[2], closed=bool(fence[3]))])
    if not blocks:
        return _unfenced(text)
    whole = [b for b in blocks if (_QUERY.match(b.text) if b.language == "sql" else _SETS_RESULT.search(b.text))]
    whole = whole or [block for block in blocks if block.language == "python" and _is_program(block.text)]
    chosen = ([block for block in whole if block.closed] or whole or blocks)[-1]
    if chosen.language == "sql":
        return chosen
    # A program may come in steps, each in a fence of its own.
    steps, needed = [chosen.text], _names(chosen.text)[1]
    for earlier in reversed(blocks[: next(at for at, block in enumerate(blocks) if block is chosen)]):
        defined, free = _names(earlier.text if earlier.language == "python" else "")
        if defined & needed:
            steps.append(earlier.text)
            needed = (needed - defined) | free
    return chosen._replace(text="\n".join(reversed(steps)))


def _block(inside: str, *, closed: bool) -> FoundProgram | None:
    first, _, rest = inside.partition("\n")
    word, _, same_line = first.strip().partition(" ")
    tag = word.lower().strip("{}")
    if tag in _SQL_TAGS | _PYTHON_TAGS:
        body = textwrap.dedent(rest).strip() or same_line.strip()
        return FoundProgram("sql" if tag in _SQL_TAGS else "python", body, closed) if body else None
    body = textwrap.dedent(inside).strip()
    if _QUERY.match(body):
        return FoundProgram("sql", body, closed)
    if (_SETS_RESULT.search(body) and (not tag or same_line)) or _is_program(body):
        return FoundProgram("python", body, closed)
    return None


def _unfenced(text: str) -> FoundProgram | None:
    if code := _bare_python(text):
        return FoundProgram("python", code, False)
    if match := _BARE_QUERY.search(text):
        first, *others = re.split(r"`|(?<=;)[ \t]*\n", match[1], maxsplit=1)[0].split("\n\n")
        return FoundProgram("sql", "\n\n".join([first, *takewhile(_SQL_GOES_ON.match, others)]).strip(), False)
    return None


def _bare_python(text: str) -> str | None:
    """Return the longest stretch of Python around the last line that looks like part of a program."""
    lines = text.replace("`", "\n").split("\n")
    for sign in (_SETS_RESULT, _USES_DATA):
        if not (marked := [at for at, line in enumerate(lines) if sign.search(line)]):
            continue
        if _is_program(text):
            return text
        # Prose after the program may mention `print(` or `feed.trips` too.
        last = next((at for at in reversed(marked) if _STARTS_CODE.match(lines[at])), marked[-1])
        for code in islice(_stretches(lines, last), _MOST_PARSES):
            if code and _is_program(code):
                return code
    return text if _SETS_RESULT.match(text) else None  # a program with a syntax error is a program all the same


def _stretches(lines: list[str], inside: int) -> Iterator[str | None]:
    """Yield runs of lines that include line `inside` and parse, longest first. Each failed try yields None."""
    before, after = (
        sum(size <= _MOST_BARE_CHARACTERS for size in accumulate(map(len, side[:_MOST_BARE_LINES])))
        for side in (lines[inside::-1], lines[inside:])
    )
    starts = [at for at in range(inside + 1 - before, inside + 1) if _STARTS_CODE.match(lines[at])]
    for start in starts[-_MOST_PARSES // 2 :]:
        end = inside + after
        while end > inside:
            indent = lines[start][: len(lines[start]) - len(lines[start].lstrip())]
            code = "\n".join(line.removeprefix(indent) for line in lines[start:end])
            parsed = _parse(code)
            yield code.strip() if isinstance(parsed, ast.Module) else None
            if isinstance(parsed, ast.Module):
                break
            end = min(end - 1, start + parsed - 1)


def _is_program(code: str) -> bool:
    """Return whether this is Python that sets `result`, or that uses the data and ends in an expression or prints."""
    sets_result = _SETS_RESULT.search(code)
    tree = _parse(code) if sets_result or _USES_DATA.search(code) else None
    if not isinstance(tree, ast.Module) or not tree.body:
        return False
    return bool(sets_result or "print(" in code or isinstance(tree.body[-1], ast.Expr))


def _parse(code: str) -> ast.Module | int:
    """Return the code's tree, or the number of the line at which it fails to parse."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(code)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            return getattr(error, "lineno", None) or 1


def _names(code: str) -> tuple[set[str], set[str]]:
    """Return the names that the code defines, and those that it uses before it has defined them."""
    defined: set[str] = set()
    free: set[str] = set()
    for statement in tree.body if isinstance(tree := _parse(code), ast.Module) else []:
        nodes = list(ast.walk(statement))
        free |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)} - defined
        for node in nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                defined.add(node.id)
            elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
                defined.add(ast.unparse(node.value).partition(".")[0])  # df["x"] = ... changes df
            elif isinstance(node, ast.FunctionDef | ast.ClassDef):
                defined.add(node.name)
            elif isinstance(node, ast.alias):
                defined.add(node.asname or node.name.partition(".")[0])
    return defined, free
