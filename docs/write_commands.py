"""Write docs/commands.md from the commands' own help, so that the page cannot drift."""

from pathlib import Path

from typer.testing import CliRunner

from gtfsbench.cli.main import COMMANDS, build_app

PAGE = Path(__file__).with_name("commands.md")
INTRODUCTION = """\
# Commands

<!-- Written by `make docs` from the commands' help. -->

FEED is a zip, a folder or a URL, and defaults to the demo feed. With `--json`, a command prints one JSON value on
stdout and nothing else; where the work stops with an error, that is `{"error": "..."}`. Progress and notices go to
stderr. The exit status is 0 when done, 1 when the work failed or is unfinished, 2 for bad input or usage, and 130
after Ctrl-C.

| Variable | Meaning |
|---|---|
| `GTFSBENCH_MODEL`, `OPENAI_BASE_URL`, `OPENAI_API_KEY` | Defaults for the [model](models.md). A key alone never starts a paid run |
| `GTFSBENCH_DATA`, `GTFSBENCH_MIRROR` | Where the [official sets](sets.md) lie, and where they are fetched from |
| `GTFSBENCH_CACHE` | Loaded feeds, replies and converted models. Safe to delete |
| `GTFSBENCH_ENCODING` | The encoding of text files that are not UTF-8, as `--encoding` gives it |
| `GTFSBENCH_AUTHOR` | Your name in [annotations](annotation.md) |
| `GTFSBENCH_IMAGE`, `GTFSBENCH_RUNTIME`, `GTFSBENCH_MEMORY`, `GTFSBENCH_UNCONFINED` | See [the sandbox](sandbox.md) |
| `GTFSBENCH_THREADS`, `GTFSBENCH_CONTEXT` | See [local models](local-models.md) |
"""  # noqa: E501


def page() -> str:
    app, parts = build_app(), [INTRODUCTION]
    for words in COMMANDS:
        shown = CliRunner().invoke(app, [*words.split(), "--help"], prog_name="gtfsbench", terminal_width=116)
        parts.append(f"## {words}\n\n```text\n{shown.output.strip()}\n```\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
