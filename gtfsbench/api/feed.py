"""A feed for a notebook or a script."""

import weakref
from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic_core import to_jsonable_python

from gtfsbench.ask.answer import ABSENCES, Answer
from gtfsbench.ask.conversation import ALL_ROWS, Conversation
from gtfsbench.ask.parameters import with_parameters
from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.execute.program import Program
from gtfsbench.execute.sandbox import open_sandbox
from gtfsbench.feed.info import FeedInfo, describe_feed
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.own_data import OwnData, with_tables
from gtfsbench.grounding.names import refuse, take_all
from gtfsbench.models.exchange import Model
from gtfsbench.terminal import notice, printable

if TYPE_CHECKING:
    import pandas as pd

    from gtfsbench.feed.planning.tables import Tables


class Feed:
    """A feed from a zip, a folder or a URL. The default is the demo feed. `model` is loaded at the first question.

    `tables` adds your own data. Give a list of files, or a dict of table names to files or DataFrames.
    `recipe` is how the model is asked, and `now` the moment that "now" and "today" refer to.
    The sandbox ends with `close`, with a `with` block, or with the process.
    """

    def __init__(
        self,
        source: str | Path | None = None,
        *,
        model: str | Model | None = None,
        base_url: str | None = None,
        sandbox: Literal["auto", "docker", "local"] = "auto",
        timeout: float = 60.0,
        tables: "OwnData | None" = None,
        recipe: str | None = None,
        now: str | datetime | None = None,
        key_variable: str | None = None,
        encoding: str | None = None,
    ) -> None:
        self._published = load_feed(source, encoding=encoding)
        loaded = with_tables(self._published, tables)
        for text in loaded.new_notices:
            notice(text)
        box = open_sandbox(sandbox)
        self._end_sandbox = weakref.finalize(self, box.close)
        self._conversation = Conversation(
            loaded, box, model=model, base_url=base_url, key_variable=key_variable, timeout=timeout, now=now
        )
        if recipe:
            self._conversation.use_recipe(recipe)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Feed({self.source!r})"

    @property
    def source(self) -> str:
        return self._conversation.feed.source

    def info(self) -> FeedInfo:
        """Return the agencies, modes, rows of each table, service dates and notices."""
        return describe_feed(self._conversation.feed)

    def sql(self, query: str, parameters: Sequence[object] | Mapping[str, object] | None = None) -> "pd.DataFrame":
        """Run one DuckDB query in the sandbox. A list fills each `?`, and a dict each `$name`. See `python`."""
        text = query if parameters is None else with_parameters(query, parameters)
        return self._frame(Program(language="sql", text=text))

    def python(self, program: str) -> "pd.DataFrame":
        """Return a program's last expression, or its `result`. Its variables are kept for later programs.

        A program that fails raises `GtfsbenchError`. If a zero would really mean no service, or a date or a name that
        the feed lacks, the frame has no rows, and its `attrs["status"]` and `attrs["message"]` say why.
        """
        return self._frame(Program(language="python", text=program))

    def ask(self, question: str, *, follow_up: bool = False, together: bool = False) -> Answer:
        """Have the model write a program, and run it. Look at the answer's `status` and `grounds.warnings`.

        A name that fits several stops or routes raises `Ambiguous`, unless they are to be taken `together`.
        """
        talk = self._conversation
        if not follow_up:
            talk.forget()
        return talk.fetch_all_rows(talk.answer(talk.understand(question, take_all if together else refuse)))

    def summary(
        self, out: str | Path | None = None, *, day: str | date | None = None, miles: bool = False
    ) -> "dict[str, pd.DataFrame]":
        """Return the tables of `feed summary` by name, and write them to the workbook `out` if it is given."""
        from gtfsbench.feed.planning.summary import summarise_feed

        return _frames(summarise_feed(self._published, str(day) if day else None, miles=miles), out)

    def diff(
        self,
        new: "Feed | str | Path | None" = None,
        *,
        old_day: str | date | None = None,
        new_day: str | date | None = None,
        out: str | Path | None = None,
    ) -> "dict[str, pd.DataFrame]":
        """Return the tables of `feed diff`, from this feed to `new`, or else from one of its days to another."""
        from gtfsbench.feed.planning.diff import compare_feeds

        if new is None and old_day is None and new_day is None:
            raise InputError("Give another feed, or two days of this one: old_day='weekday', new_day='2026-12-25'.")
        own = self._published
        other = new._published if isinstance(new, Feed) else load_feed(new, encoding=own.encoding) if new else own
        days = (None if day is None else str(day) for day in (old_day, new_day))
        return _frames(compare_feeds(own, other, *days), out)

    def save(
        self, result: "Answer | pd.DataFrame", out: str | Path, *, title: str | None = None, colour: str | None = None
    ) -> None:
        """Write a result to .csv, .xlsx, .parquet or .geojson, or to .html as a map coloured by a column."""
        from gtfsbench.ask.output.files import save_rows

        if not isinstance(result, Answer):
            result = _as_answer(result)
        if result.status != "ok":
            raise InputError(f"There is no result to save. {result.verdict}")
        save_rows(self._conversation.index, result, Path(out).expanduser(), title=title, colour=colour)

    def trim(self, budget: int, out: str | Path, *, routes: Collection[str] = (), seed: int = 0) -> int:
        """Write a valid feed of at most `budget` tokens to a zip or a folder. Return its tokens."""
        from gtfsbench.feed.trimming.trim import trim_feed
        from gtfsbench.feed.write import refuse_to_replace, write_feed
        from gtfsbench.models.tokens import count_tokens

        out = Path(out).expanduser()
        refuse_to_replace(self.source, out)
        routes = [routes] if isinstance(routes, str) else routes
        feed = self._published
        trimmed = trim_feed(feed, budget, count_tokens=count_tokens, seed=seed, routes=routes, as_published=False)
        write_feed(trimmed.files, out)
        for text in trimmed.notices:
            notice(text)
        return trimmed.tokens

    def close(self) -> None:
        """End the sandbox and release the model."""
        self._end_sandbox()
        self._conversation.close()

    def _frame(self, program: Program) -> "pd.DataFrame":
        answer = self._conversation.run(program, max_rows=ALL_ROWS)
        if answer.printed:
            print(printable(answer.printed), end="")
        if answer.status != "ok" and answer.status not in ABSENCES:
            raise GtfsbenchError(answer.verdict)
        if answer.truncated:
            raise GtfsbenchError(f"The result has over {len(answer.rows):,} rows. Narrow the program.")
        has_blanks = not answer.rows or any(None in row for row in answer.rows)
        notes = (each for each in answer.grounds.notes if each in self._published.notices or has_blanks)
        for text in (*notes, *answer.grounds.warnings, *([answer.verdict] if answer.message else [])):
            notice(text)
        frame = answer.frame()
        frame.attrs = {"status": answer.status, "message": answer.message}
        return frame


def _frames(tables: "Tables", out: str | Path | None) -> "dict[str, pd.DataFrame]":
    """Write the workbook if one is asked for, and return frames with the types that `Feed.sql` gives."""
    from gtfsbench.feed.planning.workbook import write_workbook

    if out is not None:
        write_workbook(tables, Path(out).expanduser())
    return {
        name: Answer(status="ok", columns=list(table.columns), rows=to_jsonable_python(table.rows)).frame()
        for name, table in tables.items()
    }


def _as_answer(frame: "pd.DataFrame") -> Answer:
    """Return a frame's rows as JSON values, with a named index as columns."""
    if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(level=levels)
    cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    rows = to_jsonable_python(cells, fallback=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
    status: Any = frame.attrs.get("status", "ok") if frame.empty else "ok"
    return Answer(status=status, message=frame.attrs.get("message"), columns=list(map(str, frame.columns)), rows=rows)
