"""`gtfsbench exec`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gtfsbench.cli.options import AsJson, Backend, EncodingOption, FeedArgument, Timeout, With, print_json
from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.terminal import notice, printable

if TYPE_CHECKING:
    from gtfsbench.execute.program import Execution, Program
    from gtfsbench.execute.sandbox import Sandbox
    from gtfsbench.feed.loaded import LoadedFeed

_SHOWN_ROWS, _FETCHED_ROWS, _ALL_ROWS = 100, 10_000, 10_000_000


def command(
    feed: FeedArgument = None,
    sql: Annotated[str | None, typer.Option("--sql", metavar="TEXT", help="One DuckDB query.")] = None,
    python: Annotated[
        str | None,
        typer.Option(
            "--python", metavar="TEXT", help="A Python program. Its value is `result`, or its last expression."
        ),
    ] = None,
    with_files: With = None,
    date: Annotated[str | None, typer.Option("--date", metavar="DAY", help="The day that $date stands for.")] = None,
    save: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write the result to .csv, .xlsx, .parquet or .geojson, or a map to .html, .png, .svg or .pdf.",
        ),
    ] = None,
    title: Annotated[str | None, typer.Option("--title", metavar="TEXT", help="The title of a map.")] = None,
    colour: Annotated[
        str | None, typer.Option("--colour", "--color", metavar="COLUMN", help="The column that colours a map.")
    ] = None,
    all_stops: Annotated[
        bool, typer.Option("--all-stops", help="Keep every stop in a timetable saved as .xlsx, not only timepoints.")
    ] = False,
    sandbox: Backend = "auto",
    timeout: Timeout = 10.0,
    max_rows: Annotated[
        int | None,
        typer.Option("--max-rows", metavar="N", min=1, help="Rows to print. Default: 100, or 10,000 with --json."),
    ] = None,
    encoding: EncodingOption = None,
    as_json: AsJson = False,
) -> None:
    """Run one SQL or Python program on a feed, in the sandbox."""
    from gtfsbench.execute.program import Program
    from gtfsbench.execute.sandbox import open_sandbox

    text = python if sql is None else sql
    if text is None or (sql is not None and python is not None):
        raise InputError("Give one program: either --sql TEXT or --python TEXT.")
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise InputError("The program is not valid UTF-8. Check the terminal's encoding.")
    if save or title or colour:
        from gtfsbench.ask.output.files import MAPS, check_format

        if save is None or ((title or colour) and save.suffix.lower() not in MAPS):
            raise InputError("--title and --colour are for a map. Add --save FILE.html or --save FILE.png.")
        check_format(save, [feed, *(with_files or ())])
    program = Program(language="python" if sql is None else "sql", text=text)
    fetched = max_rows if as_json and max_rows else max(max_rows or 0, _FETCHED_ROWS)
    with open_sandbox(sandbox) as box:
        box.warm(program.language)  # the worker starts while the feed's code is imported and the feed is found
        from gtfsbench.ask.output.grid import timetable_grids
        from gtfsbench.cli.terminal.program import describe_failure, show_execution
        from gtfsbench.feed.loading.load import load_feed
        from gtfsbench.feed.notices import notices_for
        from gtfsbench.feed.own_data import with_tables

        loaded = with_tables(load_feed(feed, encoding=encoding), with_files)
        for remark in loaded.new_notices:
            notice(remark)
        if date is not None:
            program = _on_date(program, date, loaded, box)
        execution = box.run(program, feed=loaded, timeout=timeout, max_rows=_ALL_ROWS if save else fetched)
        if execution.truncated and not as_json and timetable_grids(execution.columns, execution.rows[:1]):
            execution = box.run(program, feed=loaded, timeout=timeout, max_rows=_ALL_ROWS)
    remarks = notices_for(loaded, program.text, execution.columns) if execution.rows else []
    for remark in remarks:
        notice(remark)
    reasons = [reason for reason in _explain_blanks(program, execution, loaded) if reason not in remarks]
    if save and execution.status == "ok":
        _save(program, execution, loaded, save, title=title, colour=colour, all_stops=all_stops)
        if not as_json and not max_rows:  # the file is the result
            execution = execution.model_copy(update={"columns": [], "rows": []})
    elif save:
        notice(f"{save} was not written, as there is no result.")
    if as_json:
        _print_json(execution, fetched, box.backend)
    elif execution.status != "ok":
        print(printable(execution.printed), end="")
        notice(describe_failure(execution))
    elif execution.rows or execution.printed or not reasons:
        show_execution(execution, max_rows=max_rows or _SHOWN_ROWS, exact=False)
    for reason in reasons:
        notice(reason)
    if execution.status != "ok":
        raise typer.Exit(1)


def _on_date(program: "Program", words: str, feed: "LoadedFeed", box: "Sandbox") -> "Program":
    """Put the date in place of `$date`. It is read as `ask --date` reads it."""
    from gtfsbench.ask.conversation import Conversation
    from gtfsbench.ask.parameters import with_date

    talk = Conversation(feed, box)
    talk.fix_date(words)
    assert talk.date
    if "$date" not in program.text:
        raise InputError("--date does nothing unless the program holds $date. In a shell, keep it in single quotes.")
    if words != str(talk.date):
        notice(f"$date is {talk.date:%A} {talk.date}.")
    return with_date(program, talk.date)


def _explain_blanks(program: "Program", execution: "Execution", feed: "LoadedFeed") -> list[str]:
    """Return what the checks find about a result that is empty or zero, or that may hide a null headway or fare."""
    is_blank = len(execution.rows) <= 1 and not any(any(row) for row in execution.rows)
    may_hide_null = any(name in program.text.lower() for name in ("headways", "fares_between"))
    if execution.status != "ok" or not (is_blank or may_hide_null):
        return []  # without importing the checks, which would slow every command
    from gtfsbench.ask.evidence import checked_answer
    from gtfsbench.grounding.index import FeedIndex

    answer = checked_answer(FeedIndex(feed), program, execution)
    return [*answer.grounds.notes, *answer.grounds.warnings] if answer.status == "ok" else [answer.verdict]


def _save(program: "Program", execution: "Execution", feed: "LoadedFeed", path: Path, **options: Any) -> None:
    from gtfsbench.ask.answer import Answer
    from gtfsbench.ask.output.files import save_rows
    from gtfsbench.grounding.index import FeedIndex

    if execution.truncated:
        raise GtfsbenchError(f"{path} was not written: the result has over {len(execution.rows):,} rows. Narrow it.")
    answer = Answer.model_construct(status="ok", program=program, columns=execution.columns, rows=execution.rows)
    notice(f"Wrote {path}: {save_rows(FeedIndex(feed), answer, path, **options)}.")


def _print_json(execution: "Execution", max_rows: int, backend: str) -> None:
    if len(execution.rows) > max_rows:
        execution = execution.model_copy(update={"rows": execution.rows[:max_rows], "truncated": True})
    unused = {"error", "line"} if execution.status == "ok" else {"columns", "rows", "truncated"}
    print_json({**execution.model_dump(exclude=unused), "sandbox": backend})
    if execution.truncated:
        notice(f"The result was cut off after {len(execution.rows):,} rows. For more, raise --max-rows.")
