from typing import Annotated

import typer

from gtfsbench.cli.options import AsJson, Backend, FeedArgument, Timeout, print_json
from gtfsbench.errors import InputError
from gtfsbench.terminal import notice, printable


def command(
    feed: FeedArgument = None,
    sql: Annotated[str | None, typer.Option("--sql", metavar="TEXT", help="One DuckDB query.")] = None,
    python: Annotated[str | None, typer.Option("--python", metavar="TEXT", help="A program that sets result.")] = None,
    sandbox: Backend = "auto",
    timeout: Timeout = 10.0,
    max_rows: Annotated[
        int | None,
        typer.Option("--max-rows", metavar="N", min=1, help="Rows to print. Default: 100, or 10,000 with --json."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run one SQL or Python program on a feed, in the sandbox."""
    from gtfsbench.cli.terminal.program import describe_failure, show_execution
    from gtfsbench.execute.program import Program
    from gtfsbench.execute.sandbox import open_sandbox

    text = python if sql is None else sql
    if text is None or (sql is not None and python is not None):
        raise InputError("Give one program: either --sql TEXT or --python TEXT.")
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise InputError("The program is not valid UTF-8. Check the terminal's encoding.")
    program = Program(language="python" if sql is None else "sql", text=text)
    with open_sandbox(sandbox) as box:
        box.warm(program.language)  # the worker starts while the feed's code is imported and the feed is found
        from gtfsbench.feed.loading.load import load_feed

        loaded = load_feed(feed)
        for remark in loaded.notices:
            notice(remark)
        most = max_rows if as_json and max_rows else max(max_rows or 0, 10_000)
        execution = box.run(program, feed=loaded, timeout=timeout, max_rows=most)
    if as_json:
        unused = {"error", "line"} if execution.status == "ok" else {"columns", "rows", "truncated"}
        print_json({**execution.model_dump(exclude=unused), "sandbox": box.backend})
        if execution.truncated:
            notice(f"The result was cut off after {len(execution.rows):,} rows. For more, raise --max-rows.")
    elif execution.status == "ok":
        show_execution(execution, max_rows=max_rows or 100)
    else:
        print(printable(execution.printed), end="")
        notice(describe_failure(execution))
    if execution.status != "ok":
        raise typer.Exit(1)
