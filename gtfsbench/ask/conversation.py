"""Answer questions and run programs about one feed, on one warm sandbox."""

import ast
import os
import re
import time
import uuid
from dataclasses import replace
from datetime import date, datetime
from functools import partial
from typing import NamedTuple

from gtfsbench.ask.answer import Answer
from gtfsbench.ask.blocking import wait_for
from gtfsbench.ask.evidence import checked_answer, understood
from gtfsbench.ask.parameters import with_date
from gtfsbench.errors import GtfsbenchError, InputError
from gtfsbench.execute.program import Program
from gtfsbench.execute.sandbox import Sandbox
from gtfsbench.feed.loaded import LoadedFeed
from gtfsbench.grounding.calendar import read_moment
from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.names import Choose, choose_among
from gtfsbench.grounding.query import Query
from gtfsbench.grounding.question.dates import find_dates
from gtfsbench.grounding.question.follow_up import expand_follow_up, refers_to_earlier_question
from gtfsbench.grounding.resolve import LONGEST_QUESTION, resolve
from gtfsbench.grounding.resolved import Resolved
from gtfsbench.models.exchange import Message, Model
from gtfsbench.models.open import open_model
from gtfsbench.models.prices import Prices
from gtfsbench.modes.attempt import Solution
from gtfsbench.modes.ps.catalogue import open_recipe
from gtfsbench.modes.ps.guided import default_recipe
from gtfsbench.modes.ps.mode import PsMode
from gtfsbench.modes.ps.recipe import Recipe, RecipeOptions, fenced

SHOWN_ROWS = 10_000
ALL_ROWS = 10_000_000
_ALL_ROWS_TIMEOUT = 300.0
_TURNS_KEPT = 3
_NO_MEMORY = "The embedded model reads one question at a time. Ask it in full, or choose a larger model with --model."
_NO_PROGRAM = {"length": "Its reply was cut off.", "refused": "It refused.", "stop": "Put the question another way."}


class Understood(NamedTuple):
    """A question that is ready to be asked: no name in it is ambiguous, and every date can be read."""

    query: Query
    resolved: Resolved


