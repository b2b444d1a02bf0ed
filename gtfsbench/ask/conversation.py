"""Questions and programs about one feed, on one warm sandbox."""

import os
import re
import time
import uuid
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from gtfsbench.ask.answer import Answer, Grounds
from gtfsbench.ask.blocking import wait_for
from gtfsbench.ask.evidence import Intent, Review
from gtfsbench.ask.follow_up import in_full, on_date
from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.execute.program import Program
from gtfsbench.execute.sandbox import Sandbox
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.grounding.dates import Calendar
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.mentions import find_mentions
from gtfsbench.grounding.names import Choose, settle_names, unknown_names
from gtfsbench.grounding.query import Query
from gtfsbench.models.exchange import Message, Model
from gtfsbench.models.prices import Prices
from gtfsbench.modes.attempt import Solution
from gtfsbench.modes.ps.catalogue import open_recipe
from gtfsbench.modes.ps.mode import PsMode
from gtfsbench.modes.ps.recipe import Recipe, RecipeOptions, fenced

SHOWN_ROWS = 10_000
ALL_ROWS = 10_000_000
_ALL_ROWS_TIMEOUT = 300.0
_TURNS_KEPT = 3
_LONGEST_QUESTION = 4000
# A fixed date is added only to these: "How many stops are there on 2026-12-25?" is another question.
_ABOUT_SERVICE = re.compile(
    r"(?i)\b(?:depart|leav|arriv|trip|run|journey|headway|frequen|often|first|last|peak|vehicle|bus|train|tram|ferr"
    r"|servic|timetable|schedul|operat|block|earliest|latest|busiest)"
)
_DATE_MARK = r"""'\$date'|"\$date"|\$date\b"""
_PYTHON_TEXT = r"""#.*|(?P<quote>"{3}|'{3}|["'])(?s:\\.|[^\\])*?(?P=quote)"""
_NO_PROGRAM = {"length": "Its reply was cut off.", "refused": "It refused.", "stop": "Put the question another way."}


@dataclass(frozen=True)
class _Turn:
    intent: Intent
    messages: tuple[Message, Message]


