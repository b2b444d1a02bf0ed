"""Write docs/commands.md from the commands' own help, so that the page stays current."""

from collections import Counter
from pathlib import Path

import typer

from gtfsbench.cli.main import COMMANDS, build_app

PAGE = Path(__file__).with_name("commands.md")
INTRODUCTION = """\
# Commands

<!-- Written by `make docs` from the commands' help. -->

This page lists every command, as `gtfsbench COMMAND --help` does. The options in brackets are
[described at the end](#shared-options).

With `--json`, a command prints one JSON value on stdout, which is `{"error": "..."}` if it fails. Progress and notices
go to stderr. The exit status is 0 on success, 1 if the work failed or is unfinished, 2 for bad input, and 130 after
Ctrl-C.

| Environment variable | What it sets |
|---|---|
| `GTFSBENCH_MODEL`, `OPENAI_BASE_URL`, `OPENAI_API_KEY` | The default [model, endpoint and key](models.md) |
| `GTFSBENCH_DATA`, `GTFSBENCH_MIRROR` | Where [official sets](sets.md) are stored and downloaded from |
| `GTFSBENCH_CACHE` | The folder of [the cache](runs.md#the-cache) |
| `GTFSBENCH_ENCODING`, `GTFSBENCH_AUTHOR` | The defaults of `--encoding` and `--author` |
| `GTFSBENCH_IMAGE`, `GTFSBENCH_RUNTIME`, `GTFSBENCH_MEMORY`, `GTFSBENCH_UNCONFINED` | [The sandbox](sandbox.md) |
| `GTFSBENCH_THREADS`, `GTFSBENCH_CONTEXT` | [Local models](local-models.md) |
"""


def page() -> str:
    """Return the page. An option that several commands share is described once."""
    root = typer.main.get_command(build_app())
    contexts = {words: _context(root, words) for words in COMMANDS}
    uses = Counter(record for context in contexts.values() for record in _help_records(context).values())
    shared = [record for record, count in uses.items() if count > 1 and record[0].startswith("--")]
    sections = [_section(words, context, shared) for words, context in contexts.items()]
    formatter = contexts["run"].make_formatter()
    formatter.write_dl(sorted(shared))
    return "\n".join([INTRODUCTION, *sections, f"## Shared options\n\n```text\n{formatter.getvalue()}```\n"])


def _context(root, words: str) -> typer.Context:
    command = root
    for word in words.split():
        command = command.commands[word]
    return typer.Context(command, info_name=f"gtfsbench {words}", terminal_width=116)


def _help_records(context: typer.Context) -> dict[str, tuple[str, str]]:
    """Return the two columns of each parameter's help, by the parameter's first name."""
    records = {parameter.opts[0]: parameter.get_help_record(context) for parameter in context.command.params}
    return {name: record for name, record in records.items() if record and record[1]}


def _section(words: str, context: typer.Context, shared: list[tuple[str, str]]) -> str:
    records, formatter = _help_records(context), context.make_formatter()
    arguments = context.command.collect_usage_pieces(context)[1:]
    shared_names = [f"[{name}]" for name, record in records.items() if record in shared]
    formatter.write_usage(context.info_name, " ".join([*arguments, *shared_names]), prefix="")
    if own := [record for record in records.values() if record not in shared]:
        with formatter.indentation():
            formatter.write_dl(own)
    return f"## {words}\n\n{context.command.help}\n\n```text\n{formatter.getvalue()}```\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