class Conversation:
    """A session of `ask`, the REPL, the API or the MCP server. Questions are answered as in `run --mode ps`."""

    def __init__(
        self,
        feed: LoadedFeed,
        sandbox: Sandbox,
        *,
        model: str | Model | None = None,
        base_url: str | None = None,
        key_variable: str | None = None,
        timeout: float = 10.0,
        now: datetime | str | None = None,
    ) -> None:
        self.feed, self.sandbox, self.timeout = feed, sandbox, timeout
        self.prices: Prices | None = None
        self.index = FeedIndex(feed)
        self.date: date | None = None  # the service date of questions that give none
        self.last_question: Understood | None = None  # the latest that got a program
        self.model = model or os.environ.get("GTFSBENCH_MODEL")
        self._open = partial(open_model, base_url=base_url, key_variable=key_variable)
        self._now = read_moment(now) if isinstance(now, str) else now
        self._opened: Model | None = None
        self._history: list[Message] = []
        self._session = uuid.uuid4().hex
        self._recipes: dict[str, Recipe] = {}
        self._chosen_recipe: str | None = None

    @property
    def now(self) -> datetime:
        """The moment that "now" and "today" refer to, on the feed's clock."""
        return self.index.calendar.on_clock(self._now) if self._now else self.index.calendar.now()

    @property
    def model_name(self) -> str:
        """The model's name. The default is `embedded`, unless a recipe was chosen that needs a general model."""
        name = self.model.name if isinstance(self.model, Model) else self.model
        return name or ("embedded" if self._chosen_recipe in (None, "guided") else "local")

    @property
    def recipe(self) -> str:
        """The name of the recipe for the next question."""
        return self._chosen_recipe or default_recipe(self.model_name)

    def use_recipe(self, name: str) -> None:
        """Use a built-in recipe or a recipe file from now on. A file is read again."""
        self._recipes[name] = open_recipe(RecipeOptions(name, self.feed))
        self._chosen_recipe = name
        if not self.model:  # the default model depends on the recipe
            self.close()

    def use_model(self, model: str, prices: Prices | None) -> None:
        """Ask another model from now on."""
        opened = self._open(model)
        self.close()
        self.model, self._opened, self.prices = model, opened, prices

    def fix_date(self, words: str | None) -> None:
        """Set the service date from words such as "25 December", or with None clear it."""
        if words is None:
            self.date = None
            return
        calendar, text = self.index.calendar, "on " + words.strip().removeprefix("on ")
        dates, faults = find_dates(calendar, text, self.now.date(), self.date)
        if faults:
            raise InputError(min(faults.values()))
        if len(dates) != 1 or dates[0].kind == "period" or not text.endswith(dates[0].words):
            raise InputError(f"'{words}' is not a date. Write 2026-12-25, 25 December, Saturday, weekday or today.")
        if not calendar.covers(day := dates[0].first):
            raise InputError(f"{day} is outside the feed's dates: it covers {calendar.span()}.")
        self.date = day

    def understand(self, question: str, choose: Choose) -> Understood:
        """Resolve a question's names and dates. `choose` is asked which of several namesakes are meant."""
        check_text(question)
        if not 0 < len(question := question.strip()) <= LONGEST_QUESTION:
            raise InputError(f"A question must have between 1 and {LONGEST_QUESTION:,} characters.")
        last = self.last_question
        discussed = [each.first for each in last.resolved.dates if each.kind != "typical"] if last else []
        near = next(filter(self.index.calendar.covers, discussed), None)
        query = Query(question, tuple(self._history), self.now, self.date, near)
        resolved = resolve(self.index, query)
        if last and not resolved.bad_dates and (whole := expand_follow_up(resolved, last.resolved)):
            resolved = resolve(self.index, query := replace(query, text=whole, chosen=last.query.chosen))
        if resolved.bad_dates:
            raise InputError(resolved.bad_dates[0])
        chosen = {name.words: choose_among(self.index, name, choose) for name in resolved.names if name.is_ambiguous}
        query = replace(query, chosen={**query.chosen, **chosen})
        return Understood(query, resolve(self.index, query) if chosen else resolved)

    def answer(self, question: Understood) -> Answer:
        """Have the model write a program for an understood question, and run it."""
        started, resolved = time.perf_counter(), question.resolved
        follows_up = bool(self._history) and refers_to_earlier_question(resolved.text)
        if follows_up and self.recipe == "guided":
            return Answer(status="declined", message=_NO_MEMORY, question=resolved.text)
        solution = self._solve(question.query)
        attempts, last = solution.attempts, solution.final
        if last.program and last.execution:
            # `guided` knows from its placeholders what a program leaves out, and the checks can only infer that.
            infer = self.recipe != "guided"
            answer = checked_answer(self.index, last.program, last.execution, resolved, solution.warnings, infer=infer)
            turn = (attempts[0].request.messages[-1], Message(role="assistant", content=fenced(last.program)))
            self.last_question, self._history = question, [*self._history, *turn][-2 * _TURNS_KEPT :]
        elif last.reply.finish in ("api-error", "too-long"):
            raise GtfsbenchError(f"The model did not answer: {last.reply.error}")
        else:
            answer = Answer(
                status="no-program" if last.declined is None else "declined",
                message=last.declined or f"The model wrote no program. {_NO_PROGRAM[last.reply.finish]}",
                question=resolved.text,
                grounds=understood(self.index, resolved),
            )
        replies = [attempt.reply for attempt in attempts]
        used = {
            "follows_up": follows_up,
            "model": self.open_model().name,
            "attempts": len(attempts),
            "cached": all(reply.cached for reply in replies),
            "prompt_tokens": sum(reply.prompt_tokens for reply in replies),
            "completion_tokens": sum(reply.completion_tokens for reply in replies),
            "cost": self.prices and sum(map(self.prices.cost, replies)),
            "seconds": time.perf_counter() - started,
        }
        return answer.model_copy(update=used)

    def run(self, program: Program, resolved: Resolved | None = None, *, max_rows: int = SHOWN_ROWS) -> Answer:
        """Run the user's own program, in which `$date` is the fixed date. Python variables last until `reset`."""
        check_text(program.text)
        program = with_date(program, self.date)
        execution = self.sandbox.run(
            program, feed=self.feed, session=self._session, timeout=self.timeout, max_rows=max_rows
        )
        answer = checked_answer(self.index, program, execution, resolved)
        return answer.model_copy(update={"seconds": execution.seconds})

    def amend(self, answer: Answer, program: Program) -> Answer:
        """Run the user's correction of an answer's program. It is checked against the question, as the model's was."""
        if answer.question is None or not self.last_question:
            return self.run(program)
        amended = self.run(program, self.last_question.resolved)
        self._history[-1] = Message(role="assistant", content=fenced(amended.program or program))
        return amended.model_copy(update={"follows_up": answer.follows_up})

    def fetch_all_rows(self, answer: Answer) -> Answer:
        """Return the answer with every row. One that was cut off is computed again."""
        if not answer.truncated or answer.program is None:
            return answer
        program, in_session = answer.program, answer.model is None and answer.program.language == "python"
        if in_session:  # running all of it again could change the session's variables a second time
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
            raise GtfsbenchError("The result has changed since it was shown. Store it in a variable, and show that.")
        return answer.model_copy(update={"rows": execution.rows, "truncated": False})

    def forget(self) -> None:
        """Forget the earlier questions."""
        self.last_question, self._history = None, []

    def reset(self) -> None:
        """Forget earlier questions, the fixed date and Python's variables."""
        self.forget()
        self.date = None
        self.sandbox.end_session(self._session)

    def close(self) -> None:
        """Release the model. The sandbox belongs to the caller."""
        opened, self._opened = self._opened, None
        if opened:
            wait_for(opened.close())

    def open_model(self) -> Model:
        """Return the model, and load it if that has not been done."""
        self._opened = self._opened or self._open(self.model or self.model_name)
        self._opened.fingerprint()  # a first use may download weights, and in this thread Ctrl-C can stop that
        return self._opened

    def _solve(self, query: Query) -> Solution:
        if self.recipe not in self._recipes:
            self._recipes[self.recipe] = open_recipe(RecipeOptions(self.recipe, self.feed))
        mode = PsMode(self._recipes[self.recipe], self.sandbox, self.feed, self.timeout, SHOWN_ROWS)
        try:
            return wait_for(mode.answer(query, self.open_model()))
        except KeyboardInterrupt:
            self.sandbox.interrupt()  # the model's program runs in a thread that Ctrl-C does not reach
            raise


def check_text(text: str) -> None:
    """Refuse text that holds bytes which could not be decoded."""
    if re.search("[\ud800-\udfff]", text):
        raise InputError("That is not valid UTF-8. Check the encoding of the terminal or the file.")


def _last_value(text: str) -> str:
    """Return the statement that gave a Python program its result."""
    for statement in reversed(ast.parse(text).body):
        if isinstance(statement, ast.Expr) or re.match(r"result\b", ast.unparse(statement)):
            return ast.unparse(statement)
    return text