class Conversation:
    def __init__(
        self,
        feed: LoadedFeed,
        sandbox: Sandbox,
        *,
        model: str | Model | None = None,
        base_url: str | None = None,
        prices: Prices | None = None,
        timeout: float = 10.0,
    ) -> None:
        self.feed, self.sandbox, self.timeout, self.prices = feed, sandbox, timeout, prices
        self.index = FeedIndex(feed)
        self.calendar = Calendar(self.index)
        self.date: date | None = None  # the service date of questions that give none
        self.model = model or os.environ.get("GTFSBENCH_MODEL") or "local"
        self._base_url = base_url
        self._opened: Model | None = None
        self._turns: list[_Turn] = []
        self._session = uuid.uuid4().hex
        self._last_date: date | None = None

    @cached_property
    def _recipe(self) -> Recipe:
        return open_recipe(RecipeOptions("assisted", self.feed))

    def use_model(self, model: str, prices: Prices | None) -> None:
        from gtfsbench.models.open import open_model

        opened = open_model(model, base_url=self._base_url)
        self.close()
        self.model, self._opened, self.prices = model, opened, prices

    def fix_date(self, words: str | None) -> None:
        if words is None:
            self.date = None
            return
        rest, dates = self.calendar.spell_out(words, self.date)
        if not re.fullmatch(r"(on )?[\d-]{10}", rest) or len(dates) != 1:
            raise InputError(f"'{words}' is not a date. Write 2026-12-25, 25 December, Saturday or today.")
        if not self.calendar.covers(day := min(dates)):
            raise InputError(f"{day} is outside the feed's dates: it covers {self.calendar.span()}.")
        self.date = day

    def read_dates(self, text: str) -> tuple[str, dict[date, str]]:
        names = [mention.words for mention in find_mentions(self.index, text) if mention.exact]
        return self.calendar.spell_out(text, self.date or self._last_date, names)

    def answer(self, intent: Intent) -> Answer:
        """Have the model write a program for an understood question, and run it."""
        started = time.perf_counter()
        solution = self._solve(intent.question or "")
        attempts, last = solution.attempts, solution.final
        if last.program and last.execution:
            answer = Review(self.index, self.calendar, last.program, intent).answer(last.execution)
            turn = (attempts[0].request.messages[-1], Message(role="assistant", content=fenced(last.program)))
            self._turns = [*self._turns, _Turn(replace(intent, earlier=()), turn)][-_TURNS_KEPT:]
            self._last_date = next((day.date for day in answer.grounds.dates if day.in_feed), self._last_date)
        elif last.reply.finish in ("api-error", "too-long"):
            raise GtfsbenchError(f"The model did not answer: {last.reply.error}")
        else:
            message = f"The model wrote no program. {_NO_PROGRAM[last.reply.finish]}"
            grounds = Grounds(names=tuple(intent.names))
            answer = Answer(status="no-program", message=message, question=intent.question, grounds=grounds)
        replies = [attempt.reply for attempt in attempts]
        used = {
            "model": self.open_model().name,
            "attempts": len(attempts),
            "cached": all(reply.cached for reply in replies),
            "prompt_tokens": sum(reply.prompt_tokens for reply in replies),
            "completion_tokens": sum(reply.completion_tokens for reply in replies),
            "cost": self.prices and sum(map(self.prices.cost, replies)),
            "seconds": time.perf_counter() - started,
        }
        return answer.model_copy(update=used)

    def run(self, program: Program, intent: Intent | None = None, *, max_rows: int = SHOWN_ROWS) -> Answer:
        """Run the user's own program, in which `$date` is the fixed date. Python's names last until `reset`."""
        _check_text(program.text)
        if re.search(r"\$date\b", program.text):
            if self.date is None:
                raise InputError("The program uses $date, and no date is fixed. Fix one first: /date 2026-12-25")
            program = program.model_copy(update={"text": _with_date(program, self.date)})
        execution = self.sandbox.run(
            program, feed=self.feed, session=self._session, timeout=self.timeout, max_rows=max_rows
        )
        answer = Review(self.index, self.calendar, program, intent or Intent()).answer(execution)
        return answer.model_copy(update={"seconds": execution.seconds})

    def amend(self, answer: Answer, program: Program) -> Answer:
        """Run the user's correction of an answer's program. It is checked against the question, as the model's was."""
        if answer.question is None or not self._turns:
            return self.run(program)
        turn = self._turns[-1]
        amended = self.run(program, replace(turn.intent, earlier=[each.intent for each in self._turns[:-1]]))
        mended = Message(role="assistant", content=fenced(amended.program or program))
        self._turns[-1] = replace(turn, messages=(turn.messages[0], mended))
        return amended

    def whole(self, answer: Answer) -> Answer:
        """The answer with every row. One that was cut off is computed again."""
        if not answer.truncated or answer.program is None:
            return answer
        program, in_session = answer.program, answer.model is None and answer.program.language == "python"
        if in_session:  # running all of it again could change the session's names a second time
            program = Program(language="python", text=_last_value(program.text))
        execution = self.sandbox.run(
            program,
            feed=self.feed,
            session=self._session if in_session else None,
            timeout=max(self.timeout, _ALL_ROWS_TIMEOUT),
            max_rows=ALL_ROWS,
        )
        if execution.status != "ok" or execution.truncated:
            reason = execution.error or f"there are over {len(execution.rows):,}"
            raise GtfsbenchError(f"Cannot fetch all the rows: {reason}. Narrow the program.")
        if in_session and execution.rows[: len(answer.rows)] != answer.rows:
            raise GtfsbenchError("The result has changed since it was shown. Give it a name, and show that name.")
        return answer.model_copy(update={"rows": execution.rows, "truncated": False})

    def forget(self) -> None:
        """The next question starts afresh."""
        self._turns, self._last_date = [], None

    def reset(self) -> None:
        self.forget()
        self.date = None
        self.sandbox.end_session(self._session)

    def close(self) -> None:
        """Release the model. The sandbox belongs to the caller."""
        opened, self._opened = self._opened, None
        if opened:
            wait_for(opened.close())

    def understand(self, question: str, choose: Choose) -> Intent:
        """The dates and names of a question. `choose` is asked which of several namesakes are meant."""
        _check_text(question)
        if not 0 < len(question := question.strip()) <= _LONGEST_QUESTION:
            raise InputError(f"Ask a question, of {_LONGEST_QUESTION:,} characters at most.")
        text, dates = self.read_dates(question)
        if self._turns:
            text = in_full(self.index, text, self._turns[-1].intent.question or "")
            dates = dict.fromkeys(self.read_dates(text)[1], "as before") | dates
        settled, names = settle_names(self.index, text, choose)
        if self.date and not dates and _ABOUT_SERVICE.search(text):
            settled, dates = on_date(settled, self.date), {self.date: "fixed"}
        earlier = [turn.intent for turn in self._turns]
        return Intent(settled, names, unknown_names(self.index, text, names), dates, earlier)

    def open_model(self) -> Model:
        from gtfsbench.models.open import open_model

        self._opened = self._opened or open_model(self.model, base_url=self._base_url)
        self._opened.fingerprint()  # a first use may download weights, and in this thread Ctrl-C can stop that
        return self._opened

    def _solve(self, text: str) -> Solution:
        model = self.open_model()
        mode = PsMode(self._recipe, self.sandbox, self.feed, self.timeout, SHOWN_ROWS)
        history = tuple(message for turn in self._turns for message in turn.messages)
        try:
            return wait_for(mode.answer(Query(text, history), model))
        except KeyboardInterrupt:
            self.sandbox.interrupt()  # the model's program runs in a thread that Ctrl-C does not reach
            raise


def _with_date(program: Program, day: date) -> str:
    """A Python `feed` has its dates as YYYYMMDD, so any other form would match no row. Inside a string, it is SQL."""

    def in_sql(text: str) -> str:
        return re.sub(_DATE_MARK, f"'{day}'", text)

    def in_python(found: re.Match[str]) -> str:
        return f"'{day:%Y%m%d}'" if re.fullmatch(_DATE_MARK, found[0]) else in_sql(found[0])

    if program.language == "sql":
        return in_sql(program.text)
    return re.sub(rf"{_PYTHON_TEXT}|{_DATE_MARK}", in_python, program.text)


def _check_text(text: str) -> None:
    if re.search("[\ud800-\udfff]", text):
        raise InputError("That is not valid UTF-8. Check the terminal's encoding.")


def _last_value(text: str) -> str:
    """The statement that gave a Python program its result."""
    import ast

    for statement in reversed(ast.parse(text).body):
        if isinstance(statement, ast.Expr) or re.match(r"result\b", ast.unparse(statement)):
            return ast.unparse(statement)
    return text
